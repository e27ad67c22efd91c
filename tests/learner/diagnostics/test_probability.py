import numpy as np
import pytest
from published import (
    codes,
    holds,
    ishigami,
    normals,
    quick_classifier,
    quick_regressor,
    uniform_marginals,
)
from scipy.stats import norm

from learner import HermiteClassifier, HermiteRegressor, probability
from learner.errors import LearnerError


def four_branch(a, b):
    bend, slant, side = 3 + 0.1 * (a - b) ** 2, (a + b) / np.sqrt(2), 7 / np.sqrt(2)
    return np.minimum(bend - np.abs(slant), side - np.abs(a - b))


def rp22(a, b):
    return 2.5 - (a + b) / np.sqrt(2) + 0.1 * (a - b) ** 2


@pytest.mark.parametrize(
    ("function", "truth"),
    [(four_branch, 2.2228e-3), (rp22, 4.2073e-3), (lambda a, b: 3 - a * b, 9.8193e-3)],
)
def test_reliability_problems(function, truth):
    X = normals(3000, 2)
    y = function(*X.T)
    found = probability(HermiteRegressor().fit(X, y), X, y, below=0)
    assert found.probability.value == pytest.approx(truth, rel=0.15)
    assert holds(found.probability, truth)
    assert found.observed.value == pytest.approx(np.mean(y < 0))


def test_one_in_ten_million():
    X = normals(200, 10)
    y = X.sum(axis=1) / np.sqrt(10)
    model = quick_regressor(1, "standard_normal").fit(X, y)
    found = probability(model, X, y, above=norm.isf(1e-7))
    assert found.probability.value == pytest.approx(1e-7, rel=0.15)
    assert found.observed.value == 0 and "beyond_the_rows" in codes(found)


def test_the_interval_carries_the_fits_uncertainty():
    ratios = []
    for n_rows in (500, 10_000):
        X = normals(n_rows, 3)
        y = 0.8 * X[:, 0] + 0.6 * X[:, 2]
        model = quick_regressor(1, "standard_normal").fit(X[:, :2], y)
        found = probability(model, X[:, :2], y, below=norm.ppf(1e-4)).probability
        assert holds(found, 1e-4, 0)
        ratios.append(found.high / found.low)
    assert ratios[0] > 3 * ratios[1] and ratios[1] < 2.5


def test_a_model_that_cannot_extrapolate_claims_no_more_than_the_rows():
    X = normals(1000, 2)
    y = X.sum(axis=1)
    found = probability(quick_regressor(5, "ranks").fit(X, y), X, y, above=5.5)
    assert holds(found.probability, norm.sf(5.5 / np.sqrt(2)), 0)
    assert found.probability.high >= found.observed.high


def test_under_declared_marginals():
    X, y = ishigami(150)
    model = HermiteRegressor(marginals=uniform_marginals(3, -np.pi, np.pi)).fit(X, y)
    truth = np.mean(ishigami(2_000_000, 1)[1] > 14)
    assert probability(model, X, y, above=14).probability.value == pytest.approx(truth, rel=0.1)


def test_a_label_counts_the_noise_that_the_model_ignores():
    X = normals(5000, 3)
    y = np.where((X[:, 0] > 1.5) ^ (np.random.default_rng(1).random(5000) < 0.05), "fail", "pass")
    model, truth = quick_classifier(1, "standard_normal").fit(X, y), 0.05 + 0.9 * norm.sf(1.5)
    assert holds(probability(model, X, y, label="fail").probability, truth)
    assert holds(probability(model, X, y, label="pass").probability, 1 - truth)


def test_one_of_several_classes():
    X = normals(2000, 3)
    y = X.argmax(axis=1)
    found = probability(quick_classifier(1, "standard_normal").fit(X, y), X, y, label=2)
    assert holds(found.probability, 1 / 3)
    assert found.probability.high - found.probability.low < found.observed.high - found.observed.low


def test_pass_fail_rows_are_never_called_always_safe():
    X = normals(2000, 2)
    y = np.where(four_branch(*X.T) < 0, "fail", "pass")
    found = probability(HermiteClassifier().fit(X, y), X, y, label="fail")
    assert holds(found.probability, 2.2228e-3) and found.probability.value > 0


@pytest.mark.parametrize(
    ("classified", "event", "field"),
    [
        (False, {}, "below"),
        (False, {"below": 0, "above": 1}, "above"),
        (False, {"label": 1}, "label"),
        (False, {"below": np.nan}, "below"),
        (True, {"above": 0}, "above"),
        (True, {"label": "maybe"}, "label"),
    ],
)
def test_bad_events_name_their_field(classified, event, field):
    X = normals(50, 1)
    y = X[:, 0] > 0 if classified else X[:, 0]
    model = (quick_classifier() if classified else quick_regressor()).fit(X, y)
    with pytest.raises(LearnerError) as caught:
        probability(model, X, y, **event)
    assert caught.value.field == field
