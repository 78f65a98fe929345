"""A faster solver, and missing values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from prkm.datasets import DATA
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill


@problem(
    "One step of EM with missing values",
    r"""
    Rows come from one normal distribution with a general covariance $M$, and some of their
    cells are missing at random. From the present mean and covariance, carry out one iteration
    of EM. This is Proposition 22.2 with $K = 1$. Find the conditional mean and the conditional
    covariance of a row's missing cells from the blocks of $M$, by Gaussian conditioning.

    A row may have no missing cell, one, several or all, and the table may be complete. Every
    row counts in $N$, and the covariance is divided by $N$.
    """,
    example=(
        "X = np.array([[2, np.nan], [0, 0]]); "
        "mean = np.zeros(2); M = np.array([[1, 0.5], [0.5, 1]])",
        "([1, 0.5], [[1, 0.5], [0.5, 0.625]])",
    ),
    wrong={
        "the conditional variance is ignored": (" + extra / len(X)", ""),
        "missing cells are uncorrelated": (
            "extra / len(X)",
            "np.diag(np.diag(extra)) / len(X)",
        ),
        "missing cells take the mean": (" + slopes @ (row[seen] - mean[seen])", ""),
        "observed cells remove no variance": (" - slopes @ M[seen][:, lost]", ""),
        "empty rows are dropped": ("X.copy()", "X[~np.isnan(X).all(axis=1)]"),
        "the divisor is N - 1": ("bias=True", "bias=False"),
    },
)
def incomplete_step(X: np.ndarray, mean: np.ndarray, M: np.ndarray) -> tuple:
    """Return the pair (new mean, new covariance). X is N x J, with NaN where missing."""
    filled, extra = X.copy(), np.zeros(M.shape)
    for row in filled:
        lost, seen = np.isnan(row), ~np.isnan(row)
        slopes = M[lost][:, seen] @ np.linalg.inv(M[seen][:, seen])
        row[lost] = mean[lost] + slopes @ (row[seen] - mean[seen])
        extra[np.ix_(lost, lost)] += M[lost][:, lost] - slopes @ M[seen][:, lost]
    return filled.mean(axis=0), np.cov(filled.T, bias=True) + extra / len(X)


@incomplete_step.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    for description, n_missing in {
        "a complete table": [],
        "at most one missing cell in a row": [1] * 8,
        "several missing cells in a row": [1, 2, 2, 3, 3],
        "a row with no observed cell": [1, 1, 4],
    }.items():
        L, X = rng.normal(size=(4, 4)), rng.normal(size=(15, 4))
        for row, n in enumerate(n_missing):
            X[row, rng.choice(4, n, replace=False)] = np.nan
        yield description, (rng.permutation(X), rng.normal(size=4), L @ L.T + np.eye(4))


def fit_normal(table: pd.DataFrame) -> dict:
    X = table[["age", "income", "blood_pressure"]].to_numpy(float)
    missing = np.isnan(X)
    patterns = [(p, (missing == p).all(axis=1)) for p in np.unique(missing, axis=0)]
    mean, M = np.nanmean(X, axis=0), np.diag(np.nanvar(X, axis=0))
    for _ in range(50):
        filled, extra = X.copy(), np.zeros_like(M)
        for lost, rows in patterns:
            seen = ~lost
            slopes = np.linalg.solve(M[seen][:, seen], M[seen][:, lost])
            filled[np.ix_(rows, lost)] = mean[lost] + (X[rows][:, seen] - mean[seen]) @ slopes
            conditional = M[lost][:, lost] - M[lost][:, seen] @ slopes
            extra[np.ix_(lost, lost)] += rows.mean() * conditional
        mean, M = filled.mean(axis=0), np.cov(filled.T, bias=True) + extra
    return {"em_mean": mean[2], "em_sd": np.sqrt(M[2, 2]), "imputed_sd": filled[:, 2].std()}


class Mechanism(NamedTuple):
    """Why readings were lost, each row's chance of it, and what follows for the estimates."""

    name: str
    story: str
    chance: np.ndarray
    reason: str
    verdict: str
    explanation: str


