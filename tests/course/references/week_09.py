"""Week 9 again, with SciPy's prominences, the package's FCM and numerical optimisation."""

import re
import warnings

import numpy as np
from scipy import optimize, signal, special
from sklearn.preprocessing import normalize

from prkm import FuzzyCMeans, metrics


def ring_persistence(heights):
    line = np.tile(heights, 3)
    peaks = [p for p in signal.find_peaks(line)[0] if p // len(heights) == 1]
    found = sorted(signal.peak_prominences(line, peaks)[0], reverse=True)
    return [heights.max(), *found[1:]]


def numbers(table, small_m):
    X = table.drop(columns="digit").to_numpy(dtype=float)
    means = np.array([X[table["digit"] == digit].mean(axis=0) for digit in set(table["digit"])])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*centres coincide")  # as they may at m = 2
        usual, small = (
            FuzzyCMeans(len(means), m=m, init=means, tol=1e-10).fit(X) for m in (2, small_m)
        )
    return {
        "eigenvalue": np.linalg.norm(normalize(X - X.mean(axis=0)), 2) ** 2 / len(X),
        "usual_objective": usual.objective_ / len(X),
        "small_coefficient": metrics.partition_coefficient(small.membership_),
    }


def read(pattern, text):
    return [float(each) for each in re.search(pattern, text, re.S).groups()]


def check_derivation(derivation):
    """Minimise one row's term of each objective over its membership in cluster 2."""
    v, x, tau = read(r"v_2 = (\d+)\$ and \$x = (\d+).*\\tau = (\d+)", derivation.question)
    squared = np.array([x, x - v]) ** 2

    def best(term):
        found = optimize.minimize_scalar(lambda u: term(np.array([1 - u, u])), bounds=(0, 1))
        return found.x

    entropic = best(lambda u: u @ squared - tau * special.entr(u).sum())
    printed = read(r"gives \$u_2 = ([\d.]+)\$.*gives \$u_2 = ([\d.]+)\$", derivation.answer)
    assert np.allclose(printed, [entropic, best(lambda u: u**2 @ squared)], rtol=0, atol=6e-4)
