"""Metrics against scikit-learn's, and their intervals against the truth."""

import numpy as np
import pytest
from sklearn import metrics as peer

from learner import HermiteClassifier, HermiteRegressor
from learner.errors import InvalidData
from learner.metrics import evaluate

PINNED = {"degree": 1, "alpha": 1e-3, "inputs": "standard_normal", "subspace": 0}


def draw(rng, n_rows, cuts=None):
    x = rng.standard_normal((n_rows, 2))
    y = x[:, 0] + 0.4 * x[:, 1] ** 2 + 0.5 * rng.standard_normal(n_rows)
    return x, y if cuts is None else np.digitize(y, cuts)


def fitted(rng, cuts):
    estimator = (
        HermiteClassifier(loss="logistic", **PINNED)
        if cuts
        else HermiteRegressor(loss="l2", **PINNED)
    )
    return estimator.fit(*draw(rng, 300, cuts))


@pytest.mark.parametrize("cuts", [[1], [0, 1.5]])
def test_class_metrics_are_the_usual_ones(cuts):
    rng = np.random.default_rng(0)
    model, (x, y), weights = fitted(rng, cuts), draw(rng, 500, cuts), rng.random(500)
    found, guesses, chances = (
        evaluate(model.model_, x, y, weights),
        model.predict(x),
        model.predict_proba(x),
    )
    weighted = {"sample_weight": weights}
    areas = [peer.roc_auc_score(y == k, chances[:, k], **weighted) for k in model.classes_]
    assert found.error.value == pytest.approx(peer.zero_one_loss(y, guesses, **weighted))
    assert found.balanced_accuracy.value == pytest.approx(
        peer.balanced_accuracy_score(y, guesses, **weighted)
    )
    assert found.auc.value == pytest.approx(np.mean(areas))
    assert found.log_loss.value == pytest.approx(peer.log_loss(y, chances, **weighted))
    recalls = peer.recall_score(y, guesses, average=None, **weighted)
    assert [own.recall.value for own in found.recall_by_class] == pytest.approx(recalls)
    assert found.confusion == peer.confusion_matrix(y, guesses).tolist()
    assert found.baseline.error.value == pytest.approx(
        1 - np.bincount(y, weights).max() / weights.sum()
    )
    assert found.baseline.auc.value == pytest.approx(0.5)


def test_regression_metrics_are_the_usual_ones():
    rng = np.random.default_rng(0)
    model, (x, y) = fitted(rng, None), draw(rng, 500)
    found, guesses = evaluate(model.model_, x, y), model.predict(x)
    assert found.rmse.value == pytest.approx(peer.root_mean_squared_error(y, guesses))
    assert found.mae.value == pytest.approx(peer.mean_absolute_error(y, guesses))
    assert found.r2.value == pytest.approx(peer.r2_score(y, guesses))
    assert found.baseline.rmse.value == pytest.approx(y.std())


@pytest.mark.parametrize("n_rows", [40, 600])
@pytest.mark.parametrize(
    ("cuts", "names"),
    [
        (None, ["rmse", "mae", "r2"]),
        ([1], ["error", "balanced_accuracy", "auc", "log_loss", "recall"]),
    ],
)
def test_intervals_cover_the_truth_and_are_not_vacuous(cuts, names, n_rows):
    rng = np.random.default_rng(1)
    model = fitted(rng, cuts).model_
    truth = evaluate(model, *draw(rng, 300_000, cuts))
    trials = [evaluate(model, *draw(rng, n_rows, cuts)) for _ in range(300)]
    for name in names:
        values, lows, highs = np.array(
            [list(vars(getattr(own, name)).values()) for own in trials]
        ).T
        true = getattr(truth, name).value
        assert np.mean((lows <= true) & (true <= highs)) >= 0.9, name
        assert np.median(highs - lows) < 2 * 3.92 * values.std(), name


def test_a_label_that_the_model_never_saw_is_named():
    model = fitted(np.random.default_rng(0), [1]).model_
    with pytest.raises(InvalidData, match="label 7"):
        evaluate(model, [[0, 0], [1, 1]], [0, 7])


def test_the_log_loss_interval_allows_for_errors_that_were_not_seen():
    x = np.random.default_rng(0).standard_normal((20_100, 1))
    x += 2 * np.sign(x)
    model = HermiteClassifier(degree=1).fit(x[:100], x[:100, 0] > 0)
    truth = (x[100:, 0] > 0) ^ (np.arange(20_000) % 200 == 0)
    chances = model.predict_proba(x[100:])[np.arange(20_000), truth.astype(int)]
    assert model.metrics_.error.value == 0
    assert model.metrics_.log_loss.high > -np.log(chances).mean()
