"""Derive a variant of fuzzy c-means, and initialise it from a density."""

from math import ceil, log

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import margin, markdown_table, part, pick
from teaching.questions import Written, fill, show

SUM_TO_ONE = r"subject to $\sum_k u_{ik} = 1$ for each row"
FREE = "with no constraint on the sum of a row's memberships"
APPROACHES = {
    SUM_TO_ONE: "A Lagrange multiplier, or another way to impose the constraint.",
    FREE: "Setting the derivative to zero, with no Lagrange multiplier.",
}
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
        far="the difference of the squared distances grows, so the membership of the nearer "
        "centre tends to 1, as in K-means",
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
        far="the factor cancels too, so they do not change either",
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
        far="$d_{ik}^2 / c$ grows, so both tend to 0: an outlier belongs to no cluster",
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
        far="$d_{ik}^2 / c$ grows, so both tend to 0: an outlier belongs to no cluster",
    ),
}


def fuzzy_c_means(rng: Generator) -> Question:
    variant = pick(rng, FUZZY_OBJECTIVES)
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
    return part(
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
            (1, "@approach"),
            (2, "The derivative in $u_{ik}$; 1 if it has one mistake."),
            (2, "The memberships, in terms of the distances and the constants alone."),
            (1, "A minimum, by convexity or by the sign of a derivative."),
            (2, "One for the gradient in $v_k$, and one for the mean with weights $@weight$."),
        ],
        approach=APPROACHES[FUZZY_OBJECTIVES[variant]["constraint"]],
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
    return part(
        """
        There are two centres, and a row lies at distance @first from centre 1 and @second from
        centre 2. Find its two memberships in FCM with $m = @m$, and then in the variant with
        @constants.

        Now multiply both distances by the same factor, and let it tend to infinity, as for an
        outlier. What happens to the memberships in each method, and why?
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
    return heights, pick(rng, thresholds)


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
    ensure(margin(-np.array([*persistences.values()])) > 0)
    weakest = min(persistences, key=persistences.get)
    return part(
        """
        FCM can be initialised from a kernel density estimate, as Cho, Heo and Kim propose. Here
        is such an estimate, up to a constant factor, on a grid along a line.

        @table

        Find the connected regions where the density is above the threshold @threshold. Give the
        prototype of each, which is the unweighted mean of its positions.

        Find the persistence of every mode; that of the highest mode is its height. Which three
        modes are the most persistent?

        Suppose that some threshold gives the number of regions that we want. Why can a search
        by bisection fail to find it?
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
        table=markdown_table(["position", *range(len(heights))], [["density", *heights]]),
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
    return part(
        """
        On a certain data set, FCM from a random start reaches the global optimum with
        probability @success, and otherwise stops at a local optimum. From a density estimate it
        always reaches the global optimum. The error of the fitted centres is @good at the
        global optimum, and @bad at the local one.

        Divide the expected error from one random start by the error from the density estimate.
        How many independent random starts are needed, so that at least one reaches the global
        optimum with probability 0.99 or more?

        Suppose that we make that many starts, and keep the fit with the lowest objective. Does
        your ratio show that the density estimate gives much more accurate centres than this?
        Explain.
        """,
        r"""
        The expected error from one random start is @mean, so the ratio is $\boxed{@ratio}$. We
        need $@failure^n \le 0.01$, or $n \ge @needed$, so $n = \boxed{@starts}$. No. The start
        with the lowest objective then nearly always has the same centres. The ratio measures
        how often, and how badly, a single start fails.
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
