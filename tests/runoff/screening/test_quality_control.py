"""A faulty record gives the result of the same record with gaps, in every method and command."""

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import InputError
from seuil.records.quality.screening import find_suspect_values
from seuil.runoff.screening.evidence import build_model_evidence
from tests.synthetic_catchments import generate_daily_catchment, simulate_bucket_model


def find_dry_dates(frame):
    return frame.index[frame.precip_mm.rolling(7, center=True).sum() < 2]


def read_with(frame, column, dates, value, **options):
    frame = frame.copy()
    frame.loc[dates, column] = value
    return seuil.read(frame, **options)


@pytest.mark.parametrize(
    ("method", "column"),
    [
        *[(method, "precip_mm") for method in ("simulate", "sample", "forecast")],
        *[(method, "flow_mm") for method in ("series", "fill", "stats", "forecast")],
    ],
)
def test_code_is_a_gap_in_every_method(model, frame, method, column):
    date = find_dry_dates(frame)[-1]
    actual, expected = (
        getattr(model, method)(read_with(frame[:date], column, date, value))
        for value in (888, np.nan)
    )
    pd.testing.assert_frame_equal(actual, expected)
    assert [(item.date, item.value) for item in actual.attrs["screened"]] == [(date, 888)]


@pytest.mark.parametrize("value", [0, 99])
def test_forecast_lists_wrong_last_flow_or_keeps_it(model, frame, value):
    date = frame.index[-1]
    gap, screened, kept = (
        model.forecast(read_with(frame, "flow_mm", date, flow, keep_suspect=keep), 1)
        for flow, keep in ((np.nan, False), (value, False), (value, True))
    )
    assert gap.forecast.iloc[0] == screened.forecast.iloc[0] != kept.forecast.iloc[0]
    assert f"{date:%Y-%m-%d} ({value})" in " ".join(map(str, screened.attrs["notes"]))
    assert kept.attrs["screened"] == ()


def test_screening_of_a_forecast_reads_nothing_after_its_issue_date(model, frame):
    date = find_dry_dates(frame)[-5]
    faulty = read_with(frame, "flow_mm", date, 99).frame
    faulty.loc[date + pd.Timedelta(days=1), ["precip_mm", "flow_mm"]] = 200, 80
    expected = model.forecast(seuil.read(faulty[:date]), 1, weather="unknown")
    pd.testing.assert_frame_equal(model.forecast(seuil.read(faulty), 1, issued=date), expected)
    observed_weather = model.forecast(seuil.read(faulty), 1, issued=date, weather="observed")
    hindcast = model.hindcast(seuil.read(faulty), 1, "observed")
    assert hindcast.forecast[expected.index[0]] == pytest.approx(
        observed_weather.forecast.iloc[0], rel=1e-4
    )


def test_fit_screens_the_training_period_alone(frame, tmp_path):
    dates = find_dry_dates(frame["2002":"2005"])[::20]
    faulty = read_with(frame, "flow_mm", [*dates, find_dry_dates(frame)[-1]], 777.7)
    model = seuil.fit(faulty, "linear", test="2007:2009")
    expected = seuil.fit(read_with(frame, "flow_mm", dates, np.nan), "linear", test="2007:2009")
    assert model.core.model_dump_json() == expected.core.model_dump_json()
    assert [item.date for item in model.screened] == list(dates)
    assert seuil.load(model.save(tmp_path / "model.json")).screened == model.screened


def test_simulation_confirms_a_snowmelt_flood():
    frame = generate_daily_catchment(years=6, mean_temp=-1, delay=0)
    # A sudden thaw without precipitation follows a winter without melt.
    frame.loc["2004-11":"2005-03", "temp_c"] = -8
    frame.loc["2004-09":"2005-02", "precip_mm"] += 3
    frame.loc["2005-03-20":"2005-04-05", "precip_mm"] = 0
    frame.loc["2005-04-01":"2005-04-03", "temp_c"] = 40
    frame["flow_mm"] = simulate_bucket_model(frame, delay=0)
    record = seuil.read(frame)
    model = seuil.fit(record, test="2005")
    evidence = build_model_evidence(model.calibrated_model, record)
    without_simulation = evidence._replace(simulate_flow=lambda table: np.full(len(table), np.nan))
    assert find_suspect_values(record, without_simulation, is_causal=True)
    assert find_suspect_values(record, evidence, is_causal=True) == ()


