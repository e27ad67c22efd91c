"""Weighted Gram matrices of a design, by the cheaper of two routes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg.blas import get_blas_funcs

from learner.arrays import Array, Floats
from learner.basis.costs import Shape
from learner.basis.design import Design, SplitDesign
from learner.basis.moments import moment_grams
from learner.control import Control
from learner.parallel import dense_algebra


def shape_of(design: Design) -> Shape:
    if isinstance(design, SplitDesign):
        return Shape.of(design.basis)
    return Shape(design.n_terms, 1, design.n_terms, design.n_terms)


def grams(
    design: Design, weights: Floats, control: Control, precision: DTypeLike = np.float64
) -> Iterator[Array]:
    """For each column of `weights`, the lower triangle of the Gram matrix, in Fortran order."""
    shape, used = shape_of(design), int(np.count_nonzero(weights)) // weights.shape[1]
    by_rows = shape.gram_by_rows(used) * np.dtype(precision).itemsize / 8
    if isinstance(design, SplitDesign) and shape.gram_by_moments(design.n_rows) < by_rows:
        return (gram.astype(precision, copy=False) for gram in moment_grams(design, weights))
    return (gram_by_rows(design, column, control, precision) for column in weights.T)


def gram_by_rows(
    design: Design, weights: Floats, control: Control, precision: DTypeLike = np.float64
) -> Array:
    gram = np.zeros((design.n_terms, design.n_terms), precision, order="F")
    syrk = get_blas_funcs("syrk", (gram,))
    with dense_algebra(int(np.count_nonzero(weights)) * design.n_terms**2, design.threads):
        for rows, slab in design.slabs(weights, precision):
            control.check_time()
            gram = syrk(1.0, slab, beta=1.0, c=gram, trans=1, lower=1, overwrite_c=1)
            control.progress(rows[-1] / design.n_rows, "fitting")
    return gram
