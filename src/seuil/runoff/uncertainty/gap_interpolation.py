"""Estimate of the flow inside a gap, calibrated on artificial gaps in the training period."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from seuil.common.arrays import FloatArray, IntArray
from seuil.records import Step
from seuil.runoff.uncertainty.predictive_distribution import PredictiveDistribution
from seuil.runoff.uncertainty.residual_model import ResidualModel

COVERAGE, NORMAL_HALF_WIDTH = 0.9, 1.645
MAX_ARTIFICIAL_GAP_DAYS = 300
LINEAR_COLUMN, LINEAR_DECAY_DAYS = 2, 4.0
# All convex combinations of the four estimates, in steps of 0.1.
BLENDS = np.array([parts for parts in product(range(11), repeat=4) if sum(parts) == 10]) / 10
SHORT_GAP_BLEND, LONG_GAP_BLEND = np.array([[0.45, 0.55, 0.0, 0.0], [0.22, 0.28, 0.0, 0.5]])
BLEND_DECAY_DAYS = 15.0  # gap length over which the prior blend moves from short to long
BLEND_PENALTY = 25.0  # weight of the squared distance to the prior blend
LOG_ERROR_WEIGHT = 40.0  # weight of the log of the squared error
PRIOR_GAP_COUNT = 30  # number of artificial gaps that weighs as much as NORMAL_HALF_WIDTH
QUADRATURE_NODES, QUADRATURE_WEIGHTS = hermegauss(7) / np.array([[1], [np.sqrt(2 * np.pi)]])


class _GapEstimates(NamedTuple):
    """Candidate estimates of the flow at missing steps.

    Attributes
    ----------
    rows, log_distance : ndarray of shape (row_count,)
        Indices of the steps, and log of their distance to the ends of the gap, in steps.
    flows : ndarray of shape (row_count, 4)
        Posterior mean flow; reference flow plus its smoothed square-root residual; linear
        interpolation of the observations; and reference flow alone.
    score_mean, score_std : ndarray of shape (row_count,)
        Posterior mean and standard deviation of the normal score.
    """

    rows: IntArray
    log_distance: FloatArray
    flows: FloatArray
    score_mean: FloatArray
    score_std: FloatArray


@dataclass(frozen=True)
class GapInterpolator:
    """Blend of four estimates of a missing flow, weighted by the distance to the observations.

    Attributes
    ----------
    step : Step
        Time step of the model.
    log_distances : ndarray of shape (knot_count,)
        Knots, as the log of the distance to the ends of the gap, in steps.
    blends : ndarray of shape (knot_count, 4)
        Weights of the estimates at each knot.
    half_widths : ndarray of shape (knot_count,)
        Half-width of the 90 % prediction interval at each knot, in standard deviations.
    """

    step: Step
    log_distances: FloatArray
    blends: FloatArray
    half_widths: FloatArray

    @classmethod
    def fit(cls, residual_model: ResidualModel) -> Self:
        """Calibrate the blends and intervals on artificial gaps of 1, 3, 9, ... steps.

        Parameters
        ----------
        residual_model : ResidualModel
            Residual model of the calibrated model, whose training flows are used.

        Returns
        -------
        GapInterpolator
            The fitted interpolator.
        """
        model, distribution = residual_model.model, residual_model.training_distribution
        return cls.fit_distribution(distribution, model.training_depth, model.step)

    @classmethod
    def fit_distribution(
        cls, distribution: PredictiveDistribution, observed: FloatArray, step: Step
    ) -> Self:
        """Calibrate the interpolator, as `fit` does, around any out-of-fold reference flow.

        Parameters
        ----------
        distribution : PredictiveDistribution
            Distribution of the flow.
        observed : ndarray of shape (step_count,)
            Observed flow in mm/day; NaN where missing.
        step : Step
            Time step of the series.
        """
        rows, is_observed = np.arange(len(observed)), np.isfinite(observed)
        max_length = min(step.count_steps(MAX_ARTIFICIAL_GAP_DAYS), is_observed.sum() // 6)
        if not max_length:  # Too few flows for artificial gaps: only the priors remain.
            knots = np.log([0.5, 0.5 + BLEND_DECAY_DAYS / step.days])
            prior_blends = np.array([SHORT_GAP_BLEND, LONG_GAP_BLEND])
            return cls(step, knots, prior_blends, np.full(2, NORMAL_HALF_WIDTH))
        lengths = 3 ** np.arange(int(np.log(max_length) / np.log(3) + 1e-9) + 1)
        trials = []
        for length, shift in product(lengths, range(3)):
            is_gap = (rows // length + shift) % 3 == 0
            remaining = np.where(is_gap, np.nan, observed)
            trials.append(_compute_estimates(rows[is_gap & is_observed], distribution, remaining))
        estimates = _GapEstimates(*map(np.concatenate, zip(*trials, strict=True)))
        truth = observed[estimates.rows]
        knots = np.log((lengths + 1) / 4)
        errors = estimates.flows - truth[:, None]
        errors /= np.sqrt(estimates.flows[:, :1] + truth.mean())  # no single flood may dominate
        scores = distribution.marginals.convert_to_scores(observed)[estimates.rows]
        deviations = (estimates.score_mean - scores) / estimates.score_std
        deviations = np.where(truth == 0, np.maximum(deviations, 0), np.abs(deviations))
        knot_weights = _compute_knot_weights(estimates.log_distance, knots)
        blends, half_widths = [], []
        for length, weights in zip(lengths, knot_weights.T, strict=True):
            decay = np.exp(-length * step.days / BLEND_DECAY_DAYS)
            prior_blend = decay * SHORT_GAP_BLEND + (1 - decay) * LONG_GAP_BLEND
            blends.append(_estimate_blend(errors, weights, prior_blend))
            sample = deviations[weights > 0.5]  # empty if the flows are only spot gaugings
            width = np.quantile(sample, COVERAGE) if sample.size else NORMAL_HALF_WIDTH
            total_count = PRIOR_GAP_COUNT + sample.size / length
            half_widths.append(width + (NORMAL_HALF_WIDTH - width) * PRIOR_GAP_COUNT / total_count)
        # Beyond the longest artificial gap there are no data, so the last knot holds the priors.
        knots, blend_table = np.r_[knots, knots[-1] + 2], np.array([*blends, LONG_GAP_BLEND])
        return cls(step, knots, blend_table, np.r_[half_widths, NORMAL_HALF_WIDTH])

    def interpolate_flows(
        self, row_indices: IntArray, distribution: PredictiveDistribution, observed: FloatArray
    ) -> FloatArray:
        """Estimate missing flows, with their 90 % prediction interval.

        Parameters
        ----------
        row_indices : ndarray of shape (row_count,)
            Indices of the missing steps to estimate.
        distribution : PredictiveDistribution
            Distribution of the flow over the whole record.
        observed : ndarray of shape (step_count,)
            Observed flow in mm/day; NaN where missing.

        Returns
        -------
        ndarray of shape (3, row_count)
            Flow, lower bound and upper bound, in mm/day.
        """
        estimates = _compute_estimates(row_indices, distribution, observed)
        weights = _compute_knot_weights(estimates.log_distance, self.log_distances)
        flow = (weights @ self.blends * estimates.flows).sum(axis=1)
        # Without precipitation data the variations of the reference flow are unreliable, so
        # linear interpolation is more accurate near the observations.
        proximity = np.exp(-np.exp(estimates.log_distance) * self.step.days / LINEAR_DECAY_DAYS)
        linear_weight = distribution.is_precipitation_missing[row_indices] * proximity
        flow += linear_weight * (estimates.flows[:, LINEAR_COLUMN] - flow)
        marginals = distribution.marginals.select_steps(row_indices)
        selection = distribution.fit_flood_selection(observed, self.step).select_steps(row_indices)
        # The artificial gaps are independent of the flow, so their calibration gives way to the
        # selection model in the gaps that floods caused.
        half_width = weights @ self.half_widths
        half_width += selection.weights * (NORMAL_HALF_WIDTH - half_width)
        mean, std = estimates.score_mean[:, None], estimates.score_std[:, None]
        scores = mean + std * half_width[:, None] * np.array([-1, 0.5, 1])
        lower, high_quantile, upper = marginals.convert_to_flows(selection.shift_scores(scores)).T
        nodes = mean + selection.score_shift + std * QUADRATURE_NODES
        shifted_mean = marginals.convert_to_flows(nodes) @ QUADRATURE_WEIGHTS
        flow += selection.weights * (estimates.flows[:, 0] - flow)
        flow = np.maximum(flow + shifted_mean - estimates.flows[:, 0], 0)
        # The estimate is zero where the river is dry with a probability of about 0.8 or more.
        flow[(high_quantile == 0) | (flow < marginals.zero_flow_threshold)] = 0
        return np.array([flow, np.minimum(lower, flow), np.maximum(upper, flow)])


def _compute_estimates(
    rows: IntArray, distribution: PredictiveDistribution, observed: FloatArray
) -> _GapEstimates:
    """Compute the four candidate estimates at `rows`, where `observed` is missing."""
    known, reference = np.flatnonzero(np.isfinite(observed)), distribution.reference_flow
    process, marginals = distribution.process, distribution.marginals
    posterior = process.compute_posterior(marginals.convert_to_scores(observed), observed == 0)
    mean, std = (values[rows] for values in posterior)
    nodes = mean[:, None] + std[:, None] * QUADRATURE_NODES
    residual = process.interpolate_residuals(np.sqrt(observed) - np.sqrt(reference))[rows]
    flows = [
        marginals.select_steps(rows).convert_to_flows(nodes) @ QUADRATURE_WEIGHTS,
        np.maximum(np.sqrt(reference[rows]) + residual, 0) ** 2,
        np.interp(rows, known, observed[known]) if known.size else reference[rows],
        reference[rows],
    ]
    ends, next_index = np.r_[-1e9, known, 1e9], known.searchsorted(rows) + 1
    log_distance = -np.log(1 / (rows - ends[next_index - 1]) + 1 / (ends[next_index] - rows))
    return _GapEstimates(rows, log_distance, np.column_stack(flows), mean, std)


def _compute_knot_weights(values: FloatArray, knots: FloatArray) -> FloatArray:
    """Compute linear interpolation weights, of shape (len(values), len(knots))."""
    return np.column_stack([np.interp(values, knots, basis) for basis in np.eye(len(knots))])


def _estimate_blend(errors: FloatArray, weights: FloatArray, prior: FloatArray) -> FloatArray:
    """Average `BLENDS`, favouring a small weighted squared error and closeness to `prior`."""
    costs = (BLENDS @ (errors.T * weights @ errors) * BLENDS).sum(axis=1) + 1e-30
    logits = -LOG_ERROR_WEIGHT * np.log(costs) - BLEND_PENALTY * ((BLENDS - prior) ** 2).sum(axis=1)
    posterior = np.exp(logits - logits.max())
    return posterior @ BLENDS / posterior.sum()
