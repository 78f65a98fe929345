"""Compare the axes of PCA, RKM and FKM, and two methods by paired differences."""

import numpy as np
from scipy.special import expit

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import fixed, margin, markdown_table, part, with_variant
from teaching.questions import Written, show

T_QUANTILE = 2.776  # for a 95% interval, with four degrees of freedom


def choice_of_axes(rng: np.random.Generator) -> Question:
    verdict = str(rng.choice(["PRKM", "RKM", "neither"]))
    return with_variant(_choice_of_axes, rng, verdict)


def _choice_of_axes(rng: np.random.Generator, verdict: str) -> Question:
    S, W = rng.choice(10, 3, replace=False), 1 + rng.choice(15, 3, replace=False)
    model = {
        "A": rng.choice([-2, -1, 1, 2, 3], 2, replace=False),
        "noise": rng.integers(1, 6),
        "weight": rng.choice([0.2, 0.4, 0.6, 0.8]),
        "x": rng.integers(-4, 5, 2),
    }
    leads = rng.normal(rng.uniform(-0.1, 0.1), 0.04, 5)
    scores = (rng.uniform(0.3, 0.8, 5) + np.outer([0.5, -0.5], leads)).round(2)
    return Question(
        "Clusters in a subspace",
        weeks=[4, 5, 7],
        minutes=18,
        text="The three parts are independent of each other.",
        parts=[_three_axes(S, W), _responsibility(**model), _paired(scores, verdict)],
        given={"S": S, "W": W, "scores": scores, **model},
    )


def _three_axes(S: np.ndarray, W: np.ndarray) -> Written:
    T = S + W
    ensure(margin(T) > 0 and T.argmax() != S.argmax())
    return part(
        r"""
        Centred data in three variables are partitioned into four clusters. The between-cluster
        covariance is $S = \operatorname{diag}(@S)$, and the within-cluster covariance is
        $W = \operatorname{diag}(@W)$. Keep this partition fixed, and reduce the data to one
        dimension.

        Which axis is chosen by PCA, by reduced K-means (RKM) and by factorial K-means? Give
        each method's criterion. Find the loss of RKM on its axis, divided by the number of
        rows.
        """,
        r"""
        The matrices are diagonal, so their eigenvectors are the variables. PCA takes the
        largest eigenvalue of $T = S + W = \operatorname{diag}(@T)$: variable $\boxed{@pca}$.
        RKM takes the largest of $S$: variable $\boxed{@rkm}$. Factorial K-means takes the
        smallest of $W$: variable $\boxed{@fkm}$. The loss of RKM for each row is the total
        variance less the between-cluster variance on its axis,
        $@total - @kept = \boxed{@loss}$.
        """,
        [(3, "One for each axis, with its criterion."), (1, "The loss.")],
        S=S,
        W=W,
        T=T,
        total=T.sum(),
        kept=S.max(),
        pca=T.argmax() + 1,
        rkm=S.argmax() + 1,
        fkm=W.argmin() + 1,
        loss=T.sum() - S.max(),
    )


