"""Every boxed number of the final is recomputed, by a library or by numerical optimisation."""

import re
from collections import Counter
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import ndimage, optimize, signal, special, stats
from sklearn.metrics import adjusted_rand_score

from teaching.exams import exam
from tests.course.keys import COURSES

final = cache(lambda course: exam("final", course))


@pytest.fixture(params=range(len(COURSES)))
def questions(request):
    return final(COURSES[request.param]).questions


def boxed(part):
    boxes = re.findall(r"\\boxed\{(.*?)\}", part.answer)
    return [float(number) for box in boxes for number in box.split(r",\;")]


def check(part, *values, within=6e-4):
    assert boxed(part) == pytest.approx(np.hstack(values).tolist(), abs=within)


def says(part):
    """Return the verdict, which an answer prints in bold."""
    (verdict,) = re.findall(r"\*\*(.*?)\*\*", part.answer)
    return verdict


def printed_table(text, index=0):
    """Return the body of a table without its first column, with NaN for a question mark."""
    table = re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE)[index]
    rows = table.replace("$", "").replace("?", "nan").replace("−", "-").splitlines()[2:]
    return np.array([row.split("|")[2:-1] for row in rows], dtype=float)


def test_the_shape_of_the_paper(questions):
    assert sum(question.marks for question in questions) == 100
    assert sum(question.marks for question in questions if min(question.weeks) >= 8) == 70
    assert sum(question.minutes for question in questions) == 140
    assert sum(len(question.parts) for question in questions) <= 18
    assert {week for question in questions for week in question.weeks} >= {*range(8, 15)}


def test_subspaces(questions):
    question = questions[0]
    *means, within = printed_table(question.text)
    clusters = np.repeat([0, 1], question.given["sizes"])
    noise = np.random.default_rng(0).normal(size=(20, 3))
    noise -= np.array([noise[clusters == k].mean(axis=0) for k in (0, 1)])[clusters]
    centres, noise = np.array(means)[clusters], stats.zscore(noise) * np.sqrt(within)
    X = centres + noise - centres.mean(axis=0)
    # What is lost when a row is rebuilt from one variable: PCA's loss, and then RKM's.
    dropped = (X**2).sum() - (X**2).sum(axis=0)
    inside = (noise**2).sum(axis=0)
    choices = np.argmin([dropped, dropped + inside, inside], axis=1) + 1
    check(question.parts[0], centres.var(axis=0), X.var(axis=0), choices)


def test_adjusted_rand_index(questions):
    part = questions[0].parts[1]
    counts = printed_table(part.question).astype(int)
    assert counts.sum(axis=1).tolist() == questions[0].given["sizes"].tolist()
    labels = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    first, second = (np.array([a == b for a, b in combinations(each, 2)]) for each in labels)
    pairs = first.sum(), second.sum(), (first & second).sum(), first.sum() * second.mean()
    check(part, pairs, adjusted_rand_score(*labels))


def test_e_step(questions):
    part, model = questions[1].parts[0], questions[1].given["model"]
    a, y = model["a"], np.linspace(-12, 12, 2001)
    given_y = stats.norm.pdf(model["row"], np.outer(y, a), model["noise"] ** 0.5).prod(axis=1)
    joint = given_y @ stats.norm.pdf(y[:, None], model["mu"])
    joint *= [model["weight"], 1 - model["weight"]]
    variances = np.linalg.eigvalsh(np.outer(a, a) + model["noise"] * np.eye(2))
    check(part, variances[::-1], joint[0] / joint.sum())
    along, across = model["spread"]
    assert says(part) == ("Yes" if along > across else "No")


def expected_log_likelihood(sums, a, variances):
    """Average the normal log-density over points (y, x) that have the printed moments."""
    total = 0
    for (k, (N, H, *rest)), j in product(enumerate(sums), range(2)):
        G, R = rest[j], rest[2 + j]
        y, x = np.linalg.cholesky(2 / N * np.array([[H, G], [G, R]]))
        v = variances[k, j]
        total -= N / 2 * np.mean(np.log(2 * np.pi * v) + (x - a[j] * y) ** 2 / v)
    return total


def test_m_step(questions):
    part, given = questions[1].parts[2], questions[1].given
    variant, c, sums = given["variant"], given["c"], printed_table(part.question)
    ratios = np.array([[1], [c]])

    def loss(a, noise):
        variances = {"by cluster": noise[:, None], "known ratios": ratios * noise}
        variances = variances.get(variant, noise) * np.ones((2, 2))
        prior = stats.norm.logpdf(a, 0, (noise / c) ** 0.5).sum() if variant == "prior" else 0
        return -expected_log_likelihood(sums, a, variances) - prior

    def least(function, size):
        return optimize.minimize(function, np.zeros(size), jac="3-point", tol=1e-7).x

    if variant == "by cluster":
        a = least(lambda a: loss(a, ratios[:, 0]), 2)
        logs = least(lambda logs: loss(a, np.exp(logs)), 2)
    else:
        size = 4 if variant == "by variable" else 3
        a, logs = np.split(least(lambda z: loss(z[:2], np.exp(z[2:])), size), [2])
    check(part, a, np.exp(logs))


