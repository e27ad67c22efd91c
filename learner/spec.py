"""What a user may ask of a fit. `None` always means "choose for me"."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from learner.errors import invalid_option

Label = bool | int | float | str
Task = Literal["classification", "regression"]
Loss = Literal["l2", "l1", "logistic", "projection"]
InputLaw = Literal["standard_normal", "gaussian", "boolean", "independent", "standardized", "ranks"]
Family = Literal["normal", "lognormal", "uniform"]

MAX_DEGREE = 30
DEFAULT_DAMPING = 0.5
_FAMILY_PARAMETERS = {
    "normal": ("mean", "sd"),
    "lognormal": ("log_mean", "log_sd"),
    "uniform": ("low", "high"),
}


@dataclass(frozen=True)
class Marginal:
    """The declared law of one column, with its two parameters in the family's order."""

    column: str
    family: Family
    parameters: tuple[float, float]

    @classmethod
    def parse(cls, entry: Mapping[str, object]) -> "Marginal":
        """Read `{column, family, ...}` as a request spells it."""
        family = entry.get("family")
        _check_choice("marginals", family, get_args(Family))
        names = _FAMILY_PARAMETERS[str(family)]
        if set(entry) != {"column", "family", *names}:
            raise invalid_option(
                "marginals", f"of family {family} need column, {' and '.join(names)}"
            )
        first, second = (entry[name] for name in names)
        _check_number("marginals", first, -math.inf, part=names[0])
        floor = float(first) if family == "uniform" else 0.0  # type: ignore[arg-type]
        _check_number("marginals", second, floor, open_ends=True, part=names[1])
        return cls(str(entry["column"]), family, (float(first), float(second)))  # type: ignore[arg-type]


@dataclass(frozen=True)
class FitSpec:
    task: Task | Literal["auto"] = "auto"
    loss: Loss | Literal["auto"] = "auto"
    degree: int | None = None
    alpha: float | None = None
    damping: float | None = None
    inputs: InputLaw | Literal["auto"] = "auto"
    marginals: tuple[Marginal, ...] = ()
    subspace: int | None = None
    sparse: bool | None = None
    max_interaction: int | None = None
    positive_label: Label | None = None
    threshold: float | None = None
    class_weight: Literal["balanced"] | Mapping[Label, float] | None = None
    drop_unlabeled: bool = False
    time_limit: float = 600.0
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("task", self.task, ("auto", *get_args(Task)))
        _check_choice("loss", self.loss, ("auto", *get_args(Loss)))
        _check_choice("inputs", self.inputs, ("auto", *get_args(InputLaw)))
        _check_choice("sparse", self.sparse, (None, True, False))
        for field, low, high in (
            ("degree", 0, MAX_DEGREE),
            ("subspace", 0, math.inf),
            ("max_interaction", 1, math.inf),
        ):
            if getattr(self, field) is not None:
                _check_number(field, getattr(self, field), low, high, whole=True)
        _check_number("seed", self.seed, 0, whole=True)
        _check_number("time_limit", self.time_limit, 0, open_ends=True)
        if self.alpha is not None:
            _check_number("alpha", self.alpha, 0)
        if self.damping is not None:
            _check_number("damping", self.damping, 1e-3, 1)
        if self.threshold is not None:
            _check_number("threshold", self.threshold, 0, 1, open_ends=True)
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                _check_number("class_weight", weight, 0, part=repr(label))
        else:
            _check_choice("class_weight", self.class_weight, (None, "balanced"))
        if self.marginals and self.inputs not in ("auto", "independent"):
            raise invalid_option("marginals", f"imply inputs 'independent', not {self.inputs!r}")
        if len({marginal.column for marginal in self.marginals}) < len(self.marginals):
            raise invalid_option("marginals", "name one column twice")

    @property
    def is_pinned(self) -> bool:
        """Whether the request names one problem, so that nothing is left to search."""
        law_given = self.inputs != "auto" or bool(self.marginals)
        numbers_given = None not in (self.degree, self.alpha, self.subspace)
        return self.loss != "auto" and law_given and numbers_given


def _check_choice(field: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise invalid_option(
            field, f"must be one of {', '.join(map(repr, choices))}; got {value!r}"
        )


def _check_number(
    field: str,
    value: object,
    low: float,
    high: float = math.inf,
    *,
    whole: bool = False,
    open_ends: bool = False,
    part: str | None = None,
) -> None:
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (low < number < high if open_ends else low <= number <= high):
            return
    wanted = "a whole number" if whole else "a finite number"
    if low > -math.inf:
        wanted += f" {'above' if open_ends else 'from'} {low:g}"
    if high < math.inf:
        wanted += f" {'and below' if open_ends else 'to'} {high:g}"
    subject = f"needs {part} to be" if part else "must be"
    raise invalid_option(field, f"{subject} {wanted}; got {value!r}")
