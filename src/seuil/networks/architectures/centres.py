"""Selection of the centres of a radial basis function network."""

import numpy as np
lazy from scipy.spatial.distance import cdist

from seuil.common.arrays import FloatArray, IntArray
from seuil.networks.architectures.blocks import split_rows
from seuil.training.ridge import WeightedMoments

KMEANS_ITERATION_COUNT = 15


def compute_squared_distances(
    centres: FloatArray, columns: FloatArray, norm: float = 2.0
) -> FloatArray:
    """Compute the squared distance from each centre to each point.

    Parameters
    ----------
    centres : ndarray of shape (centre_count, input_count)
        Centres, as rows.
    columns : ndarray of shape (input_count, row_count)
        Points, as columns.
    norm : float
        Order of the p-norm.

    Returns
    -------
    ndarray of shape (centre_count, row_count)
        Non-negative squared distances.
    """
    if norm != 2:
        return np.square(cdist(centres, columns.T, "minkowski", p=norm), dtype=columns.dtype)
    distances = (-2 * centres) @ columns
    distances += np.einsum("ij,ij->j", columns, columns)
    distances += np.einsum("ij,ij->i", centres, centres)[:, None]
    return np.maximum(distances, 0, out=distances)


def differentiate_squared_distance(offsets: FloatArray, norm: float) -> FloatArray:
    """Compute the gradient of the squared p-norm of each column.

    Parameters
    ----------
    offsets : ndarray of shape (input_count, row_count)
        Points minus one centre.
    norm : float
        Order p, which may be infinite.

    Returns
    -------
    ndarray of shape (input_count, row_count)
        2‖u‖·sign(u)·(|u| / ‖u‖)^(p - 1) for each offset u.
    """
    distances = np.linalg.norm(offsets, norm, axis=0)
    ratios = np.abs(offsets) / np.where(distances > 0, distances, 1)
    return 2 * distances * np.sign(offsets) * ratios ** (norm - 1)


def sample_distant_points(
    points: FloatArray, point_weights: FloatArray, count: int, generator: np.random.Generator
) -> FloatArray:
    """Draw points one by one, favouring those far from the points already drawn (k-means++).

    Parameters
    ----------
    points : ndarray of shape (point_count, input_count)
        Distinct points.
    point_weights : ndarray of shape (point_count,)
        Weight of each point.
    count : int
        Number of points to draw.
    generator : numpy.random.Generator
        Source of randomness.

    Returns
    -------
    ndarray of shape (min(count, point_count), input_count)
        Selected points.

    References
    ----------
    Arthur, D. and Vassilvitskii, S. (2007). k-means++: the advantages of careful seeding.
    ACM-SIAM Symposium on Discrete Algorithms.
    """
    if count >= len(points):
        return points
    selected, odds, min_distances = [], point_weights, np.full(len(points), np.inf)
    for draw in generator.random(count):
        totals = np.cumsum(odds)
        selected.append(points[min(np.searchsorted(totals, draw * totals[-1]), len(points) - 1)])
        offsets = points - selected[-1]
        min_distances = np.minimum(min_distances, np.einsum("ij,ij->i", offsets, offsets))
        odds = point_weights * min_distances
    return np.array(selected)


def fit_kmeans(
    points: FloatArray, point_weights: FloatArray, count: int, generator: np.random.Generator
) -> FloatArray:
    """Find the centres of `count` clusters of weighted points with Lloyd's algorithm.

    Parameters
    ----------
    points, point_weights, count, generator
        As in `sample_distant_points`, which gives the initial centres.

    Returns
    -------
    ndarray of shape (min(count, point_count), input_count)
        Cluster centres.

    References
    ----------
    Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on Information
    Theory.
    """
    centres = sample_distant_points(points, point_weights, count, generator).copy()
    weighted_columns = (points * point_weights[:, None]).T.copy()
    blocks = split_rows(len(points), count)
    for _ in range(KMEANS_ITERATION_COUNT if count < len(points) else 0):
        half_norms = np.square(centres).sum(axis=1) / 2
        labels = np.concatenate([(half_norms - points[b] @ centres.T).argmin(1) for b in blocks])
        totals = np.bincount(labels, point_weights, count)
        sums = np.column_stack([np.bincount(labels, values, count) for values in weighted_columns])
        centres[totals > 0] = sums[totals > 0] / totals[totals > 0, None]
    return centres


def select_features_greedily(
    moments: WeightedMoments, count: int, forced_count: int = 0
) -> IntArray:
    """Select features one by one, each time the one that lowers the squared error most.

    This is orthogonal least squares, computed as a pivoted Cholesky factorisation.

    Parameters
    ----------
    moments : WeightedMoments
        Moments of the candidate features and of the targets.
    count : int
        Number of features to select.
    forced_count : int
        Number of trailing features that enter the model first, and are not returned.

    Returns
    -------
    ndarray of int
        Feature indices, in order of selection.

    References
    ----------
    Chen, S., Cowan, C. F. N. and Grant, P. M. (1991). Orthogonal least squares learning algorithm
    for radial basis function networks. IEEE Transactions on Neural Networks.
    """
    n = moments.feature_count
    gram, cross_products = moments.products[:n, :n], moments.products[:n, n:].copy()
    ridge = 1e-9 * gram.diagonal().max() + 1e-100
    residual_norms, is_available = gram.diagonal() + ridge, np.ones(n, bool)
    factor = np.zeros((min(count + forced_count, n), n))
    selected = []
    for step in range(len(factor)):
        gains = np.where(is_available, np.square(cross_products).sum(axis=1) / residual_norms, -1)
        best = n - 1 - step if step < forced_count else int(gains.argmax())
        pivot = np.sqrt(residual_norms[best])
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / pivot
        cross_products -= np.outer(factor[step], cross_products[best] / pivot)
        residual_norms = np.maximum(residual_norms - np.square(factor[step]), ridge)
        is_available[best] = False
        selected.append(best)
    return np.array(selected[forced_count:])
