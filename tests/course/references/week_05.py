import numpy as np
from pytest import approx
from scipy import integrate, special, stats

from tests.course.references.week_01 import read


def denoise(X, weights, mu, A, noise):
    M = A @ A.T + noise * np.eye(len(A))
    C = np.linalg.inv(np.eye(A.shape[1]) + A.T @ A / noise)
    densities = np.column_stack([stats.multivariate_normal(A @ m, M).logpdf(X) for m in mu])
    gamma = special.softmax(np.log(weights) + densities, axis=1)
    return sum(gamma[:, [k]] * ((m + X @ A / noise) @ C @ A.T) for k, m in enumerate(mu))


def numbers(table, Q):
    """Along the principal axes, the model's coordinates are independent."""
    X = table.filter(regex=r"^x\d").to_numpy()
    train = table["set"] == "train"
    X = X - X[train].mean(axis=0)
    scores = X @ np.linalg.svd(X[train])[2].T
    variances = scores[train].var(axis=0)
    variances[Q:] = variances[Q:].mean()
    densities = stats.norm.logpdf(scores, scale=np.sqrt(variances)).sum(axis=1)
    means = {f"density_{use}": densities[table["set"] == use].mean() for use in table["set"]}
    return {"noise": variances[-1], **means}


def check_derivation(derivation):
    *A, _, _, gap, noise, _ = read(derivation.question, "Find the error rate for")
    _, rate, _, limit = read(derivation.answer, "**4.**")
    assert rate == approx(overlap(np.array(A), gap, noise), abs=6e-4)
    assert limit == approx(overlap(np.array(A), gap, 1e-6), abs=6e-4)


def overlap(A, gap, noise):
    """Integrate the lesser of the two joint densities, after making the clusters round."""
    root = np.linalg.cholesky(np.outer(A, A) + noise * np.eye(len(A)))
    centers = [0, np.linalg.norm(np.linalg.solve(root, gap * A))]
    line = np.linspace(-8, 12, 2001)
    return integrate.trapezoid(stats.norm.pdf(line[:, None], centers).min(axis=1) / 2, line)
