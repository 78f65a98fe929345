"""Week 10 again, by listing every sequence of seeds, and with scikit-learn's mixtures."""

import re
from itertools import permutations

import numpy as np
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin
from sklearn.mixture import GaussianMixture


def all_apart(X, labels, n_seeds):
    squared, total = cdist(X, X) ** 2, 0
    for seeds in map(list, permutations(range(len(X)), n_seeds)):
        if len(set(labels[seeds])) == n_seeds:
            odds = np.minimum.accumulate(squared[seeds[:-1]])
            total += np.prod(odds[range(n_seeds - 1), seeds[1:]] / odds.sum(axis=1)) / len(X)
    return total


def fit(X, K):
    labels = pairwise_distances_argmin(X, X[:K])
    means = np.array([X[labels == k].mean(axis=0) for k in range(K)])
    return GaussianMixture(
        K,
        covariance_type="tied",
        tol=1e-11,
        max_iter=1000,
        reg_covar=0,
        init_params="random",
        weights_init=np.bincount(labels) / len(X),
        means_init=means,
        precisions_init=np.linalg.inv(np.cov((X - means[labels]).T, ddof=0)),
    ).fit(X)


def criteria(model, X):
    return model.bic(X) + np.array([0, 2 * stats.entropy(model.predict_proba(X), axis=1).sum()])


def numbers(table):
    X = stats.zscore(table.drop(columns="species").to_numpy())
    bic, icl = criteria(fit(X, 3), X)
    return {"bic_1": fit(X, 1).bic(X), "bic_3": bic, "icl_3": icl}


def read(pattern, text):
    return [float(each) for each in re.search(pattern, text, re.S).groups()]


def tied_mixture(weights, means):
    model = GaussianMixture(len(weights), covariance_type="tied")
    model.weights_, model.means_ = np.array(weights), means
    model.precisions_cholesky_ = np.eye(means.shape[1])
    return model


def check_derivation(derivation):
    """Copy a component of a real mixture, and score both mixtures with scikit-learn."""
    given = r"\$N = (\d+)\$, \$J = (\d+)\$, \$N_1 = (\d+)\$ and \$t = ([\d.]+)\$"
    N, J, size, t = read(given, derivation.question)
    X = np.random.default_rng(0).normal(size=(int(N), int(J)))
    # The first weight is chosen to give the stated N_1.
    first = optimize.brentq(
        lambda w: tied_mixture([w, 1 - w], X[:2]).predict_proba(X)[:, 0].sum() - size,
        1e-9,
        1 - 1e-9,
    )
    before = tied_mixture([first, 1 - first], X[:2])
    after = tied_mixture([t * first, (1 - t) * first, 1 - first], X[[0, 0, 1]])
    printed = read(r"rises by \$([\d.]+)\$, and ICL by \$([\d.]+)\$", derivation.answer)
    assert np.allclose(printed, criteria(after, X) - criteria(before, X), rtol=0, atol=0.06)
