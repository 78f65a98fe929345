"""Mixtures, and evaluating a clustering."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

# Each of these is positive, and skewed to the right.
COLUMNS = [
    "mean compactness",
    "worst compactness",
    "texture error",
    "area error",
    "smoothness error",
    "compactness error",
    "symmetry error",
]
BENIGN = load_breast_cancer(as_frame=True).frame.query("target == 1")[COLUMNS]


@problem(
    "The stability of one row",
    r"""
    We cluster a table, which gives `labels`. In each of several runs, we then draw a subsample
    and cluster it again. The *partners* of row $i$ are the other rows of its cluster in
    `labels`. In each run that drew row $i$, count its partners that were drawn too, and those
    that were put in the same cluster as row $i$. Add up each count over the runs. The row's
    **stability** is the second total divided by the first. Find it for every row.

    Each run numbers its clusters in its own way, and may have more of them than `labels`. A
    row that was not drawn has the label $-1$. If a row was never drawn with a partner, as in a
    cluster of one row, its stability is NaN.
    """,
    example=(
        "labels = np.array([0, 0, 0, 1, 1]); "
        "runs = np.array([[1, 1, 0, 0, 0], [0, -1, 0, 1, 0]])",
        "[0.667, 0.5, 0.333, 0.5, 0.5]",
    ),
    wrong={
        "a row pairs with itself": (" & ~np.eye(len(labels), dtype=bool)", ""),
        "rows not drawn count": (" & (runs[:, None] >= 0)", ""),
        "labels are compared across runs": ("== runs[:, None])", "== labels)"),
        "no pairs give zero": ("np.nan", "1"),
    },
)
def row_stability(labels: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return N shares. labels has length N, and runs has a row of N labels for each run."""
    pairs = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    drawn = pairs & (runs[:, :, None] >= 0) & (runs[:, None] >= 0)
    together = drawn & (runs[:, :, None] == runs[:, None])
    chances = drawn.sum(axis=(0, 2))
    return together.sum(axis=(0, 2)) / np.where(chances > 0, chances, np.nan)


@row_stability.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    labels = rng.permutation(np.arange(14) % 3)
    runs = rng.integers(3, size=(6, 14))
    sampled = np.where(rng.random(runs.shape) < 0.3, -1, runs)
    sampled[0] = runs[0]  # so that only the last case has a NaN
    yield "every row is drawn in every run", (labels, runs)
    yield "runs with more clusters", (labels, rng.integers(5, size=(8, 14)))
    yield "rows that are not drawn", (labels, sampled)
    yield "a cluster of one row", (np.r_[labels[:-1], 3], runs)


def one_or_two(table: pd.DataFrame) -> dict:
    from sklearn.metrics import silhouette_score

    def fit(X: np.ndarray, gamma: np.ndarray, n_iterations: int) -> tuple:
        """Return the BIC after each iteration, and the K x N responsibilities."""
        bics, n_parameters = [], 6 * len(gamma) - 1
        for _ in range(n_iterations):
            sizes = gamma.sum(axis=1, keepdims=True)
            offsets = X - (gamma @ X / sizes)[:, None]
            M = (offsets * (gamma / sizes)[:, :, None]).transpose(0, 2, 1) @ offsets
            delta = np.einsum("kij,kij->ki", offsets @ np.linalg.inv(M), offsets)
            scales = 2 * np.pi * np.sqrt(np.linalg.det(M))[:, None]
            joint = sizes / len(X) * np.exp(-delta / 2) / scales
            density = joint.sum(axis=0)
            gamma = joint / density
            bics.append(-2 * np.log(density).sum() + n_parameters * np.log(len(X)))
        return np.array(bics), gamma

    found, raw = {}, table.to_numpy()
    above = raw[:, 0] > np.median(raw[:, 0])
    for scale, X in {"log": np.log(raw), "raw": raw}.items():
        X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
        one, _ = fit(X, np.ones((1, len(X))), 1)
        two, gamma = fit(X, np.array([~above, above], dtype=float), 100)
        found[f"gain_{scale}"] = one[-1] - two[-1]
        found[f"last_change_{scale}"] = two[-2] - two[-1]
        found[f"gamma_{scale}"] = gamma
    return found | {"silhouette": silhouette_score(X, gamma.argmax(axis=0))}


