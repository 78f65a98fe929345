"""Priors and variable selection."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from prkm.datasets import DATA
from teaching.course import ensure
from teaching.homework import Analysis, Case, Number, problem
from teaching.questions import Written, fill

T_CELLS = ["CD4+/CD25 T Reg", "CD8+ Cytotoxic T", "CD8+/CD45RA+ Naive Cytotoxic"]
OTHER_CELLS = ["CD14+ Monocyte", "CD19+ B", "Dendritic"]


@problem(
    "Variable selection by the extended BIC",
    r"""
    Selecting variable $j$ adds $d$ parameters to a model, and raises its log-likelihood by a
    gain $g_j \ge 0$. Suppose that the gains simply add up. On the scale of the log-likelihood,
    the extended BIC gives a set $\mathcal V$ of $s$ of the $J$ variables the score

    $$ \sum_{j \in \mathcal V} g_j - \frac{ds}{2} \log N - \log \binom Js. $$

    Find the set with the highest score. It may be empty. The penalty for one more variable
    changes with $s$, so a group may raise the score when none of its members would alone. There
    may be thousands of variables: you cannot try every set, and $\binom Js$ can be too large
    for a floating-point number.
    """,
    example=(
        "gains = np.array([30, 0.5, 20, 1]); N = 100; d = 2",
        "[True, False, True, False]",
    ),
    wrong={
        "it stops at the first decrease": (
            "scores.argmax()",
            "np.argmax(np.diff(scores, append=-np.inf) < 0)",
        ),
        "multiplicity is ignored": (" - log_sets", ""),
        "the gains are not sorted": ("np.argsort(-gains)", "np.arange(J)"),
        "one variable is always kept": ("scores.argmax()", "max(1, scores.argmax())"),
        "the number of sets overflows": ("- log_sets", "- np.log(np.exp(log_sets))"),
    },
)
def best_selection(gains: np.ndarray, N: int, d: int) -> np.ndarray:
    """Return J booleans, which are True for the selected variables."""
    from scipy.special import gammaln

    J = len(gains)
    s, order = np.arange(J + 1), np.argsort(-gains)
    log_sets = gammaln(J + 1) - gammaln(s + 1) - gammaln(J - s + 1)
    scores = np.r_[0, gains[order].cumsum()] - d * s / 2 * np.log(N) - log_sets
    return np.isin(np.arange(J), order[: scores.argmax()])


@best_selection.marked_on
def _(rng: np.random.Generator) -> Iterator[Case]:
    def gains(*groups: tuple) -> np.ndarray:
        return rng.permutation(np.concatenate([rng.uniform(*group) for group in groups]))

    yield "a few large gains", (gains((12, 40, 5), (2.6, 3.5, 3), (0, 2, 42)), 150, 1)
    together = gains((30, 40, 2), (7.5, 8, 30), (0, 1, 68))
    yield "a group that helps only together", (together, 200, 2)
    yield "no variable worth selecting", (gains((0, 3, 40)), 80, 3)
    yield "3,000 variables", (gains((10, 30, 600), (0, 4, 2400)), 100, 2)


def select_genes(table: pd.DataFrame) -> dict:
    from scipy.special import gammaln

    X = table.drop(columns="label").to_numpy()
    X = X - X.mean(axis=0)
    N, J = X.shape
    side, previous = np.linalg.eigh(X @ X.T)[1][:, -1] > 0, None
    while not np.array_equal(side, previous):
        a, b = X[side].mean(axis=0), X[~side].mean(axis=0)
        side, previous = (X - (a + b) / 2) @ (a - b) > 0, side

    within = ((X - np.where(side[:, None], a, b)) ** 2).mean(axis=0)
    gains = pd.Series(N / 2 * np.log(X.var(axis=0) / within), table.columns.drop("label"))
    ranked, s = gains.sort_values(ascending=False), np.arange(J + 1)
    bic = np.r_[0, ranked.cumsum()] - s / 2 * np.log(N)
    extended = bic - (gammaln(J + 1) - gammaln(s + 1) - gammaln(J - s + 1))
    return {
        "decoy_gain": gains.filter(like="decoy").mean(),
        "bic_score": bic.max(),
        "extended_score": extended.max(),
        "bic_list": ranked.index[: bic.argmax()],
        "extended_list": ranked.index[: extended.argmax()],
        "side": side,
    }


@cache
def blood_cells() -> tuple[pd.DataFrame, pd.Series]:
    """Return the logarithms of the rates, as in chapter 20, and the published labels."""
    counts = pd.read_csv(DATA / "blood_cells.csv.gz", index_col="barcode")
    labels, totals = counts.pop("label"), counts.pop("total")
    rates = 1e4 * counts.to_numpy() / totals.to_numpy()[:, None]
    return pd.DataFrame(np.log1p(rates).round(2), counts.index, counts.columns), labels


def draw_cells(rng: np.random.Generator) -> pd.DataFrame:
    """Return two types of cell. K-means seldom separates two types of T cell."""
    expression, labels = blood_cells()
    types = rng.choice(T_CELLS if rng.random() < 0.6 else T_CELLS + OTHER_CELLS, 2, False)
    cells = [rng.choice(labels.index[labels == name], 40, replace=False) for name in types]
    X = expression.loc[rng.permutation(np.concatenate(cells))]
    genes = X.loc[:, (X > 0).mean() >= 0.2].sample(150, axis=1, random_state=rng)
    names = [f"decoy_{j}" for j in range(1, 151)]
    decoys = pd.DataFrame(rng.permuted(genes.to_numpy(), axis=0), X.index, names)
    return pd.concat([labels[X.index], genes, decoys], axis=1).reset_index(drop=True)


def analysis(rng: np.random.Generator) -> Analysis:
    table = draw_cells(rng)
    found = select_genes(table)
    ensure(found["extended_score"] > 1)
    statement = r"""
        The table holds 80 blood cells, measured by 10x Genomics (Zheng et al. 2017, CC BY 4.0).
        `label` is a cell's published type, and is held out. The next 150 columns are genes,
        normalised as in chapter 20. The last 150 are *decoys*: copies of those genes, each
        shuffled among the cells, so that they are known to be irrelevant.

        Centre these $J = 300$ columns, and do not scale them. Split the rows by the sign of
        their score on the first principal component. From that partition, run K-means with
        $K = 2$ until no row changes its cluster (`tol=0` in scikit-learn).

        Now hold the partition fixed, and treat the columns as independent and normal. Selecting
        column $j$ gives it a mean in each cluster, which adds $d = 1$ parameter. Its gain is
        $g_j = \frac N2 \log(T_{jj} / W_{jj})$, where $T_{jj}$ is its total sum of squares and
        $W_{jj}$ is its sum of squares within the clusters, both divided by $N$.
        """
    questions = {
        "decoy_gain": ("The mean gain of the decoys.", 0.001),
        "bic_score": (
            "The highest score of any set of the 300 columns under the ordinary BIC. This is "
            r"the score of problem 1 without the term $\log \binom Js$.",
            0.05,
        ),
        "extended_score": ("The highest score under the extended BIC of problem 1.", 0.05),
    }
    numbers = [Number(name, text, found[name], tol) for name, (text, tol) in questions.items()]
    written = interpretation(found, adjusted_rand_score(table["label"], found["side"]))
    title = "Which genes separate the cells?"
    return Analysis(title, fill(statement), table, numbers, written, select_genes)


def interpretation(found: dict, ari: float) -> Written:
    counts = {}
    for name in ("bic", "extended"):
        is_decoy = found[f"{name}_list"].str.startswith("decoy")
        counts |= {f"{name}_genes": (~is_decoy).sum(), f"{name}_decoys": is_decoy.sum()}
    ensure(counts["bic_decoys"] >= counts["extended_decoys"] + 3)
    if ari > 0.8:
        ensure(counts["extended_genes"] >= max(10, 10 * counts["extended_decoys"]))
        advice = "Send the extended BIC's list, since the clusters match the published types"
    else:
        ensure(ari < 0.2)
        advice = (
            "Send neither list, since the clusters agree poorly with the published types. "
            "Gains computed from the labels themselves would answer the laboratory's question"
        )
    question = """
        A laboratory wants a list of genes that distinguish the two published types. Count the
        genes and the decoys in the best set under each criterion, and explain the difference.
        What do the decoys suggest about the real genes on each list? Find the ARI of your
        clusters with `label`, and say why it matters for the lists. Which list would you send,
        if either? Write about six sentences.
        """
    answer = r"""
        BIC selects @bic_genes genes and @bic_decoys decoys. For the extended BIC, the numbers
        are @extended_genes and @extended_decoys. BIC's penalty for a column does not depend on
        how many were tried, so some of the 300 pass by chance; $\log \binom Js$ is a
        multiplicity correction. An irrelevant gene passes about as often as a decoy, so up to
        about @bic_decoys of the genes on BIC's list may be there by chance, against about
        @extended_decoys on the other. The gains are conditional on the clusters, which were
        fitted to the same columns, so even a high gain shows only that a gene follows this
        partition. Its ARI with the labels is @ari. @advice.
        """
    return Written(
        fill(question),
        fill(answer, ari=round(ari, 2), advice=advice, **counts),
        [
            (1, "The counts, and that the extended BIC allows for the number of candidates."),
            (1, "Uses the selected decoys to estimate how many genes were selected by chance."),
            (1, "A gain refers to the fitted clusters, which need not be the types."),
            (1, f"The ARI is {ari:.2f}. {advice}."),
        ],
    )


def derivation(rng: np.random.Generator) -> Written:
    x = np.sort(rng.choice(np.arange(1, 13), 3, replace=False))
    gamma = rng.choice(np.arange(2, 10), 3) / 10
    nu, v = rng.integers(2, 6), rng.integers(1, 7)
    mean = np.average(x, weights=gamma)
    squares = gamma @ (x - mean) ** 2
    plain, penalised = squares / gamma.sum(), (squares + nu * v) / (gamma.sum() + nu)
    ensure(abs(plain - penalised) > 0.2)
    question = r"""
        In a mixture of $K$ normal distributions in one variable, cluster $k$ has the mean $m_k$
        and its own precision $\tau_k = 1 / \sigma_k^2$. The likelihood is unbounded, since one
        cluster can shrink onto a single row. Give the precisions independent gamma priors, with
        $\log p(\tau_k) = \frac\nu2 (\log \tau_k - \sigma_0^2 \tau_k)$ plus a constant, where
        $\nu$ and $\sigma_0^2$ are positive. The means and weights have no prior.

        1. Derive the MAP M-step for $m_k$ and $\sigma_k^2$. Describe the prior in terms of
           pseudo-observations.
        2. Prove that the penalised log-likelihood $\Phi = \ell + \sum_k \log p(\tau_k)$ of $N$
           rows is bounded above. Begin by bounding the density of a row in terms of the
           largest precision.
        3. A cluster has the responsibilities $\gamma = (@gamma)$ for the rows $x = (@x)$, and
           none for any other row. Find its new variance with no prior, and with $\nu = @nu$
           and $\sigma_0^2 = @v$, to two decimals.
        """
    answer = r"""
        **1.** Write $N_k = \sum_i \gamma_{ik}$ and $R_k = \sum_i \gamma_{ik} (x_i - m_k)^2$.
        The terms of the ELBO plus the log-prior that contain $m_k$ or $\tau_k$ are

        $$ \frac{N_k + \nu}{2} \log \tau_k - \frac{\tau_k}{2} (R_k + \nu \sigma_0^2). $$

        For any $\tau_k$, the best mean minimises $R_k$, so $m_k = \sum_i \gamma_{ik} x_i / N_k$
        as before. The expression is concave in $\tau_k$, and its derivative is zero where

        $$ \sigma_k^2 = \frac{1}{\tau_k} = \frac{R_k + \nu \sigma_0^2}{N_k + \nu}. $$

        The prior adds $\nu$ pseudo-observations, each with the squared residual $\sigma_0^2$.

        **2.** Let $\tau$ be the largest precision. No cluster's density exceeds
        $\sqrt{\tau / 2\pi}$, so neither does their weighted mean, and
        $\ell \le \frac N2 \log(\tau / 2\pi)$. For positive $a$ and $b$, the function
        $a \log t - bt$ has a finite maximum, at $t = a/b$. So each of the other $K - 1$
        log-priors is at most a constant, and

        $$ \Phi \le \frac{N + \nu}{2} \log \tau - \frac{\nu \sigma_0^2}{2} \tau +
        \text{constant}. $$

        This has the same form, so it has a finite maximum too.

        **3.** Here $N_k = @size$, $m_k = @mean$ and $R_k = @squares$. The variance is $@plain$
        with no prior, and $@penalised$ with it.
        """
    return Written(
        fill(question, gamma=gamma, x=x, nu=nu, v=v),
        fill(
            answer,
            size=gamma.sum(),
            mean=mean,
            squares=squares,
            plain=plain,
            penalised=penalised,
        ),
        [
            (1, "The terms of the ELBO with the log-prior, and the unchanged mean."),
            (1, r"The variance, read as $\nu$ pseudo-observations of variance $\sigma_0^2$."),
            (1, "Bounds the log-likelihood in terms of the largest precision."),
            (1, r"Completes the proof: $-\nu \sigma_0^2 \tau / 2$ outgrows the logarithm."),
            (1, "Both variances, to two decimals."),
        ],
    )
