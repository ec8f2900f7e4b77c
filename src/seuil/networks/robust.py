"""Robust losses, as the row weights of iteratively reweighted least squares.

References
----------
Holland, P. W. and Welsch, R. E. (1977). Robust regression using iteratively reweighted
least-squares. Communications in Statistics: Theory and Methods.
"""

import numpy as np

from seuil.common.arrays import FloatArray

LOSS_NAMES = ("squared_error", "huber", "cauchy")
HUBER_THRESHOLD, CAUCHY_THRESHOLD = 1.345, 2.385
"""Thresholds, in noise standard deviations, that give 95 % efficiency on Gaussian noise."""
MIN_HUBER_WEIGHT = 0.4
"""A row of lower weight gets this weight and a proportionally closer target. The gradient is the
same, but the row no longer inflates the noise variance, from which the penalty is estimated."""
GAUSSIAN_MEDIAN_DEVIATION = 0.6745
MAX_REWEIGHTING_COUNT = 10
WEIGHT_TOLERANCE = 0.01
"""Mean change of the row weights at which the iteration stops."""


def compute_robust_weights(
    loss: str, residuals: FloatArray, sample_weight: FloatArray | None
) -> FloatArray:
    """Compute the weights with which least squares has the gradient of a robust loss.

    The noise level of each output is estimated from its median absolute residual.

    Parameters
    ----------
    loss : {"huber", "cauchy"}
        Name of the loss.
    residuals : ndarray of shape (row_count, output_count)
        Predictions minus targets.
    sample_weight : ndarray of shape (row_count,) or None
        Weight of each row in the median.

    Returns
    -------
    ndarray of shape (row_count,)
        Weights in (0, 1].
    """
    magnitudes = np.abs(residuals)
    medians = np.quantile(magnitudes, 0.5, axis=0, weights=sample_weight, method="inverted_cdf")
    # The median is zero if most targets are equal, and would make every other row an outlier.
    deviations = np.where(medians > 0, medians, magnitudes.mean(axis=0) + 1e-300)
    distances = np.sqrt(np.square(magnitudes / deviations).mean(axis=1)) * GAUSSIAN_MEDIAN_DEVIATION
    if loss == "huber":
        return HUBER_THRESHOLD / np.maximum(distances, HUBER_THRESHOLD)
    return 1 / (1 + np.square(distances / CAUCHY_THRESHOLD))
