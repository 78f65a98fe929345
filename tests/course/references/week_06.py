"""Week 6 again, with scikit-learn's EM, quadrature and numerical optimisation."""

import re

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture


def elbo_and_kl(x, q, weights, means, variances):
    joint = np.log(weights / np.sqrt(2 * np.pi * variances))
    joint = joint - (x[:, None] - means) ** 2 / (2 * variances)
    rows = np.logaddexp.reduce(joint, axis=1)
    kl = sum(q[i, k] * (np.log(q[i, k]) - joint[i, k] + rows[i]) for i, k in np.argwhere(q))
    return rows.sum() - kl, kl


def numbers(table, start):
    X = stats.zscore(table.to_numpy())

    def fit(**stopping):
        initial = {"weights_init": [0.5, 0.5], "means_init": np.c_[start]}
        settings = {"covariance_type": "tied", "reg_covar": 0, "init_params": "random"}
        return GaussianMixture(2, precisions_init=[[1]], **initial, **settings, **stopping).fit(
            X
        )

    # scikit-learn measures a gain one iteration late, so we take back its last iteration.
    with pytest.warns(ConvergenceWarning):
        first, early = fit(max_iter=1), fit(max_iter=fit(tol=0.001).n_iter_ - 1)
    q = special.softmax(stats.norm.logpdf(X, start), axis=1)
    kl = stats.entropy(q, first.predict_proba(X), axis=1).sum()
    return {
        "elbo": len(X) * first.score(X) - kl,
        "early_weight": early.weights_[0],
        "late_weight": fit(tol=1e-12, max_iter=1000).weights_[0],
    }


def read(pattern, text):
    return [float(each) for each in re.search(pattern, text, re.S).groups()]


def check_derivation(derivation):
    """Find the posterior on a grid, and maximise the expected log-density numerically."""
    given = r"\\mu = (\d+)\$ and \$\\omega = (\d+)\$.*\((\d+), (\d+)\).*\((\d+), (\d+)\)"
    mu, omega, *rows = read(given, derivation.question)
    x, s = np.reshape(rows, (2, 2, 1))
    y = np.linspace(-30, 40, 701)
    posterior = stats.norm.pdf(y, mu, omega**0.5) * stats.norm.pdf(x, y, s**0.5)
    mass = (posterior / posterior.sum(axis=1, keepdims=True)).sum(axis=0)
    best = optimize.minimize(
        lambda v: mass @ (v[1] + (y - v[0]) ** 2 / np.exp(v[1])), [mu, 1], tol=1e-7
    ).x
    printed = read(r"\\mu = ([\d.]+)\$ and \$\\omega = ([\d.]+)\$", derivation.answer)
    assert np.allclose(printed, [best[0], np.exp(best[1])], rtol=0, atol=6e-4)
