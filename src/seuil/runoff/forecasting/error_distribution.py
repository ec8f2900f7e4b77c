"""Distribution of the error of a forecast, given the weather that the forecast assumed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seuil.common.arrays import FloatArray

CLASS_QUANTILES = (0.5, 0.87)  # of the forecast; they separate low, medium and high flows
MIN_CLASS_SIZE = 150
RIDGE_PENALTY = 20.0  # in equivalent cases


@dataclass(frozen=True)
class ForecastErrorDistribution:
    """Distribution of sqrt(observed) - sqrt(forecast).

    Its scale is log-linear in the scale predictors. Its shape is the empirical distribution of
    the standardised errors at a similar flow.

    Attributes
    ----------
    predictor_min, predictor_max : ndarray of shape (predictor_count,)
        Bounds to which the predictors are clipped.
    slopes : ndarray of shape (predictor_count,)
        Regression coefficients of the log scale.
    intercept : float
        Constant of that regression.
    class_flows : ndarray of shape (class_count,)
        Median forecast of each flow class.
    class_errors : list of ndarray
        Sorted standardised errors of each flow class.
    """

    predictor_min: FloatArray
    predictor_max: FloatArray
    slopes: FloatArray
    intercept: float
    class_flows: FloatArray
    class_errors: list[FloatArray]

    @classmethod
    def fit(cls, predictors: FloatArray, forecast: FloatArray, observed: FloatArray) -> Self:
        """Fit the scale by ridge regression, and collect the standardised errors.

        Parameters
        ----------
        predictors : ndarray of shape (predictor_count, case_count)
            Scale predictors; the first row is the log of the forecast.
        forecast, observed : ndarray of shape (case_count,)
            Out-of-fold forecast and observed flow, normalised.

        Returns
        -------
        ForecastErrorDistribution
            The fitted distribution.
        """
        errors = np.sqrt(observed) - np.sqrt(forecast)
        log_sizes = np.log(np.abs(errors) + 0.03 * np.abs(errors).mean() + 1e-9)
        means, stds = predictors.mean(axis=1), predictors.std(axis=1) + 1e-6
        X = (predictors - means[:, None]) / stds[:, None]
        penalty = np.r_[1, np.full(len(X) - 1, RIDGE_PENALTY)]
        projection = np.linalg.inv(X @ X.T + np.diag(penalty)) @ X
        slopes = projection @ (log_sizes - log_sizes.mean())
        # Each error is standardised by its leave-one-out scale.
        leverage = np.minimum((projection * X).sum(axis=0) + 1 / len(errors), 0.5)
        errors /= np.exp(log_sizes - (log_sizes - log_sizes.mean() - slopes @ X) / (1 - leverage))
        labels = np.quantile(forecast, CLASS_QUANTILES).searchsorted(forecast)
        masks = [labels == label for label in range(len(CLASS_QUANTILES) + 1)]
        masks = [mask for mask in masks if mask.sum() >= MIN_CLASS_SIZE]
        if sum(mask.sum() for mask in masks) < 0.9 * len(errors):
            masks = [labels >= 0]
        slopes /= stds
        return cls(
            predictors.min(axis=1),
            np.r_[np.inf, predictors[1:].max(axis=1)],  # errors keep growing with the flow
            slopes,
            log_sizes.mean() - slopes @ means,
            np.array([np.median(forecast[mask]) for mask in masks]),
            [np.sort(errors[mask]) for mask in masks],
        )

    def predict_quantiles(
        self, predictors: FloatArray, forecast: FloatArray, probabilities: FloatArray
    ) -> FloatArray:
        """Compute quantiles of the error of the square root of the flow.

        Parameters
        ----------
        predictors : ndarray of shape (predictor_count, case_count, lane_count)
            Scale predictors.
        forecast : ndarray of shape (case_count, lane_count)
            Normalised flow.
        probabilities : ndarray of shape (lane_count, quantile_count)
            Non-exceedance probabilities for each lane.

        Returns
        -------
        ndarray of shape (case_count, lane_count, quantile_count)
            Error quantiles.
        """
        bounds = self.predictor_min[:, None, None], self.predictor_max[:, None, None]
        scale = np.exp(np.tensordot(self.slopes, predictors.clip(*bounds), 1) + self.intercept)
        flows = self.class_flows
        class_weights = [np.interp(forecast, flows, basis) for basis in np.eye(len(flows))]
        quantiles = [
            np.interp(probabilities * (len(errors) + 1), np.arange(1, len(errors) + 1), errors)
            for errors in self.class_errors
        ]
        by_lane = (scale * class_weights).transpose(2, 1, 0) @ np.stack(quantiles, axis=1)
        return by_lane.transpose(1, 0, 2)
