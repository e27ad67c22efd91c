"""A model's parts as plain data and back. The keys are the stored format: see docs/storage.md."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from learner.basis.basis import Basis
from learner.basis.recurrence import Recurrence
from learner.basis.terms import Terms
from learner.inputs.encoding import Encoder
from learner.inputs.extent import Extent, Reach
from learner.inputs.features import Feature
from learner.inputs.laws import Law
from learner.link import Link
from learner.polynomial import Polynomial, pick_coefficients


def flatten(value: Any) -> Any:
    if isinstance(value, Polynomial):
        # Terms are spelled out, so the file does not depend on the order that a pass prefers.
        basis = value.basis
        return {
            "recurrence": flatten(basis.recurrence),
            "complete": basis.complete,
            "terms": flatten(basis.terms),
            "coefficients": flatten(value.coefficients),
        }
    if is_dataclass(value):
        return {field.name: flatten(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple):
        return [flatten(item) for item in value]
    if isinstance(value, np.ndarray):
        # One order in memory, because the BLAS rounds differently in the other.
        return np.ascontiguousarray(value)
    return value.item() if isinstance(value, np.generic) else value


def restore(data: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Model`."""
    encoder, law = data["encoder"], data["law"]
    features = [Feature(**own | {"levels": tuple(own["levels"])}) for own in encoder["features"]]
    return data | {
        "encoder": Encoder(**encoder | {"features": tuple(features)}),
        "law": Law(**law | {"recurrence": Recurrence(**law["recurrence"])}),
        "reach": data["reach"] and Reach(**data["reach"]),
        "polynomial": _polynomial(data["polynomial"]),
        "extent": Extent(**data["extent"]),
        "trust": data["trust"] and Extent(**data["trust"]),
        "link": data["link"] and Link(**data["link"]),
    }


def _polynomial(data: dict[str, Any]) -> Polynomial:
    recurrence, terms = Recurrence(**data["recurrence"]), Terms(**data["terms"])
    if not data["complete"]:
        return Polynomial(Basis.of(recurrence, terms), data["coefficients"])
    basis = Basis.up_to(recurrence, int(terms.degrees.max()))
    return Polynomial(basis, pick_coefficients(terms, data["coefficients"], basis))
