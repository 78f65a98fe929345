"""The PRKM model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm

from prkm.datasets import load_coffee
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

COFFEE = load_coffee()


@problem(
    "A row without its noise",
    r"""
    PRKM draws a cluster $k$ with probability $\pi_k$, then $y \sim \mathcal N(\mu_k, I)$, and
    then $x = Ay$ plus normal noise of variance $\varepsilon$ in every direction. Find
    $\mathrm E[Ay \mid x]$, the posterior mean of the row before the noise was added. *Hint:*
    use Proposition 3.3 within each cluster, and average with the responsibilities.

    There may be one cluster or several, and their weights may be unequal. Some rows may be so
    far from every centre that their densities round to zero.
    """,
    example=(
        "X = np.array([[0.0, 3]]); weights = np.array([0.75, 0.25]); "
        "mu = np.array([[-2.0], [2]]); A = np.array([[1.0], [0]]); noise = 1.0",
        "[[-0.5, 0]]",
    ),
    wrong={
        "the weights are ignored": ("np.log(weights)", "0"),
        "the cluster is taken as known": ("gamma @ centers", "centers[gamma.argmax(axis=1)]"),
        "densities underflow": (" - scores.max(axis=1, keepdims=True)", ""),
        "rows shrink to the origin": ("expected + (X - expected)", "X"),
    },
)
def denoise(
    X: np.ndarray, weights: np.ndarray, mu: np.ndarray, A: np.ndarray, noise: float
) -> np.ndarray:
    """Return an N x J array.

    X is N x J, weights has length K, mu is K x Q, A is J x Q, and noise is the variance.
    """
    centers, precision = mu @ A.T, np.linalg.inv(A @ A.T + noise * np.eye(len(A)))
    offsets = X[:, None] - centers
    scores = np.log(weights) - (offsets @ precision * offsets).sum(axis=2) / 2
    gamma = np.exp(scores - scores.max(axis=1, keepdims=True))
    gamma /= gamma.sum(axis=1, keepdims=True)
    expected = gamma @ centers
    return expected + (X - expected) @ precision @ A @ A.T


@denoise.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    X, mu, A = rng.normal(size=(7, 5)), rng.normal(size=(3, 2)), rng.normal(size=(5, 2))
    equal, unequal = np.full(3, 1 / 3), np.array([0.6, 0.3, 0.1])
    yield "one cluster", (X, np.ones(1), mu[:1], A, 0.6)
    yield "three clusters of equal weight", (X, equal, mu, A, 0.6)
    yield "clusters of unequal weights", (X, unequal, mu, A, 1.5)
    yield "rows far from every centre", (90 * X, equal, mu, A, 0.6)


def ppca_densities(table: pd.DataFrame, Q: int) -> dict:
    from scipy.stats import multivariate_normal

    X, sets = table.drop(columns=["set", "origin"]).to_numpy(), table["set"].to_numpy()
    train = X[sets == "train"]
    values, vectors = np.linalg.eigh(np.cov(train.T, ddof=0))  # in rising order
    noise = values[:-Q].mean()
    A = vectors[:, -Q:] * np.sqrt(values[-Q:] - noise)
    model = multivariate_normal(train.mean(axis=0), A @ A.T + noise * np.eye(len(A)))
    densities = pd.Series(model.logpdf(X)).groupby(sets)
    return {
        "noise": noise,
        "density_check": densities.mean()["check"],
        "density_batch": densities.mean()["batch"],
        "summary": densities.agg(["min", "mean", "max"]),
    }


def _spectra(rng: np.random.Generator, is_new: bool) -> tuple[pd.DataFrame, str]:
    """Return the table, and the origin of its batch."""
    spectra = (1000 * COFFEE.data.iloc[:, rng.integers(45) :: 45]).round(2).add_prefix("x")
    origins = COFFEE.target.replace("Brasil", "Brazil")
    first, second, third = rng.permutation(origins.unique())
    rows = {name: rng.permutation(np.flatnonzero(origins == name)) for name in origins.unique()}
    source = third if is_new else first
    known = sorted([first, second])  # so that the order does not reveal the source
    parts = [
        *(("train", name, rows[name][:11]) for name in known),
        *(("check", name, rows[name][11:16]) for name in known),
        ("batch", "unknown", rows[source][16:]),
    ]
    tables = [spectra.iloc[part].assign(set=use, origin=name) for use, name, part in parts]
    return pd.concat(tables, ignore_index=True)[["set", "origin", *spectra]], source


def _responsibilities(table: pd.DataFrame) -> pd.DataFrame:
    """For the batch, under a spherical mixture with a component for each known origin."""
    X = table.set_index(["set", "origin"]).sort_index()
    centers = X.loc["train"].groupby("origin").mean()
    variance = ((X.loc["train"] - centers) ** 2).to_numpy().mean()
    squared = ((X.loc["batch"].to_numpy()[:, None] - centers.to_numpy()) ** 2).sum(axis=2)
    return pd.DataFrame(softmax(-squared / (2 * variance), axis=1), columns=centers.index)


def analysis(rng: np.random.Generator) -> Analysis:
    is_new, Q = rng.random() < 0.4, int(rng.integers(4, 7))
    table, source = _spectra(rng, is_new)
    gamma = _responsibilities(table)
    claimed = gamma.mean().idxmax()
    ensure(gamma[claimed] > 0.99)
    found = ppca_densities(table, Q)
    check, batch = found["summary"].loc["check"], found["summary"].loc["batch"]
    if is_new:
        ensure(batch["max"] < check["min"] - 50)
    else:
        ensure(claimed == source and batch["min"] > check["min"])
    return Analysis(
        "Is this a coffee that we know?",
        fill(
            """
            The table has infrared spectra of coffee, from Pau Cabaneros's package chemotools,
            at @j positions and multiplied by 1,000. The column `set` divides them into three:

            - `train`: 22 spectra of two known origins.
            - `check`: 10 more of the same two origins, held out from the fit.
            - `batch`: 4 spectra of one new delivery, whose origin is unknown.

            Fit probabilistic PCA with $Q = @Q$ to all the `train` spectra, by maximum
            likelihood (Proposition 3.2). Subtract their mean from every spectrum, and do not
            standardise. Divide by $N = 22$ in their covariance $T$. The noise variance is the
            mean of the $J - Q$ smallest eigenvalues of $T$, including those that are zero.
            scikit-learn's `PCA` differs on both points, so write the formulas yourself.
            """,
            j=table.shape[1] - 2,
            Q=Q,
        ),
        table,
        [
            Number("noise", r"The noise variance $\varepsilon$.", found["noise"]),
            Number(
                "density_check",
                r"The mean log-density, $\log \mathcal N(x; 0, AA^\top + \varepsilon I)$, of "
                "the `check` spectra. Use natural logarithms.",
                found["density_check"],
                0.02,
            ),
            Number("density_batch", "The same for the `batch`.", found["density_batch"], 0.02),
        ],
        _interpretation(found["summary"].round(1), claimed, is_new),
        ppca_densities,
        {"Q": Q},
    )


def _interpretation(summary: pd.DataFrame, claimed: str, is_new: bool) -> Written:
    if is_new:
        verdict = "The batch is far below the held-out spectra, so it is like neither coffee."
        advice = "It may have another origin, or have been measured in another way."
    else:
        verdict = "The batch is as probable as the held-out spectra, so it is not unusual."
        advice = f"That agrees with {claimed}, but a coffee that we lack could be similar."
    return Written(
        fill(
            """
            A colleague fits a spherical Gaussian mixture to the `train` spectra, with one
            component for each origin. He says: "Every spectrum of the batch has a
            responsibility above 0.99 for @claimed. That proves that it comes from there."
            Under your probabilistic PCA, find the range of the log-densities in each of the
            three sets. In four to six sentences, say whether his argument is sound, which set
            the batch should be compared with and why, and what you conclude.
            """,
            claimed=claimed,
        ),
        fill(
            """
            His argument is not sound: responsibilities sum to 1 over the known origins, so a
            spectrum far from both can still have one near 1. Whether it is typical is a
            question about its density. The fair comparison is with the `check` spectra, since
            the model was fitted to the `train` spectra and so favours them (their mean
            log-density is @train). The log-densities of the `check` spectra run from @check,
            and those of the batch from @batch. @verdict @advice
            """,
            train=summary.loc["train", "mean"],
            check="{min} to {max}".format(**summary.loc["check"]),
            batch="{min} to {max}".format(**summary.loc["batch"]),
            verdict=verdict,
            advice=advice,
        ),
        [
            (1, "A responsibility only compares the known origins with each other."),
            (1, "Compares with the held-out spectra, and says why not with those of the fit."),
            (1, f"Uses the spread of the log-densities. {verdict}"),
            (1, f"Claims no more than the data show. {advice}"),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    A, gap, noise = rng.integers(1, 5, 3), rng.integers(4, 9) / 2, rng.integers(4, 21)
    distance = gap * np.sqrt(A @ A / (A @ A + noise))
    return Written(
        fill(
            r"""
            A PRKM model has two clusters of equal weight, with different centres
            $m_k = A \mu_k$ and the covariance $M = AA^\top + \varepsilon I$. We know its
            parameters, and give each row to its more probable cluster. The probability of a
            mistake is called the **Bayes error rate**.

            1. Show that the log-odds $\log (\gamma_2 / \gamma_1)$ of a row $x$ are linear in
               $x$, and find their distribution when the row comes from cluster 1.
            2. Deduce that the Bayes error rate is $\Phi(-\Delta / 2)$, where
               $\Delta^2 = (m_2 - m_1)^\top M^{-1} (m_2 - m_1)$ and $\Phi$ is the standard
               normal distribution function.
            3. Let $Q = 1$, so that $A$ is a column. Show that
               $\Delta^2 = (\mu_2 - \mu_1)^2 \lVert A \rVert^2 / (\lVert A \rVert^2 +
               \varepsilon)$.
            4. Find the error rate for $A = (@A)^\top$, $\mu_2 - \mu_1 = @gap$ and
               $\varepsilon = @noise$. Find its limit as $\varepsilon \to 0$, and say why that
               is not zero.
            """,
            A=A,
            gap=gap,
            noise=noise,
        ),
        fill(
            r"""
            **1.** The weights, the determinants and the terms $x^\top M^{-1} x$ cancel. With
            $d = m_2 - m_1$, what remains is

            $$ t = \log \frac{\gamma_2}{\gamma_1}
            = d^\top M^{-1} \Bigl( x - \frac{m_1 + m_2}{2} \Bigr) . $$

            In cluster 1, $x \sim \mathcal N(m_1, M)$. A linear function of it is normal. The
            mean of $t$ is $d^\top M^{-1} (-d / 2) = -\Delta^2 / 2$, and its variance is
            $d^\top M^{-1} M M^{-1} d = \Delta^2$.

            **2.** Such a row is misplaced when $t > 0$. That is $\Delta / 2$ standard
            deviations above the mean, so it has the probability $\Phi(-\Delta / 2)$. In
            cluster 2 the mean is $+\Delta^2 / 2$ and a mistake is $t < 0$, which has the same
            probability. So this is also the overall rate.

            **3.** We have $MA = (\lVert A \rVert^2 + \varepsilon) A$, so
            $M^{-1} A = A / (\lVert A \rVert^2 + \varepsilon)$. Putting
            $d = (\mu_2 - \mu_1) A$ into $d^\top M^{-1} d$ gives the result.

            **4.** Here $\Delta = @distance$, and the error rate is @rate. Without noise,
            $\Delta$ rises to @gap, and the rate falls to @limit. A row then reveals its latent
            position exactly, but the two latent distributions still overlap.
            """,
            distance=distance,
            rate=norm.cdf(-distance / 2),
            gap=gap,
            limit=norm.cdf(-gap / 2),
        ),
        [
            (1, "Cancels the quadratic terms, and finds the linear log-odds."),
            (1, r"They are normal, with mean $-\Delta^2 / 2$ and variance $\Delta^2$."),
            (1, "Finds the probability of a mistake, for both clusters."),
            (1, "Proves part 3, for example by showing that $A$ is an eigenvector of $M$."),
            (1, "Both rates are right, and the limit is explained by the latent overlap."),
        ],
    )
