"""A model's coefficients by name, with what a reader needs to evaluate them."""

import numpy as np

from learner.arrays import Floats
from learner.model import Model
from learner.reports import Coefficients, Direction, Term, Variable

CONVENTION = (
    "Orthonormal product basis: a term is the product of hk(variable) over its powers k. "
    "For the family 'hermite', hk is the probabilists' Hermite polynomial He_k / sqrt(k!): "
    "h1(z) = z and h2(z) = (z^2 - 1) / sqrt(2). Every other family is likewise orthonormal under "
    "its variable's law, with a positive leading coefficient. A classifier's polynomial is a "
    "score, larger for the positive label, or for the term's own label."
)


def list_coefficients(model: Model, offset: int, limit: int) -> Coefficients:
    coefficients, basis = model.polynomial.coefficients, model.polynomial.basis
    variables = describe_variables(model)
    order = np.argsort(-np.abs(coefficients).ravel(), kind="stable")[offset : offset + limit]
    items = []
    for row, output in zip(*np.unravel_index(order, coefficients.shape), strict=True):
        factors = zip(basis.terms.variables[row], basis.terms.powers[row].tolist(), strict=True)
        powers = {variables[place].name: power for place, power in sorted(factors) if power}
        name = " * ".join(f"h{power}({variable})" for variable, power in powers.items())
        label = model.classes[output] if model.classes and model.positive is None else None
        value = float(coefficients[row, output])
        items.append(Term(name or "1", sum(powers.values()), powers, value, label))
    return Coefficients(CONVENTION, variables, coefficients.size, items)


def describe_variables(model: Model) -> list[Variable]:
    law, names = model.law, model.encoder.names
    if law.knots is not None:
        names = [f"rank({name})" for name in names]
    if law.logged is not None:
        names = [f"log({name})" if at in law.logged else name for at, name in enumerate(names)]
    shift = np.zeros(len(names)) if law.shift is None else law.shift
    centred = [
        f"({name} {-by:+.10g})" if by else name for name, by in zip(names, shift, strict=True)
    ]
    if model.directions is None and law.mixing is None:
        scale = np.ones(len(names)) if law.scale is None else law.scale
        return [
            Variable(name, own if by == 1 else f"{own} / {by:.10g}", family)
            for name, own, by, family in zip(names, centred, scale, law.families, strict=True)
        ]
    weights = _weights(model)
    titles = [names[origin] for origin in law.origins]
    if model.directions is not None:
        titles = [f"direction {place + 1}" for place in range(weights.shape[1])]
    sums = [
        " ".join(f"{weight:+.10g} * {own}" for weight, own in zip(column, centred, strict=True))
        for column in weights.T
    ]
    return [Variable(title, own, "hermite") for title, own in zip(titles, sums, strict=True)]


def describe_directions(model: Model) -> list[Direction] | None:
    if model.directions is None:
        return None
    names = model.encoder.names
    return [Direction(dict(zip(names, own, strict=True))) for own in _weights(model).T.tolist()]


def _weights(model: Model) -> Floats:
    """The polynomial's variables as linear forms in the inputs: (inputs, variables)."""
    law, weights = model.law, model.directions
    if law.mixing is not None:
        weights = law.mixing if weights is None else law.mixing @ weights
    if weights is None:
        weights = np.eye(len(law.origins))
    return weights if law.scale is None else weights / law.scale[:, None]
