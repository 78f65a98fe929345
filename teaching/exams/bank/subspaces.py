"""Choose a subspace by three criteria, and compute the adjusted Rand index."""

import numpy as np
from numpy.random import Generator
from scipy.special import comb

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import margin, markdown_table, part, pick
from teaching.questions import Written, fill


def subspaces(rng: Generator) -> Question:
    sizes = np.array(pick(rng, [(4, 16), (5, 15), (8, 12), (10, 10), (12, 8), (15, 5)]))
    means, within = rng.integers(0, 9, (2, 3)), rng.integers(1, 13, 3)
    counts = np.array([rng.multinomial(n, rng.dirichlet([0.7] * 3)) for n in sizes])
    ensure(counts.sum(axis=0) >= 2)
    rows = [["mean of cluster 1", *means[0]], ["mean of cluster 2", *means[1]]]
    rows.append(["variance within clusters, $W_{jj}$", *within])
    text = fill(
        """
        A partition of $N = 20$ rows has @first rows in cluster 1 and @second in cluster 2. All
        variances have the divisor $N$, and $W_{jj}$ is pooled over both clusters.

        @table
        """,
        first=sizes[0],
        second=sizes[1],
        table=markdown_table(["", "variable 1", "variable 2", "variable 3"], rows),
    )
    parts = [_choose_a_variable(sizes, means, within), _adjusted_rand(counts)]
    given = dict(sizes=sizes, means=means, within=within, counts=counts)
    return Question("Subspaces, and judging a partition", [3, 4], 16, text, parts, given)


def _choose_a_variable(sizes: np.ndarray, means: np.ndarray, within: np.ndarray) -> Written:
    between = sizes.prod() / sizes.sum() ** 2 * (means[0] - means[1]) ** 2
    losses = np.array([-between - within, -between, within])
    ensure([margin(-loss) >= 0.5 for loss in losses])
    tandem, reduced, factorial = losses.argmin(axis=1) + 1
    ensure(tandem != reduced)
    return part(
        """
        Find each variable's variance between clusters, $S_{jj}$, and total variance, $T_{jj}$.

        Keep the partition fixed. Suppose that each method must keep exactly one of the three
        variables, and may not combine them. Which variable is chosen by tandem clustering (PCA,
        then K-means), by reduced K-means and by factorial K-means? State the criterion of each,
        and say why PCA can hide clusters.
        """,
        r"""
        With two clusters, $S_{jj} = (N_1 N_2 / N^2)(\bar x_{1j} - \bar x_{2j})^2$, which
        gives $\boxed{@between}$. Then $T_{jj} = S_{jj} + W_{jj}$ gives $\boxed{@total}$.

        Tandem clustering takes the largest $T_{jj}$, variable $\boxed{@tandem}$. Reduced
        K-means takes the largest $S_{jj}$, variable $\boxed{@reduced}$. Factorial K-means
        takes the smallest $W_{jj}$, variable $\boxed{@factorial}$. PCA does not use the
        partition, so it cannot tell variance between clusters from variance within them.
        """,
        [
            (2, "One for the three $S_{jj}$, and one for the three $T_{jj}$."),
            (3, "One for each method's variable, with its criterion."),
            (1, "A large total variance may lie within the clusters."),
        ],
        between=between,
        total=between + within,
        tandem=tandem,
        reduced=reduced,
        factorial=factorial,
    )


def _adjusted_rand(counts: np.ndarray) -> Written:
    first, second, both = (comb(n, 2).sum() for n in (counts.sum(1), counts.sum(0), counts))
    chance = first * second / comb(counts.sum(), 2)
    return part(
        r"""
        The rows also have known classes, which the clustering did not use.

        @table

        Of all pairs of rows, $P_1$ share a cluster, $P_2$ share a class, and $P_{12}$ share
        both. Let $P_0$ be the expected value of $P_{12}$ when the classes are shuffled at
        random. Find all four, and the adjusted Rand index,
        $1 - (P_1 + P_2 - 2P_{12}) / (P_1 + P_2 - 2P_0)$.

        Would an index near 0 show that the clusters are not real groups? Explain.
        """,
        r"""
        A set of $n$ rows holds $n(n - 1)/2$ pairs. The margins give $P_1 = \boxed{@first}$
        and $P_2 = \boxed{@second}$, and the cells give $P_{12} = \boxed{@both}$. Of the 190
        pairs, a share $P_2 / 190$ have the same class, so
        $P_0 = P_1 P_2 / 190 = \boxed{@chance}$. The index is $\boxed{@index}$.

        No. An index near 0 shows only that the clusters agree with these classes no better
        than chance. They may be real groups of another kind.
        """,
        [
            (3, "One for each of $P_1$, $P_2$ and $P_{12}$."),
            (2, "One for $P_0$, and one for the index."),
            (1, "No, with the reason."),
        ],
        table=markdown_table(
            ["", "class A", "class B", "class C"],
            [[f"cluster {k}", *row] for k, row in enumerate(counts, 1)],
        ),
        first=first,
        second=second,
        both=both,
        chance=chance,
        index=1 - (first + second - 2 * both) / (first + second - 2 * chance),
    )
