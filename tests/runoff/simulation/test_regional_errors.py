"""The regional error model and its estimation, against errors of a known distribution."""

import numpy as np
import pytest

from scripts.regional.errors import CatchmentErrors, estimate_coefficients
from seuil.records import Step
from seuil.runoff.simulation.regional_errors import (
    LEVELS,
    SCORES,
    RegionalErrors,
    build_scale_predictors,
    compute_errors,
)

ERRORS = RegionalErrors(
    mean_flow=2.0,
    quantiles=np.tile(0.3 * SCORES, (len(LEVELS), 1)),
    loadings=np.full((len(LEVELS), 1), 0.5),
)


def test_flows_invert_the_errors_inside_and_beyond_the_table():
    simulated, scores = np.array([0.5, 2.0, 40.0]), np.array([[-3.0], [0.4], [4.0]])
    flows = ERRORS.compute_flows(simulated, scores)[:, 0]
    assert compute_errors(simulated, flows, 2.0) == pytest.approx(0.3 * scores[:, 0])


@pytest.mark.parametrize(
    ("count", "spacing_days", "expected"), [(0, 30, 1.0), (8, 30, 2.5**0.5), (211, 1, 2.5**0.5)]
)
def test_the_scale_follows_the_number_of_independent_gaugings(count, spacing_days, expected):
    predicted = np.full(count, 2.0)
    observed = ERRORS.compute_flows(predicted, np.array([2.0]))[:, 0]
    updated = ERRORS.update_scale(predicted, observed, spacing_days * np.arange(count))
    assert updated.quantiles == pytest.approx(expected * ERRORS.quantiles)


@pytest.mark.parametrize("step", list(Step))
def test_a_dry_catchment_has_larger_relative_errors(step):
    dry, wet = (RegionalErrors.predict(step, flow, 3.0).quantiles for flow in (0.1, 2.0))
    assert (np.diff(dry) > np.diff(wet)).all()


def test_the_estimation_recovers_the_scale_and_the_constant_fraction_of_the_variance():
    generator, catchments = np.random.default_rng(0), []
    for ratio in generator.uniform(0.05, 0.9, 300):
        errors = 0.2 * ratio**-0.5 * (0.6 * generator.normal() + 0.8 * generator.normal(size=600))
        levels, predictors = np.arange(600) % len(LEVELS), build_scale_predictors(ratio, 1)
        catchments.append(CatchmentErrors(errors, levels, predictors, 0.1))
    table = estimate_coefficients(catchments)
    scale = np.exp(build_scale_predictors(0.25, 1) @ table["scale_weights"])
    assert scale * np.mean(table["quantiles"], axis=0) == pytest.approx(0.4 * SCORES, abs=0.1)
    assert np.square(table["loadings"]).sum(axis=1) == pytest.approx(0.36, abs=0.08)
