import numpy as np
import pytest
from scipy.signal import lfilter

from seuil import InputError
from seuil.networks import NARXRegressor, load

GENERATOR = np.random.default_rng(0)
X, TRUTH = GENERATOR.normal(size=(1500, 1)), np.zeros(1500)
for t in range(2, 1500):
    TRUTH[t] = 0.9 * TRUTH[t - 1] + np.tanh(X[t - 2, 0])
TRUTH += 20
NOISY = TRUTH + GENERATOR.normal(0, 0.7, 1500)


def compute_test_rmse(predicted):
    return np.sqrt(np.nanmean((predicted - TRUTH)[1000:] ** 2))


def fit_narx(x=X, y=NOISY, **options):
    return NARXRegressor([2], [1], 3, **options).fit(x[:1000], y[:1000])


def test_closed_loop_training_is_robust_to_measurement_noise():
    assert compute_test_rmse(fit_narx().predict(X)) < 0.2
    assert compute_test_rmse(fit_narx(mode="directed").predict(X)) > 0.4


def test_directed_network_forecasts_one_step():
    network = fit_narx(y=TRUTH, mode="directed")
    forecasts = network.predict(X, TRUTH)
    assert np.isnan(forecasts).nonzero()[0].tolist() == [0, 1]
    assert compute_test_rmse(forecasts) < 0.01
    assert network.score(X, TRUTH) > 0.999


def test_forecast_does_not_use_future_observations():
    network, is_later = fit_narx(mode="directed"), np.arange(1500) >= 1200
    original, perturbed = network.predict(X, NOISY), network.predict(X, NOISY + is_later)
    assert (original != perturbed)[2:].argmax() + 2 == 1201


def test_missing_values_are_skipped():
    x, y = X.copy(), NOISY.copy()
    x[[300, 1100]], y[:5], y[400:600] = np.nan, np.nan, np.nan
    simulated = fit_narx(x, y).predict(x)
    assert np.isnan(simulated).nonzero()[0].tolist() == [302, 1102]
    assert compute_test_rmse(simulated) < 0.2


def test_simulator_trains_on_every_third_observation():
    assert (
        compute_test_rmse(fit_narx(y=np.where(np.arange(1500) % 3, np.nan, TRUTH)).predict(X))
        < 0.05
    )


def test_prediction_resumes_from_past():
    network = NARXRegressor(2, 3, 3, max_iter=3).fit(X, np.c_[NOISY, TRUTH])
    full_run = network.predict(X)
    assert network.predict(X[50:], past=(X[:50], full_run[:50])) == pytest.approx(full_run[50:])
    forecasts = network.predict(X[50:], full_run[50:], past=(X[:50], full_run[:50]))
    assert forecasts == pytest.approx(full_run[50:])
    with pytest.raises(InputError, match="past needs 3 steps"):
        network.predict(X, past=(X[:2], full_run[:2]))


