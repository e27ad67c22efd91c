"""The search over input law, loss, degree, penalty, subspace and terms: cheap candidates first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from learner.control import Control
from learner.errors import OutOfTime
from learner.inputs.laws import WHITE_LAWS
from learner.selection.explorer import Explorer
from learner.selection.stages.full_bases import try_degrees, try_local_fit, try_other_losses
from learner.selection.stages.selected_terms import try_grown_terms, try_sparse_terms
from learner.selection.stages.subspaces import try_subspaces
from learner.selection.validation import Outcome, Validator
from learner.spec import FitSpec, InputLaw

Stage = tuple[str, Callable[[Explorer], None]]


@dataclass(frozen=True)
class Choice:
    outcome: Outcome
    timed_out: bool


def search(
    validator: Validator, spec: FitSpec, laws: Sequence[InputLaw], control: Control
) -> Choice:
    """`laws` are the candidates for `inputs`, the preferred one first."""
    explorer = Explorer(validator, spec, laws, control)
    stages = _stages(explorer)
    for place, (name, stage) in enumerate(stages):
        control.progress(place / len(stages), f"searching: {name}")
        try:
            if not explorer.finished:
                stage(explorer)
        except OutOfTime:
            if not validator.outcomes:
                raise
            return Choice(_simplest_of_the_best(explorer), timed_out=True)
    return Choice(_simplest_of_the_best(explorer), timed_out=False)


def _stages(explorer: Explorer) -> list[Stage]:
    stages: list[Stage] = [
        ("degrees", try_degrees),
        ("a local fit", try_local_fit),
        ("other losses", try_other_losses),
        ("subspaces", try_subspaces),
        ("sparse terms", try_sparse_terms),
        ("tuning", _polish),
    ]
    growth = "growing terms", try_grown_terms
    if explorer.is_wide:
        stages.insert(1, growth)  # few of the inputs will matter, and time may run out
    elif explorer.laws[0] not in WHITE_LAWS:
        stages.insert(3, growth)  # subspaces seldom win, and a strong rival ends them early
    else:
        stages.insert(-1, growth)
    return stages


def _polish(explorer: Explorer) -> None:
    best = explorer.best
    if best.recipe.alpha > 0 and explorer.roomy:
        if not explorer.bracket(best, "damping"):
            best = explorer.walk(best, "damping", 1.5)
        explorer.settle_penalty(best)


def _simplest_of_the_best(explorer: Explorer) -> Outcome:
    """Among those that validation can't tell from the best, the one of fewest parameters."""
    validator, best = explorer.validator, explorer.best
    judged = [outcome for outcome in validator.outcomes.values() if not outcome.dropped]
    most = best.loss * max(0.004, 6 / len(best.losses))
    errors, negligible = 1.0 if len(best.losses) < 100 else 0.5, explorer.negligible

    def ties(outcome: Outcome) -> bool:
        error = outcome.standard_error(best)
        margin = min(errors * error, most)
        if not outcome.recipe.degree:  # on pure noise, one of many candidates wins by luck
            margin = max(margin, min(2 * error, 0.03 * best.loss))
        return outcome.loss <= best.loss + margin + negligible

    def complexity(outcome: Outcome) -> tuple[float, int, float]:
        """A selected term was the best of many, and damped ones count for little."""
        recipe, n_terms = outcome.recipe, outcome.n_terms
        size = 10 * n_terms if recipe.sparse else min(n_terms, explorer.n_rows)
        size += 2 * recipe.subspace * explorer.n_variables
        return size * (3 if recipe.inputs == "ranks" else 1), n_terms, outcome.loss

    return min(filter(ties, judged), key=complexity)
