"""Derive EM for a mixture whose components the key draws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import comb, factorial

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import fixed, markdown_table, part, with_variant
from teaching.questions import Written, fill


class Component(NamedTuple):
    """A distribution whose log-density has the derivative (u - λv) / ``divisor`` in λ.

    The strings after ``meaning`` are TeX. ``terms`` is the log-density less its constants.
    """

    story: str
    meaning: str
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
        meaning="the mean number of faults in a unit of length",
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
        meaning="the mean response to a unit dose",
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
        meaning="the variance after a unit of time",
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
        story="the time $x_i$ that a shop takes to serve a known number $t_i$ of customers",
        meaning="the rate of service",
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
        meaning="the probability of a win",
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
        meaning="a positive shape parameter",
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
    return with_variant(_em_algorithm, rng, str(rng.choice(list(COMPONENTS))))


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
        Row $i$ of a table holds @story. The $N$ rows are independent. Each comes from one of
        $K$ components, with the weights $\pi_k$. In component $k$, $\lambda_k$ is @meaning, and

        $$
        p(x_i \mid k) = @density.
        $$

        We estimate $\theta = (\pi_1, \dots, \pi_K, \lambda_1, \dots, \lambda_K)$ by the EM
        algorithm. Here are four rows, and the responsibilities $\gamma_{i1}$ of component 1
        when $K = 2$, $\pi_1 = @weight$, $\lambda_1 = @first$ and $\lambda_2 = @second$.

        @table
        """
    rows = [["$x_i$", *x], ["$t_i$", *t], [r"$\gamma_{i1}$", *fixed(gamma[:-1], 2), "?"]]
    shown = {"weight": weight, **component._asdict()}
    table = markdown_table(["row $i$", 1, 2, 3, 4], rows)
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
    return part(
        r"""
        Find the missing responsibility, to two decimals. Find also $\log p(x_4)$, the
        contribution of row 4 to the log-likelihood $\ell$.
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
        densities=" and ".join(fixed(densities, 5)),
        joint=" and ".join(fixed(joint, 5)),
        total=f"{joint.sum():.5f}",
        gamma=f"{joint[0] / joint.sum():.2f}",
        ell=np.log(joint.sum()),
    )


def _m_step(component: Component, x: np.ndarray, t: np.ndarray, gamma: np.ndarray) -> Written:
    top, bottom = (gamma @ values for values in component.compute_u_and_v(x, t))
    return part(
        r"""
        For general $N$ and $K$, write down this model's expected complete-data log-likelihood.
        Derive the M-step for $\pi_k$ and for $\lambda_k$, and show that your $\lambda_k$ gives
        a maximum.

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
    return part(
        r"""
        Give each row a distribution $q_i$ over the components. The evidence lower bound is
        $\mathcal L(q, \theta) = \sum_{i,k} q_i(k) \log [\pi_k \, p(x_i \mid k) / q_i(k)]$.
        Show that $\ell(\theta) - \mathcal L(q, \theta)$ is a sum of Kullback-Leibler (KL)
        divergences, one for each row. Compute the divergence of row 4 when $q_4 = (@q)$, with
        the responsibilities of part (a).

        Use this sum to prove that an iteration of EM cannot lower $\ell$. You may assume that a
        KL divergence is never negative.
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
            (1, r"The E-step makes $\mathcal L$ equal to $\ell$."),
            (1, r"The M-step does not lower $\mathcal L$."),
            (1, r"The new $\ell$ is at least the new $\mathcal L$."),
        ],
        q=[q, 1 - q],
        gamma=[gamma, 1 - gamma],
        divergence=q * np.log(q / gamma) + (1 - q) * np.log((1 - q) / (1 - gamma)),
    )
