"""Rows unlike the training rows: flagged, and never answered wildly."""

import numpy as np
import pandas as pd
import pytest
from test_fitting import PINNED, normal

from learner import HermiteClassifier, HermiteRegressor


@pytest.mark.parametrize("options", [{}, {"loss": "l2", "degree": 7, **PINNED}])
def test_far_from_the_data_a_classifier_is_flagged_and_unsure(options):
    x = normal(1500, 3)
    model = HermiteClassifier(**options).fit(x, np.abs(x[:, 0]) + x[:, 1] > 1)
    directions = normal(200, 3, 1)
    far = (
        directions
        / np.linalg.norm(directions, axis=1, keepdims=True)
        * np.geomspace(12, 1e12, 200)[:, None]
    )
    assert model.extrapolated(far).all()
    assert not model.extrapolated(normal(2000, 3, 2)).any()
    assert model.predict_proba(far[np.abs(far[:, :2]).max(axis=1) > 12]).max() < 0.7
    assert model.predict_proba([[0, 3, 1e3]]).max() < 0.7


def test_news_in_an_idle_column_leaves_the_confidence():
    rng = np.random.default_rng(0)
    remarks = rng.choice(["none", "late", "wet", None], 400, p=[0.05, 0.03, 0.02, 0.9])
    table = pd.DataFrame({"x": rng.normal(size=400), "day": rng.uniform(0, 365, 400)})
    model = HermiteClassifier(degree=2).fit(table.assign(remark=remarks), table.x > 0)
    later = pd.DataFrame({"x": [1.5, -1.5], "day": [600, 100], "remark": [None, "new"]})
    assert model.extrapolated(later).all()
    assert model.predict_proba(later)[[0, 1], [1, 0]].min() > 0.95


@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_a_chosen_high_degree_stays_tame_in_the_inputs_tails(noise):
    rng = np.random.default_rng(1)
    x = rng.standard_t(5, (20_000, 3))
    y = x[:, 0] + np.sin(x[:, 1]) + np.hypot(1, x[:, 2]) + rng.normal(0, noise, len(x))
    model = HermiteRegressor().fit(x[:600], y[:600])
    assert model.score(x[600:], y[600:]) > 0.95


def test_a_precise_fit_stays_precise_just_past_the_last_rows():
    x = np.random.default_rng(0).uniform(-np.pi, np.pi, (20_000, 3))
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    model = HermiteRegressor().fit(x[:400], y[:400])
    past = ((x < x[:400].min(axis=0)) | (x > x[:400].max(axis=0))).any(axis=1)
    assert model.predict(x[past]) == pytest.approx(y[past], abs=0.005)


def test_a_true_polynomial_in_rounded_labels_extrapolates():
    x = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    model = HermiteRegressor().fit(x, (x[:, 0] ** 4 + x[:, 1]).round(5))
    assert model.predict([[2, 0]]) == pytest.approx([16], rel=0.01)


def test_a_row_off_the_datas_ridge_is_flagged():
    a, b = normal(500, 2).T
    model = HermiteRegressor(degree=1).fit(np.column_stack([a, a + 0.05 * b]), a)
    assert model.extrapolated([[2, 2], [2, -2]]).tolist() == [False, True]


def test_fading_never_carries_a_row_across_the_threshold():
    x = normal(2000, 3)
    model = HermiteClassifier(threshold=0.1).fit(x, x[:, 0] > 2)
    far = [[-7, 0, 0], [-1e4, 0, 0]]
    assert not model.predict(far).any() and model.predict_proba(far)[:, 1].max() < 0.1


def test_a_corner_that_no_row_reached_stays_within_bounds():
    rng = np.random.default_rng(8)
    x = np.column_stack([rng.normal(0.7, 0.1, 20_000), rng.uniform(0.05, 0.15, 20_000)])
    y = 1 / np.hypot(1 - x[:, 0] ** 2, 2 * x[:, 0] * x[:, 1])
    marginals = [
        {"column": "x1", "family": "normal", "mean": 0.7, "sd": 0.1},
        {"column": "x2", "family": "uniform", "low": 0.05, "high": 0.15},
    ]
    model = HermiteRegressor(marginals=marginals).fit(x[:256], y[:256])
    assert model.score(x[256:], y[256:]) > 0.9
    held = np.isin(model.predict(x), model.model_.bounds)
    assert held.any() and model.extrapolated(x[held]).all()
    assert not model.gradients(x[held]).any()
