"""Read the dendrogram of a few real penguins, and take a step of K-means."""

from functools import cache, partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

from prkm.datasets import load_penguins
from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import fixed, margin, markdown_table, part, with_variant
from teaching.questions import Written, fill, show

BIRDS = np.array(list("ABCDEFGH"))
MEASUREMENTS = np.array(["bill length", "bill depth", "flipper length", "body mass"])
LINKAGES = {
    "single": "every distance from a bird of one to a bird of the other exceeds",
    "average": "the mean distance from a bird of one to a bird of the other exceeds",
    "complete": "the greatest distance from a bird of one to a bird of the other exceeds",
}


@cache
def _penguins() -> np.ndarray:
    birds = load_penguins().data.dropna()
    return ((birds - birds.mean()) / birds.std()).round(1).to_numpy()


def dendrogram(rng: np.random.Generator) -> Question:
    linkage, moves = str(rng.choice(list(LINKAGES))), bool(rng.integers(2))
    return with_variant(_dendrogram, rng, linkage, moves)


def _spread_out(rng: np.random.Generator, birds: np.ndarray) -> np.ndarray:
    """Draw birds that are far enough apart for the lowest bars of a tree to be read."""
    chosen = []
    for _ in BIRDS:
        chosen.append(birds[rng.integers(len(birds))])
        birds = birds[cdist(birds, chosen[-1:])[:, 0] >= 0.3]
    return np.array(chosen)


def _dendrogram(rng: np.random.Generator, linkage: str, moves: bool) -> Question:
    columns = rng.choice(len(MEASUREMENTS), 2, replace=False)
    X, names = _spread_out(rng, _penguins()[:, columns]), MEASUREMENTS[columns]
    tree = hierarchy.linkage(X, linkage)
    heights = tree[:, 2]
    below = np.r_[np.zeros(len(X)), heights][tree[:, :2].astype(int)].max(axis=1)
    ensure(heights - below >= 0.02 * heights[-1])  # no two bars look like one
    cuts = ((heights[2:-2] + heights[3:-1]) / 2).round(1)
    cuts = cuts[abs(cuts[:, None] - heights).min(axis=1) >= 0.03 * heights[-1]]
    ensure(len(cuts))
    cut = rng.choice(cuts)
    pair = rng.choice(np.argwhere(np.triu(squareform(hierarchy.cophenet(tree)) > cut)))
    text = """
        Eight of the Palmer penguins have these measurements, standardised over all the birds.
        The figure is their dendrogram, from agglomerative clustering with Euclidean distance.

        @table
        """
    parts = [
        _read_tree(tree, cut, pair),
        _name_linkage(X, tree, linkage, cut),
        _lloyd_step(X, np.sort(rng.choice(len(X), 2, replace=False)), moves),
    ]
    rows = [[name, *fixed(values, 1)] for name, values in zip(names, X.T, strict=True)]
    return Question(
        "A dendrogram, and K-means",
        weeks=[1, 2],
        minutes=19,
        text=fill(text, table=markdown_table(["bird", *BIRDS], rows)),
        parts=parts,
        given={"names": names, "tree": tree, "linkage": linkage, "cut": cut, "pair": pair},
        plot=partial(_draw_tree, tree),
        alt="A dendrogram with the birds A to H as its leaves, and a scale of heights.",
    )


def _draw_tree(tree: np.ndarray, figure: Figure) -> None:
    ax = figure.subplots()
    hierarchy.dendrogram(tree, labels=BIRDS, ax=ax, link_color_func=lambda _: "black")
    ax.set(ylabel="height", axisbelow=True)
    ax.yaxis.set_major_locator(MultipleLocator(0.5))
    ax.yaxis.set_minor_locator(MultipleLocator(0.1))
    ax.grid(axis="y", which="major", color="0.55", linewidth=0.6)
    ax.grid(axis="y", which="minor", color="0.82", linewidth=0.4)


def _sets(labels: np.ndarray) -> list[str]:
    return sorted("{" + show(BIRDS[labels == label]) + "}" for label in np.unique(labels))


