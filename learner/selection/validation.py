"""Score candidates on the same folds, and keep the record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from learner.arrays import Floats, Ints
from learner.control import Control
from learner.link import Link
from learner.reports import ScoreName
from learner.selection.calibration import fit_link
from learner.selection.recipe import Fitted, Recipe, Sample
from learner.selection.training import train
from learner.spec import InputLaw

# A candidate is dropped once so many rows show it to be worse by so many standard errors.
_FEWEST_ROWS_TO_DROP, _ERRORS_TO_DROP = 300, 1.5


@dataclass(frozen=True)
class Outcome:
    """A recipe's fit to each fold, and its loss on each validation row, whose mean is `loss`.

    One that was `dropped` has the first folds' fits and losses alone, and `loss` is an estimate.
    `starts` then go on with the fits that it would have started from.
    """

    recipe: Recipe
    starts: Sequence[Fitted | None]
    fits: list[Fitted]
    losses: Floats
    weights: Floats
    loss: float
    link: Link | None
    relinked: Callable[[float | None], Link]  # calibrate again, around another cut

    @property
    def dropped(self) -> bool:
        return len(self.fits) < len(self.starts)

    @property
    def n_terms(self) -> int:
        return self.fits[0].polynomial.basis.n_terms

    def loss_of(self, other: "Outcome") -> float:
        """The other's loss on this one's rows."""
        return float(self.weights @ other.losses[: len(self.losses)])

    def standard_error(self, other: "Outcome") -> float:
        """Of the difference of their losses, row by row."""
        scale = max(self.loss, other.loss) or 1.0
        differences = (self.losses - other.losses[: len(self.losses)]) / scale
        return scale * float(
            np.linalg.norm(self.weights * (differences - self.weights @ differences))
        )


class Validator:
    """`sample_of` gives any rows in any law's variables.

    A classifier is scored by Brier's rule after calibration: it is as smooth as the log loss, as
    bounded as the error, and fair between losses whose scores mean different things. Where one of
    two classes is rare, it hardly tells a good ranking from none, so the log loss is used.
    """

    def __init__(
        self,
        sample_of: Callable[[InputLaw, Ints], Sample],
        folds: Sequence[tuple[Ints, Ints]],
        score_name: ScoreName,
        tamed_range: tuple[float, float],
    ) -> None:
        self._sample_of, self.folds, self.score_name = sample_of, folds, score_name
        self._range = tamed_range if score_name == "mae" else (-np.inf, np.inf)
        self._samples: dict[InputLaw, list[tuple[Sample, Sample]]] = {}
        self.outcomes: dict[Recipe, Outcome] = {}

    def samples(self, law: InputLaw) -> list[tuple[Sample, Sample]]:
        if law not in self._samples:
            self._samples[law] = [
                (self._sample_of(law, training), self._sample_of(law, checking))
                for training, checking in self.folds
            ]
        return self._samples[law]

    @property
    def best(self) -> Outcome:
        return min(self.outcomes.values(), key=lambda outcome: outcome.loss)

    @property
    def classifies(self) -> bool:
        return self.score_name in ("brier", "log_loss")

    def class_losses(self, chances: Floats, targets: Floats) -> Floats:
        misses = np.abs(chances - (targets > 0)).clip(0, 1 - 1e-15)
        parts = misses**2 if self.score_name == "brier" else -np.log1p(-misses)
        losses: Floats = parts.sum(axis=1)
        return losses

    def constant_loss(self, targets: Floats) -> float:
        if self.classifies:
            return float(self.class_losses((targets > 0).mean(axis=0), targets).mean()) or 1.0
        spread = self.tamed(targets) - self.tamed(targets).mean()
        return float((np.abs(spread) if self.score_name == "mae" else spread**2).mean())

    def tamed(self, values: Floats) -> Floats:
        """A wild label adds the same to every candidate's absolute error, and drowns the rest."""
        return values.clip(*self._range)

    def run(self, recipe: Recipe, control: Control, warm: Outcome | None = None) -> Outcome:
        if recipe not in self.outcomes:
            for law in self._samples.keys() - {recipe.inputs}:
                for training, _ in self._samples[law]:
                    training.free_matrices()
            self.outcomes[recipe] = self._race(recipe, control, warm)
        return self.outcomes[recipe]

    def _race(self, recipe: Recipe, control: Control, warm: Outcome | None) -> Outcome:
        """Fold by fold, unless the first two show that it loses to `warm` or to the leader."""
        starts = list(warm.starts if warm else [None] * len(self.folds))
        fits, scores = [], []
        for fold, (training, checking) in enumerate(self.samples(recipe.inputs)):
            starts[fold] = fit = train(training, recipe, control, starts[fold])
            fits.append(fit)
            scores.append(fit.scores(checking.points, control.threads))
            telling = sum(map(len, scores)) >= _FEWEST_ROWS_TO_DROP
            # The constant has a wider margin in a tie, so it is always judged in full.
            if fold < min(2, len(starts) - 1) and telling and self.outcomes and recipe.degree:
                early = self._judged(recipe, starts, fits, np.vstack(scores))
                rivals = [own for own in (warm, self.best) if own and len(own.fits) > fold]
                if any(self._loses(early, rival) for rival in rivals):
                    return replace(early, loss=self._estimate(early, rivals[0]))
        return self._judged(recipe, starts, fits, np.vstack(scores))

    def _judged(
        self, recipe: Recipe, starts: Sequence[Fitted | None], fits: list[Fitted], scores: Floats
    ) -> Outcome:
        checked = [checking for _, checking in self.samples(recipe.inputs)[: len(fits)]]
        targets, link = np.vstack([own.targets for own in checked]), None
        weights = np.concatenate([own.weights for own in checked])
        relinked = partial(fit_link, scores, targets, weights, recipe.loss)
        if self.classifies:
            np.nan_to_num(scores, copy=False).clip(-1e6, 1e6, out=scores)
            link = relinked(0.0 if recipe.loss == "logistic" else None)
            chances = link.probabilities(scores)[:, -targets.shape[1] :]
            losses = self.class_losses(chances, targets)
        else:
            misses = self.tamed(scores) - self.tamed(targets)
            errors = np.nan_to_num(np.abs(misses)[:, 0], nan=np.inf).clip(0, 1e152)
            losses = errors if self.score_name == "mae" else errors**2
        weights = weights / weights.sum()
        return Outcome(
            recipe, starts, fits, losses, weights, float(weights @ losses), link, relinked
        )

    def _loses(self, early: Outcome, rival: Outcome) -> bool:
        return early.loss - early.loss_of(rival) > _ERRORS_TO_DROP * early.standard_error(rival)

    def _estimate(self, early: Outcome, rival: Outcome) -> float:
        """On all folds, from its ratio to a rival on the first. It never leads."""
        ratio = (early.loss + 1e-300) / (early.loss_of(rival) + 1e-300)
        return max(rival.loss * ratio, 1.001 * self.best.loss)

    def score(self, outcome: Outcome) -> float:
        return float(np.sqrt(outcome.loss)) if self.score_name == "rmse" else outcome.loss
