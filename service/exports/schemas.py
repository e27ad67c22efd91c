"""A model as JSON: the stored plain data, with lists for arrays. docs/export.md explains it.

These classes check types. `learner.plain_checks` checks that the parts make one model.
"""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from learner.inputs.features import Kind
from learner.reports import FitSummary
from learner.spec import InputLaw, Label
from service.datasets.schemas import Name
from service.encoding import to_json
from service.models.schemas import ModelSpec
from service.web.routing import Many, RequestBody

Vector = Many[float]
Matrix = Many[Many[float]]
Indices = Many[Annotated[int, Field(gt=-(2**31), lt=2**31)]]

_SUMMARY = TypeAdapter(FitSummary)
_MAX_SUMMARY_BYTES = 2**22


def _as_summary(value: Any) -> FitSummary:
    # Strict validation makes a dataclass from JSON text, but not from a dict.
    if len(text := to_json(value)) > _MAX_SUMMARY_BYTES:
        raise ValueError(f"May take {_MAX_SUMMARY_BYTES:,} bytes at most")
    return _SUMMARY.validate_json(text, strict=True, extra="forbid")


class ExportedFeature(RequestBody):
    name: str
    kind: Kind
    levels: Many[str] = Field(description="A category's values.")


class ExportedEncoder(RequestBody):
    """From a row's cells to numeric inputs. The three arrays have an entry for each input."""

    features: Many[ExportedFeature]
    sources: Indices = Field(description="The feature that the input reads.")
    roles: Indices = Field(
        description="-2: the cell's value; -3: whether it is missing; else a level's place."
    )
    fills: Vector = Field(description="What stands in for a missing cell or an unseen level.")


class ExportedRecurrence(RequestBody):
    """h(0) = 1 and b(k) h(k+1) = (x - a(k)) h(k) - b(k-1) h(k-1), a row for each variable."""

    centres: Matrix = Field(description="a.")
    spreads: Matrix = Field(description="b.")
    caps: Indices = Field(description="Each variable's highest power.")


class ExportedLaw(RequestBody):
    """Points are ((x - shift) / scale) @ mixing, where x is a rank if there are knots."""

    name: InputLaw
    recurrence: ExportedRecurrence
    families: Many[str]
    origins: Indices
    shift: Vector | None
    scale: Vector | None
    mixing: Matrix | None
    knots: Many[Matrix] | None
    logged: Indices | None = Field(description="The inputs whose logarithm is x.")


class ExportedReach(RequestBody):
    """A point is clipped to this box, and then to this ball."""

    low: Vector
    high: Vector
    radius: float


class ExportedTerms(RequestBody):
    """A row for each term and a column for each factor. A power of 0 is padding."""

    variables: Many[Indices]
    powers: Many[Indices]


class ExportedPolynomial(RequestBody):
    recurrence: ExportedRecurrence
    complete: bool = Field(description="Whether every term up to the degree is there.")
    terms: ExportedTerms
    coefficients: Matrix = Field(description="Terms by outputs.")


class ExportedExtent(RequestBody):
    """A box and an ellipsoid around the training rows."""

    middle: Vector
    half_widths: Many[float | None] = Field(description="Null is unbounded.")
    centre: Vector
    shape: Matrix


class ExportedLink(RequestBody):
    """From scores to probabilities."""

    cut: float
    below: float
    above: float
    noise: float


class ExportedModel(RequestBody):
    """All that prediction needs."""

    encoder: ExportedEncoder
    law: ExportedLaw
    directions: Matrix | None
    reach: ExportedReach | None
    polynomial: ExportedPolynomial
    extent: ExportedExtent = Field(description="A row beyond it counts as extrapolated.")
    classes: Many[Label] | None
    positive: int | None = Field(description="Of two classes, the positive one's place.")
    link: ExportedLink | None
    threshold: float | None
    trust: ExportedExtent | None = Field(description="Beyond it, probabilities fade.")
    bounds: Vector | None = Field(description="A regressor's least and greatest prediction.")


class ModelExport(RequestBody):
    """A model that needs no service to predict. `spec` and `fit` say how it was made."""

    format: Literal["hermite-model"]
    format_version: Literal[1]
    name: Name = None
    spec: ModelSpec
    fit: Annotated[FitSummary, BeforeValidator(_as_summary)]
    model: ExportedModel
