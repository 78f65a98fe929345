"""Conclusions, related methods and a case study."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import detrend
from scipy.spatial.distance import pdist

from prkm.datasets import load_coffee
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

N_POSITIONS = 100


@problem(
    "A subspace for each cluster",
    r"""
    Subspace K-means describes each cluster by a flat (an affine subspace) of $P$ dimensions.
    Here each flat may pass through any point and lie in any direction. The loss is the sum of
    the squared distances from the rows to their clusters' flats. For a given partition, find
    the least loss for every $P$ from 0 to $J$. With $P = 0$ it is the K-means loss.

    There may be one cluster or several, of unequal sizes. A cluster may have fewer rows than
    there are variables, or even a single row.
    """,
    example=(
        "X = np.array([[0.0, 0], [4, 0], [0, 1], [4, 1], [9, 1], [9, 5]]); "
        "labels = np.array([0, 0, 0, 0, 1, 1])",
        "[25, 1, 0]",
    ),
    wrong={
        "flats pass through the grand mean": ("X[labels == k].mean", "X.mean"),
        "sizes are ignored": ("rows.T @ rows", "rows.T @ rows / len(rows)"),
        "the largest variances are left over": ("@ rows)", "@ rows)[::-1]"),
    },
)
def flat_losses(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return J + 1 losses, for P = 0 first. X is N x J, and labels run from 0 to K - 1."""
    ascending = np.zeros(X.shape[1])
    for k in np.unique(labels):
        rows = X[labels == k] - X[labels == k].mean(axis=0)
        ascending += np.linalg.eigvalsh(rows.T @ rows)
    return np.append(ascending.cumsum()[::-1], 0)


@flat_losses.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    for description, sizes, J in [
        ("one cluster", [12], 3),
        ("three clusters of unequal sizes", [8, 15, 11], 4),
        ("a cluster with fewer rows than variables", [3, 9], 5),
        ("a cluster of one row", [7, 1, 6], 3),
    ]:
        labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
        yield description, (rng.normal(size=(len(labels), J)) + labels[:, None], labels)


def compare_partitions(table: pd.DataFrame) -> dict:
    def share(X: np.ndarray, labels: np.ndarray) -> float:
        X = pd.DataFrame(X - X.mean(axis=0))
        return (X.groupby(labels).transform("mean") ** 2).sum().sum() / (X**2).sum().sum()

    def thirds(X: np.ndarray) -> np.ndarray:
        scores = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, 0]
        return scores.argsort().argsort() // (len(X) // 3)

    origin, X = table["origin"].to_numpy(), table.drop(columns="origin").to_numpy()
    lines = np.vander(np.arange(X.shape[1]), 2)
    detrended = X - X @ np.linalg.pinv(lines).T @ lines.T
    return {
        "origin_share": share(X, origin),
        "thirds_share": share(X, thirds(X)),
        "detrended_share": share(detrended, origin),
        "detrended_thirds_share": share(detrended, thirds(detrended)),
    }


coffee = cache(load_coffee)


def draw_spectra(rng: np.random.Generator) -> pd.DataFrame:
    """Draw 15 spectra of each origin, at equally spaced positions."""
    spectra, origin = coffee().data, coffee().target
    step = rng.integers(2, 9)
    first = rng.integers(spectra.shape[1] - step * N_POSITIONS)
    rows = rng.permutation(origin.groupby(origin).sample(15, random_state=rng).index)
    table = spectra.iloc[rows, first + step * np.arange(N_POSITIONS)]
    return pd.concat([origin[rows], table], axis=1).reset_index(drop=True)