def analysis(rng: np.random.Generator) -> Analysis:
    table = BENIGN[rng.choice(COLUMNS, 2, replace=False)]
    table = table.sample(rng.integers(200, 301), random_state=rng, ignore_index=True)
    found = one_or_two(table)
    # One iteration more or fewer must not change an answer.
    ensure([found[f"last_change_{scale}"] < 0.01 for scale in ("raw", "log")])
    ensure(abs(found["gamma_raw"] - 0.5) > 0.005)
    ensure([found[f"gamma_{scale}"].sum(axis=1) > 10 for scale in ("raw", "log")])
    ensure(found["gain_raw"] > 20 and 5 < abs(found["gain_log"]) < found["gain_raw"] / 2)
    return Analysis(
        "Are there two kinds of benign tumour?",
        fill(
            """
            The table has two measurements of the cell nuclei of @n benign tumours (Street,
            Wolberg and Mangasarian 1993). Standardise it, with $N - 1$ in the variance
            (`ddof=1`), and fit two models by maximum likelihood, with no regularisation:

            - One normal distribution.
            - A Gaussian mixture of two components, each with its own full covariance (VVV).
              Start from two groups: the rows whose first column is above its median, and the
              rest. Take their shares, means and covariances (dividing by the group's size) as
              the initial parameters, and run 100 iterations of EM.

            You may copy `em`, `e_step` and `m_step` from chapter F5. Give `em` the two groups
            as responsibilities of 0 and 1, and set `max_iter=100`. Or give `GaussianMixture`
            the arguments `weights_init`, `means_init` and `precisions_init` (the inverse
            covariances), with `reg_covar=0, tol=0, max_iter=100`, and ignore its warning about
            convergence.

            The **gain** is the BIC of one component minus the BIC of two, where
            $\\mathrm{BIC} = -2 \\ell + p \\log N$, $\\ell$ is the log-likelihood, and $p$ is
            the number of free parameters. A positive gain favours two.
            """,
            n=len(table),
        ),
        table,
        [
            Number("gain_raw", "The gain.", found["gain_raw"], 0.05),
            Number(
                "silhouette",
                "The mean silhouette in the standardised table, when each row joins its more "
                "probable component.",
                found["silhouette"],
                0.002,
            ),
            Number(
                "gain_log",
                "The gain when you take logarithms of both columns first, and then "
                "standardise and fit as before.",
                found["gain_log"],
                0.05,
            ),
        ],
        _interpretation(table, found),
        one_or_two,
    )


