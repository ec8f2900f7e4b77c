"""Selection model for gaps that floods cause, as when a gauge fails or leaves its rating curve.

Such flows are missing because they were high, so they exceed what the weather and the adjacent
observations suggest. The probability of a gap is modelled as a function of the rank `u` of its
peak among all windows of the same length: it is proportional to `1 - f + f k u ** (k - 1)`. A
fraction `f` of the gaps then fall on the highest of `k` random windows, and the rest at random.
Both parameters are estimated from the gaps of the record.
"""

from typing import NamedTuple, Self

import numpy as np
lazy from scipy.special import ndtri

from seuil.common.arrays import FloatArray, IntArray, find_true_runs
from seuil.records import Step
from seuil.runoff.uncertainty.conditional_quantiles import MarginalDistributions

MAX_GAP_DAYS = 45  # A longer gap is attributed to another cause than a flood.
# The grid of `f` and `k`, which has a uniform prior.
FLOOD_FRACTIONS = np.array([0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 0.999])
WINDOW_COUNTS = np.array([8, 16, 32, 64, 128, 256])
MIN_BAYES_FACTOR = 10.0  # Against gaps that are independent of the flow.
NODE_COUNT = 16  # Quantiles of the peak of each gap, in the likelihood.
# Mean and standard deviation of the standardised error in a one-day gap that a flood caused.
# They were measured by masking observed floods in the test years of the large sample.
FLOOD_ERROR_MEAN, FLOOD_ERROR_STD = 1.0, 1.55
LENGTH_EXPONENT = 0.12  # The selection affects each day of a longer gap less.


class FloodSelection(NamedTuple):
    """The distribution of the normal scores at missing steps, given the cause of their gaps.

    Attributes
    ----------
    rows : ndarray of int of shape (row_count,)
        Indices of the missing steps.
    score_mean, score_std : ndarray of shape (row_count,)
        Posterior mean and standard deviation of the score, for gaps independent of the flow.
    weights : ndarray of shape (row_count,)
        From 0 in such a gap to 1 in a one-day gap that a flood certainly caused.
    """

    rows: IntArray
    score_mean: FloatArray
    score_std: FloatArray
    weights: FloatArray

    @classmethod
    def fit(
        cls,
        marginals: MarginalDistributions,
        observed: FloatArray,
        posterior: tuple[FloatArray, FloatArray],
        step: Step,
    ) -> Self:
        """Estimate which gaps of a record were caused by floods.

        Parameters
        ----------
        marginals : MarginalDistributions
            Distribution of the flow at each step of the record.
        observed : ndarray of shape (step_count,)
            Observed flow in mm/day; NaN where missing.
        posterior : pair of ndarray of shape (step_count,)
            Result of `ScoreProcess.compute_posterior` for the observed flows.
        step : Step
            Time step of the record.

        Returns
        -------
        FloodSelection
            One row for each missing step. Every weight is zero unless the evidence that the gaps
            are concentrated on floods exceeds `MIN_BAYES_FACTOR`.
        """
        rows = np.flatnonzero(is_missing := np.isnan(observed))
        mean, std, weights = posterior[0][rows], posterior[1][rows], np.zeros(len(rows))
        starts, stops = find_true_runs(is_missing)
        is_short = (stops - starts) * step.days <= MAX_GAP_DAYS
        is_short &= (starts > 0) & (stops < len(observed))
        if is_short.any():
            lengths, mask = (stops - starts)[is_short], is_short.repeat(stops - starts)
            nodes = ndtri((np.arange(NODE_COUNT) + 0.5) / NODE_COUNT)
            scores = mean[mask, None] + std[mask, None] * nodes
            quantiles = marginals.select_steps(rows[mask]).convert_to_flows(scores)
            completed, offsets = observed.copy(), lengths.cumsum() - lengths
            completed[rows[mask]] = flow = quantiles.mean(axis=1)
            peaks = np.maximum.reduceat(quantiles, offsets)
            ranks = _rank_peaks(peaks, lengths, completed[np.isfinite(completed)])
            relative_flow = flow / (np.maximum.reduceat(flow, offsets).repeat(lengths) + 1e-300)
            dilution = np.maximum(lengths * min(step.days, 1), 1) ** -LENGTH_EXPONENT
            gap_weights = _estimate_flood_probabilities(ranks) * dilution
            weights[mask] = gap_weights.repeat(lengths) * np.sqrt(relative_flow)
        return cls(rows, mean, std, weights)

    @property
    def score_shift(self) -> FloatArray:
        """Change of the mean score that the cause of the gaps implies, of shape (row_count, 1)."""
        return (FLOOD_ERROR_MEAN * self.weights * self.score_std)[:, None]

    def select_steps(self, rows: IntArray) -> FloodSelection:
        """Select some of the missing steps.

        Parameters
        ----------
        rows : ndarray of int
            Indices in the record, which must all be in `self.rows`.

        Returns
        -------
        FloodSelection
            One row for each of `rows`.
        """
        indices = self.rows.searchsorted(rows)
        return FloodSelection(rows, *(values[indices] for values in self[1:]))

    def shift_scores(self, scores: FloatArray) -> FloatArray:
        """Shift and spread scores that were computed for gaps independent of the flow.

        Parameters
        ----------
        scores : ndarray of shape (row_count, lane_count)
            Quantiles of the normal score at `rows`.

        Returns
        -------
        ndarray of shape (row_count, lane_count)
            The corresponding scores given the cause of the gaps.
        """
        spread = (FLOOD_ERROR_STD - 1) * self.weights[:, None]
        return scores + self.score_shift + spread * (scores - self.score_mean[:, None])


def _rank_peaks(peaks: FloatArray, lengths: IntArray, flow: FloatArray) -> FloatArray:
    """Rank the `peaks` of each gap (row), from 0 to 1, among those of equal windows of `flow`."""
    # Lengths are rounded to powers of two, so that each doubling reuses the previous maxima.
    exponents, ranks = np.rint(np.log2(lengths)).astype(int), np.empty_like(peaks)
    for exponent in range(exponents.max() + 1):
        gaps = exponents == exponent
        ranks[gaps] = np.sort(flow).searchsorted(peaks[gaps]) / len(flow)
        flow = np.maximum(flow, np.roll(flow, 2**exponent))
    return ranks


def _estimate_flood_probabilities(ranks: FloatArray) -> FloatArray:
    """Estimate the probability that a flood caused each gap, from quantiles of its rank."""
    densities = np.column_stack([(k * ranks ** (k - 1)).mean(axis=1) for k in WINDOW_COUNTS])
    fractions = FLOOD_FRACTIONS[:, None, None]
    likelihoods = 1 - fractions + fractions * densities  # by `f`, gap and `k`
    log_totals = np.log(likelihoods).sum(axis=1)
    log_evidence = np.logaddexp.reduce(log_totals, axis=None)
    if log_evidence < np.log(MIN_BAYES_FACTOR * log_totals.size):
        return np.zeros(len(ranks))
    posterior = np.exp(log_totals - log_evidence)
    return np.einsum("fk,fgk->g", posterior, fractions * densities / likelihoods)
