"""Relatives of PRKM, missing values, and a prior on the weights."""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import part, pick
from teaching.questions import Written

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
        _relatives(pick(rng, SHAPES), **sizes),
        _missing_value(pick(rng, CAUSES), **gap),
        _prior_on_weights(**prior),
    ]
    text = "The three parts are independent."
    given = dict(sizes=sizes, gap=gap, prior=prior)
    return Question(
        "Other covariances, missing values, priors", [8, 13, 14], 22, text, parts, given
    )


def _relatives(shape: str, J: int, Q: int, K: int) -> Written:
    shared = J * Q - Q * (Q - 1) // 2 + 1
    return part(
        r"""
        In PRKM the clusters share one covariance matrix $AA^\top + \varepsilon I$, where $A$ is
        $J \times Q$. In a mixture of probabilistic PCA (MPPCA), each cluster has its own
        $A_k A_k^\top + \varepsilon_k I$. Count the free parameters in the covariance matrices
        of each model, for $J = @J$, $Q = @Q$ and $K = @K$ clusters.

        Suppose that @shape. Which of the two models would you use, and why?
        """,
        r"""
        Rotating the latent space leaves $AA^\top$ unchanged, which removes $Q(Q - 1)/2$
        parameters. So PRKM has $JQ - Q(Q - 1)/2 + 1 = \boxed{@shared}$, and MPPCA has $K$
        times as many, $\boxed{@separate}$. Use **@model**. @reason
        """,
        [
            (2, "One for each count; 1 in all if only the rotation is forgotten."),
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
    return part(
        r"""
        Two normal clusters have the weights @weight and @other, and the centres $(@first)$ and
        $(@second)$. In both, $x_1$ and $x_2$ have the variances $M_{11} = @M11$ and
        $M_{22} = @M22$, and the covariance $M_{12} = @M12$. Given $x_1$, the mean of $x_2$ in
        cluster $k$ is $m_{k2} + (M_{12} / M_{11})(x_1 - m_{k1})$, where $m_k$ is the centre.

        A row has $x_1 = @x$, and its $x_2$ is missing completely at random. Find its
        responsibilities, and the expected value of its $x_2$. What goes wrong if we replace all
        missing values by their expected values, and refit as if they were observed?

        In another study, $x_2$ is sometimes missing because @cause. Which term describes this
        best: missing completely at random (MCAR), at random (MAR), or not at random (MNAR)? Say
        why, and whether maximum likelihood may ignore this mechanism.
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
            (2, "One for the term with its reason, and one for whether it can be ignored."),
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
    return part(
        r"""
        To prevent empty clusters, we give the weights the Dirichlet prior
        $p(\pi) \propto \prod_k \pi_k^{\alpha - 1}$, and use EM to find the posterior mode. An
        E-step gives three clusters the sizes $(N_1, N_2, N_3) = (@counts)$. Write down the
        function of the weights that the M-step now maximises, and state the update. Find the
        new weights for $\alpha = @alpha$.

        Which $\alpha$ would make the smallest weight @floor? Give one way in which such a large
        $\alpha$ can harm the clustering.
        """,
        r"""
        It maximises $\sum_k (N_k + \alpha - 1) \log \pi_k$ subject to $\sum_k \pi_k = 1$, so
        $\pi_k = (N_k + \alpha - 1) / (N + 3(\alpha - 1))$. This gives $\boxed{@weights}$.
        Setting $\pi_1 = @floor$ gives $\alpha = \boxed{@needed}$.

        If the true sizes are unequal, the prior can split a large cluster. It also removes
        the empty cluster that would have warned of too large a $K$, or of a failed fit.
        """,
        [
            (3, "One each for the function, the update, and the three weights."),
            (1, r"The value of $\alpha$."),
            (1, "Either harm."),
        ],
        counts=counts,
        alpha=alpha,
        floor=floor,
        weights=(counts + alpha - 1) / (N + K * (alpha - 1)),
        needed=1 + (floor * N - counts[0]) / (1 - K * floor),
    )
