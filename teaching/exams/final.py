"""Final examination."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations, product
from math import ceil, log
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.random import Generator
from scipy.special import comb, expit, softmax
from scipy.stats import chi2
from sklearn.datasets import load_wine

from prkm import PRKM, datasets
from teaching.course import ensure
from teaching.exams import Question
from teaching.questions import Written, fill, show

MINUTES = 150


def _part(question: str, answer: str, rubric: list[tuple[int, str]], **values: Any) -> Written:
    """Fill in a part. Its answer boxes each number that a test recomputes."""
    lines = [(marks, fill(reason, **values)) for marks, reason in rubric]
    answer = fill(answer, **values)
    # TeX leaves too little space after a comma to tell decimals apart.
    answer = re.sub(r"\\boxed\{.*?\}", lambda box: box[0].replace(",", r",\;"), answer)
    return Written(fill(question, **values), answer, lines)


def _table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(show, line)) + " |" for line in lines)


def _pick(rng: Generator, options: Iterable[Any]) -> Any:
    options = list(options)
    return options[rng.integers(len(options))]


def _lead(values: np.ndarray) -> float:
    """Return how far the lowest value lies below the next."""
    lowest, second = np.sort(values)[:2]
    return second - lowest


# Question 1


def subspaces(rng: Generator) -> Question:
    sizes = np.array(_pick(rng, [(4, 16), (5, 15), (8, 12), (10, 10), (12, 8), (15, 5)]))
    means, within = rng.integers(0, 9, (2, 3)), rng.integers(1, 13, 3)
    counts = np.array([rng.multinomial(n, rng.dirichlet([0.7] * 3)) for n in sizes])
    ensure(counts.sum(axis=0) >= 2)
    rows = [["mean of cluster 1", *means[0]], ["mean of cluster 2", *means[1]]]
    rows.append(["variance within clusters, $W_{jj}$", *within])
    text = fill(
        """
        A partition of 20 rows has @first rows in cluster 1 and @second in cluster 2.
        All variances have the divisor $N$.

        @table
        """,
        first=sizes[0],
        second=sizes[1],
        table=_table(["", "variable 1", "variable 2", "variable 3"], rows),
    )
    parts = [_choose_a_variable(sizes, means, within), _adjusted_rand(counts)]
    given = dict(sizes=sizes, means=means, within=within, counts=counts)
    return Question("Subspaces, and judging a partition", [3, 4], 16, text, parts, given)


def _choose_a_variable(sizes: np.ndarray, means: np.ndarray, within: np.ndarray) -> Written:
    between = sizes.prod() / sizes.sum() ** 2 * (means[0] - means[1]) ** 2
    losses = np.array([-between - within, -between, within])
    ensure([_lead(loss) >= 0.5 for loss in losses])
    tandem, reduced, factorial = losses.argmin(axis=1) + 1
    ensure(tandem != reduced)
    return _part(
        """
        Find each variable's variance between clusters, $S_{jj}$, and total variance, $T_{jj}$.
        Keep the partition fixed, and let the subspace be just one of the three variables.
        Which is chosen by tandem clustering (PCA, then K-means), by reduced K-means and by
        factorial K-means? State the criterion of each, and say why PCA can hide clusters.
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
    return _part(
        r"""
        The rows also have known classes, which the clustering did not use.

        @table

        Let $P_1$, $P_2$ and $P_{12}$ count the pairs of rows that share a cluster, a class,
        and both. Let $P_0$ be the mean of $P_{12}$ when the classes are shuffled among the
        rows. Find all four, and the adjusted Rand index,
        $1 - (P_1 + P_2 - 2P_{12}) / (P_1 + P_2 - 2P_0)$.
        Would an index near 0 show that the clusters are not real?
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
        table=_table(
            ["", "class A", "class B", "class C"],
            [[f"cluster {k}", *row] for k, row in enumerate(counts, 1)],
        ),
        first=first,
        second=second,
        both=both,
        chance=chance,
        index=1 - (first + second - 2 * both) / (first + second - 2 * chance),
    )


# Question 2

# Each variant changes the noise of PRKM, so its M-step is not the one in the book.
NOISE_MODELS = {
    "by variable": dict(
        model=r"Variable $j$ has its own noise variance $\psi_j$, in place of "
        r"$\varepsilon$.",
        task=r"Derive the M-step for $a_j$ and $\psi_j$.",
        objective=r"\sum_j \Big[ N \log \psi_j + \frac{1}{\psi_j} \sum_k D_{kj} \Big]",
        slope=r"\sum_k (a_j H_k - G_{kj}) = 0",
        loading=r"\frac{\sum_k G_{kj}}{\sum_k H_k}",
        noise_slope=r"N / \psi_j - \sum_k D_{kj} / \psi_j^2 = 0",
        noise=r"\psi_j = \frac1N \sum_k D_{kj}",
        name=r"\psi_1, \psi_2",
    ),
    "by cluster": dict(
        model=r"Cluster $k$ has its own noise variance $\varepsilon_k$, in place of "
        r"$\varepsilon$.",
        task=r"Derive the update of $a_j$ with the $\varepsilon_k$ fixed, and then that of "
        r"$\varepsilon_k$ with $a$ fixed.",
        constants=r"The current values are $\varepsilon_1 = 1$ and $\varepsilon_2 = @c$.",
        objective=r"\sum_k \Big[ J N_k \log \varepsilon_k"
        r" + \frac{1}{\varepsilon_k} \sum_j D_{kj} \Big]",
        slope=r"\sum_k (a_j H_k - G_{kj}) / \varepsilon_k = 0",
        loading=r"\frac{\sum_k G_{kj} / \varepsilon_k}{\sum_k H_k / \varepsilon_k}",
        noise_slope=r"J N_k / \varepsilon_k - \sum_j D_{kj} / \varepsilon_k^2 = 0",
        noise=r"\varepsilon_k = \frac{1}{J N_k} \sum_j D_{kj}",
        name=r"\varepsilon_1, \varepsilon_2",
    ),
    "known ratios": dict(
        model=r"The noise variance in cluster $k$ is $c_k \varepsilon$, where "
        r"the constants $c_k > 0$ are known.",
        task=r"Derive the M-step for $a_j$ and $\varepsilon$.",
        constants="The constants are $c_1 = 1$ and $c_2 = @c$.",
        objective=r"NJ \log \varepsilon + \frac{1}{\varepsilon} \sum_{k,j} \frac{D_{kj}}{c_k}",
        slope=r"\sum_k (a_j H_k - G_{kj}) / c_k = 0",
        loading=r"\frac{\sum_k G_{kj} / c_k}{\sum_k H_k / c_k}",
        noise_slope=r"NJ / \varepsilon - \sum_{k,j} D_{kj} / (c_k \varepsilon^2) = 0",
        noise=r"\varepsilon = \frac{1}{NJ} \sum_{k,j} \frac{D_{kj}}{c_k}",
        name=r"\varepsilon",
    ),
    "prior": dict(
        model=r"The vector $a$ has the prior $\mathcal N(0, (\varepsilon / c) I)$, where "
        "$c > 0$ is known, so the M-step adds the log of this density to what it maximises.",
        task=r"Derive the M-step for $a_j$ and $\varepsilon$.",
        constants="The constant is $c = @c$.",
        objective=r"(N + 1) J \log \varepsilon"
        r" + \frac{1}{\varepsilon} \Big[ \sum_{k,j} D_{kj} + c \lVert a \rVert^2 \Big]",
        slope=r"\sum_k (a_j H_k - G_{kj}) + c a_j = 0",
        loading=r"\frac{\sum_k G_{kj}}{c + \sum_k H_k}",
        noise_slope=r"(N + 1) J / \varepsilon"
        r" - (\sum_{k,j} D_{kj} + c \lVert a \rVert^2) / \varepsilon^2 = 0",
        noise=r"\varepsilon = \frac{\sum_{k,j} D_{kj} + c \lVert a \rVert^2}{(N + 1) J}",
        name=r"\varepsilon",
    ),
}


def probabilistic_reduced_k_means(rng: Generator) -> Question:
    model = dict(
        a=rng.permutation([0.6, 0.8]) * rng.choice([2, 3]),
        noise=rng.integers(1, 5),
        weight=rng.integers(2, 9) / 10,
        mu=np.array([-rng.integers(1, 3), rng.integers(1, 3)]),
        row=rng.integers(-5, 6, 2),
        spread=rng.choice(np.arange(1, 10), 2, replace=False),
    )
    variant, c = _pick(rng, NOISE_MODELS), rng.choice([2, 4])
    sums = dict(
        N=rng.integers(2, 7, 2) * 5,
        H=rng.integers(6, 16, 2) * 4,
        G=rng.integers(3, 21, (2, 2)) * 4,
        R=rng.integers(6, 21, (2, 2)) * 10,
    )
    # Sums that real rows could give: E[y²] ≥ 1 on average, and Cauchy-Schwarz with room.
    ensure(sums["H"] > sums["N"])
    ensure(sums["G"] ** 2 < 0.9 * sums["H"][:, None] * sums["R"])
    text = fill(r"""
        In probabilistic reduced K-means (PRKM) with one latent dimension, a row is in cluster
        $k$ with probability $\pi_k$. Its latent position is $y \sim \mathcal N(\mu_k, 1)$, and
        its $J$ variables are $x \sim \mathcal N(ay, \varepsilon I)$, where $a$ is a vector.
        The density of $\mathcal N(m, v)$ is $(2\pi v)^{-1/2} \exp[-(x - m)^2 / (2v)]$.
        """)
    parts = [_e_step(**model), _derive_m_step(variant), _apply_m_step(variant, c, **sums)]
    given = dict(model=model, variant=variant, c=c, sums=sums)
    return Question("PRKM and its EM algorithm", [5, 6], 28, text, parts, given)


def _e_step(
    a: np.ndarray,
    noise: int,
    weight: float,
    mu: np.ndarray,
    row: np.ndarray,
    spread: np.ndarray,
) -> Written:
    length = np.linalg.norm(a)
    t, along = a @ row / length, length**2 + noise
    exponents = (t - length * mu) ** 2 / (2 * along)
    gamma = expit(log(weight / (1 - weight)) - exponents[0] + exponents[1])
    ensure(0.05 < gamma < 0.95 and abs(exponents[0] - exponents[1]) > 0.2)
    return _part(
        r"""
        Let $a = (@a)^\top$, $\varepsilon = @noise$, $\pi_1 = @weight$, $\mu_1 = @mu1$ and
        $\mu_2 = @mu2$, with two clusters. Give the distribution of $x$ in cluster $k$, and its
        variances along $a$ and perpendicular to $a$. Find the responsibility of cluster 1 for
        the row $(@row)^\top$. Could other values of $a$ and $\varepsilon$ make those two
        variances @inside and @outside, in that order?
        """,
        r"""
        In cluster $k$, $x \sim \mathcal N(a\mu_k, aa^\top + \varepsilon I)$. Its variance is
        $\lVert a \rVert^2 + \varepsilon = \boxed{@along}$ along $a$, and
        $\varepsilon = \boxed{@noise}$ perpendicular to it.

        The clusters differ only along $a$. There the row lies at
        $a^\top x / \lVert a \rVert = @t$, and the centres at $@centres$. So the
        responsibilities are proportional to $@weight e^{-@first}$ and $@other e^{-@second}$,
        and the first is $\boxed{@gamma}$.

        @verdict
        """,
        [
            (1, "The mean and the covariance."),
            (1, "Both variances."),
            (3, "One each for the two exponents, the use of the weights, and the result."),
            (1, "The verdict, with its reason."),
        ],
        a=a,
        noise=noise,
        weight=weight,
        other=1 - weight,
        mu1=mu[0],
        mu2=mu[1],
        row=row,
        inside=spread[0],
        outside=spread[1],
        along=along,
        t=t,
        centres=length * mu,
        first=exponents[0],
        second=exponents[1],
        gamma=gamma,
        verdict=(
            rf"**Yes**: take $\varepsilon = {spread[1]}$ and "
            rf"$\lVert a \rVert^2 = {spread[0] - spread[1]}$."
            if spread[0] > spread[1]
            else r"**No**: the variance along $a$ is never less than $\varepsilon$."
        ),
    )


def _derive_m_step(variant: str) -> Written:
    return _part(
        r"""
        Now the model is changed. @model

        The E-step has given the responsibilities $\gamma_{ik}$,
        and the moments $e_{ik} = \mathrm E[y \mid x_i, k]$ and
        $V_{ik} = \mathrm E[y^2 \mid x_i, k]$. Write down the terms of the expected
        complete-data log-likelihood that contain $a$ or the noise. @task Use the sums
        $N_k = \sum_i \gamma_{ik}$, $H_k = \sum_i \gamma_{ik} V_{ik}$,
        $G_{kj} = \sum_i \gamma_{ik} e_{ik} x_{ij}$ and $R_{kj} = \sum_i \gamma_{ik} x_{ij}^2$.
        """,
        r"""
        Given $y$ and $k$, the variables are independent and normal, with means $a_j y$. The
        expectation of $(x_{ij} - a_j y)^2$ is $x_{ij}^2 - 2 a_j e_{ik} x_{ij} + a_j^2 V_{ik}$.
        Weighting it by $\gamma_{ik}$ and summing over the rows gives
        $D_{kj} = R_{kj} - 2 a_j G_{kj} + a_j^2 H_k$. Up to a constant, the M-step maximises
        $-\frac12$ times

        $$@objective.$$

        This is a convex quadratic in $a_j$, whose derivative is zero when $@slope$. The
        derivative in the noise variance changes from negative to positive where
        $@noise_slope$. So, with the new $a$ in $D_{kj}$,

        $$a_j = @loading, \qquad @noise.$$
        """,
        [
            (2, "The expected squared residual; 1 if it has $e_{ik}^2$ in place of $V_{ik}$."),
            (2, "The objective: one for the squares, and one for the logarithms."),
            (2, "One for the derivative in $a_j$, and one for its root."),
            (2, "One for the derivative in the noise variance, and one for its root."),
        ],
        **NOISE_MODELS[variant],
    )


def _apply_m_step(
    variant: str, c: int, N: np.ndarray, H: np.ndarray, G: np.ndarray, R: np.ndarray
) -> Written:
    weights = np.array([1, 1 / c if variant in ("by cluster", "known ratios") else 1])
    a = weights @ G / (weights @ H + (c if variant == "prior" else 0))
    D, J = R - 2 * a * G + a**2 * H[:, None], len(a)
    noise = {
        "by variable": D.sum(axis=0) / N.sum(),
        "by cluster": D.sum(axis=1) / (J * N),
        "known ratios": weights @ D.sum(axis=1) / (J * N.sum()),
        "prior": (D.sum() + c * a @ a) / (J * (N.sum() + 1)),
    }[variant]
    header = ["$k$", "$N_k$", "$H_k$", "$G_{k1}$", "$G_{k2}$", "$R_{k1}$", "$R_{k2}$"]
    return _part(
        """
        Carry out your updates on these sums, for $J = 2$. @constants
        Explain why such a step, after an exact E-step, cannot lower the @target.

        @table
        """,
        r"""
        First $a = (\boxed{@a})^\top$. Then $D_{1j}$ is @first and $D_{2j}$ is @second, so
        $@name = \boxed{@noise}$.

        The ELBO is a lower bound on the log-likelihood, and the E-step makes the two equal.
        The updates do not lower the ELBO, and the new log-likelihood is at least the new
        ELBO. @prior
        """,
        [
            (2, "One for $a$, and one for the noise, by the student's own formulas."),
            (2, "One for equality after the E-step, and one for the two inequalities."),
        ],
        constants=fill(NOISE_MODELS[variant].get("constants", ""), c=c),
        target="log-likelihood" + (" plus the log-prior" if variant == "prior" else ""),
        prior="Add the log-prior to each of these." if variant == "prior" else "",
        table=_table(header, np.column_stack([[1, 2], N, H, G, R])),
        a=a,
        first=D[0],
        second=D[1],
        name=NOISE_MODELS[variant]["name"],
        noise=noise,
    )


# Question 3

SUM_TO_ONE = r"subject to $\sum_k u_{ik} = 1$ for each row"
FREE = "with no constraint on the sum of a row's memberships"
FUZZY_OBJECTIVES = {
    "entropy": dict(
        term=r"u_{ik} d_{ik}^2 + c \, u_{ik} \log u_{ik}",
        constraint=SUM_TO_ONE,
        fixed="$c > 0$ is fixed",
        constants="$c = @c$",
        method=r"Each row is a separate problem, with a Lagrange multiplier $\eta$.",
        slope=r"d_{ik}^2 + c (\log u_{ik} + 1) = \eta",
        solve=r"So $u_{ik}$ is proportional to $\exp(-d_{ik}^2 / c)$, and the constraint gives",
        update=r"\frac{\exp(-d_{ik}^2 / c)}{\sum_l \exp(-d_{il}^2 / c)}",
        curvature=r"c / u_{ik}",
        weight=r"u_{ik}",
        far="the membership of the nearer centre tends to 1, as in K-means",
    ),
    "sizes": dict(
        term=r"\alpha_k^{1-m} u_{ik}^m d_{ik}^2",
        constraint=SUM_TO_ONE,
        fixed=r"$m > 1$ and the cluster sizes $\alpha_k > 0$ are fixed",
        constants=r"the same $m$, $\alpha_1 = 1$ and $\alpha_2 = @c$",
        method=r"Each row is a separate problem, with a Lagrange multiplier $\eta$.",
        slope=r"m (u_{ik} / \alpha_k)^{m-1} d_{ik}^2 = \eta",
        solve=r"So $u_{ik}$ is proportional to $\alpha_k d_{ik}^{-2/(m-1)}$, and the "
        "constraint gives",
        update=r"\frac{\alpha_k d_{ik}^{-2/(m-1)}}{\sum_l \alpha_l d_{il}^{-2/(m-1)}}",
        curvature=r"m (m - 1) \alpha_k^{1-m} u_{ik}^{m-2} d_{ik}^2",
        weight=r"u_{ik}^m",
        far="they do not change either",
    ),
    "possibilistic": dict(
        term=r"u_{ik}^m d_{ik}^2 + c \, (1 - u_{ik})^m",
        constraint=FREE,
        fixed="$m > 1$ and $c > 0$ are fixed",
        constants="the same $m$ and $c = @c$",
        method="No constraint links the memberships, so each is a separate problem.",
        slope=r"m u_{ik}^{m-1} d_{ik}^2 - c m (1 - u_{ik})^{m-1} = 0",
        solve=r"So $(1 - u_{ik}) / u_{ik} = (d_{ik}^2 / c)^{1/(m-1)}$, which gives",
        update=r"\frac{1}{1 + (d_{ik}^2 / c)^{1/(m-1)}}",
        curvature=r"m (m - 1) [u_{ik}^{m-2} d_{ik}^2 + c (1 - u_{ik})^{m-2}]",
        weight=r"u_{ik}^m",
        far="both tend to 0, so an outlier belongs to no cluster",
    ),
    "exponential": dict(
        term=r"u_{ik} d_{ik}^2 + c \, (u_{ik} \log u_{ik} - u_{ik})",
        constraint=FREE,
        fixed="$c > 0$ is fixed",
        constants="$c = @c$",
        method="No constraint links the memberships, so each is a separate problem.",
        slope=r"d_{ik}^2 + c \log u_{ik} = 0",
        solve=r"So $\log u_{ik} = -d_{ik}^2 / c$, which gives",
        update=r"\exp(-d_{ik}^2 / c)",
        curvature=r"c / u_{ik}",
        weight=r"u_{ik}",
        far="both tend to 0, so an outlier belongs to no cluster",
    ),
}


def fuzzy_c_means(rng: Generator) -> Question:
    variant = _pick(rng, FUZZY_OBJECTIVES)
    row = dict(
        d=rng.choice(np.arange(1, 6), 2, replace=False),
        m=rng.integers(2, 4),
        c=rng.integers(2, 5) * (1 if variant == "sizes" else 4),
    )
    heights, threshold = _draw_density(rng)
    runs = dict(
        success=rng.integers(4, 16) / 20,
        good=rng.integers(4, 13) / 10,
        bad=rng.integers(8, 25),
    )
    text = fill(r"""
        Fuzzy c-means (FCM) minimises $\sum_{i,k} u_{ik}^m d_{ik}^2$ over the centres $v_k$ and
        the memberships $u_{ik}$, where $d_{ik} = \lVert x_i - v_k \rVert$ and each row's
        memberships sum to 1. The best memberships are proportional to $d_{ik}^{-2/(m-1)}$.
        """)
    parts = [
        _derive_memberships(variant),
        _apply_memberships(variant, **row),
        _prototypes(heights, threshold),
        _random_starts(**runs),
    ]
    given = dict(variant=variant, row=row, heights=heights, threshold=threshold, runs=runs)
    return Question("Fuzzy c-means and its initialisation", [9, 10], 30, text, parts, given)


def _derive_memberships(variant: str) -> Written:
    return _part(
        r"""
        A variant of FCM minimises

        $$\sum_{i,k} \big[ @term \big]$$

        over the centres and $0 < u_{ik} < 1$, @constraint. Here @fixed, and no row lies on a
        centre. Derive the best memberships for fixed centres, and show that they give a
        minimum. Then derive the best centres for fixed memberships.
        """,
        r"""
        @method At a stationary point, $@slope$. @solve

        $$u_{ik} = @update.$$

        This lies between 0 and 1. Each term has the second derivative $@curvature > 0$, so
        the objective is strictly convex in the memberships, and this is its minimum.

        The gradient in $v_k$ is a positive multiple of $\sum_i @weight (v_k - x_i)$. It is
        zero at the weighted mean $v_k = \sum_i @weight x_i / \sum_i @weight$.
        """,
        [
            (1, "Separate problems, with a multiplier only if there is a constraint."),
            (2, "The derivative in $u_{ik}$; 1 if it has one slip."),
            (2, "The memberships, in terms of the distances and the constants alone."),
            (1, "Convexity."),
            (2, "One for the gradient in $v_k$, and one for the mean with weights $@weight$."),
        ],
        **FUZZY_OBJECTIVES[variant],
    )


def _apply_memberships(variant: str, d: np.ndarray, m: int, c: int) -> Written:
    closeness = d ** (-2 / (m - 1))
    memberships = {
        "entropy": softmax(-(d**2) / c),
        "sizes": [1, c] * closeness / ([1, c] @ closeness),
        "possibilistic": 1 / (1 + (d**2 / c) ** (1 / (m - 1))),
        "exponential": np.exp(-(d**2) / c),
    }[variant]
    ensure(memberships > 0.02)
    return _part(
        """
        There are two centres, and a row lies at distance @first from centre 1 and @second from
        centre 2. Find its memberships in FCM with $m = @m$, and in the variant with
        @constants. What happens to each pair if both distances are multiplied by a very large
        number, as for an outlier?
        """,
        r"""
        FCM gives $\boxed{@ordinary}$, and the variant gives $\boxed{@memberships}$. In FCM
        only the ratio of the distances counts, so the memberships do not change, and do not
        reveal an outlier. In the variant, @far.
        """,
        [(2, "One for each pair of memberships."), (2, "One for each limit, with a reason.")],
        first=d[0],
        second=d[1],
        m=m,
        constants=fill(FUZZY_OBJECTIVES[variant]["constants"], c=c),
        ordinary=closeness / closeness.sum(),
        memberships=memberships,
        far=FUZZY_OBJECTIVES[variant]["far"],
    )


def _draw_density(rng: Generator) -> tuple[np.ndarray, float]:
    """Return heights with four modes, and a threshold that leaves three regions."""
    heights = np.r_[0, rng.choice(np.arange(1, 21), 11, replace=False), 0]
    ensure(len(_persistences(heights)) == 4)
    thresholds = [t for t in np.arange(0.5, 20) if len(_regions(heights, t)) == 3]
    ensure(len(thresholds) > 0)
    return heights, _pick(rng, thresholds)


def _regions(heights: np.ndarray, threshold: float) -> list[np.ndarray]:
    above = np.flatnonzero(heights > threshold)
    return np.split(above, np.flatnonzero(np.diff(above) > 1) + 1)


def _persistences(heights: np.ndarray) -> dict[int, int]:
    """Lower the threshold, and keep each mode's last level as the top of a region."""
    ends = {}
    for level in range(heights.max() - 1, -1, -1):
        for region in _regions(heights, level):
            ends[region[heights[region].argmax()]] = level
    return {mode: heights[mode] - ends[mode] for mode in sorted(ends)}


def _prototypes(heights: np.ndarray, threshold: float) -> Written:
    persistences, regions = _persistences(heights), _regions(heights, threshold)
    ensure(_lead(np.array([*persistences.values()])) > 0)
    weakest = min(persistences, key=persistences.get)
    return _part(
        """
        Cho, Heo and Kim initialise FCM from a kernel density estimate. Here is one, up to a
        constant factor, on a grid along a line.

        @table

        Find the regions above the threshold @threshold, and the prototype of each, which is
        the mean position of its nodes. Find the persistence of every mode, and the three modes
        that persistence chooses. Why can bisection miss a threshold that gives $K$ regions?
        """,
        r"""
        The regions are @regions, with the prototypes $\boxed{@prototypes}$.

        The modes are at $\boxed{@modes}$. A mode's persistence is its height minus the height
        at which its region joins that of a higher mode, and the highest keeps its whole
        height. This gives $\boxed{@persistences}$, so the choice is $\boxed{@chosen}$.

        As the threshold falls, the number of regions rises at each mode and falls at each
        antimode. It is not monotone, so too few regions do not show which way to move.
        """,
        [
            (1, "The regions and their prototypes."),
            (2, "The four persistences; 1 if two are right."),
            (1, "The three modes."),
            (1, "The number of regions is not monotone in the threshold."),
        ],
        table=_table(["position", *range(len(heights))], [["density", *heights]]),
        threshold=threshold,
        regions=", ".join(rf"$\{{{show(region)}\}}$" for region in regions),
        prototypes=[region.mean() for region in regions],
        modes=[*persistences],
        persistences=[*persistences.values()],
        chosen=[mode for mode in persistences if mode != weakest],
    )


def _random_starts(success: float, good: float, bad: int) -> Written:
    needed = log(0.01) / log(1 - success)
    ensure(abs(needed - round(needed)) > 0.05)
    return _part(
        """
        On some data, FCM from random rows reaches the global optimum with probability
        @success, and its centres then have an error of @good. Otherwise it stops at a local
        optimum, with an error of @bad. From the density it always reaches the global optimum.

        Find the ratio of the mean error from random rows to that from the density. How many
        independent random starts are needed to reach the global optimum with probability at
        least 0.99? Does the ratio show that the density gives more accurate centres than the
        best of those starts?
        """,
        r"""
        The random mean is @mean, so the ratio is $\boxed{@ratio}$. We need
        $@failure^n \le 0.01$, or $n \ge @needed$, so $n = \boxed{@starts}$. No. The start with
        the lowest objective then nearly always has the same centres. The ratio measures how
        often, and how badly, a single start fails.
        """,
        [
            (1, "The ratio."),
            (2, "One for the inequality, and one for the number of starts."),
            (1, "No, with the reason."),
        ],
        success=success,
        failure=1 - success,
        good=good,
        bad=bad,
        mean=(mean := success * good + (1 - success) * bad),
        ratio=mean / good,
        needed=needed,
        starts=ceil(needed),
    )


# Question 4

CLUSTERS = np.arange(1, 6)
# These have many tied values, which a normal likelihood would mistake for clusters.
TIED_COLUMNS = ["magnesium", "alcalinity_of_ash", "nonflavanoid_phenols", "ash"]
FALSE_EVIDENCE = {
    "a $t$-test on one of the fitted variables finds a difference between two of the clusters, "
    "with $p < 0.001$": "The clusters were chosen to differ on these very values, but the test "
    "assumes groups that were fixed beforehand. This is double dipping: the test also rejects "
    "for two halves of one population.",
    "every cluster has a mean Jaccard index above 0.9 over bootstrap refits": "Stability shows "
    "that the partition can be repeated. One long cloud is cut in the same place in every "
    "resample, so its parts are stable too.",
    "BIC is much lower for several clusters than for one": "BIC counts the normal components "
    "that the density needs. One skewed or heavy-tailed population needs several, and with "
    "enough rows BIC always divides it.",
    "the dip test rejects unimodality when the rows are projected on the line through two "
    "fitted centres": "The line was chosen to separate these very rows, and the test's "
    "reference samples went through no such search. This is double dipping, and makes the "
    "$p$-value too small.",
}


def choosing_k(rng: Generator) -> Question:
    wines = load_wine(as_frame=True).data.drop(columns=TIED_COLUMNS)
    N, J, Q = rng.integers(14, 18) * 10, rng.integers(5, 7), rng.integers(2, 4)
    X = wines.sample(N, random_state=rng).sample(J, axis=1, random_state=rng)
    X = ((X - X.mean()) / X.std()).to_numpy()
    fits = [PRKM(K, Q, n_init=5, tol=1e-4, random_state=0).fit(X) for K in CLUSTERS]
    bic, icl = np.array([[fit.bic(X), fit.icl(X)] for fit in fits]).T
    # A larger model that fits worse has stopped at a poor local optimum.
    ensure(np.diff([fit.score(X) for fit in fits]) > 0)
    ensure([_lead(values) > max(2, 0.04 * np.ptp(values)) for values in (bic, icl)])
    ensure(1 < CLUSTERS[bic.argmin()] < CLUSTERS[-1])
    text = fill(
        r"""
        PRKM with $Q = @Q$ latent dimensions was fitted to @J standardised chemical
        measurements of $N = @N$ Italian wines. The figure shows
        $\mathrm{BIC} = -2\ell + p \log N$, where $p$ is the number of free parameters, and
        $\mathrm{ICL} = \mathrm{BIC} - 2 \sum_{i,k} \gamma_{ik} \log \gamma_{ik}$.
        The two panels have different scales.
        """,
        N=N,
        J=J,
        Q=Q,
    )
    K, R = rng.integers(1, CLUSTERS[-1]), rng.choice([49, 99, 199])
    # The bootstrap is only supposed, so draw a count that is plausible for this statistic.
    statistic = 2 * N * (fits[K].score(X) - fits[K - 1].score(X))
    exceeding = rng.binomial(R, chi2.sf(statistic, 2 * (Q + 1)))
    parts = [
        _read_criteria(bic, icl),
        _one_more(bic, K, N, Q, exceeding, R),
        _evidence(_pick(rng, FALSE_EVIDENCE)),
    ]
    return Question(
        "How many clusters, if any?",
        [10, 11],
        20,
        text,
        parts,
        given=dict(X=X, fits=fits, K=K, exceeding=exceeding, R=R),
        plot=partial(_plot_criteria, bic, icl),
        alt="Two line charts: BIC and ICL against the number of clusters, from 1 to 5.",
    )


def _plot_criteria(bic: np.ndarray, icl: np.ndarray, figure: Figure) -> None:
    for ax, name, values in zip(figure.subplots(1, 2), ["BIC", "ICL"], [bic, icl], strict=True):
        ax.plot(CLUSTERS, values, "o-", color="black", markersize=4, linewidth=1)
        ax.set(xlabel="clusters, $K$", ylabel=name, xticks=CLUSTERS)
        ax.locator_params(axis="y", nbins=10, steps=[1, 2, 5, 10])
        ax.ticklabel_format(axis="y", useOffset=False)
        ax.yaxis.minorticks_on()
        ax.grid(color="0.75", linewidth=0.5)


def _read_criteria(bic: np.ndarray, icl: np.ndarray) -> Written:
    best, separated = bic.argmin(), icl.argmin()
    entropy = (icl[best] - bic[best]) / 2
    tolerance = max(2, ceil(0.02 * (np.ptp(bic) + np.ptp(icl))))
    ensure(entropy > 2 * tolerance and separated <= best)
    if separated == best:
        verdict = "They agree, so the components are distinct enough to be reported as groups."
    elif separated == 0:
        verdict = "The density needs several components, but they overlap too much to be "
        verdict += "reported as separate groups."
    else:
        verdict = f"The density needs {best + 1} components, but some overlap, and only "
        verdict += f"{separated + 1} groups are well separated."
    return _part(
        r"""
        Which $K$ does each criterion choose? At BIC's choice, estimate from the figure the
        entropy $-\sum_{i,k} \gamma_{ik} \log \gamma_{ik}$. If every wine were either certain
        or split evenly between two clusters, how many would be split? Say what each criterion
        measures, and what the two choices together tell you about these wines.
        """,
        r"""
        Lower is better, so BIC chooses $K = \boxed{@best}$ and ICL chooses
        $K = \boxed{@separated}$. At $K = @best$, BIC is $\boxed{@bic}$ and ICL is
        $\boxed{@icl}$. The entropy is half the difference, about $\boxed{@entropy}$. A split
        row has the entropy $\log 2$, so this equals about $\boxed{@split}$ split wines.

        BIC estimates how many normal components the density needs. ICL also penalises
        uncertain assignments, so it counts well separated groups. @verdict
        """,
        [
            (2, "One for each choice."),
            (2, "One for the entropy, within @tolerance, and one for dividing by $\\log 2$."),
            (2, "One for what BIC measures, and one for ICL."),
            (1, "A conclusion that follows from the two choices."),
        ],
        best=best + 1,
        separated=separated + 1,
        bic=round(bic[best]),
        icl=round(icl[best]),
        entropy=round(entropy),
        split=round(entropy / log(2)),
        tolerance=tolerance,
        verdict=verdict,
    )


def _one_more(bic: np.ndarray, K: int, N: int, Q: int, exceeding: int, R: int) -> Written:
    change = round(bic[K] - bic[K - 1], 1)
    statistic, p = (Q + 1) * log(N) - change, (1 + exceeding) / (1 + R)
    ensure(abs(change) >= 1 and statistic >= 1 and abs(p - 0.05) > 0.004)
    return _part(
        r"""
        From $K = @K$ to $K = @next$, BIC @moves by @size. How many free parameters does the new
        cluster add? Find the likelihood-ratio statistic $2(\ell_@next - \ell_@K)$, and say why
        it should not be compared with a $\chi^2$ distribution.

        Suppose that a parametric bootstrap draws @R tables, and that the statistic is at least
        as large in @exceeding of them. From which model are the tables drawn? Find the
        $p$-value, and decide at the level 0.05.
        """,
        r"""
        It adds a weight and a latent mean, or $Q + 1 = \boxed{@added}$ parameters. So the
        statistic is $@added \log @N @sign @size = \boxed{@statistic}$. Under the null
        hypothesis the new weight is 0, on the boundary of the parameter space, and the new
        centre is not identifiable. The regularity conditions of the $\chi^2$ limit fail.

        The tables are drawn from the fitted model with $K = @K$. The data count as one
        more table, so $p = (1 + @exceeding) / (1 + @R) = \boxed{@p}$. We **@decision**
        $K = @K$ in favour of $K = @next$.
        """,
        [
            (2, "One for the parameters, and one for the statistic."),
            (1, "The boundary, or the lack of identifiability."),
            (1, "The fitted model with $K = @K$."),
            (2, "One for the $p$-value, and one for the decision."),
        ],
        K=K,
        next=K + 1,
        moves="rises" if change > 0 else "falls",
        sign="-" if change > 0 else "+",
        size=abs(change),
        R=R,
        exceeding=exceeding,
        added=Q + 1,
        N=N,
        statistic=statistic,
        p=p,
        decision="reject" if p < 0.05 else "do not reject",
    )


def _evidence(claim: str) -> Written:
    return _part(
        """
        A colleague clusters another table, and says that it must hold separate groups, because
        @claim. Explain why this does not follow. Describe a valid test of whether there are
        clusters, and state its null hypothesis.
        """,
        """
        @reason

        Take as the null hypothesis one unimodal population. Draw reference tables from such a
        population, repeat the whole analysis on each, including the search for clusters, and
        compare a statistic of separation with that of the data. Or choose a direction on half
        of the rows, and apply the dip test to the other half. Accept SigClust, with its null
        hypothesis of one normal population.
        """,
        [
            (2, "Why one population can give this result; 1 for only naming the fault."),
            (2, "One for the null hypothesis, and one for a test that allows for the search."),
        ],
        claim=claim,
        reason=FALSE_EVIDENCE[claim],
    )


# Question 5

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
    pair = list(_pick(rng, combinations(range(N_ITEMS), 2)))
    text = fill(
        """
        Latent class models were fitted by EM to five yes-or-no items, for $N = @N$ adults from
        the American health survey NHANES. The first table compares the models.

        @fit

        The second gives the weights, and the probabilities of yes, for two classes.

        @profile
        """,
        N=len(answers),
        fit=_table_of_fit(fits, len(answers)),
        profile=_table(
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
    return _table(["classes, $K$", r"$\ell$", "AIC", "BIC", "smallest weight"], rows)


def _choose_classes(fits: list[tuple], N: int) -> Written:
    _, p, aic, bic = _criteria(fits, N)
    ensure(_lead(aic) >= 2 and _lead(bic) >= 2)
    return _part(
        r"""
        Count the free parameters $p$ for two and for three classes, and complete the first
        table, where $\mathrm{AIC} = -2\ell + 2p$ and $\mathrm{BIC} = -2\ell + p \log N$. Which
        $K$ does each choose? Why can six classes not be identified from these items, however
        many people answer?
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
    return _part(
        """
        Use the model with two classes. A person's answers are @said. The other two are missing
        at random. Find the responsibility of class 1, and explain your treatment of the
        missing answers. Find the probability that the answer to *@missing* would be yes.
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
        said=", ".join(f"{answer} to *{item}*" for item, answer in said),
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
    return _part(
        r"""
        Here are the answers to *@first* and *@second*, in that order, with the counts that the
        model with two classes expects.

        @table

        Find the other two expected counts from the second table, and the statistic
        $\sum (O - E)^2 / E$. Take a value above 4 as a sign of misfit. Which assumption does
        this check, and what do you conclude? How does a failure of that assumption affect the
        $K$ that BIC chooses?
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
        table=_table(header, rows),
        both=expected[0],
        one=expected[1],
        residual=round(residual, 2),
        verdict=(
            "It **fails**: two classes do not explain the association of these items."
            if residual > 4
            else "This pair **fits**, although other pairs may not."
        ),
    )


# Question 6

MECHANISMS = {
    "MCAR": "does not depend on any value, so the mechanism can be ignored",
    "MAR": "depends only on an observed value, so the mechanism can be ignored",
    "MNAR": "depends on that value itself, so ignoring the mechanism biases the fit",
}
CAUSES = {
    "a fault destroys a random tenth of its readings": "MCAR",
    "a technician measures it only on days that are chosen at random": "MCAR",
    "it is usually not measured when the recorded $x_1$ is high": "MAR",
    "it is measured for all rows with a low $x_1$, and a random half of the others": "MAR",
    "its instrument often gives no reading when the true value is high": "MNAR",
    "its readings below a detection limit are left blank": "MNAR",
}
SHAPES = {
    "two long clusters cross at a common centre, like an X": (
        "MPPCA",
        "Clusters with a shared covariance can differ only in their centres, but MPPCA gives "
        "each its own axes.",
    ),
    "a small, tight cluster lies at the centre of a wide one": (
        "MPPCA",
        "Clusters with a shared covariance can differ only in their centres, but MPPCA gives "
        "each its own variances.",
    ),
    "the clusters have the same shape, their centres lie in a plane, and each has few rows": (
        "PRKM",
        "Its shared covariance is right, and is estimated from all the rows. The further "
        "parameters of MPPCA would only overfit.",
    ),
    "the clusters have the same shape, and one plot must show how all of them differ": (
        "PRKM",
        "Its clusters differ only within one common subspace. In MPPCA each has its own.",
    ),
}


def extensions(rng: Generator) -> Question:
    sizes = dict(J=rng.integers(8, 31), Q=rng.integers(2, 4), K=rng.integers(4, 7))
    gap = dict(
        weight=rng.integers(2, 9) / 10,
        centres=np.array([[0, rng.integers(0, 6)], [rng.integers(2, 7), rng.integers(8, 16)]]),
        variances=np.array([rng.choice([2, 4]), rng.integers(5, 10)]),
        covariance=rng.choice([-3, -2, -1, 1, 2, 3]),
        x=rng.integers(1, 6),
    )
    small, middle = rng.integers(1, 4), rng.integers(15, 41)
    prior = dict(
        counts=np.array([small, middle, rng.choice([100, 120, 150]) - small - middle]),
        alpha=rng.integers(3, 10),
        floor=rng.choice([0.15, 0.2, 0.25]),
    )
    parts = [
        _relatives(_pick(rng, SHAPES), **sizes),
        _missing_value(_pick(rng, CAUSES), **gap),
        _prior_on_weights(**prior),
    ]
    text = "The three parts are independent."
    given = dict(sizes=sizes, gap=gap, prior=prior)
    return Question(
        "Other covariances, missing values, priors", [8, 13, 14], 22, text, parts, given
    )


def _relatives(shape: str, J: int, Q: int, K: int) -> Written:
    shared = J * Q - Q * (Q - 1) // 2 + 1
    return _part(
        r"""
        PRKM has one covariance $AA^\top + \varepsilon I$, where $A$ is $J \times Q$. A mixture
        of probabilistic PCA (MPPCA) has one of that form for each cluster. Count the free
        parameters in the covariances of each model, for $J = @J$, $Q = @Q$ and $K = @K$. Which
        model would you use if @shape, and why?
        """,
        r"""
        Rotating the latent space leaves $AA^\top$ unchanged, which removes $Q(Q - 1)/2$
        parameters. So PRKM has $JQ - Q(Q - 1)/2 + 1 = \boxed{@shared}$, and MPPCA has $K$
        times as many, $\boxed{@separate}$. Use **@model**. @reason
        """,
        [
            (2, "Both counts; 1 if only the rotation is forgotten."),
            (2, "The model, with a reason; nothing for the name alone."),
        ],
        J=J,
        Q=Q,
        K=K,
        shape=shape,
        shared=shared,
        separate=K * shared,
        model=SHAPES[shape][0],
        reason=SHAPES[shape][1],
    )


def _missing_value(
    cause: str,
    weight: float,
    centres: np.ndarray,
    variances: np.ndarray,
    covariance: int,
    x: int,
) -> Written:
    exponents = (x - centres[:, 0]) ** 2 / (2 * variances[0])
    gamma = softmax(np.log([weight, 1 - weight]) - exponents)
    ensure(gamma > 0.1)
    ensure(exponents[0] != exponents[1] and exponents.all())
    means = centres[:, 1] + covariance / variances[0] * (x - centres[:, 0])
    ensure(abs(means[0] - means[1]) >= 2)
    return _part(
        r"""
        Two normal clusters have the weights @weight and @other, and the centres $(@first)$ and
        $(@second)$. In both, $x_1$ and $x_2$ have the variances $M_{11} = @M11$ and
        $M_{22} = @M22$, and the covariance $M_{12} = @M12$. Given $x_1$, the mean of $x_2$ in
        cluster $k$ is $m_{k2} + (M_{12} / M_{11})(x_1 - m_{k1})$, where $m_k$ is the centre.

        A row has $x_1 = @x$, and its $x_2$ is missing completely at random. Find its
        responsibilities, and the expectation of its $x_2$. What goes wrong if we fill in such
        expectations and refit as if they were observed?

        In another study, $x_2$ is sometimes missing because @cause. Name this mechanism, and
        say whether maximum likelihood may ignore it.
        """,
        r"""
        The responsibilities use the density of $x_1$ alone. They are proportional to
        $@weight e^{-@e1}$ and $@other e^{-@e2}$, which gives $\boxed{@gamma}$. The conditional
        means are $\boxed{@means}$, and their weighted mean is $\boxed{@imputed}$.

        Filled-in values lack the conditional variance, which EM adds back, so the refit
        underestimates the variances. (They can also fall between the clusters.) The mechanism
        is **@mechanism**: the chance that a value is missing @reason.
        """,
        [
            (2, "One for using the density of $x_1$ alone, and one for the responsibilities."),
            (2, "One for the conditional means, and one for their weighted mean."),
            (1, "The variance is underestimated, or values fall between the clusters."),
            (2, "One for the mechanism, and one for whether it can be ignored."),
        ],
        weight=weight,
        other=1 - weight,
        first=centres[0],
        second=centres[1],
        M11=variances[0],
        M22=variances[1],
        M12=covariance,
        x=x,
        cause=cause,
        e1=exponents[0],
        e2=exponents[1],
        gamma=gamma,
        means=means,
        imputed=gamma @ means,
        mechanism=CAUSES[cause],
        reason=MECHANISMS[CAUSES[cause]],
    )


def _prior_on_weights(counts: np.ndarray, alpha: int, floor: float) -> Written:
    N, K = counts.sum(), len(counts)
    return _part(
        r"""
        To prevent empty clusters, the weights get the Dirichlet prior
        $p(\pi) \propto \prod_k \pi_k^{\alpha - 1}$. An E-step gives three clusters the sizes
        $N_k = @counts$. Say what the M-step for the weights now maximises, and find the new
        weights for $\alpha = @alpha$. Which $\alpha$ would make the smallest weight @floor?
        Give one way in which so strong a prior can do harm.
        """,
        r"""
        It maximises $\sum_k (N_k + \alpha - 1) \log \pi_k$ subject to $\sum_k \pi_k = 1$, so
        $\pi_k = (N_k + \alpha - 1) / (N + 3(\alpha - 1))$. This gives $\boxed{@weights}$.
        Setting $\pi_1 = @floor$ gives $\alpha = \boxed{@needed}$.

        If the true sizes are unequal, the prior can split a large cluster. It also removes
        the empty cluster that would have warned of too large a $K$, or of a failed fit.
        """,
        [
            (3, "One each for the objective, the formula for its maximum, and the weights."),
            (1, r"The value of $\alpha$."),
            (1, "Either harm."),
        ],
        counts=counts,
        alpha=alpha,
        floor=floor,
        weights=(counts + alpha - 1) / (N + K * (alpha - 1)),
        needed=1 + (floor * N - counts[0]) / (1 - K * floor),
    )


QUESTIONS = [
    subspaces,
    probabilistic_reduced_k_means,
    fuzzy_c_means,
    choosing_k,
    latent_classes,
    extensions,
]
