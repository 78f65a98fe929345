"""Categories, a survey and gene expression."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import chi2

from prkm.datasets import DATA
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

MEANINGS = {
    "exercise": "whether the person takes vigorous exercise for recreation",
    "sex": "the person's sex",
    "marital": "marital status",
    "education": "the highest level of education",
    "health": "the person's own rating of their health",
    "diet": "the person's own rating of their diet",
    "smoking": "the survey's two questions on smoking, combined",
}


@problem(
    "A check of local independence",
    r"""
    Under local independence, a latent class model predicts the contingency table of any two
    questions $a$ and $b$. If $n$ people answered both, the expected number who gave the answers
    $l$ and $m$ is $E_{lm} = n \sum_k \pi_k \phi_{kal} \phi_{kbm}$. Compare these with the
    observed counts $O_{lm}$, by Pearson's statistic

    $$ X^2 = \sum_{l,m} \frac{(O_{lm} - E_{lm})^2}{E_{lm}}. $$

    This is called the *bivariate residual*, and a large value is a sign of local dependence.
    Leave out anyone who skipped either question. The questions may have different numbers of
    levels. A level that nobody chose still counts in the sum. No probability is zero.
    """,
    example=(
        "a = np.array([0, 0, 1, 1, -1]); b = np.array([0, 0, 1, 1, 0]); "
        "weights = np.array([0.5, 0.5]); phi_a = np.array([[0.8, 0.2], [0.2, 0.8]]); "
        "phi_b = np.array([[0.9, 0.1], [0.1, 0.9]])",
        "1.405",
    ),
    wrong={
        "the classes are ignored": (
            "(phi_a.T * weights) @ phi_b",
            "np.outer(weights @ phi_a, weights @ phi_b)",
        ),
        "the weights are equal": ("* weights", "/ len(weights)"),
        "everyone is expected": ("both.sum()", "len(a)"),
        "a missing answer is the last level": ("(a >= 0) & (b >= 0)", "a >= 0"),
        "empty cells are left out": ("/ expected).sum()", "/ expected)[observed > 0].sum()"),
    },
)
def bivariate_residual(
    a: np.ndarray, b: np.ndarray, weights: np.ndarray, phi_a: np.ndarray, phi_b: np.ndarray
) -> float:
    """Return one number.

    a and b hold N answers, numbered from 0, with -1 for a missing one. weights has length K.
    phi_a and phi_b have a row for each class, and a column for each level of their question.
    """
    both = (a >= 0) & (b >= 0)
    expected = both.sum() * (phi_a.T * weights) @ phi_b
    observed = np.zeros_like(expected)
    np.add.at(observed, (a[both], b[both]), 1)
    return ((observed - expected) ** 2 / expected).sum()


@bivariate_residual.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    def model(K: int, *levels: int) -> tuple:
        return rng.dirichlet(np.full(K, 3)), *(rng.dirichlet(np.full(L, 2), K) for L in levels)

    def answers(*levels: int) -> np.ndarray:
        return rng.integers(levels, size=(150, 2)).T

    yield "two questions with three levels each", (*answers(3, 3), *model(2, 3, 3))
    yield "different numbers of levels", (*answers(2, 4), *model(3, 2, 4))
    skipped = np.where(rng.random((2, 150)) < 0.2, -1, answers(3, 3))
    yield "missing answers to both questions", (*skipped, *model(2, 3, 3))
    yield "a level that nobody chose", (*answers(3, 4), *model(3, 4, 4))


def two_classes(table: pd.DataFrame, n_steps: int = 300) -> dict:
    from itertools import combinations

    # A missing answer has no indicator, so it drops out of the likelihood.
    blocks = {name: pd.get_dummies(table[name]).to_numpy(float) for name in table}
    x, levels = np.hstack(list(blocks.values())), table.nunique().to_numpy()
    question = np.repeat(np.arange(len(levels)), levels)

    def em(gamma: np.ndarray, n_steps: int) -> tuple:
        for _ in range(n_steps):
            weights, counts = gamma.mean(axis=1), gamma @ x + 0.1 / levels[question]
            phi = counts / (counts @ (question[:, None] == question))
            joint = np.exp(np.log(phi) @ x.T) * weights[:, None]
            gamma = joint / joint.sum(axis=0)
        p = len(weights) - 1 + len(weights) * (levels - 1).sum()
        return weights, phi, -2 * np.log(joint.sum(axis=0)).sum() + p * np.log(len(x))

    first = np.where(table["exercise"] == "Yes", 0.8, 0.2)
    weights, phi, bic = em(np.array([first, 1 - first]), n_steps)
    residuals = {}
    for (i, a), (j, b) in combinations(enumerate(table), 2):
        observed = blocks[a].T @ blocks[b]
        expected = observed.sum() * (phi[:, question == i].T * weights) @ phi[:, question == j]
        residuals[a, b] = ((observed - expected) ** 2 / expected).sum()
    return {
        "smaller_weight": weights.min(),
        "bic_fall": em(np.ones((1, len(x))), 1)[2] - bic,
        "largest_residual": max(residuals.values()),
        "residuals": residuals,
    }


def draw_respondents(rng: np.random.Generator) -> pd.DataFrame:
    survey = pd.read_csv(DATA / "nhanes.csv", na_values="Don't know")
    survey["smoking"] = survey["smokes_now"].replace("Not at all", "Stopped").fillna("Never")
    others = ["sex", "marital", "education", "health", "diet", "smoking"]
    columns = ["exercise", *rng.choice(others, 4, replace=False).tolist()]
    return survey[columns].sample(900, random_state=rng, ignore_index=True)


def analysis(rng: np.random.Generator) -> Analysis:
    table = draw_respondents(rng)
    found = two_classes(table)
    ensure(found["bic_fall"] > 10)
    statement = r"""
        The table holds the answers of 900 American adults to five questions of the National
        Health and Nutrition Examination Survey (NHANES, 2017–2018).

        @columns

        Fit two latent classes by EM, as in chapter 18. Ignore the order of the levels, keep
        every row, and marginalise over missing answers. Use additive smoothing with
        $n_0 = 0.1$ for $\phi$, and none for the weights. Start from the responsibilities
        $(0.8, 0.2)$ for people who exercise, and $(0.2, 0.8)$ for the others. Run 300
        iterations, each an M-step and then an E-step. Fit one class in the same way.

        A question's levels are the answers that occur in its column. The chapter's code assumes
        that all questions have the same number of levels, so you will need to adapt it.
        """
    columns = "\n".join(f"- `{name}`: {MEANINGS[name]}." for name in table)
    questions = {
        "smaller_weight": ("The weight of the smaller of the two classes.", 0.001),
        "bic_fall": (
            r"The BIC of one class minus the BIC of two. BIC is $-2\ell + p \log N$, where "
            r"$\ell$ is the log-likelihood with no term for the smoothing, and $N = 900$.",
            0.1,
        ),
        "largest_residual": (
            "The largest bivariate residual $X^2$ of the two-class model, as defined in "
            "problem 1, among the ten pairs of questions.",
            0.1,
        ),
    }
    numbers = [Number(name, text, found[name], tol) for name, (text, tol) in questions.items()]
    written = interpretation(found, table.nunique())
    # EM has converged, so that a few iterations more or fewer cost no marks.
    sooner = two_classes(table, n_steps=250)
    ensure([abs(sooner[n.name] - n.value) < n.tolerance / 4 for n in numbers])
    return Analysis(
        "Two types of adult?",
        fill(statement, columns=columns),
        table,
        numbers,
        written,
        two_classes,
    )


def interpretation(found: dict, levels: pd.Series) -> Written:
    a, b = max(found["residuals"], key=found["residuals"].get)
    residual, freedom = found["largest_residual"], (levels[a] - 1) * (levels[b] - 1)
    ensure(chi2.sf(residual, freedom) < 0.0005)
    question = r"""
        A health campaign wants to describe your two classes as "the two types of American
        adult". Advise it, in five or six sentences. Say what the comparison of BIC does and
        does not show, and whether the pair with the largest residual satisfies local
        independence. As a rough guide, if the model is right, $X^2$ tends to be no larger than
        a $\chi^2$ variable with $(L_a - 1)(L_b - 1)$ degrees of freedom, where $L_a$ and $L_b$
        are the numbers of levels. Would a lower BIC for three classes show that there are three
        types? Name one further check that you would make.
        """
    answer = """
        BIC prefers two classes to one, by @fall. This shows only that the answers are
        associated, as they would be in one population with a continuous trait such as wealth.
        The largest residual, for `@a` and `@b`, is @residual on @freedom degrees of freedom.
        The 5% critical value, with a Bonferroni correction for ten pairs, is @critical, so
        local independence fails. A third class could lower BIC merely by fitting this
        dependence, and need not be a type of person. The campaign should treat the classes as
        a rough summary of the answers, and not as separate types. I would test for one unimodal
        population, or see how well the classes predict a held-out variable.
        """
    return Written(
        fill(question),
        fill(
            answer,
            fall=round(found["bic_fall"], 1),
            a=a,
            b=b,
            residual=round(residual, 1),
            freedom=freedom,
            critical=round(chi2.isf(0.05 / 10, freedom), 1),
        ),
        [
            (1, "BIC prefers two classes, which shows association and not separate groups."),
            (1, f"`{a}` and `{b}` are locally dependent ({freedom} degrees of freedom)."),
            (1, "Extra classes can merely fit local dependence, so no types have been shown."),
            (1, "A useful check, such as a test of unimodality or a held-out variable."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    counts, totals = rng.integers(1, 13, 3), rng.choice(np.arange(2, 9), 3, replace=False)
    gamma = rng.choice(np.arange(1, 10), 3, replace=False) / 10
    rate, mean_rate = gamma @ counts / (gamma @ totals), gamma @ (counts / totals) / gamma.sum()
    ensure(abs(rate - mean_rate) > 0.05)
    question = r"""
        Chapter 20 took logarithms of the count $c_{ij}$ of gene $j$ in cell $i$. A latent class
        model can use the counts themselves. Cell $i$ has a known library size $t_i > 0$. In
        class $k$, which has the weight $\pi_k$, its counts are independent Poisson variables
        with means $t_i \lambda_{kj}$. A Poisson variable with mean $\mu$ equals $c$ with
        probability $e^{-\mu} \mu^c / c!$.

        1. Derive the E-step, and cancel every factor that is the same for all the classes.
        2. Derive the M-step for $\lambda_{kj}$, and show that it is a maximum. Assume that
           $\sum_i \gamma_{ik} c_{ij} > 0$.
        3. Three cells have the counts $c = (@counts)$ of one gene, the library sizes
           $t = (@totals)$ in thousands, and the responsibilities $\gamma = (@gamma)$ for one
           class. Find the new rate per thousand. Why is it not the mean of the cells' own rates
           $c_i / t_i$, weighted by $\gamma_i$?
        """
    answer = r"""
        **1.** By local independence,

        $$ \log p(c_i \mid k) = \sum_j \big[ c_{ij} \log \lambda_{kj} - t_i \lambda_{kj}
        + c_{ij} \log t_i - \log c_{ij}! \big]. $$

        The last two terms do not depend on $k$, so they cancel in Bayes' rule:

        $$ \gamma_{ik} \propto \pi_k \exp \sum_j \big[ c_{ij} \log \lambda_{kj}
        - t_i \lambda_{kj} \big], \qquad \sum_k \gamma_{ik} = 1. $$

        **2.** The terms of the ELBO that contain $\lambda_{kj}$ are
        $\sum_i \gamma_{ik} (c_{ij} \log \lambda_{kj} - t_i \lambda_{kj})$. Their derivative is
        $\sum_i \gamma_{ik} c_{ij} / \lambda_{kj} - \sum_i \gamma_{ik} t_i$, which is zero at

        $$ \lambda_{kj} = \frac{\sum_i \gamma_{ik} c_{ij}}{\sum_i \gamma_{ik} t_i}. $$

        The second derivative, $-\sum_i \gamma_{ik} c_{ij} / \lambda_{kj}^2$, is negative
        everywhere, so this is the maximum.

        **3.** The rate is $@top / @bottom = @rate$ per thousand. It is the mean of the
        $c_i / t_i$ with the weights $\gamma_i t_i$, whereas the weights $\gamma_i$ give
        $@mean_rate$. A cell with a larger library deserves more weight, since the variance of
        its rate, $\lambda / t_i$, is smaller.
        """
    return Written(
        fill(question, counts=counts, totals=totals, gamma=gamma),
        fill(answer, top=gamma @ counts, bottom=gamma @ totals, rate=rate, mean_rate=mean_rate),
        [
            (1, "A cell's probability in a class, as a product over genes (or its logarithm)."),
            (1, r"The responsibilities, which keep the term $-t_i \lambda_{kj}$."),
            (1, r"Differentiates the expected log-likelihood, and solves for $\lambda_{kj}$."),
            (1, "Shows that it is a maximum."),
            (1, "The rate, and that a larger library gets more weight."),
        ],
    )
