import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import comb
from scipy.stats.contingency import crosstab
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from tests.course.references.week_01 import read


def fitted_means(X, labels):
    U = labels[:, None] == np.unique(labels)
    return U @ np.linalg.lstsq(U.astype(float), X, rcond=None)[0]


def least_losses(X, labels, Q):
    X = X - X.mean(axis=0)
    means = fitted_means(X, labels)
    wide, tight = np.linalg.svd(means)[2][:Q].T, np.linalg.svd(X - means)[2][-Q:].T
    return ((X - means @ wide @ wide.T) ** 2).sum(), (((X - means) @ tight) ** 2).sum()


def numbers(table):
    numerals, X = table["numeral"].to_numpy(), table.drop(columns="numeral").to_numpy()
    X = X - X.mean(axis=0)
    scores = PCA(2, svd_solver="full").fit_transform(X)
    start = [scores[numerals == k].mean(axis=0) for k in np.unique(numerals)]
    tandem = KMeans(4, init=start, n_init=1, tol=0).fit_predict(scores)
    labels, previous = tandem, None
    while not np.array_equal(labels, previous):
        means = fitted_means(X, labels)
        B = np.linalg.eigh(means.T @ means)[1][:, -2:]
        centers = means[np.unique(labels, return_index=True)[1]] @ B @ B.T
        squared = cdist(X, centers, "sqeuclidean")
        labels, previous = squared.argmin(axis=1), labels
    return {
        "ari_tandem": ari(numerals, tandem),
        "ari_rkm": ari(numerals, labels),
        "loss_rkm": squared.min(axis=1).mean(),
    }


def ari(classes, clusters):
    counts = crosstab(classes, clusters).count
    both, first, second = (comb(n, 2).sum() for n in (counts, counts.sum(1), counts.sum(0)))
    chance = first * second / comb(len(classes), 2)
    return (both - chance) / ((first + second) / 2 - chance)


def check_derivation(derivation):
    """On rows that have the given S and W, the best axis changes at the printed weights."""
    _, between, _, _, *within = read(derivation.question, "3. Let")
    least, most = read(derivation.answer, "Both hold for")
    noise = np.sqrt(3 * np.diag(within))
    centers = np.repeat([[1, 0, 0], [-1, 0, 0]], 6, axis=0) * np.sqrt(between)
    X = centers + np.vstack([noise, -noise] * 2)
    others = np.random.default_rng(0).normal(size=(3, 200))
    axes = np.c_[np.eye(3), others / np.linalg.norm(others, axis=0)]
    outside = [((X - np.outer(X @ b, b)) ** 2).sum() for b in axes.T]
    inside = (((X - centers) @ axes) ** 2).sum(axis=0)
    alphas = np.array([least - 0.001, least + 0.001, most - 0.001, most + 0.001])
    losses = np.outer(alphas, outside) + np.outer(1 - alphas, inside)
    assert losses.argmin(axis=1).tolist() == [2, 0, 0, 1]
