"""Crosstabs. Each value encodes its date, so that a value read at the wrong date is detected."""

import calendar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seuil

FRENCH_MONTHS = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.".split()  # noqa: SIM905
ENGLISH_MONTHS = "Jan. FEB March apr May June July Aug Sept. Oct Nov Dec".split()  # noqa: SIM905
THREE_LETTER_MONTHS = [
    "JAN",
    "FEV",
    "MAR",
    "AVR",
    "MAI",
    "JUI",
    "JUI",
    "AOU",
    "SEP",
    "OCT",
    "NOV",
    "DEC",
]


def encode_date(year, month, day=1):
    exists = day <= calendar.monthrange(year, month)[1]
    return round(year % 10 * 20 + month + day / 100, 2) if exists else None


def assert_encoded_dates(record, first, last, freq, column="precip_mm"):
    dates = pd.date_range(first, last, freq=freq)
    assert record.frame.index.equals(dates)
    assert_allclose(record.frame[column], [encode_date(d.year, d.month, d.day) for d in dates])


def join_rows(rows, sep=";"):
    lines = (sep.join("" if c is None else str(c) for c in row) for row in rows)
    return "\n".join(lines)


def build_year_by_month_rows(names=FRENCH_MONTHS, title="Pluviométrie mensuelle (mm)"):
    rows = [[year, *(encode_date(year, m) for m in range(1, 13))] for year in (1971, 1972, 1973)]
    return [
        [title],
        [],
        ["Année", *names, "Total"],
        *([*row, round(sum(row[1:]), 1)] for row in rows),
        ["Moyenne 1971-1973", *range(12)],
    ]


def build_day_by_month_rows(year, title="Pluie journalière en mm"):
    rows = [[day, *(encode_date(year, m, day) for m in range(1, 13))] for day in range(1, 32)]
    totals = [round(sum(row[m] or 0 for row in rows), 1) for m in range(1, 13)]
    return [
        [title],
        ["Jour", *FRENCH_MONTHS],
        *rows,
        ["NBJ", *[31] * 12],
        ["Total", *totals],
        ["** : lacune"],
    ]


@pytest.mark.parametrize(
    "names",
    [FRENCH_MONTHS, ENGLISH_MONTHS, THREE_LETTER_MONTHS, list("JFMAMJJASOND"), range(1, 13)],
)
@pytest.mark.parametrize("sep", ";,\t")
def test_years_by_month(read_content, names, sep):
    record = read_content(join_rows(build_year_by_month_rows(names), sep))
    assert_encoded_dates(record, "1971", "1973-12", "MS")
    assert not record.doubts


def test_decimal_commas_and_newest_first(read_content):
    rows = build_year_by_month_rows(title="Débits moyens mensuels en m3/s")
    rows[3:6] = rows[5:2:-1]
    assert_encoded_dates(
        read_content(join_rows(rows).replace(".01", ",01")), "1971", "1973-12", "MS", "flow_m3s"
    )


def test_months_by_year(read_content):
    rows = list(zip(*build_year_by_month_rows()[2:6], strict=True))
    assert_encoded_dates(
        read_content({"Pluie (mm)": [["Mois", *rows[0][1:]], *rows[1:]]}), "1971", "1973-12", "MS"
    )


def build_water_year_rows(label, start=5):
    months = [(start + k - 1) % 12 + 1 for k in range(12)]
    rows = [[label(y), *(encode_date(y + (m < start), m) for m in months)] for y in (1970, 1971)]
    return [["Pluie (mm)"], ["Année", *(FRENCH_MONTHS[m - 1] for m in months)], *rows]


@pytest.mark.parametrize(
    "label",
    [lambda y: f"{y}-{y - 1899}", lambda y: f"{y}/{y + 1}", lambda y: f"{y % 100}-{y - 1899}"],
)
def test_hydrological_years(read_content, label):
    assert_encoded_dates(
        read_content(join_rows(build_water_year_rows(label))), "1970-05", "1972-04", "MS"
    )
    rows = build_water_year_rows(label, 12)
    assert_encoded_dates(
        read_content(join_rows([*rows[:2], *rows[:1:-1]])), "1970-12", "1972-11", "MS"
    )