def draw_mechanism(name: str, people: pd.DataFrame, rng: np.random.Generator) -> Mechanism:
    if name == "MCAR":
        return Mechanism(
            name,
            "The nurse had time for only some of the people, and chose them by tossing a coin.",
            np.full(len(people), 0.5),
            "the coin depends on nothing in the row",
            "Both means can be trusted",
            "EM's is a little more precise, since it also uses the ages of the people with no "
            "reading",
        )
    if name == "MAR":
        age = rng.choice([50, 55, 60])
        return Mechanism(
            name,
            f"The nurse tried to measure everyone aged {age} or more, but only a random "
            "quarter of the younger people.",
            0.75 * (people["age"] < age).to_numpy(),
            "it depends only on age, which is observed",
            "The observed mean is too high, and EM's is the one to report",
            "Older people have higher pressures, and EM allows for this by the regression on "
            "age",
        )
    limit = rng.choice([130, 135, 140])
    return Mechanism(
        name,
        f"The monitor was faulty. For a pressure above {limit} mm Hg, it gave no reading in "
        "three cases out of four.",
        0.75 * (people["blood_pressure"] > limit).to_numpy(),
        "it depends on the value that is missing",
        "Both means are too low, so neither can be trusted",
        "EM corrects only the part of the bias that age and income predict, so an unbiased "
        "estimate needs a model of the mechanism",
    )


def analysis(rng: np.random.Generator) -> Analysis:
    survey = pd.read_csv(DATA / "nhanes.csv", usecols=["age", "income", "blood_pressure"])
    people = survey.sample(600, random_state=rng, ignore_index=True)
    mechanism = draw_mechanism(rng.choice(["MCAR", "MAR", "MNAR"]).item(), people, rng)
    pressure = people["blood_pressure"].mask(rng.random(len(people)) < mechanism.chance)
    table = people.assign(blood_pressure=pressure)
    found, before = fit_normal(table), people["blood_pressure"].mean()
    # Sampling error must not hide the bias that the mechanism causes, or look like one.
    for estimate, is_biased in [
        (pressure.mean(), mechanism.name != "MCAR"),
        (found["em_mean"], mechanism.name == "MNAR"),
    ]:
        ensure(abs(estimate - before) > 2.5 if is_biased else abs(estimate - before) < 1)
    statement = fill(
        """
        The table holds 600 American adults from the National Health and Nutrition Examination
        Survey (NHANES, 2017–2018). It gives their age, their family's income as a multiple of
        the poverty line, and their systolic blood pressure in mm Hg. Some incomes and a few
        pressures were missing in the survey; assume that those are missing at random. We have
        removed many more pressures, to imitate this situation:

        > @story

        Fit one normal distribution to the three columns, in their own units, by EM. Keep every
        row. Start from the means and variances of the observed values, with covariances of
        zero, and run 50 iterations. You may use your function from problem 1.
        """,
        story=mechanism.story,
    )
    questions = {
        "em_mean": "The fitted mean of `blood_pressure`.",
        "em_sd": "Its fitted standard deviation.",
        "imputed_sd": "Replace each missing pressure by its conditional mean under the fitted "
        "model, given the row's observed cells. Find the standard deviation of the completed "
        "column, with the divisor $N$ (`ddof=0`).",
    }
    numbers = [Number(name, text, found[name], 0.005) for name, text in questions.items()]
    written = interpretation(found, mechanism, pressure.mean(), before)
    return Analysis("Missing blood pressures", statement, table, numbers, written, fit_normal)


