"""The moves that every part of the search makes: try a recipe, and walk one of its numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from learner.basis.terms import count_by_degree
from learner.control import Control
from learner.selection.budget import Budget
from learner.selection.recipe import Recipe
from learner.selection.validation import Outcome, Validator
from learner.spec import DEFAULT_DAMPING, MAX_DEGREE, FitSpec, InputLaw, Loss

FEWEST_ROWS_TO_EXPLORE = 20
DEGREES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20)
_WORTHWHILE = 0.997
_MANY_VARIABLES = 200
Field = Literal["alpha", "damping"]
_LIMITS = {"alpha": (1e-15, 1e3), "damping": (0.01, 0.95)}


def best_of(outcomes: Iterable[Outcome | None]) -> Outcome:
    return min((outcome for outcome in outcomes if outcome), key=lambda outcome: outcome.loss)


class Explorer:
    """The state of one search. `full` has each law's best candidate on a full basis."""

    def __init__(
        self, validator: Validator, spec: FitSpec, laws: Sequence[InputLaw], control: Control
    ) -> None:
        self.validator, self.spec, self.laws, self.control = validator, spec, laws, control
        self.full: dict[InputLaw, Outcome] = {}
        sample = validator.samples(laws[0])[0][0]
        self.n_rows, self.n_variables = sample.points.shape
        self.outputs = sample.targets.shape[1]
        self.classifies = validator.classifies
        self.roomy = self.n_rows >= FEWEST_ROWS_TO_EXPLORE
        self.is_wide = self.n_variables > _MANY_VARIABLES
        self.found_gaussian = laws[0] == "gaussian" and len(laws) > 1
        # Least squares finds the shape cheaply; the log loss then draws the sharper boundary.
        self.cheap_loss: Loss = "l2" if spec.loss == "auto" else spec.loss
        sharpens = spec.loss == "auto" and self.classifies
        self.sharp_loss: Loss = "logistic" if sharpens else self.cheap_loss
        self._budget = Budget(
            self.n_rows, self.n_variables, self.outputs, len(validator.folds), control.memory
        )
        self.unit = validator.constant_loss(sample.targets)

    @property
    def best(self) -> Outcome:
        return self.validator.best

    @property
    def negligible(self) -> float:
        """The loss that the leader's own rounding would leave."""
        if self.validator.score_name == "mae":
            return self.unit * 1e-8
        single = self.best.fits[0].report.method == "conjugate_gradients"
        return self.unit * (1e-11 if single else 1e-16)

    @property
    def finished(self) -> bool:
        """Whether some candidate is exact, up to rounding."""
        return bool(self.validator.outcomes) and self.best.loss <= self.negligible

    def improves(self, new: Outcome, old: Outcome) -> bool:
        return new.loss < _WORTHWHILE * old.loss and old.loss > self.negligible

    def hopeless(self, new: Outcome, old: Outcome, rival: Outcome | None, steps: int) -> bool:
        """Whether so many more steps like the one from `old` to `new` would not catch `rival`."""
        pace = min(new.loss / old.loss, 0.98) if old.loss else 1.0
        return rival is not None and new.loss * pace**steps > rival.loss

    def caps(self, law: InputLaw, subspace: int = 0) -> tuple[int, ...]:
        if subspace:
            return (MAX_DEGREE,) * subspace
        return tuple(self.validator.samples(law)[0][0].recurrence.caps.tolist())

    def recipe(self, law: InputLaw, loss: Loss, degree: int, damping: float, **more: Any) -> Recipe:
        """A recipe with a first guess at the penalty, and with whatever the user has fixed."""
        spec = self.spec
        if spec.damping or spec.alpha is not None:
            damping = spec.damping or DEFAULT_DAMPING
        more = {"max_interaction": spec.max_interaction, "sparse": bool(spec.sparse)} | more
        recipe = Recipe(law, loss, degree, 1.0, _rounded(damping), **more)
        ratio = {"logistic": 0.005, "l1": 0.05 / np.sqrt(self.unit or 1.0)}.get(loss, 0.1)
        if self.validator.outcomes and loss != "l1":  # noisier labels want smaller coefficients
            noise = min(self.best.loss / (self.unit or 1.0), 1)
            ratio = 0.003 + 0.15 * noise**3 if loss == "logistic" else 0.01 + 0.6 * noise
        return self._with_alpha(recipe, ratio * self._prior_variance(recipe) / self.n_rows)

    def reshaped(self, recipe: Recipe, **changes: Any) -> Recipe:
        """The changed recipe, with the penalty that keeps the prior's total variance."""
        changed = replace(recipe, **changes)
        ratio = self._prior_variance(changed) / self._prior_variance(recipe)
        return self._with_alpha(changed, recipe.alpha * ratio)

    def run(self, recipe: Recipe, warm: Outcome | None = None) -> Outcome:
        control = self.control.silent()
        if self.validator.outcomes:
            control.check_time()
        elif self.spec.degree is None:  # the first candidate is cheap, and there must be one
            control = replace(control, deadline=np.inf)
        return self.validator.run(recipe, control, warm)

    def walk(self, outcome: Outcome, field: Field, factor: float) -> Outcome:
        """Multiply the field by `factor`, or else divide it, for as long as that helps."""
        if self.spec.alpha is not None or getattr(self.spec, field) is not None:
            return outcome
        if outcome.recipe.degree < (2 if field == "damping" else 1):
            return outcome
        best = outcome
        for first_step in (factor, 1 / factor):
            step = first_step
            while True:
                value = _rounded(np.clip(getattr(best.recipe, field) * step, *_LIMITS[field]))
                recipe = replace(best.recipe, alpha=value)
                if field == "damping":
                    recipe = self.reshaped(best.recipe, damping=value)
                dearer = self._cost(recipe) > 2 * self._cost(outcome.recipe)
                tried = best if dearer and not self.affords(recipe) else self.run(recipe, best)
                if self._crosses_plateau(best, tried):
                    best = tried
                    continue
                if self._is_beyond_tuning(best, tried):
                    return best_of([best, tried])
                if not self.improves(tried, best):
                    break
                # Exact labels want the penalty many decades down.
                step *= step if field == "alpha" and tried.loss < best.loss / 3 else 1
                best = tried
            if best is not outcome or tried.loss < best.loss:
                return best_of([best, tried])
        return best

    def bracket(self, outcome: Outcome, field: Field) -> tuple[Outcome, Outcome] | None:
        """The nearest trials on either side in this field, if there are both."""
        own, value = outcome.recipe, getattr(outcome.recipe, field)
        alike: dict[str, Any] = {"alpha": own.alpha, field: value}
        line = {
            getattr(recipe, field): tried
            for recipe, tried in self.validator.outcomes.items()
            if replace(recipe, **alike) == own
        }
        below, above = [at for at in line if at < value], [at for at in line if at > value]
        return (line[max(below)], line[min(above)]) if below and above else None

    def settle_penalty(self, outcome: Outcome) -> None:
        """Try the lowest point of the parabola through its bracket, or else walk in short steps."""
        if not (ends := self.bracket(outcome, "alpha")) or not ends[0].recipe.alpha:
            self.walk(outcome, "alpha", 0.45)
            return
        steps = [np.log(own.recipe.alpha / outcome.recipe.alpha) for own in ends]
        rises = [own.loss - outcome.loss for own in ends]
        bend, slope = np.linalg.solve(np.vander(steps, 3)[:, :2], rises)
        if bend > 0 and slope**2 / (4 * bend) > 0.001 * outcome.loss:
            alpha = outcome.recipe.alpha * np.exp(np.clip(-slope / (2 * bend), *steps))
            self.run(self._with_alpha(outcome.recipe, alpha), outcome)

    def _crosses_plateau(self, old: Outcome, new: Outcome) -> bool:
        """Far too low a penalty changes nothing, and then misleads the choice of later terms."""
        raised = new.recipe.alpha > old.recipe.alpha and new.recipe.damping == old.recipe.damping
        return bool(new.recipe.n_terms) and raised and new.loss < old.loss / _WORTHWHILE

    def _is_beyond_tuning(self, first: Outcome, second: Outcome) -> bool:
        """Whether a step changed too little for a few more, either way, to catch the leader."""
        worse, better = sorted((first, second), key=lambda outcome: -outcome.loss)
        if better.loss <= 1.25 * self.best.loss:
            return False
        # Growing terms have further to go, and their penalty steers the next ones.
        return not first.recipe.n_terms and self.hopeless(better, worse, self.best, 4)

    def climb(self, outcome: Outcome, patience: int, *, stretch: float = 1.0) -> Outcome:
        """Raise the degree until `patience` steps in a row bring nothing, or it costs too much."""
        best = last = outcome
        rival = self.best if self.best is not outcome else None
        misses, top = 0, sum(self.caps(outcome.recipe.inputs, outcome.recipe.subspace))
        for degree in () if self.spec.degree is not None else DEGREES:
            if degree <= outcome.recipe.degree:
                continue
            recipe = self.reshaped(last.recipe, degree=min(degree, top))
            if last.n_terms < self.n_rows / 10 and recipe.loss == "l2":
                # So few terms say little about the penalty; the noise that they leave says more.
                noise = min(last.loss / (self.unit or 1.0), 1.0)
                recipe = self._with_alpha(
                    recipe, noise * self._prior_variance(recipe) / self.n_rows
                )
            # Once a degree has done harm, the next is a long shot, worth only a cheap try.
            # Below 6 it may only have been odd where the labels are even.
            harmed = last.loss > (1.1 if last.recipe.degree < 6 else 1.01) * best.loss
            worth = stretch / 4 if harmed else stretch
            if last.recipe.degree >= top or self.finished or not self.affords(recipe, worth):
                break
            before, tried = last, self.run(recipe, last)
            # A degree that changes nothing is not worth tuning: its terms are damped away.
            overfits = tried.loss > last.loss
            slight = 0.04 if overfits and degree > 4 else 0.01
            changed = abs(tried.loss - last.loss) > slight * last.loss
            last = self.walk(tried, "alpha", 5 if overfits else 0.2) if changed else tried
            misses = 0 if last.loss < 0.99 * best.loss else misses + 1
            best = best_of([best, last])
            if misses >= patience or (degree > 3 and self.hopeless(last, before, rival, 3)):
                break
        return best

    def allow_for_noise(self, outcome: Outcome) -> Outcome:
        """Where calibration finds labels that no score foresees, let the loss expect them."""
        while outcome.link and outcome.recipe.loss == "logistic" and self.spec.alpha is None:
            noise, recipe = round(outcome.link.noise, 2), outcome.recipe
            if noise < 0.03 or noise > 0.7 or abs(noise - recipe.label_noise) < 0.25 * noise:
                break
            tried = self.run(replace(recipe, label_noise=noise), outcome)
            if not self.improves(tried, outcome):
                return best_of([outcome, tried])
            outcome = self.walk(tried, "alpha", 0.2)
        return outcome

    def affords(self, recipe: Recipe, stretch: float = 1.0) -> bool:
        return self._cost(recipe) <= stretch

    def _cost(self, recipe: Recipe) -> float:
        return self._budget.share(recipe, self.caps(recipe.inputs, recipe.subspace))

    def _prior_variance(self, recipe: Recipe) -> float:
        """The penalty is a Gaussian prior with variance damping^|S| on each coefficient."""
        if recipe.n_terms:
            return recipe.n_terms * recipe.damping**2
        caps = np.array(self.caps(recipe.inputs, recipe.subspace))
        counts = count_by_degree(caps, recipe.degree, recipe.max_interaction)
        return float(counts[1:] @ recipe.damping ** np.arange(1.0, len(counts))) or 1.0

    def _with_alpha(self, recipe: Recipe, alpha: float) -> Recipe:
        return replace(
            recipe, alpha=_rounded(alpha) if self.spec.alpha is None else self.spec.alpha
        )


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
