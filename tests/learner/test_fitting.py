"""Fits with a known answer, through the public estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from learner import HermiteClassifier, HermiteRegressor, diagnose
from learner.control import Control
from learner.errors import FitTooLarge, InvalidData, InvalidSpec
from learner.fitting import fit_model
from learner.model import Model
from learner.selection.calibration import least_error_cut
from learner.spec import FitSpec
from learner.theory import Parity, generate

PINNED = {"alpha": 0, "inputs": "standard_normal", "subspace": 0}


def normal(n_rows, n_inputs, seed=0):
    return np.random.default_rng(seed).standard_normal((n_rows, n_inputs))


def named(model):
    return {
        term.name: term.coefficient
        for term in model.coefficients().items
        if abs(term.coefficient) > 1e-6
    }


def test_a_square_has_its_hermite_coefficients():
    x = normal(200, 1)
    model = HermiteRegressor(inputs="standard_normal").fit(x, x[:, 0] ** 2)
    assert named(model) == pytest.approx({"1": 1, "h2(x1)": np.sqrt(2)})
    assert "He_k / sqrt(k!)" in model.coefficients().convention


def test_terms_carry_the_columns_names():
    frame = pd.DataFrame(normal(200, 2), columns=["a", "b"])
    model = HermiteRegressor(inputs="standard_normal").fit(
        frame, frame.eval("3 + a + 2 * b + a * b")
    )
    assert named(model) == pytest.approx({"1": 3, "h1(b)": 2, "h1(a)": 1, "h1(a) * h1(b)": 1})


def test_three_points_give_their_parabola_and_no_metrics():
    model = HermiteRegressor(degree=2, alpha=0).fit([[0], [1], [2]], [1, 2, 5])
    assert model.predict([[3]]) == pytest.approx(10)
    assert model.metrics_ is None
    assert [notice.code for notice in model.warnings_] == ["no_metrics"]


def test_a_noisy_square_gets_degree_two_as_a_rule():
    degrees = []
    for seed in range(12):
        x, noise = normal(40, 2, seed).T
        fit = HermiteRegressor().fit(x[:, None], x**2 + 0.1 * noise).fit_
        degrees.append(fit.degree)
        assert {1, 2, 3} <= {trial.degree for trial in fit.candidates}
    assert degrees.count(2) >= 10


def test_an_exact_polynomial_on_many_rows_gets_its_own_degree():
    x = np.random.default_rng(0).standard_normal((100_000, 8))
    model = HermiteRegressor().fit(x, x[:, 0] * x[:, 1] + x[:, 2])
    assert model.fit_.degree == 2
    assert model.metrics_.rmse.value < 1e-5


def test_pure_noise_gets_a_constant_as_a_rule():
    rng = np.random.default_rng(0)
    tables = [rng.standard_normal((600, 4)) for _ in range(4)]
    assert sum(HermiteRegressor().fit(t[:, 1:], t[:, 0]).fit_.degree == 0 for t in tables) >= 3


def test_a_missing_label_is_named_or_dropped():
    x, y = [[1], [2], [3], [4], [5]], [2, 4, None, 8, 10]
    with pytest.raises(InvalidData, match="row 3"):
        HermiteRegressor().fit(x, y)
    model = HermiteRegressor(drop_unlabeled=True).fit(x, y)
    assert model.predict([[3]]) == pytest.approx(6)
    assert "row 3" in model.warnings_[0].detail


@pytest.mark.parametrize("options", [{}, {"degree": 1, **PINNED}])
def test_l1_finds_a_line_in_many_rows(options):
    x = normal(100_000, 1)
    model = HermiteRegressor(loss="l1", **options).fit(x, 1 + 2 * x[:, 0])
    assert model.predict([[0], [10]]) == pytest.approx([1, 21], rel=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(0, 4.2), (1e-13, 0), (1e100, 0), (1, 1e6)])
def test_the_labels_scale_does_not_matter(scale, shift):
    x = normal(200, 3)
    model = HermiteRegressor().fit(x, scale * x[:, 0] + shift)
    np.testing.assert_allclose(model.predict(2 * x) - shift, 2 * scale * x[:, 0], atol=1e-6 * scale)
    assert model.fit_.degree == (1 if scale else 0)


@pytest.mark.parametrize("inputs", ["standard_normal", "gaussian", "independent", "standardized"])
def test_a_pinned_fit_is_plain_polynomial_regression(inputs):
    x, y, fresh = normal(300, 3) * [1, 5, 0.1] + 2, normal(300, 1, 1)[:, 0], normal(50, 3, 2) + 2
    model = HermiteRegressor(loss="l2", degree=3, alpha=0, inputs=inputs, subspace=0).fit(x, y)
    peer = make_pipeline(PolynomialFeatures(3), LinearRegression(tol=1e-14)).fit(x, y)
    np.testing.assert_allclose(model.predict(fresh), peer.predict(fresh), rtol=1e-6)
    assert (model.fit_.candidates, model.metrics_) == ([], None)


def test_a_singular_gaussian_is_whitened_to_its_own_dimension():
    latent, mixing = normal(4000, 3), normal(3, 6, 1)
    x, y = latent @ mixing + 50, latent[:, 0] * latent[:, 1]
    model = HermiteRegressor().fit(x[:2000], y[:2000])
    assert (model.fit_.inputs, model.fit_.n_terms) == ("gaussian", 10)
    np.testing.assert_allclose(model.predict(x[2000:]), y[2000:], atol=1e-6)


def test_majority_on_the_cube_has_its_fourier_coefficients():
    bits = np.random.default_rng(0).integers(0, 2, (3000, 5))
    model = HermiteRegressor().fit(bits, np.where(bits.sum(axis=1) > 2, 1, -1))
    weights = np.zeros(6)
    for term in model.coefficients().items:
        weights[term.degree] += term.coefficient**2
    assert model.fit_.inputs == "boolean"
    assert weights == pytest.approx([0, 0.703125, 0, 0.15625, 0, 0.140625], abs=1e-5)


def test_declared_marginals_make_the_constant_the_mean():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(1, 0.3, 80), rng.uniform(2, 6, 80), rng.normal(5, 2, 80)])
    marginals = [
        {"column": "x1", "family": "lognormal", "log_mean": 1, "log_sd": 0.3},
        {"column": "x2", "family": "uniform", "low": 2, "high": 6},
        {"column": "x3", "family": "normal", "mean": 5, "sd": 2},
    ]
    model = HermiteRegressor(marginals=marginals).fit(x, (x**2).sum(axis=1))
    assert named(model)["1"] == pytest.approx(np.exp(2.18) + 52 / 3 + 29)


def test_ishigami_from_a_hundred_rows():
    x = np.random.default_rng(0).uniform(-np.pi, np.pi, (2100, 3))
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    marginals = [
        {"column": f"x{i}", "family": "uniform", "low": -np.pi, "high": np.pi} for i in (1, 2, 3)
    ]
    model = HermiteRegressor(marginals=marginals).fit(x[:100], y[:100])
    assert model.fit_.sparse
    assert model.score(x[100:], y[100:]) > 0.999


@pytest.mark.parametrize("loss", ["l2", "l1", "logistic"])
def test_learned_directions_span_the_true_ones_in_the_users_columns(loss):
    x = normal(4000, 8) * np.arange(1, 9) + 3
    normals = normal(8, 2, 1) / np.arange(1, 9)[:, None]
    y = ((x - 3) @ normals < 1).all(axis=1)
    model = HermiteClassifier(loss=loss, degree=5, alpha=1e-6, inputs="gaussian", subspace=2).fit(
        x, y
    )
    found = np.array([list(own.weights.values()) for own in model.fit_.directions]).T
    assert np.linalg.norm(
        normals - found @ np.linalg.lstsq(found, normals)[0]
    ) < 0.05 * np.linalg.norm(normals)


def test_the_default_finds_a_subspace_and_sees_through_flipped_labels():
    x = normal(12_000, 12)
    clean = (x @ normal(12, 3, 1) < 2).all(axis=1)
    flipped = np.random.default_rng(2).random(6000) < 0.1
    model = HermiteClassifier().fit(x[:6000], clean[:6000] ^ flipped)
    assert model.fit_.subspace == 3
    assert model.score(x[6000:], clean[6000:]) > 0.97
    assert "l1" in {trial.loss for trial in model.fit_.candidates}
    # About a tenth of the labels defy any model, and its probabilities know that.
    assert model.metrics_.error.low < 0.13 and model.metrics_.error.high > 0.1
    assert 0.87 < np.median(model.predict_proba(x[6000:]).max(axis=1)) < 0.93


@pytest.mark.parametrize("seed", range(6))
def test_the_threshold_step_errs_at_most_half_the_l1_loss(seed):
    x = normal(400, 3, seed)
    signs = np.where(x[:, 0] * x[:, 1] + x[:, 2] + normal(400, 1, 9)[:, 0] > seed / 2, 1, -1)
    model = HermiteClassifier(loss="l1", degree=2, **PINNED).fit(x, signs)
    scores = model.model_.predict(x, ["scores"]).scores
    error = 1 - model.score(x, signs)
    assert error <= np.abs(scores - signs).mean() / 2 + 1e-9
    assert (
        error
        <= min(np.mean((scores > cut) != (signs > 0)) for cut in np.linspace(-0.99, 0.99, 100))
        + 1e-12
    )


def test_the_cut_respects_weights():
    scores, signs = np.array([-0.5, 0.0, 0.5]), np.array([-1.0, 1, -1])
    assert least_error_cut(scores, signs, np.array([1.0, 3, 1])) == -0.25
    assert least_error_cut(scores, signs, np.array([1.0, 1, 3])) == 0.75


@pytest.mark.parametrize("loss", ["l2", "l1", "logistic", "projection"])
@pytest.mark.parametrize(
    "names", [["fail", "pass"], [True, False], [7, -2, 30], ["a", "b", "c", "d"]]
)
def test_labels_return_as_they_were_sent(loss, names):
    x = normal(600, 2)
    sectors = (np.arctan2(*x.T) + np.pi) / (2 * np.pi) * len(names)
    y = np.array(names)[sectors.astype(int)]
    model = HermiteClassifier(loss=loss, degree=2, alpha=1e-4, inputs="gaussian", subspace=0).fit(
        x, y
    )
    assert model.predict(x).dtype == y.dtype
    assert model.score(x, y) > 0.85
    np.testing.assert_array_equal(
        model.classes_[model.predict_proba(x).argmax(axis=1)], model.predict(x)
    )


@pytest.mark.parametrize("positive", ["fail", "pass"])
def test_a_threshold_speaks_of_the_positive_label_and_is_stored(positive):
    x = normal(500, 2)
    y = np.where(x[:, 0] + normal(500, 1, 1)[:, 0] > 0, "pass", "fail")
    model = HermiteClassifier(threshold=0.2, positive_label=positive, degree=1).fit(x, y)
    chances = model.predict_proba(x)[:, list(model.classes_).index(positive)]
    assert ((chances > 0.2) & (chances < 0.5)).any()
    np.testing.assert_array_equal(model.predict(x) == positive, chances >= 0.2)
    np.testing.assert_array_equal(model.decision_function(x) > 0, model.predict(x) == "pass")
    stored = Model.from_plain(model.model_.to_plain())
    assert stored.predict(x).predictions.tolist() == model.predict(x).tolist()


@pytest.mark.parametrize("loss", ["auto", "l2", "l1"])
def test_probabilities_are_calibrated(loss):
    x = normal(3000, 3)
    truth = 1 / (1 + np.exp(1 - 2 * x[:, 0]))
    y = np.random.default_rng(1).random(3000) < truth
    chances = HermiteClassifier(loss=loss).fit(x, y).predict_proba(x)[:, 1]
    assert np.abs(chances - truth).mean() < 0.035


def test_a_rare_class_is_never_silently_missed():
    a, b = normal(2000, 2, 3).T
    margin = np.minimum(
        3 + 0.1 * (a - b) ** 2 - np.abs(a + b) / np.sqrt(2), 7 / np.sqrt(2) - np.abs(a - b)
    )
    y = np.where(margin < 0, "fail", "pass")
    model = HermiteClassifier().fit(np.column_stack([a, b]), y)
    failures = model.metrics_.recall_by_class[0]
    assert failures.label == "fail" and failures.n_rows <= 2
    assert any(
        notice.code == "weak_class" and "'fail'" in notice.detail for notice in model.warnings_
    )
    seen = f"'fail' has only {np.count_nonzero(y == 'fail')} of the 2,000 rows"
    assert any(seen in notice.detail for notice in model.warnings_)
    assert diagnose(model, np.column_stack([a, b]), y).limited_by == "rows"


def test_balanced_weights_raise_a_rare_class_recall():
    x = normal(3000, 2)
    y = x[:, 0] + normal(3000, 1, 1)[:, 0] > 2.5
    plain, balanced = (
        HermiteClassifier(degree=1, class_weight=own).fit(x, y) for own in (None, "balanced")
    )
    assert plain.predict(x[y]).mean() < 0.5 < 0.75 < balanced.predict(x[y]).mean()


def test_max_interaction_of_one_gives_an_additive_model():
    x = normal(1500, 4) @ np.triu(np.ones((4, 4)))
    model = HermiteRegressor(max_interaction=1).fit(x, np.sin(x[:, 0] + x[:, 1]))
    a, b, c, d = model.predict([[u, v, 0, 0] for u in (-1, 0.5) for v in (0, 1)])
    assert a - b == pytest.approx(c - d, abs=1e-9)


def test_copies_of_rounded_rows_do_not_reward_a_memoriser():
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=(2500, 8)).round(1)
    y = x[:, 0] + rng.normal(0, 1.7, 2500)
    rows = np.r_[:500, :500]
    model = HermiteRegressor().fit(x[rows], y[rows])
    assert min(trial.score for trial in model.fit_.candidates) > 1.5
    assert np.std(model.predict(x[500:]) - x[500:, 0]) < 0.6


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": "gaussian", "subspace": 2},
        {"inputs": "ranks"},
        {"inputs": "independent", "sparse": True},
    ],
)
@pytest.mark.parametrize("kind", [HermiteRegressor, HermiteClassifier])
def test_gradients_are_those_of_the_scores_and_storage_keeps_them(kind, options):
    x = normal(400, 3) * [1, 10, 100]
    y = np.digitize(np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 1000, [-0.5, 0.5])
    fitted = kind(degree=3, alpha=1e-3, **options).fit(x, y)
    model, rows = (
        Model.from_plain(pickle.loads(pickle.dumps(fitted.model_.to_plain()))),
        2 * normal(20, 3, 1) * [1, 10, 100],
    )
    np.testing.assert_array_equal(model.predict(rows).predictions, fitted.predict(rows))
    for column, step in enumerate(1e-7 * np.diag([1, 10, 100])):
        up, down = (model.predict(rows + own, ["scores"]).scores for own in (step, -step))
        expected = (up - down) / (2 * step[column])
        np.testing.assert_allclose(
            fitted.gradients(rows)[..., column], expected, rtol=1e-4, atol=1e-6
        )


def test_the_same_rows_in_any_order_give_the_same_model():
    x = normal(300, 4)
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + normal(300, 1, 1)[:, 0] / 3
    first, second = HermiteRegressor().fit(x, y), HermiteRegressor().fit(x[::-1], y[::-1])
    np.testing.assert_array_equal(first.predict(x), second.predict(x))
    assert HermiteRegressor(random_state=1).fit(x, y).metrics_ != first.metrics_


def test_copies_of_rows_do_not_flatter_the_metrics():
    x, y = np.tile(normal(200, 6), (4, 1)), np.tile(normal(200, 1, 1)[:, 0] > 0, 4)
    assert HermiteClassifier().fit(x, y).metrics_.error.high > 0.5


def test_copies_of_rounded_rows_do_not_flatter_the_metrics():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 12, (200, 8)), rng.integers(0, 2, 200)
    model = HermiteClassifier(subspace=0, sparse=False).fit(np.tile(x, (3, 1)), np.tile(y, 3))
    assert model.metrics_.error.value > 0.3


def test_at_the_time_limit_the_best_so_far_is_returned_and_says_so():
    x = normal(3000, 10)
    with pytest.warns(ConvergenceWarning, match="best model so far"):
        model = HermiteClassifier(time_limit=1e-6).fit(x, x[:, 0] > 0)
    assert model.score(x, x[:, 0] > 0) > 0.9
    assert model.metrics_.error.value < 0.1


def test_progress_runs_through_the_stages():
    seen, x = [], normal(500, 4)
    fit_model(
        x, np.sin(x).sum(axis=1), FitSpec(), control=Control(progress=lambda *own: seen.append(own))
    )
    assert "searching: subspaces" in [stage for _, stage in seen]
    assert all(0 <= share <= 1 for share, _ in seen)


def test_a_fit_too_large_is_refused_with_its_cost_and_a_degree_that_fits():
    with pytest.raises(FitTooLarge, match=r"32,468,436 terms.*GiB.*Degree 5 fits"):
        HermiteRegressor(degree=6).fit(normal(200, 50), normal(200, 1)[:, 0])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"degree": -1}, "`degree` must be a whole number from 0 to 30"),
        ({"alpha": float("nan")}, "`alpha` must be a finite number"),
        ({"loss": "logistic"}, "is for classifiers"),
        ({"subspace": 4}, "only 3 inputs"),
        ({"inputs": "boolean"}, "'x1' has more than two values"),
        ({"marginals": [{"column": "q", "family": "normal", "mean": 0, "sd": 1}]}, r"\['q'\]"),
        ({"marginals": [{"column": "x2", "family": "uniform", "low": 0, "high": 1}]}, "can't give"),
    ],
)
def test_a_wrong_option_is_named(options, complaint):
    with pytest.raises((InvalidSpec, InvalidData), match=complaint):
        HermiteRegressor(**options).fit(normal(50, 3), normal(50, 1)[:, 0])


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_a_rare_class_with_a_strong_signal_is_ranked(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((5000, 5))
    logits = 1.5 * x[:, 0] + x[:, 1] - 7
    model = HermiteClassifier().fit(x, rng.random(5000) < 1 / (1 + np.exp(-logits)))
    assert model.fit_.score_name == "log_loss"
    assert np.corrcoef(model.decision_function(x), logits)[0, 1] > 0.8


@pytest.mark.parametrize(("dimension", "size"), [(10, 7), (20, 4)])
def test_a_parity_is_found(dimension, size):
    x, y = generate(Parity(dimension=dimension, size=size), 2000, seed=1)
    model = HermiteClassifier().fit(x, y)
    assert model.fit_.n_terms < 10 and model.metrics_.error.value == 0
