"""Read latent class models of a real survey."""

from itertools import combinations, product
from math import log

import numpy as np
import pandas as pd
from numpy.random import Generator

from prkm import datasets
from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import margin, markdown_table, part, pick
from teaching.questions import Written, fill, show

N_ITEMS = 5
PATTERNS = np.array(list(product([0, 1], repeat=N_ITEMS)))


def latent_classes(rng: Generator) -> Question:
    answers = _survey().sample(rng.integers(4, 17) * 100, random_state=rng)
    answers = answers.sample(N_ITEMS, axis=1, random_state=rng)
    counts = (answers.to_numpy()[:, None] == PATTERNS).all(axis=2).sum(axis=0)
    fits = [_fit_classes(counts, K, rng) for K in range(1, 5)]
    _, weights, yes = fits[1]
    weights, yes = weights.round(3), yes.round(3)
    ensure(weights > 0.15)
    ensure((yes > 0.01) & (yes < 0.99))
    person, asked = rng.integers(0, 2, 3), rng.permutation(N_ITEMS)[:4]
    pair = list(pick(rng, combinations(range(N_ITEMS), 2)))
    text = fill(
        """
        Latent class models were fitted by EM to five yes-or-no items, for $N = @N$ adults from
        the American health survey NHANES. The first table compares the models.

        @fit

        The second gives the weights, and the probabilities of yes, in the model with $K = 2$.

        @profile
        """,
        N=len(answers),
        fit=_table_of_fit(fits, len(answers)),
        profile=markdown_table(
            ["class", "weight", *answers],
            [[k + 1, *(f"{p:.3f}" for p in (weights[k], *yes[k]))] for k in range(2)],
        ),
    )
    parts = [
        _choose_classes(fits, len(answers)),
        _classify(weights, yes[:, asked], answers.columns[asked], person),
        _local_dependence(weights, yes[:, pair], answers.iloc[:, pair]),
    ]
    given = dict(answers=answers, fits=fits, person=person, asked=asked, pair=pair)
    return Question("Latent classes in a survey", [12], 24, text, parts, given)


def _survey() -> pd.DataFrame:
    """Return yes-or-no items, for the people who answered them all."""
    people = pd.read_csv(datasets.DATA / "nhanes.csv", na_values="Don't know")
    people = people.drop(columns="smokes_now").dropna()
    items = {
        "over 60": people["age"] > 60,
        "married": people["marital"] == "Married",
        "has a degree": people["education"] == "College degree",
        "low income": people["income"] < 2,
        "good health": ~people["health"].isin(["Fair", "Poor"]),
        "good diet": ~people["diet"].isin(["Fair", "Poor"]),
        "exercises": people["exercise"] == "Yes",
        "has smoked": people["ever_smoked"] == "Yes",
    }
    return pd.DataFrame(items).astype(int)


