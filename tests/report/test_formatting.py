import pandas as pd
import pytest

from seuil.common.messages import Message
from seuil.records import Step
from seuil.report import formatting


@pytest.mark.parametrize(
    ("value", "english", "french"),
    [
        (12345.6, "12,346", "12\u202f346"),
        (9.996, "10.0", "10,0"),
        (-0.0001234, "−0.000123", "−0,000123"),
        (0, "0", "0"),
        (float("nan"), "–", "–"),
        (None, "–", "–"),
    ],
)
def test_quantities_have_three_significant_digits(value, english, french):
    assert (formatting.format_quantity(value, "en"), formatting.format_quantity(value, "fr")) == (
        english,
        french,
    )


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/home/me/Smith, Jones/rain.csv, line 3", "rain.csv, line 3"),
        (r"C:\Users\me\flow.xlsx, sheet “m3/s”", "flow.xlsx, sheet “m3/s”"),
        ("/data/a.csv, /data/old/b.csv", "a.csv, b.csv"),
        ("2020/rain.csv", "2020/rain.csv"),
    ],
)
def test_absolute_paths_are_reduced_to_file_names(path, expected):
    note = formatting.strip_directories(Message("any.key", {"source": path, "unit": "/s"}))
    assert note.values == {"source": expected, "unit": "/s"}


def test_zero_has_no_sign():
    assert formatting.format_value(-0.001, ".2f", "en") == "0.00"
    assert formatting.format_value(0.001, "+.0%", "en") == "0\u00a0%"


@pytest.mark.parametrize(
    ("first", "last", "step", "lang", "expected"),
    [
        ("1980", "1985-12-31", Step.DAILY, "en", "1980–1985"),
        ("1980", "1980-12-01", Step.MONTHLY, "en", "1980"),
        ("1980", "1980-12-31 23:00", Step.HOURLY, "en", "1980"),
        ("1980", "1980-12-01", Step.DAILY, "fr", "1er janv. 1980 – 1er déc. 1980"),
        ("1980-10", "1981-09", Step.MONTHLY, "en", "Oct 1980 – Sep 1981"),
    ],
)
def test_periods_are_formatted_as_years_or_dates(first, last, step, lang, expected):
    assert (
        formatting.format_periods([(pd.Timestamp(first), pd.Timestamp(last))], step, lang)
        == expected
    )


@pytest.mark.parametrize(
    ("date", "step", "lang", "expected"),
    [
        ("1988-09-01", Step.DAILY, "en", "1 Sep 1988"),
        ("1988-09-01 03:00", Step.HOURLY, "fr", "1er sept. 1988 03:00"),
        ("2018-12-31 23:00", Step.HOURLY, "en", "31 Dec 2018 23:00"),
        ("1988-02-01", Step.MONTHLY, "fr", "févr. 1988"),
    ],
)
def test_dates_have_the_precision_of_the_time_step(date, step, lang, expected):
    assert formatting.format_date(pd.Timestamp(date), step, lang) == expected
