"""What is checked before a fit is queued, so that a hopeless request is refused at once."""

from dataclasses import dataclass, replace
from typing import Any

from learner.cost import check_cost
from learner.inputs.labels import encode_labels
from learner.inputs.weights import check_weights
from learner.reports import Notice
from service.datasets.columns import ColumnIndex, columns_of
from service.errors import Invalid, quoted
from service.models.excerpts import excerpt_of
from service.models.options import fit_spec
from service.models.schemas import ModelSpec
from service.models.stored_rows import StoredRows
from service.settings import Settings
from service.storage.blobs import Blobs
from service.storage.tables import DatasetRow


@dataclass(frozen=True)
class Accepted:
    """`spec` is the request with its columns resolved."""

    spec: dict[str, Any]
    warnings: list[Notice]


def accept(request: ModelSpec, dataset: DatasetRow, blobs: Blobs, settings: Settings) -> Accepted:
    if request.time_limit > settings.max_time_limit:
        detail = f"`time_limit` may be {settings.max_time_limit:g} seconds at most."
        raise Invalid("invalid_option", detail, "time_limit")
    columns = {column.name: column for column in columns_of(dataset)}
    spec = request.model_dump() | _resolve_columns(request, list(columns))
    # The dataset's types hold: left to itself, the learner would take postcodes for amounts.
    free_text = [name for name in spec["features"] if columns[name].type == "text"]
    spec["features"] = [name for name in spec["features"] if columns[name].type != "text"]
    options = fit_spec(spec)

    excerpt = excerpt_of(dataset, spec["features"], spec)
    sample = StoredRows(blobs, replace(excerpt, features={})).whole()
    labels = encode_labels(sample.y, options, spec["target"])
    if sample.weights is not None:
        check_weights(sample.weights, dataset.n_rows)

    if not spec["features"]:
        raise Invalid(
            "no_features",
            f"No usable input is left beside the target {quoted(spec['target'])}. "
            "A fit needs a column of numbers, categories, Booleans or dates; ids and free text "
            "are left out.",
            "features",
        )
    check_cost(options, labels.n_rows, excerpt.n_inputs, labels.n_outputs, settings.fit_memory)
    return Accepted(spec, [_left_out(name) for name in free_text])


def _left_out(name: str) -> Notice:
    detail = f"The column {quoted(name)} holds ids or free text, so the model leaves it out."
    return Notice("text_ignored", detail)


def _resolve_columns(request: ModelSpec, names: list[str]) -> dict[str, Any]:
    index = ColumnIndex(names)
    target = names[-1] if request.target is None else index.find(request.target, "target")
    weight_column = None
    if request.weight_column is not None:
        weight_column = index.find(request.weight_column, "weight_column")
    ignored = {index.find(name, "ignore") for name in request.ignore or ()}
    asked = [index.find(name, "features") for name in request.features or ()]

    roles = {"features": asked, "ignore": ignored, "weight_column": [weight_column]}
    for field, members in roles.items():
        if target in members:
            detail = f"{quoted(target)} is the target, so `{field}` can't name it."
            if request.target is None:
                detail += " The target is the last column unless `target` names another."
            raise Invalid("column_conflict", detail, field)
    if weight_column in asked:
        detail = f"{quoted(weight_column)} holds the weights, so `features` can't name it."
        raise Invalid("column_conflict", detail, "features")
    if len(set(asked)) < len(asked):
        raise Invalid("column_conflict", "`features` names a column twice.", "features")

    left_out = {target, weight_column, *ignored}
    features = [name for name in asked or names if name not in left_out]
    inputs = ColumnIndex(features, among="the features")
    marginals = [
        marginal.model_dump() | {"column": inputs.find(marginal.column, "marginals")}
        for marginal in request.marginals or ()
    ]
    return {
        "target": target,
        "features": features,
        "weight_column": weight_column,
        "marginals": marginals or None,
    }
