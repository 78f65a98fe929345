"""Clusters, distances and K-means."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prkm.datasets import load_penguins
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill


@problem(
    "Each column's share of Gower's distance",
    r"""
    Gower's distance between two rows is the mean of their differences $d_j$, over the columns
    in which both have a value. For a number, $d_j$ is the absolute difference divided by the
    column's range. For a category, it is 0 if the codes are equal and 1 if they are not,
    however many categories there are.

    If a pair of rows has $n$ columns in common, each of these adds $d_j / n$ to its distance.
    Add up the distances between all pairs of rows, and find the share of the total that each
    column supplies. Numbers may be missing. A column of equal numbers has $d_j = 0$, and
    still counts in $n$.
    """,
    example=(
        "numbers = np.array([[0], [4], [np.nan]]); codes = np.array([[0], [0], [1]])",
        "[0.2, 0.8]",
    ),
    wrong={
        "a missing value counts as agreement": ("(~np.isnan(parts))", "np.ones_like(parts)"),
        "codes are numbers": ("codes[:, None] != codes", "abs(codes[:, None] - codes)"),
        "numbers keep their units": ("np.where(spans > 0, spans, 1)", "1"),
        "a constant is dropped": ("spans, 1)", "spans, np.nan)"),
    },
)
def column_shares(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return J + C shares that sum to 1, with those of the numbers first.

    numbers is N x J, with NaN for a missing value. codes is N x C and complete, with C >= 1.
    """
    spans = np.nanmax(numbers, axis=0) - np.nanmin(numbers, axis=0)
    scaled = numbers / np.where(spans > 0, spans, 1)
    parts = np.dstack([abs(scaled[:, None] - scaled), codes[:, None] != codes])
    totals = np.nansum(parts / (~np.isnan(parts)).sum(axis=2, keepdims=True), axis=(0, 1))
    return totals / totals.sum()


@column_shares.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    numbers = rng.normal(size=(9, 3)) * [1, 50, 0.1]
    two, four = (rng.permutation(np.arange(9) % n)[:, None] for n in (2, 4))
    gaps = np.where(np.eye(9, 3), np.nan, numbers)
    yield "a complete table, with two categories", (numbers, two)
    yield "a column with four categories", (numbers[:, :2], np.c_[two, four])
    yield "missing numbers", (gaps, two)
    yield "a column of equal numbers, and missing numbers", (np.c_[gaps, np.full(9, 7.0)], two)


def two_runs(table: pd.DataFrame, start: list[int]) -> dict:
    X = table.drop(columns="species")
    X = (X - X.mean()) / X.std(ddof=1)

    def loss(labels: np.ndarray) -> float:
        return ((X - X.groupby(labels).transform("mean")) ** 2).to_numpy().sum()

    def lloyd(centers: pd.DataFrame) -> np.ndarray:
        while True:
            offsets = X.to_numpy()[:, None] - centers.to_numpy()
            labels = (offsets**2).sum(axis=2).argmin(axis=1)
            moved = X.groupby(labels).mean()
            if moved.equals(centers):
                return labels
            centers = moved

    species = table["species"].to_numpy()
    a, b = lloyd(X.iloc[start]), lloyd(X.groupby(species).mean())
    return {
        "loss_a": loss(a),
        "loss_b": loss(b),
        "loss_species": loss(species),
        "counts_a": pd.crosstab(species, a),
        "counts_b": pd.crosstab(species, b),
    }


def analysis(rng: np.random.Generator) -> Analysis:
    penguins = load_penguins()
    birds = penguins.data.assign(species=penguins.target).dropna()
    table = birds.sample(rng.integers(150, 221), random_state=rng, ignore_index=True)
    start = sorted(rng.choice(len(table), 3, replace=False).tolist())
    found = two_runs(table, start)
    a, b, species = found["loss_a"], found["loss_b"], found["loss_species"]
    ensure(not table.iloc[start].duplicated().any())
    ensure([found[name].shape == (3, 3) for name in ("counts_a", "counts_b")])
    ensure(b < species - 2)
    ensure(a > species + 10 or 0.03 < abs(a - b) < 1)  # equal losses would give away a mark
    return Analysis(
        "Why does K-means miss the species?",
        fill(
            """
            The table has four measurements of @n Palmer penguins (Gorman, Williams and Fraser
            2014), and their species. Standardise the measurements, with $N - 1$ in the
            variance (`ddof=1`). Run Lloyd's algorithm on them with $K = 3$, until no row
            changes its cluster, from two initialisations:

            - **Run A** starts from the rows `[@start]`, counted from 0.
            - **Run B** starts from the means of the three species.

            You may use `KMeans(3, init=centers, n_init=1, tol=0)`. The loss is the
            within-cluster sum of squares of the standardised table.
            """,
            n=len(table),
            start=start,
        ),
        table,
        [
            Number("loss_a", "The loss at the end of run A.", a, 0.01),
            Number("loss_b", "The loss at the end of run B.", b, 0.01),
            Number(
                "loss_species", "The loss when the clusters are the species.", species, 0.01
            ),
        ],
        _interpretation(found),
        two_runs,
        {"start": start},
    )


