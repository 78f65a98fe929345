"""Clusters and axes together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

DIGITS = load_digits(as_frame=True).frame.astype(int).rename(columns={"target": "numeral"})


@problem(
    "The two losses from eigenvalues",
    r"""
    For a centred table and a given partition $U$, reduced K-means (RKM) minimises
    $\lVert X - UFB^\top \rVert^2$, and factorial K-means (FKM) minimises
    $\lVert XB - UF \rVert^2$, over the centres $F$ and the $Q$ orthonormal axes $B$. Find both
    minima, without iterating.

    Centre the table yourself, but do not standardise it. The clusters may
    have unequal sizes. A column may be constant, and is kept like any other.
    """,
    example=(
        "X = np.array([[-3.0, 0], [3, 0], [-3, 2], [3, 2]]); "
        "labels = np.array([0, 1, 2, 2]); Q = 1",
        "(22, 0)",
    ),
    wrong={
        "RKM is PCA": ("eigvalsh(means.T @ means)", "eigvalsh(X.T @ X)"),
        "FKM takes the largest": ("within[:Q]", "within[-Q:]"),
        "nothing is centred": ("X - X.mean(axis=0)", "X"),
        "zero eigenvalues are dropped": ("within[:Q]", "within[within > 1e-8][:Q]"),
    },
)
def least_losses(X: np.ndarray, labels: np.ndarray, Q: int) -> tuple[float, float]:
    """Return the pair (RKM's loss, FKM's loss), as sums of squares over all the rows.

    X is N x J, and labels holds N integers from 0 to K - 1.
    """
    X = X - X.mean(axis=0)
    means = np.array([X[labels == k].mean(axis=0) for k in labels])
    between = np.linalg.eigvalsh(means.T @ means)
    within = np.linalg.eigvalsh((X - means).T @ (X - means))
    return (X**2).sum() - between[-Q:].sum(), within[:Q].sum()


@least_losses.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    equal = rng.permutation(np.arange(24) % 4)
    unequal = rng.permutation(np.repeat(range(3), [3, 7, 14]))
    X = (rng.normal(size=(4, 5))[equal] + rng.normal(size=(24, 5))) * rng.uniform(1, 3, 5)
    X -= X.mean(axis=0)
    yield "a centred table, with clusters of equal size", (X, equal, 2)
    yield "a table that is not centred", (X + rng.uniform(2, 9, 5), equal, 1)
    yield "clusters of unequal sizes", (X, unequal, 1)
    yield "a constant column", (np.c_[X, np.zeros(24)], equal, 2)


def tandem_then_rkm(table: pd.DataFrame) -> dict:
    from sklearn.metrics import adjusted_rand_score

    numerals = table["numeral"].to_numpy()
    X = table.drop(columns="numeral").to_numpy()
    X = X - X.mean(axis=0)

    def leading_axes(rows: np.ndarray) -> np.ndarray:
        return np.linalg.svd(rows, full_matrices=False)[2][:2].T

    def alternate(labels: np.ndarray, fixed_axes: np.ndarray | None) -> tuple:
        while True:
            _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
            means = np.array([X[labels == k].mean(axis=0) for k in range(len(sizes))])
            weighted = means * np.sqrt(sizes)[:, None]  # weighted.T @ weighted is N S
            B = leading_axes(weighted) if fixed_axes is None else fixed_axes
            nearest = (((X @ B)[:, None] - means @ B) ** 2).sum(axis=2).argmin(axis=1)
            if (nearest == labels).all():
                return labels, ((X - means[labels] @ B @ B.T) ** 2).sum() / len(X)
            labels = nearest

    tandem, loss_tandem = alternate(numerals, leading_axes(X))
    rkm, loss_rkm = alternate(tandem, None)
    return {
        "ari_tandem": adjusted_rand_score(numerals, tandem),
        "ari_rkm": adjusted_rand_score(numerals, rkm),
        "loss_rkm": loss_rkm,
        "loss_tandem": loss_tandem,
        "n_clusters": len(set(rkm)),
    }


def analysis(rng: np.random.Generator) -> Analysis:
    numerals = np.sort(rng.choice(10, 4, replace=False))
    images = DIGITS[DIGITS["numeral"].isin(numerals)]
    table = images.sample(rng.integers(200, 281), random_state=rng, ignore_index=True)
    found = tandem_then_rkm(table)
    gain = found["ari_rkm"] - found["ari_tandem"]
    ensure(found["n_clusters"] == 4 and found["loss_tandem"] > found["loss_rkm"] + 1)
    ensure(found["ari_tandem"] < 0.9 and (gain > 0.05 or gain < -0.005))
    ensure((table.nunique() == 1).sum() >= 2)
    return Analysis(
        "A plane for four numerals",
        fill(
            """
            The table has the 64 pixels of @n handwritten digits from scikit-learn's
            `load_digits`, and the numeral that each shows: @numerals. Centre the pixels, and
            do not standardise them. Find $K = 4$ clusters in $Q = 2$ dimensions, in two ways:

            - **Tandem clustering.** Run Lloyd's algorithm on the scores of the first two
              principal components. To give it a good start, take the mean scores of the four
              numerals as the initial centres.
            - **Reduced K-means (RKM).** Start from the partition that tandem clustering found.
              Update the axes and the centres, give each row to the nearest centre in the
              plane, and repeat. You may copy `reduced_kmeans` from chapter 2, with
              `cluster_means` and `between_within`, which it calls.

            Run each until no row changes its cluster. Do not use `prkm`'s estimators here:
            they move rows by Hartigan's rule, and may stop at another partition.
            """,
            n=len(table),
            numerals=numerals,
        ),
        table,
        [
            Number(
                "ari_tandem",
                "The adjusted Rand index (ARI) between the numerals and the tandem clusters.",
                found["ari_tandem"],
            ),
            Number("ari_rkm", "The same for the clusters of RKM.", found["ari_rkm"]),
            Number(
                "loss_rkm",
                r"RKM's final loss per row, $\lVert X - UFB^\top \rVert^2 / N$.",
                found["loss_rkm"],
                0.01,
            ),
        ],
        _interpretation(table, found),
        tandem_then_rkm,
    )


def _interpretation(table: pd.DataFrame, found: dict) -> Written:
    if found["ari_rkm"] > found["ari_tandem"] + 0.05:
        verdict = "Here RKM does agree better with the numerals."
    else:
        verdict = "Here RKM does not agree better with the numerals, despite its lower loss."
    return Written(
        fill(
            """
            A colleague puts the axes, centres and partition of tandem clustering into RKM's
            loss, and gets @loss per row. He says: "RKM's loss is lower, which proves that its
            clusters are nearer to the numerals. Factorial K-means would have a lower loss
            still, so it would be the best of the three." Reply to both claims in four to six
            sentences. Say how the methods choose their planes, and look at the variances of
            the pixels. You need not run factorial K-means.
            """,
            loss=round(found["loss_tandem"], 1),
        ),
        fill(
            """
            RKM started from the tandem solution, and none of its steps can raise the loss, so
            the fall from @before to @after says nothing about the numerals. The evidence is
            the ARI, which goes from @tandem to @rkm. @verdict PCA chooses the plane of most
            total variance, including that within the numerals, whereas RKM chooses the plane
            of most variance between its own clusters. Factorial K-means has another loss,
            which leaves out the distance from the rows to the plane, so the two cannot be
            compared. It seeks the least within-cluster variance, and @constant pixels here
            are constant: a plane of two such pixels gives every partition a loss of zero.
            """,
            before=round(found["loss_tandem"], 1),
            after=round(found["loss_rkm"], 1),
            tandem=found["ari_tandem"],
            rkm=found["ari_rkm"],
            verdict=verdict,
            constant=(table.nunique() == 1).sum(),
        ),
        [
            (1, "The lower loss is no evidence: it could not rise, or it ignores the labels."),
            (1, f"Judges by the ARI. {verdict}"),
            (1, "PCA uses the total covariance $T$, and RKM the between-cluster part $S$."),
            (1, "Constant pixels give factorial K-means a loss of zero for any partition."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    between, low = rng.integers(4, 13), rng.integers(1, 4)
    within = low + rng.integers(2, 7)
    high = within + between + rng.integers(3, 16)
    return Written(
        fill(
            r"""
            For a centred table, a given partition $U$ and a weight $0 \le \alpha \le 1$, let

            $$ L_\alpha = \alpha \lVert X - XBB^\top \rVert^2
            + (1 - \alpha) \lVert XB - UF \rVert^2 , $$

            where $B$ has $Q$ orthonormal columns. Write $T = S + W$ for the total,
            between-cluster and within-cluster covariances.

            1. Minimise over $F$, and write the result with traces. Show that the best axes are
               the leading eigenvectors of $\alpha S + (2 \alpha - 1) W$.
            2. Write this matrix for $\alpha = 0$, $\frac12$ and 1. In each case, name the
               method that chooses the same axes.
            3. Let $Q = 1$, $S = \operatorname{diag}(@between, 0, 0)$ and
               $W = \operatorname{diag}(@within, @high, @low)$. Only the first variable
               separates the clusters. For which $\alpha$ is it the unique best axis?
            """,
            between=between,
            within=within,
            high=high,
            low=low,
        ),
        fill(
            r"""
            **1.** Only the second term has $F$. It is the K-means loss of the scores, so the
            best centres are $f_k = B^\top \bar x_k$, and then

            $$ \lVert XB - UF \rVert^2 = \sum_{i,k} u_{ik}
            \lVert B^\top (x_i - \bar x_k) \rVert^2 = N \operatorname{tr}(B^\top W B) . $$

            By Pythagoras' theorem, $\lVert X - XBB^\top \rVert^2 =
            N \operatorname{tr} T - N \operatorname{tr}(B^\top T B)$. So

            $$ L_\alpha / N = \alpha \operatorname{tr} T
            - \operatorname{tr} \bigl( B^\top [\alpha T - (1 - \alpha) W] B \bigr) . $$

            The first term does not depend on $B$. Since $T = S + W$, the matrix in square
            brackets is $\alpha S + (2 \alpha - 1) W$. It is symmetric, so by the trace lemma
            its $Q$ leading eigenvectors maximise the trace, and minimise the loss.

            **2.** At $\alpha = 0$ the matrix is $-W$, which gives the axes of least
            within-cluster variance: factorial K-means. At $\frac12$ it is $S / 2$: reduced
            K-means. At 1 it is $T$: PCA, as in tandem clustering.

            **3.** The matrix is diagonal, with the entries
            $@between \alpha + @within (2 \alpha - 1)$, $@high (2 \alpha - 1)$ and
            $@low (2 \alpha - 1)$. The first exceeds the third when
            $@between \alpha > @below (1 - 2 \alpha)$, and exceeds the second when
            $@between \alpha > @above (2 \alpha - 1)$. Both hold for $@least < \alpha < @most$.
            Below this range the noise of low variance is chosen, and above it the noise of
            high variance.
            """,
            between=between,
            within=within,
            high=high,
            low=low,
            below=within - low,
            above=high - within,
            least=(within - low) / (2 * (within - low) + between),
            most=(high - within) / (2 * (high - within) - between),
        ),
        [
            (1, "Finds the best centres, and writes the second term with $W$."),
            (1, "Writes the first term with $T$, and combines the two."),
            (1, "Applies the trace lemma to the symmetric matrix."),
            (1, "Names the three methods, each with its matrix."),
            (1, "Both ends of the range are right."),
        ],
    )