def analysis(rng: np.random.Generator) -> Analysis:
    table = draw_spectra(rng)
    found = compare_partitions(table)
    ensure(found["thirds_share"] > found["origin_share"] + 0.1)
    ensure(0.03 < found["origin_share"] < 0.5)
    statement = fill(
        r"""
        The table holds 45 infrared spectra of coffee, 15 from each `origin` (Pau Cabaneros's
        data, from the package chemotools). The other columns are @n equally spaced positions
        in one part of the spectrum. Do not standardise them.

        Score a partition by its *between-cluster share*, $\operatorname{tr} S /
        \operatorname{tr} T$, where $T = S + W$ is the total covariance. This is 1 minus the
        K-means loss divided by the total sum of squares, so K-means seeks the highest share.

        Compare two partitions. One is by origin. For the other, the *thirds*, sort the spectra
        by their score on the first principal component, and cut them into three groups of 15.

        To *detrend* a spectrum, subtract its own least-squares line, with an intercept, fitted
        against the position.
        """,
        n=N_POSITIONS,
    )
    questions = {
        "origin_share": "The share of the origins, in the spectra as recorded.",
        "thirds_share": "The share of the thirds, in the spectra as recorded.",
        "detrended_share": "The share of the origins, after detrending every spectrum.",
    }
    return Analysis(
        "More starts, or better preprocessing?",
        statement,
        table,
        [Number(name, question, found[name], 0.0005) for name, question in questions.items()],
        interpret(found, table),
        compare_partitions,
    )


def are_far_apart(table: pd.DataFrame) -> bool:
    """After detrending, would merging two origins cost more than any split could save?"""
    X = pd.DataFrame(detrend(table.drop(columns="origin")))
    groups = X.groupby(table["origin"])
    within = ((X - groups.transform("mean")) ** 2).to_numpy().sum()
    return groups.size().min() / 2 * pdist(groups.mean(), "sqeuclidean").min() > within


def interpret(found: dict, table: pd.DataFrame) -> Written:
    origins, thirds = found["detrended_share"], found["detrended_thirds_share"]
    if thirds > origins + 0.05:
        verdict = "detrending is not enough"
        reading = (
            "The loss still prefers a wrong partition, so a nuisance direction remains that is "
            "not a straight line. I would fit a model whose shared covariance can describe it, "
            "such as PRKM with a $Q$ that counts the nuisance directions too, or a tied "
            "mixture on a few principal components."
        )
    else:
        ensure(np.isclose(origins, thirds) and are_far_apart(table))
        verdict = "detrending is a good remedy"
        reading = (
            "The thirds are now exactly the origins, and leave little variance within "
            "clusters. That does not prove that no partition is better, so I would run "
            "K-means on the detrended spectra from many starts, and compare its share."
        )
    answer = fill(
        """
        As recorded, the thirds have a share of @thirds_share, and the origins only
        @origin_share. So the origins do not minimise the K-means loss, and **more starts will
        not help**: the fault is in the objective, and not in the search. Most of the variance
        lies within the origins, in nuisance directions such as the slope of the baseline, and
        K-means gains most by cutting across those.

        After detrending, the origins have a share of @detrended_share, and the new thirds
        @detrended_thirds_share. So in this part of the spectrum **@verdict**. @reading
        """,
        verdict=verdict,
        reading=reading,
        **found,
    )
    return Written(
        "A colleague wants K-means with $K = 3$ to recover the origins from these columns. "
        "Would many more starts achieve that on the recorded spectra? What kind of variation "
        "do the thirds follow? Would detrending help? To decide, find the thirds of the "
        "detrended spectra, and compare their share with that of the origins. Say what you "
        "would do next. Write four to six sentences.",
        answer,
        [
            (1, "Infers from the two shares that more starts will not recover the origins."),
            (1, "The thirds follow a nuisance direction, such as the slope of the baseline."),
            (1, f"Compares both shares after detrending, and concludes that {verdict}."),
            (1, "Proposes a next step that fits that conclusion."),
        ],
    )


