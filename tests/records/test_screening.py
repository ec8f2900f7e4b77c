"""Wrong values injected into a synthetic record are screened, and real extremes are kept."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seuil
from seuil.records import findings
from seuil.records.quality.outliers import flag_code_digits
from seuil.records.quality.screening import find_suspect_values
from tests import synthetic_catchments as catchments

DAILY = catchments.generate_daily_catchment(mean_temp=16)
DRY_DATES = DAILY.index[DAILY.precip_mm.rolling(7, center=True).sum() < 2][10::35][:6]


def find_dates(frame, **options):
    return [item.date for item in find_suspect_values(seuil.read(frame, **options))]


def replace_values(frame, column, dates, value):
    frame = frame.copy()
    frame.loc[dates, column] = value
    return frame


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(
    ("column", "code"),
    [
        *[("flow_mm", code) for code in (0, 15, 99, 777.7, 1234, 5e6)],
        *[("precip_mm", code) for code in (99, 888, 1234, 5e6)],
        ("pet_mm", 88),
    ],
)
def test_error_codes_are_found_and_kept_on_request(column, code, count):
    frame = replace_values(DAILY, column, DRY_DATES[:count], code)
    assert find_dates(frame) == list(DRY_DATES[:count])
    assert find_dates(frame, keep_suspect=True) == []


@pytest.mark.parametrize("area_km2", [None, 86.4])
def test_volumetric_flow_is_screened_with_or_without_area(area_km2):
    frame = replace_values(DAILY, "flow_mm", DRY_DATES, 99).rename(columns={"flow_mm": "flow_m3s"})
    assert find_dates(frame, area_km2=area_km2) == list(DRY_DATES)


@pytest.mark.parametrize("column", ["flow_mm", "precip_mm"])
def test_monthly_and_hourly_codes_are_found(column):
    monthly = catchments.aggregate_monthly(DAILY).iloc[:-1]
    for frame in (monthly, catchments.generate_hourly_catchment(years=0.5)):
        assert find_dates(frame) == []
        assert find_dates(replace_values(frame, column, frame.index[67], 888)) == [frame.index[67]]


def test_code_that_fills_rows_is_listed_as_one_period():
    frame = replace_values(DAILY, ["precip_mm", "flow_mm"], slice("2004-03-01", "2004-03-20"), 888)
    screened = [item for item in findings(seuil.read(frame)) if item.key == "quality.screened"]
    assert {item.variable for item in screened} == {"rain", "flow"}
    assert all("(20 in all): 2004-03-01/2004-03-20 (888)." in str(item) for item in screened)


@given(depth=st.floats(100, 900), row=st.integers(400, 3600), delay=st.integers(0, 1))
def test_record_storm_and_its_flood_are_kept(depth, row, delay):
    frame = replace_values(DAILY, "precip_mm", DAILY.index[row], depth).assign(temp_c=10.0)
    frame["flow_mm"] = catchments.simulate_bucket_model(frame, delay)
    assert find_suspect_values(seuil.Record(frame, seuil.records.Step.DAILY)) == ()


def test_flood_is_kept_while_the_rain_gauge_is_down():
    frame = replace_values(DAILY, "flow_mm", DRY_DATES[0], 150)
    assert find_dates(replace_values(frame, "precip_mm", DRY_DATES[0], np.nan)) == []


def test_zeros_of_an_intermittent_river_are_kept():
    assert find_dates(DAILY.assign(flow_mm=DAILY.flow_mm.where(DAILY.flow_mm > 0.4, 0))) == []


def test_wrong_unit_is_reported_and_removes_no_value():
    record = seuil.read(DAILY.assign(flow_mm=1000 * DAILY.flow_mm))
    assert [item.key for item in findings(record)] == ["quality.runoff_high"]


def test_dry_season_raises_no_unit_alarm():
    dates = pd.date_range("2001", "2006-12-31")
    frame = pd.DataFrame({"precip_mm": 0.0, "flow_mm": 1 + 1 / dates.day_of_year}, dates)
    frame.loc[dates.day == 9, "precip_mm"] = 0.4
    dry_seasons = frame[dates.month <= 4]
    for extract in (dry_seasons[:"2001"], dry_seasons):
        assert [item for item in findings(seuil.read(extract)) if item.severity == "critical"] == []
    wrong_unit = seuil.read(dry_seasons[:"2001"] * [1, 1000])
    assert "quality.runoff_high" in [item.key for item in findings(wrong_unit)]


def test_code_digits():
    codes, others = [99, 77, 888, 777.7, 99.99, 0.999], [9.9, 9, 90, 990, 98, 111, 0, -99, np.nan]
    assert flag_code_digits(np.array(codes + others)).tolist() == [True] * 6 + [False] * 9
