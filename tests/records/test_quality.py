"""Errors injected into a synthetic record are detected, and the valid record has no finding."""

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil.records import findings


@pytest.fixture
def valid_frame():
    rng = np.random.default_rng(0)
    days = pd.date_range("2001", "2008-12-31")
    is_wet_season = (days.month >= 6) & (days.month <= 9)
    rain = pd.Series(
        rng.gamma(1, 15, len(days)) * (rng.random(len(days)) < 0.5 * is_wet_season), days
    )
    flow = (
        0.2 * rain.ewm(alpha=0.3).mean()
        + 0.2 * rain.ewm(alpha=0.01).mean()
        + 0.01
        + 1e-5 * days.day
    )
    return pd.DataFrame({"precip_mm": rain, "flow_mm": flow})


def collect_findings(frame, **options):
    messages = findings(seuil.read(frame, **options))
    assert all(message.translate("fr") != message.translate("en") for message in messages)
    return {message.key.removeprefix("quality."): str(message) for message in messages}


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_valid_record_has_no_findings(valid_frame, step):
    assert collect_findings(valid_frame, step=step) == {}
    assert (
        collect_findings(valid_frame[:1])
        == collect_findings(valid_frame[["flow_mm"]])
        == collect_findings(valid_frame[["precip_mm"]])
        == {}
    )


@pytest.mark.parametrize(
    ("column", "period", "transform", "key", "expected_text"),
    [
        ("flow_mm", slice(None), lambda v: v * 5, "runoff_high", "times the precipitation"),
        ("flow_mm", slice(None), lambda v: v / 1000, "runoff_low", "0.04"),
        ("flow_mm", slice(None), lambda v: v / 50, "runoff_low", "the area"),
        ("precip_mm", slice(None), lambda v: v * 24, "rain_mean", "mm per year"),
        ("flow_mm", "2004-08-10", lambda v: v / 1000, "flow_jump", "2004-08-10"),
        ("flow_mm", "2004-08-10", lambda v: v * 100, "flow_jump", "2004-08-1"),
        ("flow_mm", slice("2006-03-05", None), lambda v: v * 1000, "flow_jump", "2006-03-05"),
        ("flow_mm", slice("2007", None), lambda v: v * 35.3, "level_shift", "2007, 2008"),
        ("precip_mm", "2003", lambda v: v * 10, "level_shift", "2003"),
        ("precip_mm", "2003-07-01", lambda v: 888.0, "rain_outlier", "2003-07-01"),
        ("flow_mm", "2002-02-02", lambda v: -0.2, "negative_flow", "2002-02-02"),
        ("flow_mm", slice("2005-07", "2005-08"), lambda v: 2.5, "constant_run", "2005-08-31"),
        ("precip_mm", slice("2008-08", None), lambda v: 0.0, "wet_zeros", "2008-12-31"),
        ("flow_mm", "2004", lambda v: 0.0, "wet_zeros", "2004-01-01"),
        ("flow_mm", slice(None), lambda v: v.shift(-2), "flow_leads", "2 time step"),
    ],
)
def test_injected_error_is_reported(valid_frame, column, period, transform, key, expected_text):
    valid_frame.loc[period, column] = transform(valid_frame.loc[period, column])
    assert expected_text in collect_findings(valid_frame)[key]


def test_runoff_ratio_of_volumetric_flows(valid_frame):
    valid_frame = valid_frame.rename(columns={"flow_mm": "flow_m3s"})
    assert collect_findings(valid_frame) == collect_findings(valid_frame, area_km2=86.4) == {}
    assert "3.98 times" in collect_findings(valid_frame, area_km2=8.64)["runoff_high"]


def test_mistyped_year_is_reported(valid_frame):
    valid_frame = valid_frame.rename({pd.Timestamp("2001-05-05"): pd.Timestamp("2091-05-05")})
    assert "2091-05-05" in collect_findings(valid_frame)["isolated_dates"]


def test_unit_error_in_short_file_is_reported():
    flow = pd.Series([4900, 4880, 4, 4], pd.date_range("2020", periods=4), name="Q (l/s)")
    assert "2020-01-03" in collect_findings(flow)["flow_jump"]


def test_finding_has_severity_variable_and_date_range(valid_frame):
    valid_frame.loc["2003", "precip_mm"] *= 10
    (finding,) = (f for f in findings(seuil.read(valid_frame)) if f.key == "quality.level_shift")
    assert (finding.severity, finding.variable) == ("critical", "rain")
    assert finding.date_range == (pd.Timestamp("2003-01-01"), pd.Timestamp("2003-12-31"))
