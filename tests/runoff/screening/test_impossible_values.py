"""An isolated impossible value is a listed gap, in a record and in a weather forecast."""

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import InputError
from seuil.records.quality.screening import screen_record

DATES = pd.date_range("2020-01-01", periods=72, name="date")


def create_table(column, value, base=10.0, dates=DATES):
    table = pd.DataFrame({column: base + np.arange(len(dates)) % 5}, dates)
    table.iloc[30] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "date", "value"),
    [
        (create_table("temp_c", 93.5), {}, "2020-01-31", 93.5),
        (create_table("precip_mm", -3), {}, "2020-01-31", -3),
        (create_table("precip_mm", -3), {"step": "monthly"}, "2020-01-01", -3),
        (
            create_table("temp_c", 93.5, dates=pd.date_range("2020", periods=72, freq="h")),
            {"step": "daily"},
            "2020-01-02",
            93.5,
        ),
        (create_table("Tmax (°C)", 93.5).assign(**{"Tmin (°C)": 2.0}), {}, "2020-01-31", 93.5),
        (
            create_table("north", -3).assign(south=20.0),
            {"gauges": ["north", "south"], "weights": [1, 1], "rain_unit": "mm"},
            "2020-01-31",
            -3,
        ),
    ],
)
def test_isolated_value_is_screened_even_in_a_sum_or_a_mean(table, options, date, value):
    record = screen_record(seuil.read(table, **options))
    assert [(item.date, item.value) for item in record.screened] == [(pd.Timestamp(date), value)]
    assert record.frame.loc[date].isna().all()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (create_table("temp_c", 283, base=280), {}, "--temp-unit"),
        (create_table("temp_c", 61, base=54), {}, "--temp-unit"),
        (create_table("precip_mm", -1, base=-1), {}, "--dry -1"),
        (create_table("precip_mm", -3), {"keep_suspect": True}, "--missing -3"),
    ],
)
def test_wrong_unit_frequent_code_and_kept_negative_rain_are_errors(table, options, message):
    with pytest.raises(InputError, match=message):
        seuil.read(table, **options)


def test_inspect_writes_the_screened_table(run_cli, tmp_path):
    create_table("precip_mm", -3).to_csv(tmp_path / "rain.csv")
    exit_code, output, _ = run_cli("inspect", "rain.csv", "--out", "clean.csv")
    assert exit_code == 0
    assert "2020-01-31 (-3)" in " ".join(output.split())
    assert "rounding" not in output
    assert pd.read_csv("clean.csv").precip_mm.isna().tolist() == [i == 30 for i in range(72)]


@pytest.mark.parametrize("has_members", [False, True])
@pytest.mark.parametrize(
    ("column", "value"), [("precip_mm", 888), ("precip_mm", -3), ("temp_c", 93.5), ("pet_mm", 99)]
)
def test_wrong_value_of_a_weather_forecast_is_a_gap(model, frame, column, value, has_members):
    record, date = seuil.read(frame[-400:-5]), frame.index[-4]

    def issue_forecast(cell, record=record):
        weather = frame[-5:].drop(columns="flow_mm")
        weather.loc[date, column] = cell
        if has_members:
            weather = pd.concat(
                [weather.assign(member=1), frame[-5:][weather.columns].assign(member=2)]
            )
        return model.forecast(record, 5, weather=weather)

    actual = issue_forecast(value)
    pd.testing.assert_frame_equal(actual, issue_forecast(np.nan))
    assert [(item.date, item.value) for item in actual.attrs["screened"]] == [(date, value)]
    assert f"{date:%Y-%m-%d} ({value})" in " ".join(map(str, actual.attrs["notes"]))
    if value == 888:
        kept = issue_forecast(value, seuil.read(record, keep_suspect=True))
        assert kept.forecast.max() > 5 * actual.forecast.max()


@pytest.mark.parametrize("method", ["fill", "stats"])
def test_keep_suspect_accepts_flows_of_any_magnitude(model, frame, method):
    table = frame[-800:].assign(flow_mm=30 * frame.flow_mm[-800:-10])
    with pytest.raises(InputError, match="--flow-unit"):
        getattr(model, method)(seuil.read(table))
    assert getattr(model, method)(seuil.read(table, keep_suspect=True)).attrs["screened"] == ()


def test_weather_forecast_of_codes_alone_is_rejected_with_their_dates(model, frame):
    weather = frame[-2:].drop(columns="flow_mm").assign(precip_mm=888)
    with pytest.raises(InputError, match=rf"{frame.index[-1]:%Y-%m-%d} \(888\)"):
        model.forecast(seuil.read(frame[-400:-2]), 2, weather=weather)


def test_forecast_command_resumes_from_a_row_without_precipitation(model, frame, run_cli, tmp_path):
    model.save(tmp_path / "model.json")
    model.forecast(seuil.read(frame[-400:-1])).attrs["state"].save(tmp_path / "state.json")
    frame[-1:].assign(precip_mm=-999).to_csv(tmp_path / "today.csv")
    assert run_cli("forecast", "model.json", "today.csv", "--state", "state.json")[0] == 0
    expected = model.forecast(seuil.read(frame[-400:].assign(precip_mm=frame.precip_mm[:-1])))
    actual = pd.read_csv("seuil-forecast/forecast.csv")
    np.testing.assert_allclose(actual.forecast, expected.forecast, rtol=1e-3)
