"""Flags, accumulations, timestamp conventions and CF metadata."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose

import seuil


def build_csv(header, cells, start="2020-03-01", freq="D", date_format="%F"):
    dates = pd.date_range(start, periods=len(cells), freq=freq).strftime(date_format)
    return "\n".join([header, *(f"{d},{cell}" for d, cell in zip(dates, cells, strict=True))])


def generate_rain(count, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.exponential(6, count) * (rng.random(count) < 0.45)).round(1)


def get_start(record):
    return str(record.frame.index[0])[:16].removesuffix(" 00:00")


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Rain (mm),Flag", ["1,", "0,M", ",T"], [1, nan, 0]),
        ("Rain (mm),Flag", ["1,M", "0,M", "2,E"], [1, 0, 2]),
        ("Status,Rain (mm)", ["ok,1", "No data,0", "bad,40"], [1, nan, nan]),
        ("Rain (mm),Q (m3/s),Flow flag", ["1,2,ok", "0,0,missing"], [1, 0]),
        ("Rain (mm),Flag,Q (m3/s),Flag", ["1,,2,missing", "0,missing,2,"], [1, nan]),
        ("Pluie (mm),Qualité", ["1,bonne", "0,manquante"], [1, nan]),
        ("Rain (mm),Remarks", ["4,observer had a bad day", "0,gauge not read"], [4, nan]),
        ("Rain (mm),Flag", ["1,", ",", ",", "9,Accumulated", "2,"], [1, 3, 3, 3, 2]),
        ("Rain (mm),Flag", ["1,", "0,acc", "0,acc", "9,", "2,"], [1, 3, 3, 3, 2]),
        ("Rain (mm),Days of accumulation", ["1,1", "0,", "8,2", "2,1"], [1, 4, 4, 2]),
        ("Rain (mm),No. of days", ["1,1", *[","] * 11, "8,12", "2,1"], [1, *[nan] * 12, 2]),
        ("Rain (mm),Flag", ["1,", ",", "8,A", "2,"], [1, 4, 4, 2]),
        ("Rain (mm),Flag", ["1,A", ",", "8,A", "2,A"], [1, nan, 8, 2]),
        ("Rain (mm)", ["1", "*", "8A", "Acc", "6"], [1, 4, 4, 3, 3]),
        ("Rain (mm),Missing", ["1,0", "0,1"], [1, nan]),
        ("Rain (mm),Valid", ["1,True", "0,False"], [1, nan]),
        ("Rain (mm),Snowfall (mm water equivalent)", ["1,2", "0,1"], [3, 1]),
        ("Rain (m)", ["-1e-9", "0.002"], [0, 2]),
        ("Flow (m3/s)", ["1.5 B", "2A", "e3", "<0.2", ">9", "4 (E)"], [1.5, 2, 3, 0.1, 9, 4]),
    ],
)
def test_flags_and_periods(read_content, get_messages, header, cells, expected):
    record = read_content(build_csv(f"Date,{header}", cells))
    assert_allclose(record.frame.iloc[:, 0], expected)
    get_messages(record)


@pytest.mark.parametrize(
    ("legend", "codes"),
    [("1 = good, 9 = missing, 2 = estimated", "192"), ("V valid; X missing; S suspect", "VXS")],
)
def test_flag_legend(read_content, get_messages, legend, codes):
    cells = [f"{value},{code}" for value, code in zip((1, 0, 2), codes, strict=True)]
    record = read_content(build_csv(f"Quality codes: {legend}\nDate,Rain (mm),Quality", cells))
    assert_allclose(record.frame["precip_mm"], [1, nan, 2])
    assert "and kept: 1" in get_messages(record)


def test_ghcn_multiday_totals(read_content):
    cells = [f"USC00000001,{values}" for values in ("1.0,,", ",,", ",2,8.0")]
    record = read_content(build_csv("DATE,STATION,PRCP,DAPR,MDPR", cells), rain_unit="mm")
    assert record.frame["precip_mm"].tolist() == [1, 4, 4]


def test_named_zone_across_the_end_of_daylight_saving_time(read_content):
    rows = [f"2020-10-25 0{hour}:00,{i}" for i, hour in enumerate((1, 2, 2, 3))]
    record = read_content("\n".join(["Time (Europe/Paris),Q (m3/s)", *rows]))
    assert (get_start(record), record.flow.tolist()) == ("2020-10-24 23:00", [0, 1, 2, 3])


def test_totals_between_two_dates(read_content):
    rows = ["01,2020-03-02,1", "02,2020-03-05,9", "05,2020-03-06,2", "06,2020-03-07,0"]
    record = read_content("\n2020-03-".join(["From,To,Rain (mm)", *rows]))
    assert get_start(record) == "2020-03-01"
    assert record.frame["precip_mm"].tolist() == [1, 3, 3, 3, 2, 0]


@pytest.mark.parametrize("placeholder", [0, nan])
@pytest.mark.parametrize("unread_count", [1, 2])
def test_unread_weekends(get_messages, placeholder, unread_count):
    weeks = generate_rain(7 * 60).reshape(-1, 7)  # from Tuesday to Monday
    read, expected, total_days = weeks.copy(), weeks.copy(), slice(6 - unread_count, 7)
    expected[:, total_days] = weeks[:, total_days].mean(axis=1, keepdims=True)
    read[:, total_days], read[:, 6] = placeholder, weeks[:, total_days].sum(axis=1)
    dates = pd.date_range("2019-01-01", periods=weeks.size)
    record = seuil.read(pd.DataFrame({"rain_mm": read.ravel()}, dates))
    assert_allclose(record.frame["precip_mm"], expected.ravel())
    assert "Sundays" in get_messages(record)


def test_sundays_that_monday_does_not_include_are_missing(get_messages):
    rain = pd.Series(generate_rain(3000), pd.date_range("2000", periods=3000), name="rain_mm")
    is_sunday = rain.index.day_of_week == 6
    record = seuil.read(rain.mask(is_sunday, 0))
    assert_allclose(record.frame["precip_mm"], rain.mask(is_sunday))
    assert "treated as missing" in get_messages(record)


@pytest.mark.parametrize(("freq", "seed"), [(f, s) for f in ("D", "h") for s in range(4)])
def test_ordinary_rain_is_unchanged(freq, seed):
    dates = pd.date_range("2000", periods=20000, freq=freq)
    rain = pd.Series(generate_rain(len(dates), seed), dates, name="rain_mm")
    assert_allclose(seuil.read(rain).frame["precip_mm"], rain)


@pytest.mark.parametrize("first_hour", [1, 10])
def test_running_total(read_content, get_messages, first_hour):
    rain = generate_rain(96)
    totals = rain.reshape(-1, 24).cumsum(axis=1).ravel().round(1)
    start = f"2020-03-01 {first_hour}:00"
    record = read_content(build_csv("Time,Rain (mm)", totals, start, "h", "%F %R"))
    assert record.frame.index[0].hour == first_hour - 1
    assert_allclose(record.frame["precip_mm"], rain, atol=1e-9)
    assert "running total" in get_messages(record)


@pytest.mark.parametrize(
    ("header", "start", "freq", "suffix", "expected"),
    [
        ("Time", "2020-02-29 14:00", "D", "Z", "2020-03-01"),
        ("Time (UTC)", "2020-02-29 18:30", "D", "", "2020-03-01"),
        ("Time", "2020-03-01 05:00", "D", "Z", "2020-03-01"),
        ("Time", "2020-03-01 12:00", "D", "Z", "2020-03-01"),
        ("Time", "2020-03-01 18:00", "D", "", "2020-03-01"),
        ("Time", "2020-02-29 23:00", "ME", "Z", "2020-03-01"),
        ("Period ending", "2020-03-02", "D", "", "2020-03-01"),
        ("End time", "2020-03-01 01:00", "h", "", "2020-03-01"),
        ("Timestamps mark the end of each hour\nTime", "2020-03-01 01:00", "h", "", "2020-03-01"),
        ("Time zone: UTC+10\nTime", "2020-03-01 10:00", "h", "", "2020-03-01"),
        ("Time (AEST)", "2020-03-01 10:00", "h", "", "2020-03-01"),
    ],
)
def test_timestamp_conventions(read_content, get_messages, header, start, freq, suffix, expected):
    record = read_content(
        build_csv(f"{header},Q (m3/s)", range(300), start, freq, "%FT%R" + suffix)
    )
    assert get_start(record) == expected
    get_messages(record)


@pytest.mark.parametrize(("zone", "offset", "hour"), [("CST", "-6", 18), ("IST", "+2", 10)])
def test_ambiguous_zone_and_its_remedy(read_content, get_read_error, zone, offset, hour):
    text = build_csv("Time,Q (m3/s)", [1, 2], "2020-03-01 12:00", "h", f"%F %R {zone}")
    assert f"{zone} is ambiguous" in get_read_error(text)
    assert read_content(text.replace("Time", f"Time (UTC{offset})")).frame.index[0].hour == hour


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("Mean daily rainfall (mm)", 31),
        ("Pluie moyenne journalière (mm)", 31),
        ("Average rain per day (mm)", 31),
        ("Mean rainfall (mm)", 1),
        ("Total of daily mean rain (mm)", 1),
    ],
)
def test_monthly_means_of_daily_rain(read_content, name, factor):
    record = read_content(build_csv(f"Month,{name}", [2, 3], freq="MS", date_format="%Y-%m"))
    assert record.frame["precip_mm"].iloc[0] == 2 * factor


def test_monthly_metres_and_their_remedies(read_content, get_read_error):
    text = build_csv("Date,Precipitation (m)", [0.002] * 12, freq="MS")
    assert "--rain-unit m/day" in get_read_error(text)
    for unit, expected in (("m/day", 62), ("m", 2)):
        assert_allclose(read_content(text, rain_unit=unit).frame["precip_mm"].iloc[0], expected)


@pytest.mark.parametrize(
    "dates",
    [
        [f"2021-0{month}-{day:02}" for month in (1, 2) for day in (1, 11, 21)],
        ["2021-01-10", "2021-01-20", "2021-01-31", "2021-02-10", "2021-02-20", "2021-02-28"],
        [f"2021,{month},{dekad}" for month in (1, 2) for dekad in (1, 2, 3)],
    ],
)
def test_dekads(read_content, get_messages, dates):
    header = "Year,Month,Dekad" if "," in dates[0] else "Date"
    rows = [f"{date},{i},{i}" for i, date in enumerate(dates, 1)]
    record = read_content("\n".join([f"{header},Rain (mm),Q (m3/s)", *rows]))
    assert_allclose(record.frame, [[6, 63 / 31], [15, 138 / 28]])
    assert "unequal lengths" in get_messages(record)


def test_change_from_months_to_days_and_its_remedy(read_content, get_read_error):
    text = build_csv("Date,Rain (mm)", [50] * 8, "2020", "MS") + build_csv("", [1] * 30, "2020-09")
    assert "--step monthly" in get_read_error(text)
    assert read_content(text, step="monthly").frame["precip_mm"].tolist() == [50] * 8 + [30]


def test_change_from_hours_to_days(read_content):
    text = build_csv("Date,Rain (mm),Q (m3/s)", ["1,2"] * 48, freq="h", date_format="%F %R")
    text += build_csv("", ["5,3"] * 8, "2020-03-03", date_format="%F %R")
    assert_allclose(read_content(text, step="daily").frame, [[24, 2]] * 2 + [[5, 3]] * 8)


@pytest.mark.parametrize(
    ("sheet", "file", "header", "label"),
    [
        ("Février 2019", "a", "Jour", "{}"),
        ("2019-02", "a", "Day", "{}"),
        ("Feb-19", "a", "Date", "{}"),
        ("Feb", "rain_2019", "Day", "{}"),
        ("02.2019", "a", "Tag", "{}"),
        ("2019", "a", "Date", "{:02}/02"),
        ("2019", "a", "Datum", "{:02}.02."),
        ("Year 2019", "a", "Date", "Feb {:02}"),
        ("2019", "a", "Day", "{} févr."),
    ],
)
def test_dates_completed_by_the_sheet_name(read_content, sheet, file, header, label):
    rows = [[header, "Rain (mm)"], *([label.format(day), day] for day in range(1, 29))]
    record = read_content({sheet: [*rows, ["Total", 406]]}, f"{file}.xlsx")
    assert get_start(record) == "2019-02-01"
    assert record.frame["precip_mm"].tolist() == list(range(1, 29))


def test_sheet_per_hydrological_year(read_content):
    rows = [["Date", "Rain (mm)"], ["31-Dec", 1], ["01-Jan", 2]]
    frame = read_content({"2015-16": rows}).frame
    assert frame.index.strftime("%F").tolist() == ["2015-12-31", "2016-01-01"]


@pytest.fixture
def read_netcdf(tmp_path):
    """Write variables, each as its values and attributes, on a time axis, and read them."""
    xarray = pytest.importorskip("xarray")

    def read_variables(times, units, calendar="standard", bounds=None, **variables):
        attributes = {"units": units, "calendar": calendar}
        data = {name: ("time", *variable) for name, variable in variables.items()}
        if bounds is not None:
            data["limits"], attributes["bounds"] = (("time", "nv"), bounds), "limits"
        xarray.Dataset(data, {"time": ("time", times, attributes)}).to_netcdf(tmp_path / "a.nc")
        return seuil.read(tmp_path / "a.nc")

    return read_variables


@pytest.mark.parametrize(
    ("calendar", "day_count", "missing_count"),
    [("noleap", 365, 1), ("360_day", 360, 6), ("all_leap", 366, 0), ("julian", 366, 0)],
)
def test_calendars(read_netcdf, get_messages, calendar, day_count, missing_count):
    rain = np.ones(day_count), {"units": "mm"}
    record = read_netcdf(np.arange(day_count) + 0.5, "days since 2296-01-01", calendar, pr=rain)
    assert (len(record.frame), record.frame["precip_mm"].isna().sum()) == (366, missing_count)
    assert f"{calendar} calendar" in get_messages(record)


def test_months_since(read_netcdf):
    record = read_netcdf(
        [0.5, 1.5], "months since 1960-01-01", "360", pr=([1, 1], {"units": "mm/d"})
    )
    assert record.frame["precip_mm"].tolist() == [31, 29]


@pytest.mark.parametrize(("length", "lower"), [(1, 0), (24, 0), (24, 6), (24, -1)])
def test_time_bounds(read_netcdf, length, lower):
    edges = lower + length * np.arange(4)
    bounds, rain = np.c_[edges[:-1], edges[1:]], ([1, 2, 3], {"units": "mm"})
    record = read_netcdf(edges[1:], "hours since 2020-03-01", bounds=bounds, pr=rain)
    assert get_start(record) == "2020-03-01"


def test_ecmwf_variables(read_netcdf):
    names = {
        "tp": ("Total precipitation", "m", 0.002),
        "cp": ("Convective precipitation", "m", 0.001),
        "pev": ("Potential evaporation", "m", -0.003),
        "e": ("Evaporation", "m of water equivalent", -0.001),
        "ro": ("Runoff", "m", 0.001),
        "t2m": ("2 metre temperature", "K", 283.15),
        "d2m": ("2 metre dewpoint temperature", "K", 280),
        "skt": ("Skin temperature", "K", 280),
        "q": ("Specific humidity", "kg kg**-1", 0.01),
    }
    variables = {
        name: ([value] * 2, {"long_name": text, "units": unit, "GRIB_stepType": "avgad"})
        for name, (text, unit, value) in names.items()
    }
    record = read_netcdf([0, 31], "days since 2020-03-01", **variables)
    assert_allclose(record.frame, [[62, 10, 93], [60, 10, 90]])


def test_standard_names(read_netcdf):
    names = {
        "x": ("lwe_thickness_of_precipitation_amount", "mm"),
        "temp": ("sea_water_temperature", "degC"),
        "evspsblpot": ("water_potential_evaporation_flux", "mm day-1"),
        "dis": ("water_volume_transport_in_river_channel", "m3 s-1"),
    }
    variables = {k: ([1, 2], {"standard_name": n, "units": u}) for k, (n, u) in names.items()}
    record = read_netcdf([0, 1], "days since 2020-03-01", **variables)
    assert list(record.frame) == ["precip_mm", "pet_mm", "flow_m3s"]
