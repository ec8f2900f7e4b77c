import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from seuil import InputError
from seuil.networks import (
    Adaline,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    RBFRegressor,
    SigmaPiClassifier,
    SigmaPiRegressor,
)
from seuil.training import StopReason

REGRESSORS = [MLPRegressor, RBFRegressor, SigmaPiRegressor]
SINGLE_REGRESSORS = [partial(MLPRegressor, n_networks=1), RBFRegressor, SigmaPiRegressor]
CLASSIFIERS = [Perceptron, Adaline, MLPClassifier, SigmaPiClassifier]
GENERATOR = np.random.default_rng(0)
X = GENERATOR.uniform(-2, 2, (300, 2))
TRUTH = np.sin(X[:, 0]) + X[:, 0] * X[:, 1] / 2
Y = TRUTH + GENERATOR.normal(0, 0.1, 300)


def compute_rmse(network, x=X, truth=TRUTH):
    return np.sqrt(np.mean((network.predict(x) - truth) ** 2))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator_class", REGRESSORS + CLASSIFIERS)
def test_scikit_learn_estimator_checks_pass(estimator_class):
    is_ensemble = estimator_class in (MLPRegressor, MLPClassifier)
    results = check_estimator(estimator_class(max_iter=1) if is_ensemble else estimator_class())
    assert {result["status"] for result in results} <= {"passed", "skipped"}


@pytest.mark.parametrize(
    "network",
    [
        *(MLPRegressor(12, name) for name in ("tanh", "sigmoid", "gaussian")),
        *(MLPRegressor(30, name) for name in ("relu", "saturated_linear")),
        *(MLPRegressor(8, output_activation=name) for name in ("tanh", "sigmoid", "gaussian")),
        MLPRegressor((6, 5, 4), direct=True),
        MLPRegressor(8, solver="lbfgs"),
        MLPRegressor(820, "relu", max_iter=3),
        MLPRegressor(8, solver="backprop", max_iter=1000),
        MLPRegressor(early_stopping=True),
        RBFRegressor(),
        RBFRegressor(15, "greedy", direct=True),
        RBFRegressor(8, refine=True),
        SigmaPiRegressor(terms=[(0,), (0, 1), (0, 0, 0)]),
    ],
    ids=repr,
)
def test_fit_recovers_noise_free_function(network):
    assert compute_rmse(network.fit(X, Y)) < 0.075


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator_class", SINGLE_REGRESSORS)
def test_fit_is_robust_to_units_and_constant_or_duplicate_columns(estimator_class):
    x = np.c_[X * [1e-9, 1e9] + [1e-6, 0], np.full(300, 0.1), X[:, 0]]
    rescaled = estimator_class().fit(x, 1e8 * Y + 1e11)
    assert compute_rmse(rescaled, x, 1e8 * TRUTH + 1e11) / 1e8 < 1.5 * compute_rmse(
        estimator_class().fit(X, Y)
    )
    assert estimator_class().fit(X, np.full(300, 7.0)).predict(X) == pytest.approx(7, abs=1e-4)


def test_constant_input_has_no_effect():
    network = MLPRegressor(4, alpha=0).fit(np.c_[X, np.full(300, 0.1)], Y)
    assert network.predict([[1, 1, 0.1]]) == pytest.approx(network.predict([[1, 1, 50]]))


@pytest.mark.parametrize("estimator_class", SINGLE_REGRESSORS)
def test_zero_weight_rows_are_ignored_and_fractional_weights_are_relative(estimator_class):
    x, y, weight = np.r_[X, 50 * X], np.r_[Y, 1e3 * Y], np.repeat([1e-5, 0], 300)
    assert compute_rmse(estimator_class().fit(x, y, weight)) < 1.3 * compute_rmse(
        estimator_class().fit(X, Y)
    )


@pytest.mark.parametrize("estimator_class", SINGLE_REGRESSORS)
def test_input_derivatives_match_finite_differences(estimator_class):
    x = X * [3, 0.1] + 5
    network = estimator_class().fit(x, np.c_[Y, 100 * X[:, 1] ** 2])
    derivatives = network.predict(x[:9], return_derivatives=True)[1]
    for k, step in enumerate(1e-4 * np.eye(2)):
        expected = (network.predict(x[:9] + step) - network.predict(x[:9] - step)) / 2e-4
        assert derivatives[..., k] == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("class_count", [2, 3])
def test_probability_derivatives_match_finite_differences(class_count):
    network = MLPClassifier(4).fit(X, np.digitize(Y, [0, 1][: class_count - 1]))
    step = np.array([0, 1e-6])
    expected = (network.predict_proba(X + step) - network.predict_proba(X - step)) / 2e-6
    derivatives = network.predict_proba(X, return_derivatives=True)[1]
    assert derivatives[..., 1] == pytest.approx(expected, abs=1e-6)


