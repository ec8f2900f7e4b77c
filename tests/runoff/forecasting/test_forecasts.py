import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seuil
from seuil import InputError, scores
from seuil.runoff.forecasting.options import MAX_LEAD
from seuil.runoff.forecasting.predictors import ForecastCases, NormalizedSeries
from seuil.runoff.forecasting.pretrained_updater import apply_updating_rules
from tests import synthetic_catchments as catchments

FLOW_COLUMNS = ["forecast", "lower", "upper"]
MODELS = [("daily", "storage"), ("daily", "narx"), ("monthly", "storage"), ("hourly", "linear")]
SHORT_ROW_COUNTS = {"daily": 450, "monthly": 40, "hourly": 1520}  # a warm-up and a little more


def assert_close(actual, expected):
    np.testing.assert_allclose(
        np.array(actual, float), np.array(expected, float), rtol=2e-3, atol=1e-5
    )


def get_short_record(get_fitted_model, step="daily", kind="storage"):
    frame, model = get_fitted_model(step, kind)
    return frame.iloc[-SHORT_ROW_COUNTS[step] :].copy(), model


@pytest.mark.parametrize("weather", ["unknown", "observed"])
@pytest.mark.parametrize(("step", "kind"), MODELS)
def test_hindcast_equals_forecast_of_same_issue_date(get_fitted_model, step, kind, weather):
    frame, model = get_short_record(get_fitted_model, step, kind)
    frame.loc[frame.index[-14:-10], "flow_mm"] = np.nan
    record = seuil.read(frame)
    hindcast = model.hindcast(record, 2, weather)
    assert (
        (hindcast.lower >= 0)
        & (hindcast.lower <= hindcast.forecast)
        & (hindcast.forecast <= hindcast.upper)
    ).all()
    for row in (-12, -6):  # in an outage, and after it
        issued = model.forecast(record, 3, issued=frame.index[row], weather=weather)
        assert_close(issued[FLOW_COLUMNS].iloc[1], hindcast.loc[frame.index[row + 2]])
        assert issued.attrs["weather"] == hindcast.attrs["weather"] == weather


@pytest.mark.parametrize("weather", ["unknown", "observed"])
@pytest.mark.parametrize(("step", "kind"), MODELS)
def test_data_after_issue_date_are_ignored(get_fitted_model, step, kind, weather):
    frame, model = get_short_record(get_fitted_model, step, kind)
    changed, issue = frame.copy(), frame.index[-10]
    changed.loc[frame.index[-9] :, ["flow_mm"] if weather == "observed" else list(frame)] *= 1.5
    changed.loc[frame.index[-8], "flow_mm"] = np.nan
    records = seuil.read(frame), seuil.read(changed)
    first, second = (model.forecast(record, 3, issue, weather, thresholds=1) for record in records)
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    first, second = (model.hindcast(record, 3, weather) for record in records)
    pd.testing.assert_frame_equal(first.iloc[:-6], second.iloc[:-6], rtol=1e-9)
    assert not first.iloc[-6:].equals(second.iloc[-6:])


@pytest.mark.parametrize("kind", ["storage", "linear", "mlp", "narx", "rbf", "sigma-pi"])
def test_every_kind_beats_simulation_and_persistence(get_fitted_model, kind):
    frame, model = get_fitted_model("daily", kind)
    record, flow = seuil.read(frame), frame.flow_mm.iloc[-1095:]
    predicted = model.hindcast(record, 1, "observed").loc[flow.index]
    simulated = model.simulate(record).simulated.loc[flow.index]
    assert scores.skill(observed=flow, simulated=predicted.forecast, reference=simulated) > 0.3
    assert scores.persistence_skill(observed=flow, forecast=predicted.forecast) > 0.3
    assert (
        0.83 < scores.coverage(observed=flow, lower=predicted.lower, upper=predicted.upper) < 0.96
    )


def test_unknown_weather_interval_is_wider_and_calibrated():
    # Coverage varies by 0.02 between records of six years, so both periods are long.
    frame = catchments.generate_daily_catchment(years=30)
    model = seuil.fit(seuil.read(frame[:"2015"]), test=None)
    record = seuil.read(frame["2015":])
    unknown, known = (model.hindcast(record, 3, weather) for weather in ("unknown", "observed"))
    flow = frame.flow_mm[unknown.index]
    assert 0.85 < scores.coverage(observed=flow, lower=unknown.lower, upper=unknown.upper) < 0.95
    assert (unknown.upper - unknown.lower).mean() > 1.5 * (known.upper - known.lower).mean()


