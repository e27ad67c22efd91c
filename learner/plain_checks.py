"""Plain data from outside, checked to be one model of bounded size.

The kernels check no bounds, so every shape and index is checked here, before any of them runs.
The caller has checked the keys, and that numbers are finite numbers.
"""

from typing import Any

import numpy as np

from learner.arrays import Array, Floats, Ints
from learner.basis.recurrence import Recurrence
from learner.basis.terms import Terms, count_terms
from learner.cost import MAX_COEFFICIENTS, MAX_INPUTS
from learner.errors import InvalidData
from learner.inputs.encoding import MISSING, VALUE
from learner.inputs.labels import MAX_CLASSES
from learner.model import Model
from learner.spec import MAX_DEGREE

_RECURRENCE_LENGTH = Recurrence.hermite(1).spreads.shape[1]
# Laying out listed terms takes about this much for each factor of each of their prefixes.
_BYTES_PER_STEP = 20


class _Part:
    """One dict of the data. Its lists become arrays, in place, as they are checked."""

    def __init__(self, data: dict[str, Any], path: str) -> None:
        self.data, self.path = data, path

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def part(self, key: str) -> "_Part":
        return _Part(self.data[key], f"{self.path}/{key}")

    def require(self, key: str, holds: object, need: str) -> None:
        if not np.all(holds):  # type: ignore[call-overload]
            field = f"{self.path}/{key}"
            detail = f"`{field.replace('/', '.')}` must {need}. Import an export as it was made."
            raise InvalidData("invalid_model", detail, field)

    def floats(self, key: str, *shape: int | None) -> Floats:
        """None in `shape` is any length."""
        array = self.data[key] = self.shaped(key, self.data[key], shape)
        return array

    def ints(self, key: str, low: int, high: int, *shape: int | None) -> Ints:
        array = self.floats(key, *shape)
        self.require(key, (low <= array) & (array <= high), f"hold numbers from {low} to {high}")
        whole = self.data[key] = array.astype(np.int64)
        return whole

    def shaped(self, key: str, lists: Any, shape: tuple[int | None, ...]) -> Floats:
        try:
            array = np.array(lists, np.float64)
        except ValueError:  # ragged
            array = np.empty(())
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        sizes = " by ".join("n" if length is None else f"{length:,}" for length in shape)
        self.require(key, fits, f"hold {sizes} numbers")
        return array


def checked_model(data: dict[str, Any], memory: int) -> Model:
    """The model in `data`, which has lists for arrays and is consumed. It may take `memory`."""
    model = _Part(data, "model")
    n_inputs = _check_encoder(model.part("encoder"))
    n_variables = _check_law(model.part("law"), n_inputs)
    if model["directions"] is not None:
        n_directions = model.floats("directions", n_variables, None).shape[1]
        model.require("directions", 0 < n_directions <= n_variables, "not add variables")
        n_variables = n_directions
    if model["reach"] is not None:
        _check_reach(model.part("reach"), n_variables)
    _check_extent(model.part("extent"), n_inputs)
    if model["trust"] is not None:
        _check_extent(model.part("trust"), n_inputs)
    if model["bounds"] is not None:
        low, high = model.floats("bounds", 2)
        model.require("bounds", low < high and model["classes"] is None, "rise, for a regressor")
    _check_polynomial(model.part("polynomial"), n_variables, _check_outputs(model), memory)

    restored = Model.from_plain(data)
    try:
        with np.errstate(all="ignore"):
            restored.scores(restored.encoder.fills[None])
    except InvalidData:
        model.require("polynomial", False, "be finite at a typical row")
    return restored


def _check_encoder(encoder: _Part) -> int:
    features = encoder["features"]
    names = {feature["name"] for feature in features}
    encoder.require("features", 0 < len(features) == len(names), "have distinct names")
    encoder.require("features", len(features) <= MAX_INPUTS, f"be at most {MAX_INPUTS:,}")
    for place, feature in enumerate(features):
        levels, key = feature["levels"], f"features/{place}"
        encoder.require(key, feature["kind"] != "text", "not be free text")
        encoder.require(key, len(set(levels)) == len(levels), "have distinct levels")
        encoder.require(key, feature["kind"] == "category" or not levels, "have no levels")

    sources = encoder.ints("sources", 0, len(features) - 1, None)
    encoder.require("sources", 0 < len(sources) <= MAX_INPUTS, f"be 1 to {MAX_INPUTS:,} inputs")
    n_levels = np.array([len(feature["levels"]) for feature in features])[sources]
    roles = encoder.ints("roles", MISSING, max(int(n_levels.max()), 1) - 1, len(sources))
    categories = np.array([feature["kind"] == "category" for feature in features])[sources]
    own = np.where(categories, (roles >= 0) & (roles < np.maximum(n_levels, 1)), roles == VALUE)
    encoder.require("roles", own | (roles == MISSING), "suit the kinds of their features")
    in_order = np.diff(sources) >= (roles[1:] == VALUE)
    encoder.require("sources", in_order, "be in order, with each value once and first")
    encoder.floats("fills", len(sources))
    return len(sources)


