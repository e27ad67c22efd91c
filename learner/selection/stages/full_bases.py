"""Candidates that hold every term up to a degree."""

from dataclasses import replace

import numpy as np

from learner.basis.terms import count_terms
from learner.selection.explorer import Explorer, best_of
from learner.selection.validation import Outcome
from learner.spec import Loss


def try_degrees(explorer: Explorer) -> None:
    """Every term up to a degree, in each law."""
    asked, subspace = explorer.spec.degree, explorer.spec.subspace or 0
    degree, count = 1 if asked is None else asked, subspace or explorer.n_variables
    for law in explorer.laws:
        if explorer.finished or (law == "ranks" and explorer.found_gaussian):
            continue
        damping = min(0.5, 3 / count)
        recipe = explorer.recipe(law, explorer.cheap_loss, degree, damping, subspace=subspace)
        first = explorer.run(recipe)
        if law == explorer.laws[0] and asked is None and not subspace:
            explorer.run(replace(recipe, degree=0, sparse=False))
        first = explorer.walk(first, "alpha", 0.2)
        # Odd and even degrees may each hold nothing, so one miss proves little.
        best = explorer.climb(first, 3 if count <= 5 or law == "boolean" else 2)
        tuned = explorer.walk(best, "damping", 1.8)
        if tuned.recipe.damping > best.recipe.damping and explorer.improves(tuned, best):
            tuned = explorer.climb(tuned, 2)
        explorer.full[law] = tuned


def try_local_fit(explorer: Explorer) -> None:
    """The highest degree that the kernel can afford, hardly damped.

    It acts like a vote among near neighbours, which no climb from smooth fits would reach.
    """
    plain, spec = explorer.full.get("ranks"), explorer.spec
    if not plain or spec.degree is not None or spec.subspace or spec.sparse:
        return
    seen = [recipe for recipe in explorer.validator.outcomes if recipe.inputs == "ranks"]
    reached = max([plain.recipe.degree, *(own.degree for own in seen if own.damping > 0.5)])
    for degree in (14, 10, 8, 6):
        recipe = explorer.recipe("ranks", explorer.cheap_loss, degree, 0.6)
        if count_terms(np.array(explorer.caps("ranks")), degree) < explorer.n_rows:
            return  # with so many rows a term, the fit is smooth after all
        if degree > reached and explorer.affords(recipe, 3 if explorer.n_rows < 1500 else 6):
            tried = explorer.run(recipe)
            if tried.loss < 1.15 * plain.loss:
                tried = explorer.walk(tried, "alpha", 0.2)
            if tried.loss < 1.02 * plain.loss:
                explorer.walk(tried, "damping", 1.4)
            return


def try_other_losses(explorer: Explorer) -> None:
    if explorer.spec.loss != "auto":
        return
    if explorer.classifies:
        least = best_of(explorer.full.values()).loss
        for plain in explorer.full.values():
            if plain.loss < 1.3 * least or plain.recipe.degree <= 2:
                _with_loss(explorer, plain, "logistic", 1 if plain.loss == least else 0.5)
        if explorer.spec.degree is None and not explorer.spec.subspace:
            # Where a class is rare, no higher degree's score says how the plainest would do.
            law = explorer.laws[0]
            explorer.run(explorer.recipe(law, "logistic", 1, explorer.full[law].recipe.damping))
    if explorer.classifies or explorer.roomy:
        _with_loss(explorer, best_of(explorer.full.values()), "l1", 0.25)


def _with_loss(explorer: Explorer, plain: Outcome, loss: Loss, stretch: float) -> None:
    """From the highest affordable degree downwards, for as long as that helps."""
    last, own, asked = None, plain.recipe, explorer.spec.degree
    degrees = range(own.degree, 0, -1) if asked is None else [asked]
    for degree in degrees:
        recipe = explorer.recipe(own.inputs, loss, degree, own.damping, subspace=own.subspace)
        owed = degree == degrees[-1] and (explorer.classifies or explorer.n_variables < 100)
        if not owed and not explorer.affords(recipe, stretch):
            continue
        tried = explorer.run(recipe, last)
        if loss == "l1" and tried.loss > 1.03 * explorer.best.loss:
            return
        if last and tried.loss > 1.05 * last.loss:
            return
        tried = explorer.allow_for_noise(explorer.walk(tried, "alpha", 0.2))
        if last and not explorer.improves(tried, last):
            return
        last = tried