def test_memberships(questions):
    given = questions[2].given
    variant, (d, m, c) = given["variant"], given["row"].values()
    terms = {
        "ordinary": lambda u: u**m * d**2,
        "entropy": lambda u: u * d**2 + c * u * np.log(u),
        "sizes": lambda u: np.array([1.0, c]) ** (1 - m) * u**m * d**2,
        "possibilistic": lambda u: u**m * d**2 + c * (1 - u) ** m,
        "exponential": lambda u: u * d**2 + c * (u * np.log(u) - u),
    }
    grid = np.linspace(0, 1, 20001)[1:-1, None]

    def best(name, sum_to_one):
        u = np.hstack([grid, 1 - grid])
        losses = terms[name](u)
        return u[losses.sum(axis=1).argmin()] if sum_to_one else u[losses.argmin(0), [0, 1]]

    constrained = "subject to" in questions[2].parts[0].question
    check(questions[2].parts[1], best("ordinary", True), best(variant, constrained))


def test_prototypes(questions):
    part = questions[2].parts[2]
    (heights,) = printed_table(part.question)
    regions, n = ndimage.label(heights > questions[2].given["threshold"])
    prototypes = ndimage.mean(np.arange(len(heights)), regions, range(1, n + 1))
    modes, found = signal.find_peaks(heights, prominence=0)
    chosen = np.sort(modes[found["prominences"].argsort()[-3:]])
    assert n == 3
    check(part, prototypes, modes, found["prominences"], chosen)


def test_random_starts(questions):
    success, good, bad = questions[2].given["runs"].values()
    ratio = np.average([good, bad], weights=[success, 1 - success]) / good
    check(questions[2].parts[3], ratio, stats.geom.ppf(0.99, success))


def criteria_from_parameters(X, fit):
    """Return the log-likelihood, BIC and ICL of a fit, by SciPy's normal density."""
    (N, J), K, Q = X.shape, fit.n_clusters, fit.n_components
    clusters = [
        stats.multivariate_normal(m, fit.get_covariance()) for m in fit.cluster_centers_
    ]
    joint = np.column_stack([cluster.pdf(X) for cluster in clusters]) * fit.weights_
    likelihood = np.log(joint.sum(axis=1)).sum()
    p = J + (K - 1) * (Q + 1) + J * Q - special.comb(Q, 2) + 1
    bic = -2 * likelihood + p * np.log(N)
    return likelihood, bic, bic + 2 * stats.entropy(joint, axis=1).sum()


def test_the_plot_of_bic_and_icl(questions):
    question, given = questions[3], questions[3].given
    fits = given["fits"]
    likelihood, bic, icl = np.transpose([criteria_from_parameters(given["X"], f) for f in fits])
    question.plot(figure := Figure())
    for ax, values in zip(figure.axes, [bic, icl], strict=True):
        assert ax.lines[0].get_ydata() == pytest.approx(values, abs=0.01)
        lowest, second = np.sort(values)[:2]
        assert second - lowest > 0.03 * np.ptp(ax.get_ylim())

    best = bic.argmin()
    entropy = (icl[best] - bic[best]) / 2
    readings = bic[best], icl[best], entropy, entropy / np.log(2)
    check(question.parts[0], best + 1, icl.argmin() + 1, readings, within=0.51)

    (added, statistic, p), K = boxed(question.parts[1]), given["K"]
    assert added == fits[K].n_parameters_ - fits[K - 1].n_parameters_
    assert statistic == pytest.approx(2 * (likelihood[K] - likelihood[K - 1]), abs=0.06)
    assert p == pytest.approx(np.mean(np.arange(given["R"] + 1) <= given["exceeding"]))
    assert says(question.parts[1]) == ("reject" if p <= 0.05 else "do not reject")


def class_likelihood(patterns, counts, weights, yes):
    return counts @ np.log(np.where(patterns[:, None], yes, 1 - yes).prod(axis=2) @ weights)


