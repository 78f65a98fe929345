"""Week 8 again, with SciPy and scikit-learn."""

import re
from itertools import product

import numpy as np
import pandas as pd
from scipy import linalg, signal
from sklearn.decomposition import PCA
from sklearn.metrics import calinski_harabasz_score


def flat_losses(X, labels):
    losses = np.zeros(X.shape[1] + 1)
    for k, P in product(set(labels), range(len(losses))):
        rows = X[labels == k] - X[labels == k].mean(axis=0)
        axes = np.linalg.svd(rows)[2][:P]
        losses[P] += ((rows - rows @ axes.T @ axes) ** 2).sum()
    return losses


def share(X, labels):
    between_to_within = calinski_harabasz_score(X, labels) * 2 / (len(X) - 3)
    return between_to_within / (1 + between_to_within)


def numbers(table):
    X = table.drop(columns="origin").to_numpy()
    thirds = pd.qcut(PCA(1, svd_solver="full").fit_transform(X)[:, 0], 3, labels=False)
    return {
        "origin_share": share(X, table["origin"]),
        "thirds_share": share(X, thirds),
        "detrended_share": share(signal.detrend(X), table["origin"]),
    }


def read(pattern, text):
    return [float(each) for each in re.search(pattern, text, re.S).groups()]


def check_derivation(derivation):
    """Build S from its definition, and solve both eigenvalue problems numerically."""
    given = r"\\pi_1 = ([\d.]+)\$, \$d = \((\d+), (\d+)\).*\((\d+), (\d+)\)"
    first, *rest = read(given, derivation.question)
    S = np.cov(np.c_[rest[:2], [0, 0]], aweights=[first, 1 - first], ddof=0)
    values, axes = linalg.eigh(S, S + np.diag(rest[2:]))
    (between,) = linalg.subspace_angles(axes[:, -1:], linalg.eigh(S)[1][:, -1:])
    loss, angle = read(r"row is \$([\d.]+)\$.*\$([\d.]+)\$ degrees", derivation.answer)
    assert abs(loss - (1 - values[-1])) < 6e-4
    assert abs(angle - np.degrees(between)) < 0.06
