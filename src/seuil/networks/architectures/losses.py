"""Loss functions of the output layer's potentials (pre-activations)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.neurons.activations import ACTIVATIONS, Activation, compute_softplus

SIGMOID = ACTIVATIONS["sigmoid"]


class OutputLoss(Protocol):
    """Cost of the output potentials. Its derivatives are those of half the cost."""

    def compute_cost_and_gradient(
        self, z: FloatArray, y: FloatArray, sample_weight: FloatArray | None
    ) -> tuple[float, FloatArray]:
        """Compute the cost and half its gradient with respect to the potentials.

        Parameters
        ----------
        z, y : ndarray of shape (output_count, row_count)
            Output potentials and targets.
        sample_weight : ndarray of shape (row_count,) or None
            Weight of each row.

        Returns
        -------
        cost : float
            Weighted sum over the rows.
        gradient : ndarray of shape (output_count, row_count)
            Half the derivative of the cost with respect to `z`.
        """

    def iterate_curvature_factors(self, z: FloatArray) -> Iterator[FloatArray]:
        """Iterate over the square-root factors of each row's Gauss-Newton matrix.

        Parameters
        ----------
        z : ndarray of shape (output_count, row_count)
            Output potentials.

        Yields
        ------
        ndarray of shape (output_count, row_count)
            A vector s for each row; Σ s·sᵀ over the factors is that row's unweighted matrix.
        """

    def sample_curvature_factor(self, z: FloatArray, generator: np.random.Generator) -> FloatArray:
        """Sum the curvature factors, each with a random sign on each row.

        Parameters
        ----------
        z : ndarray of shape (output_count, row_count)
            Output potentials.
        generator : numpy.random.Generator
            Source of the signs.

        Returns
        -------
        ndarray of shape (output_count, row_count)
            A vector s for each row; the expectation of s·sᵀ is that row's Gauss-Newton matrix.
        """

    def compute_residual_curvature(self, z: FloatArray, y: FloatArray) -> FloatArray:
        """Compute the diagonal term of the Hessian that the Gauss-Newton matrix omits.

        Parameters
        ----------
        z, y : ndarray of shape (output_count, row_count)
            Output potentials and targets.

        Returns
        -------
        ndarray of shape (output_count, row_count)
            Unweighted diagonal for each row.
        """


@dataclass(frozen=True)
class SquaredErrorLoss:
    """Sum of squared differences between outputs and targets; implements `OutputLoss`.

    Attributes
    ----------
    activation : Activation
        Function that maps potentials to outputs.
    """

    activation: Activation

    def compute_cost_and_gradient(
        self, z: FloatArray, y: FloatArray, sample_weight: FloatArray | None
    ) -> tuple[float, FloatArray]:
        """Compute the weighted squared error and half its gradient with respect to `z`."""
        residual: FloatArray
        if self.activation.name == "identity":
            residual, derivative = z - y, None
        else:
            residual = z.copy()
            derivative = self.activation.apply_with_derivative(residual)
            residual -= y
        weighted = residual if sample_weight is None else residual * sample_weight
        cost = float((weighted * residual).sum(dtype=np.float64))
        return cost, weighted if derivative is None else weighted * derivative

    def iterate_curvature_factors(self, z: FloatArray) -> Iterator[FloatArray]:
        """Yield the derivative of each output in turn with respect to the potentials `z`."""
        for k, derivative in enumerate(self.activation.compute_derivative(z)):
            factor = np.zeros_like(z)
            factor[k] = derivative
            yield factor

    def sample_curvature_factor(self, z: FloatArray, generator: np.random.Generator) -> FloatArray:
        """Return the activation's derivatives at `z`, with random signs for several outputs."""
        return _randomize_signs(self.activation.compute_derivative(z), generator)

    def compute_residual_curvature(self, z: FloatArray, y: FloatArray) -> FloatArray:
        """Multiply the residuals by the activation's second derivative at `z`."""
        return (self.activation(z) - y) * self.activation.compute_second_derivative(z)


class LogLoss:
    """Twice the negative log-likelihood of classes; implements `OutputLoss`.

    The probabilities are the sigmoid of one output, or the softmax of several.
    """

    def compute_cost_and_gradient(
        self, z: FloatArray, y: FloatArray, sample_weight: FloatArray | None
    ) -> tuple[float, FloatArray]:
        """Compute twice the weighted cross-entropy and half its gradient with respect to `z`."""
        if len(z) == 1:
            costs, gradient = compute_softplus(z * (1 - 2 * y)), compute_probabilities(z) - y
        else:
            z = z - z.max(axis=0)
            gradient = np.exp(z)
            normalizer = gradient.sum(axis=0)
            costs = np.log(normalizer) - (y * z).sum(axis=0)
            gradient /= normalizer
            gradient -= y
        if sample_weight is not None:
            costs, gradient = costs * sample_weight, gradient * sample_weight
        return 2 * float(costs.sum(dtype=np.float64)), gradient

    def iterate_curvature_factors(self, z: FloatArray) -> Iterator[FloatArray]:
        """Yield square-root factors of diag(p) - ppᵀ, for the probabilities p at `z`."""
        if len(z) == 1:
            yield np.sqrt(SIGMOID.compute_derivative(z))
            return
        p = compute_probabilities(z)
        for k, sqrt_p in enumerate(np.sqrt(p)):  # diag(p) - ppᵀ = Σ pₖ(eₖ - p)(eₖ - p)ᵀ
            factor = -sqrt_p * p
            factor[k] += sqrt_p
            yield factor

    def sample_curvature_factor(self, z: FloatArray, generator: np.random.Generator) -> FloatArray:
        """Sum the curvature factors at `z`, each with a random sign on each row."""
        if len(z) == 1:
            return next(self.iterate_curvature_factors(z))
        p = compute_probabilities(z)
        signed_sqrt_p = _randomize_signs(np.sqrt(p), generator)
        return signed_sqrt_p - p * signed_sqrt_p.sum(axis=0)

    def compute_residual_curvature(self, z: FloatArray, y: FloatArray) -> FloatArray:
        """Return zeros: the Gauss-Newton matrix of this loss is its Hessian in `z`."""
        return np.zeros_like(z)


def compute_probabilities(z: FloatArray) -> FloatArray:
    """Compute the sigmoid of one output's potentials, or the softmax of several.

    Parameters
    ----------
    z : ndarray of shape (output_count, row_count)
        Output potentials.

    Returns
    -------
    ndarray of shape (output_count, row_count)
        Class probabilities.
    """
    if len(z) == 1:
        return SIGMOID.apply_in_place(z.copy())
    odds = np.exp(z - z.max(axis=0))
    return odds / odds.sum(axis=0)


def _randomize_signs(values: FloatArray, generator: np.random.Generator) -> FloatArray:
    """Give each element a random sign; a single output has no cross terms, and is unchanged."""
    if len(values) == 1:
        return values
    return np.copysign(values, generator.random(values.shape, np.float32) - 0.5)
