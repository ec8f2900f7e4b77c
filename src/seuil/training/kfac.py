"""Uses of the Kronecker-factored approximate curvature (K-FAC).

References
----------
Martens, J. and Grosse, R. (2015). Optimizing neural networks with Kronecker-factored approximate
curvature. Proceedings of the 32nd International Conference on Machine Learning.
"""

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.training.problem import KroneckerBlock


class KfacPreconditioner:
    """A change of coordinates that turns a damped K-FAC matrix into the identity.

    Each layer is damped by its mean eigenvalue plus `strength`. The methods take and return
    vectors of shape (weight_count,).

    Parameters
    ----------
    blocks : list of KroneckerBlock
        Approximate curvature of each layer.
    strength : float
        Strength of the penalty on Σw².
    """

    def __init__(self, blocks: list[KroneckerBlock], strength: float) -> None:
        self._layers, self._dtype, stop = [], blocks[0].neuron_eigenvectors.dtype, 0
        for left, right, eigenvalues in blocks:
            damping = eigenvalues.mean() + strength + 1e-9
            indices = slice(stop, stop := stop + len(left) * len(right))
            # An incomplete set of eigenvectors is not a basis, so such a layer keeps the axes of
            # its weights, and the omitted directions are scaled by `null_scale`.
            null_scale = float(damping**-0.5) if eigenvalues.size < stop - indices.start else 0
            scales = ((eigenvalues + damping) ** -0.5 - null_scale).astype(left.dtype)
            self._layers.append((indices, left, right, scales, null_scale))
        self._inverse_eigenvalues = [
            scales * (scales + 2 * null) for *_, scales, null in self._layers
        ]

    def transform_step(self, step: FloatArray) -> FloatArray:
        """Convert `step` from preconditioned coordinates to a change of the weights."""
        return self._transform_vector(step, to_weights=True)

    def transform_gradient(self, gradient: FloatArray) -> FloatArray:
        """Convert a `gradient` with respect to the weights to preconditioned coordinates."""
        return self._transform_vector(gradient, to_weights=False)

    def solve_system(self, gradient: FloatArray) -> FloatArray:
        """Multiply `gradient` by the inverse of the damped K-FAC matrix."""
        parts, vector = [], gradient.astype(self._dtype, copy=False)
        for (indices, left, right, _, null_scale), inverses in zip(
            self._layers, self._inverse_eigenvalues, strict=True
        ):
            original = vector[indices].reshape(len(left), -1)
            matrix = left.T.dot(original).dot(right)
            matrix *= inverses
            matrix = left.dot(matrix).dot(right.T)
            parts.append((matrix + null_scale**2 * original if null_scale else matrix).ravel())
        return np.concatenate(parts, dtype=gradient.dtype)

    def _transform_vector(self, vector: FloatArray, to_weights: bool) -> FloatArray:
        """Apply the change of coordinates if `to_weights`, and its transpose otherwise."""
        result, vector = np.empty_like(vector), vector.astype(self._dtype, copy=False)
        for indices, left, right, scales, null_scale in self._layers:
            matrix = original = vector[indices].reshape(len(left), -1)
            if null_scale or not to_weights:
                matrix = left.T @ matrix @ right
            matrix = matrix * scales
            if null_scale or to_weights:
                matrix = left @ matrix @ right.T
            result[indices] = (matrix + null_scale * original if null_scale else matrix).ravel()
        return result


def estimate_effective_weights(blocks: list[KroneckerBlock], strength: float, rank: float) -> float:
    """Estimate the effective number of weights from a K-FAC approximation.

    K-FAC ignores that the number of observations limits the rank of the curvature. That limit
    acts as a larger penalty κ: by random-matrix theory, the count γ at κ satisfies
    κ(1 - γ/rank) = strength.

    Parameters
    ----------
    blocks : list of KroneckerBlock
        Approximate curvature of each layer.
    strength : float
        Strength of the penalty on Σw².
    rank : float
        Number of observations.

    Returns
    -------
    float
        The count γ, which is less than `rank`.
    """
    eigenvalues = np.concatenate([block.eigenvalues.ravel() for block in blocks])
    strength += 1e-12
    kappa = strength + eigenvalues.sum() / rank
    for _ in range(50):  # Newton's method, from an upper bound of κ.
        fractions = eigenvalues / (eigenvalues + kappa)
        excess = kappa * (1 - fractions.sum() / rank) - strength
        if excess < 0.01 * strength:
            break
        kappa -= excess / (1 - fractions @ fractions / rank)
    return float(fractions.sum())
