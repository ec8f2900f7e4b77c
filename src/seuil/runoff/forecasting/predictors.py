"""Predictors of a forecast: the observations at issue time and the simulation at valid time.

Flow and precipitation are normalised by their training means, so that catchments of any size are
comparable.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray, IntArray

LOG_OFFSET = 0.03  # added to a normalised flow before a logarithm or a ratio
AVERAGING_WINDOW = 64  # steps; no predictor depends on older data
VALID_TIME_LAG_COUNT = 4
NEVER_OBSERVED_AGE = 10**9


@dataclass(frozen=True)
class NormalizedSeries:
    """Normalised series of a record, on one calendar. Only gauged flows contain NaN.

    Attributes
    ----------
    simulated, observed, precipitation : ndarray of shape (step_count,)
        Multiples of the training means.
    temperature : ndarray of shape (step_count,)
        Air temperature in °C.
    upstream : ndarray of shape (step_count, gauge_count)
        Flow of each upstream gauge, as a multiple of its own training mean.
    """

    simulated: FloatArray
    observed: FloatArray
    precipitation: FloatArray
    temperature: FloatArray
    upstream: FloatArray

    @cached_property
    def ages(self) -> IntArray:
        """Number of steps since the latest observed flow, at each step."""
        return compute_ages(np.isfinite(self.observed))

    @cached_property
    def upstream_ages(self) -> IntArray:
        """Number of steps since the latest flow of each upstream gauge, at each step."""
        return compute_ages(np.isfinite(self.upstream))

    @cached_property
    def issue_predictors(self) -> IssueTimePredictors:
        """Predictors at every step, each computed from that step and earlier ones only."""
        is_observed, simulated = np.isfinite(self.observed), self.simulated
        observed = np.where(is_observed, self.observed, simulated)
        log_simulated = np.log(simulated + LOG_OFFSET)
        error = np.log(observed + LOG_OFFSET) - log_simulated
        flows, lagged_error = [observed], error
        for lag in (1, 2):  # a missing flow is imputed with the error of the following step
            is_known = lag_series(is_observed, lag)
            lagged_error = np.where(is_known, lag_series(error, lag), lagged_error)
            imputed = np.exp(lag_series(log_simulated, lag) + lagged_error) - LOG_OFFSET
            flows.append(np.where(is_known, lag_series(observed, lag), np.maximum(imputed, 0)))
        previous_error = np.log((flows[1] + LOG_OFFSET) / (lag_series(simulated, 1) + LOG_OFFSET))
        error_change = np.abs(error - previous_error)
        predictors = [
            *flows,
            *(lag_series(simulated, lag) for lag in range(3)),
            *(_compute_moving_mean(error, is_observed, timescale) for timescale in (4, 30)),
            *(
                _compute_moving_mean(x, is_observed, 10)
                for x in (observed, simulated, error_change)
            ),
            self.precipitation,
            lag_series(self.precipitation, 1),
            _compute_moving_mean(self.temperature, np.ones_like(is_observed), 8),
        ]
        return IssueTimePredictors(*predictors)

    def get_valid_predictors(self, valid_rows: IntArray) -> ValidTimePredictors:
        """Get the valid-time predictors under the observed weather.

        Parameters
        ----------
        valid_rows : ndarray of shape (case_count,)
            Indices of the forecast steps.

        Returns
        -------
        ValidTimePredictors
            Predictors with one lane.
        """
        rows = np.maximum(valid_rows - np.arange(VALID_TIME_LAG_COUNT)[:, None], 0)[..., None]
        temperature = self.temperature[rows[0]]
        return ValidTimePredictors(self.simulated[rows], self.precipitation[rows], temperature)


class IssueTimePredictors(NamedTuple):
    """Conditions at the latest observed flow. A numeric suffix is a lag, in steps.

    Attributes
    ----------
    observed, observed_1, observed_2, simulated, simulated_1, simulated_2 : ndarray
        Normalised flows.
    short_term_error, long_term_error : ndarray
        Moving means of log(observed / simulated), over 4 and 30 steps.
    mean_observed, mean_simulated : ndarray
        Moving means of the normalised flows.
    error_volatility : ndarray
        Moving mean of the absolute change of the log error from one step to the next.
    precipitation, precipitation_1 : ndarray
        Normalised precipitation.
    mean_temperature : ndarray
        Moving mean of the temperature, in °C.
    """

    observed: FloatArray
    observed_1: FloatArray
    observed_2: FloatArray
    simulated: FloatArray
    simulated_1: FloatArray
    simulated_2: FloatArray
    short_term_error: FloatArray
    long_term_error: FloatArray
    mean_observed: FloatArray
    mean_simulated: FloatArray
    error_volatility: FloatArray
    precipitation: FloatArray
    precipitation_1: FloatArray
    mean_temperature: FloatArray


class ValidTimePredictors(NamedTuple):
    """Simulation and weather at the forecast step.

    Attributes
    ----------
    flow, precipitation : ndarray of shape (VALID_TIME_LAG_COUNT, case_count, lane_count)
        Normalised values at the forecast step and the steps before it, latest first.
    temperature : ndarray of shape (case_count, lane_count)
        Air temperature at the forecast step, in °C.
    assimilated_flow : ndarray of shape (case_count, lane_count), optional
        Normalised flow of a recurrent model that was fed the observed flows up to issue time.
    """

    flow: FloatArray
    precipitation: FloatArray
    temperature: FloatArray
    assimilated_flow: FloatArray | None = None


class ForecastCases(NamedTuple):
    """A batch of forecasts to compute.

    Attributes
    ----------
    series : NormalizedSeries
        The record from which the forecasts are issued.
    issue_rows, leads, ages : ndarray of shape (case_count,)
        Index of the issue step, lead, and age of the latest observed flow, in steps.
    valid_predictors : ValidTimePredictors
        Simulation and weather at each forecast step.
    """

    series: NormalizedSeries
    issue_rows: IntArray
    leads: IntArray
    ages: IntArray
    valid_predictors: ValidTimePredictors

    def select_cases(self, indices: IntArray) -> Self:
        """Select some cases of the batch.

        Parameters
        ----------
        indices : ndarray of int or bool
            Index along the case axis.

        Returns
        -------
        ForecastCases
            The selected cases.
        """
        arrays: list[Any] = [x if x is None else x[..., indices, :] for x in self.valid_predictors]
        selected = self.issue_rows[indices], self.leads[indices], self.ages[indices]
        return type(self)(self.series, *selected, ValidTimePredictors(*arrays))

    def get_issue_predictors(self) -> IssueTimePredictors:
        """Get the predictors at the latest observed flow of each case, as (case_count, 1)."""
        rows = np.maximum(self.issue_rows - self.ages, 0)
        return IssueTimePredictors(*(x[rows, None] for x in self.series.issue_predictors))


def compute_ages(is_observed: BoolArray) -> IntArray:
    """Count the steps since the latest true value, along the first axis.

    Parameters
    ----------
    is_observed : ndarray of bool, shape (step_count, ...)
        True where a value is available.

    Returns
    -------
    ndarray of int, shape (step_count, ...)
        0 at a true value; at least `NEVER_OBSERVED_AGE` before the first one.
    """
    rows = np.arange(len(is_observed)).reshape(-1, *[1] * (is_observed.ndim - 1))
    return rows - np.maximum.accumulate(np.where(is_observed, rows, -NEVER_OBSERVED_AGE), axis=0)


def lag_series[T: (FloatArray, BoolArray)](series: T, lag: int) -> T:
    """Delay a series, repeating its first value at the start.

    Parameters
    ----------
    series : ndarray of shape (step_count,)
        Values in time order.
    lag : int
        Delay in steps.

    Returns
    -------
    ndarray of shape (step_count,)
        The value `lag` steps before each step.
    """
    return series[np.maximum(np.arange(len(series)) - lag, 0)]


def stack_rows(rows: Sequence[Any], shape: tuple[int, ...], dtype: type = float) -> FloatArray:
    """Broadcast predictors to one shape and stack them.

    Parameters
    ----------
    rows : sequence of array_like
        Predictors; there may be none.
    shape : tuple of int
        Shape of each predictor after broadcasting.
    dtype : type
        Floating-point type of the result.

    Returns
    -------
    ndarray of shape (len(rows), *shape)
        The stacked predictors.
    """
    stacked: FloatArray = np.empty((len(rows), *shape), dtype)
    for index, values in enumerate(rows):
        stacked[index] = values
    return stacked


def _compute_moving_mean(series: FloatArray, mask: BoolArray, timescale: float) -> FloatArray:
    """Average the steps in `mask` with exponential weights, truncated to fit in a saved state."""
    weights = np.exp(-np.arange(AVERAGING_WINDOW) / timescale)
    total, count = (np.convolve(x, weights)[: len(mask)] for x in (series * mask, 1.0 * mask))
    return total / np.maximum(count, 1e-30)
