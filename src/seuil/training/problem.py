"""The interfaces through which solvers evaluate a problem."""

from typing import NamedTuple, Protocol

from seuil.common.arrays import FloatArray


class Quadratic(NamedTuple):
    """The approximation cost + 2·gradient·d + d·curvature·d of a cost, for a step d.

    Attributes
    ----------
    cost : float
        r·r, for residuals r with Jacobian J.
    gradient : ndarray of shape (weight_count,)
        Jᵀr in float64, which is half the gradient of the cost.
    curvature : ndarray of shape (weight_count, weight_count)
        The Gauss-Newton matrix JᵀJ in float64.
    """

    cost: float
    gradient: FloatArray
    curvature: FloatArray


class LeastSquaresProblem(Protocol):
    """A problem for `levenberg_marquardt`. `weights` has shape (weight_count,)."""

    def cost(self, weights: FloatArray) -> float:
        """Return the sum of squared residuals, or twice a negative log-likelihood, at `weights`."""

    def linearise(self, weights: FloatArray) -> Quadratic:
        """Return the cost, the half gradient and the Gauss-Newton matrix at `weights`."""


class DifferentiableProblem(Protocol):
    """A problem that can compute its gradient without its curvature matrix."""

    def compute_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        """Return the cost and the half gradient at `weights`, as defined in `Quadratic`."""


class KroneckerBlock(NamedTuple):
    """One layer's block of the curvature, as a Kronecker product of two matrices (K-FAC).

    Eigenvectors with a zero eigenvalue may be omitted.

    Attributes
    ----------
    neuron_eigenvectors : ndarray of shape (neuron_count, neuron_rank)
        Eigenvectors, as columns, of the factor over the layer's neurons.
    input_eigenvectors : ndarray of shape (input_count, input_rank)
        Eigenvectors, as columns, of the factor over the layer's inputs.
    eigenvalues : ndarray of shape (neuron_rank, input_rank)
        Products of the eigenvalues of the two factors.
    """

    neuron_eigenvectors: FloatArray
    input_eigenvectors: FloatArray
    eigenvalues: FloatArray


class LayeredProblem(DifferentiableProblem, Protocol):
    """A problem for `minimize_lbfgs`, whose weights are a sequence of layer matrices."""

    def approximate_curvature(self, weights: FloatArray) -> list[KroneckerBlock]:
        """Return the K-FAC approximation at `weights`: one block for each matrix, in order."""
