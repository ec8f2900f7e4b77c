"""The weights and time shifts of several rain gauges, on a river whose true rainfall is known."""

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil.hydrology.rain_merging import shift_sources
from tests.synthetic_catchments import (
    aggregate_monthly,
    compute_nse,
    generate_daily_catchment,
    generate_forcing,
    generate_hourly_catchment,
)

GAUGES = ["Near", "Late", "Noisy", "Elsewhere"]


def read_gauges(table, gauges=GAUGES, **options):
    return seuil.read(table, gauges=gauges, rain_unit="mm", latitude=48, **options)


def fit_quickly(record):
    return seuil.fit(record, test="2006:2007", members=4)


@pytest.fixture(scope="module")
def table():
    frame, rng = generate_daily_catchment(8, noise=0, delay=0), np.random.default_rng(3)
    rain = frame.pop("precip_mm")
    near, late, noisy = (rain * rng.lognormal(-(s**2) / 2, s, len(rain)) for s in (0.2, 0.2, 0.8))
    elsewhere = generate_forcing(8, seed=7)["precip_mm"]
    return frame.assign(Near=near, Late=late.shift(1), Noisy=noisy, Elsewhere=elsewhere).round(3)


@pytest.fixture(scope="module")
def merging_model(table):
    return fit_quickly(read_gauges(table))


def test_fit_recovers_the_weights_and_shifts(merging_model):
    weights, shifts = merging_model.rain_sources.T.loc[["weight", "shift"]].to_dict("records")
    assert weights["Elsewhere"] == 0
    assert weights["Noisy"] < 0.15
    assert min(weights["Near"], weights["Late"]) > 0.3
    assert shifts["Late"] == pytest.approx(-1, abs=0.15)
    assert shifts["Near"] == pytest.approx(0, abs=0.15)
    notes = [note.translate() for note in merging_model.notes]
    assert any("Late" in note and "advanced" in note for note in notes)
    assert any("Elsewhere is ignored" in note for note in notes)


def test_calibrated_mean_beats_the_plain_mean(table, merging_model):
    plain_record = read_gauges(table, weights=[1] * 4)
    plain_model, flow = fit_quickly(plain_record), table["flow_mm"]["2006":]
    assert plain_model.rain_sources is None
    assert "rain_merger" not in plain_model.to_json()
    plain, merged = (
        1 - compute_nse(flow, model.simulate(record)["simulated"]["2006":])
        for model, record in [(plain_model, plain_record), (merging_model, read_gauges(table))]
    )
    assert merged < plain / 2


def test_test_period_does_not_reach_the_model(table, merging_model):
    changed = table.copy()
    changed.loc["2006":, [*GAUGES, "flow_mm"]] *= [3, 5, 0, 2, 2]
    assert fit_quickly(read_gauges(changed)) == merging_model


def test_saved_model_and_reread_record_give_the_same_flows(table, merging_model, tmp_path):
    loaded = seuil.load(merging_model.save(tmp_path / "model.json"))
    record = seuil.read(read_gauges(table, GAUGES[::-1]), area_km2=100)
    assert loaded.simulate(record).equals(merging_model.simulate(read_gauges(table)))


@pytest.mark.parametrize("value", [np.nan, 9999.0])
def test_gap_or_error_code_of_one_gauge_is_estimated_from_the_others(table, merging_model, value):
    changed = table.copy()
    changed.loc["2007-03-01" : "2007-09-01" if np.isnan(value) else "2007-03-01", "Near"] = value
    series = merging_model.series(read_gauges(changed)).loc["2007"]
    assert not series["bridged"].any()
    assert compute_nse(series["observed"], series["simulated"]) > 0.9


def test_ignored_gauge_does_not_fill_a_gap_of_the_others(table, merging_model):
    changed = table.copy()
    changed.loc["2007-03", GAUGES[:3]] = np.nan
    assert merging_model.series(read_gauges(changed))["bridged"]["2007-03-01":"2007-03-30"].all()