def _interpretation(found: dict) -> Written:
    a, b, species = found["loss_a"], found["loss_b"], found["loss_species"]
    if a > species:
        search = "Run A is a poor local optimum, far above run B, so more starts would help."
    else:
        search = "Run A is about as good as run B, so the search is not the main cause."
    counts = found["counts_a"]
    clusters = [" + ".join(f"{n} {name}" for name, n in counts[k].items() if n) for k in counts]
    return Written(
        fill(
            """
            A colleague made run A. She says: "The clusters are not quite the species, but
            with enough starts K-means would find the species exactly." Make a table of counts
            of the species in each run's clusters. In four to six sentences, say what run A
            gets wrong, how much of that is due to the search and how much to the loss, and
            what you would try next.
            """
        ),
        fill(
            """
            The clusters of run A hold @clusters. Its loss is @a, against @b for run B. @search
            But the species have a loss of @species, which is above that of run B: Lloyd's
            algorithm leaves them even when it starts at their means, and ends with @mixed
            birds in a cluster where another species is the most common. Multi-start keeps the
            least loss, so no number of starts would choose the species exactly. To come nearer
            we must change the loss or the distance, for example by another scaling, or by a
            method that allows elongated clusters.
            """,
            clusters="; ".join(clusters),
            a=round(a, 1),
            b=round(b, 1),
            species=round(species, 1),
            search=search,
            mixed=(found["counts_b"].sum() - found["counts_b"].max()).sum(),
        ),
        [
            (1, "Says from the counts which species run A mixes or splits."),
            (1, f"Judges the search by comparing losses. {search}"),
            (1, "The species have a greater loss than run B, so no search would choose them."),
            (1, "Proposes another method, loss, scaling or set of variables, not just starts."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    values = np.sort(rng.choice(np.arange(1, 30), 6, replace=False))
    outlier = 10 * values[-1]
    spoilt = np.r_[values[:-1], outlier]
    return Written(
        fill(
            r"""
            **K-medians** replaces the squared Euclidean distance of K-means by the Manhattan
            distance. Its centres may be any points, and its loss is

            $$ \sum_{i=1}^N \sum_{k=1}^K u_{ik} \sum_{j=1}^J \lvert x_{ij} - m_{kj} \rvert . $$

            1. Let $z_1 \le \dots \le z_n$. Prove that a median minimises
               $f(m) = \sum_i \lvert z_i - m \rvert$, for both even and odd $n$. *Hint:* pair
               the least value with the greatest.
            2. Give the two steps of an algorithm like Lloyd's for K-medians, and show that
               neither increases the loss.
            3. A cluster has one variable, with the values @values. Find all its best centres,
               and its least loss. The last value is then mistyped as @outlier. How far do the
               best centres move, and how far does the mean move?
            """,
            values=values,
            outlier=outlier,
        ),
        fill(
            r"""
            **1.** For $a \le b$, the triangle inequality gives
            $\lvert a - m \rvert + \lvert b - m \rvert \ge b - a$, with equality exactly when
            $a \le m \le b$. Pair $z_i$ with $z_{n+1-i}$, and add over the pairs:

            $$ f(m) \ge \sum_{i \le n/2} (z_{n+1-i} - z_i) . $$

            The bound does not depend on $m$. The intervals $[z_i, z_{n+1-i}]$ are nested, so
            for even $n$ it is reached exactly when $m$ is in the innermost one,
            $[z_{n/2}, z_{n/2+1}]$. For odd $n$ the middle value has no partner, and adds
            $\lvert z_{(n+1)/2} - m \rvert \ge 0$. This is zero at the median, which lies in
            every interval, so the bound is reached there.

            **2.** Given the centres, each row has its own term, which is least if the row
            joins the nearest centre in Manhattan distance. Given the partition, the loss is a
            sum of functions like $f$, one for each $m_{kj}$. So set $m_{kj}$ to a median of
            variable $j$ in cluster $k$, and leave a centre without rows where it is. Each step
            minimises the loss over its own unknowns, and could have left them unchanged, so
            it cannot increase the loss.

            **3.** Every centre in $[@low, @high]$ is best, and the least loss is @loss. The
            mistake leaves the two middle values unchanged, so the best centres do not move.
            The mean moves by @shift.
            """,
            low=values[2],
            high=values[3],
            loss=values[3:].sum() - values[:3].sum(),
            shift=spoilt.mean() - values.mean(),
        ),
        [
            (1, "Bounds the sum for one pair, and says when the bound is reached."),
            (1, "Shows that a median reaches all the bounds, for even and for odd $n$."),
            (1, "Separates the loss by cluster and variable, to get the median of each."),
            (1, "Assigns by Manhattan distance, and argues that neither step raises the loss."),
            (1, "The interval, the least loss and both movements are right."),
        ],
    )
