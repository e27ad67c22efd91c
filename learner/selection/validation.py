"""Score candidates on the same folds, and keep the record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Outcome:
    """A recipe's fit to each fold, and its loss on each validation row, whose mean is `loss`."""

    recipe: Recipe
    fits: list[Fitted]
    losses: Floats
    loss: float
    link: Link | None
    relinked: Callable[[float | None], Link]  # calibrate again, around another cut

    @property
    def n_terms(self) -> int:
        return self.fits[0].polynomial.basis.n_terms


class Validator:
    """`sample_of` gives any rows in any law's variables.

    A classifier is scored by Brier's rule after calibration: it is as smooth as the log loss, as
    bounded as the error, and fair between losses whose scores mean different things.
    """

    def __init__(
        self,
        sample_of: Callable[[InputLaw, Ints], Sample],
        folds: Sequence[tuple[Ints, Ints]],
        score_name: ScoreName,
    ) -> None:
        self._sample_of, self.folds, self.score_name = sample_of, folds, score_name
        self._samples: dict[InputLaw, list[tuple[Sample, Sample]]] = {}
        self.outcomes: dict[Recipe, Outcome] = {}
        self.weights = np.empty(0)

    def samples(self, law: InputLaw) -> list[tuple[Sample, Sample]]:
        if law not in self._samples:
            self._samples[law] = [
                (self._sample_of(law, training), self._sample_of(law, checking))
                for training, checking in self.folds
            ]
        return self._samples[law]

    def run(self, recipe: Recipe, control: Control, warm: Outcome | None = None) -> Outcome:
        if recipe in self.outcomes:
            return self.outcomes[recipe]
        samples = self.samples(recipe.inputs)
        for law in self._samples.keys() - {recipe.inputs}:
            for training, _ in self._samples[law]:
                training.free_matrices()
        starts = warm.fits if warm else [None] * len(samples)
        fits = [
            train(training, recipe, control, start)
            for (training, _), start in zip(samples, starts, strict=True)
        ]
        checked = [checking for _, checking in samples]
        scores = np.vstack(
            [
                fit.scores(own.points, control.threads)
                for fit, own in zip(fits, checked, strict=True)
            ]
        )
        targets = np.vstack([own.targets for own in checked])
        weights = np.concatenate([own.weights for own in checked])
        self.weights, link = weights / weights.sum(), None
        relinked = partial(fit_link, scores, targets, weights, recipe.loss)
        if self.score_name == "brier":
            np.nan_to_num(scores, copy=False).clip(-1e6, 1e6, out=scores)
            link = relinked(0.0 if recipe.loss == "logistic" else None)
            chances = link.probabilities(scores)[:, -targets.shape[1] :]
            losses = ((chances - (targets > 0)) ** 2).sum(axis=1)
        else:
            errors = np.nan_to_num(np.abs(scores - targets)[:, 0], nan=np.inf).clip(0, 1e152)
            losses = errors if self.score_name == "mae" else errors**2
        self.outcomes[recipe] = Outcome(
            recipe, fits, losses, float(self.weights @ losses), link, relinked
        )
        return self.outcomes[recipe]

    def score(self, outcome: Outcome) -> float:
        return float(np.sqrt(outcome.loss)) if self.score_name == "rmse" else outcome.loss

    def standard_error(self, first: Outcome, second: Outcome) -> float:
        """Of the difference of their losses, row by row."""
        scale = max(first.loss, second.loss) or 1.0
        differences = (first.losses - second.losses - (first.loss - second.loss)) / scale
        return scale * float(np.linalg.norm(self.weights * differences))