def test_gauge_that_opens_after_the_training_period_replaces_a_closed_one(table):
    changed = table.assign(
        Near=table["Near"][:"2006-06"], Late=table["Near"]["2006-03":], Noisy=2.0
    )
    model = seuil.fit(read_gauges(changed, GAUGES[:3]), "linear", test="2006:2007")
    simulated, expected = (
        model.simulate(record)["simulated"]
        for record in (read_gauges(changed, GAUGES[:3]), read_gauges(table, ["Near"]))
    )
    np.testing.assert_allclose(simulated, expected, rtol=0.01, atol=0.01)


def test_forecast_reads_no_rain_after_its_issue_date(table, merging_model):
    issued, changed = "2007-03-10", table.copy()
    changed.loc["2007-03-11":, GAUGES] += 20
    expected = merging_model.forecast(read_gauges(table[:issued]), lead=2)
    assert merging_model.forecast(read_gauges(changed), lead=2, issued=issued).equals(expected)
    hindcast = merging_model.hindcast(read_gauges(changed["2005":"2007-03"]), lead=2)
    same_start = merging_model.forecast(read_gauges(table["2005":issued]), lead=2)
    assert hindcast["forecast"]["2007-03-12"] == pytest.approx(same_start["forecast"].iloc[1], 1e-4)
    state = merging_model.forecast(read_gauges(table[:"2007-03-05"])).attrs["state"]
    resumed = merging_model.forecast(read_gauges(table["2007-03-06":issued]), lead=2, state=state)
    np.testing.assert_allclose(resumed["forecast"], expected["forecast"], rtol=1e-4)


def test_unknown_gauges_keep_their_plain_mean(table, merging_model):
    record = read_gauges(table.rename(columns={"Near": "New"}), ["New", "Noisy"])
    with pytest.warns(UserWarning, match="plain mean"):
        simulation = merging_model.simulate(record)
    assert simulation.equals(merging_model.simulate(seuil.read(record.frame)))


def test_hourly_gauge_in_another_time_zone_is_aligned():
    frame = generate_hourly_catchment()
    rain = frame.pop("precip_mm")
    record = read_gauges(frame.assign(A=rain, B=rain.shift(5)), ["A", "B"])
    shifts = seuil.fit(record, "linear", test=None).rain_sources["shift"]
    assert shifts["A"] - shifts["B"] == pytest.approx(5, abs=0.5)


def test_monthly_gauges_are_weighted_without_a_shift_or_an_area(table):
    monthly = aggregate_monthly(table)
    monthly["flow_m3s"] = monthly.pop("flow_mm") / monthly.index.days_in_month
    sources = seuil.fit(read_gauges(monthly), "linear", test=None).rain_sources
    assert not sources["shift"].any()
    assert sources["weight"].idxmin() == "Elsewhere"


def test_shift_is_exact_for_a_parabola():
    times, shifts = np.arange(20.0)[:, None], np.array([-1.7, -0.4, 0, 0.5, 2])
    shifted = shift_sources((times**2).repeat(5, axis=1), shifts)
    np.testing.assert_allclose(shifted[3:-3], ((times - shifts) ** 2)[3:-3])


def test_fit_command_reports_the_weights(table, run_cli, tmp_path):
    table.to_csv("river.csv")
    options = "--gauges", ",".join(GAUGES), "--rain-unit", "mm"
    assert run_cli("fit", "river.csv", *options, "--model", "linear", "--out", "run")[0] == 0
    assert "Rain gauge Late has a calibrated weight" in (tmp_path / "run/report.html").read_text()
    assert run_cli("simulate", "run", "river.csv", *options, "--out", "flow.csv")[0] == 0
    expected = seuil.load("run").simulate(read_gauges(table))["simulated"]
    np.testing.assert_allclose(pd.read_csv("flow.csv")["simulated"], expected, rtol=1e-2, atol=1e-3)
