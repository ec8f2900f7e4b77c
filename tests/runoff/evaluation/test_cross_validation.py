import numpy as np
import pandas as pd
import pytest

import seuil
from seuil.hydrology.periods import flag_periods
from seuil.runoff.evaluation.cross_validation import cross_validate_model
from seuil.runoff.evaluation.period_scores import format_period_ranges
from seuil.workflows.fit import results
from tests.synthetic_catchments import (
    aggregate_monthly,
    generate_daily_catchment,
    generate_hourly_catchment,
)


def run_cross_validation(frame, **settings):
    """Return the result, the original series, and the training mask of each requested fit."""
    record, training_masks = seuil.read(frame), []
    model = seuil.fit(record, members=2, **settings)

    def record_split(train, test):
        training_masks.append(flag_periods(frame.index, train, "training"))
        return series

    series = model.series(record)
    return cross_validate_model(record, series, record_split), series, training_masks


def test_each_step_is_tested_once_out_of_fold():
    frame = aggregate_monthly(generate_daily_catchment(17))
    result, series, training_masks = run_cross_validation(frame, exclude="2008")
    test_masks = np.array(
        [flag_periods(frame.index, fold["periods"], "test") for fold in result["folds"]]
    )
    assert [fold["n"] for fold in result["folds"]] == [36] * 5
    assert (test_masks.sum(axis=0) == series["scored"]).all()
    assert not (test_masks & training_masks[:5]).any()
    assert not np.array(training_masks)[:, frame.index.year == 2008].any()
    assert result["pooled"]["n"] == 180


def test_dry_years_are_tested_with_a_fit_on_wet_years():
    frame = aggregate_monthly(generate_daily_catchment(17))
    result, _, training_masks = run_cross_validation(frame)
    climate = result["climate"]
    years = frame.index.year - (frame.index.month < climate["year_start"])
    precipitation = frame["precip_mm"].groupby(years).sum()
    dry, wet = climate["dry"]["years"], climate["wet"]["years"]
    assert precipitation[dry].max() <= precipitation[wet].min()
    assert climate["dry"]["rain_mm_per_year"] == pytest.approx(precipitation[dry].mean())
    assert (set(years[training_masks[5]]), set(years[training_masks[6]])) == (set(wet), set(dry))


def test_short_hourly_record_has_balanced_blocks_and_no_climate_test():
    result, series, _ = run_cross_validation(generate_hourly_catchment(1))
    counts = [fold["n"] for fold in result["folds"]]
    assert len(counts) == 5
    assert np.ptp(counts) <= 24
    assert sum(counts) == series["scored"].sum()
    assert result["climate"] is None


def test_biased_block_is_detected():
    frame = aggregate_monthly(generate_daily_catchment(16))
    frame.loc["2007":"2009", "flow_mm"] /= 2
    outputs = results(seuil.read(frame), cross_validate=True, members=2, plotly_url="p.js")
    folds = pd.DataFrame(outputs.scores["cross_validation"]["folds"])
    worst = folds.loc[folds["bias_percent"].idxmax()]
    assert worst["periods"] == ["2007-01-01:2009-12-01"]
    assert worst["bias_percent"] > 70
    assert "Dry years (calibrated on wet years)" in outputs.files["report.html"]


def test_error_for_a_short_record_names_the_block():
    record = seuil.read(aggregate_monthly(generate_daily_catchment(4)))
    with pytest.raises(seuil.InputError, match=r"Cannot cross-validate with 2001-.* too short"):
        results(record, model="linear", cross_validate=True, test=None, members=2)


def test_dry_year_flows_do_not_affect_the_fit_on_wet_years():
    frame = aggregate_monthly(generate_daily_catchment(12))
    *_, (*_, wet, dry) = run_cross_validation(frame)
    train = format_period_ranges(pd.Series(wet, frame.index))
    changed = frame.assign(flow_mm=frame["flow_mm"].mask(dry, 1.0))
    original, modified = (seuil.fit(seuil.read(f), "linear", train, None) for f in (frame, changed))
    assert original == modified
