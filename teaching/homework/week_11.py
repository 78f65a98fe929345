"""Testing for clusters, and your own data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes

from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

MEASUREMENTS = {
    "age": "age",
    "bmi": "bmi",
    "bp": "blood_pressure",
    "s1": "cholesterol",
    "s3": "hdl",
    "s5": "log_triglycerides",
    "s6": "glucose",
}


@problem(
    "A p-value for the best column",
    r"""
    A statistic that is small when there are clusters has been computed for each of $J$
    columns, in the data and in $R$ reference tables. We report only the most extreme
    column, so the test must allow for that selection. Find two valid $p$-values.

    1. Find each column's Monte Carlo $p$-value, as chapter 16 defines it. Apply the Bonferroni
       correction to the smallest of these $p$-values.
    2. Make one Monte Carlo test, whose statistic is a table's minimum over its columns.

    A reference statistic that ties with the observed one counts as being at least as small.
    A $p$-value is never above 1. The columns' statistics may be on different scales, so that
    the smallest statistic need not have the smallest $p$-value.
    """,
    example=(
        "observed = np.array([1.0, 6]); "
        "reference = np.array([[4.0, 5], [3, 0], [2, 7], [5, 8], [6, 4], [9, 1], [7, 3]])",
        "(0.25, 0.375)",
    ),
    wrong={
        "the selection is not repeated": (
            "reference.min(axis=1)",
            "reference[:, observed.argmin()]",
        ),
        "the data are not counted as a table": ("(1 + counts) / (1 + R)", "counts / R"),
        "ties are not counted": (" <= ", " < "),
        "a p-value exceeds 1": ("min(1, J * each.min())", "J * each.min()"),
        "the smallest statistic is corrected": ("each.min()", "each[observed.argmin()]"),
    },
)
def selection_pvalues(observed: np.ndarray, reference: np.ndarray) -> tuple[float, float]:
    """Return the pair (Bonferroni's p-value, the minimum's p-value).

    observed has length J, and reference is R x J.
    """
    R, J = reference.shape
    counts = (reference <= observed).sum(axis=0)
    each = (1 + counts) / (1 + R)
    as_small = (reference.min(axis=1) <= observed.min()).sum()
    return min(1, J * each.min()), (1 + as_small) / (1 + R)


@selection_pvalues.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    observed = rng.permutation([rng.uniform(-1.9, -1.6), *rng.uniform(0, 1, 4)])
    yield "five columns on one scale", (observed, rng.normal(size=(199, 5)))

    tied = rng.integers(20, size=(99, 3))
    ensure((tied[:, 1] == 1).any())
    yield "tied statistics", (np.array([8, 1, 7]), tied)

    large = rng.uniform(0, 1, 8)
    yield "a corrected p-value that would be above 1", (large, rng.normal(size=(39, 8)))

    scales = np.array([10, 1, 3])
    observed = scales * (np.array([-0.5, -2, 0.5]) + rng.uniform(-0.1, 0.1, 3))
    yield "columns on different scales", (observed, scales * rng.normal(size=(199, 3)))


def two_subtypes(table: pd.DataFrame, tested: str) -> dict:
    from scipy.stats import ttest_ind

    X = table.drop(columns="progression").to_numpy(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    side, previous = X @ np.linalg.eigh(X.T @ X)[1][:, -1] > 0, None
    while not np.array_equal(side, previous):
        a, b = X[side].mean(axis=0), X[~side].mean(axis=0)
        side, previous = (X - (a + b) / 2) @ (a - b) > 0, side

    def t(column: str) -> float:
        return abs(ttest_ind(table[column][side], table[column][~side]).statistic)

    return {
        "cluster_index": ((X - np.where(side[:, None], a, b)) ** 2).sum() / (X**2).sum(),
        "t_clustered": t(tested),
        "t_held_out": t("progression"),
        "side": side,
        "means": table.groupby(side).mean(),
    }


def normal_indices(X: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Return the cluster indices of 199 SigClust reference tables, clustered all at once."""
    spreads = np.sqrt(np.linalg.eigvalsh(X.corr()))
    tables = rng.normal(size=(199, *X.shape)) * spreads
    tables -= tables.mean(axis=1, keepdims=True)
    side = tables @ np.linalg.eigh(tables.mT @ tables)[1][..., -1:] > 0
    for _ in range(15):
        a, b = (s.mT @ tables / s.sum(axis=1, keepdims=True) for s in (side, ~side))
        side = tables @ (a - b).mT > (a + b) / 2 @ (a - b).mT
    within = ((tables - np.where(side, a, b)) ** 2).sum(axis=(1, 2))
    return within / (tables**2).sum(axis=(1, 2))


