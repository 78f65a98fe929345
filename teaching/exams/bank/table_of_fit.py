"""Read a table of Gaussian mixtures fitted to real wines."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import comb
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture

from teaching.course import ensure
from teaching.exams import Question
from teaching.exams.parts import margin, markdown_table, part
from teaching.questions import Written, fill, show

FAMILIES = {"VVI": "diag", "EEE": "tied", "VVV": "full"}
KS = range(1, 5)
WINE_COLUMNS = {
    "alcohol": "alcohol",
    "malic_acid": "malic acid",
    "alcalinity_of_ash": "alkalinity of ash",
    "total_phenols": "total phenols",
    "flavanoids": "flavanoids",
    "color_intensity": "colour intensity",
    "hue": "hue",
    "proline": "proline",
}


def table_of_fit(rng: np.random.Generator) -> Question:
    wines = load_wine(as_frame=True).frame.sample(rng.integers(110, 161), random_state=rng)
    names = list(rng.choice(list(WINE_COLUMNS), rng.integers(2, 5), replace=False))
    X = ((wines[names] - wines[names].mean()) / wines[names].std()).to_numpy()
    fit = cache(partial(_fit_mixture, X, seed=int(rng.integers(2**31))))
    labels = fit("EEE", 3).predict(X)
    ari_part = _adjusted_rand(pd.crosstab(wines["target"], labels).to_numpy())

    models = list(product(FAMILIES, KS))
    ell = pd.Series({model: round(fit(*model).score(X) * len(X), 1) for model in models})
    # A model that fits worse than a special case of it has stopped at a local optimum.
    ensure(np.diff(ell.unstack()) > 0)
    ensure(ell["VVV"] >= np.maximum(ell["EEE"], ell["VVI"]))
    p = pd.Series({model: sum(_parameters(*model, len(names))) for model in models})
    bic = -2 * ell + p * np.log(len(X))
    ensure(margin(-bic.to_numpy()) >= 1)
    best_of_family = bic.drop(1, level=1).groupby(level=0).idxmin()
    blank = sorted(best_of_family.sample(2, random_state=rng), key=models.index)

    text = r"""
        Gaussian mixtures with $K$ components were fitted to $N = @N$ Italian wines, from the
        UCI wine data. There are $J = @J$ standardised variables: @names. In the family VVI each
        component has its own diagonal covariance matrix. In EEE all share one full covariance
        matrix, and in VVV each has its own full matrix. The table gives the log-likelihood
        $\ell$, and $\mathrm{BIC} = -2\ell + p \log N$ for $p$ free parameters.

        @table
        """
    *others, last = (WINE_COLUMNS[name] for name in names)
    shown = {"names": f"{show(others)} and {last}", "table": _fit_table(ell, bic, blank)}
    return Question(
        "A table of fit",
        weeks=[3, 7],
        minutes=20,
        text=fill(text, N=len(X), J=len(names), **shown),
        parts=[_choose_by_bic(ell, bic, blank, *X.shape), ari_part, _tied_values(rng, len(X))],
        given={
            "wines": wines.index,
            "names": names,
            "fits": {model: fit(*model) for model in models},
            "blank": blank,
        },
    )


def _fit_mixture(X: np.ndarray, family: str, K: int, seed: int) -> GaussianMixture:
    model = GaussianMixture(K, covariance_type=FAMILIES[family], random_state=seed)
    model.set_params(n_init=3 if K > 1 else 1, max_iter=500).fit(X)
    variances = model.covariances_
    ensure((variances if family == "VVI" else np.linalg.eigvalsh(variances)) > 1e-3)
    return model


def _parameters(family: str, K: int, J: int) -> tuple[int, int, int]:
    """Count those of the weights, of the centres and of the covariances."""
    general = J * (J + 1) // 2
    return K - 1, K * J, {"VVI": K * J, "EEE": general, "VVV": K * general}[family]


def _fit_table(ell: pd.Series, bic: pd.Series, blank: list[tuple[str, int]]) -> str:
    def cells(model: tuple[str, int]) -> list[str]:
        return [f"{ell[model]:.1f}", "?" if model in blank else f"{bic[model]:.1f}"]

    heading = [f"{family}: {name}" for family in FAMILIES for name in (r"$\ell$", "BIC")]
    rows = ([K, *(cell for family in FAMILIES for cell in cells((family, K)))] for K in KS)
    return markdown_table(["$K$", *heading], rows)


def _choose_by_bic(
    ell: pd.Series, bic: pd.Series, blank: list[tuple[str, int]], N: int, J: int
) -> Written:
    def working(family: str, K: int) -> str:
        counts = _parameters(family, K, J)
        return (
            rf"{family} with $K = {K}$ has $p = {' + '.join(map(str, counts))} = "
            rf"\boxed{{{sum(counts)}}}$, so its BIC is ${-2 * ell[family, K]:.1f} + "
            rf"{sum(counts)} \log {N} = \boxed{{{bic[family, K]:.1f}}}$."
        )

    family, K = bic.idxmin()
    return part(
        r"""
        Find $p$ and BIC for the two models with a question mark. Which of the twelve models
        does BIC choose, and why should we not choose by $\ell$ alone?
        """,
        r"""
        Count the weights, the centres and the covariances. @first @second The lowest BIC is
        that of **@family with $K = @K$**. A model's maximum of $\ell$ is never below that of a
        special case of it, so $\ell$ favours the largest model even if it only fits noise.
        """,
        [
            (2, "One for each count of parameters."),
            (1, "Both values of BIC, from the student's counts."),
            (1, "The model with the lowest BIC."),
            (1, r"Extra parameters cannot lower the maximum of $\ell$."),
        ],
        first=working(*blank[0]),
        second=working(*blank[1]),
        family=family,
        K=K,
    )


def _adjusted_rand(counts: np.ndarray) -> Written:
    ensure(sorted(counts.argmax(axis=1)) == [0, 1, 2])
    ensure([margin(row) >= 3 for row in counts])  # the best matching is plain to see
    N = counts.sum()
    P12, P1, P2 = (comb(n, 2).sum() for n in (counts, counts.sum(axis=1), counts.sum(axis=0)))
    P0 = P1 * P2 / comb(N, 2)
    ari, share = 1 - (P1 + P2 - 2 * P12) / (P1 + P2 - 2 * P0), counts.max(axis=1).sum() / N
    ensure(share - ari >= 0.05)
    rows = ([f"cultivar {name}", *row] for name, row in zip("ABC", counts, strict=True))
    return part(
        r"""
        The wines come from three cultivars (varieties of grape). This table compares them
        with the clusters of EEE with $K = 3$.

        @table

        Of all pairs of wines, $P_1 = @P1$ share a cultivar, $P_2 = @P2$ share a cluster, and
        $P_{12}$ share both. Let $P_0$ be the expected value of $P_{12}$ when the cluster labels
        are shuffled at random. Find $P_{12}$, $P_0$ and the adjusted Rand index,
        $\mathrm{ARI} = 1 - (P_1 + P_2 - 2P_{12}) / (P_1 + P_2 - 2P_0)$.

        Match each cultivar with one cluster, in the best way. What proportion of the wines are
        then in the correct cluster? Give one reason why this differs from the ARI.
        """,
        r"""
        A cell of $n$ wines holds $n(n - 1)/2$ pairs, and these add up to
        $P_{12} = \boxed{@P12}$. There are @pairs pairs in all, so
        $P_0 = P_1 P_2 / @pairs = \boxed{@P0}$, and the ARI is $\boxed{@ari}$. Matching each
        cultivar with the cluster that holds most of it places $@right / @N = \boxed{@share}$
        of the wines correctly. The ARI counts pairs and not wines, and it subtracts the
        agreement that chance would give.
        """,
        [
            (1, "$P_{12}$."),
            (1, "$P_0$."),
            (1, "The ARI."),
            (1, "The proportion, under the best matching of clusters with cultivars."),
            (1, "Either reason: pairs, or the adjustment for chance."),
        ],
        table=markdown_table(["", "cluster 1", "cluster 2", "cluster 3"], rows),
        P1=P1,
        P2=P2,
        P12=P12,
        P0=f"{P0:.1f}",
        pairs=comb(N, 2),
        N=N,
        ari=ari,
        right=counts.max(axis=1).sum(),
        share=share,
    )


def _tied_values(rng: np.random.Generator, N: int) -> Written:
    n_values, high = rng.integers(2, 5), rng.integers(3, 6)
    low = high + rng.integers(2, 6)
    return part(
        r"""
        Suppose that we add a variable that takes only @n_values different values, and fit EEE
        with $K = @n_values$. Show that $\ell$ can be made as large as we like.

        To prevent this, the software sets a lower limit on every variance. By about how much
        does the best $\ell$ rise when that limit falls from $10^{-@high}$ to $10^{-@low}$? Give
        one way to check whether a cluster in real data is due only to such tied values.
        """,
        r"""
        Put one centre at each value of the new variable. Give that variable the variance
        $\varepsilon$, and no correlation with the others. Every wine is then exactly at a
        centre in that variable, so its density has the factor $(2\pi\varepsilon)^{-1/2}$, and
        $\ell = -\frac N2 \log \varepsilon + \text{constant}$ for small $\varepsilon$. This
        grows without bound as $\varepsilon \to 0$. The lower limit adds
        $\frac{@N}{2} \log 10^{@powers} = \boxed{@rise}$, although the clusters only repeat the
        new variable. To check a cluster, refit without the tied variables and see whether it
        remains.
        """,
        [
            (1, "A centre at each value, and a shared variance that tends to zero."),
            (1, r"Every row's density grows like $\varepsilon^{-1/2}$."),
            (1, r"The rise in $\ell$."),
            (1, "A sound check, such as refitting without those variables or with more noise."),
        ],
        n_values=n_values,
        high=high,
        low=low,
        powers=low - high,
        N=N,
        rise=f"{N / 2 * (low - high) * np.log(10):.1f}",
    )
