"""Week 7 again, by brute force and with SciPy's K-means."""

import re

import numpy as np
from scipy import stats
from scipy.cluster.vq import kmeans2
from scipy.special import comb


def best_cuts(X, labels):
    return [
        max(np.mean((x < t) == side) for t in [*x, np.inf] for side in (labels, 1 - labels))
        for x in X.T
    ]


def ari(one, other):
    counts = stats.contingency.crosstab(one, other).count
    both, rows, columns = (comb(n, 2).sum() for n in (counts, counts.sum(1), counts.sum(0)))
    chance = rows * columns / comb(len(one), 2)
    return (both - chance) / ((rows + columns) / 2 - chance)


def numbers(table, by_town):
    variables = table.drop(columns="city")
    X, is_town = stats.zscore(variables.to_numpy(), ddof=1), variables.columns.isin(by_town)
    (centres, full), (_, reduced) = (
        kmeans2(rows, rows[:2], iter=60, minit="matrix") for rows in (X, X[:, ~is_town])
    )
    gaps = (centres[0] - centres[1]) ** 2
    return {
        "city_ari": ari(table["city"], full),
        "town_share": gaps[is_town].sum() / gaps.sum(),
        "refit_ari": ari(full, reduced),
    }


def read(pattern, text):
    return [float(each) for each in re.search(pattern, text, re.S).groups()]


def check_derivation(derivation):
    """Search over r, with variances from the covariance matrix of one data set's runs."""
    given = r"_a = ([\d.]+)\$, \$\\sigma_e = ([\d.]+)\$, \$c = (\d+)\$ and \$C = (\d+)"
    sigma_a, sigma_e, c, budget = read(given, derivation.question)

    def variance(r):
        return (sigma_a**2 + sigma_e**2 * np.eye(r)).mean() * (c + r) / budget

    r = min(range(1, 40), key=variance)
    n = round(budget / (c + r))
    printed = read(r"\$r = (\d+)\$ and \$n = (\d+)\$.* = ([\d.]+)\$", derivation.answer)
    assert np.allclose(printed, [r, n, variance(r) ** 0.5], rtol=0, atol=6e-5)

    covariance = sigma_a**2 * np.kron(np.eye(n), np.ones((r, r))) + sigma_e**2 * np.eye(n * r)
    deviations = np.kron(np.eye(n) - 1 / n, np.full(r, 1 / r))
    expected_s2 = np.trace(deviations @ covariance @ deviations.T) / (n - 1)
    assert np.isclose(expected_s2 / n, covariance.mean())
