"""The response time of a catchment, from the cross-correlation of precipitation and flow."""

from typing import NamedTuple

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.hydrology.forcing import Forcing
from seuil.records.step import Step

SIGNIFICANCE_THRESHOLD = 4.5  # In standard errors of the correlation.
MIN_PEAK_FRACTION = 0.2  # A lag with less of the peak correlation is outside the rising limb.
MAX_LAG_DAYS = 183  # A longer delay cannot be distinguished from seasonality.


class RisingLimb(NamedTuple):
    """The lags at which precipitation raises the flow.

    Attributes
    ----------
    first_lag, peak_lag, last_lag : int
        First, strongest and last lag, in time steps.
    """

    first_lag: int
    peak_lag: int
    last_lag: int


def estimate_rising_limb(flow: FloatArray, forcing: Forcing, step: Step) -> RisingLimb:
    """Estimate the lags at which precipitation is correlated with increases in flow.

    Parameters
    ----------
    flow : ndarray of shape (step_count,)
        Observed flow in mm/day, with NaN in its gaps.
    forcing : Forcing
        One scenario over the same time steps.
    step : Step
        Time step.

    Returns
    -------
    RisingLimb
        All zero if no correlation is significant.
    """
    rise = np.diff(np.sqrt(flow), prepend=np.nan)
    is_valid, phase = np.isfinite(rise), forcing.phase[:, 0]
    precipitation = _subtract_monthly_mean(np.sqrt(forcing.precipitation[:, 0]), phase)
    rise[is_valid], rise[~is_valid] = _subtract_monthly_mean(rise[is_valid], phase[is_valid]), 0
    lag_count = min(step.count_steps(MAX_LAG_DAYS), len(flow) // 4) + 1
    fft_size = 1 << (len(flow) + lag_count).bit_length()
    spectrum = np.fft.rfft(rise, fft_size) * np.fft.rfft(precipitation, fft_size).conj()
    covariance = np.fft.irfft(spectrum)[:lag_count]
    first = last = peak = int(covariance.argmax())
    if covariance[peak] <= SIGNIFICANCE_THRESHOLD * np.linalg.norm(rise) * precipitation.std():
        return RisingLimb(0, 0, 0)
    is_rising = covariance > MIN_PEAK_FRACTION * covariance[peak]
    while first > 0 and is_rising[first - 1]:
        first -= 1
    while last + 1 < lag_count and is_rising[last + 1]:
        last += 1
    return RisingLimb(first, peak, last)


def _subtract_monthly_mean(values: FloatArray, phase: FloatArray) -> FloatArray:
    """Remove the mean of each month, so that seasonality is not mistaken for a delay."""
    month = (12 * phase).astype(int)
    return values - np.bincount(month, values)[month] / np.bincount(month)[month]
