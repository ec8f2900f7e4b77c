"""Distribution of the true flow, conditional on a reference flow such as a simulation.

A flow is described by its normal score: 0 is the conditional median, and ±1.64 are the
conditional 5 % and 95 % quantiles.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
lazy from scipy.special import ndtri

from seuil.common.arrays import BoolArray, FloatArray, IntArray
from seuil.common.jit import compile_kernel
from seuil.runoff.simulation.regional_errors import INTERVAL_LEVELS, OFFSET, RegionalErrors

MAX_SCORE, NODE_COUNT = 6.0, 49
SCORE_NODES = np.linspace(-MAX_SCORE, MAX_SCORE, NODE_COUNT)
LEVEL_PROBABILITIES = np.r_[0.01, np.linspace(0.04, 0.88, 15), 0.92, 0.95, 0.97, 0.985, 0.996]
MIN_EFFECTIVE_SAMPLE_SIZE = 40  # for the quantiles of one level
TAIL_SAMPLE_SIZE = 3  # residuals at each end of a level that the extrapolated tails replace


class MarginalDistributions(NamedTuple):
    """Quantile function of the flow at each time step.

    The quantiles of a step at `SCORE_NODES` are `scale` times a linear interpolation between
    two successive rows of `ratios`.

    Attributes
    ----------
    ratios : ndarray of shape (level_count, NODE_COUNT)
        Quantiles of flow / `scale` at each level of the reference flow.
    level_index, fraction : ndarray of shape (step_count,)
        Row of `ratios` below each step, and interpolation weight of the next row.
    scale : ndarray of shape (step_count,)
        Reference flow plus offset, in mm/day.
    zero_flow_threshold : float
        Flow below which the river is dry, in mm/day.
    """

    ratios: FloatArray
    level_index: IntArray
    fraction: FloatArray
    scale: FloatArray
    zero_flow_threshold: float

    def convert_to_flows(self, scores: FloatArray) -> FloatArray:
        """Convert normal scores to flows, in place.

        Parameters
        ----------
        scores : ndarray of shape (step_count, lane_count)
            Normal scores; overwritten.

        Returns
        -------
        ndarray of shape (step_count, lane_count)
            The same array, which now holds flows in mm/day.
        """
        _convert_to_flows(*self, scores)
        return scores

    def convert_to_scores(self, flows: FloatArray) -> FloatArray:
        """Convert flows to normal scores.

        Parameters
        ----------
        flows : ndarray of shape (step_count,)
            Flows in mm/day; NaN where missing.

        Returns
        -------
        ndarray of shape (step_count,)
            Normal scores. A zero flow gets the highest score that converts back to zero.
        """
        return _convert_to_scores(*self[:-1], np.maximum(flows, self.zero_flow_threshold))

    def compute_relative_width(self) -> FloatArray:
        """Compute the relative change of flow per unit of score near the median, at each step."""
        low, high = self.ratios[:, np.isin(SCORE_NODES, (-1, 1))].T
        widths = np.divide(high - low, high + low, out=np.ones(len(low)), where=high > 0)
        index = self.level_index
        return widths[index] + self.fraction * (widths[index + 1] - widths[index])

    def select_steps(self, rows: IntArray | slice) -> Self:
        """Select the distributions of some time steps.

        Parameters
        ----------
        rows : ndarray of int or slice
            Indices of the steps.

        Returns
        -------
        MarginalDistributions
            One distribution for each selected step.
        """
        return self._replace(
            level_index=self.level_index[rows], fraction=self.fraction[rows], scale=self.scale[rows]
        )

    def replace_steps(self, mask: BoolArray, other: MarginalDistributions) -> Self:
        """Replace the distributions of some time steps.

        Parameters
        ----------
        mask : ndarray of bool, shape (step_count,)
            True at the steps to replace.
        other : MarginalDistributions
            Replacement distributions, over the same steps.

        Returns
        -------
        MarginalDistributions
            `other` where `mask` is true, and the present distributions elsewhere.
        """
        return self._replace(
            ratios=np.vstack([self.ratios, other.ratios]),
            level_index=np.where(mask, other.level_index + len(self.ratios), self.level_index),
            fraction=np.where(mask, other.fraction, self.fraction),
            scale=np.where(mask, other.scale, self.scale),
        )


@dataclass(frozen=True)
class ConditionalQuantiles:
    """Quantiles of flow / (reference flow + `offset`) at several levels of the reference flow.

    Attributes
    ----------
    levels, ranks : ndarray of shape (level_count,)
        Reference flows in mm/day, and the fraction of the fitted steps below each.
    ratios : ndarray of shape (level_count + 1, NODE_COUNT)
        Quantiles at `SCORE_NODES`. The last row is repeated, for interpolation.
    offset, zero_flow_threshold : float
        Constant added to the reference flow, and flow below which the river is dry, in mm/day.
    """

    levels: FloatArray
    ranks: FloatArray
    ratios: FloatArray
    offset: float
    zero_flow_threshold: float

    @classmethod
    def fit(cls, reference_flow: FloatArray, observed: FloatArray, steps_per_day: float) -> Self:
        """Estimate the quantiles with a triangular kernel on the rank of the reference flow.

        Parameters
        ----------
        reference_flow, observed : ndarray of shape (step_count,)
            Paired flows in mm/day, without gaps.
        steps_per_day : float
            Sub-daily steps are autocorrelated, so they need a wider kernel.

        Returns
        -------
        ConditionalQuantiles
            The fitted quantiles.
        """
        offset = 0.01 * float(observed.mean())
        ratios = observed / (reference_flow + offset)
        order = np.argsort(ratios, kind="stable")
        ratios, sorted_flow = ratios[order], np.sort(reference_flow)
        levels = np.unique(np.quantile(sorted_flow, LEVEL_PROBABILITIES))

        def compute_ranks(values: FloatArray) -> FloatArray:
            """Compute relative mid-ranks, so that ties (such as zero flows) stay together."""
            left, right = (sorted_flow.searchsorted(values, side) for side in ("left", "right"))
            return (left + right) / (2 * len(sorted_flow))

        ranks, level_ranks = compute_ranks(reference_flow[order]), compute_ranks(levels)
        min_bandwidth = MIN_EFFECTIVE_SAMPLE_SIZE * max(steps_per_day, 1) ** 0.5 / len(ranks)
        rows = []
        for centre in level_ranks:
            bandwidth = max(min(0.12, 2.5 * (1 - centre), 0.03 + 2 * centre), min_bandwidth)
            bandwidth += max(min_bandwidth - min(centre, 1 - centre), 0)
            weights = 1 - np.abs(ranks - centre) / bandwidth
            rows.append(_compute_weighted_quantiles(ratios[weights > 0], weights[weights > 0]))
        threshold = float(observed[observed > 0].min()) / 2 if observed.min() == 0 else 0.0
        return cls(levels, level_ranks, np.array([*rows, rows[-1]]), offset, threshold)

    @classmethod
    def from_regional_errors(cls, errors: RegionalErrors, reference_flow: FloatArray) -> Self:
        """Tabulate the errors of a model that has too few flows for `fit`.

        Parameters
        ----------
        errors : RegionalErrors
        reference_flow : ndarray of shape (step_count,)
            Simulated flow in mm/day, which supplies the ranks of the levels.
        """
        levels, offset = errors.mean_flow * INTERVAL_LEVELS, OFFSET * errors.mean_flow
        ratios = errors.compute_flows(levels, SCORE_NODES) / (levels[:, None] + offset)
        ranks = np.sort(reference_flow).searchsorted(levels) / len(reference_flow)
        return cls(levels, ranks, np.array([*ratios, ratios[-1]]), offset, 0.0)

    def predict_marginals(self, reference_flow: FloatArray) -> MarginalDistributions:
        """Interpolate the distribution of the flow at each step.

        Parameters
        ----------
        reference_flow : ndarray of shape (step_count,)
            Flow in mm/day. Above the last level, errors are proportional to it.

        Returns
        -------
        MarginalDistributions
            One distribution for each step.
        """
        log_levels, scale = np.log(self.levels + self.offset), reference_flow + self.offset
        position = np.interp(np.log(scale), log_levels, np.arange(len(log_levels)))
        index = position.astype(np.int64)
        threshold = self.zero_flow_threshold
        return MarginalDistributions(self.ratios, index, position - index, scale, threshold)


def _compute_weighted_quantiles(ratios: FloatArray, weights: FloatArray) -> FloatArray:
    """Interpolate sorted `ratios` at `SCORE_NODES`, and extend each tail at its last slope."""
    scores = ndtri((np.cumsum(weights) - weights / 2) / weights.sum())
    edge = max(-ndtri(min(TAIL_SAMPLE_SIZE / weights.sum(), 0.5)), 1.0)
    low, inner_low, inner_high, high = np.interp([-edge, 1 - edge, edge - 1, edge], scores, ratios)
    excess = np.maximum(np.abs(SCORE_NODES) - edge, 0)
    upper_tail = high + (high - inner_high) * excess
    lower_tail = low * (low / inner_low if low else 0.0) ** excess
    body = np.interp(SCORE_NODES, scores, ratios)
    return np.select([edge < SCORE_NODES, -edge > SCORE_NODES], [upper_tail, lower_tail], body)


@compile_kernel()
def _convert_to_flows(
    ratios: FloatArray,
    level_index: IntArray,
    fraction: FloatArray,
    scale: FloatArray,
    zero_flow_threshold: float,
    scores: FloatArray,
) -> None:
    """Overwrite `scores` with flows, by linear interpolation between the nodes."""
    quantiles = np.empty(NODE_COUNT)
    for t in range(len(level_index)):
        for node in range(NODE_COUNT):
            below, above = ratios[level_index[t], node], ratios[level_index[t] + 1, node]
            quantiles[node] = scale[t] * (below + fraction[t] * (above - below))
        for lane in range(scores.shape[1]):
            position = (scores[t, lane] + MAX_SCORE) * ((NODE_COUNT - 1) / (2 * MAX_SCORE))
            position = min(max(position, 0.0), NODE_COUNT - 1.000001)
            i = np.uint32(position)  # unsigned, to skip the test for a negative index
            flow = quantiles[i] + (position - i) * (quantiles[i + np.uint32(1)] - quantiles[i])
            scores[t, lane] = flow if flow >= zero_flow_threshold else 0.0


@compile_kernel()
def _convert_to_scores(
    ratios: FloatArray,
    level_index: IntArray,
    fraction: FloatArray,
    scale: FloatArray,
    flows: FloatArray,
) -> FloatArray:
    """Invert the piecewise linear quantile function of each step at its flow."""
    scores = np.full(len(flows), np.nan)
    for t in range(len(flows)):
        if np.isnan(flows[t]):
            continue
        ratio, previous, scores[t], i = flows[t] / scale[t], 0.0, MAX_SCORE, level_index[t]
        for node in range(NODE_COUNT):
            current = ratios[i, node] * (1 - fraction[t]) + ratios[i + 1, node] * fraction[t]
            if current > ratio:
                overshoot = (current - ratio) / (current - previous) if node else 0.0
                scores[t] = SCORE_NODES[node] - overshoot * (SCORE_NODES[1] - SCORE_NODES[0])
                break
            previous = current
    return scores
