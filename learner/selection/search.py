"""The search over input law, loss, degree, penalty, subspace and terms: cheap candidates first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from learner.basis.terms import count_terms
from learner.control import Control
from learner.errors import OutOfTime
from learner.inputs.laws import WHITE_LAWS
from learner.selection.explorer import Explorer, best_of
from learner.selection.growth import FIRST_SIZE, next_size
from learner.selection.subspace import pilot_of
from learner.selection.validation import Outcome, Validator
from learner.spec import FitSpec, InputLaw, Loss

FEWEST_ROWS_TO_EXPLORE = 20
_FEW_ROWS = 400
_MAX_DIRECTIONS = 10
_GROWTH_DEGREE = 14
_MANY_VARIABLES = 200


@dataclass(frozen=True)
class Choice:
    outcome: Outcome
    timed_out: bool


def search(
    validator: Validator, spec: FitSpec, laws: Sequence[InputLaw], control: Control
) -> Choice:
    """`laws` are the candidates for `inputs`, the preferred one first."""
    run = _Search(Explorer(validator, spec, laws[0], control), laws)
    stages: list[tuple[str, Callable[[], None]]] = [
        ("degrees", run.degrees),
        ("a local fit", run.local_fit),
        ("other losses", run.other_losses),
        ("subspaces", run.subspaces),
        ("sparse terms", run.sparse_terms),
        ("growing terms", run.grown_terms),
        ("tuning", run.polish),
    ]
    if run.explorer.n_variables > _MANY_VARIABLES:
        stages.insert(1, stages.pop(-2))  # few of them will matter, and time may run out
    elif laws[0] not in WHITE_LAWS:
        stages.insert(3, stages.pop(-2))  # subspaces seldom win, and a strong rival ends them early
    for place, (name, stage) in enumerate(stages):
        control.progress(place / len(stages), f"searching: {name}")
        try:
            if not run.explorer.finished:
                stage()
        except OutOfTime:
            if not validator.outcomes:
                raise
            return Choice(run.simplest_of_the_best(), timed_out=True)
    return Choice(run.simplest_of_the_best(), timed_out=False)


class _Search:
    def __init__(self, explorer: Explorer, laws: Sequence[InputLaw]) -> None:
        self.explorer, self.laws, self.spec = explorer, laws, explorer.spec
        free = self.spec.loss == "auto"
        # Least squares finds the shape cheaply; the log loss then draws the sharper boundary.
        self.cheap_loss: Loss = "l2" if self.spec.loss == "auto" else self.spec.loss
        self.sharp_loss: Loss = "logistic" if free and explorer.classifies else self.cheap_loss
        self.roomy = explorer.n_rows >= FEWEST_ROWS_TO_EXPLORE
        self.first_degree = 1 if self.spec.degree is None else self.spec.degree
        self.plain: dict[InputLaw, Outcome] = {}

    def degrees(self) -> None:
        """Every term up to a degree, in each law."""
        explorer, subspace = self.explorer, self.spec.subspace or 0
        count = subspace or explorer.n_variables
        for law in self.laws:
            if explorer.finished or (law == "ranks" and self._is_gaussian and len(self.laws) > 1):
                continue
            recipe = explorer.recipe(
                law, self.cheap_loss, self.first_degree, min(0.5, 3 / count), subspace=subspace
            )
            first = explorer.run(recipe)
            if law == self.laws[0] and self.spec.degree is None and not subspace:
                explorer.run(replace(recipe, degree=0, sparse=False))
            first = explorer.walk(first, "alpha", 0.2)
            # Odd and even degrees may each hold nothing, so one miss proves little.
            best = explorer.climb(first, 3 if count <= 5 or law == "boolean" else 2)
            tuned = explorer.walk(best, "damping", 1.8)
            if tuned.recipe.damping > best.recipe.damping and explorer.improves(tuned, best):
                tuned = explorer.climb(tuned, 2)
            self.plain[law] = tuned

    def local_fit(self) -> None:
        """The highest degree that the kernel can afford, hardly damped.

        It acts like a vote among near neighbours, which no climb from smooth fits would reach.
        """
        explorer, plain = self.explorer, self.plain.get("ranks")
        if not plain or self.spec.degree is not None or self.spec.subspace or self.spec.sparse:
            return
        seen = [recipe for recipe in explorer.validator.outcomes if recipe.inputs == "ranks"]
        reached = max([plain.recipe.degree, *(own.degree for own in seen if own.damping > 0.5)])
        for degree in (14, 10, 8, 6):
            recipe = explorer.recipe("ranks", self.cheap_loss, degree, 0.6)
            if count_terms(np.array(explorer.caps("ranks")), degree) < explorer.n_rows:
                return  # with so many rows a term, the fit is smooth after all
            if degree > reached and explorer.affords(recipe, 3 if explorer.n_rows < 1500 else 6):
                tried = explorer.run(recipe)
                if tried.loss < 1.15 * plain.loss:
                    tried = explorer.walk(tried, "alpha", 0.2)
                if tried.loss < 1.02 * plain.loss:
                    explorer.walk(tried, "damping", 1.4)
                return

    def other_losses(self) -> None:
        explorer = self.explorer
        if self.spec.loss != "auto":
            return
        if explorer.classifies:
            least = best_of(self.plain.values()).loss
            for plain in self.plain.values():
                if plain.loss < 1.3 * least or plain.recipe.degree <= 2:
                    self._with_loss(plain, "logistic", 1 if plain.loss == least else 0.5)
        if explorer.classifies or self.roomy:
            self._with_loss(best_of(self.plain.values()), "l1", 0.25)

    def _with_loss(self, plain: Outcome, loss: Loss, stretch: float) -> None:
        """From the highest affordable degree downwards, for as long as that helps."""
        explorer, last = self.explorer, None
        degrees = (
            range(plain.recipe.degree, 0, -1) if self.spec.degree is None else [self.spec.degree]
        )
        for degree in degrees:
            recipe = explorer.recipe(
                plain.recipe.inputs,
                loss,
                degree,
                plain.recipe.damping,
                subspace=plain.recipe.subspace,
            )
            owed = degree == degrees[-1] and (explorer.classifies or explorer.n_variables < 100)
            if not owed and not explorer.affords(recipe, stretch):
                continue
            tried = explorer.run(recipe, last)
            if loss == "l1" and tried.loss > 1.03 * explorer.best.loss:
                return
            if last and tried.loss > 1.05 * last.loss:
                return
            tried = self._allow_for_noise(explorer.walk(tried, "alpha", 0.2))
            if last and not explorer.improves(tried, last):
                return
            last = tried

    def _allow_for_noise(self, outcome: Outcome) -> Outcome:
        """Where calibration finds labels that no score foresees, let the loss expect them."""
        while outcome.link and outcome.recipe.loss == "logistic" and self.spec.alpha is None:
            noise, recipe = round(outcome.link.noise, 2), outcome.recipe
            if noise < 0.03 or noise > 0.7 or abs(noise - recipe.label_noise) < 0.25 * noise:
                break
            tried = self.explorer.run(replace(recipe, label_noise=noise), outcome)
            if not self.explorer.improves(tried, outcome):
                return best_of([outcome, tried])
            outcome = self.explorer.walk(tried, "alpha", 0.2)
        return outcome

    def subspaces(self) -> None:
        explorer, law = self.explorer, self.laws[0]
        most = min(
            _MAX_DIRECTIONS,
            explorer.n_variables - 1,
            explorer.n_rows // (15 * explorer.n_variables),
        )
        # A direction mixes the columns, which `max_interaction` is there to keep apart.
        settled = self.spec.subspace is not None or self.spec.max_interaction is not None
        if settled or most < 1 or explorer.n_variables > _MANY_VARIABLES:
            return
        strengths = pilot_of(explorer.validator.samples(law)[0][0], explorer.control).strengths()
        strengths = strengths.clip(1e-12 * strengths[0] + 1e-300)
        gaps = strengths[:most] / strengths[1 : most + 1]
        count = int(np.flatnonzero(gaps >= min(gaps.max(), 1.5))[-1]) + 1
        if law not in WHITE_LAWS:  # the gaps mean little, and k classes may span k - 1 directions
            count = min(max(explorer.outputs - 1, 2), most)
        degree = 4 if self.spec.degree is None else self.spec.degree
        recipe = explorer.recipe(law, self.sharp_loss, degree, 0.5, subspace=count)
        while recipe.subspace > 1 and not explorer.affords(recipe):
            recipe = explorer.reshaped(recipe, subspace=recipe.subspace - 1)
        if not explorer.affords(recipe):
            return
        rival = explorer.best
        best = first = self._allow_for_noise(explorer.run(recipe))
        too_few = law not in WHITE_LAWS and first.loss > 1.25 * rival.loss
        for step in (1,) if too_few else (-1, 1):
            while 1 <= best.recipe.subspace + step <= most:
                recipe = explorer.reshaped(best.recipe, subspace=best.recipe.subspace + step)
                if not explorer.affords(recipe):
                    break
                tried = explorer.run(recipe, best)
                if tried.loss > best.loss * (1 if step < 0 else 0.98):
                    break
                before, best = best, tried
                if step > 0 and explorer.hopeless(best, before, rival, 4):
                    break
            if best is not first:
                break
        if best.loss < 1.15 * rival.loss:
            best = self._allow_for_noise(explorer.walk(best, "alpha", 0.2))
            for lower in (3, 2, 1) if self.spec.degree is None and best.recipe.subspace < 4 else ():
                if (
                    explorer.run(explorer.reshaped(best.recipe, degree=lower), best).loss
                    > 1.05 * best.loss
                ):
                    break
            explorer.climb(best, 2, stretch=2)

    def sparse_terms(self) -> None:
        """Where rows are few: the best few of all the terms up to a high degree."""
        explorer = self.explorer
        if not self._may_select or explorer.n_rows > _FEW_ROWS or explorer.classifies:
            return
        # Whitening mixes the columns, and a sparse polynomial would no longer look sparse.
        law: InputLaw = "standardized" if self._is_gaussian and len(self.laws) > 1 else self.laws[0]
        best = None
        for degree in (2, 4, 7, 10, 14) if self.spec.degree is None else (self.spec.degree,):
            recipe = explorer.recipe(law, self.cheap_loss, degree, 0.5, sparse=True)
            recipe = replace(recipe, alpha=self.spec.alpha or 0.0)
            if explorer.finished or not explorer.affords(recipe):
                break
            tried = explorer.run(recipe)
            if best and tried.loss > 1.5 * best.loss:
                break
            best = best_of([best, tried])

    def grown_terms(self) -> None:
        if not self._may_select or self.spec.degree in (0, 1):
            return
        # Bounded polynomials stay tame at high degrees, so ranks go first.
        for law in sorted(self.laws, key=lambda law: law != "ranks"):
            best = self.explorer.best.recipe
            led_in_full = best_of(self.plain.values()).recipe.inputs == law
            if law in ("ranks", best.inputs) or (led_in_full and best.n_terms):
                self._grow(law)

    def _grow(self, law: InputLaw) -> None:
        explorer, rival = self.explorer, self.explorer.best
        degree = self.spec.degree or _GROWTH_DEGREE
        recipe = explorer.recipe(law, self.sharp_loss, degree, 0.6, sparse=True, n_terms=FIRST_SIZE)
        best = last = explorer.run(recipe)
        misses, settled = 0, False
        while misses < 3 and last.n_terms == last.recipe.n_terms and not explorer.finished:
            recipe = explorer.reshaped(last.recipe, n_terms=next_size(last.n_terms))
            worth = 8 if last is explorer.best else 2 / 4**misses
            if 2 * last.n_terms > explorer.n_rows or not explorer.affords(recipe, worth):
                break
            tried = explorer.run(recipe, last)
            penalty_matters = (
                tried.n_terms > explorer.n_rows * min(tried.loss / explorer.unit, 1) / 100
            )
            due = tried.loss > 0.97 * last.loss or tried.n_terms in (24, 81)
            # A penalty that a walk has just confirmed serves the next size too.
            if penalty_matters and due and not settled:
                overfits = tried.n_terms <= 24 or tried.loss > last.loss
                tried = explorer.walk(tried, "alpha", 5 if overfits else 0.2)
                settled = tried.recipe == recipe and bool(explorer.bracket(tried, "alpha"))
                tried = self._allow_for_noise(tried)
            else:
                settled = False
            hopeless = explorer.hopeless(tried, last, rival, 6)
            stalled = not explorer.improves(tried, best) or (hopeless and tried.n_terms > 50)
            misses, last, best = misses + 1 if stalled else 0, tried, best_of([best, tried])

    def polish(self) -> None:
        explorer = self.explorer
        best = explorer.best
        if best.recipe.alpha > 0 and self.roomy:
            if not explorer.bracket(best, "damping"):
                best = explorer.walk(best, "damping", 1.5)
            explorer.settle_penalty(best)

    def simplest_of_the_best(self) -> Outcome:
        """Among those that validation can't tell from the best, the one of fewest parameters."""
        explorer = self.explorer
        validator, best = explorer.validator, explorer.best
        most = best.loss * max(0.004, 6 / len(best.losses))
        errors, negligible = 1.0 if len(best.losses) < 100 else 0.5, explorer.negligible

        def ties(outcome: Outcome) -> bool:
            error = outcome.standard_error(best)
            margin = min(errors * error, most)
            if not outcome.recipe.degree:  # on pure noise, one of many candidates wins by luck
                margin = max(margin, min(2 * error, 0.03 * best.loss))
            return not outcome.dropped and outcome.loss <= best.loss + margin + negligible

        def complexity(outcome: Outcome) -> tuple[float, int, float]:
            """A selected term was the best of many, and damped ones count for little."""
            recipe, n_terms = outcome.recipe, outcome.n_terms
            size = 10 * n_terms if recipe.sparse else min(n_terms, explorer.n_rows)
            size += 2 * recipe.subspace * explorer.n_variables
            return size * (3 if recipe.inputs == "ranks" else 1), n_terms, outcome.loss

        return min(filter(ties, validator.outcomes.values()), key=complexity)

    @property
    def _is_gaussian(self) -> bool:
        return self.laws[0] in ("gaussian", "standard_normal")

    @property
    def _may_select(self) -> bool:
        spec = self.spec
        return (
            self.roomy
            and spec.sparse is not False
            and not spec.subspace
            and spec.loss != "projection"
        )
