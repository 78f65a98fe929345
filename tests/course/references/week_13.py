"""Week 13, through the precision matrix and by numerical optimisation."""

import re

import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize


def condition(X, mean, M):
    """Return the completed rows and their conditional covariances."""
    precision, lost = np.linalg.inv(M), np.isnan(X)
    pairs = lost[:, :, None] & lost[:, None, :]
    C = np.linalg.inv(np.where(pairs, precision, np.eye(len(M)))) * pairs
    offsets = np.nan_to_num(X - mean)
    return mean + offsets - np.einsum("ijl,il->ij", C, offsets @ precision), C


def incomplete_step(X, mean, M):
    filled, C = condition(X, mean, M)
    first = filled.mean(axis=0)
    return first, filled.T @ filled / len(X) + C.mean(axis=0) - np.outer(first, first)


def numbers(table):
    """Start from the complete rows and run to convergence, which must give the same fit."""
    X, complete = table.to_numpy(), table.dropna()
    mean, M, change = complete.mean().to_numpy(), complete.cov().to_numpy(), np.inf
    while change > 1e-4:
        previous = M
        mean, M = incomplete_step(X, mean, M)
        change = abs(M - previous).max()
    j = table.columns.get_loc("blood_pressure")
    filled = condition(X, mean, M)[0]
    return {"em_mean": mean[j], "em_sd": M[j, j] ** 0.5, "imputed_sd": filled[:, j].std()}


def check_derivation(derivation):
    X = np.array(re.findall(r"\$\((-?\d+), (-?\d+)\)\$", derivation.question), float)
    gamma = np.array(re.search(r"gamma = \((.*?)\)", derivation.question)[1].split(","), float)
    d = np.hypot(*X.T)

    def cost(m):
        return gamma @ np.hypot(*(X - m).T)

    def bound(m):
        return gamma @ (((X - m) ** 2).sum(axis=1) / (2 * d) + d / 2)

    assert all(cost(m) <= bound(m) for m in np.random.default_rng(0).normal(0, 9, (50, 2)))
    assert_allclose(bound(0), cost(0))
    new = optimize.minimize(bound, np.zeros(2), tol=1e-7).x
    printed = re.search(r"m_1 = \((.*), (.*)\)\$.*\s+\$(.*)\$ to \$(.*)\$", derivation.answer)
    assert_allclose(np.array(printed.groups(), float), [*new, cost(0), cost(new)], atol=6e-4)
