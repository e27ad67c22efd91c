"""How good a model is on rows that it has not seen, with 95% intervals."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from learner.arrays import Floats, Ints, Mask
from learner.intervals import effective_rows, positive_mean, proportion
from learner.model import Model
from learner.reports import ClassRecall, Estimate, Metrics, Notice, Scores


def evaluate(model: Model, table: Any, labels: Any, weights: Any = None) -> Metrics:
    """Rows without a label are skipped. The baseline is the best constant for these rows."""
    inputs, known, masses = model.read_labelled(table, labels, weights)
    return measure(model, inputs, known.values, masses)


def measure(model: Model, inputs: Floats, values: Floats, weights: Floats) -> Metrics:
    scores, weights = model.scores(inputs), weights / weights.sum()
    if model.classes is None:
        baseline = _regression_scores(np.full(len(values), weights @ values), values, weights)
        own = _regression_scores(scores[:, 0], values, weights)
        return Metrics(**vars(own), n_rows=len(values), baseline=baseline)

    truth, guesses = values.astype(np.int64), model.class_places(scores)
    chances = model.probabilities(scores, inputs)
    count = len(model.classes)
    shares = np.bincount(truth, weights, count)
    commonest, priors = np.full(len(truth), shares.argmax()), np.ones_like(chances) * shares
    recalls = [
        ClassRecall(
            label, int((truth == k).sum()), _share(guesses[truth == k] == k, weights[truth == k])
        )
        for k, label in enumerate(model.classes)
    ]
    return Metrics(
        **vars(_class_scores(guesses, chances, truth, weights)),
        n_rows=len(truth),
        baseline=_class_scores(commonest, priors, truth, weights),
        recall=None if model.positive is None else recalls[model.positive].recall,
        recall_by_class=recalls,
        confusion=np.bincount(truth * count + guesses, minlength=count**2)
        .reshape(count, -1)
        .tolist(),
    )


def allow_for_corners(metrics: Metrics, squared_errors: Floats, weights: Floats) -> Metrics:
    """RMSE's upper end, and R^2's lower, are at least as wary as those of the validation rows.

    With precise labels most of the squared error lies in a few rows at the edge of the data. The
    held-out rows often have none of those, and the validation rows are several times as many.
    """
    validated, rmse, r2 = _mean(squared_errors, weights, math.sqrt), metrics.rmse, metrics.r2
    if not (validated and rmse and validated.high > rmse.high):
        return metrics
    if r2 and (constant := metrics.baseline.rmse):
        r2 = replace(r2, low=min(r2.low, 1 - (validated.high / constant.value) ** 2))
    return replace(metrics, rmse=replace(rmse, high=validated.high), r2=r2)


def metric_notices(metrics: Metrics | None) -> list[Notice]:
    """What a low overall error would hide: a class that is missed, or hardly tested."""
    if metrics is None:
        detail = "No rows could be held out to judge the model, so `metrics` is null."
        return [Notice("no_metrics", f"{detail} That needs 20 rows, and time for one more fit.")]
    notices = []
    for own in metrics.recall_by_class or []:
        if own.recall and own.recall.value < 0.25:
            found = f"had {own.recall.value:.0%} of {own.n_rows} held-out rows predicted right"
        elif own.n_rows < 5 < metrics.n_rows / 10:
            found = f"has too few held-out rows ({own.n_rows}) to be judged"
        else:
            continue
        detail = f"The class {own.label!r} {found}, whatever the overall error says."
        advice = "More such rows would help, as may `class_weight`."
        notices.append(Notice("weak_class", f"{detail} {advice}"))
    return notices[:10]


def _share(hits: Mask, weights: Floats) -> Estimate | None:
    if not len(hits):
        return None
    return proportion(round(float(weights @ hits / weights.sum()), 14), effective_rows(weights))


def _mean(
    losses: Floats, weights: Floats, then: Callable[[float], float] = float
) -> Estimate | None:
    value = float(weights @ losses)
    return positive_mean(value, losses - value, weights, then)


def _regression_scores(guesses: Floats, values: Floats, weights: Floats) -> Scores:
    errors, spreads = (values - guesses) ** 2, (values - weights @ values) ** 2
    r2 = None
    if values.min() < values.max():
        ratio = float(weights @ errors / (weights @ spreads))
        influence = (errors - ratio * spreads) / (weights @ spreads)
        r2 = positive_mean(ratio, influence, weights, lambda share: 1 - share)
    return Scores(
        rmse=_mean(errors, weights, lambda square: square**0.5),
        mae=_mean(np.abs(values - guesses), weights),
        r2=r2,
    )


def _class_scores(guesses: Ints, chances: Floats, truth: Ints, weights: Floats) -> Scores:
    present = np.unique(truth)
    balanced = weights / np.bincount(truth, weights)[truth]
    return Scores(
        error=_share(guesses != truth, weights),
        balanced_accuracy=_balanced_accuracy(guesses == truth, truth, balanced),
        auc=_auc(chances, truth, weights, present) if len(present) > 1 else None,
        log_loss=_log_loss(chances, truth, weights),
    )


def _log_loss(chances: Floats, truth: Ints, weights: Floats) -> Estimate | None:
    """The upper end allows for confident errors that are too rare to be among these rows."""
    losses = -np.log(chances.clip(1e-15, 1))
    found = _mean(losses[np.arange(len(truth)), truth], weights)
    unseen = 3 / effective_rows(weights) * float(weights @ np.sort(losses, axis=1)[:, 1])
    return found and replace(found, high=found.value + math.hypot(found.high - found.value, unseen))


def _balanced_accuracy(hits: Mask, truth: Ints, weights: Floats) -> Estimate:
    """The mean recall. Each class's distance to its own bounds adds in squares."""
    recalls = [_share(hits[truth == k], weights[truth == k]) for k in np.unique(truth)]
    values, lows, highs = np.array([[r.value, r.low, r.high] for r in recalls if r]).T
    value = float(values.mean())
    down, up = (float(np.linalg.norm(ends - values)) / len(values) for ends in (lows, highs))
    return Estimate(value, max(value - down, 0.0), min(value + up, 1.0))


def _auc(chances: Floats, truth: Ints, weights: Floats, present: Ints) -> Estimate:
    """The mean over classes of each against the rest, with DeLong's variance."""
    judged = present[1:] if chances.shape[1] == 2 else present
    value, parts, fewest = 0.0, np.zeros(len(truth)), 0.0
    for k in judged:
        places = np.unique(chances[:, k], return_inverse=True)[1]
        own, rest = weights * (truth == k), weights * (truth != k)
        own, rest = own / own.sum(), rest / rest.sum()
        at_own, at_rest = np.bincount(places, own), np.bincount(places, rest)
        beats = (np.cumsum(at_rest) - at_rest / 2)[places]
        beaten = (1 - np.cumsum(at_own) + at_own / 2)[places]
        area = float(own @ beats)
        value += area / len(judged)
        parts += (own * (beats - area) + rest * (beaten - area)) / len(judged)
        fewest += 1 / min(effective_rows(own), effective_rows(rest)) / len(judged) ** 2
    # As a proportion of as many trials as have this variance. A perfect ranking has none, and
    # is then worth the rows of its smaller class.
    variance = float((parts**2).sum())
    trials = value * (1 - value) / variance if variance > 1e-20 else 0.0
    return proportion(value, float(np.clip(trials, 1 / fewest, 4 / fewest)))
