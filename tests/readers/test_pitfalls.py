"""Files that are easily misread without an error: each gives correct values or is rejected."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

MONTHS = ["JAN", "FEV", "MARS", "AVR", "MAI", "JUIN", "JUIL", "AOUT", "SEPT", "OCT", "NOV", "DEC"]
NAN = np.nan


def build_daily_csv(header, cells, sep=";"):
    days = pd.date_range("2020", periods=len(cells))
    rows = (f"{day:%Y-%m-%d}{sep}{cell}" for day, cell in zip(days, cells, strict=True))
    return "\n".join([header, *rows]) + "\n"


def build_year_rows(*labels):
    return [[label, *range(21, 33)] for label in labels]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Q (m3/s)", [5, -2, -2, -2, -999], [5, NAN, NAN, NAN, NAN]),
        ("Q (m3/s)", [5, -2, -2, -1.5], [5, -2, -2, -1.5]),
        ("Q (m3/s)", [5, -999.9000244140625, 1e20, 9.96921e36], [5, NAN, NAN, NAN]),
        ("Q (m3/s)", ["1,5*", "2 E", "3e", "s/o", "ZFl"], [1.5, 2, 3, NAN, 0]),
        ("Q (m3/j)", [86400, 43200], [1, 0.5]),
        ("Flow (ML)", [86.4, 43.2], [1, 0.5]),
        ("Pluie (l/m2)", ["<0,1", "4,5"], [0, 4.5]),
        ("T (°C)", [-88.8, -8.8], [NAN, -8.8]),
        ("Cumul pluie (mm);Pluie (mm)", ["1;1", "3;2"], [1, 2]),
        ("Evaporation bac (mm);ETP (mm)", ["9;4", "9;5"], [4, 5]),
        ("Temp (°C) Min;Temp (°C) Max", ["0;10", "2;4"], [5, 3]),
    ],
)
def test_codes_and_units_give_expected_values(read_content, get_messages, name, cells, expected):
    record = read_content(build_daily_csv(f"date;{name}", cells))
    assert_allclose(record.frame.squeeze(axis=1), expected)
    get_messages(record)


def test_monthly_volumes(read_content):
    flow = read_content("mois;Débit (Mm³)\n2020-01;2,6784\n2020-02;5,0112\n").frame["flow_m3s"]
    assert_allclose(flow, [1, 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (build_daily_csv("8 inch rain gauge\ndate;rain", [1, 2]), "not stated"),
        (build_daily_csv("Pluie (mm)\nValeurs en dixièmes\ndate;Dori", [1, 2]), "not stated"),
        (build_daily_csv("Débits (m3/s)\ndate;H", [1, 2]), "no recognised precipitation"),
        (build_daily_csv("date;PET (mm)", [-3] * 20), "Change its sign"),
        (build_daily_csv("date;rain_mm", np.cumsum([0, 0, 2, 0, 7] * 14)), "cumulative total"),
        (build_daily_csv("date;Q (l/s)", [950] * 500 + ["1.250"]), "--decimal"),
        (
            build_daily_csv("Poste : A\ndate;rain_mm", [1]) + "Poste : B\n2020-01-02;1",
            "line 4: a second",
        ),
        (build_daily_csv("date;Q (m3/s)", [1]) + "Débit (l/s)\n2020-01-02;900", "line 3: a second"),
        ("date;rain_mm\n31/12/60;1\n31/12/20;1\n", "century"),
    ],
    ids=range(9),
)
def test_ambiguous_file_is_rejected(get_read_error, text, cause):
    assert cause in get_read_error(text)


def test_unit_row_in_whitespace_separated_table(read_content):
    frame = read_content(build_daily_csv("date rain pet\n in mm", ["1 3", "0 4"], " ")).frame
    assert_allclose(frame, [[25.4, 3], [0, 4]])


def test_only_requested_dry_codes_become_zero(read_content, get_messages):
    text = "date,rain_mm\n2020-01-01,\n2020-01-02,NA\n2020-01-04,2\n2020-01-05,absent\n"
    assert_allclose(read_content(text, dry="blank").frame["precip_mm"], [0, NAN, NAN, 2, NAN])
    record = read_content(text, dry="absent")
    assert_allclose(record.frame["precip_mm"], [NAN, NAN, 0, 2, NAN])
    assert "read as zero precipitation: 1" in get_messages(record)


def test_codes_in_a_large_file(read_content, get_messages):
    rain = pd.Series(["1.5", "lac", "-", "0"] * 12_000, name="rain_mm")
    text = rain.set_axis(pd.date_range("2000", periods=len(rain), freq="h")).to_csv()
    record = read_content(text)
    assert_allclose(record.frame["precip_mm"], [1.5, NAN, NAN, 0] * 12_000)
    assert "marked -, lac, read as missing: 24,000" in get_messages(record)
    assert_allclose(read_content(text, dry="-").frame["precip_mm"], [1.5, NAN, 0, 0] * 12_000)


def test_gauge_name_above_quantity_row(read_content):
    text = build_daily_csv("date;Dori;Bobo\n;Pluie (mm);Pluie (mm)", ["1;3", "2;6"])
    assert read_content(text, gauges="Dori,Bobo").frame["precip_mm"].tolist() == [2, 4]
    text = build_daily_csv("date;Pluie (mm);Cumul pluie (mm)", ["1;3", "2;6"])
    assert read_content(text, gauges="Pluie,Cumul pluie").frame["precip_mm"].tolist() == [2, 4]


@pytest.mark.parametrize(
    "text",
    [
        "Date;Heure (UTC+1);rain_mm\n2020-01-01;01h00;1\n2020-01-01;02h00;2\n2020-01-01;03h00;3",
        "Date Time GMT-05:00;rain_mm\n2019-12-31 19:00;1\n2019-12-31 20:00;2\n2019-12-31 21:00;3",
        "time;rain_mm\n2020-01-01 01:00 WAT;1\n2020-01-01 02:00 UTC+1;2\n2020-01-01 02:00Z;3",
        "Date;Heure;rain_mm\n2020-01-01;00:00;1\n;01:00;2\n;02:00;3",
        "time;rain_mm\n2020-01-01 00:00:02;1\n2020-01-01 00:59:59;2\n2020-01-01 02:00:01;3",
        "date;hour;rain_mm\n2020-01-01;1;1\n2020-01-01;2;2\n2020-01-01;3;3\n2020-01-01;24;",
        "date_debut;date_obs;rain_mm\n"
        + "".join(f"2019-12-01;2020-01-01 0{h}:00;{h + 1}\n" for h in range(3)),
    ],
    ids=range(7),
)
def test_logger_timestamps(read_content, get_messages, text):
    record = read_content(text)
    hours = pd.date_range("2020", periods=3, freq="h")
    assert record.frame["precip_mm"].dropna().to_dict() == dict(zip(hours, [1, 2, 3], strict=True))
    get_messages(record)


@pytest.mark.parametrize(
    "text",
    [
        "date;rain_mm\n2020-03-29 24:00;1\n2020-03-30 24:00;2",
        "date;time;rain_mm\n2020-03-29;24:00;1\n2020-03-30;24:00;2",
        "date;rain_mm\n2020-03-28T23:00:00Z;1\n2020-03-29T22:00:00Z;2",
    ],
)
def test_days_keep_their_date(read_content, get_messages, text):
    record = read_content(text)
    assert record.frame.index.equals(pd.date_range("2020-03-29", periods=2))
    get_messages(record)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            [["Anomalies de pluie (mm)"], ["An", *MONTHS], *build_year_rows(1970)],
            "a variable other than",
        ),
        (
            [["Pluies maximales (mm)"], ["An", *MONTHS], *build_year_rows(1970)],
            "a variable other than",
        ),
        (
            [
                ["Températures (°C)"],
                ["An", *(cell for month in MONTHS for cell in (month, ""))],
                ["", *["Min", "Max"] * 12],
                [1970, *range(24)],
            ],
            "cell C4: each month has several columns",
        ),
        (
            [
                ["Q (m3/s)"],
                ["An", "", *MONTHS],
                [1970, *build_year_rows("Max")[0]],
                ["", *build_year_rows("Moy")[0]],
            ],
            "row 3 contains extremes",
        ),
        (
            [
                ["Débit (m3/s)"],
                ["An", *MONTHS],
                *build_year_rows(1970),
                ["Débit (l/s)"],
                *build_year_rows(1971),
            ],
            "row 4: a second table",
        ),
    ],
)
def test_invalid_crosstab_is_rejected(get_read_error, rows, cause):
    assert cause in get_read_error({"A": rows})


def test_sunshine_table_is_not_read_as_precipitation(read_content):
    header = ["An", *MONTHS]
    rows = [
        ["Pluie (mm)"],
        header,
        *build_year_rows(1970),
        ["Insolation (heures)"],
        header,
        *build_year_rows(1971),
    ]
    assert len(read_content({"A": rows}).frame) == 12


def test_year_shared_by_two_quantities(read_content):
    rain, flow = build_year_rows("Pluie (mm)", "Débit (m3/s)")
    rows = [["An", "Paramètre", *MONTHS], [1970, *rain], ["", *flow], [1971, *rain], ["", *flow]]
    assert_allclose(read_content({"A": rows}).frame.T, [[*range(21, 33)] * 2] * 2)


def test_years_with_thousands_separator(read_content):
    frame = read_content(
        {"A": [["Pluie (mm)"], ["An", *MONTHS], *build_year_rows("1\u00a0970", "1,971")]}
    ).frame
    assert frame.index.equals(pd.date_range("1970", periods=24, freq="MS"))


def test_water_years_with_prefix(read_content):
    rows = [["Rain (mm)"], ["WY", *MONTHS[9:], *MONTHS[:9]], *build_year_rows("WY1971")]
    assert read_content({"A": rows}, water_year="end").frame["precip_mm"]["1971-01-01"] == 24


def test_fixed_width_yearbook(read_content, get_read_error):
    days = pd.date_range("1971", "1971-12-31")
    table = pd.Series(days.day_of_year, [days.day, days.month]).unstack()
    rows = [["JO", *MONTHS], *([day, *row] for day, row in table.iterrows())]
    lines = ["".join(f"{cell!s:>7}".replace("nan", "   ") for cell in row) for row in rows]
    text = "\n".join(["DEBITS EN 1971 (M3/S)", *lines])
    assert read_content(text).flow.tolist() == list(range(1, 366))
    assert "too few values" in get_read_error(text.replace("  ", " "))


@pytest.mark.parametrize(
    "format_day",
    [lambda d: f"{d:%d-%b}", lambda d: f"{d:%d/%m}", lambda d: dt.date(2020, d.month, d.day)],
)
def test_day_by_year_crosstab(read_content, get_messages, format_day):
    flow = pd.Series(range(731), pd.date_range("1971", "1972-12-31"), float)
    cells = {f"{day:%Y%m%d}": value for day, value in flow.items()}
    rows = [
        [format_day(day), *(cells.get(f"{year}{day:%m%d}") for year in (1971, 1972))]
        for day in pd.date_range("2020", "2020-12-31")
    ]
    record = read_content({"Débit (m3s)": [["Débit (m3/s)"], ["Date", 1971, 1972], *rows]})
    assert record.flow.equals(flow)
    assert "read as years" in get_messages(record)


def test_ghcn_presumed_zeros_are_gaps(read_content):
    rows = (f"USC00011084,2020010{d},PRCP,0,{flag},,0,\n" for d, flag in enumerate("TP ", 1))
    assert_allclose(read_content("".join(rows)).frame["precip_mm"], [0, NAN, 0])


@pytest.mark.parametrize(
    "text",
    [
        "agency_cd\tsite_no\tparameter_cd\tts_id\tyear_nu\tmonth_nu\tmean_va\n"
        "5s\t15s\t5s\t3n\t4s\t2s\t12n\nUSGS\t01646500\t00060\t1\t2020\t1\t100\n",
        "datetime,00060_Mean,00060_Mean_cd,site_no\n2020-01-01 00:00:00+00:00,100,A,01646500\n",
    ],
)
def test_other_usgs_tables(read_content, text):
    assert_allclose(read_content(text).flow, [2.8316846592])