def interpretation(
    found: dict, mechanism: Mechanism, observed: float, before: float
) -> Written:
    question = """
        Is the removal of the pressures MCAR, MAR or MNAR? Compare `em_mean` with the mean of
        the observed pressures. Would you trust each, or expect it to be too high or too low?
        Could the table alone tell you whether EM's assumption about the missing values holds?
        Last, a colleague wants to fit a Gaussian mixture to the table completed with
        conditional means. Use your two standard deviations to say what could go wrong. Write
        about six sentences.
        """
    answer = """
        The removal is @name, because @reason. The observed mean is @observed, and EM's is
        @em_mean. @verdict. @explanation. (Before the removal the mean was @before, which
        students cannot know.) The table alone cannot distinguish MAR from MNAR, since that
        depends on the values that are missing.

        Imputation lowers the standard deviation from @em_sd to @imputed_sd, because it leaves
        out the conditional variance. The imputed rows lie on or near one regression plane, so a
        mixture could give them a narrow cluster of their own, which would describe only who was
        not measured.
        """
    values = found | {"observed": observed, "before": before}
    rounded = {name: f"{value:.1f}" for name, value in values.items()}
    return Written(
        fill(question),
        fill(answer, **mechanism._asdict(), **rounded),
        [
            (1, f"{mechanism.name}, because {mechanism.reason}."),
            (1, f"{mechanism.verdict}."),
            (1, "The observed data cannot distinguish MAR from MNAR."),
            (1, "Imputed values vary too little, so clusters can be too narrow, or false."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    # Whole distances from the origin keep the arithmetic short.
    sides = rng.choice([(3, 4), (6, 8), (5, 12), (9, 12), (8, 15)], 3, replace=False)
    X = rng.permuted(sides, axis=1) * rng.choice([-1, 1], (3, 2))
    gamma, distances = rng.integers(2, 10, 3) / 10, np.linalg.norm(X, axis=1)
    new = np.average(X, axis=0, weights=gamma / distances)
    before, after = gamma @ distances, gamma @ np.linalg.norm(X - new, axis=1)
    ensure(before - after > 0.2)
    question = r"""
        To resist outliers, a mixture gives a cluster a density proportional to
        $\exp(-\lVert x - m \rVert)$. For given responsibilities $\gamma_i > 0$, the M-step for
        its centre must then minimise $C(m) = \sum_i \gamma_i \lVert x_i - m \rVert$. This has
        no closed form, so we derive an MM algorithm. As we are minimising, it needs an *upper*
        bound. Let $m_0$ be the present centre, and assume that every
        $d_i = \lVert x_i - m_0 \rVert$ is positive.

        1. Show that $u \le u^2 / (2d) + d/2$ for all $u$ and all $d > 0$. Use this to find a
           quadratic function $U(m) \ge C(m)$ with $U(m_0) = C(m_0)$.
        2. Find the minimiser $m_1$ of $U$.
        3. Prove that $C(m_1) \le C(m_0)$. Why is one such step in each M-step enough to ensure
           that the likelihood never decreases?
        4. Let $m_0$ be the origin, let the rows be @rows, and let $\gamma = (@gamma)$. Find
           $m_1$, $C(m_0)$ and $C(m_1)$, to two decimals.
        """
    answer = r"""
        **1.** The right side minus the left is $(u - d)^2 / (2d)$, which is never negative, and
        is zero at $u = d$. Put $u = \lVert x_i - m \rVert$ and $d = d_i$, multiply by
        $\gamma_i$, and sum:

        $$ C(m) \le U(m) = \sum_i \gamma_i \Big[ \frac{\lVert x_i - m \rVert^2}{2 d_i}
        + \frac{d_i}{2} \Big]. $$

        At $m = m_0$ every $u$ equals its $d_i$, so $U(m_0) = C(m_0)$.

        **2.** $U$ is a convex quadratic with the gradient $\sum_i (\gamma_i / d_i)(m - x_i)$.
        This is zero at

        $$ m_1 = \frac{\sum_i (\gamma_i / d_i) \, x_i}{\sum_i \gamma_i / d_i}, $$

        a weighted mean in which distant rows count less. This is Weiszfeld's algorithm.

        **3.** $C(m_1) \le U(m_1) \le U(m_0) = C(m_0)$, by the bound, the choice of $m_1$, and
        the equality at $m_0$. The centre enters the ELBO only through $-C(m)$, so the step does
        not lower the ELBO $\mathcal L$. The E-step made $\mathcal L$ equal to the
        log-likelihood $\ell$, so $\ell_{\text{new}} \ge \mathcal L_{\text{new}} \ge
        \mathcal L_{\text{old}} = \ell_{\text{old}}$. This is a generalised EM algorithm.

        **4.** The distances are @distances. So $m_1 = (@new)$, and the cost falls from
        $@before$ to $@after$.
        """
    return Written(
        fill(question, rows=[f"$({x}, {y})$" for x, y in X], gamma=gamma),
        fill(answer, distances=distances, new=new, before=before, after=after),
        [
            (1, "The inequality, and a bound $U$ that equals $C$ at $m_0$."),
            (1, r"The minimiser, a mean with the weights $\gamma_i / d_i$."),
            (1, r"The chain $C(m_1) \le U(m_1) \le U(m_0) = C(m_0)$."),
            (1, "An M-step that does not lower the ELBO cannot lower the likelihood."),
            (1, "The new centre and both costs, to two decimals."),
        ],
    )
