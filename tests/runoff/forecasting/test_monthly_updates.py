"""A monthly forecast uses the last flows only if they helped in the training period."""

import numpy as np
import pytest
from scipy.signal import lfilter

import seuil


def compute_error_ratio(frame, error_autocorrelation):
    """Return the squared test error of the forecast, relative to that of the simulation."""
    noise = np.random.default_rng(0).normal(0, 0.3, len(frame))
    errors = lfilter([np.sqrt(1 - error_autocorrelation**2)], [1, -error_autocorrelation], noise)
    frame = frame.assign(flow_mm=frame["flow_mm"] * np.exp(errors))
    model, record = seuil.fit(seuil.read(frame[:240]), test=None, members=8), seuil.read(frame)
    flows = model.hindcast(record, 1, "observed")["forecast"], model.simulate(record)["simulated"]
    forecast, simulation = (((flow - frame["flow_mm"]).iloc[240:] ** 2).sum() for flow in flows)
    return forecast / simulation


def test_independent_errors_leave_the_simulation_unchanged(get_fitted_model):
    assert compute_error_ratio(get_fitted_model("monthly")[0], 0) == pytest.approx(1, abs=1e-4)


def test_persistent_errors_are_corrected(get_fitted_model):
    assert compute_error_ratio(get_fitted_model("monthly")[0], 0.95) < 0.8