def test_hydrological_years_labelled_with_one_year(read_content, get_read_error):
    for start in (2, 10, 12):
        assert "--water-year" in get_read_error(join_rows(build_water_year_rows(str, start)))
    assert_encoded_dates(
        read_content(join_rows(build_water_year_rows(str, 10)), water_year="start"),
        "1970-10",
        "1972-09",
        "MS",
    )
    labelled_by_end = join_rows(build_water_year_rows(lambda year: year + 1, 10))
    assert_encoded_dates(
        read_content(labelled_by_end, water_year="end"), "1970-10", "1972-09", "MS"
    )
    assert "which month" in get_read_error(
        join_rows(build_water_year_rows(lambda y: f"{y}-{y + 1}", 1))
    )


@pytest.mark.parametrize("extension", ["xlsx", "xls"])
def test_one_sheet_per_year(read_content, extension, get_messages):
    sheets = {
        "Notes": [["Poste de Garoua"]],
        "2005": build_day_by_month_rows(2005),
        "2004 Sats": build_day_by_month_rows(2004, title=""),
        "Feuil3": build_day_by_month_rows(2003, title="Pluie (mm) - Année 2003"),
    }
    record = read_content(sheets, f"book.{extension}")
    assert_encoded_dates(record, "2003", "2005-12-31", "D")
    assert not record.doubts
    assert_encoded_dates(
        read_content(sheets, f"book.{extension}", sheet=2005), "2005", "2005-12-31", "D"
    )


def test_days_of_a_hydrological_year(read_content):
    months = [*range(5, 13), *range(1, 5)]
    rows = [[d, *(encode_date(1971 + (m < 5), m, d) for m in months)] for d in range(1, 32)]
    sheets = {"1971-72": [["Débits (m3/s)"], ["", *(FRENCH_MONTHS[m - 1] for m in months)], *rows]}
    assert_encoded_dates(read_content(sheets), "1971-05", "1972-04-30", "D", "flow_m3s")


def test_years_stacked_in_one_sheet(read_content):
    rows = [["Pluie journalière (mm), 2003-2004"]]
    for year in (2003, 2004):
        rows += [[], *build_day_by_month_rows(year, f"Année : {year}")]
    assert_encoded_dates(read_content(join_rows(rows)), "2003", "2004-12-31", "D")


def test_year_and_day_as_row_labels(read_content):
    rows = [
        [y if r[0] == 1 else None, *r]
        for y in (2003, 2004)
        for r in build_day_by_month_rows(y)[2:33]
    ]
    assert_encoded_dates(
        read_content({"rain_mm": [["Year", "Day", *ENGLISH_MONTHS], *rows]}),
        "2003",
        "2004-12-31",
        "D",
    )


def test_days_as_column_headers(read_content):
    rows = [
        [2004, m, *(encode_date(2004, m, d) or -999 for d in range(1, 32))] for m in range(1, 13)
    ]
    record = read_content(join_rows([["year", "month", *range(1, 32)], *rows]), rain_unit="mm")
    assert_encoded_dates(record, "2004", "2004-12-31", "D")


@pytest.mark.parametrize("skipped", [59, 365])
def test_day_of_year_by_year(read_content, skipped):
    columns = []
    for year in (1963, 1964):
        values = [
            encode_date(d.year, d.month, d.day) for d in pd.date_range(str(year), f"{year}-12-31")
        ]
        columns.append(
            values if len(values) == 366 else [*values[:skipped], 9988, *values[skipped:]]
        )
    rows = [["day", "y63", "y1964"], *zip(range(1, 367), *columns, strict=True)]
    assert_encoded_dates(read_content(join_rows(rows), rain_unit="mm"), "1963", "1964-12-31", "D")


def test_one_sheet_per_variable(read_content):
    header = ["eg_gh_id", "eg_el_abbreviation", "year", "month", "day", "value"]
    sheets = {
        name: [[title], header, *(["KANKAN", name, "1950", "01", f"{d:02}", v] for d in days)]
        for name, title, days, v in (
            ("PRECIP", "Pluie quotidienne (mm)", (1, 2, 3), 4),
            ("TMPMAX", "Température maximale (°C)", (1, 2), 35),
            ("TMPMIN", "Température minimale (°C)", (1, 2), 15),
        )
    }
    assert_allclose(read_content(sheets).frame, [[4, 25], [4, 25], [4, np.nan]])


def test_rain_and_flow_in_one_sheet(read_content):
    record = read_content(
        join_rows(
            [*build_year_by_month_rows(), [], *build_year_by_month_rows(title="Débits (m³/s)")]
        )
    )
    for column in ("precip_mm", "flow_m3s"):
        assert_encoded_dates(record, "1971", "1973-12", "MS", column)


