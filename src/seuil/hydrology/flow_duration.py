"""The mean flow and the flow duration curve, weighted so that seasonal gaps cause no bias."""

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.hydrology.annual_extremes import FlowEnsemble


def count_calendar_months(flows: FlowEnsemble) -> FloatArray:
    """Count how many times each calendar month is covered by valid flows.

    Parameters
    ----------
    flows : FlowEnsemble
        The series.

    Returns
    -------
    ndarray of shape (12,)
        Counts from January to December; a partly covered month counts as a fraction.
    """
    fractions = flows.is_valid * flows.step_days / flows.dates.days_in_month.to_numpy()
    return np.bincount(flows.month_indices % 12, fractions, 12).astype(float)


def compute_seasonal_weights(flows: FlowEnsemble) -> FloatArray:
    """Weight the valid time steps so that a month with many gaps counts as much as a full one.

    Parameters
    ----------
    flows : FlowEnsemble
        The series.

    Returns
    -------
    ndarray of shape (valid_step_count,)
        The inverse of `count_calendar_months` for the month of each valid time step.
    """
    return 1 / count_calendar_months(flows)[flows.month_indices[flows.is_valid] % 12]


def compute_duration_curve(
    sorted_flow: FloatArray, weights: FloatArray, exceedance: FloatArray
) -> FloatArray:
    """Compute the weighted mean flow and points of the flow duration curve.

    With equal weights, the points are NumPy's default quantiles.

    Parameters
    ----------
    sorted_flow, weights : ndarray of shape (step_count,)
        Flows in increasing order, and their weights.
    exceedance : ndarray of shape (point_count,)
        Fractions of the time, from 0 to 1.

    Returns
    -------
    ndarray of shape (1 + point_count,)
        The mean, then the flow exceeded for each fraction of the time.
    """
    weight_below = np.cumsum(weights) - weights
    quantiles = np.interp((1 - exceedance) * weight_below[-1], weight_below, sorted_flow)
    return np.append(sorted_flow @ weights / weights.sum(), quantiles)
