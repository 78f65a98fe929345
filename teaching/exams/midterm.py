"""Midterm examination."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from scipy.special import comb, expit, factorial
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture

from prkm.datasets import load_penguins
from teaching.course import IllPosed, ensure
from teaching.exams import Question
from teaching.questions import Written, fill, show

MINUTES = 90


def _with_variant(draw: Callable[..., Question], *arguments: Any) -> Question:
    """Draw again with the same variant, or those that are often ill posed would be rare."""
    for _ in range(5000):
        with suppress(IllPosed):
            return draw(*arguments)
    raise IllPosed


def _part(question: str, answer: str, rubric: list[tuple[int, str]], **values: Any) -> Written:
    rubric = [(marks, fill(reason, **values)) for marks, reason in rubric]
    return Written(fill(question, **values), fill(answer, **values), rubric)


def _table(heading: Iterable[Any], *rows: Iterable[Any]) -> str:
    top, *lines = ([show(cell).replace("-", "−") for cell in row] for row in (heading, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (top, ["---"] * len(top), *lines))


def _fixed(values: Iterable[float], decimals: int) -> list[str]:
    return [f"{value:z.{decimals}f}" for value in values]


def _lead(values: np.ndarray) -> float:
    """Return the greatest value less the second greatest."""
    return np.diff(np.sort(values, axis=None))[-1]


# Question 1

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
    return _with_variant(_dendrogram, rng, linkage, moves)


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
        The figure is
        their dendrogram, from agglomerative clustering with Euclidean distance.

        @table
        """
    parts = [
        _read_tree(tree, cut, pair),
        _name_linkage(X, tree, linkage, cut),
        _lloyd_step(X, np.sort(rng.choice(len(X), 2, replace=False)), moves),
    ]
    rows = [[name, *_fixed(values, 1)] for name, values in zip(names, X.T, strict=True)]
    return Question(
        "A dendrogram, and K-means",
        weeks=[1, 2],
        minutes=19,
        text=fill(text, table=_table(["bird", *BIRDS], *rows)),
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
    ensure(_lead(gaps) >= 0.06 * tree[-1, 2])
    widest = gaps.argmax()
    cophenetic = squareform(hierarchy.cophenet(tree))[tuple(pair)]
    return _part(
        """
        List the clusters of the cut at height @cut. Read off the cophenetic distance between
        @first and @second, to one decimal. How many clusters result from cutting where
        successive heights differ most? Does that show that there really are that many groups?
        """,
        r"""
        The clusters are @clusters. Birds @first and @second first share a cluster at height
        $\boxed{@cophenetic}$. Successive heights differ most between @low and @high, and a
        cut there gives $\boxed{@K}$ clusters. It does not show that there are groups: data
        without groups also give a tree, which also has a largest gap. We would need to
        compare it with the trees of such data, or test its stability.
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
    return _part(
        """
        At what height would @bird join the cluster {@pair} under single, average and complete
        linkage? Which of them made this tree? State what that linkage guarantees about the
        distances between any two clusters of the cut at height @cut.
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
            (1, "The guarantee, for the linkage that the student named."),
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
    return _part(
        """
        Lloyd's algorithm starts with its two centres at the birds @start. The first assignment
        gives @own_set and @other_set. Update the centres. Does @bird change cluster in the
        second assignment? When the algorithm stops, must it have found the least K-means loss?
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


# Question 2

FAMILIES = {"VVI": "diag", "EEE": "tied", "VVV": "full"}
KS = range(1, 5)
WINE_COLUMNS = {
    "alcohol": "alcohol",
    "malic_acid": "malic acid",
    "alcalinity_of_ash": "alkalinity of ash",
    "total_phenols": "total phenols",
    "flavanoids": "flavanoids",
    "color_intensity": "colour intensity",
    "hue": "hue",
    "proline": "proline",
}


def table_of_fit(rng: np.random.Generator) -> Question:
    wines = load_wine(as_frame=True).frame.sample(rng.integers(110, 161), random_state=rng)
    names = list(rng.choice(list(WINE_COLUMNS), rng.integers(2, 5), replace=False))
    X = ((wines[names] - wines[names].mean()) / wines[names].std()).to_numpy()
    fit = cache(partial(_fit_mixture, X, seed=int(rng.integers(2**31))))
    labels = fit("EEE", 3).predict(X)
    ari_part = _adjusted_rand(pd.crosstab(wines["target"], labels).to_numpy())

    models = list(product(FAMILIES, KS))
    ell = pd.Series({model: round(fit(*model).score(X) * len(X), 1) for model in models})
    # A model that fits worse than a special case of it has stopped at a local optimum.
    ensure(np.diff(ell.unstack()) > 0)
    ensure(ell["VVV"] >= np.maximum(ell["EEE"], ell["VVI"]))
    p = pd.Series({model: sum(_parameters(*model, len(names))) for model in models})
    bic = -2 * ell + p * np.log(len(X))
    ensure(_lead(-bic.to_numpy()) >= 1)
    best_of_family = bic.drop(1, level=1).groupby(level=0).idxmin()
    blank = sorted(best_of_family.sample(2, random_state=rng), key=models.index)

    text = r"""
        Gaussian mixtures with $K$ components were fitted to $N = @N$ Italian wines, from the
        UCI wine data. There are $J = @J$ standardised variables: @names. In the family VVI
        each component has its own diagonal covariance. In EEE all share one general
        covariance, and in VVV each has its own. The table gives the log-likelihood $\ell$,
        and $\mathrm{BIC} = -2\ell + p \log N$ for $p$ free parameters.

        @table
        """
    *others, last = (WINE_COLUMNS[name] for name in names)
    shown = {"names": f"{show(others)} and {last}", "table": _fit_table(ell, bic, blank)}
    return Question(
        "A table of fit",
        weeks=[3, 7],
        minutes=20,
        text=fill(text, N=len(X), J=len(names), **shown),
        parts=[_choose_by_bic(ell, bic, blank, *X.shape), ari_part, _tied_values(rng, len(X))],
        given={
            "wines": wines.index,
            "names": names,
            "fits": {model: fit(*model) for model in models},
            "blank": blank,
        },
    )


def _fit_mixture(X: np.ndarray, family: str, K: int, seed: int) -> GaussianMixture:
    model = GaussianMixture(K, covariance_type=FAMILIES[family], random_state=seed)
    model.set_params(n_init=3 if K > 1 else 1, max_iter=500).fit(X)
    variances = model.covariances_
    ensure((variances if family == "VVI" else np.linalg.eigvalsh(variances)) > 1e-3)
    return model


def _parameters(family: str, K: int, J: int) -> tuple[int, int, int]:
    """Count those of the weights, of the centres and of the covariances."""
    general = J * (J + 1) // 2
    return K - 1, K * J, {"VVI": K * J, "EEE": general, "VVV": K * general}[family]


def _fit_table(ell: pd.Series, bic: pd.Series, blank: list[tuple[str, int]]) -> str:
    def cells(model: tuple[str, int]) -> list[str]:
        return [f"{ell[model]:.1f}", "?" if model in blank else f"{bic[model]:.1f}"]

    heading = [f"{family}: {name}" for family in FAMILIES for name in (r"$\ell$", "BIC")]
    rows = ([K, *(cell for family in FAMILIES for cell in cells((family, K)))] for K in KS)
    return _table(["$K$", *heading], *rows)


def _choose_by_bic(
    ell: pd.Series, bic: pd.Series, blank: list[tuple[str, int]], N: int, J: int
) -> Written:
    def working(family: str, K: int) -> str:
        counts = _parameters(family, K, J)
        return (
            rf"{family} with $K = {K}$ has $p = {' + '.join(map(str, counts))} = "
            rf"\boxed{{{sum(counts)}}}$, so its BIC is ${-2 * ell[family, K]:.1f} + "
            rf"{sum(counts)} \log {N} = \boxed{{{bic[family, K]:.1f}}}$."
        )

    family, K = bic.idxmin()
    return _part(
        r"""
        Find the two missing values of BIC. Which of the twelve models does BIC choose, and why
        should we not choose by $\ell$ alone?
        """,
        r"""
        Count the weights, the centres and the covariances. @first @second The lowest BIC is
        that of **@family with $K = @K$**. A model's maximum of $\ell$ is never below that of a
        special case of it, so $\ell$ favours the largest model even if it only fits noise.
        """,
        [
            (2, "One for each count of parameters."),
            (1, "Both values of BIC, from the student's counts."),
            (1, "The model with the lowest BIC."),
            (1, r"Extra parameters cannot lower the maximum of $\ell$."),
        ],
        first=working(*blank[0]),
        second=working(*blank[1]),
        family=family,
        K=K,
    )


def _adjusted_rand(counts: np.ndarray) -> Written:
    ensure(sorted(counts.argmax(axis=1)) == [0, 1, 2])
    ensure([_lead(row) >= 3 for row in counts])  # the best matching is plain to see
    N = counts.sum()
    P12, P1, P2 = (comb(n, 2).sum() for n in (counts, counts.sum(axis=1), counts.sum(axis=0)))
    P0 = P1 * P2 / comb(N, 2)
    ari, share = 1 - (P1 + P2 - 2 * P12) / (P1 + P2 - 2 * P0), counts.max(axis=1).sum() / N
    ensure(share - ari >= 0.05)
    rows = ([f"cultivar {name}", *row] for name, row in zip("ABC", counts, strict=True))
    return _part(
        r"""
        The wines come from three cultivars (varieties of grape). This table compares them
        with the clusters of EEE with $K = 3$.

        @table

        Of all pairs of wines, $P_1 = @P1$ share a cultivar, $P_2 = @P2$ share a cluster, and
        $P_{12}$ share both. Let $P_0$ be the mean of $P_{12}$ when the cluster labels are
        shuffled. Find $\mathrm{ARI} = 1 - (P_1 + P_2 - 2P_{12}) / (P_1 + P_2 - 2P_0)$. A
        reader takes it for the share of wines in the right cluster. Find that share, and say
        why the two differ.
        """,
        r"""
        A cell of $n$ wines holds $n(n - 1)/2$ pairs, and these add up to
        $P_{12} = \boxed{@P12}$. There are @pairs pairs in all, so
        $P_0 = P_1 P_2 / @pairs = \boxed{@P0}$, and the ARI is $\boxed{@ari}$. Matching each
        cultivar with the cluster that holds most of it places $@right / @N = \boxed{@share}$
        of the wines correctly. The ARI counts pairs and not wines, and it subtracts the
        agreement that chance would give.
        """,
        [
            (1, "$P_{12}$."),
            (1, "$P_0$."),
            (1, "The ARI."),
            (1, "The share, under the best matching of clusters with cultivars."),
            (1, "Either reason: pairs, or the adjustment for chance."),
        ],
        table=_table(["", "cluster 1", "cluster 2", "cluster 3"], *rows),
        P1=P1,
        P2=P2,
        P12=P12,
        P0=f"{P0:.1f}",
        pairs=comb(N, 2),
        N=N,
        ari=ari,
        right=counts.max(axis=1).sum(),
        share=share,
    )


def _tied_values(rng: np.random.Generator, N: int) -> Written:
    n_values, high = rng.integers(2, 5), rng.integers(3, 6)
    low = high + rng.integers(2, 6)
    return _part(
        r"""
        Suppose that we add a variable that takes only @n_values different values, and fit EEE
        with $K = @n_values$. Show that $\ell$ has no maximum. The software keeps every
        variance above a floor. By about how much does the best $\ell$ rise when the floor
        falls from $10^{-@high}$ to $10^{-@low}$? Tied values also affect the Boston data: name
        one check of whether a cluster is due to them.
        """,
        r"""
        Put one centre at each value of the new variable. Give that variable the variance
        $\varepsilon$, and no correlation with the others. Every wine is then exactly at a
        centre in that variable, so its density has the factor $(2\pi\varepsilon)^{-1/2}$, and
        $\ell = -\frac N2 \log \varepsilon + \text{constant}$ for small $\varepsilon$. This
        grows without limit as $\varepsilon \to 0$. The lower floor adds
        $\frac{@N}{2} \log 10^{@powers} = \boxed{@rise}$, although the clusters only repeat the
        new variable. To check a cluster, refit without the tied variables and see whether it
        remains.
        """,
        [
            (1, "A centre at each value, and a shared variance that tends to zero."),
            (1, r"Every row's density grows like $\varepsilon^{-1/2}$."),
            (1, r"The rise in $\ell$."),
            (
                1,
                "A sound check, such as refitting without those variables or with noise added.",
            ),
        ],
        n_values=n_values,
        high=high,
        low=low,
        powers=low - high,
        N=N,
        rise=f"{N / 2 * (low - high) * np.log(10):.1f}",
    )


# Question 3

T_QUANTILE = 2.776  # for a 95% interval, with four degrees of freedom


def subspaces(rng: np.random.Generator) -> Question:
    verdict = str(rng.choice(["PRKM", "RKM", "neither"]))
    return _with_variant(_subspaces, rng, verdict)


def _subspaces(rng: np.random.Generator, verdict: str) -> Question:
    S, W = rng.choice(10, 3, replace=False), 1 + rng.choice(15, 3, replace=False)
    model = {
        "A": rng.choice([-2, -1, 1, 2, 3], 2, replace=False),
        "noise": rng.integers(1, 6),
        "weight": rng.choice([0.2, 0.4, 0.6, 0.8]),
        "x": rng.integers(-4, 5, 2),
    }
    leads = rng.normal(rng.uniform(-0.1, 0.1), 0.04, 5)
    scores = (rng.uniform(0.3, 0.8, 5) + np.outer([0.5, -0.5], leads)).round(2)
    return Question(
        "Clusters in a subspace",
        weeks=[4, 5, 7],
        minutes=18,
        text="The three parts are independent of each other.",
        parts=[_three_axes(S, W), _responsibility(**model), _paired(scores, verdict)],
        given={"S": S, "W": W, "scores": scores, **model},
    )


def _three_axes(S: np.ndarray, W: np.ndarray) -> Written:
    T = S + W
    ensure(_lead(T) > 0 and T.argmax() != S.argmax())
    return _part(
        r"""
        Centred data in three variables are partitioned into four clusters. The between-cluster
        covariance is $S = \operatorname{diag}(@S)$, and the within-cluster covariance is
        $W = \operatorname{diag}(@W)$. For this partition, which single axis is chosen by PCA,
        by reduced K-means (RKM) and by factorial K-means, and why? Find the loss of RKM on
        its axis, divided by the number of rows.
        """,
        r"""
        The matrices are diagonal, so their eigenvectors are the variables. PCA takes the
        largest eigenvalue of $T = S + W = \operatorname{diag}(@T)$: variable $\boxed{@pca}$.
        RKM takes the largest of $S$: variable $\boxed{@rkm}$. Factorial K-means takes the
        smallest of $W$: variable $\boxed{@fkm}$. The loss of RKM for each row is the total
        variance less the between-cluster variance on its axis,
        $@total - @kept = \boxed{@loss}$.
        """,
        [(3, "One for each axis, with the matrix that decides it."), (1, "The loss.")],
        S=S,
        W=W,
        T=T,
        total=T.sum(),
        kept=S.max(),
        pca=T.argmax() + 1,
        rkm=S.argmax() + 1,
        fkm=W.argmin() + 1,
        loss=T.sum() - S.max(),
    )


def _responsibility(A: np.ndarray, noise: int, weight: float, x: np.ndarray) -> Written:
    weights = np.array([weight, 1 - weight])
    mu = 5 * np.array([1 - weight, -weight])  # whole numbers, and the model has mean zero
    omega = A @ A + noise
    exponents = mu * (A @ x - mu * (A @ A) / 2) / omega
    gamma = expit(np.log(weight / (1 - weight)) + exponents[0] - exponents[1])
    ensure(0.05 < gamma < 0.95 and A @ x != 0)
    return _part(
        r"""
        In probabilistic reduced K-means (PRKM), a row of cluster $k$ is $x = Ay + v$, where
        $y \sim \mathcal N(\mu_k, 1)$ and $v \sim \mathcal N(0, \varepsilon I)$ are
        independent. Let $A = (@A)^\top$ and $\varepsilon = @noise$. Two clusters have
        $\mu_1 = @first$ and $\mu_2 = @second$, and the weights @weights. Write down the
        covariance $M$ of a cluster, show that $A$ is an eigenvector of it, and give a
        cluster's variance along $A$ and perpendicular to $A$. Find the responsibility of
        cluster 1 for $x = (@x)^\top$. You may use
        $\gamma_k \propto \pi_k \exp\bigl(m_k^\top M^{-1} (x - m_k / 2)\bigr)$, where $m_k$ is
        the centre of cluster $k$.
        """,
        r"""
        $M = AA^\top + \varepsilon I$, so $MA = (A^\top A + \varepsilon) A$. The variance along
        $A$ is $@length + @noise = \boxed{@omega}$. If $A^\top d = 0$ then
        $Md = \varepsilon d$, so the variance perpendicular to $A$ is $\boxed{@noise}$. Since
        $m_k = A\mu_k$ and $M^{-1} A = A / @omega$, the exponent is
        $\mu_k (A^\top x - @length \mu_k / 2) / @omega$. With $A^\top x = @score$ the two
        exponents are $@exponents$. Multiplying their exponentials by the weights and
        normalising gives $\gamma_1 = \boxed{@gamma}$.
        """,
        [
            (1, "$M$, and that $A$ is an eigenvector."),
            (1, "Both variances."),
            (2, "One for each exponent."),
            (1, "The responsibility, with the weights."),
        ],
        A=A,
        noise=noise,
        x=x,
        first=mu[0],
        second=mu[1],
        omega=omega,
        length=A @ A,
        score=A @ x,
        exponents=exponents,
        gamma=gamma,
        weights=" and ".join(map(show, weights)),
    )


def _paired(scores: np.ndarray, verdict: str) -> Written:
    differences = scores[0] - scores[1]
    mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))
    low, high = mean - T_QUANTILE * error, mean + T_QUANTILE * error
    ensure(min(abs(low), abs(high), error) >= 0.01 and np.corrcoef(scores)[0, 1] > 0.5)
    ensure(verdict == ("PRKM" if low > 0 else "RKM" if high < 0 else "neither"))
    conclusion = (
        "It contains zero, so **neither method is shown to be better**. Nor are they shown to "
        "be equal"
        if verdict == "neither"
        else f"It excludes zero, so **{verdict} is better** on average, for this design"
    )
    rows = [["PRKM", *_fixed(scores[0], 2)], ["RKM", *_fixed(scores[1], 2)]]
    return _part(
        """
        Suppose that a simulation gives these values of the ARI, on five data sets of one
        design.

        @table

        Find a 95% confidence interval for the mean of PRKM's score less RKM's, and say what
        it shows. The quantile of the $t$ distribution is @t. Why is it better to use paired
        differences than two separate standard errors?
        """,
        r"""
        The differences are $@differences$. Their mean is $\boxed{@mean}$ and their standard
        deviation is @deviation, so the standard error is $@deviation / \sqrt 5 =
        \boxed{@error}$. The interval runs from $\boxed{@low}$ to $\boxed{@high}$. @conclusion.
        A data set that is hard for one method is hard for the other. The scores thus have a
        positive covariance, which lowers the variance of their difference.
        """,
        [
            (1, "The mean difference."),
            (1, "Its standard error, with the divisor $n - 1$ in the variance."),
            (1, "The interval."),
            (1, "The conclusion that follows from it."),
            (1, "Pairing removes the variation that the methods share."),
        ],
        table=_table(["data set", *range(1, 6)], *rows),
        t=T_QUANTILE,
        differences=differences,
        mean=mean,
        low=low,
        high=high,
        deviation=f"{differences.std(ddof=1):.4f}",
        error=f"{error:.4f}",
        conclusion=conclusion,
    )


# Question 4


class Component(NamedTuple):
    """A distribution whose log-density has the derivative (u - λv) / ``divisor`` in λ.

    The strings after ``story`` are TeX. ``terms`` is the log-density less its constants.
    """

    story: str
    density: str
    terms: str
    u: str
    v: str
    divisor: str
    values: list[float]
    compute_density: Callable[[np.ndarray, np.ndarray, float], np.ndarray]
    compute_u_and_v: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


COMPONENTS = {
    "Poisson": Component(
        story="the number $x_i$ of faults in a cable of known length $t_i$",
        density=r"\frac{(\lambda_k t_i)^{x_i} e^{-\lambda_k t_i}}{x_i!}",
        terms=r"x_i \log \lambda_k - \lambda_k t_i",
        u="x_i",
        v="t_i",
        divisor=r"\lambda_k",
        values=[1, 1.5, 2, 2.5, 3],
        compute_density=lambda x, t, rate: (rate * t) ** x * np.exp(-rate * t) / factorial(x),
        compute_u_and_v=lambda x, t: (x, t),
    ),
    "regression": Component(
        story="the response $x_i$ of a patient to a known dose $t_i$",
        density=r"\frac{1}{\sqrt{8\pi}} \exp\Bigl(-\frac{(x_i - \lambda_k t_i)^2}{8}\Bigr)",
        terms=r"-(x_i - \lambda_k t_i)^2 / 8",
        u="t_i x_i",
        v="t_i^2",
        divisor="4",
        values=[0.5, 1, 1.5, 2, 3],
        compute_density=lambda x, t, slope: (
            np.exp(-((x - slope * t) ** 2) / 8) / np.sqrt(8 * np.pi)
        ),
        compute_u_and_v=lambda x, t: (t * x, t**2),
    ),
    "variance": Component(
        story="the displacement $x_i$ of a particle after a known time $t_i$",
        density=r"\frac{e^{-x_i^2 / (2\lambda_k t_i)}}{\sqrt{2\pi \lambda_k t_i}}",
        terms=r"-\tfrac12 \log \lambda_k - x_i^2 / (2\lambda_k t_i)",
        u="x_i^2 / t_i",
        v="",
        divisor=r"2\lambda_k^2",
        values=[2, 4, 5, 10, 20],
        compute_density=lambda x, t, v: (
            np.exp(-(x**2) / (2 * v * t)) / np.sqrt(2 * np.pi * v * t)
        ),
        compute_u_and_v=lambda x, t: (x**2 / t, np.ones(len(x))),
    ),
    "gamma": Component(
        story="the time $x_i$ that a clerk takes to serve a known number $t_i$ of customers",
        density=r"\frac{\lambda_k^{t_i} x_i^{t_i - 1} e^{-\lambda_k x_i}}{(t_i - 1)!}",
        terms=r"t_i \log \lambda_k - \lambda_k x_i",
        u="t_i",
        v="x_i",
        divisor=r"\lambda_k",
        values=[0.2, 0.4, 0.5, 1, 1.5],
        compute_density=lambda x, t, rate: (
            rate**t * x ** (t - 1) * np.exp(-rate * x) / factorial(t - 1)
        ),
        compute_u_and_v=lambda x, t: (t, x),
    ),
    "negative binomial": Component(
        story="the number $x_i$ of a player's losses before a known number $t_i$ of wins",
        density=r"\binom{x_i + t_i - 1}{x_i} \lambda_k^{t_i} (1 - \lambda_k)^{x_i}",
        terms=r"t_i \log \lambda_k + x_i \log(1 - \lambda_k)",
        u="t_i",
        v="(t_i + x_i)",
        divisor=r"\lambda_k (1 - \lambda_k)",
        values=[0.2, 0.3, 0.4, 0.5, 0.6],
        compute_density=lambda x, t, p: comb(x + t - 1, x) * p**t * (1 - p) ** x,
        compute_u_and_v=lambda x, t: (t, t + x),
    ),
    "Pareto": Component(
        story="the size $x_i$ of an insurance claim that exceeds a known threshold $t_i$",
        density=r"\frac{\lambda_k t_i^{\lambda_k}}{x_i^{\lambda_k + 1}}",
        terms=r"\log \lambda_k - \lambda_k \log(x_i / t_i)",
        u="",
        v=r"\log(x_i / t_i)",
        divisor=r"\lambda_k",
        values=[0.5, 1, 2, 3, 4],
        compute_density=lambda x, t, power: (x > t) * power * t**power / x ** (power + 1),
        compute_u_and_v=lambda x, t: (np.ones(len(x)), np.log(x / t)),
    ),
}


def em_algorithm(rng: np.random.Generator) -> Question:
    return _with_variant(_em_algorithm, rng, str(rng.choice(list(COMPONENTS))))


def _em_algorithm(rng: np.random.Generator, name: str) -> Question:
    component = COMPONENTS[name]
    x, t = 1 + rng.choice(9, 4, replace=False), 1 + rng.permutation(4)
    current = rng.choice(component.values, 2, replace=False)
    weight = rng.choice([0.3, 0.4, 0.6, 0.7])
    densities = np.array([component.compute_density(x, t, value) for value in current])
    joint = np.array([[weight], [1 - weight]]) * densities
    ensure(joint > 1e-3)
    exact = joint[0] / joint.sum(axis=0)
    gamma = exact.round(2)
    ensure(np.ptp(gamma) >= 0.3 and abs(gamma[-1] - 0.5) >= 0.1 and t[-1] > 1)
    ensure(abs(exact[-1] - gamma[-1]) < 0.003)  # a rounded calculation gives the same decimals
    text = r"""
        Row $i$ of a table holds @story. The $N$ rows are independent. Each comes from one
        of $K$ components, with the weights $\pi_k$, and in component $k$ its distribution is

        $$
        p(x_i \mid k) = @density.
        $$

        We fit the weights and the $\lambda_k$, together called $\theta$, by the EM algorithm.
        Here are four rows, and the responsibilities $\gamma_{i1}$ of component 1 when $K = 2$,
        $\pi_1 = @weight$, $\lambda_1 = @first$ and $\lambda_2 = @second$.

        @table
        """
    rows = [["$x_i$", *x], ["$t_i$", *t], [r"$\gamma_{i1}$", *_fixed(gamma[:-1], 2), "?"]]
    shown = {"story": component.story, "density": component.density, "weight": weight}
    table = _table(["row $i$", 1, 2, 3, 4], *rows)
    return Question(
        "The EM algorithm",
        weeks=[5, 6],
        minutes=23,
        text=fill(text, first=current[0], second=current[1], table=table, **shown),
        parts=[
            _e_step(densities[:, -1], joint[:, -1]),
            _m_step(component, x, t, gamma),
            _ascent(exact[-1], q=rng.choice([0.1, 0.2, 0.5, 0.8, 0.9])),
        ],
        given={"name": name, "x": x, "t": t, "current": current, "weight": weight},
    )


def _e_step(densities: np.ndarray, joint: np.ndarray) -> Written:
    return _part(
        r"""
        Find the missing responsibility, to two decimals, and the term of row 4 in the
        log-likelihood $\ell$.
        """,
        r"""
        The two values of $p(x_4 \mid k)$ are @densities. Multiplied by the weights they are
        @joint, with the sum $p(x_4) = @total$. By Bayes' rule
        $\gamma_{41} = \pi_1 p(x_4 \mid 1) / p(x_4) = \boxed{@gamma}$. The row's term in $\ell$
        is $\log p(x_4) = \boxed{@ell}$.
        """,
        [
            (1, r"Both values of $p(x_4 \mid k)$."),
            (1, "The responsibility, by Bayes' rule with the weights."),
            (1, "The logarithm of the weighted sum."),
        ],
        densities=" and ".join(_fixed(densities, 5)),
        joint=" and ".join(_fixed(joint, 5)),
        total=f"{joint.sum():.5f}",
        gamma=f"{joint[0] / joint.sum():.2f}",
        ell=np.log(joint.sum()),
    )


def _m_step(component: Component, x: np.ndarray, t: np.ndarray, gamma: np.ndarray) -> Written:
    top, bottom = (gamma @ values for values in component.compute_u_and_v(x, t))
    return _part(
        r"""
        For any $N$ and $K$, write down the expected complete-data log-likelihood. Derive the
        M-step for $\pi_k$ and for $\lambda_k$, and show that your $\lambda_k$ is a maximum.
        Then find the new $\pi_1$ and $\lambda_1$ from the four rows.
        """,
        r"""
        With the responsibilities fixed, and without the terms that are free of $\theta$,

        $$
        \mathcal F(\theta) = \sum_{i,k} \gamma_{ik} \bigl[ \log \pi_k @terms \bigr].
        $$

        Let $N_k = \sum_i \gamma_{ik}$. With a Lagrange multiplier $\eta$ for
        $\sum_k \pi_k = 1$, the derivative in $\pi_k$ is $N_k / \pi_k - \eta$, which is zero
        at $\pi_k = N_k / \eta$. The $N_k$ sum to $N$, so $\eta = N$ and $\pi_k = N_k / N$.
        For $\lambda_k$,

        $$
        \frac{\partial \mathcal F}{\partial \lambda_k}
        = \sum_i \gamma_{ik} \frac{@u_alone - \lambda_k @v}{@divisor} = 0
        \quad \text{at} \quad
        \lambda_k = \frac{\sum_i \gamma_{ik} @u}{\sum_i \gamma_{ik} @v}.
        $$

        The derivative is positive below this value and negative above it, so it is the
        maximum. For the four rows, $\pi_1 = @size / 4 = \boxed{@weight}$ and
        $\lambda_1 = @top / @bottom = \boxed{@value}$.
        """,
        [
            (2, r"$\mathcal F$: 1 for its general form, 1 for this model's log-density."),
            (2, "The weights: 1 for using the constraint, 1 for the result."),
            (2, r"$\lambda_k$: 1 for the derivative, 1 for its root. None for a bare formula."),
            (1, "A maximum, by the sign of the first or the second derivative."),
            (2, "One for each new value."),
        ],
        terms=component.terms if component.terms.startswith("-") else f"+ {component.terms}",
        u=component.u,
        u_alone=component.u or "1",
        v=component.v,
        divisor=component.divisor,
        top=top,
        bottom=bottom,
        value=top / bottom,
        size=gamma.sum(),
        weight=gamma.mean(),
    )


def _ascent(exact: float, q: float) -> Written:
    gamma = round(exact, 2)
    ensure(abs(q - gamma) >= 0.2 and 0.1 <= gamma <= 0.9)
    return _part(
        r"""
        Give each row a distribution $q_i$ over the components. The evidence lower bound is
        $\mathcal L(q, \theta) = \sum_{i,k} q_i(k) \log [\pi_k \, p(x_i \mid k) / q_i(k)]$.
        Show that $\ell(\theta) - \mathcal L(q, \theta)$ is a sum of Kullback-Leibler (KL)
        divergences, and find that of row 4 when $q_4 = (@q)$. Deduce that an iteration of
        EM cannot lower $\ell$. You may assume that a KL divergence is never negative.
        """,
        r"""
        By Bayes' rule $\pi_k \, p(x_i \mid k) = p(x_i) \, \gamma_{ik}$. Each $q_i$ sums to 1,
        so

        $$
        \mathcal L(q, \theta) = \sum_i \log p(x_i)
        - \sum_{i,k} q_i(k) \log \frac{q_i(k)}{\gamma_{ik}}
        = \ell(\theta) - \sum_i \operatorname{KL}(q_i \,\Vert\, \gamma_i).
        $$

        With $\gamma_4 = (@gamma)$, the divergence of row 4 is $\boxed{@divergence}$. The
        E-step sets $q_i = \gamma_i$, so $\ell(\theta) = \mathcal L(q, \theta)$. As a function
        of $\theta$, $\mathcal L$ is $\mathcal F$ plus a constant, so the M-step gives a
        $\theta'$ with $\mathcal L(q, \theta) \le \mathcal L(q, \theta')$. The divergences at
        $\theta'$ are not negative, so $\mathcal L(q, \theta') \le \ell(\theta')$.
        """,
        [
            (2, "The identity: 1 for factoring the joint distribution, 1 for the rest."),
            (1, "The divergence of row 4, within 0.03."),
            (3, "One for each of the three steps, with its reason."),
        ],
        q=[q, 1 - q],
        gamma=[gamma, 1 - gamma],
        divergence=q * np.log(q / gamma) + (1 - q) * np.log((1 - q) / (1 - gamma)),
    )


QUESTIONS = [dendrogram, table_of_fit, subspaces, em_algorithm]
