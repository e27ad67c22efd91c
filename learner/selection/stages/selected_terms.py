"""Candidates that hold a few chosen terms."""

from dataclasses import replace

from learner.selection.explorer import Explorer, best_of
from learner.selection.growth import FIRST_SIZE, next_size
from learner.spec import InputLaw

_FEW_ROWS = 400
_GROWTH_DEGREE = 14


def try_sparse_terms(explorer: Explorer) -> None:
    """The best few of all the terms up to a high degree: where rows are few, or on the cube.

    A parity has no weight below its own degree, so neither a climb nor growth would find it.
    """
    on_cube = explorer.laws[0] == "boolean"
    few_rows = explorer.n_rows <= _FEW_ROWS and not explorer.classifies
    if not _may_select(explorer) or not (few_rows or on_cube):
        return
    # Whitening mixes the columns, and a sparse polynomial would no longer look sparse.
    law: InputLaw = "standardized" if explorer.found_gaussian else explorer.laws[0]
    best = None
    for degree in (2, 4, 7, 10, 14) if explorer.spec.degree is None else (explorer.spec.degree,):
        recipe = explorer.recipe(law, explorer.cheap_loss, degree, 0.5, sparse=True)
        recipe = replace(recipe, alpha=explorer.spec.alpha or 0.0)
        if explorer.finished or not explorer.affords(recipe, 1 if few_rows else 8):
            break
        tried = explorer.run(recipe)
        if best and tried.loss > 1.5 * best.loss:
            break
        best = best_of([best, tried])


def try_grown_terms(explorer: Explorer) -> None:
    if not _may_select(explorer) or explorer.spec.degree in (0, 1):
        return
    # Bounded polynomials stay tame at high degrees, so ranks go first.
    for law in sorted(explorer.laws, key=lambda law: law != "ranks"):
        best = explorer.best.recipe
        led_in_full = best_of(explorer.full.values()).recipe.inputs == law
        if law in ("ranks", best.inputs) or (led_in_full and best.n_terms):
            _grow(explorer, law)


def _grow(explorer: Explorer, law: InputLaw) -> None:
    rival = explorer.best
    degree = explorer.spec.degree or _GROWTH_DEGREE
    recipe = explorer.recipe(law, explorer.sharp_loss, degree, 0.6, sparse=True, n_terms=FIRST_SIZE)
    best = last = explorer.run(recipe)
    misses, settled = 0, False
    while misses < 3 and last.n_terms == last.recipe.n_terms and not explorer.finished:
        recipe = explorer.reshaped(last.recipe, n_terms=next_size(last.n_terms))
        worth = 8 if last is explorer.best else 2 / 4**misses
        if 2 * last.n_terms > explorer.n_rows or not explorer.affords(recipe, worth):
            break
        tried = explorer.run(recipe, last)
        penalty_matters = tried.n_terms > explorer.n_rows * min(tried.loss / explorer.unit, 1) / 100
        due = tried.loss > 0.97 * last.loss or tried.n_terms in (24, 81)
        # A penalty that a walk has just confirmed serves the next size too.
        if penalty_matters and due and not settled:
            overfits = tried.n_terms <= 24 or tried.loss > last.loss
            tried = explorer.walk(tried, "alpha", 5 if overfits else 0.2)
            settled = tried.recipe == recipe and bool(explorer.bracket(tried, "alpha"))
            tried = explorer.allow_for_noise(tried)
        else:
            settled = False
        hopeless = explorer.hopeless(tried, last, rival, 6)
        stalled = not explorer.improves(tried, best) or (hopeless and tried.n_terms > 50)
        misses, last, best = misses + 1 if stalled else 0, tried, best_of([best, tried])


def _may_select(explorer: Explorer) -> bool:
    spec = explorer.spec
    allowed = spec.sparse is not False and not spec.subspace and spec.loss != "projection"
    return allowed and explorer.roomy