@pytest.mark.parametrize("command", ["simulate", "fill", "stats", "forecast", "inspect"])
def test_command_lists_screened_value_once(model, frame, run_cli, tmp_path, command):
    date = find_dry_dates(frame)[-1]
    read_with(frame, "precip_mm", date, 888).frame.to_csv(tmp_path / "river.csv")
    inputs = [model.save(tmp_path / "model.json")] * (command != "inspect") + ["river.csv"]
    for options, count in (([], 1), (["--keep-suspect", "--force"], 0)):
        exit_code, stdout, _ = run_cli(command, *inputs, "--out", "out.csv", *options)
        assert (exit_code, stdout.count(f"{date:%Y-%m-%d} (888)")) == (0, count)


def test_report_lists_screened_value_and_forecast_names_river(frame, run_cli, tmp_path):
    date = find_dry_dates(frame)[-1]
    read_with(frame, "flow_mm", date, 888).frame.to_csv(tmp_path / "river.csv")
    stdout = run_cli("fit", "river.csv", "--model", "linear", "--title", "La <Bruche>")[1]
    run_cli("forecast", "seuil-run", "river.csv", "--lead", 1)
    report, page = (
        (tmp_path / name).read_text("utf-8")
        for name in ("seuil-run/report.html", "seuil-forecast/forecast.html")
    )
    assert all(f"{date:%Y-%m-%d} (888)" in text for text in (stdout, report, page))
    assert "Flow forecast: La &lt;Bruche&gt;" in page


@pytest.mark.parametrize("method", ["fill", "stats"])
def test_flows_of_another_river_are_rejected(model, frame, method):
    other = generate_daily_catchment(seed=5)
    with pytest.raises(InputError, match="another river"):
        getattr(model, method)(seuil.read(other))
    with pytest.raises(InputError, match="do not match the model"):
        getattr(model, method)(seuil.read(frame.assign(flow_mm=other.flow_mm)["2007":]))


def test_revised_rating_curve_is_accepted(model, frame):
    table = model.fill(seuil.read(frame.assign(flow_mm=1.1 * frame.flow_mm)))
    assert (table.flag == "observed").all()


def test_upstream_codes_are_gaps_in_fit_forecast_and_hindcast(frame):
    dates, record = find_dry_dates(frame["2002":])[[3, -1]], seuil.read(frame)
    tables = []
    for value in (np.nan, 888):
        gauge = 4 * frame.flow_mm.shift(-1).mask(frame.index.isin(dates), value / 4)
        model = seuil.fit(record, "linear", upstream={"bridge": gauge})
        forecast = model.forecast(record, 1, issued=dates[-1], upstream={"bridge": gauge})
        tables.append((forecast, model.hindcast(record, 1, "observed", {"bridge": gauge})))
    for expected, actual in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(actual, expected)
        assert [item.date for item in actual.attrs["screened"] if item.value == 888] == list(dates)
    assert "upstream gauge “bridge" in " ".join(map(str, forecast.attrs["notes"]))
    rows = seuil.read(frame[dates[-1] :][:2])
    options = {"lead": 1, "issued": rows.frame.index[-1], "upstream": {"bridge": gauge}}
    resumed = model.forecast(rows, state=forecast.attrs["state"], **options)
    full = model.forecast(record, **options)
    pd.testing.assert_frame_equal(resumed, full, rtol=1e-5)
    assert resumed.attrs["notes"] == full.attrs["notes"]
