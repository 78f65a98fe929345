"""Each boxed number of the midterm's key is recomputed in another way, for many course keys."""

import re
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import (
    adjusted_rand_score,
    pair_confusion_matrix,
    pairwise_distances_argmin,
)
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestCentroid

from prkm.datasets import load_penguins
from teaching.exams import exam, midterm
from tests.course.keys import COURSES

BIRDS = "ABCDEFGH"
LINKAGES = {"single": np.min, "average": np.mean, "complete": np.max}
LOG_DENSITIES = {
    "Poisson": lambda x, t, value: stats.poisson.logpmf(x, value * t),
    "regression": lambda x, t, value: stats.norm.logpdf(x, value * t, 2),
    "variance": lambda x, t, value: stats.norm.logpdf(x, 0, np.sqrt(value * t)),
    "gamma": lambda x, t, value: stats.gamma.logpdf(x, t, scale=1 / value),
    "negative binomial": lambda x, t, value: stats.nbinom.logpmf(x, t, value),
    "Pareto": lambda x, t, value: stats.pareto.logpdf(x, value, scale=t),
}


@cache
def drawn(course):
    return exam("midterm", course).questions


@pytest.fixture(params=COURSES, ids=range(len(COURSES)))
def questions(request):
    return drawn(request.param)


def assert_boxed(part, *expected):
    """Each number must be right to its last digit, and a whole number to three decimals."""
    printed = re.findall(r"\\boxed\{(.*?)\}", part.answer)
    for text, value in zip(printed, expected, strict=True):
        decimals = len(text.partition(".")[2]) or 3
        assert float(text) == pytest.approx(value, abs=0.51 * 10**-decimals), part.answer


def table(text):
    """Read the numbers of a printed table, without its heading and its first column."""
    lines = [line.strip("|").split("|") for line in text.splitlines() if line.startswith("|")]
    cells = np.array(lines[2:])[:, 1:]
    return np.char.replace(np.char.replace(cells, "−", "-"), "?", "nan").astype(float)


def maximiser(function, low, high):
    options = {"bounds": (low, high), "options": {"xatol": 1e-9}}
    return optimize.minimize_scalar(lambda value: -function(value), **options).x


def distances(X, first, second):
    return [np.linalg.norm(X[i] - X[j]) for i in first for j in second]


def agglomerate(question):
    """Return each merge's height and the clusters after it, from the printed table.

    The drawn tree only breaks ties: each merge must be of two closest clusters.
    """
    X, rule = table(question.text).T, LINKAGES[question.given["linkage"]]
    clusters, stages = {i: (i,) for i in range(len(X))}, []
    for new, (a, b) in enumerate(question.given["tree"][:, :2], len(X)):
        height = min(rule(distances(X, *pair)) for pair in combinations(clusters.values(), 2))
        assert rule(distances(X, clusters[a], clusters[b])) == pytest.approx(height)
        clusters[new] = tuple(sorted(clusters.pop(a) + clusters.pop(b)))
        stages.append((height, set(clusters.values())))
    return X, stages


def test_the_birds_are_real(questions):
    birds = load_penguins().data.dropna()
    columns = [
        birds.filter(like=name.replace(" ", "_")) for name in questions[0].given["names"]
    ]
    standardised = stats.zscore(np.hstack(columns), ddof=1)
    for bird in table(questions[0].text).T:
        assert abs(standardised - bird).max(axis=1).min() <= 0.05


def test_the_figure_has_a_bar_at_each_merge(questions):
    figure = Figure()
    questions[0].plot(figure)
    bars = [bar[1, 1] for lines in figure.axes[0].collections for bar in lines.get_segments()]
    assert sorted(bars) == pytest.approx([height for height, _ in agglomerate(questions[0])[1]])


def test_reading_the_dendrogram(questions):
    part, given = questions[0].parts[0], questions[0].given
    _, stages = agglomerate(questions[0])
    joined = min(h for h, stage in stages if any(set(given["pair"]) <= set(c) for c in stage))
    widest = np.diff([height for height, _ in stages]).argmax()
    assert_boxed(part, joined, len(stages[widest][1]))
    cut = [stage for height, stage in stages if height < given["cut"]][-1]
    names = ["{" + ", ".join(BIRDS[i] for i in cluster) + "}" for cluster in sorted(cut)]
    assert f"are {', '.join(names)}." in part.answer
    assert min(abs(height - given["cut"]) for height, _ in stages) > 0.025 * stages[-1][0]


