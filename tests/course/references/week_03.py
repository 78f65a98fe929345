import warnings
from itertools import permutations, product

import numpy as np
from pytest import approx
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from tests.course.references.week_01 import read


def row_stability(labels, runs):
    trials = [[] for _ in labels]
    for run, (i, j) in product(runs, permutations(range(len(labels)), 2)):
        if labels[i] == labels[j] and -1 not in (run[i], run[j]):
            trials[i].append(run[i] == run[j])
    return [np.mean(each) if each else np.nan for each in trials]


def numbers(table):
    X, logs = zscore(table.to_numpy(), ddof=1), zscore(np.log(table.to_numpy()), ddof=1)
    gain, labels = fit(X)
    return {"gain_raw": gain, "gain_log": fit(logs)[0], "silhouette": silhouette(X, labels)}


def fit(X):
    """Do as the statement tells a student to."""
    above = X[:, 0] > np.median(X[:, 0])
    groups = X[above], X[~above]
    start = {
        "weights_init": [len(rows) / len(X) for rows in groups],
        "means_init": [rows.mean(axis=0) for rows in groups],
        "precisions_init": [np.linalg.inv(np.cov(rows.T, ddof=0)) for rows in groups],
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        two = GaussianMixture(2, reg_covar=0, tol=0, max_iter=100, **start).fit(X)
    return GaussianMixture(reg_covar=0).fit(X).bic(X) - two.bic(X), two.predict(X)


def silhouette(X, labels):
    D, same = cdist(X, X), labels[:, None] == labels
    a = (D * same).sum(axis=1) / (same.sum(axis=1) - 1)
    b = (D * ~same).sum(axis=1) / (~same).sum(axis=1)
    return np.mean((b - a) / np.maximum(a, b))


def check_derivation(derivation):
    _, n1, _, n2, _, w11, w12, _, w21, w22, *_ = read(derivation.question, "Two components")
    sizes, W = np.array([n1, n2]), np.array([np.diag([w11, w12]), np.diag([w21, w22])])

    def cost(log_volumes, log_shape):
        M = np.exp(log_volumes)[:, None, None] * np.diag(np.exp([log_shape, -log_shape]))
        traces = np.trace(np.linalg.solve(M, W), axis1=1, axis2=2)
        return sizes @ (np.linalg.slogdet(M)[1] + traces)

    volumes = minimize(cost, np.ones(2), args=(0,)).x
    shape = minimize_scalar(lambda log_shape: cost(volumes, log_shape)).x
    printed = read(derivation.answer, "The volumes are")
    assert printed[:2] + printed[4:] == approx(np.exp([*volumes, shape, -shape]), abs=1e-3)
