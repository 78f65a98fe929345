"""Tables as survey tools, clinics and labs export them. Each must give its true groups."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from prkm import PRKM, AutoMixture, bootstrap, load, read_table, report, save, summarize
from prkm.data.column_types import ColumnTypes

pytestmark = pytest.mark.filterwarnings("ignore:.*, read (as|without)")

N = 240
GROUPS = np.random.default_rng(0).integers(3, size=N)
SPORTS = np.array("Run Swim Ski Row Golf Hike Judo Polo Surf Yoga Darts Chess".split())
RATINGS = np.array(["Never", "Seldom", "Sometimes", "Often", "Always"])


def fit(data, *args, **params):
    return AutoMixture(*args, random_state=0, **params).fit(data)


def measurements(rng, distance=4):
    values = 10 + distance * np.eye(3, 4)[GROUPS] + rng.standard_normal((N, 4))
    return pd.DataFrame(values.round(2)).add_prefix("x")


def boxes(rng):
    return rng.random((N, 12)) < np.where(np.arange(12) % 3 == GROUPS[:, None], 0.9, 0.07)


def ticks(mark):
    return lambda rng: pd.DataFrame(np.where(boxes(rng), mark, None), columns=SPORTS)


def lists(choices, separator):
    return lambda rng: pd.DataFrame(
        {"sports": [separator.join(choices[x]) for x in boxes(rng)]}
    )


def skip_logic(blank, answers):
    def make(rng):
        is_asked, frame = rng.random(N) < 0.5, measurements(rng)
        for j in range(5):
            frame[f"car{j}"] = pd.Series(rng.choice(answers, N), dtype=object).where(
                is_asked, blank
            )
        return frame.assign(drives=np.where(is_asked, "yes", "no")).infer_objects()

    return make


def durations(write):
    return lambda rng: (
        (measurements(rng) * 300).round().map(lambda x: write(pd.Timedelta(x, "s")))
    )


def below_detection(rng):
    values = np.exp(measurements(rng) / 2 - 5).round(3)
    return values.astype(object).mask(values < 0.6, "<0.6")


def footnotes(rng):
    cells = measurements(rng).astype(str) + rng.choice(["", "", " p", " bu", "*"], (N, 4))
    return cells.mask(rng.random((N, 4)) < 0.02, ": c")


def counts(rng):
    means = np.exp(rng.normal(3, 1, 120) + rng.normal(0, 1, (3, 120)) * (np.arange(120) < 40))
    depths = rng.choice([1, 6], (N, 1)) * rng.lognormal(0, 0.2, (N, 1))
    return pd.DataFrame(rng.poisson(depths * means[GROUPS] * rng.gamma(10, 0.1, (N, 120))))


KINDS = {
    "ticks as 1": ticks(1),
    "ticks as words": ticks("Yes, often"),
    "lists of words": lists(SPORTS, ", "),
    "lists with semicolons": lists(SPORTS, ";"),
    "lists of codes": lists(np.arange(1, 13).astype(str), ","),
    "skipped ratings": skip_logic(None, [1, 2, 3, 4, 5]),
    "skipped words": skip_logic(None, RATINGS),
    "not applicable": skip_logic("Not applicable", RATINGS),
    "N/A among numbers": skip_logic("N/A", [1, 2, 3, 4, 5]),
    "timedeltas": durations(lambda x: x),
    "clock durations": durations(lambda x: str(x.to_pytimedelta()).removeprefix("0:")),
    "spelled durations": durations(lambda x: f"{x.seconds // 60}m {x.seconds % 60}s"),
    "below detection": below_detection,
    "footnote marks": footnotes,
    "sequencing depth": counts,
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_and_its_file_give_the_true_groups(kind, tmp_path):
    frame = KINDS[kind](np.random.default_rng(1)).rename(columns="v{}".format)
    frame["name"] = [f"{chr(65 + i % 26)}{i}" for i in range(N)]
    model = fit(frame)
    assert model.n_clusters_ == 3 and adjusted_rand_score(GROUPS, model.labels_) > 0.85
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert_array_equal(model.predict(table := read_table(tmp_path / "t.csv")), model.labels_)
    assert adjusted_rand_score(model.labels_, fit(table, 3).labels_) == 1


@pytest.mark.parametrize("kind", ["ticks as words", "lists of words", "sequencing depth"])
def test_every_tool_follows_the_recoded_columns(kind, tmp_path):
    frame = KINDS[kind](np.random.default_rng(1))
    model = fit(frame, 3)
    assert model.cluster_centers_.shape == (3, frame.shape[1])
    assert model.sample(5)[0].shape == (5, frame.shape[1])
    pd.testing.assert_frame_equal(model.impute(frame), frame)
    copy = load(save(model, tmp_path / "model.json"))
    assert_array_equal(copy.predict_proba(frame), model.predict_proba(frame))
    doubt = bootstrap(model, frame, 2, random_state=0)
    assert doubt.stability["jaccard"].min() > 0.8
    assert report(model, frame, tmp_path / "report.html", doubt=doubt).exists()


def test_each_choice_is_a_variable():
    frame = KINDS["lists of words"](np.random.default_rng(1))
    shares = summarize(model := fit(frame, 3), frame).centers["sports: Golf"]
    answered = frame["sports"] != ""
    expected = frame["sports"][answered].str.contains("Golf").groupby(model.labels_[answered])
    assert_allclose(shares, expected.mean())


def test_a_choice_that_is_never_combined_is_a_variable_too():
    answers = ["Run, Swim", "Swim, Bike", "Bike, Run", "Run, Swim, Bike", "Swim, Run", "Run"]
    answers += ["Bike, Swim", "Bike, Run, Polo", "None of these", "NA"]
    frame = pd.DataFrame({"sports": [*answers * 10, "Run, I sail"]})
    flags = summarize(fit(frame, 2), frame).centers.columns.str.removeprefix("sports: ")
    assert sorted(flags) == ["Bike", "None of these", "Polo", "Run", "Swim"]


def test_only_counts_get_size_factors_and_are_imputed_at_their_own_depth():
    rng = np.random.default_rng(0)
    table = counts(rng)
    ratings = (rng.normal(3, 1, (N, 1)) + rng.normal(size=(N, 60))).round().clip(1, 5)
    assert not fit(ratings, 2).decisions_["value"]["size_factors"]
    assert not fit(table, 3, size_factors=False).decisions_["value"]["size_factors"]
    row = table[:1].astype(float).mask(table[:1].columns.to_numpy()[None] == 5)
    once, twice = fit(table, 3).impute(pd.concat([row, 2 * row]))[5]
    assert twice == pytest.approx(2 * once)


IDENTIFIERS = {
    "labels of subjects": [f"P{i // 8:02}" for i in range(N)],
    "labels with unequal visits": [f"S{int(i**0.7)}" for i in range(N)],
    "names of subjects": [chr(65 + i % 24) * 3 for i in range(N)],
    "numbers of subjects": np.arange(N) % 30 + 101,
    "holes": np.random.default_rng(0).choice(3 * N, N, replace=False),
    "two batches": np.r_[1000 : 1000 + N : 2, 9000 : 9000 + N : 2],
    "wide holes": np.sort(np.random.default_rng(0).choice(10**6, N, replace=False)),
}
OTHERS = {
    "sorted ages": np.sort(np.random.default_rng(0).integers(18, 80, N)),
    "incomes": np.random.default_rng(0).choice(10**6, N, replace=False),
    "sorted incomes": np.sort(np.random.default_rng(0).lognormal(12, 0.5, N).round()),
    "months": [f"month {i % 12}" for i in range(N)],
    "places": ["Portland, OR", "Salem, OR", "Portland, ME", "Salem, MA", "Bangor, ME"] * 48,
    "ages in bands": ["<18", "18", "19", ">19"] * 60,
}


@pytest.mark.parametrize("kind", IDENTIFIERS | OTHERS)
def test_identifiers_are_found_under_any_name(kind):
    types = ColumnTypes.infer(pd.DataFrame({"x": (IDENTIFIERS | OTHERS)[kind]}))
    assert (types.reasons[0] == "holds identifiers") == (kind in IDENTIFIERS)
    assert (types.types[0] in ("number", "category")) == (kind in OTHERS)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1:07:51", 4071),
        ("41:42", 2502),
        ("26:00:00.5", 93_600.5),
        ("1 day, 0:00:01", 86_401),
        ("1h 7min", 4020),
        ("PT2M3S", 123),
        ("<0.5", 0.25),
        ("> 90", 90),
        ("9.6 e", 9.6),
        (":", np.nan),
    ],
)
def test_the_number_in_a_cell(cell, number):
    frame = pd.DataFrame({"x": [cell, *map(str, np.arange(20) + 0.5)]})
    assert_array_equal(ColumnTypes.infer(frame).read_numbers(frame)[0], [number])


def test_ordered_levels_keep_their_order_in_any_library():
    codes = np.random.default_rng(0).integers(5, size=N)
    tables = [
        pl.DataFrame({"x": pl.Series(RATINGS[codes], dtype=pl.Enum(RATINGS.tolist()))}),
        pa.table({"x": pa.DictionaryArray.from_arrays(codes, RATINGS, ordered=True)}),
    ]
    for table in tables:
        model = fit(table, 1)
        assert model.columns_["type"]["x"] == "ordinal"
        levels = summarize(model, table).profiles.index.get_level_values("level")
        assert levels.tolist() == RATINGS.tolist()


def test_new_rows_may_be_spelled_otherwise_and_unknown_levels_are_named():
    frame = pd.DataFrame(np.where(boxes(np.random.default_rng(0)), "Very often", "No"))
    model = fit(frame, 3)
    assert_array_equal(model.predict(frame.map(lambda x: f" {x.upper()}")), model.labels_)
    with pytest.warns(UserWarning, match=r"has \[., .\].*levels are \['No', 'Very often'\]"):
        model.predict((frame == "No") + 1)


def test_new_columns_are_matched_by_name():
    frame = measurements(np.random.default_rng(0)).assign(id=range(N))
    frame.loc[0, "x1"] = np.nan
    model, new = fit(frame, 3), frame.iloc[:, [3, 1, 0, 2]].assign(note="new")
    assert_array_equal(model.predict(new), model.labels_)
    filled = model.impute(new)
    assert filled.columns.equals(new.columns)
    assert filled["x1"][0] == model.impute(frame)["x1"][0]
    assert summarize(model, new).centers.equals(summarize(model, frame).centers)
    assert len(bootstrap(model, new, 2).confidence) == N
    with pytest.raises(ValueError, match="x2"):
        model.predict(frame.drop(columns="x2"))


@pytest.mark.parametrize("estimator", [AutoMixture, PRKM])
def test_empty_rows_are_reported_and_not_counted(estimator):
    frame = measurements(np.random.default_rng(0)).reindex(range(N + 30))
    with pytest.warns(UserWarning, match="30 row.* no value"):
        model = estimator(3, random_state=0).fit(frame)
    assert summarize(model, frame).clusters["size"].sum() == N
    doubt, without = (bootstrap(model, x, 2, random_state=0) for x in (frame, frame[:N]))
    assert doubt.confidence[N:].isna().all()
    assert_allclose(doubt.confidence[:N], without.confidence)