def test_autoregression_without_exogenous_inputs():
    wave = np.sin(np.arange(300) / 3)
    network = NARXRegressor([], 2, (), mode="directed").fit(X[:200], wave[:200])
    assert network.predict(X[200:300], past=(X[:200], wave[:200])) == pytest.approx(
        wave[200:], abs=1e-3
    )


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"output_delays": [0]}, TRUTH, "at least 1"),
        ({"input_delays": 10**12}, TRUTH, "limit is 10,000"),
        ({"input_delays": [2000]}, TRUTH, "longer series"),
        ({"input_delays": [], "output_delays": []}, TRUTH, "no input"),
        ({"mode": "open"}, TRUTH, "non-directed"),
        ({}, TRUTH[1:], "1500 steps"),
        ({}, TRUTH * np.nan, "only missing values"),
        ({}, TRUTH * np.inf, "infinite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_arguments_are_rejected(options, y, message):
    with pytest.raises(InputError, match=message):
        NARXRegressor(**options).fit(X, y)


def compute_finite_differences(function, point):
    steps = 1e-6 * np.eye(len(point))
    return np.stack([(function(point + h) - function(point - h)) / 2e-6 for h in steps], axis=-1)


@pytest.mark.parametrize("observed", [None, NOISY])
def test_regressor_derivatives_match_finite_differences(observed):
    network = fit_narx(3 * X)
    y = None if observed is None else observed[5:6]

    def predict_step(regressors):
        past_x, past_y = 3 * X[:5].copy(), NOISY[:5].copy()
        past_x[-2], past_y[-1] = regressors
        return network.predict(3 * X[5:6], y, past=(past_x, past_y))

    derivatives = network.predict(
        3 * X[5:6], y, past=(3 * X[:5], NOISY[:5]), return_derivatives=True
    )[1]
    assert derivatives == pytest.approx(
        compute_finite_differences(predict_step, np.array([3 * X[3, 0], NOISY[4]])), abs=1e-6
    )


@pytest.mark.parametrize("mode", ["directed", "non-directed"])
def test_prediction_errors_propagate_weight_covariance(mode):
    x, y = X[:200].copy(), np.c_[NOISY, 5 * TRUTH][:200]
    x[50] = np.nan
    network = fit_narx(x, y, mode=mode, max_iter=10)
    analysis, observed = network.analyse(x, y), y if mode == "directed" else None
    standard_errors = analysis.prediction_errors(x, observed)

    def predict_with_weights(weights):
        network.weights_ = weights
        return network.predict(x, observed)

    derivatives = compute_finite_differences(predict_with_weights, network.weights_)
    expected = np.sqrt(np.sum(derivatives @ analysis.covariance * derivatives, axis=-1))
    assert standard_errors == pytest.approx(expected, rel=1e-4, nan_ok=True)


def test_simulator_estimates_noise_and_prediction_errors():
    network = fit_narx()
    analysis = network.analyse(X[:1000], NOISY[:1000])
    assert analysis.noise == pytest.approx([0.7], rel=0.05)
    assert analysis.effective_weights == pytest.approx(network.effective_weights_, rel=1e-3)
    standardized_errors = (network.predict(X) - TRUTH) / analysis.prediction_errors(X)
    assert 0.5 < np.sqrt(np.mean(standardized_errors[1000:] ** 2)) < 2


def test_too_many_delays_are_rejected():
    with pytest.raises(InputError, match="limit is 1,000"):
        NARXRegressor(1000, mode="directed").fit(X, NOISY)


def test_default_delays_find_the_order_of_a_resonant_system():
    y = lfilter([0, 1, 0.5], [1, -1.6, 0.9], np.tanh(X[:, 0]))
    network = NARXRegressor().fit(X[:600], y[:600])
    assert {1, 2} <= set(network.input_delays_) & set(network.output_delays_)
    assert network.score(X[100:], y[100:]) > 0.97


def test_default_delays_find_a_dead_time_through_an_even_function():
    y = lfilter([0] * 17 + [1], [1, -0.7], X[:, 0] ** 2) + NOISY - TRUTH
    network = NARXRegressor(hidden_layer_sizes=4).fit(X[:500], y[:500])
    assert 17 in network.input_delays_
    assert len(network.input_delays_) <= 5


@pytest.mark.parametrize("mode", ["directed", "non-directed"])
def test_intervals_cover_a_system_with_process_noise(mode, tmp_path):
    generator = np.random.default_rng(1)
    x = generator.normal(size=(9000, 1))
    y = lfilter([1], [1, -0.9], np.tanh(x[:, 0]) + generator.normal(0, 0.3, 9000))
    past, new_x, new_y = (x[:2000], y[:2000]), x[2000:], y[2000:]
    network = NARXRegressor(0, 1, 2, mode=mode).fit(*past)
    network, analysis = load(network.save(tmp_path / "narx.json")), network.analyse(*past)
    for observed in None, new_y:
        mean, std = network.predict(new_x, observed, past=past, return_std=True)
        errors = analysis.prediction_errors(new_x, observed, past=past, with_noise=True)
        for half_width in 1.96 * std, 1.96 * errors:
            assert 0.92 < np.mean(np.abs(mean - new_y) < half_width) < 0.98
    # The innovations accumulate from 0.3 to 0.3 / sqrt(1 - 0.9²); an unknown state adds to them.
    std = network.predict(new_x, past=past, return_std=True)[1]
    assert std[[0, -1]] == pytest.approx([0.3, 0.69], rel=0.25)
    assert network.predict(new_x, return_std=True)[1][0] == pytest.approx(y.std(), rel=0.25)


def test_standard_errors_of_autocorrelated_noise_match_repeated_experiments():
    x = lfilter([1], [1, -0.8], X[:400], axis=0)
    ys = x[:, 0] + lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(25, 400)))
    networks = [NARXRegressor(0, [], (), mode="directed").fit(x, y) for y in ys]
    errors = [n.analyse(x, y).prediction_errors([[3.0]]) for n, y in zip(networks, ys, strict=True)]
    assert np.mean(errors) == pytest.approx(
        np.std([n.predict([[3.0]]) for n in networks]), rel=0.25
    )