def draw_patients(rng: np.random.Generator) -> pd.DataFrame:
    """Return three columns and the outcome. With sex among them, there are two real groups."""
    frame = load_diabetes(as_frame=True, scaled=False).frame
    frame = frame.rename(columns=MEASUREMENTS | {"target": "progression"})
    columns = rng.choice(list(MEASUREMENTS.values()), 3, replace=False).tolist()
    if rng.random() < 0.85:  # most of these draws are rejected later
        columns[-1] = "sex"
    return frame[[*columns, "progression"]].sample(200, random_state=rng, ignore_index=True)


def analysis(rng: np.random.Generator) -> Analysis:
    table = draw_patients(rng)
    X = table.drop(columns="progression")
    tested = X.columns[0]
    found = two_subtypes(table, tested)
    ensure(found["t_clustered"] > 3 and not 1.4 < found["t_held_out"] < 2.8)
    if "sex" in X:
        ensure(abs(X["sex"].corr(pd.Series(found["side"]))) > 0.999)
    p = (1 + np.sum(normal_indices(X, rng) <= found["cluster_index"])) / 200
    # A student's own reference tables must lead to the same decision.
    ensure(p <= 0.005 if "sex" in X else p > 0.25)
    statement = fill(
        """
        The table holds 200 patients with diabetes, from the study of Efron, Hastie, Johnstone
        and Tibshirani (2004). The columns @columns were recorded at the start. `progression`
        measures how far the disease had advanced one year later, and is held out.

        Standardise the three other columns. Split the rows by the sign of their score on the
        first principal component. From that partition, run K-means with $K = 2$ until no row
        changes its cluster (`tol=0` in scikit-learn). The function `cluster_index` of chapter
        16 stops after five iterations, which may be too few here.
        """,
        columns=[f"`{name}`" for name in X],
    )
    questions = {
        "cluster_index": ("The cluster index of this partition, as in SigClust.", 0.0005),
        "t_clustered": (
            f"The absolute value of the two-sample $t$ statistic that compares `{tested}` "
            "between the clusters, with a pooled variance (the default of SciPy's "
            "`ttest_ind`).",
            0.01,
        ),
        "t_held_out": ("The same for `progression`.", 0.01),
    }
    numbers = [Number(name, text, found[name], tol) for name, (text, tol) in questions.items()]
    return Analysis(
        "Two subtypes of diabetes?",
        statement,
        table,
        numbers,
        interpretation(found, tested, p),
        two_subtypes,
        {"tested": tested},
    )