def test_the_table_of_fit(questions):
    question, given = questions[4], questions[4].given
    table, N = printed_table(question.text), len(given["answers"])
    data = np.unique(given["answers"], axis=0, return_counts=True)

    def loss(z):
        z = z.reshape(-1, 6)
        return -class_likelihood(*data, special.softmax(z[:, 0]), special.expit(z[:, 1:]))

    for (_, weights, yes), printed in zip(given["fits"], table[:, 0], strict=True):
        assert class_likelihood(*data, weights, yes) == pytest.approx(printed, abs=0.051)

        start = np.c_[np.log(weights), special.logit(yes)].ravel()
        polished = optimize.minimize(loss, start, method="L-BFGS-B", options={"maxiter": 15})
        assert -polished.fun < printed + 0.5

    p = np.array([5, 11, 17, 23])
    aic, bic = (-2 * table[:, 0] + penalty * p for penalty in (2, np.log(N)))
    assert table[[0, 3], 1:3] == pytest.approx(np.c_[aic, bic][[0, 3]], abs=0.051)
    choices = aic.argmin() + 1, bic.argmin() + 1
    check(question.parts[0], p[1:3], aic[1:3], bic[1:3], choices, within=0.051)


def test_two_classes(questions):
    question, given = questions[4], questions[4].given
    profile = printed_table(question.text, 1)
    patterns = np.array(list(product([0, 1], repeat=5)))
    joint = stats.bernoulli.pmf(patterns[:, None], profile[:, 1:]).prod(axis=2) * profile[:, 0]

    *answered, missing = given["asked"]
    possible = joint * (patterns[:, answered] == given["person"]).all(axis=1)[:, None]
    possible /= possible.sum()
    check(question.parts[1], possible[:, 0].sum(), possible[patterns[:, missing] == 1].sum())

    part, answers = question.parts[2], given["answers"].to_numpy()
    observed = np.bincount(answers[:, given["pair"]] @ [2, 1])[::-1]
    shares = np.bincount(patterns[:, given["pair"]] @ [2, 1], joint.sum(axis=1))[::-1]
    table = printed_table(part.question)
    expected = np.r_[boxed(part)[:2], table[1, 2:]]
    assert table[0].tolist() == observed.tolist()
    assert expected == pytest.approx(len(answers) * shares, abs=0.051)
    statistic = stats.chisquare(observed, expected, sum_check=False).statistic
    assert boxed(part)[2] == pytest.approx(statistic, abs=0.0051)
    assert says(part) == ("fails" if statistic > 4 else "fits")


def test_parameters_of_a_covariance(questions):
    J, Q, K = questions[5].given["sizes"].values()
    A = np.random.default_rng(0).normal(size=(J, Q))
    # The number of free parameters is the rank of the derivative of the covariance.
    slopes = [step @ A.T + A @ step.T for step in np.eye(J * Q).reshape(-1, J, Q)]
    rank = np.linalg.matrix_rank(np.reshape([*slopes, np.eye(J)], (-1, J * J)))
    check(questions[5].parts[0], rank, K * rank)


def test_missing_value(questions):
    weight, centres, variances, covariance, x = questions[5].given["gap"].values()
    M = np.diag(variances) + covariance * (1 - np.eye(2))
    grid = np.linspace(-40, 60, 2001)
    line = np.column_stack([np.full_like(grid, x), grid])
    joint = np.array([stats.multivariate_normal(m, M).pdf(line) for m in centres])
    joint *= [[weight], [1 - weight]]
    joint /= joint.sum()
    gamma = joint.sum(axis=1)
    check(questions[5].parts[1], gamma, joint @ grid / gamma, (joint @ grid).sum())


def test_prior_on_the_weights(questions):
    counts, alpha, floor = questions[5].given["prior"].values()

    def mode(alpha):
        def loss(z):
            return -(counts + alpha - 1) @ special.log_softmax(z)

        return special.softmax(optimize.minimize(loss, np.zeros(3), jac="3-point").x)

    *weights, needed = boxed(questions[5].parts[2])
    assert weights == pytest.approx(mode(alpha), abs=6e-4)
    assert mode(needed).min() == pytest.approx(floor, abs=1e-5)


def test_two_keys_give_different_answers():
    for one, other in combinations(map(final, COURSES), 2):
        for first, second in zip(one.questions, other.questions, strict=True):
            assert [*map(boxed, first.parts)] != [*map(boxed, second.parts)]


@pytest.mark.skipif(len(COURSES) < 25, reason="a few keys may agree by chance")
def test_no_conclusion_can_be_learnt_by_heart():
    def conclusions(questions):
        _, prkm, fuzzy, wines, survey, others = questions
        yield from (prkm.given["variant"], fuzzy.given["variant"])
        yield from (*boxed(wines.parts[0])[:2], *boxed(survey.parts[0])[-2:])
        yield from map(
            says, [prkm.parts[0], wines.parts[1], survey.parts[2], *others.parts[:2]]
        )

    drawn = [conclusions(final(course).questions) for course in COURSES]
    for each in zip(*drawn, strict=True):
        assert max(Counter(each).values()) <= 0.85 * len(COURSES), each
