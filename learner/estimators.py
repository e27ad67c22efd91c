"""The scikit-learn face of the learner."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from learner.arrays import Array, Floats
from learner.coefficients import list_coefficients
from learner.control import Control
from learner.errors import InvalidData
from learner.fitting import fit_model
from learner.inputs.table import as_frame, as_matrix, column_array
from learner.parallel import configured_threads
from learner.reports import Coefficients
from learner.spec import FitSpec, Label, Marginal, Task

_SPEC_FIELDS = {field.name for field in fields(FitSpec)} - {"task", "marginals", "seed"}


class _HermiteEstimator(BaseEstimator):  # type: ignore[misc]
    _task: Task

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X is an array or a data frame, which may hold categories, dates and missing cells."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        table = self._checked(X, reset=True)
        labels, spec, control = self._labels(y), self._spec(), Control(threads=configured_threads)
        fit = fit_model(table, labels, spec, sample_weight, control, "y", judge=not spec.is_pinned)
        self.model_, self.fit_, self.metrics_ = fit.model, fit.summary, fit.metrics
        self.warnings_ = fit.warnings
        self._columns = _column_places(table, fit.model.features)
        for notice in fit.warnings:
            if notice.code in ("not_converged", "time_limit"):
                warnings.warn(notice.detail, ConvergenceWarning, stacklevel=2)
        return self

    def coefficients(self, limit: int = 100) -> Coefficients:
        """The largest terms, by name."""
        check_is_fitted(self)
        return list_coefficients(self.model_, 0, limit)

    def gradients(self, X: Any) -> Floats:
        """Of the polynomial, in each of `fit_.features`' own units."""
        inputs = self._inputs(X)
        gradients = self.model_.gradients(inputs)
        return gradients[:, 0] if gradients.shape[1] == 1 else gradients

    def extrapolated(self, X: Any) -> Array:
        """Whether each row is unlike the training data: far out, or with a new level or gap."""
        rows = self.model_rows(X)
        return self.model_.predict(rows).extrapolated

    def model_rows(self, X: Any) -> Any:
        """X as the model reads it: checked, and without the columns that it left out."""
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        frame = as_frame(table)
        if frame is not None:  # scikit-learn has matched the names, if there are any to match
            own = frame[:, self._columns]
            return own.rename(dict(zip(own.columns, self.model_.features, strict=True)))
        return table if len(self._columns) == table.shape[1] else table[:, self._columns]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _inputs(self, X: Any) -> Floats:
        rows = self.model_rows(X)
        return self.model_.read(rows)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
        if isinstance(X, list) and X and isinstance(X[0], list | tuple):
            X = as_matrix(X)  # numpy would turn the numbers beside a word into text
        if not plain and as_frame(X) is None:
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _labels(self, y: Any) -> Array:
        cells = np.asarray(y)
        if cells.ndim == 1:
            cells = column_array(y)
        if cells.ndim == 1 and cells.dtype.kind != "c":
            return cells
        return np.asarray(column_or_1d(cells, warn=True))

    def _spec(self) -> FitSpec:
        own = vars(self)
        seed = own["random_state"]
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return FitSpec(
            task=self._task,
            marginals=tuple(map(Marginal.parse, own["marginals"] or ())),
            seed=int(seed),
            **{name: own[name] for name in _SPEC_FIELDS & own.keys()},
        )


class HermiteRegressor(RegressorMixin, _HermiteEstimator):  # type: ignore[misc]
    """Polynomial regression in a basis that is orthonormal under the inputs' law.

    The parameters are those of docs/fitting.md; what is "auto" or None is chosen by validation.
    After `fit`: `fit_` (what was chosen and tried), `metrics_` (from held-out rows), `warnings_`
    and `model_`.
    """

    _task: Task = "regression"

    def __init__(
        self,
        *,
        loss: str = "auto",
        degree: int | None = None,
        alpha: float | None = None,
        damping: float | None = None,
        inputs: str = "auto",
        marginals: Sequence[Mapping[str, object]] | None = None,
        subspace: int | None = None,
        sparse: bool | None = None,
        max_interaction: int | None = None,
        drop_unlabeled: bool = False,
        time_limit: float = 600.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _store(self, locals())

    def predict(self, X: Any) -> Floats:
        inputs = self._inputs(X)
        return self.model_.scores(inputs)[:, 0]


class HermiteClassifier(ClassifierMixin, _HermiteEstimator):  # type: ignore[misc]
    """A polynomial threshold classifier for two classes or more, with calibrated probabilities.

    Parameters and attributes are as for `HermiteRegressor`, with `classes_` besides.
    """

    _task: Task = "classification"

    def __init__(
        self,
        *,
        loss: str = "auto",
        degree: int | None = None,
        alpha: float | None = None,
        damping: float | None = None,
        inputs: str = "auto",
        marginals: Sequence[Mapping[str, object]] | None = None,
        subspace: int | None = None,
        sparse: bool | None = None,
        max_interaction: int | None = None,
        positive_label: Label | None = None,
        threshold: float | None = None,
        class_weight: str | Mapping[Label, float] | None = None,
        drop_unlabeled: bool = False,
        time_limit: float = 600.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        self.classes_ = column_array(self.model_.classes)
        dtype = getattr(y, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind in "biufU":
            self.classes_ = self.classes_.astype(dtype)
        return self

    def predict(self, X: Any) -> Array:
        inputs = self._inputs(X)
        return self.classes_[self.model_.class_places(self.model_.scores(inputs))]

    def predict_proba(self, X: Any) -> Floats:
        inputs = self._inputs(X)
        return self.model_.probabilities(self.model_.scores(inputs), inputs)

    def decision_function(self, X: Any) -> Floats:
        """With two classes, above 0 where `classes_[1]` is predicted."""
        inputs = self._inputs(X)
        margins = self.model_.margins(self.model_.scores(inputs))
        return -margins if self.model_.positive == 0 else margins

    def _labels(self, y: Any) -> Array:
        cells = super()._labels(y)
        if (
            cells.dtype.kind == "f"
            and (cells[np.isfinite(cells)] % 1).any()
            and len(np.unique(cells)) > 2
        ):
            detail = "Unknown label type: continuous. For real-valued labels use HermiteRegressor."
            raise InvalidData("invalid_labels", detail)
        return cells


def _store(estimator: _HermiteEstimator, arguments: dict[str, Any]) -> None:
    """scikit-learn wants each parameter kept untouched, under its own name."""
    for name in arguments.keys() - {"self"}:
        setattr(estimator, name, arguments[name])


def _column_places(table: Any, names: list[str]) -> list[int]:
    frame = as_frame(table)
    if frame is None:
        return [int(name[1:]) - 1 for name in names]
    places = {str(name): place for place, name in enumerate(frame.columns)}
    return [places[name] for name in names]