def test_coefficients_are_in_data_units():
    x, y = X * 10 + 100, 5 * Y + 30
    network = MLPRegressor(3, "tanh", direct=True).fit(x, y)
    (hidden, last), (hidden_bias, last_bias) = network.coefs_, network.intercepts_
    expected = np.c_[np.tanh(x @ hidden + hidden_bias), x] @ last + last_bias
    assert expected[:, 0] == pytest.approx(network.predict(x))
    assert network.loss_curve_[-1] == pytest.approx(compute_rmse(network, x, y) ** 2, rel=1e-4)


def test_sigma_pi_recovers_polynomial_far_from_origin():
    x = np.random.default_rng(0).normal([10, -5, 3], [1, 2, 3], (200, 3))
    network = SigmaPiRegressor(3).fit(x, 4 + 2 * x[:, 1] - x[:, 0] * x[:, 2] + 3 * x.prod(axis=1))
    coefficients = dict(zip(network.terms_, network.coefs_[0][:, 0].round(4), strict=True))
    assert {term: w for term, w in coefficients.items() if w} == {(1,): 2, (0, 2): -1, (0, 1, 2): 3}
    assert network.intercepts_[0] == pytest.approx(4, abs=1e-3)


def test_rbf_refinement_finds_centre_and_width_of_gaussian():
    network = RBFRegressor(1, refine=True).fit(X[:, :1], np.exp(-((X[:, 0] - 0.7) ** 2) / 0.5))
    assert network.centres_[0, 0] == pytest.approx(0.7, abs=1e-3)
    assert network.widths_[0] * X[:, 0].std() == pytest.approx(0.5, abs=1e-3)


def test_extra_neurons_add_few_effective_weights():
    small, large = (MLPRegressor(size).fit(X, Y) for size in (10, 60))
    assert large.effective_weights_ < 1.3 * small.effective_weights_ < 45
    assert large.effective_weights_ == pytest.approx(
        large.analyse(X, Y).effective_weights, rel=0.05
    )
    assert compute_rmse(large) < 0.6 * compute_rmse(MLPRegressor(60, alpha=0).fit(X, Y))


def test_noise_free_data_are_fitted_beyond_single_precision():
    x = np.random.default_rng(0).normal(size=(3000, 3))
    y = np.tanh(x @ [1, -1, 0.5]) - 2 * np.tanh(x[:, 0] + 1)
    assert compute_rmse(MLPRegressor(3, "tanh").fit(x, y), x, y) < 1e-7


def test_sparse_inputs_are_fitted_on_long_table():
    generator = np.random.default_rng(0)
    x = np.c_[generator.normal(size=(30_000, 2)), generator.random((30_000, 20)) < 2e-4]
    y = x @ generator.normal(0, 3, 22) + generator.normal(size=30_000)
    exact = np.linalg.lstsq(np.c_[x, np.ones(30_000)], y)[0][:-1]
    assert MLPRegressor((), alpha=0).fit(x, y).coefs_[0][:, 0] == pytest.approx(exact, abs=0.1)


def test_early_stopping_excludes_validation_rows_from_training_and_scaling():
    changed = np.r_[Y[:255], Y[255:] + 1]
    first, second = (MLPRegressor(30, alpha=0, early_stopping=True).fit(X, y) for y in (Y, changed))
    assert first.loss_curve_[:5] == second.loss_curve_[:5]
    assert first.stop_ == StopReason.EARLY_STOPPING
    assert compute_rmse(first, X[255:], Y[255:]) ** 2 == pytest.approx(
        min(first.validation_curve_), rel=1e-4
    )


@pytest.mark.parametrize(("size", "solver"), [(10, "lm"), (150, "lbfgs")])
def test_training_stops_at_target_loss_in_data_units(size, solver):
    network = MLPRegressor(size, target_loss=9).fit(X, 10 * Y)
    assert (network.stop_, network.solver_) == (StopReason.TARGET_REACHED, solver)
    assert 2 < compute_rmse(network, X, 10 * Y) ** 2 <= 9


def test_lbfgs_pretraining_approaches_noise_level_on_long_sorted_table():
    generator = np.random.default_rng(1)
    x = generator.uniform(-2, 2, (8000, 2))
    x = x[x[:, 0].argsort()]
    truth = np.sin(2 * x[:, 0]) * np.cos(x[:, 1])
    y = truth + generator.normal(0, 0.1, 8000)
    network = MLPRegressor(20, "tanh", solver="lbfgs", max_iter=1).fit(x, y)
    assert network.n_iter_ == 1
    assert compute_rmse(network, x, truth) < 0.05


def test_defaults_do_not_overfit_real_data():
    splits = ShuffleSplit(2, test_size=0.3, random_state=0)
    x, y = datasets.load_diabetes(return_X_y=True)
    linear_model, network = (
        cross_val_score(m, x, y, cv=splits) for m in (SigmaPiRegressor(1), MLPRegressor())
    )
    assert network.mean() > linear_model.mean() - 0.02
    x, y = datasets.load_digits(return_X_y=True)
    assert cross_val_score(MLPClassifier(n_networks=1), x, y, cv=splits).mean() > 0.96


@pytest.mark.parametrize("size", [16, 64])
def test_evidence_penalty_regularizes_relu_networks(size):
    x, y = datasets.load_diabetes(return_X_y=True)
    linear_model, network = (
        m.fit(x[:300], y[:300]) for m in (SigmaPiRegressor(1), MLPRegressor(size, "relu"))
    )
    assert network.score(x[300:], y[300:]) > linear_model.score(x[300:], y[300:]) - 0.03


