"""Kalman filter and smoother for a weighted sum of AR(1) processes.

State k has unit variance and autocorrelation ``decay[t, k]`` between steps t - 1 and t. The
observed signal at step t is ``loadings[t] @ states``.

References
----------
Durbin, J. and Koopman, S. J. (2012). Time Series Analysis by State Space Methods, chapter 4.
Oxford University Press.
"""

import math
from typing import NamedTuple

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray
from seuil.common.jit import compile_kernel

_compile_fast_kernel = compile_kernel(fastmath={"contract", "reassoc"})
JITTER = 1e-6  # variance assigned to an exact observation


class KalmanFilterOutput(NamedTuple):
    """Result of the forward pass of the Kalman filter.

    Attributes
    ----------
    covariances : ndarray of shape (step_count, state_count)
        Covariance of each state with the signal, given the previous steps.
    precision : ndarray of shape (step_count,)
        Inverse variance of the observation, given the previous steps; 0 where it is missing.
    observations, noise_variance : ndarray of shape (step_count,)
        Observations and their noise variance. A censored value is replaced by the noisy
        pseudo-observation that gives the same posterior mean and variance.
    innovations, innovation_variance : ndarray of shape (step_count,)
        Standardised innovations and their variance. Twice the negative log-likelihood is
        ``sum(innovations**2) + sum(log(innovation_variance))``, up to a constant.
    """

    covariances: FloatArray
    precision: FloatArray
    observations: FloatArray
    noise_variance: FloatArray
    innovations: FloatArray
    innovation_variance: FloatArray


def run_filter(
    decay: FloatArray, loadings: FloatArray, values: FloatArray, is_censored: BoolArray
) -> KalmanFilterOutput:
    """Run the Kalman filter forward through one series.

    Parameters
    ----------
    decay, loadings : ndarray of shape (step_count, state_count)
        Autocorrelation of each state, and its weight in the signal.
    values : ndarray of shape (step_count,)
        Observed signal; NaN where it is missing.
    is_censored : ndarray of bool, shape (step_count,)
        True where `values` is only an upper bound of the signal.

    Returns
    -------
    KalmanFilterOutput
        The quantities that the smoother and the likelihood need.
    """
    step_count = len(values)
    arrays = np.empty(decay.shape), *np.zeros((4, step_count)), np.ones(step_count)
    _filter_in_place(decay, loadings, values, is_censored, *arrays)
    return KalmanFilterOutput(*arrays)


@_compile_fast_kernel
def _filter_in_place(
    decay: FloatArray,
    loadings: FloatArray,
    values: FloatArray,
    is_censored: BoolArray,
    covariances: FloatArray,
    precision: FloatArray,
    observations: FloatArray,
    noise_variance: FloatArray,
    innovations: FloatArray,
    innovation_variance: FloatArray,
) -> None:
    """Fill the six arrays of a `KalmanFilterOutput`."""
    state_count = decay.shape[1]
    mean, state_covariance = np.zeros(state_count), np.eye(state_count)
    for t in range(len(values)):
        expected, variance = 0.0, 0.0
        for i in range(state_count):
            covariance = 0.0
            for j in range(state_count):
                state_covariance[i, j] *= decay[t, i] * decay[t, j]
                covariance += state_covariance[i, j] * loadings[t, j]
            process_variance = 1 - decay[t, i] ** 2
            state_covariance[i, i] += process_variance
            covariances[t, i] = covariance + process_variance * loadings[t, i]
            mean[i] *= decay[t, i]
            expected += loadings[t, i] * mean[i]
            variance += loadings[t, i] * covariances[t, i]
        if math.isnan(values[t]):
            continue
        std = math.sqrt(variance + JITTER)
        score = (values[t] - expected) / std
        if is_censored[t]:  # match the mean and variance of the truncated normal distribution
            score = min(max(score, -20.0), 6.0)
            probability = math.erfc(-score / math.sqrt(2)) / 2
            hazard = math.exp(-score * score / 2) / math.sqrt(2 * math.pi) / probability
            variance_reduction = hazard * (hazard + score)
            observations[t] = expected - std * hazard / variance_reduction
            noise_variance[t] = variance * (1 / variance_reduction - 1) + JITTER
            innovations[t] = math.sqrt(-2 * math.log(probability))
        else:
            observations[t], noise_variance[t] = values[t], JITTER
            innovations[t], innovation_variance[t] = score, std**2
        precision[t] = weight = 1 / (variance + noise_variance[t])
        for i in range(state_count):
            gain = covariances[t, i] * weight
            mean[i] += gain * (observations[t] - expected)
            for j in range(state_count):
                state_covariance[i, j] -= gain * covariances[t, j]


