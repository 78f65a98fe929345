"""Chapter 7: the paper's Boston clusters replicate, and are the City of Boston."""

import numpy as np
import pytest
from scipy.linalg import pinv
from sklearn.metrics import adjusted_rand_score, rand_score

from prkm import PRKM, em


def test_the_published_clusters(chapter):
    assert np.bincount(chapter.labels).tolist() == [374, 132]
    assert chapter.N * chapter.model.score(chapter.X) == pytest.approx(-7213.32, abs=0.02)
    differs = (chapter.ours.round(1) - chapter.published).abs() > 0.01
    assert differs.sum(axis=None) == 1
    assert differs.loc[0, "RAD"]
    assert chapter.ours.loc[0, "RAD"] == pytest.approx(4.449, abs=0.001)


def test_every_other_method_adds_about_fifty_tracts(chapter):
    sizes, shared = (row for _, row in chapter.overlap.iterrows())
    assert (shared == 132).all()
    assert sizes.drop("PRKM").between(170, 195).all()
    assert chapter.in_small["RKM"].equals(chapter.in_small["K-means"])


def test_the_second_axis_absorbs_a_gradient(chapter):
    first, second = chapter.within
    assert second > 10 * first
    assert first < chapter.model.noise_variance_
    heaviest = chapter.coefficients.loc["axis 1"].abs().nlargest(3)
    assert heaviest.index.tolist() == ["RAD", "TAX", "CRIM"]
    gradient = ["ZN", "INDUS", "NOX", "AGE", "DIS", "RM", "LSTAT", "CMEDV"]
    assert chapter.coefficients.loc["axis 2", gradient].abs().between(0.24, 0.45).all()
    assert chapter.with_kmeans > 0.9


def test_most_starts_end_at_the_runner_up(chapter):
    paper, varied = (chapter.ends > -2).mean()
    assert 0 < paper < 0.15
    assert 0.2 < varied < 0.45
    assert ((chapter.ends > -50) & (chapter.ends < -40)).mean(axis=None) > 0.5
    assert not ((chapter.ends > -40) & (chapter.ends < -2)).any(axis=None)
    assert chapter.behind == pytest.approx(47.1, abs=0.2)
    assert 35 < chapter.moved < 60
    assert chapter.n_same >= 19


def test_the_runner_up_and_k_means_are_central_and_poorer_too(chapter):
    for labels in (chapter.runner_up.labels_, chapter.fits["K-means"].labels_):
        small, large = (chapter.raw[labels == k].mean() for k in (1, 0))
        assert (small < large)[["DIS", "CMEDV"]].all()


def test_the_papers_em_finds_the_clusters_but_stops_short(chapter):
    assert np.array_equal(chapter.paper.labels_, chapter.labels)
    assert 0 < chapter.lucky < 0.12
    shortfall = chapter.model.score(chapter.X) - chapter.paper.score(chapter.X)
    assert 5 < chapter.N * shortfall < 15


def test_the_small_cluster_is_the_city(chapter):
    assert np.array_equal(chapter.in_city, chapter.labels == 1)
    assert chapter.town_level == ["ZN", "INDUS", "RAD", "TAX", "PTRATIO"]
    rad = chapter.raw["RAD"]
    assert (rad[chapter.in_city].min(), rad[~chapter.in_city].max(), rad.nunique()) == (
        24,
        8,
        9,
    )
    assert chapter.districts["CMEDV"].iloc[0] > 1.9 * chapter.ours.loc[0, "CMEDV"]
    assert chapter.districts["probability"].min() > 0.99


def test_the_river_beats_the_city(chapter):
    assert chapter.optima["tracts"].tolist() == [132, chapter.on_river.sum()] == [132, 35]
    assert chapter.optima["log-likelihood"].diff().iloc[1] == pytest.approx(40, abs=3)


def test_a_quantization_variance_for_rad_takes_the_citys_lead(chapter):
    lead = chapter.city_lead
    assert lead[0] == pytest.approx(chapter.behind, abs=0.2)
    assert abs(lead[1]) < 1
    assert lead[1.5] < -5
    assert (chapter.from_city["tracts"].loc[:1] == 132).all()
    assert chapter.from_runner_up["tracts"].between(175, 185).all()


def test_a_cut_gains_nothing_at_the_break_even_variance(chapter):
    total = chapter.rad.var(ddof=0) + chapter.break_even
    assert np.log(total / (total - chapter.between)) / 2 == pytest.approx(chapter.entropy)


def test_the_refits(chapter):
    outcome, raw = chapter.outcome, chapter.raw
    assert np.array_equal(chapter.refits["B"], chapter.labels)
    assert outcome["leading variable"].tolist() == ["RAD", "B", "RM"]
    assert (outcome["ARI with the city"].iloc[1:] < [0.3, 0.1]).all()
    assert outcome["small cluster"].iloc[1:].between(30, 50).all()
    assert raw["RM"][chapter.refits["all six"] == 1].mean() > raw["RM"].mean() + 1
    keys = ["RAD", "TAX"]
    assert chapter.needed[keys].max() < 0.8 < chapter.needed.drop(keys).min()


def test_b_can_be_inverted_in_nearly_all_of_the_large_cluster(chapter):
    assert (chapter.raw["B"][chapter.labels == 0] > 136.9).mean() > 0.98


def test_a_rotation_changes_the_angle_and_not_the_likelihood(chapter):
    fit, R = chapter.paper, np.array([[0.6, -0.8], [0.8, 0.6]])
    turned = em.Parameters(
        fit.weights_, fit.latent_means_ @ R, fit.weight_matrix_ @ R, fit.noise_variance_
    )
    wanted = chapter.N * fit.score(chapter.X)
    assert em.log_likelihood(chapter.X.to_numpy(), turned) == pytest.approx(wanted)
    assert min(chapter.angles) < 20
    assert max(chapter.angles) > 160


def rotated(A, turn):
    return A @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]


def degrees_between(first, second):
    area = np.sqrt((first @ first) * (second @ second) - (first @ second) ** 2)
    return np.degrees(np.arctan2(area, first @ second))


def test_the_check_of_angle(chapter):
    check = chapter.check_angle
    assert check(lambda A, turn: degrees_between(*pinv(rotated(A, turn))))
    assert not check(lambda A, turn: degrees_between(*rotated(A, turn).T))
    assert not check(lambda A, turn: degrees_between(*pinv(A)))
    assert not check(lambda A, turn: degrees_between(*pinv(rotated(A, -turn))))
    assert not check(lambda A, turn: np.radians(chapter.solved_angle(A, turn)))


def test_the_check_of_agreement_without(chapter):
    def found(table):
        return PRKM(2, 2, n_init=60, random_state=5).fit(table).labels_

    def passes(score, keep):
        return chapter.check_agreement_without(
            lambda table, column, groups: score(found(keep(table, column)), groups)
        )

    def others(table, column):
        return table.loc[:, table.columns != column].to_numpy()

    assert passes(adjusted_rand_score, others)
    assert not passes(rand_score, others)
    assert not passes(adjusted_rand_score, lambda table, column: table)
    assert not passes(adjusted_rand_score, lambda table, column: table.iloc[:, 1:])