def test_only_one_linkage_agrees_with_the_figure(questions):
    part = questions[0].parts[1]
    X, stages = agglomerate(questions[0])
    bird, *pair = triple = [
        BIRDS.index(name) for name in re.findall(r"\b[A-H]\b", part.question)
    ]
    heights = {name: rule(distances(X, [bird], pair)) for name, rule in LINKAGES.items()}
    assert_boxed(part, *heights.values())
    shown = min(height for height, stage in stages if tuple(sorted(triple)) in stage)
    (name,) = [name for name, height in heights.items() if abs(height - shown) < 0.19]
    assert f"**{name} linkage**" in part.answer


def test_the_step_of_lloyds_algorithm(questions):
    part = questions[0].parts[2]
    X = table(questions[0].text).T
    start = [
        BIRDS.index(name) for name in re.search(r"birds (.) and (.)", part.question).groups()
    ]
    bird = BIRDS.index(re.search(r"Does (.)", part.question)[1])
    labels = pairwise_distances_argmin(X, X[start])
    own = labels == labels[bird]
    assert f"gives {{{', '.join(np.array(list(BIRDS))[own])}}} and" in part.question
    model = NearestCentroid().fit(X, (~own).astype(int))
    assert_boxed(part, *((model.centroids_ - X[bird]) ** 2).sum(axis=1))
    assert ("**moves**" if model.predict(X[[bird]])[0] else "**stays**") in part.answer


def wines(question):
    frame = load_wine(as_frame=True).frame.loc[question.given["wines"]]
    return stats.zscore(frame[question.given["names"]].to_numpy(), ddof=1), frame["target"]


def test_the_table_of_fit_and_the_choice_by_bic(questions):
    question, (X, _) = questions[1], wines(questions[1])
    fits, printed = question.given["fits"], table(question.text)
    ell, bic = (dict(zip(fits, printed[:, i::2].T.ravel(), strict=True)) for i in (0, 1))
    expected = []
    for model, fit in fits.items():
        assert ell[model] == pytest.approx(fit.score(X) * len(X), abs=0.051)
        if np.isnan(bic[model]):
            p = (fit.bic(X) + 2 * len(X) * fit.score(X)) / np.log(len(X))
            expected += [p, -2 * ell[model] + p * np.log(len(X))]
        else:
            assert bic[model] == pytest.approx(fit.bic(X), abs=0.151)
    assert_boxed(question.parts[0], *expected)
    family, K = min(fits, key=lambda model: fits[model].bic(X))
    assert f"**{family} with $K = {K}$**" in question.parts[0].answer


def test_the_adjusted_rand_index(questions):
    part, (X, cultivars) = questions[1].parts[1], wines(questions[1])
    labels = questions[1].given["fits"]["EEE", 3].predict(X)
    counts = stats.contingency.crosstab(cultivars, labels).count
    assert (table(part.question) == counts).all()
    pairs = pair_confusion_matrix(cultivars, labels) // 2
    P1, P2 = pairs[1].sum(), pairs[:, 1].sum()
    assert f"$P_1 = {P1}$" in part.question and f"$P_2 = {P2}$" in part.question
    share = max(counts[:, order].trace() for order in permutations(range(3))) / len(X)
    ari = adjusted_rand_score(cultivars, labels)
    assert_boxed(part, pairs[1, 1], P1 * P2 / pairs.sum(), ari, share)


def test_the_rise_under_a_lower_floor_is_that_of_real_fits(questions):
    part, (X, _) = questions[1].parts[2], wines(questions[1])
    K = int(re.search(r"\$K = (\d)\$", part.question)[1])
    X = np.c_[X, 100 * (np.arange(len(X)) % K)]
    high, low = (
        GaussianMixture(K, covariance_type="tied", reg_covar=10 ** int(power), random_state=0)
        .fit(X)
        .score(X)
        for power in re.findall(r"10\^\{(.*?)\}", part.question)
    )
    (rise,) = re.findall(r"\\boxed\{(.*?)\}", part.answer)
    # scikit-learn adds its floor to the other variances too.
    assert float(rise) == pytest.approx(len(X) * (low - high), rel=0.005)