def test_forecast_converges_to_simulation(get_fitted_model):
    frame, model = get_fitted_model()
    frame = frame.assign(flow_mm=2 * frame.flow_mm)
    record = seuil.read(frame)
    simulated = model.simulate(record).simulated
    long_range = model.forecast(record, 120, frame.index[-121], "observed").forecast
    assert long_range.iloc[0] > 1.4 * simulated.iloc[-120]
    assert_close(long_range.iloc[96:], simulated.iloc[-24:])
    frame.loc[frame.index[-120] :, "flow_mm"] = np.nan
    assert_close(model.hindcast(seuil.read(frame), 1, "observed").forecast.iloc[-120:], long_range)


def test_gauge_outage_keeps_valid_dates_and_is_reported(get_fitted_model):
    frame, model = get_short_record(get_fitted_model)
    fresh = model.forecast(seuil.read(frame), 2)
    frame.loc[frame.index[-5] :, "flow_mm"] = np.nan
    stale = model.forecast(seuil.read(frame), 2)
    assert stale.index.equals(fresh.index)
    assert stale.index[0] == frame.index[-1] + pd.Timedelta(days=1)
    assert any(f"{frame.index[-6]:%Y-%m-%d}" in str(note) for note in stale.attrs["notes"])
    ungauged = model.forecast(seuil.read(frame.drop(columns="flow_mm")), 2)
    assert any("No flow" in str(note) for note in ungauged.attrs["notes"])


def test_probabilities_match_interval_and_cumulative_bounds(get_fitted_model):
    frame, model = get_short_record(get_fitted_model)
    record = seuil.read(frame)
    lower, upper = model.forecast(record, 5)[["lower", "upper"]].iloc[-1]
    table = model.forecast(record, 5, thresholds=[lower, upper])
    for name in (f"below_{lower:.12g}", f"above_{upper:.12g}"):
        at_lead, cumulative = table[f"p_{name}"], table[f"p_any_{name}"]
        assert at_lead.iloc[-1] == pytest.approx(0.05, abs=0.005)
        assert cumulative.is_monotonic_increasing
        assert ((at_lead.cummax() <= cumulative) & (cumulative <= at_lead.cumsum() + 1e-3)).all()


def test_unit_converts_flows_and_thresholds(get_fitted_model):
    frame, model = get_short_record(get_fitted_model)
    depth = model.forecast(seuil.read(frame), 3, thresholds=0.864)
    volume = model.forecast(seuil.read(frame), 3, thresholds=1000, unit="L/s")
    assert_close(volume.forecast, depth.forecast * 1000 / 0.864)
    assert_close(volume.p_any_above_1000, depth["p_any_above_0.864"])
    assert volume.attrs["unit"] == "L/s"


@given(st.lists(st.floats(0, 300), min_size=6, max_size=6))
def test_updating_rules_do_not_amplify_floods(flows):
    observed, simulated = np.reshape(flows, (2, 3))
    series = NormalizedSeries(simulated, observed, np.zeros(3), np.zeros(3), np.empty((3, 0)))
    cases = ForecastCases(series, *np.array([[1], [1], [0]]), series.get_valid_predictors([2]))
    rules = apply_updating_rules(cases.get_issue_predictors(), cases.valid_predictors, cases.leads)
    surplus = max(observed[1] - simulated[1], 0)
    assert rules.min() >= 0
    assert rules.max() <= max(1.5 * observed[1], simulated[1:].max() + surplus) + 1e-9


def test_early_flood_peak_is_not_counted_twice(get_fitted_model):
    frame, model = get_short_record(get_fitted_model)
    frame.loc[frame.index[-2:], ["precip_mm", "temp_c"]] = [[150, 15], [0, 15]]
    peak = model.simulate(seuil.read(frame)).simulated.iloc[-1]
    frame.loc[frame.index[-2], "flow_mm"] = peak
    predicted = model.forecast(seuil.read(frame), 1, frame.index[-2], "observed")
    assert predicted.forecast.iloc[0] < 1.3 * peak


