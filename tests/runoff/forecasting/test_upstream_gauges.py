import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import InputError, scores
from tests import synthetic_catchments as catchments


@pytest.fixture(scope="module")
def gauged_catchment():
    """Provide a record, a gauge that most of its flow passes two days earlier, and the model."""
    frame = catchments.generate_daily_catchment(years=8, noise=0.5, delay=0)
    gauge = (3 * frame.flow_mm).rename("Amont")
    local = catchments.simulate_bucket_model(frame, delay=1)
    frame["flow_mm"] = 0.7 * frame.flow_mm.shift(2).bfill() + 0.3 * local
    return frame, gauge, seuil.fit(seuil.read(frame), upstream=gauge)


@pytest.mark.parametrize("lead", [1, 2])
@pytest.mark.parametrize("has_local_flow", [True, False])
def test_upstream_gauge_reduces_error(gauged_catchment, lead, has_local_flow):
    frame, gauge, model = gauged_catchment
    record = seuil.read(frame if has_local_flow else frame.drop(columns="flow_mm"))
    with_gauge, without_gauge = (
        model.hindcast(record, lead, "observed", source).iloc[-700:] for source in (gauge, None)
    )
    flow = frame.flow_mm[with_gauge.index]
    assert (
        scores.skill(observed=flow, simulated=with_gauge.forecast, reference=without_gauge.forecast)
        > 0.5
    )
    assert (
        0.8 < scores.coverage(observed=flow, lower=with_gauge.lower, upper=with_gauge.upper) < 0.97
    )


def test_gauge_is_read_up_to_issue_date_and_may_be_unavailable(gauged_catchment):
    frame, gauge, model = gauged_catchment
    record, issue = seuil.read(frame), frame.index[-20]
    changed = gauge.where(gauge.index <= issue, 99.0)
    first, second = (
        model.forecast(record, 3, issue, "observed", upstream=source) for source in (gauge, changed)
    )
    pd.testing.assert_frame_equal(first, second)
    hindcast = model.hindcast(record, 2, "observed", changed)
    assert hindcast.forecast.iloc[-18] == pytest.approx(first.forecast.iloc[1])
    outage = model.forecast(record, 3, issue, "observed", upstream=gauge.iloc[:-25])
    pd.testing.assert_frame_equal(outage, model.forecast(record, 3, issue, "observed"))
    assert any("“Amont” has no recent flow" in str(note) for note in outage.attrs["notes"])
    intermittent = gauge.where(np.random.default_rng(0).random(len(gauge)) > 0.3)
    assert np.isfinite(model.hindcast(record, 1, "observed", intermittent)).all(axis=None)


def test_state_keeps_upstream_flows(gauged_catchment):
    frame, gauge, model = gauged_catchment
    state = model.forecast(seuil.read(frame.iloc[:-2]), 1, upstream=gauge).attrs["state"]
    resumed = model.forecast(seuil.read(frame.iloc[-2:]), 1, state=state, upstream=gauge.iloc[-2:])
    full = model.forecast(seuil.read(frame), 1, upstream=gauge)
    pd.testing.assert_frame_equal(resumed, full, rtol=1e-5)


def test_other_unit_or_name_is_rejected(gauged_catchment):
    frame, gauge, model = gauged_catchment
    with pytest.raises(InputError, match="another unit"):
        model.forecast(seuil.read(frame), upstream=35 * gauge)
    with pytest.raises(InputError, match="no upstream gauge 'Other'"):
        model.forecast(seuil.read(frame), upstream={"Amont": gauge, "Other": gauge})
