"""Predicting for each row of a file, in bounded memory."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

import pyarrow as pa

from learner.arrays import Array
from learner.errors import InvalidData
from learner.model import Model, Prediction
from learner.reports import Notice
from service.datasets.batches import numbered
from service.datasets.cells.style import Expected
from service.datasets.files.matching import Wanted
from service.datasets.files.reader import read_file
from service.errors import Invalid, quoted
from service.file_predictions.schemas import PredictFile
from service.file_predictions.writers import Output
from service.predictions.cache import ServedModel
from service.settings import Settings

_ANSWER_IN_MEMORY = 2**20
# Categories become indicators and gradients multiply by classes, so a row can be far wider.
_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Answer:
    """The caller closes `file`."""

    file: BinaryIO
    warnings: list[Notice]


def predict_file(
    served: ServedModel, request: PredictFile, output: Output, settings: Settings
) -> Answer:
    """The whole answer is written before any is sent, so that a bad last row gets its error."""
    model, spec = served.model, served.spec
    features = [
        Expected(own.name, "written" if own.kind == "text" else own.kind, own.levels)
        for own in model.encoder.features
    ]

    def write(tables: Iterator[pa.Table]) -> BinaryIO:
        with ExitStack() as on_error:
            file = cast(BinaryIO, on_error.enter_context(SpooledTemporaryFile(_ANSWER_IN_MEMORY)))
            output.write(_answers(model, tables, request.include), file)
            on_error.pop_all()
        return file

    known = [spec["target"], spec["weight_column"], *(spec["ignore"] or ())]
    wanted = Wanted(features, request.keep, ignores_others=True, known=known)
    reading = read_file(request.file.file, request, settings, write, wanted)
    return Answer(reading.result, reading.warnings)


def _answers(
    model: Model, tables: Iterable[pa.Table], include: Collection[str]
) -> Iterator[pa.Table]:
    """Each table has the model's features, and then the columns to keep."""
    n_features, n_inputs, n_outputs = (
        len(model.features),
        len(model.encoder.roles),
        model.polynomial.outputs,
    )
    step = 1 + _VALUES_AT_ONCE // (
        n_inputs * n_outputs if "gradients" in include else n_inputs + n_outputs
    )
    slices = (table.slice(at, step) for table in tables for at in range(0, len(table), step))
    for rows_before, table in numbered(slices):
        try:
            result = model.predict(table.select(range(n_features)), include)
        except InvalidData as error:
            raise _with_row_in_file(error, rows_before) from None
        columns = dict(
            zip(table.column_names[n_features:], table.columns[n_features:], strict=True)
        )
        for name, values in _named(model, result):
            if name in columns:
                detail = (
                    f"The answer would have two columns named {quoted(name)}. Rename the file's."
                )
                raise Invalid("duplicate_column", detail, "keep")
            columns[name] = pa.array(values, from_pandas=True)
        yield pa.table(columns)


def _with_row_in_file(error: InvalidData, rows_before: int) -> Invalid:
    """The model counts the rows of the batch that it was given."""
    detail = re.sub(r"^Row ([0-9]+)", lambda row: f"Row {int(row[1]) + rows_before}", error.detail)
    return Invalid(error.code, detail, error.field)


def _named(model: Model, result: Prediction) -> Iterator[tuple[str, Array]]:
    n_rows = len(result.predictions)
    yield "prediction", result.predictions
    yield "extrapolated", result.extrapolated
    classes = [f"_{str(c).lower() if isinstance(c, bool) else c}" for c in model.classes or ()]
    outputs = classes if model.polynomial.outputs > 1 else [""]
    for prefix, suffixes, values in [
        ("probability", classes, result.probabilities),
        ("score", outputs, result.scores),
        ("gradient", (f"{o}_{name}" for o in outputs for name in model.features), result.gradients),
    ]:
        if values is not None:
            names = (f"{prefix}{suffix}" for suffix in suffixes)
            yield from zip(names, values.reshape(n_rows, -1).T, strict=True)