def test_intermittent_river_has_zero_forecasts():
    frame = catchments.generate_daily_catchment(years=8)
    frame["flow_mm"] = (frame.flow_mm - frame.flow_mm.quantile(0.6)).clip(lower=0)
    model = seuil.fit(seuil.read(frame.iloc[:2200]), test=None)
    predicted = model.hindcast(seuil.read(frame), 1, "observed").iloc[-700:]
    flow = frame.flow_mm[predicted.index]
    assert predicted.forecast[flow == 0].median() < 0.01 * flow.mean()
    wet = flow > 0
    assert (
        scores.coverage(observed=flow[wet], lower=predicted.lower[wet], upper=predicted.upper[wet])
        > 0.75
    )


def test_weekly_gauging_gives_finite_forecasts():
    frame = catchments.generate_daily_catchment(years=9)
    frame["flow_mm"] = frame.flow_mm.iloc[::7]
    record = seuil.read(frame, step="daily")
    table = seuil.fit(record, "linear", test=None).forecast(record, 7, thresholds=1)
    assert np.isfinite(table.drop(columns="weather")).all(axis=None)
    assert (table.upper > table.lower).all()


@pytest.mark.parametrize(("step", "kind"), [("monthly", "storage"), ("hourly", "linear")])
def test_maximum_lead(get_fitted_model, step, kind):
    frame, model = get_short_record(get_fitted_model, step, kind)
    table = model.forecast(seuil.read(frame), MAX_LEAD[model.step])
    assert len(table) == MAX_LEAD[model.step]
    assert (table.upper > table.lower).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lead": 0}, "from 1 to 366"),
        ({"lead": 367}, "from 1 to 366"),
        ({"lead": 1.5}, "must be an integer"),
        ({"issued": "soon"}, "must be a date"),
        ({"issued": "1990-01-01"}, "must be within the data"),
        ({"issued": "2008-01-01"}, "too short to warm up"),
        ({"weather": "observed"}, "the record has 0"),
        ({"thresholds": [-1]}, r"thresholds \(--threshold\) must be a number"),
        ({"thresholds": [np.nan]}, r"thresholds \(--threshold\) must be a number"),
        ({"thresholds": range(21)}, "at most 20"),
        ({"upstream": "amont.csv"}, "without upstream"),
        ({"state": 3}, "state must be a forecast state"),
    ],
)
def test_invalid_options_are_rejected(get_fitted_model, options, message):
    frame, model = get_short_record(get_fitted_model)
    with pytest.raises(InputError, match=message):
        model.forecast(seuil.read(frame), **options)


def test_hindcast_requires_warm_up(get_fitted_model):
    frame, model = get_fitted_model()
    with pytest.raises(InputError, match="there are 100 days"):
        model.hindcast(seuil.read(frame.iloc[:100]))


def test_monthly_temperature_is_unused_before_month_end(get_fitted_model):
    frame, model = get_fitted_model()
    frame, issue = frame.iloc[-800:], frame.index[-20]
    months = frame.temp_c.resample("MS").mean()
    records = [
        seuil.read(frame.drop(columns="temp_c"), temp)
        for temp in (months, months.mask(months.index == months.index[-1], -10))
    ]
    assert not records[0].frame.loc[issue].equals(records[1].frame.loc[issue])
    pd.testing.assert_frame_equal(*(model.forecast(record, 2, issue) for record in records))
    pd.testing.assert_frame_equal(*(model.hindcast(record, 1, "observed") for record in records))


def test_monthly_updater_does_not_overfit_noise():
    """With independent errors, observed flows carry no information and must cost little skill."""
    ratios = []
    for seed in range(6):
        frame = catchments.aggregate_monthly(
            catchments.generate_daily_catchment(years=30, seed=seed, noise=0.05)
        ).iloc[:-1]
        frame["flow_mm"] *= np.random.default_rng(seed).lognormal(0, 0.25, len(frame))
        record = seuil.read(frame)
        model = seuil.fit(record, test="2012:")
        flows = model.hindcast(record, 1, "observed").forecast, model.simulate(record).simulated
        forecast_error, simulation_error = (
            ((flow - frame.flow_mm)["2012":] ** 2).sum() for flow in flows
        )
        ratios.append(forecast_error / simulation_error)
    assert np.mean(ratios) < 1.1


def test_volume_mismatch_is_reported(get_fitted_model):
    frame, model = get_fitted_model()

    def get_note_keys(factor):
        record = seuil.read(frame.assign(flow_mm=factor * frame.flow_mm))
        return {note.key for note in model.forecast(record).attrs["notes"]}

    assert (
        get_note_keys(0.2) - get_note_keys(1)
        == get_note_keys(4) - get_note_keys(1)
        == {"forecasting.volume_mismatch"}
    )