def _fit_classes(
    counts: np.ndarray, K: int, rng: Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the log-likelihood, weights and probabilities of the best of eight runs of EM."""
    gamma = rng.dirichlet(np.ones(K), (8, len(PATTERNS))).mT
    for _ in range(1 if K == 1 else 800):
        expected = gamma * counts
        sizes = expected.sum(axis=2, keepdims=True)
        yes = (expected @ PATTERNS / sizes).clip(1e-9, 1 - 1e-9)
        logs = np.log(yes) @ PATTERNS.T + np.log1p(-yes) @ (1 - PATTERNS.T)
        joint = sizes / counts.sum() * np.exp(logs)
        gamma = joint / joint.sum(axis=1, keepdims=True)
    likelihoods = np.log(joint.sum(axis=1)) @ counts
    best = likelihoods.argmax()
    return likelihoods[best], sizes[best, :, 0] / counts.sum(), yes[best]


def _criteria(fits: list[tuple], N: int) -> tuple[np.ndarray, ...]:
    """Return the printed log-likelihoods, and the p, AIC and BIC that follow from them."""
    likelihoods = np.round([likelihood for likelihood, _, _ in fits], 1)
    p = np.array([len(weights) - 1 + yes.size for _, weights, yes in fits])
    return likelihoods, p, -2 * likelihoods + 2 * p, -2 * likelihoods + p * log(N)


def _table_of_fit(fits: list[tuple], N: int) -> str:
    likelihoods, _, aic, bic = _criteria(fits, N)
    rows = []
    for k, (_, weights, _) in enumerate(fits):
        criteria = ["?", "?"] if k in (1, 2) else [f"{aic[k]:.1f}", f"{bic[k]:.1f}"]
        rows.append([k + 1, f"${likelihoods[k]:.1f}$", *criteria, f"{weights.min():.2f}"])
    return markdown_table(["classes, $K$", r"$\ell$", "AIC", "BIC", "smallest weight"], rows)


def _choose_classes(fits: list[tuple], N: int) -> Written:
    _, p, aic, bic = _criteria(fits, N)
    ensure(margin(-aic) >= 2 and margin(-bic) >= 2)
    return part(
        r"""
        Count the free parameters $p$ for two and for three classes, and complete the first
        table, where $\mathrm{AIC} = -2\ell + 2p$ and $\mathrm{BIC} = -2\ell + p \log N$. Which
        $K$ does each criterion choose?

        Show, by counting, that a model with six classes is not identifiable from these five
        items, even with a very large $N$.
        """,
        r"""
        There are $K - 1$ weights and $5K$ probabilities, so $p = \boxed{@p}$. AIC is then
        $\boxed{@aic}$, and BIC is $\boxed{@bic}$. AIC chooses $K = \boxed{@by_aic}$, and BIC
        chooses $K = \boxed{@by_bic}$.

        The $2^5$ patterns of answers have only 31 free probabilities. Six classes have 35
        parameters, so many values of them give the same distribution.
        """,
        [
            (1, "Both counts."),
            (2, "One for the two values of AIC, and one for those of BIC."),
            (1, "Both choices."),
            (2, "One for the 31 free probabilities, and one for comparing them with 35."),
        ],
        p=p[1:3],
        aic=aic[1:3].round(1),
        bic=bic[1:3].round(1),
        by_aic=aic.argmin() + 1,
        by_bic=bic.argmin() + 1,
    )


def _classify(
    weights: np.ndarray, yes: np.ndarray, items: pd.Index, person: np.ndarray
) -> Written:
    """The person answered the first three items, and the fourth is to be predicted."""
    factors = np.column_stack([weights, np.where(person, yes[:, :3], 1 - yes[:, :3])])
    gamma = factors.prod(axis=1) / factors.prod(axis=1).sum()
    ensure(gamma > 0.03)
    said = zip(items[:3], np.where(person, "yes", "no"), strict=True)
    return part(
        """
        Use the model with two classes. One person has three answers: @said. The other two
        answers are missing at random. Find the responsibility of class 1, and explain how you
        treat the missing answers.

        Given the three answers, find the probability that this person's answer to *@missing* is
        yes.
        """,
        r"""
        Answers are independent within a class. Summing over both values of a missing answer
        gives a factor of 1, so that item drops out. The joint probabilities are $@first$ and
        $@second$. The responsibility of class 1 is its share of their sum, $\boxed{@gamma}$.
        The prediction averages over the classes:
        $@gamma \times @yes1 + @other \times @yes2 = \boxed{@prediction}$.
        """,
        [
            (2, "One for the two products, and one for the responsibility."),
            (1, "The missing answers are summed out, and not imputed."),
            (2, "One for weighting by the responsibilities, and one for the result."),
        ],
        said=", ".join(f"*{item}* = {answer}" for item, answer in said),
        missing=items[3],
        first=r" \times ".join(map(show, factors[0])),
        second=r" \times ".join(map(show, factors[1])),
        gamma=gamma[0],
        other=gamma[1],
        yes1=yes[0, 3],
        yes2=yes[1, 3],
        prediction=gamma @ yes[:, 3],
    )


def _local_dependence(weights: np.ndarray, yes: np.ndarray, answers: pd.DataFrame) -> Written:
    cells = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
    observed = (answers.to_numpy()[:, None] == cells).all(axis=2).sum(axis=0)
    expected = len(answers) * np.where(cells[:, None], yes, 1 - yes).prod(axis=2) @ weights
    expected = expected.round(1)
    residual = ((observed - expected) ** 2 / expected).sum()
    ensure(expected > 10)
    ensure(not 2.5 < residual < 6)
    header = ["", "yes, yes", "yes, no", "no, yes", "no, no"]
    rows = [["observed, $O$", *observed], ["expected, $E$", "?", "?", *expected[2:]]]
    return part(
        r"""
        This table counts the people by their answers to *@first* and *@second*, in that order.
        It also gives the counts that the model with two classes expects.

        @table

        Find the two missing expected counts, from the weights and probabilities above. Then
        find $\sum (O - E)^2 / E$ over the four cells. A value above 4 is a sign of poor fit.

        Which assumption of the model does this check, and what do you conclude? In general, how
        does a failure of that assumption affect the $K$ that BIC chooses?
        """,
        r"""
        With $\phi_k$ and $\phi_k'$ for the probabilities of yes, the counts are
        $N \sum_k \pi_k \phi_k \phi_k' = \boxed{@both}$ and
        $N \sum_k \pi_k \phi_k (1 - \phi_k') = \boxed{@one}$. The statistic is
        $\boxed{@residual}$.

        This checks local independence, that answers are independent within a class. @verdict
        The model can describe local dependence only by adding classes, so BIC then tends to
        choose more classes than there are groups of people.
        """,
        [
            (2, "One for the expected counts, and one for the statistic."),
            (2, "One for local independence, and one for the conclusion."),
            (1, "Local dependence leads to extra classes."),
        ],
        first=answers.columns[0],
        second=answers.columns[1],
        table=markdown_table(header, rows),
        both=expected[0],
        one=expected[1],
        residual=round(residual, 2),
        verdict=(
            "It **fails**: two classes do not explain the association of these items."
            if residual > 4
            else "This pair **fits**, although other pairs may not."
        ),
    )
