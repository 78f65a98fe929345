"""Week 11, by ranks, scikit-learn and quadrature."""

import re

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale


def selection_pvalues(observed, reference):
    """Rank the data among all the tables, behind any that tie with them."""
    tables = np.vstack([observed, reference])
    each = stats.rankdata(tables, "max", axis=0)[0] / len(tables)
    minima = [min(table) for table in tables]
    percentile = stats.percentileofscore(minima, minima[0], "weak")
    return np.clip(len(each) * each, 0, 1).min(), percentile / 100


def numbers(table, tested):
    X = scale(table.drop(columns="progression"))
    side = PCA(1).fit_transform(X)[:, 0] > 0
    fit = KMeans(2, init=[X[side].mean(axis=0), X[~side].mean(axis=0)], tol=0).fit(X)
    lines = [stats.linregress(fit.labels_, table[name]) for name in (tested, "progression")]
    clustered, held_out = (abs(line.slope / line.stderr) for line in lines)
    index = fit.inertia_ / X.size
    return {"cluster_index": index, "t_clustered": clustered, "t_held_out": held_out}


def check_derivation(derivation):
    """Split a fine grid of quantiles of the first variable. The others keep their variance."""
    drawn = re.search(r"\\lambda = \((.*?)\)", derivation.question)[1]
    first, *others = map(float, drawn.split(","))
    for name, family in [("normal", stats.norm), ("uniform", stats.uniform)]:
        x = np.sqrt(first) * stats.zscore(family.ppf((np.arange(20_000) + 0.5) / 20_000))
        within = (x[x > 0].var() + x[x < 0].var()) / 2 + sum(others)
        printed = re.search(rf"{name} index is\s+\$(.*?)\$", derivation.answer)[1]
        assert float(printed) == pytest.approx(within / (first + sum(others)), abs=6e-4)
