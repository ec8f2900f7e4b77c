import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from seuil.hydrology.annual_extremes import FlowEnsemble
from seuil.hydrology.design_statistics import FrequencyAnalysis
from seuil.hydrology.flow_duration import compute_duration_curve


def build_ensemble(series, step_days=1.0):
    values = series.to_numpy(float)
    return FlowEnsemble(
        series.index, np.full(len(series), step_days), np.isfinite(values), values[:, None]
    )


def create_constant_flow(first="2001-01-01", last="2003-12-31", freq="D"):
    return pd.Series(10.0, pd.date_range(first, last, freq=freq))


def test_annual_extremes_match_known_values():
    series = create_constant_flow()
    series["2001-08-01":"2001-08-05"], series["2002-02-01":"2002-02-28"] = 0, 4
    series["2001-11-03"], series["2002-03-09"], series["2003-12-01"] = 50, 30, 70
    actual = build_ensemble(series)
    assert actual.compute_annual_maxima(1)[:, 0].tolist() == [50, 30, 70]
    # The hydrological year 2001-02 has two floods, and 2003-04 is incomplete.
    assert actual.compute_annual_maxima(10)[:, 0].tolist() == [50, 10]
    assert actual.compute_annual_minima(1, 10)[:, 0] == pytest.approx([5, 4, 10])
    assert actual.compute_annual_minima(1, 7)[:, 0] == pytest.approx([20 / 7, 4, 10])
    assert actual.compute_monthly_minima(1)[:, 0] == pytest.approx([260 / 31, 4, 10])


def test_gap_is_not_a_low_flow_and_long_gap_drops_year():
    series = create_constant_flow()
    series["2001-06-01":"2001-06-15"] = series["2002-06-01":"2002-06-25"] = np.nan
    assert build_ensemble(series).compute_annual_minima(1, 10)[:, 0].tolist() == [10, 10]
    assert build_ensemble(series).compute_monthly_minima(1)[:, 0].tolist() == [10, 10]


def test_floods_use_hourly_flows():
    series = create_constant_flow(last="2002-12-31 23:00", freq="h")
    series["2001-05-05 07:00"], series["2002-09-01 03:00"] = 250, 130
    actual = FrequencyAnalysis(1, 1, flows_are_totals=False).estimate_statistics(
        [build_ensemble(series, 1 / 24)], 0, default_rng(0)
    )
    assert actual["mean_yearly_max"].values == pytest.approx(190)
    assert build_ensemble(series, 1 / 24).aggregate_daily().compute_annual_maxima(1)[
        :, 0
    ] == pytest.approx([20, 15])


def test_missing_summers_do_not_bias_mean():
    series = create_constant_flow()
    series[series.index.month.isin([6, 7, 8])] = 1
    expected = series.mean()
    series["2001-06":"2001-08"] = series["2002-06":"2002-08"] = np.nan
    actual = FrequencyAnalysis(1, 1, flows_are_totals=False).estimate_statistics(
        [build_ensemble(series)], 0, default_rng(0)
    )
    assert actual["mean"].values == pytest.approx(expected)


@given(st.lists(st.floats(0, 1e4), min_size=2, max_size=60))
def test_equal_weights_match_numpy_mean_and_quantiles(values):
    exceedance = np.array([0.01, 0.5, 0.9])
    actual = compute_duration_curve(np.sort(values), np.ones(len(values)), exceedance)
    assert actual == pytest.approx(
        [np.mean(values), *np.quantile(values, 1 - exceedance)], abs=1e-8
    )


def test_interval_of_mean_has_nominal_coverage_with_few_years():
    generator, dates, is_covered = default_rng(1), pd.date_range("2001", periods=72, freq="MS"), []
    for _ in range(150):
        values = generator.normal(10, 1.5, 6).repeat(12)[:, None]
        actual = FlowEnsemble(dates, dates.days_in_month.to_numpy(float), np.ones(72, bool), values)
        draws = (
            FrequencyAnalysis(1, 1, flows_are_totals=True)
            .estimate_statistics([actual], 60, generator)["mean"]
            .draws
        )
        is_covered.append(np.quantile(draws, 0.05) <= 10 <= np.quantile(draws, 0.95))
    assert 0.8 <= np.mean(is_covered) <= 0.97
