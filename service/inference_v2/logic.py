"""How a model's features and predictions appear as tensors."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from learner.arrays import Array
from learner.inputs.table import column_array
from learner.model import Model
from service.datasets.columns import ColumnIndex
from service.encoding import in_pieces
from service.errors import Invalid, quoted
from service.inference_v2.schemas import InferRequest, InputTensor
from service.inference_v2.tensors import datatype_of, read_tensor, split_binary, to_binary
from service.predictions.arranging import is_numeric

_INPUT_TYPES = {"number": "FP64", "boolean": "BOOL", "category": "BYTES", "date": "BYTES"}


@dataclass(frozen=True)
class Outputs:
    """The answer's tensors as JSON, and the bytes of those that are binary, in the same order."""

    tensors: list[dict[str, Any]]
    binary: list[bytes]


class Inference:
    """One request to one model. Making it checks names and shapes; `run` reads the data."""

    def __init__(self, model: Model, request: InferRequest, binary: memoryview) -> None:
        self._model = model
        given = list(zip(request.inputs, split_binary(request.inputs, binary), strict=True))
        self._by_name = not _is_whole_table(request.inputs, model.features)
        self._inputs = [given[at] for at in _places(request, model)] if self._by_name else given
        shape = self._inputs[0][0].shape
        is_one_row = len(shape) == 1 and not self._by_name and len(model.features) > 1
        self.n_rows = 1 if is_one_row else shape[0]
        # Each output's name, and whether it is answered as bytes.
        self.outputs = _wanted_outputs(request, model)

    def run(self) -> Outputs:
        arrays = dict(vars(self._model.predict(self._table(), self.outputs)))
        if "classes" in self.outputs:
            arrays["classes"] = column_array(self._model.classes)
        outputs = Outputs([], [])
        for name, as_bytes in self.outputs.items():
            array = arrays[name]
            tensor = _metadata(name, datatype_of(array), *array.shape)
            if as_bytes:
                outputs.binary.append(to_binary(array))
                tensor["parameters"] = {"binary_data_size": len(outputs.binary[-1])}
            else:
                tensor["data"] = in_pieces(array.ravel())
            outputs.tensors.append(tensor)
        return outputs

    def _table(self) -> Array | pa.Table:
        arrays = [read_tensor(*own) for own in self._inputs]
        if self._by_name:
            return pa.table([array.ravel() for array in arrays], self._model.features)
        return arrays[0].reshape(self.n_rows, len(self._model.features))


def describe(model: Model) -> dict[str, Any]:
    """The tensors of the model's metadata."""
    inputs = [_metadata("rows", "FP64", -1, len(model.features))]
    if not is_numeric(model):
        inputs = [_metadata(own.name, _INPUT_TYPES[own.kind], -1) for own in model.encoder.features]
    classes = model.classes or []
    labels = datatype_of(column_array(classes)) if classes else "FP64"
    forms: dict[str, tuple[Any, ...]] = {
        "predictions": (labels, -1),
        "probabilities": ("FP64", -1, len(classes)),
        "classes": (labels, len(classes)),
        "extrapolated": ("BOOL", -1),
    }
    outputs = [_metadata(name, *forms[name]) for name in _usual_outputs(model)]
    return {"inputs": inputs, "outputs": outputs}


def _metadata(name: str, datatype: str, *shape: int) -> dict[str, Any]:
    return {"name": name, "datatype": datatype, "shape": shape}


def _usual_outputs(model: Model) -> tuple[str, ...]:
    labelled = () if model.classes is None else ("probabilities", "classes")
    return ("predictions", *labelled, "extrapolated")


def _is_whole_table(tensors: list[InputTensor], features: list[str]) -> bool:
    if len(tensors) > 1:
        return False
    name, shape = tensors[0].name, tensors[0].shape
    if len(shape) == 1 and len(features) == 1:
        return True
    # A lone column must never pass for a row that happens to be as long.
    if len(shape) == 1 and name in features:
        return False
    if shape[-1] != len(features):
        raise Invalid(
            "invalid_tensor",
            f"The input {quoted(name)} has the shape {shape}. Send [rows, {len(features)}], or an "
            f"input for each of the features {features!s:.300}.",
        )
    return True


def _places(request: InferRequest, model: Model) -> list[int]:
    """Of each feature's tensor among the inputs. Names of no feature are ignored."""
    places = {tensor.name: place for place, tensor in enumerate(request.inputs)}
    if len(places) < len(request.inputs):
        raise Invalid("duplicate_column", "Two inputs have the same name.")
    names = ColumnIndex(list(places), among="the inputs").find_all(model.features, "inputs")
    n_rows = request.inputs[places[names[0]]].shape[0]
    for name in names:
        if (shape := request.inputs[places[name]].shape) not in ([n_rows], [n_rows, 1]):
            detail = f"The input {quoted(name)} has the shape {shape}; it needs [{n_rows}]."
            raise Invalid("invalid_tensor", detail)
    return [places[name] for name in names]


def _wanted_outputs(request: InferRequest, model: Model) -> dict[str, bool]:
    all_binary = (request.parameters or {}).get("binary_data_output") is True
    if not request.outputs:
        return dict.fromkeys(_usual_outputs(model), all_binary)
    wanted: dict[str, bool] = {}
    for output in request.outputs:
        parameters = output.parameters or {}
        for extension in parameters.keys() & {"classification", "shared_memory_region"}:
            raise Invalid("invalid_option", f"The parameter `{extension}` is not supported.")
        if model.classes is None and output.name in ("probabilities", "classes"):
            raise Invalid("not_a_classifier", f"A regression model has no `{output.name}`.")
        wanted[output.name] = parameters.get("binary_data", all_binary) is True
    return wanted
