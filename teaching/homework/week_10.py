"""Comparing initialisations, and choosing K."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from prkm.datasets import load_penguins
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

SPECIES = ["Gentoo", "Adelie", "Chinstrap"]
# A smaller difference in BIC or ICL would leave the choice of K open to argument.
MARGIN = 5


@problem(
    "The probability of a good initialisation",
    r"""
    Plain k-means++ picks its first seed (initial centre) uniformly from the rows. It picks each
    later one with probability proportional to the squared distance from the nearest seed so
    far. Find the exact probability that its seeds all come from different true clusters. Do
    not simulate: there are at most twelve rows and four seeds, so you can list every sequence.

    There may be as many seeds as clusters, or fewer. Rows of one cluster may be identical, and
    each copy then counts as a row.
    """,
    example=(
        "X = np.array([[0.0], [1], [3]]); labels = np.array([0, 0, 1]); n_seeds = 2",
        "0.9",
    ),
    wrong={
        "distances are not squared": (".sum(axis=2)", ".sum(axis=2) ** 0.5"),
        "only the last seed counts": ("squared[seeds]", "squared[seeds[-1:]]"),
        "only the last cluster is avoided": ("labels[seeds]", "labels[seeds[-1:]]"),
        "every cluster gets a seed": ("== n_seeds", "== len(set(labels))"),
    },
)
def all_apart(X: np.ndarray, labels: np.ndarray, n_seeds: int) -> float:
    """Return one probability. X is N x J, and labels holds the N true clusters."""
    squared = ((X[:, None] - X) ** 2).sum(axis=2)

    def chance(seeds: list[int]) -> float:
        if len(seeds) == n_seeds:
            return 1.0
        odds = squared[seeds].min(axis=0) if seeds else np.ones(len(X))
        allowed = np.flatnonzero(~np.isin(labels, labels[seeds]))
        return sum(odds[row] * chance([*seeds, row]) for row in allowed) / odds.sum()

    return chance([])


@all_apart.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    for description, sizes, n_seeds, n_copies in [
        ("two seeds and two clusters", [2, 5], 2, 0),
        ("four seeds and four clusters", [1, 3, 2, 2], 4, 0),
        ("fewer seeds than clusters", [2, 2, 2, 3], 3, 0),
        ("identical rows", [4, 3], 2, 3),
    ]:
        labels = np.repeat(range(len(sizes)), sizes)
        X = rng.normal(size=(len(labels), 2)) + 2 * labels[:, None]
        rows = np.r_[: len(X), :n_copies]
        yield description, (X[rows], labels[rows], n_seeds)


def score_mixtures(table: pd.DataFrame) -> dict:
    from scipy.spatial.distance import cdist
    from scipy.special import entr
    from sklearn.metrics import adjusted_rand_score

    X = table.drop(columns="species").to_numpy()
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    N, J = X.shape
    found = {}
    for K in range(1, 5):
        gamma = np.eye(K)[cdist(X, X[:K]).argmin(axis=1)]
        for _ in range(100):
            sizes = gamma.sum(axis=0)
            means = gamma.T @ X / sizes[:, None]
            M = (X.T @ X - sizes * means.T @ means) / N
            d = X[:, None] - means
            joint = sizes / N * np.exp(-(d @ np.linalg.inv(M) * d).sum(axis=2) / 2)
            gamma, previous = joint / joint.sum(axis=1, keepdims=True), gamma
        likelihood = np.log(joint.sum(axis=1) / np.linalg.det(2 * np.pi * M) ** 0.5).sum()
        n_parameters = (K - 1) + K * J + J * (J + 1) / 2
        found[f"bic_{K}"] = -2 * likelihood + n_parameters * np.log(N)
        found[f"icl_{K}"] = found[f"bic_{K}"] + 2 * entr(gamma).sum()
        found[f"ari_{K}"] = adjusted_rand_score(table["species"], gamma.argmax(axis=1))
        found[f"last_step_{K}"] = abs(gamma - previous).max()
    return found


penguins = cache(load_penguins)


def shuffle(rng: np.random.Generator, table: pd.DataFrame) -> pd.DataFrame:
    """Put one bird of each species first, since the first rows initialise EM."""
    table = table.sample(frac=1, random_state=rng)
    first = [table.index[table["species"] == name][0] for name in SPECIES]
    return pd.concat([table.loc[first], table.drop(first)], ignore_index=True)


def by_k(found: dict, name: str) -> np.ndarray:
    return np.array([found[f"{name}_{K}"] for K in range(1, 5)])


def choice(found: dict, criterion: str) -> int:
    values = by_k(found, criterion)
    ensure(np.diff(np.sort(values))[0] > MARGIN)
    return int(values.argmin()) + 1


def analysis(rng: np.random.Generator) -> Analysis:
    columns = sorted(rng.choice(penguins().data.columns, rng.integers(2, 4), replace=False))
    birds = penguins().frame[[*columns, "species"]].dropna()
    table = shuffle(rng, birds.sample(rng.integers(120, 201), random_state=rng))
    found = score_mixtures(table)
    ensure(by_k(found, "last_step")[:3] < 1e-5)
    interpretation = interpret(found)
    # Another start must give the same fits for the numbers, and the same choices.
    again = score_mixtures(shuffle(rng, table))
    ensure(abs(by_k(found, "icl") - by_k(again, "icl"))[:3] < 0.01)
    ensure([choice(found, name) == choice(again, name) for name in ("bic", "icl")])
    statement = fill(
        r"""
        The table holds @J measurements of @N penguins, and their `species` (the Palmer
        penguins, of Gorman, Williams and Fraser). Standardise the measurements, using standard
        deviations with the divisor $N$ (`ddof=0`). Do not use the species in any fit.

        For $K$ = 1, 2, 3 and 4, fit a Gaussian mixture whose clusters share one unrestricted
        covariance matrix (a *tied* covariance). To initialise, assign each row to the nearest
        of the first $K$ rows. From that partition, run 100 iterations of EM, each an M-step and
        then an E-step. If you use scikit-learn's `GaussianMixture`, give it the weights, means
        and precision matrix (inverse covariance) of that partition, and set `tol=0` so that it
        does not stop early. Ignore its warning about convergence.

        Count the free parameters $p$ of this model. Then compute
        $\mathrm{BIC} = -2\ell + p \log N$ and
        $\mathrm{ICL} = \mathrm{BIC} - 2 \sum_{i,k} \gamma_{ik} \log \gamma_{ik}$, with natural
        logarithms.
        """,
        J=len(columns),
        N=len(table),
    )
    questions = {
        "bic_1": "BIC for $K = 1$.",
        "bic_3": "BIC for $K = 3$.",
        "icl_3": "ICL for $K = 3$.",
    }
    return Analysis(
        "How many kinds of penguin?",
        statement,
        table,
        [Number(name, question, found[name], 0.1) for name, question in questions.items()],
        interpretation,
        score_mixtures,
    )


READINGS = {
    (3, 3): "The criteria agree because the three components overlap little, so that the "
    "entropy is too small to change the choice. I would report three groups.",
    (2, 2): "A third component gains less than its penalty, and the two components overlap "
    "little, so that the entropy does not change the choice. I would report two groups, "
    "although there are three species.",
    (3, 2): "A third component improves the density, but it overlaps another, so that many "
    "labels are uncertain. I would report two well separated groups, one of which needs two "
    "components.",
}


def interpret(found: dict) -> Written:
    by_bic, by_icl = choice(found, "bic"), choice(found, "icl")
    ensure((by_bic, by_icl) in READINGS)
    ari = found[f"ari_{by_bic}"]
    ensure(ari > 0.8 or ari < 0.7)
    answer = fill(
        """
        For $K$ = 1 to 4, BIC is @bic, and ICL is @icl. Lower is better, so **BIC chooses
        @by_bic, and ICL chooses @by_icl**. BIC asks how many normal components describe the
        density. ICL also penalises uncertain labels, and so asks how many groups are well
        separated. @reading

        BIC's fit has an ARI of @ari with the species, so its clusters @match the species. The
        criteria see only these measurements, and assume normal clusters of one shape. They can
        merge species that look alike, or split one by something else, such as sex. So they do
        not estimate the number of species.
        """,
        bic=by_k(found, "bic").round(1),
        icl=by_k(found, "icl").round(1),
        by_bic=by_bic,
        by_icl=by_icl,
        reading=READINGS[by_bic, by_icl],
        ari=ari,
        match="are close to" if ari > 0.8 else "only partly match",
    )
    return Written(
        "Which $K$ does each criterion choose, and why do they agree or differ here? How many "
        "groups would you report? Now compare the most probable clusters of BIC's fit with "
        "`species`. Could a biologist rely on these criteria to count the species in other "
        "data? Give a reason. Write four to six sentences.",
        answer,
        [
            (1, f"Finds that BIC chooses {by_bic} and ICL chooses {by_icl}."),
            (1, "Explains this by the overlap of the components, and reports a $K$ to match."),
            (1, "Compares the clusters with the species, by the ARI or a contingency table."),
            (1, "Gives a reason why a component need not be a species."),
        ],
    )


QUESTION = r"""
    A mixture of $K$ normal components, with one shared covariance in $J$ variables, has been
    fitted to $N$ rows. Its responsibilities are $\gamma_{ik}$, and $N_1 = \sum_i \gamma_{i1}$.
    Make a mixture of $K + 1$ components by replacing component 1 with two identical copies,
    with weights $t\pi_1$ and $(1 - t)\pi_1$, where $0 < t < 1$. Do not refit. In BIC, count the
    parameters as for any mixture of $K + 1$ components.

    **(a)** Show that the log-likelihood is unchanged, and find the change in BIC.

    **(b)** Find the new responsibilities. Derive the change in ICL, in terms of $J$, $N$, $N_1$
    and $t$. For which $t$ is it greatest?

    **(c)** Use (a) to explain why Wilks' theorem does not apply to a test of $K$ components
    against $K + 1$.

    **(d)** Find both changes for $N = @N$, $J = @J$, $N_1 = @size$ and $t = @t$.
    """
ANSWER = r"""
    **(a)** Let $f_k$ be the density of component $k$. The copies contribute
    $t\pi_1 f_1 + (1 - t)\pi_1 f_1 = \pi_1 f_1$, so the density $p(x)$ of the mixture is
    unchanged, and so is $\ell$. The new component adds one weight and $J$ means, but no
    covariance. So BIC rises by $(J + 1) \log N$.

    **(b)** A responsibility is $\pi_k f_k(x_i) / p(x_i)$, and its denominator is unchanged. So
    the copies have $t\gamma_{i1}$ and $(1 - t)\gamma_{i1}$, and the others stay as they were.
    In the entropy, the term $-\gamma_{i1} \log \gamma_{i1}$ becomes

    $$-t\gamma_{i1} \log (t\gamma_{i1}) - (1 - t)\gamma_{i1} \log ((1 - t)\gamma_{i1})
    = -\gamma_{i1} \log \gamma_{i1} + \gamma_{i1} H(t),$$

    where $H(t) = -t \log t - (1 - t) \log (1 - t)$. ICL is BIC plus twice the entropy, so after
    summing over the rows it rises by

    $$(J + 1) \log N + 2 N_1 H(t).$$

    The derivative $H'(t) = \log ((1 - t) / t)$ changes from positive to negative at
    $t = \frac12$, where the change is greatest.

    **(c)** Under the null hypothesis, every $t$ gives the same distribution. So the parameters
    of the larger model are not identifiable, which violates a regularity condition of the
    theorem.

    **(d)** $H(t) = @entropy$. BIC rises by $@bic$, and ICL by $@icl$.
    """


def derivation(rng: np.random.Generator) -> Written:
    N, J = 50 * rng.integers(4, 13), rng.integers(2, 9)
    size, t = 10 * rng.integers(4, 13), rng.integers(2, 10) / 20
    entropy = -t * np.log(t) - (1 - t) * np.log(1 - t)
    bic = (J + 1) * np.log(N)
    icl = bic + 2 * size * entropy
    return Written(
        fill(QUESTION, N=N, J=J, size=size, t=t),
        fill(ANSWER, entropy=entropy, bic=round(bic, 1), icl=round(icl, 1)),
        [
            (1, "The unchanged likelihood, and $J + 1$ more parameters."),
            (2, "The responsibilities and their entropy (1), and ICL with its maximum (1)."),
            (1, "Says that $t$ is not identifiable under the null hypothesis."),
            (1, "Both numbers in (d)."),
        ],
    )
