"""Date formats, time steps, duplicates, merging of sources, rain gauges and weather forecasts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seuil
from seuil.readers import read_forecasts
from seuil.records.units import convert_flow


def create_series(name, start, values, freq="D"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=freq), float, name)


def build_csv(dates, date_format):
    return "date,rain_mm\n" + "".join(f"{day:{date_format}},{k}\n" for k, day in enumerate(dates))


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y"])
def test_date_order_is_inferred_from_regularity_and_reported(
    read_content, get_messages, date_format
):
    months = pd.date_range("1970", periods=30, freq="MS").delete(7)
    record = read_content(build_csv(months, date_format))
    assert record.frame.dropna().index.equals(months)
    assert f"{'day' if date_format[1] == 'd' else 'month'} first" in get_messages(record)


def test_ambiguous_dates(read_content, get_read_error):
    text = build_csv(pd.date_range("2020", periods=12), "%d/%m/%Y")
    assert "line 3" in get_read_error(text)
    assert "--date-order dmy" in get_read_error(text)
    assert read_content(text, date_order="dmy").step == "daily"
    assert read_content(text, date_order="mdy").step == "monthly"
    assert read_content(text.replace("date", "date (jj/mm/aaaa)")).step == "daily"


def test_date_order_is_inferred_from_hours(read_content):
    hours = pd.date_range("2020", periods=72, freq="h")
    assert read_content(build_csv(hours, "%m/%d/%Y %H:%M")).frame.index.equals(hours)


def test_one_invalid_date_does_not_decide_the_order(get_read_error):
    text = build_csv(pd.date_range("1970", periods=60, freq="MS"), "%d/%m/%Y")
    assert "'01/13/1972' does not exist" in get_read_error(text.replace("01/03/1972", "01/13/1972"))


def test_dates_partly_swapped_by_a_spreadsheet(get_read_error):
    days = pd.date_range("2021", periods=365)
    rows = [
        [f"{d:%d/%m/%Y}" if d.day > 12 else d.replace(month=d.day, day=d.month), 1] for d in days
    ]
    assert "appear to be swapped" in get_read_error({"A": [["date", "rain_mm"], *rows]})


@pytest.mark.parametrize(
    "date_format", ["%Y-%m", "%m/%Y", "%Y%m", "%b-%y", "%B %Y", "%Y-%m-15", "%Y.%m"]
)
def test_month_formats(read_content, date_format):
    months = pd.date_range("1999-09", periods=6, freq="MS")
    assert read_content(build_csv(months, date_format)).frame.index.equals(months)


def test_months_stamped_at_their_end_use_their_own_length():
    record = seuil.read(create_series("rain (mm/day)", "2020-01-31", [1, 1, 1], "ME"))
    assert record.frame["precip_mm"].to_dict() == {
        pd.Timestamp(2020, month, 1): days for month, days in ((1, 31), (2, 29), (3, 31))
    }


@pytest.mark.parametrize(
    "rows",
    [
        "date,rain_mm\n31/12/2019 23:00,1\n31/12/2019 24:00,2\n01/01/2020 01:00,3",
        "date,rain_mm\n12/31/2019 11:00 PM,1\n1/1/2020 12:00 AM,2\n1/1/2020 1:00 AM,3",
        "date,rain_mm\n2019123123,1\n2020010100,2\n2020010101,3",
        "date,rain_mm\n43830.95833,1\n43831,2\n43831.04167,3",
        "date;heure;rain_mm\n31/12/2019;23h;1\n01/01/2020;0h00;2\n01/01/2020;01:00:00;3",
        "year,month,day,hour,rain_mm\n2019,12,31,23,1\n2020,1,1,0,2\n2020,1,1,1,3",
        "date,rain_mm\n2020-01-01T04:30+05:30,1\n2019-12-31T19:00-0500,2\n2020-01-01T01:00Z,3",
    ],
)
def test_hour_formats(read_content, rows):
    index = read_content(rows).frame.index
    assert index.equals(pd.date_range("2019-12-31 23:00", periods=3, freq="h"))


def test_daylight_saving(read_content, get_read_error):
    hours = pd.date_range("2020-10-24", periods=72, freq="h", tz="UTC")
    local = hours.tz_convert("Europe/Paris")
    record = read_content(build_csv(local, "%Y-%m-%dT%H:%M%z"))
    assert record.frame.index.equals(hours.tz_localize(None))
    assert record.frame["precip_mm"].tolist() == list(range(72))
    assert "daylight saving time ended" in get_read_error(build_csv(local, "%Y-%m-%d %H:%M"))
    days = pd.date_range("2020-10-24", periods=4, tz="Europe/Paris")
    assert read_content(build_csv(days, "%Y-%m-%dT%H:%M%z")).frame.index.equals(
        days.tz_localize(None)
    )


def test_step_of_a_single_row(read_content):
    text = "date,rain_mm\n2020-03-01,4\n"
    assert read_content(text).step == "daily"
    for step in ("hourly", "daily", "monthly"):
        assert read_content(text, step=step).step == read_content(text, step_hint=step).step == step
    assert read_content(text + "2020-03-02,1\n", step_hint="monthly").step == "daily"
    assert read_content("date,rain_mm\n2020-03-09,4\n", step_hint="monthly").step == "daily"


def test_unsupported_steps_require_an_option(read_content, get_read_error):
    for freq in ("7D", "10D", "YS"):
        text = build_csv(pd.date_range("2020", periods=9, freq=freq), "%Y-%m-%d")
        assert "--step daily" in get_read_error(text)
        assert read_content(text, step="daily").frame["precip_mm"].count() == 9
    assert "--step monthly" in get_read_error(
        build_csv(pd.date_range("2020", periods=9, freq="QS"), "%Y-%m")
    )
    mixed = pd.date_range("2019", periods=12, freq="MS").append(pd.date_range("2020", periods=99))
    assert "a month apart" in get_read_error(build_csv(mixed, "%Y-%m-%d"))


def test_daily_readings_at_varying_hours(read_content):
    times = pd.date_range("2020", periods=4) + pd.to_timedelta([8, 7, 9, 6], "h")
    assert read_content(build_csv(times, "%Y-%m-%d %H:%M")).frame["precip_mm"].tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_short_steps_are_aggregated():
    rain = seuil.read(create_series("rain_mm", "2020", [1] * 9, "15min")).frame["precip_mm"]
    assert_allclose(rain, [4, 4, np.nan])
    flow = seuil.read(create_series("flow_m3s", "2020", [1, 2, 3, 6], "6h"))
    assert (flow.step, flow.flow.tolist()) == ("daily", [3])


def test_irregular_readings_are_time_averaged_on_request(read_content, get_read_error):
    text = "date,flow_m3s\n2020-01-01 00:00,0\n2020-01-01 00:07,0\n2020-01-01 12:00,0\n"
    text += "2020-01-01 18:00,8\n2020-01-02 06:00,4\n2020-01-05 03:11,8\n"
    assert "--step daily" in get_read_error(text)
    assert_allclose(read_content(text, step="daily").flow, [3, 4.25] + [np.nan] * 3)


@pytest.mark.parametrize("step", ["hourly", "daily"])
def test_time_averages_are_causal(step):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1, 300, 99).cumsum(), "min")
    flow = pd.Series(rng.random(99), times, name="flow_m3s")
    before = seuil.read(flow, step=step).flow
    for cutoff in before.index[2:9]:
        after = seuil.read(flow.where(times < cutoff, 50), step=step).flow
        assert after[:cutoff][:-1].equals(before[:cutoff][:-1])


def test_an_incomplete_month_is_missing_and_volume_is_conserved(get_messages):
    rng = np.random.default_rng(0)
    rain = create_series("precip_mm", "2020-01-01", rng.random(130))
    flow = create_series("flow_m3s", "2020-01-01", rng.random(130))
    rain.iloc[3] = np.nan
    record = seuil.read(rain, flow.drop(flow.index[100]), step="monthly")
    assert record.frame.isna().to_numpy().T.tolist() == [[1, 0, 0, 0, 1], [0, 0, 0, 1, 1]]
    assert_allclose(record.frame["precip_mm"].sum(), rain["2020-02":"2020-04"].sum())
    assert_allclose(record.flow[:3] @ [31, 29, 31], flow[:"2020-03"].sum())
    assert "incomplete time steps, treated as missing: 2" in get_messages(record)


def test_the_coarser_of_rain_and_flow_sets_the_step():
    rain, flow = (
        create_series("rain_mm", "2020", [1] * 60),
        create_series("flow_mm", "2020", [5, 6], "MS"),
    )
    assert seuil.read(rain, flow).frame.to_numpy().tolist() == [[31, 5], [29, 6]]
    with pytest.raises(seuil.InputError, match="cannot be split into days"):
        seuil.read(rain, flow, step="daily")


def test_monthly_temperature_and_pet_are_disaggregated():
    rain = create_series("rain_mm", "2020", [1] * 60)
    monthly = (
        create_series("pet_mm", "2020", [31, 58], "MS"),
        create_series("temp_c", "2020", [3, 5], "MS"),
    )
    frame = seuil.read(rain, *monthly).frame
    assert frame["pet_mm"].tolist() == [1] * 31 + [2] * 29
    assert frame["temp_c"].tolist() == [3] * 31 + [5] * 29


def test_monthly_value_is_not_known_before_the_month_ends():
    rain, temp = (
        create_series("rain_mm", "2021", [1] * 730),
        create_series("temp_c", "2021", range(24), "MS"),
    )
    for record in (seuil.read(rain, temp), seuil.read(seuil.read(rain, temp))):
        known = record.known_frame
        assert known["temp_c"][:"2021"].isna().all()
        assert known["temp_c"]["2022-03"].eq(2).all()
        assert known["precip_mm"].eq(1).all()


def test_a_monthly_column_in_a_daily_table():
    rain, pet = (
        create_series("rain_mm", "2021", [1] * 365),
        create_series("pet_mm", "2021", [62] * 12, "MS"),
    )
    frame = seuil.read(pd.concat([rain, pet], axis=1, sort=True)).frame
    assert_allclose([frame["pet_mm"].iloc[5], frame["pet_mm"].sum()], [2, 744])


def test_files_are_joined_on_dates_and_absent_days_reported(get_messages):
    rain = create_series("rain_mm", "2020-12-29", [1, 2, 3, 4, 5]).drop(pd.Timestamp("2020-12-31"))
    record = seuil.read(rain, create_series("flow_mm", "2020-12-31", [6, 7, 8, 9]))
    assert_allclose(record.frame.T, [[1, 2, np.nan, 4, 5, np.nan], [np.nan, np.nan, 6, 7, 8, 9]])
    assert "steps with no row, treated as missing: 1" in get_messages(record)


def test_files_that_do_not_overlap():
    with pytest.raises(seuil.InputError, match=r"do not overlap.*1990-01-02.*2020-01-01"):
        seuil.read(
            create_series("rain_mm", "1990", [1, 2]), create_series("flow_mm", "2020", [1, 2])
        )


def test_segments_of_one_series_are_merged():
    early, late = (
        create_series("flow_m3s", "2020", [1, 2]),
        create_series("flow (l/s)", "2020-01-02", [2e3, 3e3]),
    )
    assert seuil.read(early, late).flow.tolist() == [1, 2, 3]
    with pytest.raises(seuil.InputError, match="conflict on 1 date: on 2020-01-02"):
        seuil.read(early, late + 1)
    depth = create_series("flow_mm", "2020-01-03", [1, 2])
    assert_allclose(seuil.read(early, depth, area_km2=864).flow, [1, 2, 10, 20])
    with pytest.raises(seuil.InputError, match="--area"):
        seuil.read(early, depth)


def test_duplicate_dates(read_content, get_read_error, get_messages):
    text = "date,flow_m3s\n2020-01-01,1\n2020-01-02,\n2020-01-02,2\n2020-01-01,1\n"
    assert read_content(text).flow.tolist() == [1, 2]
    assert "duplicate rows dropped" in get_messages(read_content(text))
    message = get_read_error(text + "2020-01-02,5\n")
    assert all(part in message for part in ("line 6", "line 4", "2020-01-02", "5 here and 2"))


def test_midrange_replaces_a_missing_mean_temperature(read_content, get_messages):
    record = read_content(
        "date,Température,,\n,min (°C),max (°C),moy (°C)\n2020-01-01,0,9,4\n2020-01-02,2,8,"
    )
    assert record.frame["temp_c"].tolist() == [4, 5]
    assert "minimum and the maximum: 1" in get_messages(record)


@pytest.fixture
def gauges():
    rain = create_series("A", "2000", np.random.default_rng(1).gamma(0.5, 6, 2000))
    return pd.DataFrame({"Pluie A (mm)": rain, "Pluie B (mm)": 2 * rain, "Pluie C (mm)": 3 * rain})


def test_missing_gauges_are_imputed_by_normal_ratio(gauges, get_messages):
    expected = gauges @ [0.5, 0.25, 0.25]
    gauges.iloc[100:900, 2] = gauges.iloc[850:950, 0] = gauges.iloc[7] = np.nan
    expected.iloc[7] = np.nan
    record = seuil.read(gauges, gauges=True, weights=[2, 1, 1])
    assert_allclose(record.frame["precip_mm"], expected)
    assert np.flatnonzero(record.flags["precip_mm"]).tolist() == list(range(100, 950))
    assert "Pluie A (mm) (50 %)" in get_messages(record)
    assert seuil.read(record).flags.equals(record.flags)
    assert seuil.read(record, step="monthly").flags["precip_mm"].sum() == 29


def test_gauges_by_name_file_or_station(gauges, write_input):
    rain = gauges["Pluie A (mm)"].rename("rain_mm").rename_axis("date")
    named = seuil.read(gauges, gauges="Pluie C,Pluie A", weights="3,1")
    assert_allclose(named.frame["precip_mm"], 2.5 * rain)
    files = [write_input((k * rain).to_csv(), f"{k}.csv") for k in (1, 2)]
    assert_allclose(seuil.read(*files, gauges=True).frame["precip_mm"], 1.5 * rain)
    with pytest.raises(seuil.InputError, match="--gauges all"):
        seuil.read(*files)
    assert_allclose(seuil.read(*files, rain_column="2.csv").frame["precip_mm"], 2 * rain)
    stacked = pd.concat({"x": rain, "y": 2 * rain, "z": 9 * rain}, names=["station"])
    assert_allclose(seuil.read(stacked, gauges=["x", "y"]).frame["precip_mm"], 1.5 * rain)


@pytest.mark.parametrize("cutoff", [20, 300, 600, 1300])
def test_gauge_imputation_is_causal(gauges, cutoff):
    rng = np.random.default_rng(cutoff)
    gauges = (gauges * rng.gamma(2, 1, gauges.shape)).mask(rng.random(gauges.shape) < 0.2)
    gauges.iloc[:500, 0] = gauges.iloc[400:, 1] = np.nan
    before = seuil.read(gauges, gauges=True).frame
    gauges.iloc[cutoff:] = rng.random((2000 - cutoff, 3))
    assert seuil.read(gauges, gauges=True).frame[:cutoff].equals(before[:cutoff])


def test_gauge_is_used_from_its_first_value(gauges, get_messages):
    gauges.iloc[:500, 2] = np.nan
    record = seuil.read(gauges, gauges=True)
    assert_allclose(record.frame["precip_mm"], gauges.mean(axis=1))
    assert "Pluie C (mm) starts on 2001-05-15" in get_messages(record)


def test_normal_ratio_from_one_event_is_limited():
    rain = (
        create_series("rain A (mm)", "2020", [9, None]),
        create_series("rain B (mm)", "2020", [0.1, 10]),
    )
    assert seuil.read(*rain, gauges=True).frame["precip_mm"].iloc[1] == (30 + 10) / 2


def test_convert_flow():
    assert_allclose(convert_flow([1.0], "mm", "l/s", area_km2=86.4, days=1), 1000)
    months = convert_flow(np.ones((2, 3)), "m³/s", "mm", area_km2=86.4, days=np.array([31, 28]))
    assert_allclose(months, [[31] * 3, [28] * 3])
    assert_allclose(convert_flow(1.0, "cfs", "ML/day", area_km2=None, days=1), 2.4465755)
    for units in (("mm", "m3/s"), ("m3/s", "furlongs")):
        with pytest.raises(seuil.InputError):
            convert_flow(1.0, *units, area_km2=None, days=1)


def test_read_forecasts(write_input):
    rows = [
        f"{issue}/01/2020;{member};{issue + lead}/01/2020;{lead},5;{41 + 9 * lead}"
        for issue in (13, 12)
        for member in ("ctrl", "2")
        for lead in (1, 2)
    ]
    text = "Issued;Member;Date;Pluie (mm);T (°F)\n" + "\n".join(rows)
    frame, step = read_forecasts(write_input(text))
    assert step == "daily"
    assert list(frame) == ["issued", "member", "date", "precip_mm", "temp_c"]
    assert frame["member"].tolist() == ["ctrl", "ctrl", "2", "2"] * 2
    assert (frame["date"] - frame["issued"]).dt.days.tolist() == [1, 2] * 4
    assert_allclose(frame[["precip_mm", "temp_c"]], [[1.5, 10], [2.5, 15]] * 4)
    separate_frames = [frame.drop(columns=name) for name in ("temp_c", "precip_mm")]
    assert read_forecasts(*separate_frames)[0].equals(frame)
    with pytest.raises(seuil.InputError, match=r"line 10.*duplicate date"):
        read_forecasts(write_input(text + "\n12/01/2020;2;13/01/2020;9;50"))


@pytest.mark.parametrize(
    "name", ["precip_mm_{}", "precipitation_sum_member{:02} (mm)", "Pluie {} (mm)"]
)
def test_ensemble_members_in_columns(name):
    rain = {name.format(k): [k, 2 * k] for k in range(1, 12)}
    wide = pd.DataFrame(rain | {"temp_c": [5, 6]}, pd.date_range("2020", periods=2))
    frame, _ = read_forecasts(wide)
    assert frame[["member", "precip_mm", "temp_c"]].to_numpy().tolist() == [
        [str(k), day * k, 4 + day] for k in range(1, 12) for day in (1, 2)
    ]
    assert read_forecasts(wide, rain_column=name.format(2))[0]["precip_mm"].tolist() == [2, 4]


def test_forecasts_are_resampled_per_member():
    hours = create_series("precip_mm", "2020", [1] * 50, "h").rename_axis("date")
    frame, _ = read_forecasts(pd.concat({1: hours, 2: 2 * hours}, names=["member"]), step="daily")
    assert_allclose(frame["precip_mm"], [24, 24, np.nan, 48, 48, np.nan])
    assert list(read_forecasts(hours)[0]) == ["date", "precip_mm"]
