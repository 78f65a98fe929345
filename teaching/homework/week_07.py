"""The paper's evidence."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from prkm.datasets import load_boston
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

BY_TOWN = ["ZN", "INDUS", "RAD", "TAX", "PTRATIO"]
BY_TRACT = ["CRIM", "NOX", "RM", "AGE", "DIS", "LSTAT", "CMEDV"]


@problem(
    "Does one column determine the clusters?",
    r"""
    In chapter 7, one variable was enough to separate the two Boston clusters. To detect such
    cases, predict a row's cluster from one column and a threshold: rows above the threshold go
    to one cluster, and the rest to the other. For each column, find the largest share of the
    rows that such a rule gets right.

    Either cluster may be the one above the threshold. Rows with tied values cannot be
    separated. The threshold may lie beyond all the values, which puts every row in one
    cluster, and is the only choice for a constant column.
    """,
    example=(
        "X = np.array([[1.0, 5], [2, 5], [3, 5], [4, 7]]); labels = np.array([1, 1, 0, 0])",
        "[1, 0.75]",
    ),
    wrong={
        "cluster 1 is always above": ("np.maximum(right, 1 - right)", "right"),
        "ties are separated": ("in X.T", "in X.argsort(0, kind='stable').argsort(0).T"),
        "only the median is tried": ("np.unique(column)", "np.median(column, keepdims=True)"),
        "both sides must have rows": ("np.unique(column)", "np.unique(column)[:-1]"),
    },
)
def best_cuts(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return J shares, from 0.5 to 1. X is N x J, and each of the N labels is 0 or 1."""
    shares = []
    for column in X.T:
        right = ((column > np.unique(column)[:, None]) == labels).mean(axis=1)
        shares.append(np.maximum(right, 1 - right).max(initial=0.5))
    return np.array(shares)


@best_cuts.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    labels = rng.permutation(np.arange(60) < rng.integers(15, 23)).astype(int)
    X = rng.normal(size=(60, 4)) + np.outer(labels, [2, 2.5, 3, 4])
    yield "distinct values, with cluster 1 the higher", (X, labels)
    yield "cluster 1 is the lower in some columns", (X * [1, -1, -1, 1], labels)
    tied = np.round(X / 3)
    ranks = tied.argsort(axis=0, kind="stable").argsort(axis=0)  # these break the ties
    ensure(np.any(best_cuts.solution(ranks, labels) > best_cuts.solution(tied, labels)))
    yield "tied values", (tied, labels)
    yield "a constant column", (np.c_[X, np.ones(60)], labels)


def refit_without(table: pd.DataFrame, by_town: list[str]) -> dict:
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    def cluster(X: pd.DataFrame) -> np.ndarray:
        return KMeans(2, init=X.to_numpy()[:2], n_init=1, tol=0).fit_predict(X.to_numpy())

    X = table.drop(columns="city")
    X = (X - X.mean()) / X.std(ddof=0)
    full, reduced = cluster(X), cluster(X.drop(columns=by_town))
    between = (X.groupby(full).transform("mean") ** 2).sum()
    return {
        "city_ari": adjusted_rand_score(table["city"], full),
        "town_share": between[by_town].sum() / between.sum(),
        "refit_ari": adjusted_rand_score(full, reduced),
    }


@cache
def tracts() -> pd.DataFrame:
    boston = load_boston(standardize=False)
    city = boston.frame["TOWN"].str.startswith("Boston").astype(int)
    return boston.data.round(5).assign(city=city)


def draw_columns(rng: np.random.Generator, names: list[str], size: int) -> list[str]:
    return sorted(rng.choice(names, size, replace=False).tolist())


