"""Cholesky factorisation of a damped curvature matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dtrtri

from seuil.common.arrays import FloatArray


@dataclass(frozen=True)
class CholeskyFactor:
    """The factorisation L·Lᵀ of a curvature matrix plus a diagonal.

    Attributes
    ----------
    lower : ndarray of shape (weight_count, weight_count)
        Lower triangular factor L.
    """

    lower: FloatArray

    @classmethod
    def from_curvature(cls, curvature: FloatArray, diagonal: float | FloatArray) -> Self | None:
        """Factorise a curvature matrix after adding `diagonal` to its diagonal.

        Parameters
        ----------
        curvature : ndarray of shape (weight_count, weight_count)
            Symmetric matrix, which is not modified.
        diagonal : float or ndarray of shape (weight_count,)
            Damping to add.

        Returns
        -------
        CholeskyFactor or None
            None if the damped matrix is not positive definite.
        """
        matrix = curvature.copy()
        matrix.flat[:: len(matrix) + 1] += diagonal
        lower, error_code = dpotrf(matrix.T, lower=True, overwrite_a=True)
        return None if error_code else cls(lower)

    def solve_system(self, vector: FloatArray) -> FloatArray:
        """Solve L·Lᵀ·x = `vector`.

        Parameters
        ----------
        vector : ndarray of shape (weight_count,)
            Right-hand side.

        Returns
        -------
        ndarray of shape (weight_count,)
            The solution x.
        """
        intermediate = dtrsv(self.lower, vector, lower=True)
        return dtrsv(self.lower, intermediate, lower=True, trans=1, overwrite_x=True)

    def count_effective_weights(self, diagonal: float | FloatArray) -> float:
        """Count the directions that the data determine, rather than the regularisation.

        Parameters
        ----------
        diagonal : float or ndarray of shape (weight_count,)
            Part of the factorised matrix's diagonal that comes from penalty and damping.

        Returns
        -------
        float
            weight_count - trace(diagonal · (L·Lᵀ)⁻¹), and at least 0.
        """
        inverse = dtrtri(self.lower, lower=True)[0]
        regularised_count = np.sum(diagonal * np.einsum("ij,ij->j", inverse, inverse))
        return max(len(inverse) - float(regularised_count), 0.0)


def count_effective_weights(curvature: FloatArray, strength: float) -> float:
    """Count the directions in weight space that the data determine, rather than the penalty.

    Parameters
    ----------
    curvature : ndarray of shape (weight_count, weight_count)
        Gauss-Newton matrix, without the penalty.
    strength : float
        Strength of the penalty on Σw².

    Returns
    -------
    float
        Effective number of weights; the rank of `curvature` if `strength` is 0.
    """
    diagonal = float(strength + 1e-12 * curvature.diagonal().max() + 1e-100)
    while not (factor := CholeskyFactor.from_curvature(curvature, diagonal)) and diagonal < np.inf:
        diagonal *= 10
    return factor.count_effective_weights(diagonal) if factor else float(len(curvature))
