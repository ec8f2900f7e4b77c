"""Predictive distribution of a forecast: the flow of each lane, dressed with error quantiles."""

from typing import NamedTuple

import numpy as np

from seuil.common.arrays import FloatArray

SAMPLE_COUNT = 720  # for each forecast, over all its lanes
NOMINAL_PROBABILITIES = np.array([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
INTERVAL_INDICES = [1, -2]  # of the bounds of the 90 % interval in NOMINAL_PROBABILITIES


def stratify_probabilities(lane_count: int) -> FloatArray:
    """Choose the probabilities at which the error quantiles of each lane are evaluated.

    Parameters
    ----------
    lane_count : int
        Number of weather scenarios.

    Returns
    -------
    ndarray of shape (lane_count, quantile_count)
        Probabilities that, over all lanes, cover (0, 1) evenly.
    """
    quantile_count = max(SAMPLE_COUNT // lane_count, 4)
    offsets = np.random.default_rng(0).permutation(lane_count)[:, None] + 0.5
    return (np.arange(quantile_count) + offsets / lane_count) / quantile_count


def add_errors(flow: FloatArray, errors: FloatArray) -> FloatArray:
    """Add error quantiles to the square root of a forecast (ensemble dressing).

    Parameters
    ----------
    flow : ndarray of shape (case_count, lane_count)
        Normalised forecast.
    errors : ndarray of shape (case_count, lane_count, quantile_count)
        Errors of its square root.

    Returns
    -------
    ndarray of shape (case_count, lane_count, quantile_count)
        Non-negative normalised flows.
    """
    return np.maximum(np.sqrt(flow)[..., None] + errors, 0) ** 2


class ForecastMixture(NamedTuple):
    """Predictive distributions of a batch of forecasts, in normalised flow.

    Attributes
    ----------
    mean : ndarray of shape (case_count,)
        Point forecast.
    samples : ndarray of shape (case_count, lane_count, quantile_count)
        Possible flows, increasing along the last axis.
    calibrated_probabilities : ndarray of shape (case_count, len(NOMINAL_PROBABILITIES))
        Fraction of the samples below the true quantile of each nominal probability.
    """

    mean: FloatArray
    samples: FloatArray
    calibrated_probabilities: FloatArray

    def compute_interval(self) -> tuple[FloatArray, FloatArray]:
        """Compute the bounds of the 90 % prediction interval, extended to contain `mean`."""
        samples = np.sort(self.samples.reshape(len(self.mean), -1), axis=1)
        last, probabilities = samples.shape[1] - 1, self.calibrated_probabilities
        position = (probabilities[:, INTERVAL_INDICES] * (last + 1) - 0.5).clip(0, last)
        i = position.astype(int)
        below, above = (np.take_along_axis(samples, np.minimum(i + k, last), 1) for k in (0, 1))
        lower, upper = (below + (position - i) * (above - below)).T
        return np.minimum(lower, self.mean), np.maximum(upper, self.mean)

    def compute_probability(self, thresholds: FloatArray, above: bool) -> FloatArray:
        """Compute the probability of a flow strictly above, or below, a threshold.

        Parameters
        ----------
        thresholds : ndarray of shape (case_count,)
            Normalised threshold of each case.
        above : bool
            True for a flow above the threshold, false for a flow below it.

        Returns
        -------
        ndarray of shape (case_count,)
            Calibrated probabilities.
        """
        limit = thresholds[:, None, None]
        fractions = (self.samples <= limit if above else self.samples < limit).mean(axis=(1, 2))
        pairs = zip(fractions, self.calibrated_probabilities, strict=True)
        below = np.array([np.interp(x, knots, NOMINAL_PROBABILITIES) for x, knots in pairs])
        return 1 - below if above else below

    def compute_cumulative_probability(
        self, probabilities: FloatArray, above: bool, error_template: FloatArray
    ) -> FloatArray:
        """Compute the probability of crossing a threshold at least once up to each lead.

        The cases must be the successive leads of one forecast.

        Parameters
        ----------
        probabilities : ndarray of shape (case_count,)
            Output of `compute_probability` for the threshold.
        above : bool
            True for a flow above the threshold, false for a flow below it.
        error_template : ndarray, shaped as `samples`
            Past error sequences, whose ranks join the samples into trajectories.

        Returns
        -------
        ndarray of shape (case_count,)
            Non-decreasing probabilities, never less than `probabilities`.

        References
        ----------
        Clark, M., Gangopadhyay, S., Hay, L., Rajagopalan, B. and Wilby, R. (2004). The Schaake
        shuffle: a method for reconstructing space-time variability in forecasted precipitation
        and temperature fields. Journal of Hydrometeorology, 5.
        """
        order = error_template.argsort(axis=2, kind="stable").argsort(axis=2)
        flows = np.take_along_axis(self.samples, order, axis=2).reshape(len(probabilities), -1)
        ranks = (-flows if above else flows).argsort(axis=1, kind="stable").argsort(axis=1)
        # At each lead the most extreme trajectories cross, in the proportion `probabilities`.
        crosses = (probabilities[:, None] * flows.shape[1] - ranks).clip(0, 1)
        cumulative = np.maximum.accumulate(crosses, axis=0).mean(axis=1)
        return np.maximum(cumulative, np.maximum.accumulate(probabilities))
