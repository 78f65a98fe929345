"""Derive the M-step of a variant of PRKM."""

from math import log

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import markdown_table, part, pick
from teaching.questions import Written, fill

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
        "$c > 0$ is known. The M-step adds the logarithm of this density to its objective.",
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
    variant, c = pick(rng, NOISE_MODELS), rng.choice([2, 4])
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
    return part(
        r"""
        Let $a = (@a)^\top$, $\varepsilon = @noise$, $\pi_1 = @weight$, $\mu_1 = @mu1$ and
        $\mu_2 = @mu2$, with two clusters. Give the distribution of $x$ in cluster $k$, with $y$
        integrated out, and its variances along $a$ and perpendicular to $a$. Find the
        responsibility of cluster 1 for the row $(@row)^\top$.

        With other values of $a$ and $\varepsilon$, could a cluster have the variance @inside
        along $a$ and @outside perpendicular to $a$? Explain.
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
            (1, "Both exponents. A term that they share may be added or left out."),
            (2, "One for using the weights, and one for the responsibility."),
            (1, "Yes or no, with the reason."),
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
    return part(
        r"""
        Now the model is changed. @model

        For the rows $x_1, \dots, x_N$, the E-step has given the responsibilities $\gamma_{ik}$,
        and the moments $e_{ik} = \mathrm E[y \mid x_i, k]$ and
        $V_{ik} = \mathrm E[y^2 \mid x_i, k]$. Define $N_k = \sum_i \gamma_{ik}$,
        $H_k = \sum_i \gamma_{ik} V_{ik}$, $G_{kj} = \sum_i \gamma_{ik} e_{ik} x_{ij}$ and
        $R_{kj} = \sum_i \gamma_{ik} x_{ij}^2$.

        Using these sums, write down the terms of the M-step's objective that contain $a$ or a
        noise variance. @task
        """,
        r"""
        Given $y$ and $k$, the variables are independent and normal, with means $a_j y$. The
        expectation of $(x_{ij} - a_j y)^2$ is $x_{ij}^2 - 2 a_j e_{ik} x_{ij} + a_j^2 V_{ik}$.
        Weighting it by $\gamma_{ik}$ and summing over the rows gives
        $D_{kj} = R_{kj} - 2 a_j G_{kj} + a_j^2 H_k$. Up to a constant, the M-step maximises
        $-\frac12$ times

        $$@objective.$$

        So it minimises this expression, a convex quadratic in $a_j$ whose derivative is zero
        when $@slope$. The derivative in the noise variance changes from negative to positive
        where $@noise_slope$. So, with the new $a$ in $D_{kj}$,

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
    return part(
        """
        Apply your updates from part (b) to the sums in the table, where $J = 2$. @constants
        Explain why these updates, after an exact E-step, cannot lower the @target.

        @table
        """,
        r"""
        First $a = (\boxed{@a})^\top$. Then $(D_{11}, D_{12}) = (@first)$ and
        $(D_{21}, D_{22}) = (@second)$, so $@name = \boxed{@noise}$.

        The evidence lower bound (ELBO) is never above the log-likelihood, and the E-step makes
        the two equal. The updates do not lower the ELBO, and the new log-likelihood is at least
        the new ELBO. @prior
        """,
        [
            (2, "One for $a$, and one for the noise, by the student's own formulas."),
            (1, "The E-step makes the ELBO equal to the log-likelihood."),
            (1, "The updates do not lower the ELBO, which remains a lower bound."),
        ],
        constants=fill(NOISE_MODELS[variant].get("constants", ""), c=c),
        target="log-likelihood" + (" plus the log-prior" if variant == "prior" else ""),
        prior="Add the log-prior to each of these." if variant == "prior" else "",
        table=markdown_table(header, np.column_stack([[1, 2], N, H, G, R])),
        a=a,
        first=D[0],
        second=D[1],
        name=NOISE_MODELS[variant]["name"],
        noise=noise,
    )
