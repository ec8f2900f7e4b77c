"""Standard errors of a NARX network, whose residuals are autocorrelated."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.linalg import solve_toeplitz
lazy from scipy.signal import lfilter

from seuil.common.arrays import FloatArray
from seuil.networks.analysis import GaussNewtonAnalysis
from seuil.networks.architectures.narx import ClosedLoopProblem
from seuil.networks.narx_variance import MAX_WEIGHT_FRACTION, SimulationVariance

MAX_AUTOREGRESSION_ORDER = 12


class NARXAnalysis(GaussNewtonAnalysis):
    """Result of `NARXRegressor.analyse`. It has no exact Hessian and no leave-one-out estimates.

    The derivatives of a simulator include the effect of its feedback. The covariance is a sandwich
    estimate, for residuals that follow an autoregression.

    Parameters
    ----------
    estimator : NARXRegressor
        Fitted network, which must not change afterwards.
    problem : ClosedLoopProblem
        Scaled training series.
    variance : SimulationVariance
        Mean squared errors on that series.

    Attributes
    ----------
    error, gradient, gauss_newton
        As in `FeedforwardAnalysis`.
    """

    def __init__(
        self, estimator: Any, problem: ClosedLoopProblem, variance: SimulationVariance
    ) -> None:
        super().__init__(estimator)
        cost, self.gradient, self.gauss_newton = problem.linearise(self._weights)
        self._problem, self._variance, self.error = problem, variance, cost / 2

    def prediction_errors(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        with_noise: bool = False,
        past: Any = None,
    ) -> FloatArray:
        """Compute the standard error of each value of `predict(X, y, past=past)`.

        Parameters
        ----------
        X, y, past
            As in `NARXRegressor.predict`.
        with_noise : bool
            Whether to add the variance of the residuals, which gives the error of a new
            measurement. In a simulation, it depends on the number of steps since the start.
            The result is at least that of `return_std`, which uses held-out steps.

        Returns
        -------
        ndarray of shape (step_count,) or (step_count, output_count)
            Standard errors in the unit of y; NaN where there is no prediction.
        """
        problem, is_predictable = self._estimator._create_prediction_problem(X, y, past)
        variances = np.full((len(is_predictable), problem.network.output_count), np.nan)
        steps, regressors = np.flatnonzero(is_predictable), problem.run_simulation(self._weights)[2]
        for block, jacobian in problem.iterate_jacobians(self._weights, regressors):
            variances[steps[block]] = np.sum(jacobian @ self.covariance * jacobian, axis=2)
        if with_noise:
            arguments = len(steps), y is not None, past is not None
            variances[steps] += self._variance.compute_variances(*arguments) / (
                1 - self.weight_fraction
            )
            if validated := getattr(self._estimator, "variance_", None):
                variances[steps] = np.maximum(
                    variances[steps], validated.compute_variances(*arguments)
                )
        return self._compute_standard_errors(variances, with_noise=False)

    @cached_property
    def weight_fraction(self) -> float:
        """Effective number of weights for each independent observation."""
        weight_count = np.vdot(self._inverse_curvature, self._unit_gradient_covariance)
        fraction = weight_count / np.square(self._problem.sqrt_weights).sum()
        return min(float(fraction), MAX_WEIGHT_FRACTION)

    @cached_property
    def _residuals(self) -> FloatArray:
        """Weighted residuals, of shape (step_count, output_count); zero where y is missing."""
        return self._problem.run_simulation(self._weights)[1]

    @cached_property
    def _noise_variances(self) -> FloatArray:
        """Residual variance of each scaled output."""
        total_weights = np.square(self._problem.sqrt_weights).sum(axis=0)
        degrees_of_freedom = total_weights * (1 - self.weight_fraction)
        return np.square(self._residuals).sum(axis=0) / np.maximum(degrees_of_freedom, 1e-9)

    @cached_property
    def _unit_gradient_covariance(self) -> FloatArray:
        """Covariance of `gradient` if the residuals have a variance of 1."""
        return self._sum_filtered_products(np.ones(self._residuals.shape[1]))

    def _compute_gradient_covariance(self, variances: FloatArray) -> FloatArray:
        """Compute the covariance of `gradient`, for the residual variance of each output."""
        if len(variances) == 1:
            return variances * self._unit_gradient_covariance
        return self._sum_filtered_products(variances)

    def _sum_filtered_products(self, variances: FloatArray) -> FloatArray:
        """Compute JᵀΣJ, by passing the Jacobian J through the filter that generates the noise."""
        problem, weight_count = self._problem, len(self._weights)
        filters = [_fit_autoregression(residuals) for residuals in self._residuals.T]
        states = [np.zeros((len(denominator) - 1, weight_count)) for _, denominator in filters]
        products = np.zeros((weight_count, weight_count))
        regressors = problem.run_simulation(self._weights)[2]
        for block, jacobian in problem.iterate_jacobians(self._weights, regressors):
            for k, (gain, denominator) in enumerate(filters):
                rows = jacobian[:, k] * problem.sqrt_weights[block, k, None]
                rows, states[k] = lfilter([gain], denominator, rows, axis=0, zi=states[k])
                products += variances[k] * (rows.T @ rows)
        return products


def _fit_autoregression(residuals: FloatArray) -> tuple[float, FloatArray]:
    """Return the gain and denominator of the filter of unit output variance (Yule-Walker)."""
    order = int(np.clip(len(residuals) // 30, 1, MAX_AUTOREGRESSION_ORDER))
    products = [residuals[lag:] @ residuals[: len(residuals) - lag] for lag in range(order + 1)]
    if not 0 < products[0] < np.inf:
        return 1.0, np.array([1.0, 0.0])
    correlations = np.array(products) / products[0]
    correlations[1:] *= 1 - 1e-6  # keeps the matrix positive definite for a smooth residual
    coefficients = solve_toeplitz(correlations[:-1], correlations[1:])
    return float(np.sqrt(1 - coefficients @ correlations[1:])), np.r_[1, -coefficients]
