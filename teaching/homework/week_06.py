"""Fitting the model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill


@problem(
    "The ELBO and the KL divergence",
    r"""
    Take a mixture of normal distributions on a line, each with its own variance, and any
    distributions $q_i$ over the rows' clusters. Find the evidence lower bound (ELBO),

    $$\mathcal L(q, \theta) = \sum_{i,k} q_i(k) \log
    \frac{\pi_k \, \mathcal N(x_i; m_k, \sigma_k^2)}{q_i(k)},$$

    and the Kullback-Leibler (KL) divergence of $q_i$ from the posterior, summed over the rows:
    $\sum_i \operatorname{KL}\big(q_i(k) \,\Vert\, p(k \mid x_i)\big)$.

    The variances may be equal or unequal. Some $q_i(k)$ may be exactly 0: take $0 \log 0 = 0$.
    A row may be so far from every mean that all its densities round to 0, and both results
    must still be finite.
    """,
    example=(
        "x = np.array([0.0]); q = np.array([[0.8, 0.2]]); weights = np.array([0.5, 0.5]); "
        "means = np.array([-1.0, 1]); variances = np.array([1.0, 1])",
        "(-1.612, 0.193)",
    ),
    wrong={
        "the entropy is forgotten": (" - xlogy(q, q).sum()", ""),
        "0 log 0 is not a number": ("xlogy(q, q)", "(q * np.log(q))"),
        "variances are standard deviations": ("np.sqrt(variances)", "variances"),
        "densities underflow": ("logsumexp(joint, axis=1)", "np.log(np.exp(joint).sum(1))"),
    },
)
def elbo_and_kl(
    x: np.ndarray, q: np.ndarray, weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[float, float]:
    """Return the pair (ELBO, KL). x has length N, q is N x K, and the rest have length K."""
    from scipy.special import logsumexp, xlogy
    from scipy.stats import norm

    joint = np.log(weights) + norm.logpdf(x[:, None], means, np.sqrt(variances))
    bound = (q * joint).sum() - xlogy(q, q).sum()
    return bound, logsumexp(joint, axis=1).sum() - bound


@elbo_and_kl.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    x, q = rng.normal(size=11), rng.dirichlet(np.ones(3), 11)
    weights, means = rng.dirichlet(np.full(3, 4)), rng.normal(size=3)
    theta = weights, means, rng.uniform(0.3, 3, 3)
    yield "every variance is 1", (x, q, weights, means, np.ones(3))
    yield "unequal variances", (x, q, *theta)
    yield "some q_i(k) are 0", (x, np.eye(3)[rng.integers(3, size=11)], *theta)
    yield "a row far from every mean", (np.append(x[1:], rng.uniform(90, 99)), q, *theta)


def stop_early_and_late(table: pd.DataFrame, start: list[float]) -> dict:
    x = table.iloc[:, 0].to_numpy()
    x = (x[:, None] - x.mean()) / x.std()
    weights, means, variance = np.full(2, 0.5), np.array(start), 1.0
    joints, path = [], []
    for _ in range(501):
        densities = np.exp(-((x - means) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        joints.append(weights * densities)
        path.append(weights[0])
        gamma = joints[-1] / joints[-1].sum(axis=1, keepdims=True)
        weights = gamma.mean(axis=0)
        means = (gamma * x).mean(axis=0) / weights
        variance = (gamma * (x - means) ** 2).sum() / len(x)

    joints = np.array(joints)  # by iteration, row and cluster
    gamma = joints / joints.sum(axis=2, keepdims=True)
    likelihood = np.log(joints.sum(axis=2)).sum(axis=1)
    gains = np.diff(likelihood) / len(x)
    stop = np.argmax(gains < 0.001) + 1
    return {
        "elbo": (gamma[0] * np.log(joints[1] / gamma[0])).sum(),
        "early_weight": path[stop],
        "late_weight": path[-1],
        "stop": stop,
        "gains": gains,
        "missed": likelihood[-1] - likelihood[stop],
        "moved": (gamma[stop].argmax(axis=1) != gamma[-1].argmax(axis=1)).sum(),
    }


def analysis(rng: np.random.Generator) -> Analysis:
    wine = load_wine(as_frame=True).data
    table = wine[[rng.choice(wine.columns)]].sample(150, random_state=rng, ignore_index=True)
    start = [-int(rng.integers(2, 13)) / 10, int(rng.integers(2, 13)) / 10]
    found = stop_early_and_late(table, start)
    ensure(abs(found["gains"] - 0.001) > 2e-5)
    ensure(found["gains"][-100] < 1e-10)
    ensure(abs(found["early_weight"] - 0.5) > 0.003)  # or the initial weight would earn a mark
    ensure(0.1 < found["late_weight"] < 0.9)
    statement = fill(
        r"""
        The table holds one chemical measurement, `@column`, of 150 Italian wines (Forina's
        wine data, from scikit-learn). Standardise it, with $N$ in the variance (`ddof=0`).

        Fit two normal clusters with **one shared variance** by EM. The initial values
        $\theta^{(0)}$ are weights of 0.5, means $m_1 = @first$ and $m_2 = @second$, and
        variance 1. Iteration $t$ is an E-step at $\theta^{(t-1)}$, and then an M-step that
        gives $\theta^{(t)}$. The M-step's variance is
        $\frac1N \sum_{i,k} \gamma_{ik} (x_i - m_k)^2$, with the new means. Run 500 iterations.

        A colleague stops early, at the first $t$ with
        $\ell(\theta^{(t)}) - \ell(\theta^{(t-1)}) < 0.001 N$, and reports $\theta^{(t)}$.
        Here $\ell$ is the log-likelihood, summed over the rows.
        """,
        column=table.columns[0],
        first=start[0],
        second=start[1],
    )
    elbo = r"Problem 1's ELBO $\mathcal L(q, \theta^{(1)})$, with $q$ from the first E-step."
    early = (
        r"The colleague's $\pi_1$, the weight of the cluster whose initial mean is negative."
    )
    numbers = [
        Number("elbo", elbo, found["elbo"], 0.01),
        Number("early_weight", early, found["early_weight"]),
        Number("late_weight", r"$\pi_1$ after 500 iterations.", found["late_weight"]),
    ]
    return Analysis(
        "When should EM stop?",
        statement,
        table,
        numbers,
        interpret(found),
        stop_early_and_late,
        {"start": start},
    )


def interpret(found: dict) -> Written:
    change = abs(found["late_weight"] - found["early_weight"])
    is_harmless = change < 0.02 and found["moved"] <= 2
    ensure(is_harmless or (change > 0.05 and found["moved"] >= 15))
    verdict = "did little harm" if is_harmless else "changed the result"
    answer = fill(
        r"""
        The colleague stops at iteration @stop, with $\pi_1 = @early_weight$ against
        @late_weight at the end. The log-likelihood has @missed still to gain, and the cluster
        changes for @moved of the 150 wines. So stopping early **@verdict** here.

        A small gain does not show that the maximum is near. When the clusters overlap much, the
        fraction of missing information is close to 1, and EM takes many small steps, which can
        add up to a large change. I would use a much smaller tolerance, and check that the
        parameters have stopped changing.
        """,
        verdict=verdict,
        **found,
    )
    return Written(
        "Did stopping early matter here? Compare the two fits by their weights, their "
        "log-likelihoods, and the number of wines whose most probable cluster differs. Why "
        "can a small gain be a poor sign of convergence, and what would you do in practice? "
        "Write four to six sentences.",
        answer,
        [
            (1, "Compares the weights, the log-likelihoods and the labels, with numbers."),
            (1, f"Concludes that stopping early {verdict}."),
            (1, "Explains EM's small steps by missing information or a flat likelihood."),
            (1, "Proposes a sound check, such as a smaller tolerance or a plot of the path."),
        ],
    )


QUESTION = r"""
    Each row is measured with an error of known variance $s_i$. Row $i$ is in cluster $k$ with
    probability $\pi_k$. Its true value is then $y \sim \mathcal N(\mu_k, \omega)$, and we
    observe $x_i \sim \mathcal N(y, s_i)$. All are single numbers, and $y$ and $k$ are latent.

    **(a)** Derive the E-step: the responsibility $\gamma_{ik}$, and the mean $e_{ik}$ and
    variance $c_i$ of $y$ given $x_i$ and $k$. You may use Gaussian conditioning.

    **(b)** Write down the terms of the expected complete-data log-likelihood that contain the
    $\mu_k$ or $\omega$. Derive the M-step for them, and show that it is a maximum.

    **(c)** Take one cluster, with $\mu = @mu$ and $\omega = @omega$, and two rows, with
    $x = (@x)$ and $s = (@s)$. Find $\mu$ and $\omega$ after one iteration.
    """
ANSWER = r"""
    **(a)** In cluster $k$, $x_i$ is $y$ plus an independent error. So the two are jointly
    normal, both with mean $\mu_k$, and $\operatorname{Var} x_i = \omega + s_i$ and
    $\operatorname{Cov}(y, x_i) = \omega$. Bayes' rule and Gaussian conditioning give

    $$\gamma_{ik} = \frac{\pi_k \, \mathcal N(x_i; \mu_k, \omega + s_i)}
    {\sum_l \pi_l \, \mathcal N(x_i; \mu_l, \omega + s_i)},$$

    $$e_{ik} = \mu_k + \frac{\omega}{\omega + s_i} (x_i - \mu_k), \qquad
    c_i = \omega - \frac{\omega^2}{\omega + s_i} = \frac{\omega s_i}{\omega + s_i}.$$

    **(b)** The joint density is $\pi_k \, \mathcal N(y; \mu_k, \omega) \,
    \mathcal N(x_i; y, s_i)$, and only its middle factor contains $\mu_k$ or $\omega$. Hold the
    results of (a) fixed. Then $\mathrm E[(y - \mu_k)^2] = (e_{ik} - \mu_k)^2 + c_i$, and
    $\sum_{i,k} \gamma_{ik} = N$, so

    $$\mathcal F = -\frac N2 \log \omega - \frac{D}{2\omega} + \text{constant}, \qquad
    D = \sum_{i,k} \gamma_{ik} \big[ (e_{ik} - \mu_k)^2 + c_i \big].$$

    $D$ is a convex quadratic in $\mu_k$, with derivative
    $-2 \sum_i \gamma_{ik} (e_{ik} - \mu_k)$. So for every $\omega$, $\mathcal F$ is greatest at
    $\mu_k = \sum_i \gamma_{ik} e_{ik} / \sum_i \gamma_{ik}$. With these new means in $D$,
    $\partial \mathcal F / \partial \omega = (D - N\omega) / (2\omega^2)$. This changes from
    positive to negative at $\omega = D / N$, which is therefore the maximum.

    **(c)** Both responsibilities are 1, $e = (@e)$ and $c = (@c)$. The new values are
    $\mu = @new_mu$ and $\omega = @new_omega$.
    """


def derivation(rng: np.random.Generator) -> Written:
    mu, omega = rng.integers(1, 6, 2)
    x, s = rng.choice(13, 2, replace=False), rng.choice(np.arange(1, 7), 2, replace=False)
    ensure(x != mu)
    e, c = mu + omega / (omega + s) * (x - mu), omega * s / (omega + s)
    return Written(
        fill(QUESTION, mu=mu, omega=omega, x=x, s=s),
        fill(ANSWER, e=e, c=c, new_mu=e.mean(), new_omega=e.var() + c.mean()),
        [
            (1, r"The responsibilities, with the variance $\omega + s_i$."),
            (1, "The posterior mean and variance of $y$."),
            (1, "The expected complete-data log-likelihood, including $c_i$."),
            (1, "Both updates, with a reason why they give a maximum."),
            (1, "Both numbers in (c)."),
        ],
    )