def _interpretation(table: pd.DataFrame, found: dict) -> Written:
    if found["gain_log"] < 0:
        verdict = "After logarithms BIC prefers one component, so skewness explains the gain."
    else:
        verdict = (
            "After logarithms BIC still prefers two components, but by much less: skewness "
            "explains most of the gain, and the rest shows only that the logarithms are not "
            "exactly normal."
        )
    return Written(
        fill(
            """
            A colleague says: "BIC strongly prefers two components, and the silhouette is well
            above zero. We have found two kinds of benign tumour." Plot the rows, before and
            after taking logarithms. In four to six sentences, say what each of the three
            numbers does and does not show, and what further evidence you would want.
            """
        ),
        fill(
            """
            The gain of @raw shows that one normal distribution fits badly, but BIC counts
            components, which need not be groups. Both columns have a long right tail
            (skewness @skew), and a second component, with a weight of @weight, helps to
            describe it. On the log scale the gain is @log. @verdict The silhouette of
            @silhouette cannot be compared with that of one cluster, and cutting a single
            skewed cloud also gives a positive value. So the claim is not established. I would
            want a region of low density between the groups, or a difference in a variable that
            was not clustered, such as the patients' outcomes.
            """,
            raw=round(found["gain_raw"], 1),
            skew=" and ".join(f"{skew:.1f}" for skew in table.skew()),
            weight=round(found["gamma_raw"].mean(axis=1).min(), 2),
            log=round(found["gain_log"], 1),
            verdict=verdict,
            silhouette=round(found["silhouette"], 2),
        ),
        [
            (1, "Notices the skewness, and says that a component need not be a group."),
            (1, f"Reads `gain_log` correctly. {verdict}"),
            (1, "The silhouette cannot test one cluster, or is positive for a cut cloud too."),
            (1, "Does not accept the claim, and names evidence that could support it."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    sizes = 10 * rng.choice(np.arange(1, 7), 2, replace=False)
    variances = rng.choice(np.arange(1, 13), (2, 2), replace=False)
    volumes = variances.mean(axis=1)
    pooled = sizes / volumes @ variances
    shape = pooled / np.sqrt(pooled.prod())
    ensure(abs(shape[0] - 1) > 0.1)
    unweighted = sizes @ variances  # forgetting the volumes must give another shape
    ensure(abs(unweighted[0] / np.sqrt(unweighted.prod()) - shape[0]) > 0.02)
    return Written(
        fill(
            r"""
            In the family VEI, component $k$ has the covariance
            $M_k = \lambda_k \operatorname{diag}(a_1, \dots, a_J)$. The volume $\lambda_k$ is
            its own. The shape $a$ is shared, and $\prod_j a_j = 1$. The M-step minimises

            $$ g = \sum_k N_k \bigl[ \log \lvert M_k \rvert
            + \operatorname{tr}(M_k^{-1} W_k) \bigr] , $$

            where the scatter matrix $W_k$ has the positive diagonal entries $w_{kj}$.

            1. Write $g$ in terms of $\lambda_k$, $a_j$ and $w_{kj}$. Find the best volumes
               for a given shape, and show that they give a minimum.
            2. Find the best shape for given volumes. You may use that positive numbers with a
               fixed product have the least sum when they are equal.
            3. Two components have $N_1 = @n1$ and $N_2 = @n2$. The diagonal of $W_1$ is
               $(@w1)$, and that of $W_2$ is $(@w2)$. From the shape $(1, 1)$, update the
               volumes and then the shape.
            """,
            n1=sizes[0],
            n2=sizes[1],
            w1=variances[0],
            w2=variances[1],
        ),
        fill(
            r"""
            **1.** The determinant is $\lambda_k^J \prod_j a_j = \lambda_k^J$, and $M_k^{-1}$
            is diagonal, so

            $$ g = \sum_k N_k \Bigl[ J \log \lambda_k
            + \frac{1}{\lambda_k} \sum_j \frac{w_{kj}}{a_j} \Bigr] . $$

            Each volume appears in one term. With $c_k = \sum_j w_{kj} / a_j$, the derivative
            is $N_k (J \lambda_k - c_k) / \lambda_k^2$. It is negative below $c_k / J$ and
            positive above, so the minimum is at

            $$ \lambda_k = \frac1J \sum_j \frac{w_{kj}}{a_j} . $$

            **2.** The part of $g$ that depends on the shape is $\sum_j b_j / a_j$, where
            $b_j = \sum_k N_k w_{kj} / \lambda_k$. Its $J$ terms have the fixed product
            $\prod_j b_j$, so their sum is least when they are equal. Then $a_j$ is
            proportional to $b_j$, and the constraint gives

            $$ a_j = \frac{b_j}{(b_1 \cdots b_J)^{1/J}} . $$

            **3.** The volumes are $(@volumes)$. Then $b = (@pooled)$, and the shape is
            $(@shape)$.
            """,
            volumes=volumes,
            pooled=pooled,
            shape=shape,
        ),
        [
            (1, "Simplifies the determinant and the trace."),
            (1, "Finds the volumes, and shows that they give a minimum."),
            (1, r"Collects the terms of each $a_j$, with the weights $N_k / \lambda_k$."),
            (1, "Finds the shape, with a product of 1."),
            (1, "The volumes and the shape in part 3 are right."),
        ],
    )
