"""What is to be fitted: a recipe, as the user pinned it or as the search chose it."""

from dataclasses import dataclass, replace

import numpy as np

from learner.arrays import Ints
from learner.control import Control
from learner.inputs.detection import detect_law
from learner.reports import ScoreName, Trial
from learner.selection.explorer import FEWEST_ROWS_TO_EXPLORE
from learner.selection.recipe import Recipe, Sample
from learner.selection.search import search
from learner.selection.splits import MAX_SEARCH_ROWS, sampling_rates, validation_folds
from learner.selection.training_set import TrainingSet
from learner.selection.validation import Outcome, Validator
from learner.spec import DEFAULT_DAMPING, FitSpec, InputLaw

_SEARCH_TOLERANCE = 1e-4
_RARE_SHARE = 0.05


@dataclass(frozen=True)
class Plan:
    """`outcome` is the recipe's validation, where there was one."""

    recipe: Recipe
    outcome: Outcome | None = None
    trials: tuple[Trial, ...] = ()
    timed_out: bool = False

    @property
    def loss(self) -> float:
        return self.outcome.loss if self.outcome else np.inf


def candidate_laws(data: TrainingSet) -> list[InputLaw]:
    """The preferred one is first."""
    if data.spec.marginals:
        return ["independent"]
    if data.spec.inputs != "auto":
        return [data.spec.inputs]
    raw = detect_law(data.inputs)
    if raw == "gaussian" and data.spec.max_interaction is not None:
        raw = "standardized"  # whitening would mix the columns
    ranks_differ = (data.law(raw).recurrence.caps > 1).any()
    roomy = len(data.inputs) > 1.5 * FEWEST_ROWS_TO_EXPLORE
    return [raw, "ranks"] if ranks_differ and roomy else [raw]


def pinned_plan(spec: FitSpec, law: InputLaw) -> Plan:
    """What is not given takes its plainest value."""
    recipe = Recipe(
        law,
        "l2" if spec.loss == "auto" else spec.loss,
        1 if spec.degree is None else spec.degree,
        spec.alpha or 0.0,
        spec.damping or DEFAULT_DAMPING,
        spec.subspace or 0,
        spec.max_interaction,
        bool(spec.sparse),
    )
    return Plan(recipe)


def searched_plan(
    data: TrainingSet, laws: list[InputLaw], rows: Ints, rng: np.random.Generator, control: Control
) -> Plan:
    rates = sampling_rates(np.bincount(data.strata[rows]), MAX_SEARCH_ROWS)
    if rates.min() < 1:
        rows = rows[rng.random(len(rows)) < rates[data.strata[rows]]]
    splits = validation_folds(data.strata[rows], data.originals[rows], rng)
    folds = [(rows[fit], rows[check]) for fit, check in splits]

    def sample_of(law: InputLaw, own: Ints) -> Sample:
        sample = data.sample(law, own, _SEARCH_TOLERANCE)
        return replace(sample, weights=sample.weights * rates.min() / rates[data.strata[own]])

    validator = Validator(sample_of, folds, score_name(data), data.tamed_range)
    choice = search(validator, data.spec, laws, control)
    trials = tuple(
        Trial(
            **outcome.recipe.described(outcome.fits[0], data.spec.degree),
            score=validator.score(outcome),
            chosen=outcome is choice.outcome,
        )
        for outcome in validator.outcomes.values()
    )
    recipe = choice.outcome.recipe
    if data.spec.alpha is None:
        recipe = recipe.beyond_sample(float(rates.min()))
    return Plan(recipe, choice.outcome, trials, choice.timed_out)


def score_name(data: TrainingSet) -> ScoreName:
    if data.labels.classes is not None:
        counts = np.bincount(data.strata, data.weights)
        rare = len(counts) == 2 and counts.min() < _RARE_SHARE * counts.sum()
        return "log_loss" if rare else "brier"
    return "mae" if data.spec.loss == "l1" else "rmse"