@_compile_fast_kernel
def compute_smoothed_mean(
    decay: FloatArray,
    loadings: FloatArray,
    covariances: FloatArray,
    precision: FloatArray,
    values: FloatArray,
) -> FloatArray:
    """Compute the mean of the signal at each step, given all the observations.

    Parameters
    ----------
    decay, loadings : ndarray of shape (step_count, state_count)
        Autocorrelation of each state, and its weight in the signal.
    covariances, precision : ndarray
        Output of `run_filter`.
    values : ndarray of shape (step_count, lane_count)
        Independent series of observations, all with the gaps of the filtered series.

    Returns
    -------
    ndarray of shape (step_count, lane_count)
        Posterior mean of the signal.
    """
    step_count, lane_count = values.shape
    state_count = decay.shape[1]
    signal, state = np.zeros((step_count, lane_count)), np.zeros((state_count, lane_count))
    innovation = np.empty(lane_count)
    for t in range(step_count):
        for i in range(state_count):
            for lane in range(lane_count):
                state[i, lane] *= decay[t, i]
                signal[t, lane] += loadings[t, i] * state[i, lane]
        if precision[t]:
            for i in range(state_count):
                gain = covariances[t, i] * precision[t]
                for lane in range(lane_count):
                    state[i, lane] += gain * (values[t, lane] - signal[t, lane])
    state[:] = 0
    for t in range(step_count - 1, -1, -1):
        for lane in range(lane_count):
            innovation[lane] = values[t, lane] - signal[t, lane] if precision[t] else 0.0
        for i in range(state_count):
            for lane in range(lane_count):
                innovation[lane] -= covariances[t, i] * state[i, lane]
        for i in range(state_count):
            for lane in range(lane_count):
                adjoint = state[i, lane] + loadings[t, i] * precision[t] * innovation[lane]
                signal[t, lane] += covariances[t, i] * adjoint
                state[i, lane] = decay[t, i] * adjoint
    return signal


@_compile_fast_kernel
def compute_smoothed_std(
    decay: FloatArray, loadings: FloatArray, covariances: FloatArray, precision: FloatArray
) -> FloatArray:
    """Compute the standard deviation of the signal at each step, given all the observations.

    Parameters
    ----------
    decay, loadings : ndarray of shape (step_count, state_count)
        Autocorrelation of each state, and its weight in the signal.
    covariances, precision : ndarray
        Output of `run_filter`.

    Returns
    -------
    ndarray of shape (step_count,)
        Posterior standard deviation of the signal.
    """
    step_count, state_count = decay.shape
    std, projection = np.empty(step_count), np.empty(state_count)
    information = np.zeros((state_count, state_count))
    for t in range(step_count - 1, -1, -1):
        prior_variance, reduction, weight = 0.0, 0.0, precision[t]
        for i in range(state_count):
            projection[i] = 0
            for j in range(state_count):
                projection[i] += information[i, j] * covariances[t, j]
            prior_variance += loadings[t, i] * covariances[t, i]
            reduction += projection[i] * covariances[t, i]
        remaining = 1 - prior_variance * weight
        std[t] = math.sqrt(max(prior_variance * remaining - reduction * remaining * remaining, 0.0))
        for i in range(state_count):
            for j in range(state_count):
                cross = loadings[t, i] * projection[j] + projection[i] * loadings[t, j]
                direct = loadings[t, i] * loadings[t, j] * (1 + weight * reduction)
                updated = information[i, j] + weight * (direct - cross)
                information[i, j] = updated * decay[t, i] * decay[t, j]
    return std


@_compile_fast_kernel
def correlate_noise(
    decay: FloatArray,
    loadings: FloatArray,
    covariances: FloatArray,
    precision: FloatArray,
    noise: FloatArray,
) -> None:
    """Transform white noise into samples of the signal, in place, by inverting the filter.

    This innovations form needs one random number a step, whatever the number of states.

    Parameters
    ----------
    decay, loadings : ndarray of shape (step_count, state_count)
        Autocorrelation of each state, and its weight in the signal.
    covariances, precision : ndarray
        Output of `run_filter` for a series without gaps.
    noise : ndarray of shape (step_count, lane_count)
        Independent standard normal values; overwritten with the samples.
    """
    step_count, lane_count = noise.shape
    state, expected = np.zeros((decay.shape[1], lane_count)), np.empty(lane_count)
    for t in range(step_count):
        inverse_std = math.sqrt(precision[t])
        expected[:] = 0
        for i in range(decay.shape[1]):
            factor, loading, gain = decay[t, i], loadings[t, i], covariances[t, i] * inverse_std
            for lane in range(lane_count):
                predicted = factor * state[i, lane]
                expected[lane] += loading * predicted
                state[i, lane] = predicted + gain * noise[t, lane]
        std = 1 / inverse_std
        for lane in range(lane_count):
            noise[t, lane] = expected[lane] + std * noise[t, lane]
