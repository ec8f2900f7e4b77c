"""Components of the residual model, against dense Gaussian algebra and known distributions."""

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from seuil.records import Step
from seuil.runoff.uncertainty import kalman
from seuil.runoff.uncertainty.autocorrelation import AutocorrelationModel, ScoreProcess
from seuil.runoff.uncertainty.conditional_quantiles import ConditionalQuantiles

STEP_COUNT = 14
UNCENSORED = np.zeros(STEP_COUNT, bool)


@pytest.fixture
def process():
    return ScoreProcess(
        default_rng(0).uniform(0.3, 0.99, (STEP_COUNT, 3)),
        default_rng(1).uniform(0.2, 0.9, (STEP_COUNT, 3)),
    )


@pytest.fixture
def values():
    values = default_rng(2).normal(size=STEP_COUNT)
    values[[0, 4, 5, 6, 9, 13]] = np.nan
    return values


def compute_covariance(process):
    log_decay = np.cumsum(np.log(process.decay), axis=0)
    return np.einsum(
        "sk,tk,stk->st",
        process.loadings,
        process.loadings,
        np.exp(-abs(log_decay - log_decay[:, None])),
    )


def compute_dense_posterior(process, values):
    prior, is_observed = compute_covariance(process), np.isfinite(values)
    gain = prior[:, is_observed] @ np.linalg.inv(prior[np.ix_(is_observed, is_observed)])
    return gain @ values[is_observed], prior - gain @ prior[is_observed]


def test_smoother_equals_gaussian_conditioning(process, values):
    mean, covariance = compute_dense_posterior(process, values)
    estimated, std = process.compute_posterior(values, UNCENSORED)
    assert estimated == pytest.approx(mean, abs=1e-4)
    assert std**2 == pytest.approx(covariance.diagonal(), abs=1e-4)


def test_filter_computes_likelihood(process, values):
    is_observed, filtered = np.isfinite(values), kalman.run_filter(*process, values, UNCENSORED)
    distribution = stats.multivariate_normal(
        cov=compute_covariance(process)[np.ix_(is_observed, is_observed)]
    )
    cost = (
        filtered.innovations @ filtered.innovations
        + np.log(filtered.innovation_variance).sum()
        + is_observed.sum() * np.log(2 * np.pi)
    )
    assert cost == pytest.approx(-2 * distribution.logpdf(values[is_observed]), abs=1e-3)


def test_samples_match_prior_and_posterior(process, values):
    assert np.cov(process.sample_scores(60_000, default_rng(3))) == pytest.approx(
        compute_covariance(process), abs=0.04
    )
    mean, covariance = compute_dense_posterior(process, values)
    samples = process.sample_conditional_scores(values, UNCENSORED, 60_000, default_rng(4))
    assert samples.mean(axis=1) == pytest.approx(mean, abs=0.02)
    assert np.cov(samples) == pytest.approx(covariance, abs=0.03)


def test_censored_value_gives_truncated_normal_moments():
    mean, std = ScoreProcess(*np.ones((2, 1, 1))).compute_posterior(
        np.array([-0.5]), np.array([True])
    )
    distribution = stats.truncnorm(-np.inf, -0.5)
    assert (mean[0], std[0]) == pytest.approx((distribution.mean(), distribution.std()), abs=1e-4)


def test_known_autocorrelation_is_recovered():
    covariates = default_rng(5).normal(size=(8000, 3))
    true_process = AutocorrelationModel(
        Step.DAILY, np.array([-1, 1.5, 0, -2, 0.8, 0, 0, 0, 0])
    ).build_process(covariates)
    scores = true_process.sample_scores(1, default_rng(6))[:, 0]
    estimated = AutocorrelationModel.fit(Step.DAILY, covariates, scores, np.zeros(8000, bool))
    assert estimated.weights[4:7] == pytest.approx([0.8, 0, 0], abs=0.15)
    truncated = [
        ScoreProcess(*(array[:60] for array in process))
        for process in (true_process, estimated.build_process(covariates))
    ]
    assert compute_covariance(truncated[1]) == pytest.approx(
        compute_covariance(truncated[0]), abs=0.12
    )


def test_quantiles_recover_flow_dependent_errors():
    reference = default_rng(7).lognormal(size=30_000)
    observed = reference * default_rng(8).lognormal(sigma=np.where(reference > 1, 0.1, 0.4))
    marginals = ConditionalQuantiles.fit(reference, observed, 1).predict_marginals(
        np.array([0.4, 3.0])
    )
    flows = marginals.convert_to_flows(np.tile([-1.5, 0, 1.5], (2, 1)))
    expected = [[0.4], [3.0]] * np.exp(np.outer([0.4, 0.1], [-1.5, 0, 1.5]))
    assert flows == pytest.approx(expected, rel=0.05)
    assert marginals.convert_to_scores(flows[:, 2].copy()) == pytest.approx(1.5)


def test_quantiles_preserve_zero_flows():
    reference = np.maximum(default_rng(9).normal(size=10_000), 0)
    observed = np.maximum(reference + default_rng(10).normal(-0.1, 0.2, 10_000), 0).round(2)
    flows = (
        ConditionalQuantiles.fit(reference, observed, 1)
        .predict_marginals(reference)
        .convert_to_flows(default_rng(11).normal(size=(10_000, 4)))
    )
    assert np.mean(flows == 0) == pytest.approx(np.mean(observed == 0), abs=0.02)