def _read_tree(tree: np.ndarray, cut: float, pair: np.ndarray) -> Written:
    gaps = np.diff(tree[:, 2])
    ensure(margin(gaps) >= 0.06 * tree[-1, 2])
    widest = gaps.argmax()
    cophenetic = squareform(hierarchy.cophenet(tree))[tuple(pair)]
    return part(
        """
        List the clusters of the cut at height @cut. Read the cophenetic distance between @first
        and @second from the figure, to one decimal.

        Now cut the tree in the largest gap between the heights of two successive merges. How
        many clusters are there? Does such a gap show that the birds form real groups? Explain.
        """,
        r"""
        The clusters are @clusters. Birds @first and @second first share a cluster at height
        $\boxed{@cophenetic}$. Successive heights differ most between @low and @high, and a
        cut there gives $\boxed{@K}$ clusters. It does not show that there are groups: data
        without groups also give a tree, which also has a largest gap. We would need to compare
        it with the trees of such data.
        """,
        [
            (2, "The clusters; 1 if one bird is misplaced."),
            (1, "The cophenetic distance, within 0.1."),
            (1, "The number of clusters at the largest gap."),
            (1, "No, because data without groups give such gaps too."),
        ],
        cut=cut,
        first=BIRDS[pair[0]],
        second=BIRDS[pair[1]],
        clusters=_sets(hierarchy.fcluster(tree, cut, "distance")),
        cophenetic=f"{cophenetic:.2f}",
        low=f"{tree[widest, 2]:.2f}",
        high=f"{tree[widest + 1, 2]:.2f}",
        K=len(tree) - widest,
    )


def _name_linkage(X: np.ndarray, tree: np.ndarray, linkage: str, cut: float) -> Written:
    triples = tree[tree[:, 3] == 3]
    ensure(len(triples))
    bird, cluster = triples[0, :2].astype(int)
    pair = tree[cluster - len(X), :2].astype(int)
    distances = cdist(X[[bird]], X[pair])[0]
    ensure(np.ptp(distances) >= 0.4)  # the three heights can be told apart in the figure
    return part(
        """
        At what height would @bird join the cluster {@pair} under single, average and complete
        linkage? Which linkage does the figure show?

        Take any two clusters of the cut at height @cut. From the definition of that linkage,
        what must be true of the distances from the birds of one to the birds of the other?
        """,
        r"""
        The distances from @bird to @both are @distances. Single linkage takes the least,
        $\boxed{@least}$, average linkage the mean, $\boxed{@mean}$, and complete linkage the
        greatest, $\boxed{@greatest}$. The figure has this merge at @height, so it shows
        **@linkage linkage**. No two clusters of the cut have merged by that height, so
        @guarantee @cut.
        """,
        [
            (1, "The two distances."),
            (1, "The three heights."),
            (1, "The linkage that agrees with the figure."),
            (1, "The bound on the distances, for the linkage that the student named."),
        ],
        bird=BIRDS[bird],
        pair=BIRDS[pair],
        cut=cut,
        distances=" and ".join(map(show, distances)),
        both=" and ".join(BIRDS[pair]),
        least=distances.min(),
        mean=distances.mean(),
        greatest=distances.max(),
        height=f"{triples[0, 2]:.2f}",
        linkage=linkage,
        guarantee=LINKAGES[linkage],
    )


def _lloyd_step(X: np.ndarray, start: np.ndarray, moves: bool) -> Written:
    first = cdist(X, X[start])
    ensure(np.ptp(first, axis=1) > 0.01)
    labels = first.argmin(axis=1)
    ensure(np.bincount(labels) >= 2)
    means = np.array([X[labels == k].mean(axis=0) for k in range(2)])
    squares = cdist(X, means, "sqeuclidean")
    own, other = squares[range(len(X)), labels], squares[range(len(X)), 1 - labels]
    bird = (own - other).argmax()
    ensure((own[bird] - other[bird]) * (1 if moves else -1) >= 0.2)
    return part(
        """
        Lloyd's algorithm starts with its two centres at the birds @start. The first assignment
        gives @own_set and @other_set. Update the centres, and find the squared distance of
        @bird from each. Does @bird change cluster in the second assignment?

        In general, when the algorithm stops, must it have found the least K-means loss?
        Explain.
        """,
        r"""
        The new centres are the means, $(@own_mean)$ and $(@other_mean)$. The squared distances
        of @bird from them are $\boxed{@own}$ and $\boxed{@other}$. Each row joins its nearest
        centre, so @bird **@conclusion**. The final loss need not be the least. Each step
        optimises only the centres or only the assignment, so the algorithm can stop at a local
        optimum, which depends on the initial centres.
        """,
        [
            (2, "One for each mean."),
            (1, "Both distances, squared or not."),
            (1, "The assignment to the nearer centre."),
            (1, "No: it can stop at a local optimum."),
        ],
        bird=BIRDS[bird],
        own_set="{" + show(BIRDS[labels == labels[bird]]) + "}",
        other_set="{" + show(BIRDS[labels != labels[bird]]) + "}",
        own_mean=means[labels[bird]],
        other_mean=means[1 - labels[bird]],
        own=own[bird],
        other=other[bird],
        start=" and ".join(BIRDS[start]),
        conclusion="moves" if moves else "stays",
    )
