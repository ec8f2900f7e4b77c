from copy import deepcopy

import numpy as np
import pytest
from sklearn.base import clone

from seuil import InputError
from seuil.networks import (
    MLPClassifier,
    MLPRegressor,
    RBFRegressor,
    SigmaPiClassifier,
    SigmaPiRegressor,
    choose_hidden_size,
)

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal([5, -2], [2, 0.5], (60, 2))
NOISE = GENERATOR.normal(size=(60, 2))
Y = np.c_[np.tanh(X[:, 0] - 5) + X[:, 1], 30 * X[:, 0]] + NOISE * [0.2, 50]
LABELS, SAMPLE_WEIGHT = np.digitize(Y[:, 0], [-2.5, -1.5]), GENERATOR.integers(1, 4, 60)
DESIGN = np.c_[X, np.ones(60)]


@pytest.mark.parametrize(
    ("network", "y"),
    [
        (MLPRegressor((3, 2), direct=True, max_iter=1), Y),
        (MLPRegressor((2, 2, 2), "gaussian", output_activation="sigmoid", max_iter=1), Y),
        (MLPRegressor(3, "relu", max_iter=1), Y[:, 0]),
        (MLPClassifier(3, "sigmoid", max_iter=1), LABELS),
        (MLPClassifier(3, max_iter=1), LABELS > 0),
        (RBFRegressor(3, direct=True), Y),
        (SigmaPiClassifier(max_iter=1), LABELS),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_gradient_and_hessian_match_finite_differences(network, y):
    analysis, perturbed = (
        network.fit(X, y, SAMPLE_WEIGHT).analyse(X, y, SAMPLE_WEIGHT),
        deepcopy(network),
    )

    def compute_error(offset):
        perturbed.weights_ = network.weights_ + offset
        if hasattr(network, "classes_"):
            return -SAMPLE_WEIGHT @ np.log(perturbed.predict_proba(X)[np.arange(60), y.astype(int)])
        scaled = (perturbed.predict(X) - y).reshape(60, -1) / network.y_scaling_.scale
        return SAMPLE_WEIGHT @ np.square(scaled).sum(axis=1) / 2

    h = 1e-5 if getattr(network, "activation", "") == "relu" else 1e-4
    steps = h * np.eye(len(network.weights_))
    gradient = [(compute_error(a) - compute_error(-a)) / (2 * h) for a in steps]

    def compute_mixed_difference(a, b):
        same_signs = compute_error(a + b) + compute_error(-a - b)
        return (same_signs - compute_error(a - b) - compute_error(b - a)) / (4 * h * h)

    hessian = [[compute_mixed_difference(a, b) for b in steps] for a in steps]
    assert analysis.error == pytest.approx(compute_error(0))
    assert analysis.gradient == pytest.approx(gradient, abs=1e-4)
    assert analysis.hessian == pytest.approx(np.array(hessian), rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(
    "network", [MLPRegressor((), alpha=0, tol=0), SigmaPiRegressor(1, alpha=0)]
)
def test_linear_network_matches_least_squares_formulas(network):
    analysis, inverse = network.fit(X, Y).analyse(X, Y), np.linalg.inv(DESIGN.T @ DESIGN)
    hat = DESIGN @ inverse @ DESIGN.T
    residuals, leverages = Y - hat @ Y, hat.diagonal()[:, None]
    noise = np.sqrt(np.square(residuals).sum(axis=0) / 57)
    standard_errors = np.sqrt(inverse.diagonal())[:, None] * noise
    assert analysis.noise == pytest.approx(noise)
    assert analysis.coef_errors[0] == pytest.approx(standard_errors[:2])
    assert analysis.intercept_errors[0] == pytest.approx(standard_errors[2])
    assert analysis.leverages == pytest.approx(2 * leverages[:, 0])
    assert analysis.effective_weights == pytest.approx(6)
    assert analysis.loo_error == pytest.approx(np.mean((residuals / (1 - leverages)) ** 2))
    assert analysis.prediction_errors(X) == pytest.approx(np.sqrt(leverages) * noise)
    with_noise = analysis.prediction_errors(X, with_noise=True)
    assert with_noise == pytest.approx(np.sqrt(1 + leverages) * noise)


@pytest.mark.parametrize(
    ("network", "y", "method"),
    [
        (MLPRegressor(1, "tanh", alpha=0.01, direct=True), Y[:, 0], "predict"),
        (MLPClassifier((), alpha=1.0), LABELS, "predict_proba"),
    ],
)
def test_leave_one_out_approximates_refitting(network, y, method):
    fitted = getattr(network.fit(X, y), method)(X)
    refits = (clone(network).fit(X, y, np.arange(60) != k) for k in range(60))
    refitted = np.array([getattr(refit, method)(X)[k] for k, refit in enumerate(refits)])
    approximate = network.analyse(X, y).loo_predictions
    assert np.abs(approximate - refitted).mean() < 0.2 * np.abs(fitted - refitted).mean()


def test_standard_errors_match_repeated_experiments():
    x, new_x = np.linspace(-3, 3, 80)[:, None], [[-2.0], [0.0], [1.0]]
    ys = np.tanh(x[:, 0]) + np.random.default_rng(0).normal(0, 0.1, (80, 80))
    networks = [MLPRegressor(1, "tanh").fit(x, y) for y in ys]
    standard_errors = [
        n.analyse(x, y).prediction_errors(new_x) for n, y in zip(networks, ys, strict=True)
    ]
    empirical_std = np.std([network.predict(new_x) for network in networks], axis=0)
    assert np.mean(standard_errors, axis=0) == pytest.approx(empirical_std, rel=0.2)


def test_selected_size_matches_generating_network():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(400, 2))
    y = np.tanh(2 * x[:, 0] + 1) - np.tanh(2 * x[:, 1]) + generator.normal(0, 0.1, 400)
    selection = choose_hidden_size(MLPRegressor(activation="tanh"), x, y, range(5))
    assert (selection.size, selection.network.hidden_layer_sizes) == (2, (2,))
    assert selection.loo_errors[2] == pytest.approx(0.01, rel=0.2)


def test_mismatched_targets_are_rejected():
    with pytest.raises(InputError, match=r"each output \(1\); got 2 columns"):
        MLPRegressor(2).fit(X, Y[:, 0]).analyse(X, Y)
    with pytest.raises(InputError, match="not fitted on"):
        MLPClassifier(2).fit(X, LABELS).analyse(X, LABELS + 1)