def _responsibility(A: np.ndarray, noise: int, weight: float, x: np.ndarray) -> Written:
    weights = np.array([weight, 1 - weight])
    mu = 5 * np.array([1 - weight, -weight])  # whole numbers, and the model has mean zero
    omega = A @ A + noise
    exponents = mu * (A @ x - mu * (A @ A) / 2) / omega
    gamma = expit(np.log(weight / (1 - weight)) + exponents[0] - exponents[1])
    ensure(0.05 < gamma < 0.95 and A @ x != 0)
    return part(
        r"""
        In probabilistic reduced K-means (PRKM), a row of cluster $k$ is $x = Ay + v$, where
        $y \sim \mathcal N(\mu_k, 1)$ and $v \sim \mathcal N(0, \varepsilon I)$ are independent.
        Let $A = (@A)^\top$ and $\varepsilon = @noise$. Two clusters have $\mu_1 = @first$ and
        $\mu_2 = @second$, and the weights @weights.

        Write down the covariance matrix $M$ of a cluster, and show that $A$ is an eigenvector
        of it. Give a cluster's variances along $A$ and perpendicular to $A$.

        Find the responsibility of cluster 1 for $x = (@x)^\top$. You may use
        $\gamma_k \propto \pi_k \exp\bigl(\mu_k A^\top M^{-1} (x - A\mu_k / 2)\bigr)$. You do
        not need to invert $M$.
        """,
        r"""
        $M = AA^\top + \varepsilon I$, so $MA = (A^\top A + \varepsilon) A$. The variance along
        $A$ is $@length + @noise = \boxed{@omega}$. If $A^\top d = 0$ then
        $Md = \varepsilon d$, so the variance perpendicular to $A$ is $\boxed{@noise}$. Since
        $M^{-1} A = A / @omega$, the exponent is
        $\mu_k (A^\top x - @length \mu_k / 2) / @omega$. With $A^\top x = @score$ the two
        exponents are $@exponents$. Multiplying their exponentials by the weights and
        normalising gives $\gamma_1 = \boxed{@gamma}$.
        """,
        [
            (1, "$M$, and that $A$ is an eigenvector."),
            (1, "Both variances."),
            (2, "One for each exponent."),
            (1, "The responsibility, with the weights."),
        ],
        A=A,
        noise=noise,
        x=x,
        first=mu[0],
        second=mu[1],
        omega=omega,
        length=A @ A,
        score=A @ x,
        exponents=exponents,
        gamma=gamma,
        weights=" and ".join(map(show, weights)),
    )


def _paired(scores: np.ndarray, verdict: str) -> Written:
    differences = scores[0] - scores[1]
    mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))
    low, high = mean - T_QUANTILE * error, mean + T_QUANTILE * error
    ensure(min(abs(low), abs(high), error) >= 0.01 and np.corrcoef(scores)[0, 1] > 0.5)
    ensure(verdict == ("PRKM" if low > 0 else "RKM" if high < 0 else "neither"))
    conclusion = (
        "It contains zero, so **neither method is shown to be better**. Nor are they shown to "
        "be equal"
        if verdict == "neither"
        else f"It excludes zero, so **{verdict} is better** on average, for this design"
    )
    rows = [["PRKM", *fixed(scores[0], 2)], ["RKM", *fixed(scores[1], 2)]]
    return part(
        """
        Suppose that a simulation draws five data sets from one design, and runs PRKM and RKM on
        each. The table gives their values of the adjusted Rand index (ARI).

        @table

        From the paired differences, PRKM minus RKM, find a 95% confidence interval for the
        expected difference. Use @t, the 0.975 quantile of the $t$ distribution with four
        degrees of freedom. What do you conclude?

        Why is this better than comparing a separate interval for each method?
        """,
        r"""
        The differences are $@differences$. Their mean is $\boxed{@mean}$ and their standard
        deviation is @deviation, so the standard error is $@deviation / \sqrt 5 =
        \boxed{@error}$. The interval runs from $\boxed{@low}$ to $\boxed{@high}$. @conclusion.
        A data set that is hard for one method is hard for the other. The scores thus have a
        positive covariance, which lowers the variance of their difference.
        """,
        [
            (1, "The mean difference."),
            (1, "Its standard error, with the divisor $n - 1$ in the variance."),
            (1, "The interval."),
            (1, "The conclusion that follows from it."),
            (1, "Pairing removes the variation that the methods share."),
        ],
        table=markdown_table(["data set", *range(1, 6)], rows),
        t=T_QUANTILE,
        differences=differences,
        mean=mean,
        low=low,
        high=high,
        deviation=f"{differences.std(ddof=1):.4f}",
        error=f"{error:.4f}",
        conclusion=conclusion,
    )
