"""The moves that every part of the search makes: try a recipe, and walk one of its numbers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from learner.basis.costs import Shape, cholesky_seconds, shape_up_to
from learner.basis.terms import count_by_degree
from learner.control import Control
from learner.selection.growth import n_screened, n_shortlisted
from learner.selection.recipe import Recipe
from learner.selection.validation import Outcome, Validator
from learner.solvers.orthonormality import expected_passes
from learner.solvers.solve import kernel_fits, kernel_seconds
from learner.spec import DEFAULT_DAMPING, MAX_DEGREE, FitSpec, InputLaw, Loss

DEGREES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20)
_WORTHWHILE = 0.997
_MAX_COEFFICIENTS = 600_000
Field = Literal["alpha", "damping"]
_LIMITS = {"alpha": (1e-15, 1e3), "damping": (0.01, 0.95)}


def best_of(outcomes: Iterable[Outcome | None]) -> Outcome:
    return min((outcome for outcome in outcomes if outcome), key=lambda outcome: outcome.loss)


class Explorer:
    """What is affordable is judged from sizes, never from a clock, so that a search repeats."""

    def __init__(
        self, validator: Validator, spec: FitSpec, law: InputLaw, control: Control
    ) -> None:
        self.validator, self.spec, self.control = validator, spec, control
        sample = validator.samples(law)[0][0]
        self.n_rows, self.n_variables = sample.points.shape
        self.outputs = sample.targets.shape[1]
        self.classifies = validator.score_name == "brier"
        size = self.n_rows * min(self.n_variables + 5, 100) * np.sqrt(self.outputs)
        self.allowance = max(0.06 * (size / 1e4) ** 0.75, 0.04)  # seconds for one trial
        spread = sample.targets - sample.targets.mean()
        unit = np.abs(spread).mean() if validator.score_name == "mae" else (spread**2).mean()
        shares = (sample.targets > 0).mean(axis=0)
        # The constant's loss.
        self.unit = float(shares @ (1 - shares) or 1.0) if self.classifies else float(unit)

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
                dearer = self._seconds(recipe) > 2 * self._seconds(outcome.recipe)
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

    def affords(self, recipe: Recipe, stretch: float = 1.0) -> bool:
        return self._seconds(recipe) * len(self.validator.folds) <= stretch * self.allowance

    def _seconds(self, recipe: Recipe) -> float:
        """One fold's share of a trial, roughly."""
        rows, outputs = self.n_rows, self.outputs
        caps = self.caps(recipe.inputs, recipe.subspace)
        shape, extra = shape_up_to(caps, recipe.degree, recipe.max_interaction), 0.0
        if recipe.n_terms:
            size = recipe.n_terms
            shape = Shape(len(caps), recipe.degree, size, size)
            extra = shape.gram_by_rows(rows) * (2 / 3 + n_shortlisted(size) / size) ** 2
            extra += 2e-10 * rows * n_screened(size)
        if shape.n_terms * outputs > _MAX_COEFFICIENTS:
            return np.inf
        one_pass = shape.one_way_pass(rows, outputs)
        if recipe.sparse and not recipe.n_terms:
            return float(min(rows, 100) * 2e-10 * rows * shape.n_terms)
        direct = shape.gram(rows) + cholesky_seconds(shape.n_terms)
        if recipe.loss == "projection":
            return one_pass
        if recipe.loss != "l2":
            hessians = shape.gram(min(rows, 6 * shape.n_terms + 500)) + cholesky_seconds(
                shape.n_terms
            )
            return float(
                extra + 20 * (one_pass + 2e-8 * rows * (outputs - 1)) + 2 * outputs * hessians
            )
        if recipe.inputs in ("gaussian", "standard_normal", "boolean") and recipe.degree <= 4:
            passes = expected_passes(shape, rows, recipe.alpha / recipe.damping**recipe.degree)
            direct = min(direct, passes * one_pass)
        if shape.n_moments and kernel_fits(rows, "l2", self.control.memory // 8):
            direct = min(direct, kernel_seconds(shape, rows, outputs))
        return float(extra + direct + 3 * one_pass)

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