def test_daily_table_takes_precedence_over_monthly_summary(read_content):
    record = read_content(
        {"1972": build_day_by_month_rows(1972), "Récapitulatif": build_year_by_month_rows()}
    )
    assert_encoded_dates(record, "1972", "1972-12-31", "D")


def test_untitled_table_requires_an_option(read_content, get_read_error):
    sheets = {"2005": build_day_by_month_rows(2005, title="GAROUA")}
    assert "the variable in the table cannot be identified" in get_read_error(sheets)
    assert_encoded_dates(read_content(sheets, rain_unit="mm"), "2005", "2005-12-31", "D")
    assert "--rain-unit mm" in get_read_error(
        {"2005": build_day_by_month_rows(2005, title="Pluies")}
    )


def test_impossible_dates(read_content, get_read_error, get_messages):
    rows = build_day_by_month_rows(2006)
    rows[32][2] = 0
    assert "zeros on dates that do not exist" in get_messages(read_content({"2006": rows}))
    rows[32][9] = 13.7
    message = get_read_error({"2006": rows})
    assert "book.xlsx, sheet '2006', cell J33: the date '2006-09-31' does not exist" in message
    assert "13.7" in message


def test_blank_cells_are_missing_by_default(read_content, get_messages):
    rows = build_day_by_month_rows(2006)[:33]
    for row in rows[2::3] + rows[3::3]:
        row[1:] = [None] * 12
    record = read_content({"2006": rows})
    assert np.isnan(record.frame["precip_mm"].iloc[0])
    assert "--dry blank" in get_messages(record)
    assert read_content({"2006": rows}, dry="blank").frame["precip_mm"].notna().all()


def test_total_mismatch_is_reported(read_content, get_messages):
    rows = build_year_by_month_rows()
    rows[4][-1] -= 27
    assert "[A], N5: the stated total is 531.1" in get_messages(read_content({"A": rows}))


def test_crosstab_in_a_dataframe():
    rows = build_year_by_month_rows(ENGLISH_MONTHS)
    frame = pd.DataFrame(rows[3:6], columns=rows[2]).set_index("Année")
    assert_encoded_dates(seuil.read(frame, rain_unit="mm"), "1971", "1973-12", "MS")


def test_month_header_variants(read_content):
    misspelt = [name.replace("déc.", "Décenbre") for name in FRENCH_MONTHS]
    assert_encoded_dates(
        read_content({"A": build_year_by_month_rows(misspelt)}), "1971", "1973-12", "MS"
    )
    rows = build_year_by_month_rows([f"{name} (mm)" for name in FRENCH_MONTHS], title="Pluie")
    assert_encoded_dates(read_content({"A": rows}), "1971", "1973-12", "MS")
    rows = build_day_by_month_rows(2005)
    rows[1][1:] = pd.date_range("2005", periods=12, freq="MS").date
    rows.insert(12, ["Déc. 1", *range(12)])
    assert_encoded_dates(read_content({"A": rows[:34]}), "2005", "2005-12-31", "D")


def test_tables_of_other_quantities_are_skipped(read_content, get_read_error):
    others = ("Nombre de jours de pluie", "Hauteurs d'eau (cm)", "Débits maximaux (m3/s)")
    sheets = {str(k): build_year_by_month_rows(title=title) for k, title in enumerate(others)}
    assert "a variable other than" in get_read_error(sheets)
    assert list(read_content(sheets | {"P": build_year_by_month_rows()}).frame) == ["precip_mm"]


def test_invalid_crosstabs(get_read_error):
    assert "which year" in get_read_error({"Feuil1": build_day_by_month_rows(2005)})
    assert "has the year 2004" in get_read_error(
        {"2005": build_day_by_month_rows(2005, "Pluie (mm) 2004")}
    )
    rows = build_year_by_month_rows()
    rows[4][0] = "19772"
    assert "cell A5: '19772' is not a year" in get_read_error({"A": rows})
    rows[4][0] = 1971
    assert "duplicate date 1971-01-01" in get_read_error({"A": rows})
    assert "side by side" in get_read_error(
        {"A": [row + row for row in build_year_by_month_rows()[2:]]}
    )
    other = [
        [c + 1 if isinstance(c, float) else c for c in row] for row in build_year_by_month_rows()
    ]
    assert "--sheet Kankan" in get_read_error(
        {"Kankan": build_year_by_month_rows(), "Siguiri": other}
    )
