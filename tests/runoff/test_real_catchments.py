import numpy as np
import pandas as pd
import pytest

import seuil
from tests.synthetic_catchments import (
    compute_nse,
)


def read_catchment(shared_directory, name):
    return pd.read_csv(
        shared_directory / "catchments" / f"{name}.csv", index_col="date", parse_dates=True
    )


def insert_gaps(frame):
    with_gaps, rng = frame.copy(), np.random.default_rng(0)
    with_gaps.loc["2003-02":"2003-04", "precip_mm"] = np.nan
    with_gaps.loc["2006":"2007-06", "flow_mm"] = np.nan
    with_gaps.loc[rng.random(len(frame)) < 0.02, "precip_mm"] = np.nan
    with_gaps.loc[rng.random(len(frame)) < 0.1, "flow_mm"] = np.nan
    return with_gaps


def test_degraded_data_reduce_skill_little(shared_directory):
    frame = read_catchment(shared_directory, "fr_A273011002")

    def compute_test_nse(data, training_data=None, scale=1.0):
        model = seuil.fit(
            seuil.read(data if training_data is None else training_data, latitude=48.5),
            test="2011:",
        )
        simulated = model.simulate(seuil.read(data)).simulated / scale
        return compute_nse(frame.flow_mm["2011":], simulated["2011":])

    min_nse, scale = compute_test_nse(frame) - 0.03, 224.04 / 86.4
    assert compute_test_nse(frame.drop(columns="pet_mm")) > min_nse
    assert compute_test_nse(frame, training_data=insert_gaps(frame)) > min_nse
    gauged = frame.assign(flow_m3s=frame.flow_mm * scale).drop(columns="flow_mm")
    assert compute_test_nse(gauged, scale=scale) > min_nse


@pytest.mark.parametrize("name", ["us_08023080", "us_09386900"])
def test_zero_flow_fraction_is_matched(shared_directory, name):
    record = seuil.read(read_catchment(shared_directory, name), latitude=33)
    training_rows = seuil.fit(record).series(record).query("period == 'train' and scored")
    assert (training_rows.observed == 0).mean() > 0.1
    assert (training_rows.simulated == 0).mean() == pytest.approx(
        (training_rows.observed == 0).mean(), abs=0.05
    )
    assert training_rows.simulated.sum() == pytest.approx(training_rows.observed.sum(), rel=0.03)


@pytest.mark.parametrize("name", ["fr_A273011002", "fr_B222001001", "fr_J171171001", "us_12010000"])
def test_winter_storm_of_300_mm_becomes_runoff(shared_directory, name):
    frame = read_catchment(shared_directory, name)
    model = seuil.fit(seuil.read(frame, latitude=48))
    storm = frame.copy()
    storm.loc["2010-01-15", "precip_mm"] += 300
    extra = model.simulate(seuil.read(storm)) - model.simulate(seuil.read(frame))
    assert 150 < extra.simulated.sum() < 400


def test_fulda_test_nse_is_high():
    record = seuil.example("fulda")
    test_rows = seuil.fit(record).series(record).query("period == 'test'")
    assert compute_nse(test_rows.observed, test_rows.simulated) >= 0.88
