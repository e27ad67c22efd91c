"""Candidates of a high degree in a few learned directions."""

import numpy as np

from learner.inputs.laws import WHITE_LAWS
from learner.selection.explorer import Explorer
from learner.selection.recipe import Recipe
from learner.selection.subspace import pilot_of
from learner.selection.validation import Outcome

_MAX_DIRECTIONS = 10


def try_subspaces(explorer: Explorer) -> None:
    spec, n_variables = explorer.spec, explorer.n_variables
    most = min(_MAX_DIRECTIONS, n_variables - 1, explorer.n_rows // (15 * n_variables))
    # A direction mixes the columns, which `max_interaction` is there to keep apart.
    settled = spec.subspace is not None or spec.max_interaction is not None
    if settled or most < 1 or explorer.is_wide:
        return
    degree, count = 4 if spec.degree is None else spec.degree, _likely_count(explorer, most)
    recipe = explorer.recipe(explorer.laws[0], explorer.sharp_loss, degree, 0.5, subspace=count)
    while recipe.subspace > 1 and not _affords(explorer, recipe):
        recipe = explorer.reshaped(recipe, subspace=recipe.subspace - 1)
    if not _affords(explorer, recipe):
        return
    rival = explorer.best
    best = _walk_count(explorer, explorer.allow_for_noise(explorer.run(recipe)), rival, most)
    if best.loss < 1.15 * rival.loss:
        best = explorer.allow_for_noise(explorer.walk(best, "alpha", 0.2))
        for lower in (3, 2, 1) if spec.degree is None and best.recipe.subspace < 4 else ():
            tried = explorer.run(explorer.reshaped(best.recipe, degree=lower), best)
            if tried.loss > 1.05 * best.loss:
                break
        explorer.climb(best, 2, stretch=2)


def _likely_count(explorer: Explorer, most: int) -> int:
    """The directions before the last wide gap in the pilot's strengths."""
    law = explorer.laws[0]
    if law not in WHITE_LAWS:  # the gaps mean little, and k classes may span k - 1 directions
        return min(max(explorer.outputs - 1, 2), most)
    strengths = pilot_of(explorer.validator.samples(law)[0][0], explorer.control).strengths()
    strengths = strengths.clip(1e-12 * strengths[0] + 1e-300)
    gaps = strengths[:most] / strengths[1 : most + 1]
    return int(np.flatnonzero(gaps >= min(gaps.max(), 1.5))[-1]) + 1


def _walk_count(explorer: Explorer, first: Outcome, rival: Outcome, most: int) -> Outcome:
    """Fewer directions, or else more, for as long as that helps."""
    best = first
    too_few = first.recipe.inputs not in WHITE_LAWS and first.loss > 1.25 * rival.loss
    for step in (1,) if too_few else (-1, 1):
        while 1 <= best.recipe.subspace + step <= most:
            recipe = explorer.reshaped(best.recipe, subspace=best.recipe.subspace + step)
            if not _affords(explorer, recipe):
                break
            tried = explorer.run(recipe, best)
            if tried.loss > best.loss * (1 if step < 0 else 0.98):
                break
            before, best = best, tried
            if step > 0 and explorer.hopeless(best, before, rival, 4):
                break
        if best is not first:
            break
    return best


def _affords(explorer: Explorer, recipe: Recipe) -> bool:
    """Under no law the pilot's directions are rough, and take several times as many turns."""
    return explorer.affords(recipe, 1 if recipe.inputs in WHITE_LAWS else 0.3)
