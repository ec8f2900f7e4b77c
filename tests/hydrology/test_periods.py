import pandas as pd
import pytest

from seuil import InputError
from seuil.hydrology.periods import find_spans, flag_periods

DATES = pd.date_range("2000-01-01", "2019-12-31")


def format_spans(mask, dates=DATES):
    return [f"{first:%Y-%m-%d}:{last:%Y-%m-%d}" for first, last in find_spans(dates, mask)]


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("2011:2018", ["2011-01-01:2018-12-31"]),
        (2011, ["2011-01-01:2011-12-31"]),
        ("2011-10:2012-02", ["2011-10-01:2012-02-29"]),
        (" 2011-10-05 : 2012-9-3", ["2011-10-05:2012-09-03"]),
        (":2001", ["2000-01-01:2001-12-31"]),
        ("2018:2030", ["2018-01-01:2019-12-31"]),
        (["2003", "2005:2006"], ["2003-01-01:2003-12-31", "2005-01-01:2006-12-31"]),
    ],
)
def test_both_ends_are_included(period, expected):
    assert format_spans(flag_periods(DATES, period, "test")) == expected


def test_hourly_periods():
    hours = pd.date_range("2011-01-01", periods=100, freq="h")
    assert flag_periods(hours, "2011-01-01T06:00:2011-01-02T05:00", "test").sum() == 24
    assert flag_periods(hours, "2011-01-02:2011-01-03", "test").sum() == 48


@pytest.mark.parametrize(
    "period", ["2018:2011", "2011-18", "soon", ":", "2011-02-30:2012", "1900:1901", "0000:9999x"]
)
def test_invalid_period_is_rejected(period):
    with pytest.raises(InputError, match="test period"):
        flag_periods(DATES, period, "test")


@pytest.mark.parametrize("text", ["2003-2004", "2003 – 2004", "2003/2004"])
def test_year_range_separators(text):
    dates = pd.date_range("2000", "2009-12-31")
    assert (flag_periods(dates, text, "test") == dates.year.isin([2003, 2004])).all()


@pytest.mark.parametrize("periods", [0.3, slice(2003, 2004), True])
def test_non_period_value_is_rejected(periods):
    with pytest.raises(InputError, match="Cannot parse the test period"):
        flag_periods(pd.date_range("2000", "2009"), periods, "test")
