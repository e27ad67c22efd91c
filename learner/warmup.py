"""Compile the kernels, or load them from numba's disk cache, before anyone waits on them."""

import numpy as np

from learner.basis.basis import Basis
from learner.basis.design import SplitDesign
from learner.basis.kernel import kernel_diagonal, kernel_matrix
from learner.basis.moments import moment_grams
from learner.basis.recurrence import Recurrence
from learner.control import Control
from learner.inputs.encoding import check_cells
from learner.inputs.extent import Extent, Reach
from learner.selection.growth import grow
from learner.selection.recipe import Recipe, Sample
from learner.solvers.factor import Factor


def warm_up_prediction() -> None:
    design = _small_design()
    design.apply(np.ones((design.n_terms, 1)))
    check_cells(design.points, [])
    Extent.fit(design.points).excess(design.points)
    Reach.fit(design.points).hold(design.points)


def warm_up() -> None:
    warm_up_prediction()
    design = _small_design()
    recurrence, points, weights = design.basis.recurrence, design.points, np.ones(design.n_rows)
    for precision in (np.float32, np.float64):
        design.transpose(weights[:, None], precision)
        design.rows(slice(None), weights, precision)
        matrix = kernel_matrix(recurrence, 2, points, 0.5, Control(), precision)
        Factor.of(matrix, weights, Control().threads)
    next(moment_grams(design, weights[:, None]))
    kernel_diagonal(recurrence, 2, points)
    sample = Sample("standard_normal", recurrence, points, np.sin(points[:, :1]), weights)
    grow(sample, Recipe(sample.law, "l2", 2, 0.1, 0.5, sparse=True, n_terms=3), Control(), None)


def _small_design() -> SplitDesign:
    points = np.random.default_rng(0).standard_normal((40, 3))
    return SplitDesign(Basis.up_to(Recurrence.hermite(3), 2), points)