def analysis(rng: np.random.Generator) -> Analysis:
    n_town, n_tract = rng.choice([(2, 5), (3, 3)])
    by_town = draw_columns(rng, BY_TOWN, n_town)
    by_tract = draw_columns(rng, BY_TRACT, n_tract)
    table = tracts()[[*by_town, *by_tract, "city"]]
    table = table.sample(300, random_state=rng, ignore_index=True)
    ensure(table["city"][0] != table["city"][1])
    found = refit_without(table, by_town)
    interpretation = interpret(found, n_town / (n_town + n_tract))
    # The conclusion must not rest on one local optimum.
    again = refit_without(table[::-1], by_town)
    ensure([abs(again[name] - found[name]) < 0.05 for name in found])
    statement = fill(
        """
        The table holds 300 census tracts in and around Boston (Harrison and Rubinfeld's data,
        corrected by Gilley and Pace), already transformed as in chapter 7. The *town
        variables* (@by_town) were recorded for whole towns. The others (@by_tract) vary within
        towns. The column `city` is 1 for a tract in the City of Boston. Use it only for
        external validation.

        Standardise the variables. Run K-means with $K = 2$ by Lloyd's algorithm, with the first
        two rows as the initial centres, until no label changes. (In scikit-learn's `KMeans`,
        set `init`, `n_init=1` and `tol=0`.) Call this the *full fit*. For the *refit*, remove
        the town variables, and do the same again.
        """,
        by_town=by_town,
        by_tract=by_tract,
    )
    questions = {
        "city_ari": "The adjusted Rand index (ARI) between the full fit and `city`.",
        "town_share": r"In the full fit, variable $j$ has the between-cluster sum of squares "
        r"$\sum_k N_k (\bar x_{kj} - \bar x_j)^2$. What share of the total of these, from 0 to "
        "1, belongs to the town variables?",
        "refit_ari": "The ARI between the full fit and the refit.",
    }
    return Analysis(
        "A sensitivity analysis of two clusters",
        statement,
        table,
        [Number(name, question, found[name]) for name, question in questions.items()],
        interpretation,
        refit_without,
        {"by_town": by_town},
    )


def interpret(found: dict, equal_share: float) -> Written:
    if found["refit_ari"] < 0.5:
        ensure(found["city_ari"] > 0.8 and found["town_share"] > equal_share + 0.1)
        agreement = "closely"
        verdict = "the clusters mostly reflect the city's boundary"
        reading = (
            "The full fit is close to the city and depends on the town variables, which are "
            "constant there, so I would reject the claim about the tracts' own conditions."
        )
    else:
        ensure(found["refit_ari"] > 0.7 and found["city_ari"] < 0.55)
        agreement = "only in part"
        verdict = "the clusters are not an artefact of the city's boundary"
        reading = (
            "The variables that vary within towns give much the same partition by themselves, "
            "so the claim about the tracts' own conditions stands."
        )
    answer = fill(
        """
        The full fit has an ARI of @city_ari with the city, and of @refit_ari with the refit.
        The town variables supply @town_share of the between-cluster sum of squares, against
        @equal_share if all variables contributed equally. So **@verdict**. @reading

        None of this shows that there are two distinct kinds, since K-means would also cut a
        continuous gradient in two. I would project the rows on the line through the two
        centres, and look for a low-density region between them.
        """,
        equal_share=equal_share,
        verdict=verdict,
        reading=reading,
        **found,
    )
    return Written(
        'A report says of the full fit: "There are two distinct kinds of tract, which differ '
        'in their own conditions, and not merely in their municipality." Which parts of this '
        "claim do your numbers support, contradict or leave open? Name one further check, of "
        "a part that is left open. Write four to six sentences.",
        answer,
        [
            (1, f"Reads from the ARI that the full fit agrees {agreement} with `city`."),
            (1, f"Uses the refit to conclude that {verdict}."),
            (1, "Says that K-means gives two clusters whether or not two kinds exist."),
            (1, "Names a check for distinct kinds, such as a plot or the gap statistic."),
        ],
    )


