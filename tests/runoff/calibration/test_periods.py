import numpy as np
import pandas as pd
import pytest

from seuil import InputError
from seuil.hydrology.periods import find_spans
from seuil.records import Step
from seuil.runoff.calibration.periods import split_periods

DATES = pd.date_range("2000-01-01", "2019-12-31")


def format_spans(mask, dates=DATES):
    return [f"{first:%Y-%m-%d}:{last:%Y-%m-%d}" for first, last in find_spans(dates, mask)]


def split_dates(train=None, test="auto", is_observed=None, dates=DATES, step=Step.DAILY):
    is_observed = np.ones(len(dates), bool) if is_observed is None else is_observed
    return split_periods(dates, is_observed, step, train, test, None)


def test_auto_takes_last_whole_years():
    periods = split_dates()
    assert format_spans(periods.train) == ["2000-01-01:2013-12-31"]
    assert format_spans(periods.test) == ["2014-01-01:2019-12-31"]


def test_auto_counts_only_observed_flows():
    assert format_spans(split_dates(is_observed=DATES.year < 2010).test)[0].startswith("2007-01-01")


def test_auto_keeps_test_fraction_in_short_record():
    hours = pd.date_range("2011-01-01", periods=8760, freq="h")
    assert split_dates(dates=hours, step=Step.HOURLY).test.mean() == pytest.approx(0.3, abs=0.001)


def test_auto_takes_steps_outside_training_period():
    assert format_spans(split_dates("2002:2010").test) == ["2011-01-01:2019-12-31"]
    assert format_spans(split_dates("2008:2019").test) == ["2000-01-01:2007-12-31"]
    assert not split_dates("2000:2019").test.any()


def test_overlap_is_rejected():
    with pytest.raises(InputError, match="overlap from 2010-01-01"):
        split_dates("2000:2010", "2010:2019")
