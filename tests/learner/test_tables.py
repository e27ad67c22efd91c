"""Tables as they come: categories, gaps, dates, ids, and their laws."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from learner import HermiteClassifier, HermiteRegressor
from learner.errors import InvalidData
from learner.fitting import fit_model
from learner.inputs.detection import detect_law
from learner.inputs.labels import encode_labels
from learner.spec import FitSpec


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"row-{place}" for place in range(300)],
            "year": np.arange(1700, 2000),
            "size": np.where(rng.random(300) < 0.1, np.nan, rng.standard_normal(300)),
            "colour": rng.choice(["red", "green", "blue"], 300),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D"),
            "flag": rng.random(300) < 0.5,
            "same": 1.0,
        }
    )
    frame["twin"] = frame["year"]
    colours = frame["colour"].map({"red": 0, "green": 5, "blue": 10})
    days = (frame["day"] - pd.Timestamp("2020-01-01")).dt.days
    return frame, frame["year"] / 10 + frame["size"].fillna(7) + colours + days / 100 + 2 * frame[
        "flag"
    ]


@pytest.fixture(scope="module")
def model(table):
    return HermiteRegressor().fit(*table)


def test_every_kind_of_column_is_used_and_idle_ones_are_named(table, model):
    np.testing.assert_allclose(model.predict(table[0]), table[1], atol=1e-5)
    assert model.fit_.features == ["year", "size", "colour", "day", "flag", "same", "twin"]
    details = {notice.code: notice.detail for notice in model.warnings_}
    assert "'id'" in details["text_ignored"]
    assert "'same'" in details["constant_column"]
    assert "'twin' repeats 'year'" in details["duplicate_column"]


def test_gradients_are_in_each_columns_units(table, model):
    row = table[0].dropna().head(1)
    np.testing.assert_allclose(model.gradients(row)[0], [0.1, 1, np.nan, 0.01, 2, 0, 0], atol=1e-6)


def test_json_cells_read_like_the_frame(model):
    rows = [
        [1800, None, "green", "2020-01-11", True, 1, 1800],
        ["1800", "?", "green", "2020-01-11T00:00Z", "TRUE", 1, 0],
    ]
    np.testing.assert_allclose(model.model_.predict(rows).predictions, 194.1, atol=1e-5)


def test_an_unseen_category_is_an_average_one(table, model):
    average = table[0]["colour"].map({"red": 0, "green": 5, "blue": 10}).mean()
    rows = table[0].head(5)
    shift = model.predict(rows.assign(colour="mauve")) - model.predict(rows.assign(colour="red"))
    np.testing.assert_allclose(shift, average, atol=1e-5)


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"colour": "category", "day": str}),
        lambda frame: frame.assign(size=frame["size"].map(repr).replace("nan", "?")),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.set_axis(range(8), axis=1),
    ],
)
def test_the_container_does_not_matter(table, convert):
    rows = convert(table[0])
    np.testing.assert_allclose(
        HermiteRegressor().fit(rows, table[1]).predict(rows), table[1], atol=1e-5
    )


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        ("oops", "Row 8, column 'year': 'oops' is not a number"),
        (np.inf, "Row 8, column 'year': inf"),
        ([1], "Row 8, column 'year'"),
    ],
)
def test_a_bad_cell_is_named(table, model, cell, complaint):
    frame = table[0].astype({"year": object})
    frame.at[7, "year"] = cell
    for use in (model.predict, lambda rows: HermiteRegressor().fit(rows, table[1])):
        with pytest.raises(InvalidData, match=complaint):
            use(frame)


def test_a_ragged_row_is_named(model):
    with pytest.raises(InvalidData, match="Row 2 has 1 cells, where 7"):
        model.model_.predict([[1] * 7, [1]])


def test_one_wild_cell_does_not_spoil_a_classifier():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1600, 4))
    y = x[:, 0] + x[:, 1] ** 2 > 1
    x[3, 0], x[5, 1] = 1e9, -999_999
    assert HermiteClassifier().fit(x[:800], y[:800]).score(x[800:], y[800:]) > 0.95


def test_a_level_is_matched_loosely_and_an_unseen_one_is_flagged():
    levels = ["Red", "blue", "t", "T", "true"]
    frame = pd.DataFrame({"kind": levels * 8, "on": [True, False] * 20, "x": np.arange(40) % 3})
    exact = HermiteRegressor(loss="l2", degree=1, alpha=0, inputs="standardized", subspace=0)
    model = exact.fit(frame, np.arange(40.0) % 5).model_
    found = model.predict([[level, 1, 0] for level in (" red", "BLUE ", "t", "T", " t", "green")])
    assert found.predictions[:4] == pytest.approx([0, 1, 2, 3], abs=1e-6)
    assert np.flatnonzero(found.extrapolated).tolist() == [4, 5]
    assert model.predict([["t", 1, 0], ["t", 1, None]]).extrapolated.tolist() == [False, True]
    assert model.predict([[True, 1, 0]]).predictions == pytest.approx([4])
    with pytest.raises(ValueError, match=r"Row 1, column 'on': 7.* is not a boolean"):
        model.predict(frame.assign(on=7))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("options", [{"subspace": 1, "loss": "l1"}, {"subspace": 2}])
@pytest.mark.parametrize("n_rows", [2, 25])
def test_directions_survive_a_fold_with_one_class(options, n_rows):
    x = np.random.default_rng(79).standard_normal((n_rows, 6))
    model = HermiteClassifier(sparse=False, **options).fit(x, np.arange(n_rows) == 0)
    assert model.predict_proba(x).sum(axis=1) == pytest.approx(1)


def test_a_hundred_classes():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(1600) % 100)
    x = 3 * rng.standard_normal((100, 8))[y] + rng.standard_normal((1600, 8))
    model = HermiteClassifier(inputs="standardized", subspace=0, sparse=False)
    assert model.fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) > 0.9


def test_two_thousand_columns():
    x = np.random.default_rng(0).standard_normal((800, 2000))
    y = 2 * x[:, 7] - x[:, 1500] + x[:, 7] * x[:, 1500]
    assert HermiteRegressor().fit(x[:400], y[:400]).score(x[400:], y[400:]) > 0.99


@pytest.mark.parametrize("n_rows", [400, 20_000])
def test_laws_are_told_apart(n_rows):
    rng = np.random.default_rng(0)
    normal, mixing = rng.standard_normal((n_rows, 5)), rng.standard_normal((5, 5))
    samples = [
        ("gaussian", normal @ mixing + 9),
        ("gaussian", normal @ rng.standard_normal((5, 8))),
        ("boolean", np.where(normal > 0, 3.0, 5.0)),
        ("independent", (normal > 1).astype(float)),
        ("independent", np.exp(normal)),
        ("independent", rng.random((n_rows, 5))),
        ("standardized", rng.random((n_rows, 5)) ** 3 @ mixing),
        ("standardized", normal / np.sqrt(rng.chisquare(4, (n_rows, 1)))),
        ("standardized", np.column_stack([normal[:, 0], normal[:, 0] ** 2])),
    ]
    assert [detect_law(sample) for _, sample in samples] == [law for law, _ in samples]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([True, False], "classification"),
        ([0.5, 1.5, 0.5], "classification"),
        (list(range(20)) * 10, "classification"),
        (list(range(20)) * 9, "regression"),
        (list(range(21)) * 10, "regression"),
        ([0.5, 1, 2] * 20, "regression"),
        ([4.2] * 30, "regression"),
    ],
)
def test_the_task_follows_the_labels(labels, task):
    assert encode_labels(labels, FitSpec()).task == task


@pytest.mark.parametrize("labels", [[f"u{place}" for place in range(50)], list(range(50))])
def test_an_id_is_no_target(labels):
    with pytest.raises(InvalidData, match="looks like an id"):
        encode_labels(labels, FitSpec(), "user_id")


def test_a_row_counter_and_a_leak_are_named():
    x = np.random.default_rng(0).standard_normal(100)
    table = pd.DataFrame({"id": np.arange(100) + 7, "x": x, "age": np.arange(100) % 30})
    model = HermiteClassifier(degree=1).fit(table.assign(paid=np.where(x > 0, "y", "n")), x > 0)
    found = [(notice.code, notice.detail.split("'")[1]) for notice in model.warnings_]
    assert found == [("row_counter", "id"), ("possible_leak", "paid")]


def test_a_level_matches_in_any_unicode_form():
    table = pd.DataFrame({"drink": ["caf\u00e9", "tea", "water"] * 10})
    model = HermiteRegressor(degree=1, alpha=0).fit(table, [3.0, 1.0, 0.0] * 10)
    assert model.predict(pd.DataFrame({"drink": ["CAFE\u0301"]})) == pytest.approx([3])


@pytest.mark.parametrize(
    ("labels", "task", "cause"),
    [(["+", "-"] * 20, "regression", "`task`"), ([f"{k}.5" for k in range(40)], "auto", "quotes")],
)
def test_labels_of_the_wrong_kind_name_the_cause(labels, task, cause):
    with pytest.raises(ValueError, match=cause):
        fit_model(np.arange(40.0)[:, None], labels, FitSpec(task=task))
