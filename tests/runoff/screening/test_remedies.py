"""Applying the remedy that a message suggests gives the right result."""

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import InputError
from seuil.records import findings

AREA_KM2 = 648  # 1 mm/day is 7.5 m³/s.


def fit_linear(frame, **options):
    return seuil.fit(seuil.read(frame, **options), "linear")


def assert_same_flows(model, frame, **options):
    """Require the mean simulated depth of the true record."""
    table = model.simulate(seuil.read(frame.iloc[:, :3], **options), unit="mm")
    assert table.simulated.mean() == pytest.approx(frame.flow_mm.mean(), rel=0.1)


@pytest.fixture(scope="module")
def depth_model(frame):
    return fit_linear(frame)


@pytest.mark.parametrize(("true_unit", "factor"), [("L/s", 7500), ("ft3/s", 7.5 * 35.3147)])
def test_wrong_flow_unit_in_a_fit(frame, true_unit, factor):
    wrong = frame.iloc[:, :3].assign(flow_m3s=factor * frame.flow_mm)
    with pytest.raises(InputError, match=r"true units.*--flow-unit.*--area only if"):
        fit_linear(wrong, area_km2=AREA_KM2)
    assert_same_flows(fit_linear(wrong, area_km2=AREA_KM2, flow_unit=true_unit), frame)
    # Without an area the fit cannot detect the unit, but the first conversion to mm does.
    with pytest.raises(InputError, match="fit it again with the true --flow-unit"):
        assert_same_flows(fit_linear(wrong), frame, area_km2=AREA_KM2)


@pytest.mark.parametrize("method", ["fill", "forecast"])
def test_flow_unit_that_differs_from_the_model(frame, depth_model, method):
    run, volumes = getattr(depth_model, method), frame.rename(columns={"flow_mm": "flow_m3s"})
    expected = run(seuil.read(frame))
    with pytest.raises(InputError, match=r"add --flow-unit mm.*Only if it is in m3/s.*--area"):
        run(seuil.read(volumes))
    pd.testing.assert_frame_equal(run(seuil.read(volumes, flow_unit="mm")), expected)
    converted = volumes.assign(flow_m3s=7.5 * volumes.flow_m3s)
    pd.testing.assert_frame_equal(run(seuil.read(converted, area_km2=AREA_KM2)), expected)
    # The wrong one of the two remedies would make the flows 7.5 times too high.
    for rows in (slice(None), slice("2007", None)):
        with pytest.raises(InputError, match="true unit with --flow-unit"):
            run(seuil.read(volumes[rows], area_km2=86.4 / 7.5))


def test_flows_that_do_not_match_the_model_can_be_kept(frame, depth_model):
    changed = frame["2007":] * [1, 1, 1, 7]
    with pytest.raises(InputError, match="--keep-suspect"):
        depth_model.fill(seuil.read(changed))
    table = depth_model.fill(seuil.read(changed, keep_suspect=True))
    np.testing.assert_array_equal(table.flow, changed.flow_mm)


@pytest.mark.parametrize(
    ("rows", "options", "message", "remedy"),
    [
        (slice(700), {}, "--test none", {"test": None}),
        (slice(None), {"train": "2000", "test": None}, "with --train", {"train": "2000:2002"}),
        (slice(None), {"test": "2000"}, "another period with --test", {"test": "2009"}),
        (slice(None), {"test": "2020"}, "within the record", {"test": "2009"}),
        (slice(None), {"train": "2001:2005", "test": "2005"}, "in common", {"test": "2006"}),
    ],
)
def test_period_remedies(frame, rows, options, message, remedy):
    record = seuil.read(frame.iloc[rows])
    with pytest.raises(InputError, match=message):
        seuil.fit(record, "linear", **options)
    series = seuil.fit(record, "linear", **options | remedy).series(record).query("scored")
    assert series.simulated.mean() == pytest.approx(series.observed.mean(), rel=0.15)


def test_earlier_precipitation_completes_a_short_record(frame):
    with pytest.raises(InputError, match="earlier precipitation"):
        seuil.fit(seuil.read(frame["2003":"2003"]), "linear", test=None)
    record = seuil.read(frame["2002":"2003"].iloc[:, :3], frame.flow_mm["2003":"2003"])
    model = seuil.fit(record, "linear", test=None)
    assert np.isfinite(model.calibrated_model.history.observed).sum() == 365


def test_blank_dry_steps(frame, tmp_path):
    frame.assign(precip_mm=frame.precip_mm.replace(0, np.nan)).to_csv(path := tmp_path / "a.csv")
    assert "--dry blank" in " ".join(map(str, findings(seuil.read(path))))
    np.testing.assert_array_equal(seuil.read(path, dry="blank").frame.precip_mm, frame.precip_mm)


@pytest.mark.parametrize(
    ("options", "message", "remedy"),
    [
        ({"weather": "observed"}, "earlier issue date", {"issued": "2009-12-01"}),
        ({"weather": "observed", "issued": "2009-12-28"}, "shorter lead", {"lead": 2}),
        ({"issued": "2015-01-01"}, "within the data", {"issued": "2009-12-01"}),
        ({"upstream": pd.Series([1.0]), "issued": "2009-12-01"}, "Omit them", {"upstream": None}),
    ],
)
def test_forecast_option_remedies(record, depth_model, options, message, remedy):
    with pytest.raises(InputError, match=message):
        depth_model.forecast(record, **options)
    table = depth_model.forecast(record, **options | remedy)
    assert table.forecast.iloc[0] == pytest.approx(record.flow[table.index[0]], rel=0.5)


def test_state_remedies(frame, depth_model):
    state = depth_model.forecast(seuil.read(frame[:-6]), 1).attrs["state"]

    def forecast(rows, **options):
        return depth_model.forecast(seuil.read(rows), 1, **options).forecast.iloc[0]

    with pytest.raises(InputError, match="state of an earlier forecast"):
        forecast(frame[-6:])
    assert forecast(frame[-6:], state=state) == pytest.approx(forecast(frame), rel=1e-5)
    with pytest.raises(InputError, match="with empty cells"):
        forecast(frame[-4:], state=state)
    gaps = frame.copy()
    gaps[-6:-4] = np.nan
    assert forecast(gaps[-6:], state=state) == pytest.approx(forecast(gaps), rel=1e-5)
    corrected = frame.copy()
    corrected.iloc[-8, 0] += 30
    with pytest.raises(InputError, match="Supply the whole record"):
        forecast(corrected[-20:], state=state)
    assert forecast(corrected, state=state) == forecast(corrected) != forecast(frame)
