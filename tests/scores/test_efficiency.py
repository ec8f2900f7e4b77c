"""Scores against closed-form values, and their edge cases."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seuil import InputError, scores

NAN = math.nan
FLOWS = np.array([1.0, 2, 3, 4, 10])  # mean 4, squared deviations 50, squares 130


def test_scores_of_ten_percent_overestimate():
    actual = scores.summary(observed=FLOWS, simulated=1.1 * FLOWS)
    assert actual["n"] == 5
    assert actual["nse"] == pytest.approx(1 - 1.3 / 50)
    assert actual["rmse"] == pytest.approx(math.sqrt(1.3 / 5))
    assert actual["kge_2009"] == pytest.approx(1 - math.sqrt(0.02))
    assert actual["kge_2012"] == pytest.approx(0.9)
    assert actual["r_squared"] == pytest.approx(1)
    for name in ("bias_percent", "peak_error_percent", "low_flow_error_percent"):
        assert actual[name] == pytest.approx(10)


def test_nse_on_square_roots():
    assert scores.nse_sqrt(observed=[1, 4, 9], simulated=[4, 4, 9]) == pytest.approx(0.5)


def test_missing_observation_is_omitted():
    pair = {"observed": [1, 2, NAN, 4, 10], "simulated": [1.5, 2, 3, 4, 8]}
    assert scores.kge(**pair) == pytest.approx(0.71871, abs=1e-5)
    assert scores.summary(**pair)["n"] == 4


def test_missing_simulation_is_omitted_from_denominator():
    assert scores.nse(observed=FLOWS, simulated=[1.5, 2, 3, 4, NAN]) == pytest.approx(0.95)


def test_masked_values_are_gaps():
    observed = np.ma.masked_equal([1, 2, -999, 4], -999)
    assert scores.rmse(observed=observed, simulated=[1, 2, 3, 4]) == 0


def test_log_nse_accepts_zero_flow():
    actual = scores.nse_log(observed=[0, 2, 3, 4, 10], simulated=[0.5, 2, 3, 4, 8])
    assert actual == pytest.approx(0.62147, abs=1e-5)


@pytest.mark.parametrize("version", [2009, 2012])
def test_kge_of_mean_flow(version):
    actual = scores.kge(observed=FLOWS, simulated=np.full(5, 4), version=version)
    assert actual == pytest.approx(1 - math.sqrt(2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 0.1])
def test_constant_observations_give_nan(level):
    actual = scores.summary(observed=np.full(7, level), simulated=np.arange(7))
    for name in ("nse", "nse_sqrt", "nse_log", "kge_2009", "kge_2012", "r_squared"):
        assert math.isnan(actual[name]), name


def test_peak_and_low_flow_errors_ignore_timing():
    observed = np.arange(1.0, 101)
    simulated = observed.copy()
    simulated[-1] += 19.9
    simulated[:20] /= 2
    pair = {"observed": observed, "simulated": simulated[::-1]}
    assert scores.peak_error_percent(**pair) == pytest.approx(10)
    assert scores.low_flow_error_percent(**pair) == pytest.approx(-50)


def test_coverage_includes_bounds():
    actual = scores.coverage(
        observed=[0, 2, 3, NAN, 9], lower=[0, 1, 4, 0, 1], upper=[0, 2, 5, 1, 8]
    )
    assert actual == 0.5


def test_persistence_pairs_dates_across_gap():
    observed, forecast = [1, 2, NAN, 4, 7, 5], [9, 9, 9, 5, 9, 5]
    assert scores.persistence_skill(observed=observed, forecast=forecast, lead=2) == 1 - 1 / 5


def test_persistence_forecast_has_zero_skill():
    observed = pd.Series(FLOWS)
    assert scores.persistence_skill(observed=observed, forecast=observed.shift(1)) == 0


@given(st.integers(0, 1000), st.floats(1e-6, 1e6))
def test_scores_do_not_depend_on_unit(seed, factor):
    observed, simulated = np.random.default_rng(seed).lognormal(size=(2, 50))
    observed[:5] = 0
    original = scores.summary(observed=observed, simulated=simulated)
    scaled = scores.summary(observed=factor * observed, simulated=factor * simulated)
    assert scaled == pytest.approx(original | {"rmse": factor * original["rmse"]})
    assert original["r_squared"] == pytest.approx(np.corrcoef(observed, simulated)[0, 1] ** 2)
    assert original["nse"] <= original["r_squared"]


@pytest.mark.parametrize(
    ("observed", "simulated", "message"),
    [
        ([1, NAN, 3], [NAN, 2, 3], "got 1 of 3"),
        ([], [], "2 time steps or more"),
        ([1, 2, 3], [1, 2], "same length"),
        (FLOWS, FLOWS[:, None], "same length"),
        ([1, 2], [1, math.inf], "simulated contains an infinite"),
        (["a", "b"], [1, 2], "must contain numbers"),
        (pd.Series([1, 2], [0, 1]), pd.Series([1, 2], [1, 2]), "different dates"),
    ],
)
def test_invalid_series_are_rejected(observed, simulated, message):
    with pytest.raises(InputError, match=message):
        scores.nse(observed=observed, simulated=simulated)


def test_invalid_arguments_are_rejected():
    with pytest.raises(TypeError):
        scores.nse(FLOWS, FLOWS)
    with pytest.raises(InputError, match="2009 or 2012"):
        scores.kge(observed=FLOWS, simulated=FLOWS, version=2021)
    with pytest.raises(InputError, match="at least 1"):
        scores.persistence_skill(observed=FLOWS, forecast=FLOWS, lead=0)
