"""Grow a set of terms from the constant, round by round, towards where the loss falls fastest.

Real tables want a high degree in a few columns and a few deep interactions, which no total degree
can afford. Each round screens the neighbours of the present terms in one pass, and picks among the
best of them by exact forward selection on their Gram matrix.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dsyrk

from learner.arrays import Floats, Ints
from learner.basis.basis import Basis
from learner.basis.design import SplitDesign
from learner.basis.gram import gram_by_rows
from learner.basis.terms import Terms
from learner.compiled import kernel
from learner.control import Control
from learner.inputs.laws import BOUNDED_LAWS
from learner.parallel import dense_algebra
from learner.polynomial import Polynomial
from learner.selection.recipe import Fitted, Recipe, Sample
from learner.solvers.factor import Factor
from learner.solvers.problem import roughness_by_degree

FIRST_SIZE = 6
_MAX_PARTNERS = 80
_PROBES = 6


def next_size(n_terms: int) -> int:
    return max(FIRST_SIZE, n_terms * 2 if n_terms < 24 else n_terms * 3 // 2)


def n_screened(n_terms: int) -> int:
    return 1000 + 25 * n_terms


def n_shortlisted(n_terms: int) -> int:
    return 60 + 2 * n_terms // 3


def grow(sample: Sample, recipe: Recipe, control: Control, start: Polynomial | None) -> Fitted:
    """Add terms to those of `start` until there are `recipe.n_terms`."""
    wanted = recipe.n_terms or 1
    if start is None or start.basis.complete:
        start = sample.solve(Basis.up_to(sample.recurrence, 0), recipe, control).polynomial
    while True:
        basis, size = start.basis, min(next_size(start.basis.n_terms), wanted)
        if size > basis.n_terms:
            added = _best_additions(sample, recipe, start, size, control)
            basis = Basis.of(sample.recurrence, Terms.join([basis.terms, added]))
        fitted = sample.solve(basis, recipe, control, start)
        if basis.n_terms >= wanted or basis.n_terms < size or control.expired:
            return fitted
        start = fitted.polynomial


def _best_additions(
    sample: Sample, recipe: Recipe, present: Polynomial, size: int, control: Control
) -> Terms:
    scores = present(sample.points, control.threads)
    at = sample.loss_near(scores, recipe)(scores)
    curvatures = at.curvatures().mean(axis=1)
    # Rows that are settled beyond doubt say nothing more.
    rows = np.flatnonzero(curvatures + np.abs(at.slopes).mean(axis=1) > 0.01 * curvatures.mean())
    points, curvatures = sample.points[rows], curvatures[rows]
    slopes = at.slopes[rows] / (np.abs(at.slopes).max() or 1.0)
    active = present.basis.terms

    def design_of(terms: Terms) -> tuple[SplitDesign, Floats]:
        basis = Basis.of(sample.recurrence, Terms.join([active, terms]))
        penalty = 2 * recipe.alpha * roughness_by_degree(basis.degrees, recipe.damping)
        return SplitDesign(basis, points, control.threads), penalty

    candidates = _neighbours(present, recipe, n_screened(size))
    design, penalty = design_of(candidates)
    signs = np.random.default_rng(size).choice([-1.0, 1.0], (len(rows), _PROBES))
    precision = np.float32 if sample.law in BOUNDED_LAWS else np.float64
    sums = design.transpose(np.hstack([np.sqrt(curvatures)[:, None] * signs, slopes]), precision)
    sizes = (sums[:, :_PROBES] ** 2).mean(axis=1)
    # Half of the probes' noisy answer is traded for the typical size.
    gains = (sums[:, _PROBES:] ** 2).sum(axis=1) / ((sizes + curvatures.sum()) / 2 + penalty)
    shortlist = np.argsort(-np.nan_to_num(gains[len(active) :]), kind="stable")[
        : n_shortlisted(size)
    ]
    if not len(shortlist):
        return candidates

    design, penalty = design_of(candidates[shortlist])
    gram, old = gram_by_rows(design, curvatures, control.silent()), len(active)
    with dense_algebra(float(len(gram)) ** 3, control.threads):
        factor = Factor.of(gram[:old, :old].copy("F"), penalty[:old], control.threads)
        shared = solve_triangular(factor.upper, gram[old:, :old].T, trans=1, check_finite=False)
        rest = dsyrk(-1.0, shared, beta=1.0, c=gram[old:, old:], trans=1, lower=1)
    rest = np.tril(rest) + np.tril(rest, -1).T + np.diag(penalty[old:])
    floors = 1e-8 * gram.diagonal()[old:]
    slopes = np.ascontiguousarray(sums[old:, _PROBES:][shortlist])
    picks = _forward_selection(np.ascontiguousarray(rest), slopes, floors, size - old)
    return candidates[shortlist[picks]]


@kernel
def _forward_selection(gram: Floats, slopes: Floats, floors: Floats, count: int) -> Ints:
    """A Cholesky factorisation whose next pivot is the term that lowers the loss most."""
    size = len(gram)
    lower, left = np.zeros((min(count, size), size)), np.empty(size)
    for i in range(size):
        left[i] = gram[i, i]
    picks = np.empty(len(lower), np.int64)
    for step in range(len(lower)):
        pick, most = -1, 0.0
        for i in range(size):
            gain = 0.0
            for k in range(slopes.shape[1]):
                gain += slopes[i, k] ** 2
            if left[i] > floors[i] and gain > most * left[i]:
                pick, most = i, gain / left[i]
        if pick < 0:
            return picks[:step]
        column, root = lower[step], np.sqrt(left[pick])
        for i in range(size):
            column[i] = gram[pick, i] / root
        for earlier in range(step):
            share = lower[earlier, pick] / root
            for i in range(size):
                column[i] -= share * lower[earlier, i]
        for k in range(slopes.shape[1]):
            share = slopes[pick, k] / root
            for i in range(size):
                slopes[i, k] -= share * column[i]
        for i in range(size):
            left[i] -= column[i] ** 2
        picks[step], left[pick] = pick, -1.0
    return picks


def _neighbours(present: Polynomial, recipe: Recipe, limit: int) -> Terms:
    """New terms: powers of one input, and the weightiest terms times one more power or two."""
    terms, caps = present.basis.terms, np.minimum(present.basis.recurrence.caps, recipe.degree)
    weights = (present.coefficients**2).sum(axis=1)
    usable = np.flatnonzero(caps)
    highest = max(2, min(recipe.degree, limit // (2 * len(usable) + 1)))
    variables, powers = np.nonzero(np.arange(highest) < caps[:, None])
    singles = Terms.single(variables, powers + 1)

    relevance = np.zeros(len(caps))
    np.add.at(relevance, terms.variables, weights[:, None] * (terms.powers > 0))
    partners = usable[np.argsort(-relevance[usable], kind="stable")[:_MAX_PARTNERS]]
    # Linear terms are parents even if unused: a pure interaction has no main effect.
    weightiest = terms[1:][np.argsort(-weights[1:], kind="stable")]
    n_parents = limit // (2 * len(partners) + 1) + 1
    linear = Terms.single(partners, np.ones_like(partners))
    parents = Terms.join([weightiest[:n_parents], linear]).distinct()
    parent, partner, step = np.indices((len(parents), len(partners), 2)).reshape(3, -1)
    raised = _times_power(parents[parent], partners[partner], step + 1)

    found = Terms.join([singles, raised]).distinct()
    allowed = (found.powers <= caps[found.variables]).all(axis=1) & (found.degrees <= recipe.degree)
    allowed &= found.sizes <= (recipe.max_interaction or recipe.degree)
    return found[allowed & (terms.find(found.keys) < 0)]


def _times_power(terms: Terms, variables: Ints, steps: Ints) -> Terms:
    """Raise each term's power of one input."""
    held = (terms.variables == variables[:, None]) & (terms.powers > 0)
    raised = Terms(terms.variables, terms.powers + (held * steps[:, None]).astype(np.uint8))
    return raised.times(Terms.single(variables, np.where(held.any(axis=1), 0, steps))).packed()
