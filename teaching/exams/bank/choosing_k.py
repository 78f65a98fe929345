"""Read a plot of BIC and ICL for real wines, and weigh the evidence for clusters."""

from functools import partial
from math import ceil, log

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator
from scipy.stats import chi2
from sklearn.datasets import load_wine

from prkm import PRKM
from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import margin, part, pick
from teaching.questions import Written, fill

CLUSTERS = np.arange(1, 6)
# These have many tied values, which a normal likelihood would mistake for clusters.
TIED_COLUMNS = ["magnesium", "alcalinity_of_ash", "nonflavanoid_phenols", "ash"]
FALSE_EVIDENCE = {
    "a $t$-test on one of the fitted variables finds a difference between two of the clusters, "
    "with $p < 0.001$": "The clusters were chosen to differ on these very values, but the test "
    "assumes groups that were fixed beforehand. This is double dipping: the test also rejects "
    "for two halves of one population.",
    "every cluster has a mean Jaccard index above 0.9 over bootstrap refits": "Stability shows "
    "that the partition can be repeated. One elongated population is cut in the same place in "
    "every resample, so its parts are stable too.",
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
    ensure([margin(-values) > max(2, 0.04 * np.ptp(values)) for values in (bic, icl)])
    ensure(1 < CLUSTERS[bic.argmin()] < CLUSTERS[-1])
    text = fill(
        r"""
        PRKM with $Q = @Q$ latent dimensions and $K$ clusters was fitted to @J standardised
        chemical measurements of $N = @N$ Italian wines. The figure shows
        $\mathrm{BIC} = -2\ell + p \log N$, for the log-likelihood $\ell$ and $p$ free
        parameters, and
        $\mathrm{ICL} = \mathrm{BIC} - 2 \sum_{i,k} \gamma_{ik} \log \gamma_{ik}$, for the
        responsibilities $\gamma_{ik}$. The two panels have different scales.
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
        _evidence(pick(rng, FALSE_EVIDENCE)),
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
        verdict = "They agree, so the overlap is too small to change the choice."
    elif separated == 0:
        verdict = "The density needs several components, but they overlap too much to be "
        verdict += "reported as separate groups."
    else:
        verdict = f"The density needs {best + 1} components, but some of them overlap, so "
        verdict += f"{separated + 1} clusters give a clearer partition."
    return part(
        r"""
        Which $K$ does each criterion choose? Say what each criterion measures, and what the two
        choices together tell you about these wines.

        At the $K$ that BIC chooses, estimate from the figure the entropy
        $-\sum_{i,k} \gamma_{ik} \log \gamma_{ik}$. Suppose that $n$ wines had a responsibility
        of $1/2$ for each of two clusters, and every other wine had 1 for one cluster. Which $n$
        would give this entropy?
        """,
        r"""
        Lower is better, so BIC chooses $K = \boxed{@best}$ and ICL chooses
        $K = \boxed{@separated}$. BIC estimates how many normal components the density needs.
        ICL also penalises uncertain assignments, so it favours well separated clusters.
        @verdict

        At $K = @best$, BIC is $\boxed{@bic}$ and ICL is $\boxed{@icl}$. The entropy is half the
        difference, about $\boxed{@entropy}$. Each of the $n$ wines adds $\log 2$ to it, and the
        others add nothing, so $n$ is about $\boxed{@split}$.
        """,
        [
            (2, "One for each choice."),
            (2, "One for what BIC measures, and one for ICL."),
            (1, "A conclusion that follows from the two choices."),
            (2, "One for the entropy, within @tolerance, and one for dividing by $\\log 2$."),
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
    return part(
        r"""
        From $K = @K$ to $K = @next$, BIC @moves by @size. How many free parameters does the new
        cluster add? Find the likelihood-ratio statistic $2(\ell_@next - \ell_@K)$, where
        $\ell_K$ is the log-likelihood with $K$ clusters. Why should it not be compared with a
        $\chi^2$ distribution?

        Suppose that a parametric bootstrap simulates @R data sets, and that the number with a
        statistic at least as large as yours is @exceeding. From which model should they be
        simulated? Find the $p$-value, and state your decision at the level 0.05.
        """,
        r"""
        It adds a weight and a latent mean, or $Q + 1 = \boxed{@added}$ parameters. So the
        statistic is $@added \log @N @sign @size = \boxed{@statistic}$. Under the null
        hypothesis the new weight is 0, on the boundary of the parameter space, and the new
        centre is not identifiable. The regularity conditions of the $\chi^2$ limit fail.

        The data sets are simulated from the fitted model with $K = @K$. The real data count as
        one more, so the $p$-value is $(1 + @exceeding) / (1 + @R) = \boxed{@p}$. We
        **@decision** $K = @K$ in favour of $K = @next$.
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
    return part(
        """
        A colleague clusters another data set, and says that it must contain separate groups,
        because @claim. Explain how a single population can give this result.

        Describe a test for clusters that avoids this fault, and state its null hypothesis.
        Do not use the test of part (b).
        """,
        """
        @reason

        Take as the null hypothesis one unimodal population. Simulate data sets from such a
        population, repeat the whole analysis on each, including the search for clusters, and
        compare a statistic of separation with that of the data. Or choose a direction on half
        of the rows, and apply the dip test to the other half. @sigclust
        """,
        [
            (2, "Why one population can give this result; 1 for only naming the fault."),
            (2, "One for the null hypothesis, and one for a test that allows for the search."),
        ],
        claim=claim,
        reason=FALSE_EVIDENCE[claim],
        sigclust=(
            "SigClust earns only the mark for the test: its null hypothesis is one normal "
            "population, so it too can reject for a skewed one."
            if claim.startswith("BIC")
            else "Accept SigClust, with its null hypothesis of one normal population."
        ),
    )
