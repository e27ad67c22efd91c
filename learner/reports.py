"""What a fit tells its user. Plain values only, so that each record is JSON as it stands."""

from dataclasses import dataclass, field
from typing import Literal

from learner.spec import InputLaw, Label, Loss, Task

ScoreName = Literal["brier", "log_loss", "rmse", "mae"]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. An exact value has all three equal."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Notice:
    """A warning. It informs; it never excuses a wrong number."""

    code: str
    detail: str


@dataclass(frozen=True)
class SolverReport:
    """How the final coefficients were found. `gap` is the L1 fit's relative duality gap."""

    method: str
    converged: bool
    iterations: int
    gap: float | None = None


@dataclass(frozen=True)
class Trial:
    """One candidate of the search, with its validation score (lower is better)."""

    inputs: InputLaw
    loss: Loss
    degree: int
    alpha: float
    damping: float
    subspace: int
    max_interaction: int | None
    sparse: bool
    label_noise: float
    n_terms: int
    score: float
    chosen: bool


@dataclass(frozen=True)
class Direction:
    """A learned direction: its weight on each numeric input, in that input's own units."""

    weights: dict[str, float]


@dataclass(frozen=True)
class FitSummary:
    """What was chosen, and what else was tried.

    `label_noise` is the share of labels that the logistic loss took to be drawn at random.
    """

    task: Task
    loss: Loss
    degree: int
    alpha: float
    damping: float
    inputs: InputLaw
    subspace: int
    max_interaction: int | None
    sparse: bool
    label_noise: float
    n_terms: int
    n_rows: int
    features: list[str]
    classes: list[Label] | None
    positive_label: Label | None
    threshold: float | None
    directions: list[Direction] | None
    solver: SolverReport
    score_name: ScoreName
    candidates: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class ClassRecall:
    """The share of one class's `n_rows` rows that were predicted right."""

    label: Label
    n_rows: int
    recall: Estimate | None


@dataclass(frozen=True)
class Scores:
    """A classifier has the first four, a regressor the last three."""

    error: Estimate | None = None
    balanced_accuracy: Estimate | None = None
    auc: Estimate | None = None
    log_loss: Estimate | None = None
    rmse: Estimate | None = None
    mae: Estimate | None = None
    r2: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class Metrics(Scores):
    """Scores on `n_rows` rows that neither fitted nor chose the model, beside a constant's.

    `recall` is the positive label's. `confusion[i][j]` counts rows of class i predicted as j.
    """

    n_rows: int
    baseline: Scores
    recall: Estimate | None = None
    recall_by_class: list[ClassRecall] | None = None
    confusion: list[list[int]] | None = None


@dataclass(frozen=True)
class Term:
    """One basis function. `powers` gives its degree in each variable that it holds.

    With three classes or more, `label` is the class whose score the coefficient belongs to.
    """

    name: str
    degree: int
    powers: dict[str, int]
    coefficient: float
    label: Label | None = None


@dataclass(frozen=True)
class Variable:
    """An input of the polynomial: how it is made from the columns, and its polynomials' family."""

    name: str
    definition: str
    family: str


@dataclass(frozen=True)
class Coefficients:
    """A page of the `n_items` coefficients, largest first, and how to read them."""

    convention: str
    variables: list[Variable]
    n_items: int
    items: list[Term]
