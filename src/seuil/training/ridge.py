"""Ridge regression, with the penalty that maximises the marginal likelihood (the evidence)."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from seuil.common.arrays import FloatArray

RELATIVE_STRENGTHS = np.logspace(-13, 3, 65)
"""Candidate penalty strengths, as fractions of the largest eigenvalue."""


class WeightedMoments(NamedTuple):
    """First and second moments of the features followed by the targets.

    Attributes
    ----------
    total_weight : float
        Sum of the sample weights; the number of rows if there are no weights.
    means : ndarray of shape (feature_count + output_count,)
        Weighted means.
    products : ndarray of shape (feature_count + output_count, feature_count + output_count)
        Weighted sums of the products of deviations from the means.
    feature_count : int
        Number of features.
    """

    total_weight: float
    means: FloatArray
    products: FloatArray
    feature_count: int

    @classmethod
    def from_blocks(
        cls, blocks: Iterable[tuple[FloatArray, FloatArray, FloatArray | None]]
    ) -> Self:
        """Accumulate the moments over blocks of rows.

        Parameters
        ----------
        blocks : iterable of tuple
            For each block: features (feature_count, row_count), targets (output_count,
            row_count), and sample weights (row_count,) or None.

        Returns
        -------
        WeightedMoments
            Moments of all the rows.
        """
        total, origin, sums, products = 0.0, None, np.zeros(1), np.zeros(1)
        for features, targets, sample_weight in blocks:
            values = np.concatenate([features, targets])
            if origin is None:  # An origin near the means avoids cancellation when centring.
                origin = values.mean(axis=1)
            values -= origin[:, None]
            root = np.ones(values.shape[1]) if sample_weight is None else np.sqrt(sample_weight)
            values *= root
            total += float(root @ root)
            sums, products = sums + values @ root, products + values @ values.T
        assert origin is not None
        shift = sums / total
        return cls(total, origin + shift, products - np.outer(sums, shift), len(features))


class RidgeFit(NamedTuple):
    """The solution of a ridge regression.

    Attributes
    ----------
    matrix : ndarray of shape (output_count, feature_count + 1)
        Coefficients, with the bias in the last column.
    strength : float
        Strength of the penalty.
    effective_weights : float
        Effective number of weights, biases included.
    log_evidence : float
        Log marginal likelihood, up to a constant that depends only on the targets.
    mean_cost : float
        Squared error, averaged over rows and outputs.
    """

    matrix: FloatArray
    strength: float
    effective_weights: float
    log_evidence: float
    mean_cost: float


def solve_ridge(moments: WeightedMoments, strength: float | None = None) -> RidgeFit:
    """Minimise the squared error plus strength·Σw², without penalising the biases.

    Parameters
    ----------
    moments : WeightedMoments
        Moments of the data. The features may be collinear.
    strength : float, optional
        Strength of the penalty; by default the candidate with the highest marginal likelihood.

    Returns
    -------
    RidgeFit
        The coefficients and their diagnostics.
    """
    total_weight, means, products, n = moments
    eigenvalues, eigenvectors = np.linalg.eigh(products[:n, :n])
    largest = max(eigenvalues[-1], 1e-12)
    is_kept = eigenvalues > 1e-14 * largest
    eigenvalues, eigenvectors = eigenvalues[is_kept], eigenvectors[:, is_kept]
    projections = eigenvectors.T @ products[:n, n:]
    output_count, total_cost = projections.shape[1], max(np.trace(products[n:, n:]), 1e-100)
    candidates = (
        largest * RELATIVE_STRENGTHS if strength is None else np.array([max(strength, 1e-100)])
    )
    damped = eigenvalues + candidates[:, None]
    explained = (1 / damped) @ np.square(projections).sum(axis=1)
    costs = np.maximum(total_cost - explained, 1e-15 * total_cost)
    log_determinants = np.log(damped / candidates[:, None]).sum(axis=1)
    log_evidence = -output_count / 2 * ((total_weight - 1) * np.log(costs) + log_determinants)
    best = np.argmax(log_evidence - 1e-3 * np.log(candidates))  # Ties go to the weakest penalty.
    slopes = (eigenvectors @ (projections / damped[best, :, None])).T
    squared_error = max(float(costs[best] - candidates[best] * np.square(slopes).sum()), 0)
    return RidgeFit(
        np.column_stack([slopes, means[n:] - slopes @ means[:n]]),
        float(candidates[best]) if strength is None else strength,
        float(output_count * (1 + np.sum(eigenvalues / damped[best]))),
        float(log_evidence[best]),
        squared_error / total_weight / output_count,
    )