def test_overparameterized_network_does_not_fit_noise():
    x, y = datasets.make_regression(400, 30, effective_rank=5, noise=2, random_state=0)
    linear_model, network = (
        m.fit(x[:270], y[:270]) for m in (SigmaPiRegressor(1), MLPRegressor(16, "tanh"))
    )
    assert network.score(x[270:], y[270:]) > linear_model.score(x[270:], y[270:]) - 0.05


def test_extreme_input_gives_bounded_output_by_default():
    network = MLPRegressor().fit(X, Y)
    assert np.abs(network.predict([[1e6, 0], [0, -1e300]])).max() < 30 * np.ptp(Y)


def test_more_correlated_inputs_than_rows_are_not_overpenalized():
    generator = np.random.default_rng(0)
    x = X @ generator.normal(size=(2, 400)) + generator.normal(0, 0.1, (300, 400))
    assert MLPRegressor(16, max_iter=15).fit(x[:200], Y[:200]).score(x[200:], TRUTH[200:]) > 0.9


def test_grid_search_over_pipeline_with_named_columns():
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), MLPRegressor())
    search = GridSearchCV(pipeline, {"mlpregressor__hidden_layer_sizes": [(), 6]}, cv=2)
    search.fit(pd.DataFrame(X, columns=["rain", "temperature"]), Y)
    assert search.best_params_ == {"mlpregressor__hidden_layer_sizes": 6}
    assert search.best_estimator_[-1].to_network().inputs == ("rain", "temperature")


@pytest.mark.parametrize("solver", ["lm", "lbfgs"])
def test_memory_does_not_grow_as_rows_times_weights(solver):
    x = np.random.default_rng(0).random((100_000, 4))
    network = MLPRegressor(50, solver=solver, max_iter=1).fit(
        x[:50], x[:50, 0]
    )  # load the modules expected_predictions tracing
    tracemalloc.start()
    network.fit(x, x[:, 0] * x[:, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * len(x) * network.architecture_.weight_count * 4


@pytest.mark.parametrize("estimator_class", REGRESSORS + CLASSIFIERS)
def test_invalid_data_are_rejected_and_previous_fit_is_kept(estimator_class):
    y = (Y > 0).astype(int)
    network = estimator_class().fit(X, y)
    expected_predictions = network.predict(X)
    for x, targets, message in [
        (np.where(X > 1.9, np.nan, X), y, "NaN"),
        (np.where(X > 1.9, np.inf, X), y, "infinity"),
        (X, np.where(y, np.nan, 0), "NaN"),
        (X[:, 0], y, "2D"),
        (X, y[1:], "inconsistent"),
        (X[:0], y[:0], "0 sample"),
        (np.c_[X, X] * 1e200, y, "too large"),
        (X * 1e-200, y, "too small"),
        (pd.DataFrame(X).assign(day=pd.Timestamp("2000")).rename(columns=str), y, "dates"),
    ]:
        with pytest.raises(InputError, match=message):
            network.fit(x, targets)
    with pytest.raises(InputError, match="features"):
        network.predict(X[:, :1])
    assert (network.predict(X) == expected_predictions).all()


@pytest.mark.parametrize("estimator_class", CLASSIFIERS)
def test_single_class_is_rejected(estimator_class):
    with pytest.raises(InputError, match="only one class"):
        estimator_class().fit(X, ["dry"] * 300)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (MLPRegressor(0), "hidden_layer_sizes"),
        (MLPRegressor((10**5, 10**5)), "limit is 2,000,000"),
        (MLPRegressor((100, 100), solver="lm"), "limit is 3,000"),
        (MLPRegressor(solver="adam"), "lbfgs"),
        (MLPRegressor(alpha=-1), "bayes"),
        (MLPRegressor(max_iter=0), "max_iter"),
        (MLPRegressor(random_state=-1), "random_state"),
        (MLPRegressor(early_stopping=True, validation_fraction=0.999), "validation set is empty"),
        (MLPRegressor(solver="backprop", learning_rate=100), "diverged"),
        (MLPClassifier(early_stopping=True), "sorted by class"),
        (RBFRegressor(selection="best"), "greedy"),
        (RBFRegressor(width=0), "width"),
        (SigmaPiRegressor(0), "order"),
        (SigmaPiRegressor(terms=[(0, 2)]), "input 2"),
        (Perceptron("oja"), "hebb"),
        (Adaline(2), "less than 2"),
    ],
    ids=str,
)
def test_invalid_parameters_are_rejected(network, message):
    with pytest.raises(InputError, match=message):
        network.fit(X, np.arange(300) // 150)


def test_too_many_products_are_rejected():
    with pytest.raises(InputError, match="limit is 5,000"):
        SigmaPiRegressor(60).fit(np.eye(60), np.arange(60))
    with pytest.raises(InputError, match="limit is 3,000"):
        SigmaPiRegressor().fit(np.eye(80), np.arange(80))
