"""Week 14, with exact binomial coefficients, scikit-learn and numerical optimisation."""

import re
from math import log

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA


def scores(gains, N, d):
    """Return the best score of each size. Python's integers count the sets exactly."""
    found, total, n_sets = [0], 0, 1
    for s, gain in enumerate(sorted(gains, reverse=True), 1):
        total, n_sets = total + gain, n_sets * (len(gains) - s + 1) // s
        found.append(total - d * s * log(N) / 2 - log(n_sets))
    return found


def best_selection(gains, N, d):
    return stats.rankdata(-gains) <= np.argmax(scores(gains, N, d))


def numbers(table):
    X = table.drop(columns="label").to_numpy()
    side = PCA(1).fit_transform(X)[:, 0] > 0
    fit = KMeans(2, init=[X[side].mean(axis=0), X[~side].mean(axis=0)], tol=0).fit(X)
    means = fit.cluster_centers_[fit.labels_]
    own = stats.norm.logpdf(X, means, (X - means).std(axis=0))
    gains = (own - stats.norm.logpdf(X, X.mean(axis=0), X.std(axis=0))).sum(axis=0)
    return {
        "decoy_gain": gains[150:].mean(),
        "bic_score": np.maximum(gains - log(len(X)) / 2, 0).sum(),
        "extended_score": max(scores(gains, len(X), 1)),
    }


def best_variance(x, gamma, nu, v):
    def loss(theta):
        mean, tau = theta[0], np.exp(theta[1])
        log_densities = np.log(tau) / 2 - tau * (x - mean) ** 2 / 2
        return -gamma @ log_densities - nu / 2 * (np.log(tau) - v * tau)

    best = optimize.minimize(loss, [x.mean(), 0], tol=1e-7)
    return np.exp(-best.x[1])


def check_derivation(derivation):
    drawn = re.findall(r" = \((.*?)\)\$", derivation.question)
    gamma, x = (np.array(text.split(","), float) for text in drawn)
    nu, v = map(int, re.findall(r" = (\d+)\$", derivation.question))
    printed = map(float, re.findall(r"\$([\d.]+)\$\s+with", derivation.answer))
    wanted = [best_variance(x, gamma, 0, v), best_variance(x, gamma, nu, v)]
    assert list(printed) == pytest.approx(wanted, abs=6e-4)