QUESTION = r"""
    A simulation study compares two methods on $n$ data sets. Their starts are random, so it
    runs both $r$ times on each data set. The paired difference in run $t$ on data set $h$ is

    $$d_{ht} = \delta + a_h + e_{ht}.$$

    The $a_h$ and $e_{ht}$ are all independent, with mean 0 and variances $\sigma_a^2$ and
    $\sigma_e^2$. The expected lead $\delta$ is estimated by the mean $\bar d$ of all $nr$
    differences.

    **(a)** Derive $\operatorname{Var} \bar d$.

    **(b)** Let $\bar d_h$ be the mean for data set $h$, and
    $s^2 = \sum_h (\bar d_h - \bar d)^2 / (n - 1)$. Prove that
    $\mathrm E[s^2 / n] = \operatorname{Var} \bar d$. Do not assume that a sample variance is
    unbiased.

    **(c)** Making a data set costs $c$, and one run of both methods costs 1, so the budget is
    $C = n(c + r)$. Treat $n$ and $r$ as real numbers, and derive the $r$ that minimises
    $\operatorname{Var} \bar d$ for a fixed $C$.

    **(d)** Find the best $r$ and $n$, and the Monte Carlo standard error, for
    $\sigma_a = @sigma_a$, $\sigma_e = @sigma_e$, $c = @c$ and $C = @budget$.
    """
ANSWER = r"""
    **(a)** The mean for one data set is $\bar d_h = \delta + a_h + \frac1r \sum_t e_{ht}$, with
    variance $v = \sigma_a^2 + \sigma_e^2 / r$. The $n$ means are independent, and $\bar d$ is
    their average, so

    $$\operatorname{Var} \bar d = \frac vn = \frac{\sigma_a^2}{n} + \frac{\sigma_e^2}{nr}.$$

    **(b)** Write $\bar d_h - \bar d = (\bar d_h - \delta) - (\bar d - \delta)$, square and sum:

    $$\sum_h (\bar d_h - \bar d)^2 = \sum_h (\bar d_h - \delta)^2 - n (\bar d - \delta)^2.$$

    The expectation is $nv - n \cdot v / n = (n - 1) v$. So $\mathrm E[s^2 / n] = v / n$.

    **(c)** Substitute $n = C / (c + r)$:

    $$C \operatorname{Var} \bar d = (c + r) \Big( \sigma_a^2 + \frac{\sigma_e^2}{r} \Big)
    = c\sigma_a^2 + \sigma_e^2 + r\sigma_a^2 + \frac{c\sigma_e^2}{r}.$$

    The derivative in $r$ is $\sigma_a^2 - c\sigma_e^2 / r^2$. It increases with $r$, so the
    minimum is at its zero, $r = \sqrt c \, \sigma_e / \sigma_a$. (If that is below 1, one run
    is best.)

    **(d)** $r = @r$ and $n = @n$. The standard error is $\sqrt{v / n} = @error$.
    """


def derivation(rng: np.random.Generator) -> Written:
    root, ratio, n = rng.integers(2, 5), rng.integers(2, 5), rng.integers(8, 25)
    sigma_a = rng.integers(5, 11) / 100  # unequal to sigma_e, so that exchanging them shows
    sigma_e, c, r = ratio * sigma_a, root**2, root * ratio
    error = np.sqrt((sigma_a**2 + sigma_e**2 / r) / n)
    return Written(
        fill(QUESTION, sigma_a=sigma_a, sigma_e=sigma_e, c=c, budget=n * (c + r)),
        fill(ANSWER, r=r, n=n, error=f"{error:.4f}"),
        [
            (1, r"The variance, in which $\sigma_a^2$ is divided by $n$ and not by $nr$."),
            (1, "The proof in (b). Quoting that a sample variance is unbiased is not enough."),
            (2, "The variance as a function of $r$ alone (1), and its minimum (1)."),
            (1, "The three numbers in (d)."),
        ],
    )
