import copy
import re
from functools import reduce
from operator import getitem
from uuid import uuid4

import numpy as np
import pytest
from harness import ROOT, ok, refused

from learner.errors import InvalidData
from learner.plain_checks import checked_model
from service.exports.schemas import ExportedModel
from service.models.schemas import Model

PINNED = {"loss": "l2", "degree": 3, "alpha": 1e-3, "subspace": 0, "sparse": False}
SEARCHED = {"degree": None, "alpha": None}
NUMBERS = {"features": ["a", "b", "c"]}
MIXED = {"features": ["a", "gappy", "colour", "flag", "day", "constant"], "degree": 2}
LOGNORMAL = [{"column": "c", "family": "lognormal", "log_mean": 0, "log_sd": 0.5}]
SPECS = {
    "normal": {**NUMBERS, "target": "y", "inputs": "standard_normal"},
    "declared": {**NUMBERS, "target": "y", "marginals": LOGNORMAL, "max_interaction": 1},
    "logged": {"features": ["c"], "target": "wave", "marginals": LOGNORMAL} | SEARCHED,
    "ranks": {**MIXED, "target": "grade", "inputs": "ranks"},
    "mixed": {**MIXED, "target": "verdict", "inputs": "standardized", "positive_label": "fail"},
    "threshold": {**NUMBERS, "target": "verdict", "inputs": "gaussian", "threshold": 0.2},
    "subspace": {**NUMBERS, "target": "y", "inputs": "gaussian", "subspace": 2},
    "sparse": {**NUMBERS, "target": "y", "inputs": "independent", "sparse": True},
    "constant": {"features": ["constant"], "target": "verdict", "inputs": "standardized"},
}


def records(n_rows, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    for a, b, c, noise in (spread * rng.normal(size=(n_rows, 4))).tolist():
        y = a * b + a + c + noise / 2
        yield {
            "a": a,
            "b": b + a / 2,
            "c": float(np.exp(c / 2)),
            "gappy": b if rng.random() < 0.8 else None,
            "colour": ["red", "blue", "green", None, "unseen"][rng.integers(4 + (seed > 0))],
            "flag": c > 0,
            "day": f"2024-02-{rng.integers(1, 29):02}",
            "constant": 1,
            "y": y,
            "wave": float(np.sin(2 * c) + noise / 100),
            "verdict": "pass" if y > 0 else "fail",
            "grade": int(np.digitize(y, [-1, 1])),
        }


@pytest.fixture(scope="module")
def dataset(api):
    table = list(records(300, 0))
    return api.dataset([list(record.values()) for record in table], columns=list(table[0]))


@pytest.fixture(scope="module")
def models(api, dataset):
    queued = {kind: ok(api.submit(dataset, **PINNED | spec), 202) for kind, spec in SPECS.items()}
    return {kind: api.finished(model) for kind, model in queued.items()}


@pytest.fixture(scope="module")
def exports(api, models):
    return {kind: ok(api.get(f"/v1/models/{own['id']}/export")) for kind, own in models.items()}


def ask(api, model):
    """Rows both near and far, and all that can be asked about them."""
    table = [*records(200, 1), *records(30, 2, spread=5)]
    rows = [[record[name] for name in model["fit"]["features"]] for record in table]
    include = ["scores", "gradients"] + ["probabilities"] * bool(model["fit"]["classes"])
    return rows, ok(api.predict(model, rows=rows, include=include))


@pytest.mark.parametrize("kind", SPECS)
def test_an_import_predicts_identically(api, models, exports, kind):
    answer = api.post("/v1/models/import", json=exports[kind])
    imported = ok(answer, 201)
    assert Model.model_validate(imported).status == "ready"
    assert (imported["fit"], imported["dataset_id"]) == (models[kind]["fit"], None)
    assert ask(api, imported) == ask(api, models[kind])
    assert ok(api.get(f"{answer.headers['location']}/export")) == exports[kind]


@pytest.mark.parametrize("kind", SPECS)
def test_the_documented_evaluation_agrees_with_the_service(api, models, exports, kind):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)
    exec(code, documented := {})
    rows, answer = ask(api, models[kind])
    predictions, chances = documented["predict"](exports[kind]["model"], rows)
    assert predictions.tolist() == pytest.approx(answer["predictions"])
    if "probabilities" in answer:
        np.testing.assert_allclose(chances, answer["probabilities"], atol=1e-10)


def test_logarithms_and_bounds_are_among_the_exports(exports):
    model = exports["logged"]["model"]
    assert model["law"]["logged"] == [0] and model["bounds"]