def _check_law(law: _Part, n_inputs: int) -> int:
    if law["knots"] is not None:
        law.require("knots", len(law["knots"]) == n_inputs, "have an entry for each input")
        law.data["knots"] = [law.shaped("knots", own, (2, None)) for own in law["knots"]]
        for values, _ in law["knots"]:
            law.require("knots", len(values) and (np.diff(values) > 0).all(), "have rising values")
    if law["logged"] is not None:
        law.ints("logged", 0, n_inputs - 1, None)
    if any(law[key] is not None for key in ("shift", "scale", "mixing", "logged")):
        law.floats("shift", n_inputs)
        law.require("scale", law.floats("scale", n_inputs) > 0, "be positive")
    n_variables = n_inputs
    if law["mixing"] is not None:
        n_variables = law.floats("mixing", n_inputs, None).shape[1]
        law.require("mixing", 0 < n_variables <= n_inputs, "not add variables")
    law.ints("origins", 0, n_inputs - 1, n_variables)
    law.require("families", len(law["families"]) == n_variables, "name one for each variable")
    _check_recurrence(law.part("recurrence"), n_variables)
    return n_variables


def _check_recurrence(recurrence: _Part, n_variables: int) -> Ints:
    recurrence.floats("centres", n_variables, _RECURRENCE_LENGTH)
    spreads = recurrence.floats("spreads", n_variables, _RECURRENCE_LENGTH)
    recurrence.require("spreads", spreads > 0, "be positive")
    return recurrence.ints("caps", 0, MAX_DEGREE, n_variables)


def _check_reach(reach: _Part, n_variables: int) -> None:
    low, high = reach.floats("low", n_variables), reach.floats("high", n_variables)
    reach.require("high", low <= high, "be at least `low`")
    reach.require("radius", reach["radius"] >= 0, "not be negative")


def _check_extent(extent: _Part, n_inputs: int) -> None:
    extent.floats("middle", n_inputs)
    extent.floats("centre", n_inputs)
    n_axes = extent.floats("shape", n_inputs, None).shape[1]
    extent.require("shape", n_axes <= n_inputs, "have no more columns than rows")
    half_widths = extent.floats("half_widths", n_inputs)
    half_widths[np.isnan(half_widths)] = np.inf  # JSON has null for it
    extent.require("half_widths", half_widths > 0, "be positive")


def _check_outputs(model: _Part) -> int:
    classes, threshold = model["classes"], model["threshold"]
    n_classes = 0 if classes is None else len(classes)
    if classes is not None:
        sound = 2 <= n_classes <= MAX_CLASSES and len(set(classes)) == n_classes
        model.require("classes", sound, f"be 2 to {MAX_CLASSES} distinct labels")
        kinds = {float if type(label) is int else type(label) for label in classes}
        model.require("classes", len(kinds) == 1, "be all text, all numbers or all Booleans")
    places = (0, 1) if n_classes == 2 else (None,)
    model.require("positive", model["positive"] in places, "be 0 or 1 for two classes, else null")
    if threshold is not None:
        sound = n_classes == 2 and 0 < threshold < 1
        model.require("threshold", sound, "lie between 0 and 1, and have two classes")
    for key in ("link", "trust"):
        model.require(key, (model[key] is None) == (classes is None), "come with `classes`")
    if classes is not None:
        link = model.part("link")
        link.require("noise", 0 <= link["noise"] <= 1, "be from 0 to 1")
        link.require("cut", abs(link["cut"]) < 1e100, "be of moderate size")
        for slope in ("below", "above"):
            link.require(slope, 0 < link[slope] < 1e100, "be positive, and of moderate size")
    return n_classes if n_classes > 2 else 1


def _check_polynomial(polynomial: _Part, n_variables: int, n_outputs: int, memory: int) -> None:
    caps = _check_recurrence(polynomial.part("recurrence"), n_variables)
    size = polynomial.floats("coefficients", None, n_outputs).size
    polynomial.require("coefficients", size <= MAX_COEFFICIENTS, f"be at most {MAX_COEFFICIENTS:,}")
    terms = _check_terms(polynomial.part("terms"), size // n_outputs, caps)
    if polynomial["complete"]:
        # Or a short list would unfold into a basis of any size.
        whole = len(terms) == count_terms(caps, int(terms.degrees.max()))
        polynomial.require("complete", whole, "be false, as terms of this degree are missing")
    else:
        needed = _BYTES_PER_STEP * terms.width * int(terms.sizes.sum())
        polynomial.require("terms", needed <= memory, "fit in the memory that a fit may use")


def _check_terms(part: _Part, n_terms: int, caps: Ints) -> Terms:
    powers = part.ints("powers", 0, MAX_DEGREE, n_terms, None)
    part.require("powers", 0 < powers.shape[1] <= MAX_DEGREE, f"have 1 to {MAX_DEGREE} columns")
    variables = part.ints("variables", 0, len(caps) - 1, *powers.shape)
    part.require("powers", powers <= caps[variables], "keep to their variables' `caps`")
    part.require("powers", powers.sum(axis=1) <= MAX_DEGREE, f"add up to {MAX_DEGREE} at most")
    part.require("powers", powers[0] == 0, "start with the constant term")
    factors: Array = np.sort(np.where(powers > 0, variables, -1), axis=1)
    once = (np.diff(factors, axis=1) > 0) | (factors[:, 1:] < 0)
    part.require("variables", once, "appear once in a term")

    terms = Terms(variables.astype(np.int32), powers.astype(np.uint8))
    part.require("variables", len(np.unique(terms.keys)) == n_terms, "list no term twice")
    part.data.update(variables=terms.variables, powers=terms.powers)
    return terms
