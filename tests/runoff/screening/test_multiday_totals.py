"""A multi-day precipitation total changes no forecast before its reading, and no fit across it."""

import numpy as np
import pandas as pd
import pytest

import seuil

FIRST_DATE, READING_DATE = pd.Timestamp("2003-12-30"), pd.Timestamp("2004-01-02")
ONE_DAY = pd.Timedelta(days=1)


@pytest.fixture(scope="module")
def short_frame(frame):
    return frame[:"2004-12"]


@pytest.fixture(scope="module")
def linear_model(short_frame):
    return seuil.fit(seuil.read(short_frame), "linear", test="2003:2004")


def read_with_total(frame, total, **options):
    frame = frame.assign(**{"Days of accumulation": 1})
    frame.loc[FIRST_DATE:READING_DATE, "precip_mm"] = [np.nan, np.nan, np.nan, total]
    frame.loc[READING_DATE, "Days of accumulation"] = 4
    return seuil.read(frame, **options)


def test_known_frame_lacks_the_days_before_the_reading(short_frame):
    record = read_with_total(short_frame, 40)
    for current in (record, seuil.read(record)):
        assert current.frame.precip_mm[FIRST_DATE:READING_DATE].tolist() == [10] * 4
        known = current.known_frame.precip_mm[FIRST_DATE:READING_DATE]
        np.testing.assert_array_equal(known, [np.nan, np.nan, np.nan, 10])
    monthly = read_with_total(short_frame, 40, step="monthly")
    assert monthly.pending_dates.tolist() == [pd.Timestamp("2003-12-01")]


def test_unread_sundays_are_pending(short_frame):
    is_sunday = short_frame.index.day_of_week == 6
    record = seuil.read(short_frame.assign(precip_mm=short_frame.precip_mm.mask(is_sunday)))
    np.testing.assert_array_equal(record.known_frame.precip_mm.isna(), is_sunday)


def test_forecast_before_the_reading_equals_that_of_the_truncated_file(linear_model, short_frame):
    date = READING_DATE - ONE_DAY
    truncated = short_frame[:date].copy()
    truncated.loc[FIRST_DATE:, "precip_mm"] = np.nan
    actual = linear_model.forecast(read_with_total(short_frame, 120), 2, issued=date)
    pd.testing.assert_frame_equal(actual, linear_model.forecast(seuil.read(truncated), 2))


def test_forecast_after_the_reading_uses_the_whole_total(linear_model, short_frame):
    record = read_with_total(short_frame[:READING_DATE], 120)
    expected = linear_model.forecast(seuil.read(record.frame), 2)
    pd.testing.assert_frame_equal(linear_model.forecast(record, 2), expected)


def test_reading_changes_no_earlier_hindcast(linear_model, short_frame):
    dry, wet = (linear_model.hindcast(read_with_total(short_frame, total)) for total in (0, 120))
    pd.testing.assert_frame_equal(dry[:READING_DATE], wet[:READING_DATE])
    assert wet.notna().all(axis=None)
    assert wet.forecast[READING_DATE + ONE_DAY] > dry.forecast[READING_DATE + ONE_DAY]


@pytest.mark.parametrize("test", ["2004:2004", "2003-01-01:2003-12-31"])
def test_total_that_overlaps_the_test_period_does_not_reach_the_fit(short_frame, test):
    dry, wet = (
        seuil.fit(read_with_total(short_frame, total), "linear", test=test) for total in (0, 120)
    )
    assert dry == wet
