"""Week 12, from integer codes, SciPy's chi-squared test and numerical optimisation."""

import re
from itertools import combinations, product

import numpy as np
import pytest
from scipy import optimize, stats


def bivariate_residual(a, b, weights, phi_a, phi_b):
    cells = list(product(range(phi_a.shape[1]), range(phi_b.shape[1])))
    observed = np.array([np.sum((a == s) & (b == t)) for s, t in cells])
    shares = np.array([weights @ (phi_a[:, s] * phi_b[:, t]) for s, t in cells])
    return stats.chisquare(observed, observed.sum() * shares).statistic


def proportions(codes, gamma):
    counts = np.array([np.bincount(codes + 1, each)[1:] for each in gamma])
    return (counts + 0.1 / counts.shape[1]) / (counts.sum(axis=1, keepdims=True) + 0.1)


def fit(columns, gamma, n_steps):
    for _ in range(n_steps):
        weights, phi = gamma.mean(axis=1), [proportions(codes, gamma) for codes in columns]
        joint = weights[:, None]
        for codes, shares in zip(columns, phi, strict=True):
            joint = joint * np.where(codes < 0, 1, shares.take(codes, axis=1))
        gamma = joint / joint.sum(axis=0)
    p = len(weights) - 1 + sum(shares[:, 1:].size for shares in phi)
    return weights, phi, p * np.log(gamma.shape[1]) - 2 * np.log(joint.sum(axis=0)).sum()


def numbers(table):
    """Stop at another iteration than the statement's, which must not matter."""
    columns = [table[name].factorize()[0] for name in table]
    start = np.array([[0.8, 0.2] if x == "Yes" else [0.2, 0.8] for x in table["exercise"]])
    weights, phi, bic = fit(columns, start.T, 280)
    residuals = [
        bivariate_residual(columns[i], columns[j], weights, phi[i], phi[j])
        for i, j in combinations(range(len(columns)), 2)
    ]
    return {
        "smaller_weight": min(weights),
        "bic_fall": fit(columns, np.ones((1, len(table))), 1)[2] - bic,
        "largest_residual": max(residuals),
    }


def check_derivation(derivation):
    drawn = re.findall(r" = \((.*?)\)\$", derivation.question)
    counts, totals, gamma = (np.array(text.split(","), float) for text in drawn)
    best = optimize.minimize_scalar(
        lambda rate: -gamma @ stats.poisson.logpmf(counts, totals * rate), bounds=(0.01, 10)
    )
    rate, mean_rate = re.search(
        r"= ([\d.]+)\$ per thousand.*give\s+\$([\d.]+)", derivation.answer, re.S
    ).groups()
    assert float(rate) == pytest.approx(best.x, abs=6e-4)
    assert float(mean_rate) == pytest.approx(np.average(counts / totals, None, gamma), abs=6e-4)
