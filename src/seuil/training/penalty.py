"""A quadratic penalty on the weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.training.problem import DifferentiableProblem, Quadratic


@dataclass(frozen=True)
class Penalty:
    """The penalty (w - centre)·strength·(w - centre) on weights w.

    Attributes
    ----------
    strength : float or ndarray of shape (weight_count,) or (weight_count, weight_count)
        One strength for all weights, one for each weight, or a symmetric matrix.
    centre : float or ndarray of shape (weight_count,)
        Weights at which the penalty is zero.
    """

    strength: float | FloatArray = 0.0
    centre: float | FloatArray = 0.0

    @cached_property
    def _is_matrix(self) -> bool:
        """Whether `strength` is a matrix."""
        return np.ndim(self.strength) == 2

    def compute_half_gradient(self, weights: FloatArray) -> FloatArray:
        """Compute half the gradient of the penalty, which is the convention of `Quadratic`.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Point of evaluation.

        Returns
        -------
        ndarray of shape (weight_count,)
            strength·(weights - centre).
        """
        offset = weights - self.centre
        return self.strength @ offset if self._is_matrix else self.strength * offset

    def compute_cost(self, weights: FloatArray) -> float:
        """Compute the value of the penalty.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Point of evaluation.

        Returns
        -------
        float
            The penalty at `weights`.
        """
        return float((weights - self.centre) @ self.compute_half_gradient(weights))

    def compute_penalized_gradient(
        self, problem: DifferentiableProblem, weights: FloatArray
    ) -> tuple[float, FloatArray]:
        """Compute the cost and the half gradient of a problem plus this penalty.

        Parameters
        ----------
        problem : DifferentiableProblem
            The problem without the penalty.
        weights : ndarray of shape (weight_count,)
            Point of evaluation.

        Returns
        -------
        cost : float
            Penalised cost.
        gradient : ndarray of shape (weight_count,)
            Half its gradient.
        """
        cost, gradient = problem.compute_gradient(weights)
        half_gradient = self.compute_half_gradient(weights)
        return cost + float((weights - self.centre) @ half_gradient), gradient + half_gradient

    def add_to_quadratic(self, quadratic: Quadratic, weights: FloatArray) -> Quadratic:
        """Add this penalty to the quadratic approximation of a cost.

        Parameters
        ----------
        quadratic : Quadratic
            Approximation at `weights`, which is not modified.
        weights : ndarray of shape (weight_count,)
            Point of expansion.

        Returns
        -------
        Quadratic
            Approximation of the penalised cost.
        """
        curvature = quadratic.curvature.copy()
        if self._is_matrix:
            curvature += self.strength
        else:
            curvature.flat[:: len(weights) + 1] += self.strength
        gradient = quadratic.gradient + self.compute_half_gradient(weights)
        return Quadratic(quadratic.cost + self.compute_cost(weights), gradient, curvature)