def interpretation(found: dict, tested: str, p: float) -> Written:
    if found["t_held_out"] > 2:
        held_out = (
            "is significant. It shows that progression is related to the clustered columns, "
            "which would also be true of two halves of one population"
        )
    else:
        held_out = "is not significant. It gives no evidence that the clusters differ in it"
    if p <= 0.05:
        decision = "rejects one normal distribution"
        conclusion = (
            "But the clusters are exactly the two values of `sex`. A binary column cannot be "
            "normal, and this division was known already, so it is not a finding of subtypes. "
            "The analysis should be repeated with `sex` held out."
        )
    else:
        decision = "does not reject one normal distribution"
        conclusion = (
            "K-means divides one normal population about as well as it divides these patients. "
            "So the subtypes have not been shown. Nor has their absence, since the test may "
            "have little power against groups that overlap."
        )
    means = [f"{a:.1f} and {b:.1f} in `{name}`" for name, (a, b) in found["means"].items()]
    question = """
        A colleague writes: "The clusters differ significantly in `@tested`, so diabetes has two
        subtypes." Find SigClust's $p$-value for your `cluster_index`, with 199 reference tables
        and any seed. Look at the clusters' means in each column, to see what divides them. In
        five or six sentences, say what each $t$ statistic and your $p$-value do and do not
        show, and whether the claim is supported.
        """
    answer = """
        The statistic for `@tested`, $t = @clustered$, is no evidence of groups. K-means chose
        the clusters to differ in the columns that it was given, so the usual $t$ distribution
        does not apply (double dipping). The test of `progression` is valid, since that column
        was held out, and $t = @t$ @held_out. SigClust repeats the clustering on every reference
        table. For the index of @index, one run gave $p = @p$, which @decision. @conclusion

        The means of the two clusters are @means.
        """
    return Written(
        fill(question, tested=tested),
        fill(
            answer,
            tested=tested,
            clustered=round(found["t_clustered"], 1),
            t=round(found["t_held_out"], 1),
            held_out=held_out,
            index=found["cluster_index"],
            p=p,
            decision=decision,
            conclusion=conclusion,
            means=means,
        ),
        [
            (1, f"The test of `{tested}` is invalid, because that column formed the clusters."),
            (1, "The test of `progression` is valid, but can show only an association."),
            (1, f"SigClust {decision}. The $p$-value varies with the seed."),
            (
                1,
                "The claim is not supported: the clusters only repeat the column `sex`."
                if p <= 0.05
                else "The claim is not supported, but one population is not proved either.",
            ),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    variances = np.sort(rng.choice(np.arange(1, 16), 3, replace=False))[::-1]
    share = variances[0] / variances.sum()
    question = r"""
        A population has $J$ independent variables, with means of zero and variances
        $\lambda_1 \ge \dots \ge \lambda_J$. The first has a density that is symmetric about
        zero. Divide the population into two clusters by the sign of $x_1$. The cluster index is
        $\mathcal T = \mathrm E \lVert x - m(x) \rVert^2 / \mathrm E \lVert x \rVert^2$, where
        $m(x)$ is the mean of the cluster that holds $x$.

        1. Show that $\mathcal T = 1 - (\mathrm E \lvert x_1 \rvert)^2 / \sum_j \lambda_j$.
        2. Find $\mathcal T$ in terms of the $\lambda_j$ when $x_1$ is normal, and when it is
           uniform.
        3. Evaluate both for $\lambda = (@variances)$. Assume that this is the split that
           K-means finds. What will SigClust conclude from a very large sample that is uniform
           in a box with these variances, and why?
        """
    answer = r"""
        **1.** Write $c = \mathrm E \lvert x_1 \rvert$. By symmetry,
        $\mathrm E[x_1 \mid x_1 > 0] = c$ and $\mathrm E[x_1 \mid x_1 < 0] = -c$. The other
        variables are independent of $x_1$, so their means are zero in both clusters. Hence
        $m(x) = (c \operatorname{sign} x_1, 0, \dots, 0)$, and

        $$ \mathrm E \lVert x - m(x) \rVert^2
        = \mathrm E \lVert x \rVert^2 - 2c \, \mathrm E \lvert x_1 \rvert + c^2
        = \sum_j \lambda_j - c^2. $$

        Divide by $\mathrm E \lVert x \rVert^2 = \sum_j \lambda_j$.

        **2.** For a normal variable,

        $$ c = \frac{2}{\sqrt{2\pi\lambda_1}} \int_0^\infty x e^{-x^2 / 2\lambda_1} \, dx
        = \sqrt{\frac{2\lambda_1}{\pi}}, \qquad
        \mathcal T = 1 - \frac{2}{\pi} \, \frac{\lambda_1}{\sum_j \lambda_j}. $$

        A uniform variable on $[-h, h]$ has $\lambda_1 = h^2/3$ and $c = h/2$, so

        $$ c^2 = \frac34 \lambda_1, \qquad
        \mathcal T = 1 - \frac34 \, \frac{\lambda_1}{\sum_j \lambda_j}. $$

        **3.** Here $\lambda_1 / \sum_j \lambda_j = @first/@total$. The normal index is
        $@normal$, and the uniform index is $@uniform$. As the sample grows, its index tends to
        the second value, and those of the normal reference tables to the first. So the observed
        index is below them all, and SigClust rejects. The population is not normal, but it has
        no groups.
        """
    return Written(
        fill(question, variances=variances),
        fill(
            answer,
            first=variances[0],
            total=variances.sum(),
            normal=1 - 2 / np.pi * share,
            uniform=1 - 3 / 4 * share,
        ),
        [
            (1, "The two cluster means, by symmetry and independence."),
            (1, "Expands the square, and reaches the formula."),
            (1, r"The normal case, with the factor $2/\pi$."),
            (1, "The uniform case, with the factor $3/4$."),
            (1, "Both values, and that SigClust rejects although there are no groups."),
        ],
    )
