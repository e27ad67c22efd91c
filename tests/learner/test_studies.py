"""Simulation studies as engineers run them: grids, lognormal inputs, failed runs, few rows."""

import itertools

import numpy as np
import pytest

from learner import HermiteRegressor, diagnose, probability

UNIT_CUBE = [{"column": f"x{i}", "family": "uniform", "low": 0, "high": 1} for i in (1, 2, 3)]
FRESH = np.random.default_rng(1).random((5000, 3))


def response(x):
    return np.exp(x[:, 0] + x[:, 1] * x[:, 2])


def grid(n_levels):
    return np.array(list(itertools.product(np.linspace(0, 1, n_levels), repeat=3)))


@pytest.mark.parametrize("n_levels", [5, 8])
def test_a_factorial_design_predicts_between_its_levels(n_levels):
    model = HermiteRegressor(marginals=UNIT_CUBE).fit(grid(n_levels), response(grid(n_levels)))
    assert model.predict(FRESH) == pytest.approx(response(FRESH), abs=0.02)


def test_passing_through_a_grids_levels_is_not_called_exact():
    x = np.repeat(grid(3), 8, axis=0)
    y = np.exp(3 * x[:, 0])
    report = diagnose(HermiteRegressor(marginals=UNIT_CUBE).fit(x, y), x, y)
    (notice,) = (own for own in report.warnings if own.code == "law_rejected")
    assert "exact" not in notice.detail and report.variance.low < y.var() < report.variance.high


def test_lognormal_inputs_are_taken_by_their_logarithms_where_that_fits_better():
    marginals = [
        {"column": name, "family": "lognormal", "log_mean": 1, "log_sd": 0.8}
        for name in ("x1", "x2")
    ]
    x = np.random.default_rng(0).lognormal(1, 0.8, (300, 2))
    y = np.log(x) @ [1, 2]
    model = HermiteRegressor(marginals=marginals).fit(x, y)
    assert [own.name for own in model.coefficients().variables] == ["log(x1)", "log(x2)"]
    assert model.gradients(x) == pytest.approx([1, 2] / x)
    assert np.isfinite(model.predict([[0, -1]])).all()
    report = diagnose(model, x, y)
    assert (report.mean.value, report.variance.value) == pytest.approx((3, 5 * 0.64))
    assert [own.first_order.value for own in report.features] == pytest.approx([0.2, 0.8])
    rare = probability(model, x, y, above=3 + 3.719 * 0.8 * np.sqrt(5)).probability
    assert rare.value == pytest.approx(1e-4, rel=0.1)
    plain = HermiteRegressor(marginals=marginals).fit(x, x @ [1, 2])
    assert plain.coefficients().variables[0].name == "x1"


@pytest.mark.parametrize("wild", [-999, 1e20])
def test_failed_runs_are_named_and_do_not_spoil_the_fit(wild):
    x = np.random.default_rng(0).random((300, 3))
    y = np.where(np.arange(300) == 41, wild, response(x))
    model = HermiteRegressor().fit(x, y)
    assert model.predict(FRESH) == pytest.approx(response(FRESH), abs=0.05)
    assert [own.code for own in model.warnings_ if "row 42" in own.detail] == ["wild_labels"]
    (median,) = (own for own in diagnose(model, x, y).quantiles if own.level == 0.5)
    assert median.quantile.value == pytest.approx(np.median(y), abs=0.05)


def test_heavy_tails_are_not_wild():
    x = np.random.default_rng(0).standard_normal((500, 2))
    assert not HermiteRegressor(degree=1).fit(x, np.exp(2 * x[:, 0])).warnings_


def test_few_rows_claim_nothing_beyond_themselves():
    x = np.random.default_rng(0).random((40, 3))
    model = HermiteRegressor(marginals=UNIT_CUBE, degree=1).fit(x, response(x))
    level = np.quantile(response(FRESH), 0.998)
    assert probability(model, x, response(x), above=level).probability.high > 0.002


def test_the_error_bar_allows_for_corners_that_no_held_out_row_reaches():
    held = 0
    for seed in range(12):
        x = np.random.default_rng(seed).uniform([0.5, 0.05, 0.5], [1.5, 0.5, 2], (10_000, 3))
        y = x[:, 2] / np.hypot(1 - x[:, 0] ** 2, 2 * x[:, 0] * x[:, 1])  # a resonance
        model = HermiteRegressor(sparse=False, subspace=0).fit(x[:150], y[:150])
        rmse = np.sqrt(np.mean((model.predict(x[150:]) - y[150:]) ** 2))
        metrics = model.metrics_
        held += rmse <= metrics.rmse.high and metrics.r2.low <= model.score(x[150:], y[150:])
    assert held >= 10
