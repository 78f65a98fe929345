"""Fuzzy c-means and its initialisation."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill


@problem(
    "Persistence of modes on a circle",
    r"""
    A density of times of day is given by its heights at nodes on a circle, so that the last
    node is next to the first. A mode is a node that is higher than both its neighbours. As a
    threshold falls, a region of the level set begins at each mode. When two regions meet, the
    one with the lower mode ends, and that mode's persistence is its height minus the threshold.
    The highest mode's persistence is its height. Find the persistence of every mode.

    The heights are positive and distinct. The first or the last node may be a mode, and two
    regions may meet across the ends of the array. There may be only one mode.
    """,
    example=("heights = np.array([5.0, 1, 8, 2, 4, 3])", "[8, 3, 1]"),
    wrong={
        "the lower antimode counts": ("max(ahead, behind)", "min(ahead, behind)"),
        "only one way is tried": ("max(ahead, behind)", "ahead"),
        "the nodes lie on a line": (
            "np.roll(heights, -node)",
            "np.roll(np.append(heights, 0), -node)",
        ),
    },
)
def ring_persistence(heights: np.ndarray) -> np.ndarray:
    """Return the persistence of every mode, largest first."""
    found = [heights.max()]
    for node, height in enumerate(heights):
        ring = np.roll(heights, -node)
        higher = np.flatnonzero(ring > height)
        if len(higher) and height > max(ring[1], ring[-1]):
            ahead, behind = ring[: higher[0]].min(), ring[higher[-1] :].min()
            found.append(height - max(ahead, behind))
    return np.sort(found)[::-1]


@ring_persistence.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    middle, low = rng.uniform(2, 6, 20), rng.uniform(0.5, 1, 2)
    antimode, second, top = np.sort(rng.uniform(7, 12, 3))
    yield "the two lowest nodes are at the ends", (np.r_[low[0], middle, low[1]],)
    yield "the first node is a mode", (np.r_[second, middle, top, low],)
    yield "regions meet across the ends", (np.r_[antimode, second, middle, top, antimode - 1],)
    yield "only one mode", (np.r_[np.sort(middle), low.max()],)


def two_fuzzifiers(table: pd.DataFrame, small_m: float) -> dict:
    from scipy.spatial.distance import cdist, pdist
    from sklearn.metrics import adjusted_rand_score

    X = table.drop(columns="digit").to_numpy(dtype=float)
    means = table.groupby("digit").mean().to_numpy()

    def fcm(m: float) -> dict:
        centres = means
        for _ in range(200):
            squared = cdist(X, centres, "sqeuclidean")
            u = squared ** (-1 / (m - 1))
            u /= u.sum(axis=1, keepdims=True)
            weights, previous = u**m, centres
            centres = weights.T @ X / weights.sum(axis=0)[:, None]
        return {
            "objective": (weights * squared).sum() / len(X),
            "coefficient": (u**2).sum() / len(X),
            "closest": pdist(centres).min(),
            "farthest": pdist(centres).max(),
            "ari": adjusted_rand_score(table["digit"], u.argmax(axis=1)),
            "last_step": abs(centres - previous).max(),
        }

    directions = X - X.mean(axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    found = {"eigenvalue": np.linalg.eigvalsh(directions.T @ directions / len(X))[-1]}
    for prefix, m in [("usual", 2), ("small", small_m)]:
        found |= {f"{prefix}_{name}": value for name, value in fcm(m).items()}
    return found


@cache
def images() -> pd.DataFrame:
    return load_digits(as_frame=True).frame.astype(int).rename(columns={"target": "digit"})


def analysis(rng: np.random.Generator) -> Analysis:
    digits = np.sort(rng.choice(10, rng.integers(3, 6), replace=False))
    table = images()[images()["digit"].isin(digits)]
    table = table.sample(200, random_state=rng, ignore_index=True)
    small_m = int(rng.integers(115, 131)) / 100
    found = two_fuzzifiers(table, small_m)
    ensure(max(found["usual_last_step"], found["small_last_step"]) < 1e-4)
    ensure(found["small_closest"] > 15 and found["small_ari"] > 0.7)
    statement = fill(
        r"""
        The table holds 200 images of the handwritten digits @digits (Alpaydin and Kaynak's
        data, from scikit-learn). A row has 64 pixels, and its true `digit`. Do not standardise
        the pixels.

        Fit fuzzy c-means (FCM) to the pixels with $K = @K$, once with the customary fuzzifier
        $m = 2$ and once with $m = @small_m$. Initialise both fits at the means of the true
        digits, so that a poor start cannot be blamed. Run 200 iterations, which is enough for
        them to converge.
        """,
        digits=digits,
        K=len(digits),
        small_m=small_m,
    )
    eigenvalue = (
        r"The largest eigenvalue $\lambda$ of $T_\circ = \frac1N \sum_i x_i x_i^\top / "
        r"\lVert x_i \rVert^2$, where the $x_i$ have been centred at the grand mean."
    )
    objective = "The objective per row, $G_m / N$, of the fit with $m = 2$."
    coefficient = f"The partition coefficient of the fit with $m = {small_m}$."
    numbers = [
        Number("eigenvalue", eigenvalue, found["eigenvalue"], 0.0005),
        Number("usual_objective", objective, found["usual_objective"], 0.05),
        Number("small_coefficient", coefficient, found["small_coefficient"]),
    ]
    return Analysis(
        "Which fuzzifier for handwritten digits?",
        statement,
        table,
        numbers,
        interpret(found, small_m),
        two_fuzzifiers,
        {"small_m": small_m},
    )


def diagnose(found: dict, bound: float) -> tuple[str, str]:
    """Say what became of the centres at m = 2, and what follows."""
    if bound < 2:
        ensure(bound < 1.95 and found["usual_farthest"] < 0.01)
        return (
            "all the centres have collapsed to the grand mean",
            "So the grand mean is stable at $m = 2$, which warns of the collapse. That fit is "
            "useless, so I would report the other.",
        )
    ensure(bound > 2.05)
    if found["usual_closest"] < 0.01:
        ensure(found["usual_farthest"] > 5)
        return (
            "some centres have merged, but not all",
            "At $m = 2$ the grand mean is unstable, but that does not stop centres from "
            "merging elsewhere. That fit has fewer than $K$ distinct centres, so I would "
            "report the other.",
        )
    ensure(found["usual_closest"] > 10)
    return (
        "the centres stay apart",
        "So the grand mean is unstable at $m = 2$, which agrees with the fit, although this "
        "bound alone would not rule out a merger of two centres. Either fit can be reported, "
        "and the one with $m = 2$ has the more even memberships.",
    )


def interpret(found: dict, small_m: float) -> Written:
    ensure(found["eigenvalue"] < 0.45)
    bound = 1 / (1 - 2 * found["eigenvalue"])
    verdict, reading = diagnose(found, bound)
    answer = fill(
        r"""
        With $m = 2$ the least distance between two centres is @usual_closest, and the greatest
        is @usual_farthest, so **@verdict**. With $m = @small_m$ the least is @small_closest,
        and the ARI with the digits is @small_ari.

        The grand mean is a stable fixed point when $m > 1 / (1 - 2\lambda) = @bound$. @reading

        The colleague's argument is wrong. $G_m / N$ is @usual_objective at $m = 2$ and
        @small_objective at $m = @small_m$, but it falls as $m$ grows merely because $u^m$ does.
        Objectives can be compared only at one $m$.
        """,
        verdict=verdict,
        reading=reading,
        bound=bound,
        small_m=small_m,
        **found,
    )
    return Written(
        "A colleague prefers the fit with $m = 2$, because its objective is lower. Is that a "
        "good reason? Find the distances between the centres of each fit. What does "
        r"$\lambda$ predict for $m = 2$, and do the distances agree? Which fit would you "
        "report? Write four to six sentences.",
        answer,
        [
            (1, "Explains why objectives at different $m$ cannot be compared."),
            (1, f"Finds from the distances that at $m = 2$ {verdict}."),
            (1, r"Uses $\lambda$ to say whether the grand mean is stable at $m = 2$."),
            (1, "Makes a choice that follows from the centres."),
        ],
    )


QUESTION = r"""
    *Entropy-regularised c-means* makes a partition fuzzy without a fuzzifier. With
    $d_{ik} = \lVert x_i - v_k \rVert$ and a constant $\tau > 0$, it minimises

    $$G = \sum_{i,k} u_{ik} d_{ik}^2 + \tau \sum_{i,k} u_{ik} \log u_{ik},$$

    where the memberships $u_{ik}$ are positive, and sum to 1 in each row.

    **(a)** For fixed centres, derive the best memberships with a Lagrange multiplier. Say why
    they give the minimum.

    **(b)** For fixed memberships, derive the best centres.

    **(c)** Two centres on a line are fixed at $v_1 < v_2$. Find the limit of a row's membership
    in cluster 2 as $x \to \infty$, for this method and for fuzzy c-means (FCM).

    **(d)** Let $v_1 = 0$, $v_2 = @v$ and $x = @x$. Find that membership for this method with
    $\tau = @tau$, and for FCM with $m = 2$.
    """
ANSWER = r"""
    **(a)** Each row has its own constraint, so take one row. With a multiplier $\eta$, the
    Lagrangian is

    $$\sum_k (u_{ik} d_{ik}^2 + \tau u_{ik} \log u_{ik}) - \eta \Big( \sum_k u_{ik} - 1 \Big).$$

    Its derivative in $u_{ik}$ vanishes when $d_{ik}^2 + \tau (\log u_{ik} + 1) = \eta$,
    so $u_{ik} = e^{\eta / \tau - 1} e^{-d_{ik}^2 / \tau}$. The constraint fixes the first
    factor:

    $$u_{ik} = \frac{\exp(-d_{ik}^2 / \tau)}{\sum_l \exp(-d_{il}^2 / \tau)}.$$

    These are positive. They give the unique minimum, because the constraint is linear and
    $u \log u$ is strictly convex: its second derivative is $1 / u > 0$.

    **(b)** The terms that contain $v_k$ form a strictly convex quadratic, with gradient
    $-2 \sum_i u_{ik} (x_i - v_k)$. So $v_k = \sum_i u_{ik} x_i / \sum_i u_{ik}$. Unlike those
    of FCM, the weights are not raised to a power.

    **(c)** Here $u_2 = 1 / (1 + \exp[-(d_1^2 - d_2^2) / \tau])$, and
    $d_1^2 - d_2^2 = (v_2 - v_1)(2x - v_1 - v_2) \to \infty$, so $u_2 \to 1$. In FCM,
    $u_2 = 1 / (1 + (d_2 / d_1)^{2 / (m - 1)})$, and $d_2 / d_1 \to 1$, so $u_2 \to \frac12$.
    One method uses the difference of the squared distances, and the other their ratio.

    **(d)** The squared distances are @first and @second. This method gives $u_2 = @entropic$,
    and FCM gives $u_2 = @fuzzy$.
    """


def derivation(rng: np.random.Generator) -> Written:
    v, tau = rng.integers(2, 6), 5 * rng.integers(2, 9)
    x = v + rng.integers(2, 9)
    first, second = x**2, (x - v) ** 2
    entropic, fuzzy = 1 / (1 + np.exp((second - first) / tau)), first / (first + second)
    ensure(entropic < 0.99 and abs(entropic - fuzzy) > 0.02)
    return Written(
        fill(QUESTION, v=v, x=x, tau=tau),
        fill(ANSWER, first=first, second=second, entropic=entropic, fuzzy=fuzzy),
        [
            (2, "The memberships from the Lagrangian (1), and why they are the minimum (1)."),
            (1, "The centres, as means weighted by $u_{ik}$."),
            (1, "Both limits, with reasons."),
            (1, "Both numbers in (d)."),
        ],
    )