def test_the_three_axes_on_rows_with_those_covariances(questions):
    S, W = questions[2].given["S"], questions[2].given["W"]
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    means = np.repeat(corners * np.sqrt(S), 4, axis=0)
    X = means + np.tile(corners * np.sqrt(W), (4, 1))
    reduced = [((X - means * axis) ** 2).sum() / len(X) for axis in np.eye(3)]
    factorial = [(((X - means) @ axis) ** 2).sum() for axis in np.eye(3)]
    axes = abs(PCA(1).fit(X).components_).argmax(), np.argmin(reduced), np.argmin(factorial)
    assert_boxed(questions[2].parts[0], *np.add(axes, 1), min(reduced))


def test_the_responsibility_in_prkm(questions):
    part, given = questions[2].parts[1], questions[2].given
    A, weights = given["A"], [given["weight"], 1 - given["weight"]]
    M = np.outer(A, A) + given["noise"] * np.eye(2)
    means = map(float, re.findall(r"\\mu_\d = (.*?)\$", part.question))
    joint = np.multiply(
        weights, [stats.multivariate_normal(A * m, M).pdf(given["x"]) for m in means]
    )
    assert_boxed(part, *np.linalg.eigvalsh(M)[::-1], joint[0] / joint.sum())


def test_the_paired_interval(questions):
    part = questions[2].parts[2]
    first, second = table(part.question)
    result = stats.ttest_rel(first, second)
    printed = [float(text) for text in re.findall(r"\\boxed\{(.*?)\}", part.answer)]
    expected = [
        np.mean(first - second),
        stats.sem(first - second),
        *result.confidence_interval(),
    ]
    assert printed == pytest.approx(expected, abs=5.3e-4)  # the quantile is rounded too
    winner = "PRKM" if result.statistic > 0 else "RKM"
    assert f"**{winner if result.pvalue < 0.05 else 'neither'} " in part.answer


def check_em(question):
    given, (x, t, printed) = question.given, table(question.text)
    log_density, weights = LOG_DENSITIES[given["name"]], [given["weight"], 1 - given["weight"]]
    joint = weights * np.exp([log_density(x, t, value) for value in given["current"]]).T
    gamma = (joint[:, 0] / joint.sum(axis=1)).round(2)
    assert printed[:-1] == pytest.approx(gamma[:-1])
    assert_boxed(question.parts[0], gamma[-1], np.log(joint[-1].sum()))

    most = 1 if given["name"] == "negative binomial" else 100
    weight = maximiser(lambda w: np.sum(gamma * np.log(w) + (1 - gamma) * np.log(1 - w)), 0, 1)
    value = maximiser(lambda value: gamma @ log_density(x, t, value), 0, most)
    assert_boxed(question.parts[1], weight, value)

    q = np.array(re.search(r"q_4 = \((.*?)\)", question.parts[2].question)[1].split(","), float)
    divergence = stats.entropy(q, [gamma[-1], 1 - gamma[-1]])
    assert_boxed(question.parts[2], divergence)
    bound = q @ np.log(joint[-1] / q)
    assert np.log(joint[-1].sum()) - bound == pytest.approx(divergence, abs=0.03)


def test_the_em_steps_by_numerical_optimisation(questions):
    check_em(questions[3])


def test_every_model_for_em_is_drawn_and_is_right():
    drawn = [midterm.em_algorithm(np.random.default_rng(seed)) for seed in range(40)]
    by_name = {question.given["name"]: question for question in drawn}
    assert by_name.keys() == LOG_DENSITIES.keys()
    for question in by_name.values():
        check_em(question)


def test_any_two_keys_give_different_answers_to_every_question():
    for versions in zip(*map(drawn, COURSES), strict=True):
        answers = {tuple(part.answer for part in question.parts) for question in versions}
        assert len(answers) == len(COURSES)


@pytest.mark.skipif(len(COURSES) < 25, reason="too few keys")
@pytest.mark.parametrize(("question", "part"), [(0, 1), (0, 2), (1, 0), (2, 2)])
def test_the_conclusions_vary(question, part):
    answers = [drawn(course)[question].parts[part].answer for course in COURSES]
    conclusions = [re.search(r"\*\*(.*?)\*\*", answer)[1] for answer in answers]
    assert max(map(conclusions.count, conclusions)) <= 0.75 * len(COURSES)
