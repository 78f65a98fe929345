import numpy as np
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.cluster import AgglomerativeClustering

from tests.course.references.week_01 import read


def noise_until(D, min_samples):
    least = np.full(len(D), np.nan)
    for radius in np.unique(D)[::-1]:
        least[clustered(D, radius, min_samples)] = radius
    return least


def clustered(distances, radius, min_samples):
    near = distances <= radius
    return near[:, near.sum(axis=1) >= min_samples].any(axis=1)


def numbers(table, radius):
    X = zscore(table.drop(columns="variety").to_numpy(), ddof=1)
    three, two = (AgglomerativeClustering(K).fit_predict(X) for K in (3, 2))
    matched = sum(table["variety"][three == k].value_counts().max() for k in range(3))
    return {
        "ward_height": np.sqrt(2 * (loss(X, two) - loss(X, three))),
        "ward_purity": matched / len(X),
        "noise_share": 1 - clustered(cdist(X, X), radius, 5).mean(),
    }


def loss(X, labels):
    return sum(X[labels == k].var(axis=0).sum() * (labels == k).sum() for k in set(labels))


def check_derivation(derivation):
    """Build rows that have the three costs, and merge them."""
    n_k, n_l, n_h, kl, kh, lh = read(derivation.question, "Three clusters are left")
    a, b, c = kl * (1 / n_k + 1 / n_l), kh * (1 / n_k + 1 / n_h), lh * (1 / n_l + 1 / n_h)
    along = (a + b - c) / (2 * np.sqrt(a))
    means = np.array([[0, 0], [np.sqrt(a), 0], [along, np.sqrt(b - along**2)]])
    labels = np.repeat(range(3), np.array([n_k, n_l, n_h], dtype=int))
    X = means[labels]
    assert [loss(X, labels == k) for k in (2, 1, 0)] == approx([kl, kh, lh])
    cost = loss(X, 0 * labels) - kl
    height = AgglomerativeClustering(compute_distances=True).fit(X).distances_[-1]
    assert read(derivation.answer, "The last merge costs") == approx([cost, height], abs=1e-3)
