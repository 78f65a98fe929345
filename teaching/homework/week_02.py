"""Trees, densities and graphs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.datasets import load_wine

from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

WINES = load_wine(as_frame=True)


@problem(
    "When a row stops being noise",
    r"""
    In DBSCAN, a row is a core point if at least `min_samples` rows, itself included, lie at a
    distance of $r$ or less. A row is noise unless it lies within $r$ of a core point, which
    may be itself. For each row, find exactly the least radius $r$ at which it is not noise.

    A row may become a border row before it becomes a core point. Rows may be repeated, and
    each copy counts. `min_samples` may be anything from 2 to $N$.
    """,
    example=(
        "D = abs(np.subtract.outer([0, 1, 2, 6], [0, 1, 2, 6])); min_samples = 3",
        "[1, 1, 1, 4]",
    ),
    wrong={
        "border rows are noise": ("np.maximum(D, core).min(axis=1)", "core"),
        "a row does not count itself": ("sort(D,", "sort(np.where(np.eye(len(D)), np.inf, D),"),
        "copies do not count": (
            "D, axis=1)[:, min_samples - 1]",
            "np.where(D > 0, D, np.inf), axis=1)[:, min_samples - 2]",
        ),
        "the wrong row is the core": ("(D, core)", "(D, core[:, None])"),
    },
)
def noise_until(D: np.ndarray, min_samples: int) -> np.ndarray:
    """Return the N least radii. D is the N x N array of distances."""
    core = np.sort(D, axis=1)[:, min_samples - 1]
    return np.maximum(D, core).min(axis=1)


@noise_until.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    X = rng.standard_t(3, size=(14, 2))
    D = cdist(X, X)
    copies = np.r_[0:8, 0, 0, 1, 2]
    yield "min_samples = 2, so that there are no border rows", (D[:8, :8], 2)
    yield "rows that become border rows first", (D, 5)
    yield "repeated rows", (D[np.ix_(copies, copies)], 3)
    yield "min_samples equal to the number of rows", (D[:7, :7], 7)


def ward_and_dbscan(table: pd.DataFrame, radius: float) -> dict:
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.cluster import DBSCAN
    from sklearn.metrics.cluster import contingency_matrix

    X, variety = table.drop(columns="variety").to_numpy(), table["variety"].to_numpy()
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    tree = linkage(X, "ward")
    ward = fcluster(tree, 3, "maxclust")
    dbscan = DBSCAN(radius, min_samples=5).fit_predict(X)
    kept = dbscan >= 0

    def purity(classes: np.ndarray, clusters: np.ndarray) -> float:
        return contingency_matrix(classes, clusters).max(axis=0).sum() / len(classes)

    return {
        "ward_height": tree[-2, 2],
        "ward_purity": purity(variety, ward),
        "noise_share": 1 - kept.mean(),
        "dbscan_purity": purity(variety[kept], dbscan[kept]),
        "ward_purity_kept": purity(variety[kept], ward[kept]),
        "dbscan": dbscan,
    }


def analysis(rng: np.random.Generator) -> Analysis:
    columns = np.sort(rng.choice(13, rng.integers(7, 11), replace=False))
    wines = WINES.data.iloc[:, columns].assign(variety=WINES.target.map(dict(enumerate("ABC"))))
    table = wines.sample(rng.integers(130, 171), random_state=rng, ignore_index=True)
    X = zscore(table.drop(columns="variety").to_numpy(), ddof=1)
    D = cdist(X, X)
    core = np.sort(D, axis=1)[:, 4]
    radius = round(float(np.quantile(core, rng.uniform(0.2, 0.4))), 2)
    ensure(abs(D - radius) > 1e-6)
    found = ward_and_dbscan(table, radius)
    labels = found["dbscan"]
    # A border row within reach of two clusters could be given to either.
    reaches = np.maximum(D, core) <= radius
    ensure(~reaches[labels[:, None] != labels])
    ensure(labels.max() >= 2 and found["dbscan_purity"] > found["ward_purity"] + 0.04)
    ensure(not 0.01 < found["dbscan_purity"] - found["ward_purity_kept"] < 0.04)
    return Analysis(
        "Two clusterings of wines",
        fill(
            """
            The table has @j chemical measurements of @n wines (Forina et al. 1986), and their
            variety of grape. Standardise the measurements, with $N - 1$ in the variance
            (`ddof=1`). Cluster them in two ways, with Euclidean distance:

            - Ward's linkage, with the tree cut into three clusters.
            - DBSCAN, with the radius @radius and `min_samples=5`, which counts the row itself.

            The **purity** of a clustering is the share of the clustered rows that belong to
            the most common variety in their cluster. Noise rows are left out of it.
            """,
            j=len(columns),
            n=len(table),
            radius=radius,
        ),
        table,
        [
            Number(
                "ward_height",
                "The height, as SciPy's `linkage` reports it, of the merge that turns Ward's "
                "three clusters into two.",
                found["ward_height"],
            ),
            Number("ward_purity", "The purity of Ward's clusters.", found["ward_purity"]),
            Number(
                "noise_share",
                "The share of the wines, from 0 to 1, that DBSCAN calls noise.",
                found["noise_share"],
            ),
        ],
        _interpretation(table, found),
        ward_and_dbscan,
        {"radius": radius},
    )


def _interpretation(table: pd.DataFrame, found: dict) -> Written:
    noise = pd.Series(found["dbscan"] < 0).groupby(table["variety"]).mean()
    ensure(noise.max() > noise.min() + 0.2)
    if found["dbscan_purity"] - found["ward_purity_kept"] > 0.02:
        verdict = "DBSCAN is still purer on these wines, though it gives no group to the rest."
    else:
        verdict = "DBSCAN has no real advantage on these wines: it left out the hard ones."
    return Written(
        fill(
            """
            A merchant wants to put every wine into one of a few groups. A colleague says:
            "Use DBSCAN. Its clusters are purer than Ward's, and the wines that it calls noise
            are just faulty measurements." Find DBSCAN's purity, make a fairer comparison of
            the two methods, and look at the varieties of the noise rows. Reply to both claims
            in four to six sentences, and recommend a method.
            """
        ),
        fill(
            """
            DBSCAN's @k clusters have a purity of @dbscan, against @ward for Ward's, but it
            sets aside @share% of the wines. On only the wines that DBSCAN clusters, Ward's
            purity is @kept. @verdict DBSCAN leaves out @noise. So the noise depends on the
            variety, and there is far too much of it to be faulty measurements: one radius is
            one threshold of density, which the wines of variety @loosest reach least often.
            The merchant needs a group for every wine, so I would use Ward's clusters, or else
            add a rule that assigns DBSCAN's noise rows and then compare again.
            """,
            k=found["dbscan"].max() + 1,
            dbscan=found["dbscan_purity"],
            ward=found["ward_purity"],
            share=round(100 * found["noise_share"]),
            kept=found["ward_purity_kept"],
            verdict=verdict,
            noise=[f"{share:.0%} of variety {name}" for name, share in noise.items()],
            loosest=noise.idxmax(),
        ),
        [
            (1, "Sees that the two purities are computed on different sets of wines."),
            (1, f"Compares on the same wines: all, or those kept. For those kept: {verdict}"),
            (1, "Noise means low density, not error: its share differs between the varieties."),
            (1, "Makes a recommendation that gives every wine a group."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    n_k, n_l, n_h = rng.choice(np.arange(2, 10), 3, replace=False)
    kl, kh, lh = np.sort(rng.choice(np.arange(5, 41), 3, replace=False))
    pairs = [(kl, n_k, n_l), (kh, n_k, n_h), (lh, n_l, n_h)]
    sides = [np.sqrt(cost * (1 / a + 1 / b)) for cost, a, b in pairs]
    ensure(2 * max(sides) < 0.99 * sum(sides))  # or no three means have these costs
    cost = ((n_k + n_h) * kh + (n_l + n_h) * lh - n_h * kl) / (n_k + n_l + n_h)
    return Written(
        fill(
            r"""
            Ward's cost of merging clusters $k$ and $l$ is
            $\Delta_{kl} = \frac{N_k N_l}{N_k + N_l} \lVert \bar x_k - \bar x_l \rVert^2$. Call
            the merged cluster $g$, and let $h$ be a third cluster.

            1. Prove the **Lance-Williams update** for Ward's linkage,

               $$ \Delta_{gh} = \frac{(N_k + N_h) \Delta_{kh} + (N_l + N_h) \Delta_{lh}
               - N_h \Delta_{kl}}{N_k + N_l + N_h} . $$

               *Hint:* in $N_k \lVert \bar x_k - \bar x_h \rVert^2 +
               N_l \lVert \bar x_l - \bar x_h \rVert^2$, add and subtract $\bar x_g$.
            2. Deduce that the heights of Ward's merges never decrease.
            3. Three clusters are left, with $N_k = @n_k$, $N_l = @n_l$ and $N_h = @n_h$. Their
               costs are $\Delta_{kl} = @kl$, $\Delta_{kh} = @kh$ and $\Delta_{lh} = @lh$. Find
               the cost of the last merge, and the height that SciPy would report for it.
            """,
            n_k=n_k,
            n_l=n_l,
            n_h=n_h,
            kl=kl,
            kh=kh,
            lh=lh,
        ),
        fill(
            r"""
            **1.** The merged cluster has $N_g = N_k + N_l$ rows, and its mean satisfies
            $N_k (\bar x_k - \bar x_g) + N_l (\bar x_l - \bar x_g) = 0$. So when we add and
            subtract $\bar x_g$ and expand the squares, the cross terms cancel:

            $$ \begin{aligned}
            & N_k \lVert \bar x_k - \bar x_h \rVert^2 + N_l \lVert \bar x_l - \bar x_h \rVert^2
            \\ &= N_k \lVert \bar x_k - \bar x_g \rVert^2
            + N_l \lVert \bar x_l - \bar x_g \rVert^2 + N_g \lVert \bar x_g - \bar x_h \rVert^2
            \\ &= \Delta_{kl} + N_g \lVert \bar x_g - \bar x_h \rVert^2 .
            \end{aligned} $$

            The last step is from the proof of Proposition F3.1. Multiply by $N_h$, and use
            $N_a N_h \lVert \bar x_a - \bar x_h \rVert^2 = (N_a + N_h) \Delta_{ah}$ for
            $a = k, l, g$:

            $$ (N_k + N_h) \Delta_{kh} + (N_l + N_h) \Delta_{lh}
            = N_h \Delta_{kl} + (N_g + N_h) \Delta_{gh} . $$

            Solving for $\Delta_{gh}$ gives the update.

            **2.** The merged pair had the least cost, so $\Delta_{kh}$ and $\Delta_{lh}$ are
            at least $\Delta_{kl}$. The numerator is then at least
            $(N_k + N_l + N_h) \Delta_{kl}$, so $\Delta_{gh} \ge \Delta_{kl}$ for every $h$.
            The costs between other clusters have not changed, and were at least $\Delta_{kl}$
            too. So the next merge costs no less, and the height $\sqrt{2 \Delta}$ cannot fall.

            **3.** Clusters $k$ and $l$ merge first. The last merge costs @cost, and its height
            is @height.
            """,
            cost=cost,
            height=np.sqrt(2 * cost),
        ),
        [
            (1, "Expands about the merged mean, and shows that the cross terms cancel."),
            (1, "Turns the squared distances into costs, and reaches the update."),
            (1, r"Uses that $\Delta_{kl}$ was least, to show $\Delta_{gh} \ge \Delta_{kl}$."),
            (1, "Deals with the pairs that do not involve $g$, and concludes."),
            (1, "The cost and the height are right."),
        ],
    )
