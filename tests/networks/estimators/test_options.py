"""Sample weights, ensembles, intervals, robust losses, warm starts, activations and norms."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

from seuil import InputError
from seuil.networks import (
    Adaline,
    MLPClassifier,
    MLPRegressor,
    RBFRegressor,
    SigmaPiClassifier,
    SigmaPiRegressor,
    load,
)
from seuil.networks.training_set import prepare_training_set

GENERATOR = np.random.default_rng(0)
X, NEW_X = GENERATOR.uniform(-2, 2, (200, 2)), GENERATOR.uniform(-2, 2, (2000, 2))
TRUTH, NEW_TRUTH = (np.sin(x[:, 0]) + x[:, 0] * x[:, 1] / 2 for x in (X, NEW_X))
Y, NEW_Y = (truth + GENERATOR.normal(0, 0.1, len(truth)) for truth in (TRUTH, NEW_TRUTH))
DIABETES_X, DIABETES_Y = datasets.load_diabetes(return_X_y=True)
POLYNOMIAL_TERMS = [(0,), (0, 1), (0, 0, 0)]


def compute_test_rmse(network):
    return np.sqrt(np.mean((network.predict(NEW_X) - NEW_TRUTH) ** 2))


@pytest.fixture(scope="module")
def ensemble():
    return MLPRegressor().fit(X, Y)


@pytest.mark.parametrize("network", [MLPRegressor(8), RBFRegressor(), SigmaPiRegressor()], ids=repr)
def test_copies_of_rows_are_not_evidence(network):
    x, y, counts = DIABETES_X[:200], DIABETES_Y[:200], 1 + np.arange(200) % 5
    test_rows = DIABETES_X[200:], DIABETES_Y[200:]
    expected = clone(network).fit(x, y)
    weighted = clone(network).fit(x, y, counts)
    repeated = clone(network).fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert repeated.predict(x) == pytest.approx(weighted.predict(x))
    assert weighted.score(*test_rows) > expected.score(*test_rows) - 0.06


def test_copies_of_rows_change_neither_standard_errors_nor_leave_one_out():
    x, y = np.tile(X, (5, 1)), np.tile(Y, 5)
    expected, actual = (SigmaPiRegressor().fit(*rows).analyse(*rows) for rows in ((X, Y), (x, y)))
    assert actual.loo_error == pytest.approx(expected.loo_error)
    assert actual.weight_errors == pytest.approx(expected.weight_errors)


def test_fixed_penalty_applies_to_the_cost_of_repeated_rows():
    counts = 1 + np.arange(200) % 5
    network = SigmaPiRegressor(1, alpha=300).fit(X, Y, counts)
    scaled = network.x_scaling_.scale_values(X)
    assert network.predict(X) == pytest.approx(Ridge(300).fit(scaled, Y, counts).predict(scaled))
    assert network.alpha_ == pytest.approx(300)


def test_coinciding_discrete_observations_remain_evidence():
    generator = np.random.default_rng(0)
    x = generator.integers(2, size=(20_000, 5))
    probability = 0.1 + 0.8 * (x[:, 0] ^ x[:, 1])
    network = MLPClassifier().fit(x, generator.random(20_000) < probability)
    assert network.predict_proba(x)[:, 1] == pytest.approx(probability, abs=0.05)


def test_duplicates_are_found_beside_a_column_of_much_larger_scale():
    x = np.c_[np.arange(300) % 2 * 1e20, np.arange(300) % 150]
    rows = prepare_training_set(x, np.zeros((300, 1)), None)
    assert (len(rows.x), rows.weight_scale) == (150, 0.5)
    assert (rows.x[rows.row_indices] == x).all()


@pytest.mark.parametrize("size", ["auto", 64])
def test_probabilities_of_overlapping_classes_are_close_to_the_true_ones(size):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(2400, 8))
    probabilities = softmax(x[:, :5], axis=1)
    y = (probabilities.cumsum(axis=1) < generator.random((2400, 1))).sum(axis=1)
    network = MLPClassifier(size, max_iter=12).fit(x[:400], y[:400])
    best_loss = log_loss(y[400:], probabilities[400:])
    assert log_loss(y[400:], network.predict_proba(x[400:])) < best_loss + 0.08


@pytest.mark.parametrize(
    "network",
    [
        RBFRegressor(30, norm="euclidean"),
        RBFRegressor(10, "greedy"),
        MLPRegressor(10, "tanh", solver="lm", alpha=0, early_stopping=True),
    ],
    ids=["rbf", "greedy", "trainlm"],
)
def test_leave_one_out_error_matches_cross_validation(network):
    refitted = cross_val_predict(network, DIABETES_X, DIABETES_Y, cv=KFold(8))
    analysis = network.fit(DIABETES_X, DIABETES_Y).analyse(DIABETES_X, DIABETES_Y)
    assert analysis.loo_error == pytest.approx(np.mean((refitted - DIABETES_Y) ** 2), rel=0.15)
    assert analysis.prediction_errors(DIABETES_X).mean() < 0.5 * analysis.noise[0]


def test_default_ensemble_selects_the_smooth_design_for_a_smooth_function(ensemble):
    assert (ensemble.n_networks_, ensemble.architecture_.activation) == (8, "capped_silu")
    assert compute_test_rmse(ensemble) < 0.045


def test_ensemble_equals_its_merged_and_reloaded_forms(tmp_path):
    y = np.c_[Y, -3 * Y]
    network = MLPRegressor((3, 2), "tanh", n_networks=3, direct=True, max_iter=2).fit(X, y)
    expected, std, derivatives = network.predict(X, return_std=True, return_derivatives=True)
    (first, second, last), biases = network.coefs_, network.intercepts_
    hidden = np.tanh(np.tanh(X @ first + biases[0]) @ second + biases[1])
    assert np.c_[hidden, X] @ last + biases[2] == pytest.approx(expected)
    assert network.to_network()(X) == pytest.approx(expected)
    slopes = (network.predict(X + np.array([1e-6, 0])) - expected) / 1e-6
    assert derivatives[..., 0] == pytest.approx(slopes, abs=1e-4)
    assert load(network.save(tmp_path / "network.json")).predict(X, return_std=True)[
        1
    ] == pytest.approx(std)


def test_ensemble_analysis_estimates_noise_and_test_error():
    network = MLPRegressor(5, n_networks=2, max_iter=8).fit(X, Y)
    analysis = network.analyse(X, Y)
    assert analysis.noise == pytest.approx([0.1], rel=0.2)
    assert analysis.loo_error == pytest.approx(
        np.mean((network.predict(NEW_X) - NEW_Y) ** 2), rel=0.3
    )
    assert analysis.hessian.shape == (len(network.weights_),) * 2
    assert [e.shape for e in analysis.coef_errors] == [c.shape for c in network.coefs_]
    assert np.median(analysis.prediction_errors(NEW_X)) == pytest.approx(0.025, rel=0.5)


@pytest.mark.parametrize(
    "network",
    [None, MLPRegressor(8), RBFRegressor(), SigmaPiRegressor(terms=POLYNOMIAL_TERMS)],
    ids=repr,
)
def test_intervals_cover_new_measurements_and_widen_outside_the_data(network, ensemble):
    network = network.fit(X, Y) if network else ensemble
    mean, std = network.predict(NEW_X, return_std=True)
    assert 0.92 < np.mean(np.abs(mean - NEW_Y) < 1.96 * std) < 0.98
    assert network.predict([[4, 4]], return_std=True)[1] > 1.2 * np.median(std)


def test_each_output_has_its_own_standard_deviation():
    y = np.c_[X[:, 0], X[:, 1]] + np.random.default_rng(1).normal(size=(200, 2)) * [0.01, 1]
    std = MLPRegressor(()).fit(X, y).predict(X, return_std=True)[1]
    assert std.mean(axis=0) == pytest.approx([0.01, 1], rel=0.15)


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
@pytest.mark.parametrize(
    "network",
    [MLPRegressor(6, max_iter=15), RBFRegressor(30), SigmaPiRegressor(terms=POLYNOMIAL_TERMS)],
    ids=repr,
)
def test_robust_loss_resists_outliers(network, loss):
    y = Y + 30 * (np.arange(200) % 20 == 0)
    assert compute_test_rmse(clone(network).set_params(loss=loss).fit(X, y)) < 0.13
    assert compute_test_rmse(clone(network).fit(X, y)) > 1


@pytest.mark.parametrize("network", [MLPClassifier(()), SigmaPiClassifier(1), Adaline()], ids=repr)
def test_balanced_class_weight_moves_the_boundary_between_the_means(network, tmp_path):
    y = np.where(np.arange(2000) % 10, 3, 7)
    x = np.random.default_rng(0).normal((y == 7) * 2.0)[:, None]
    assert clone(network).fit(x, y).predict([[1.2]]) == [3]
    for class_weight in "balanced", {7: 9}:
        weighted = clone(network).set_params(class_weight=class_weight).fit(x, y)
        assert weighted.predict([[0.8], [1.2]]).tolist() == [3, 7]
    assert load(weighted.save(tmp_path / "network.json")).class_weight == {7: 9}


@pytest.mark.parametrize("member_count", [1, 2])
def test_warm_start_continues_from_the_previous_weights(member_count):
    network = MLPRegressor(6, n_networks=member_count, alpha=0, max_iter=1, warm_start=True)
    losses = [network.fit(X, Y).loss_ for _ in range(4)]
    assert (np.diff(losses) < 0).all()
    assert network.set_params(warm_start=False).fit(X, Y).loss_ == losses[0]
    with pytest.raises(InputError, match="warm start needs the layer sizes"):
        network.set_params(warm_start=True, hidden_layer_sizes=7).fit(X, Y)


def test_each_layer_has_its_own_activation(tmp_path):
    network = MLPRegressor((4, 3), ["relu", "tanh"], max_iter=2).fit(X, Y)
    (first, second, last), biases = network.coefs_, network.intercepts_
    expected = np.tanh(np.maximum(X @ first + biases[0], 0) @ second + biases[1]) @ last + biases[2]
    assert load(network.save(tmp_path / "network.json")).predict(X) == pytest.approx(expected[:, 0])


@pytest.mark.parametrize("activation", [np.sin, (np.sin, np.cos)], ids=["numerical", "exact"])
def test_python_activation_extrapolates_a_sine(activation):
    x = np.linspace(-1, 1, 50)[:, None]
    network = MLPRegressor(1, activation).fit(x, np.sin(1.5 * x[:, 0]))
    assert pickle.loads(pickle.dumps(network)).predict([[20]]) == pytest.approx(
        np.sin(30), abs=1e-3
    )


def test_weighted_norm_ignores_irrelevant_inputs():
    x = np.random.default_rng(0).normal(size=(600, 8))
    y = np.sin(2 * x[:, 0]) * x[:, 1]
    weighted, euclidean = (
        RBFRegressor(norm=n).fit(x[:400], y[:400]) for n in ("auto", "euclidean")
    )
    assert weighted.score(x[400:], y[400:]) > 0.9 > 0.5 > euclidean.score(x[400:], y[400:])


@pytest.mark.parametrize("norm", ["manhattan", "chebyshev", 3])
def test_rbf_norm_agrees_with_radial_neurons_and_finite_differences(norm, tmp_path):
    network = RBFRegressor(5, norm=norm, refine=True, max_iter=2).fit(X, Y)
    network = load(network.save(tmp_path / "network.json"))
    expected, derivatives = network.predict(X, return_derivatives=True)
    assert network.to_network()(X) == pytest.approx(expected)
    slopes = (network.predict(X + np.array([0, 1e-7])) - expected) / 1e-7
    assert derivatives[:, 1] == pytest.approx(slopes, abs=1e-3)
    analysis = network.analyse(X, Y)
    error, slope = analysis.error, analysis.gradient.sum()
    network.weights_ = network.weights_ + 1e-8
    assert (network.analyse(X, Y).error - error) / 1e-8 == pytest.approx(slope, rel=1e-2, abs=1e-2)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (MLPRegressor(loss="absolute"), "huber"),
        (MLPRegressor(n_networks=101), "at most 100"),
        (MLPRegressor(n_networks=2, early_stopping=True), "1 with early_stopping"),
        (MLPRegressor((2, 2), ["tanh"]), "each of the 2 hidden layers"),
        (MLPRegressor(2, sum), "same shape"),
        (MLPClassifier(class_weight={"1": 2}), "not a class of y"),
        (MLPClassifier(class_weight="equal"), "balanced"),
        (RBFRegressor(norm="cosine"), "weighted"),
        (RBFRegressor(norm=0.5), "at least 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_options_are_rejected(network, message):
    with pytest.raises(InputError, match=message):
        network.fit(X, (Y > 0).astype(int))


def test_warm_start_with_automatic_sizes_does_not_ignore_parameters():
    x = np.linspace(-1, 1, 10)[:, None]
    network = MLPRegressor(warm_start=True, max_iter=1).fit(x, x[:, 0])
    network.set_params(activation="tanh").fit(x, x[:, 0])
    assert network.architecture_.activation == "tanh"
    with pytest.raises(InputError, match="output activation"):
        network.set_params(output_activation="sigmoid").fit(x, x[:, 0])
