import re
from itertools import combinations

import numpy as np
from pytest import approx
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.cluster import KMeans


def column_shares(numbers, codes):
    spans = [np.ptp(column[~np.isnan(column)]) or 1 for column in numbers.T]
    totals = 0
    for i, j in combinations(range(len(codes)), 2):
        parts = np.r_[abs(numbers[i] - numbers[j]) / spans, codes[i] != codes[j]]
        totals += np.nan_to_num(parts) / np.isfinite(parts).sum()
    return totals / sum(totals)


def numbers(table, start):
    X = zscore(table.drop(columns="species").to_numpy(), ddof=1)
    groups = [X[table["species"] == name] for name in table["species"].unique()]
    means = np.array([rows.mean(axis=0) for rows in groups])
    return {
        "loss_a": KMeans(3, init=X[start], n_init=1, tol=0).fit(X).inertia_,
        "loss_b": KMeans(3, init=means, n_init=1, tol=0).fit(X).inertia_,
        "loss_species": sum(pdist(rows, "sqeuclidean").sum() / len(rows) for rows in groups),
    }


def check_derivation(derivation):
    *values, outlier = read(derivation.question, "with the values")[:7]
    low, high, loss, shift = read(derivation.answer, "Every centre in")
    spoilt = [*values[:-1], outlier]
    assert search(values) == (low, high, loss)
    assert search(spoilt)[:2] == (low, high)
    assert search(values[:5])[:2] == (np.median(values[:5]),) * 2
    assert shift == approx((outlier - values[-1]) / 6, abs=1e-3)


def search(values):
    """Return the first and last best centres on a grid, and their loss."""
    grid = np.arange(0, 300, 0.25)
    losses = abs(grid[:, None] - values).sum(axis=1)
    best = grid[losses == losses.min()]
    return best[0], best[-1], losses.min()


def read(text, after):
    return [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", text.split(after)[1])]
