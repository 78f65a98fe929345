"""Every boxed number in the keys is recomputed, by a library or from rows where possible."""

import re
from itertools import combinations, product
from math import comb, log

import numpy as np
import pytest
from scipy import optimize, special, stats
from scipy.cluster.hierarchy import linkage
from scipy.linalg import eigh
from scipy.signal import peak_prominences
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, jaccard_score, silhouette_samples
from sklearn.mixture import GaussianMixture

from prkm import PRKM
from tools.assessments import write_assessments
from tools.exams import EXAMS, exam_page, read_exam


def column(*values):
    return np.array(values, dtype=float)[:, None]


def loss(*clusters):
    return sum(np.var(rows, axis=0).sum() * len(rows) for rows in clusters)


def root(function, low, high):
    return optimize.brentq(function, low, high)


def midterm():
    X = column(0, 1, 5, 6, 13)
    fit = KMeans(2, init=column(0, 5), n_init=1).fit(X)
    yield "1a", [*fit.cluster_centers_.ravel(), fit.inertia_]
    yield "1b", [min(loss(X[:cut], X[cut:]) for cut in range(1, 5))]
    rows = np.array([5, 6, 103])
    yield "1c", [rows.mean(), min(rows, key=lambda row: abs(rows - row).sum())]

    X = column(0, 3, 7, 12, 13)
    yield "2a", [*linkage(X, "single")[:, 2], *linkage(X, "complete")[:, 2]]
    fit = DBSCAN(4, min_samples=3).fit(X)
    cores = X[fit.core_sample_indices_, 0]
    yield "2b", [*cores, *np.setdiff1d(X[fit.labels_ >= 0], cores), *X[fit.labels_ < 0, 0]]

    X = np.random.default_rng(0).normal(size=(100, 2))
    fits = [GaussianMixture(3, covariance_type=kind, tol=1).fit(X) for kind in ("tied", "full")]
    tied, full = ((fit.bic(X) + 200 * fit.score(X)) / log(100) for fit in fits)
    yield "3a", [tied, full, (full - tied) * log(100) - 2 * 10]
    a, b = ([x == y for x, y in combinations(labels, 2)] for labels in ("AAAABB", "111222"))
    index = adjusted_rand_score(list("AAAABB"), list("111222"))
    yield "3c", [np.logical_and(a, b).sum(), sum(a) * np.mean(b), index]

    S, W = np.array([4, 1, 0]), np.array([2, 8, 0.5])
    yield "4a", S[[(S + W).argmax(), S.argmax(), W.argmin()]] / S.sum()
    inside = np.var([-2, 2]) + 1
    yield "4b", [inside, 1 / (1 + inside)]

    A = np.array([[3, 0], [0, 1], [0, 0]])
    yield "5a", np.linalg.eigvalsh(A @ A.T + 2 * np.eye(3))[::-1]
    first, second = (
        log(weight) + stats.multivariate_normal([mean, 0], [2, 1]).logpdf([[0, 0], [1, 50]])
        for weight, mean in [(0.7, 2), (0.3, -2)]
    )
    yield "5b", special.expit(first - second)

    joint = np.array([0.3, 0.1])
    kl = stats.entropy([0.5, 0.5], joint)
    yield "6a", [log(joint.sum()), log(joint.sum()) - kl, *joint / joint.sum()]
    gamma, means = np.array([1, 0.5, 0]), np.array([2, 5, 9])
    yield "6c", [root(lambda mu: gamma @ (means - mu), 0, 9), gamma.mean()]

    error = 0.12 / 16**0.5
    yield "7a", [error, *stats.t.interval(0.95, 15, 0.04, error), (0.12 / 0.01) ** 2]