def test_the_threshold_travels(api, exports):
    _, answer = ask(api, ok(api.post("/v1/models/import", json=exports["threshold"]), 201))
    chances = np.array(answer["probabilities"])[:, 1]
    assert ((chances > 0.2) & (chances < 0.5)).sum() > 10
    assert answer["predictions"] == np.where(chances >= 0.2, "pass", "fail").tolist()


def test_an_imported_model_is_measured_on_rows_that_it_is_given(api, dataset, models, exports):
    key = {"Idempotency-Key": str(uuid4())}
    first, again = (
        ok(api.post("/v1/models/import", json=exports["normal"], headers=key), 201) for _ in "12"
    )
    assert first == again
    imported, original = (f"/v1/models/{model['id']}" for model in (first, models["normal"]))
    rows = {"dataset_id": dataset["id"]}
    for route, body in ("evaluate", rows), ("probability", {"below": 0, **rows}):
        answers = [ok(api.post(f"{path}/{route}", json=body)) for path in (imported, original)]
        assert answers[0] == answers[1]
    refused(api.post(f"{imported}/probability", json={"below": 0}), 409, "no_dataset")
    refused(api.get(f"{imported}/diagnostics"), 409, "no_diagnostics")
    assert api.delete(imported).status_code == 204


def changed(document, path, change):
    document = copy.deepcopy(document)
    *parents, last = path
    parent = reduce(getitem, parents, document)
    parent[last] = change(parent[last]) if callable(change) else change
    return document


@pytest.mark.parametrize(
    ("path", "change", "mention"),
    [
        ("format_version", 2, "format_version"),
        ("spec/target", None, "target"),
        ("fit/features", ["c", "b", "a"], "fit.features"),
        ("fit/degree", "high", "degree"),
        ("model/threshold", 0.3, "fit.threshold"),
        ("model/threshold", 1.5, "threshold"),
        ("model/classes", ["pass", "pass"], "distinct"),
        ("model/link", None, "link"),
        ("model/encoder/sources/2", 3, "sources"),
        ("model/law/scale/0", 0, "positive"),
        ("model/law/mixing/1", [1.0], "mixing"),
        ("model/reach/low", [0.0], "3 numbers"),
        ("model/polynomial/coefficients", lambda rows: rows[:-1], "powers"),
        ("model/polynomial/coefficients/0/0", "1", "coefficients"),
        ("model/polynomial/terms/variables/1/0", 10**6, "0 to 2"),
        ("model/polynomial/terms/powers/1", [0, 0, 0], "twice"),
        ("model/polynomial/terms/powers/1", [30, 0, 0], "complete"),
        ("model/polynomial/terms/powers/1", [31, 0, 0], "0 to 30"),
    ],
)
def test_a_broken_export_is_refused(api, stores_nothing, exports, path, change, mention):
    steps = [int(step) if step.isdigit() else step for step in path.split("/")]
    broken = changed(exports["threshold"], steps, change)
    refused(stores_nothing(lambda: api.post("/v1/models/import", json=broken)), 422, None, mention)


def paths_in(value, path=()):
    """Every field, and the last item of every list."""
    keys = list(value) if isinstance(value, dict) else []
    for key in [-1] if isinstance(value, list) and value else keys:
        yield (*path, key)
        yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("kind", ["ranks", "mixed", "subspace", "sparse"])
def test_no_single_change_makes_a_model_that_fails(exports, kind):
    document, outcomes = exports[kind]["model"], set()
    rows = [[record[name] for name in exports[kind]["fit"]["features"]] for record in records(5, 1)]
    for path in paths_in(document):
        value = reduce(getitem, path, document)
        changes = [[], value[1:], value * 2] if isinstance(value, list) else [-1, 0, 29, 1e300]
        for change in [None, *changes]:
            try:
                typed = ExportedModel.model_validate(changed(document, path, change))
            except ValueError:
                continue
            try:
                with np.errstate(all="ignore"):
                    model = checked_model(typed.model_dump(), 2**30)
                    outcomes.add(len(model.predict(rows, ["gradients"]).predictions))
            except InvalidData as error:
                outcomes.add(error.code)
    assert {5, "invalid_model"} <= outcomes <= {5, "invalid_model", "values_too_large"}


def test_listed_terms_are_bounded_by_memory(exports):
    with pytest.raises(InvalidData, match="memory"):
        checked_model(copy.deepcopy(exports["sparse"]["model"]), memory=10)