QUESTION = r"""
    A partition has two clusters, with shares $\pi_1$ and $\pi_2$ of the rows. Their means
    differ by $d = \bar x_1 - \bar x_2 \ne 0$. The total covariance is $T = S + W$, where
    $S = \sum_k \pi_k (\bar x_k - \bar x)(\bar x_k - \bar x)^\top$, and $W$ is invertible. With
    $Q = 1$, factor discriminant K-means (FDKM) takes the axis $b$ that solves
    $Sb = \lambda Tb$ with the largest $\lambda$. Its loss per row is then $1 - \lambda$.

    **(a)** Show that $S = \pi_1 \pi_2 \, d d^\top$.

    **(b)** Show that $b$ is a multiple of $W^{-1} d$. Express the loss per row through
    $\pi_1 \pi_2$ and the squared Mahalanobis distance $\Delta^2 = d^\top W^{-1} d$.

    **(c)** Reduced K-means (RKM) takes the leading eigenvector of $S$ as its axis. Show that
    the two axes are parallel if and only if $d$ is an eigenvector of $W$.

    **(d)** Let $\pi_1 = @share$, $d = (@d)^\top$ and $W = \operatorname{diag}(@w)$. Find FDKM's
    loss per row, and the acute angle between the two axes, in degrees.
    """
ANSWER = r"""
    **(a)** Since $\bar x = \pi_1 \bar x_1 + \pi_2 \bar x_2$, we have
    $\bar x_1 - \bar x = \pi_2 d$ and $\bar x_2 - \bar x = -\pi_1 d$. So
    $S = (\pi_1 \pi_2^2 + \pi_2 \pi_1^2) \, d d^\top = \pi_1 \pi_2 \, d d^\top$.

    **(b)** Put $T = S + W$ into $Sb = \lambda Tb$:

    $$(1 - \lambda) \, \pi_1 \pi_2 \, (d^\top b) \, d = \lambda W b.$$

    If $\lambda \ne 0$, multiplying by $W^{-1} / \lambda$ shows that $b$ is a multiple of
    $W^{-1} d$. Substituting $b = W^{-1} d$ gives
    $(1 - \lambda) \, \pi_1 \pi_2 \Delta^2 = \lambda$, so

    $$\lambda = \frac{\pi_1 \pi_2 \Delta^2}{1 + \pi_1 \pi_2 \Delta^2}, \qquad
    1 - \lambda = \frac{1}{1 + \pi_1 \pi_2 \Delta^2}.$$

    This $\lambda$ is positive and every other eigenvalue is 0, so it is the largest.

    **(c)** $S$ has rank 1 and $Sd = \pi_1 \pi_2 \lVert d \rVert^2 d$, so RKM's axis is parallel
    to $d$. The axes are parallel if and only if $W^{-1} d = a d$ for some $a \ne 0$, that is,
    if and only if $Wd = d / a$.

    **(d)** $W^{-1} d = (@b)^\top$ and $\Delta^2 = @squared$, so the loss per row is $@loss$.
    The cosine is $\Delta^2 / (\lVert d \rVert \, \lVert W^{-1} d \rVert)$, which gives an angle
    of $@angle$ degrees. FDKM turns its axis away from the variable of high variance.
    """


def derivation(rng: np.random.Generator) -> Written:
    share, d = rng.integers(2, 6) / 10, rng.integers(1, 7, 2)
    w = np.array([rng.choice([1, 2]), rng.choice([8, 10, 20, 25])])
    b = d / w
    loss = 1 / (1 + share * (1 - share) * (d @ b))
    angle = np.degrees(np.arccos(d @ b / np.linalg.norm(d) / np.linalg.norm(b)))
    return Written(
        fill(QUESTION, share=share, d=d, w=w),
        fill(ANSWER, b=b, squared=d @ b, loss=loss, angle=round(angle, 1)),
        [
            (1, "The formula for $S$, from the deviations of the two means."),
            (2, "The direction of $b$ (1), and the loss (1)."),
            (1, "RKM's axis, and both directions of the equivalence."),
            (1, "Both numbers in (d)."),
        ],
    )