def final():
    yield "1a", [loss([0] * 2 + [4] * 6), loss([4] * 6 + [9])]
    yield "1b", silhouette_samples(column(0, 2, 5, 9), [0, 0, 1, 1])[1:3]

    axes = np.diag(np.sqrt([9, 4, 2, 1])) * 3.5**0.5
    fit = PCA(1).fit(np.r_[axes, -axes])
    yield "2a", [fit.noise_variance_, fit.explained_variance_[0] - fit.noise_variance_]
    saved, paid = loss([0, -4]), loss([0, 3, 3, 3])
    yield "2b", [saved, paid, paid - saved]

    gamma, times = np.array([1, 0.5, 0]), np.array([1, 2, 6])
    yield "3b", [gamma.mean(), root(lambda rate: gamma @ (1 / rate - times), 0.1, 9)]
    covariances = 0.2**2 * np.array([[[1, 0.875], [0.875, 1]], np.eye(2)])
    yield "3c", np.sqrt(covariances @ [1, -1] @ [1, -1] / 25)

    S, W = np.diag([9, 1]), np.diag([27, 0.25])
    yield "4a", [*eigh(W, S + W)[0][::-1], S[1, 1] * 10**2]

    def best_membership(m):
        return root(lambda u: u ** (m - 1) * 1**2 - (1 - u) ** (m - 1) * 3**2, 0, 1)

    yield "5a", [best_membership(2), best_membership(3)]
    yield "5b", [root(lambda m: 2 * m * 0.1 / (m - 1) - 1, 1.01, 9)]
    yield "5c", peak_prominences([0, 9, 6, 8, 2, 5, 0], [1, 3, 5])[0]

    yield "6a", [np.average([0.1, 3.1], weights=[0.7, 0.3]) / 0.1, stats.binom.pmf(5, 5, 0.3)]
    X = np.random.default_rng(0).normal(size=(200, 6))
    four, five = (
        PRKM(K, n_components=3, n_init=1, tol=1, random_state=0).fit(X) for K in (4, 5)
    )
    added = five.n_parameters_ - four.n_parameters_
    yield "6c", [added, 2 * added - 2 * 7, added * log(200) - 2 * 7]

    ranks = stats.rankdata([0, *range(-3, 0), *range(1, 197)])
    yield "7a", [ranks[0] / len(ranks), 5 * ranks[0] / len(ranks)]
    rows = np.arange(60)
    yield "7b", [jaccard_score(rows < 30, (rows >= 6) & (rows < 40))]

    yes = np.array([[0.9, 0.8, 0.7], [0.2, 0.4, 0.1]])
    joint = [0.6, 0.4] * yes[:, 0] * (1 - yes[:, 1])
    yield "8a", [*joint, joint[0] / joint.sum(), joint @ yes[:, 2] / joint.sum()]
    yield "8b", [joint[0] * yes[0, 0] / (joint @ yes[:, 0])]
    yield "8c", [(3 - 1) + 3 * 3, len(list(product("yn", repeat=3))) - 1]

    pooled = optimize.minimize(
        lambda v: np.log(v) @ [5, 1, 1] + (1 / v) @ [20, 1, 6],
        [3, 4, 5],
        constraints={"type": "ineq", "fun": lambda v: v[1:] - v[0]},
        tol=1e-14,
    )
    yield "9a", pooled.x
    grid = np.linspace(-10, 56, 2001)
    density = stats.multivariate_normal([10, 20], [[4, 3], [3, 9]]).pdf([[14, x] for x in grid])
    mean, square = np.average([grid, (grid - 20) ** 2], axis=1, weights=density)
    yield "9c", [mean, square - (mean - 20) ** 2, square]

    S, T = np.array([2, 0]), np.array([3, 8])
    yield "10a", [root(lambda r: (r * S + (1 - r) * T) @ [1, -1], 0, 9)]
    counts = np.array([0, 30, 30]) + 6 - 1
    yield "10b", [counts[0] / counts.sum()]
    rises = [log(comb(J, 3) / comb(J, 2)) for J in (20, 2000)]
    yield "10c", [value for rise in rises for value in (rise, special.expit(5 - 2.2 - rise))]


def parts(name):
    for number, question in enumerate(read_exam(name)["questions"], 1):
        for letter, part in zip("abcd", question["parts"], strict=False):
            yield f"{number}{letter}", part


@pytest.mark.parametrize("recompute", [midterm, final])
def test_every_boxed_answer_is_right_to_its_last_digit(recompute):
    boxed = {
        label: found
        for label, part in parts(recompute.__name__)
        if (found := re.findall(r"\\boxed\{(.*?)\}", part["key"]))
    }
    computed = dict(recompute())
    assert boxed.keys() == computed.keys()
    for label, printed in boxed.items():
        for text, value in zip(printed, computed[label], strict=True):
            digits = max(len(text.partition(".")[2]), 2)
            assert float(text) == pytest.approx(value, abs=0.5 * 10**-digits), label


@pytest.mark.parametrize(("name", "marks", "n_weeks"), [("midterm", 70, 7), ("final", 100, 14)])
def test_marks_and_times_add_up_and_every_week_is_asked(name, marks, n_weeks):
    exam = read_exam(name)
    questions = exam["questions"]
    assert [question["marks"] for question in questions] == [10] * (marks // 10)
    assert 5 <= exam["minutes"] - sum(question["minutes"] for question in questions) <= 10
    assert [week for each in questions for week in each["weeks"]] == [*range(1, n_weeks + 1)]


@pytest.mark.parametrize("name", EXAMS)
def test_only_the_key_has_answers(name):
    paper, key = (
        exam_page(name, with_key=with_key).rpartition("</section>")[0]
        for with_key in (False, True)
    )
    assert "boxed" not in paper
    assert paper.count('class="answer"') == 0
    assert key.count('class="answer"') == paper.count('class="part"') == len(list(parts(name)))


def test_students_get_only_their_homework(tmp_path):
    write_assessments(tmp_path)
    given = sorted(path for path in (tmp_path / "student").rglob("*") if path.is_file())
    assert [path.name for path in given] == [f"week-{week:02}.ipynb" for week in range(1, 15)]
    assert not any("SOLUTION" in path.read_text(encoding="utf-8") for path in given)
    assert len(list((tmp_path / "instructor" / "exams").iterdir())) == 4
