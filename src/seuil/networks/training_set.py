"""Training rows, with duplicates merged and weights that sum to the number of observations.

A penalty or a standard error depends on the number of independent observations. Copies of a row,
and sample weights, change the importance of that row but add no observation.
"""

from typing import NamedTuple

import numpy as np

from seuil.common.arrays import FloatArray, IntArray

MAX_SORTED_ROWS = 100
"""Up to this many rows, many fits are equally good and rounding errors select one. The rows are
then always sorted, so that the result does not depend on their order."""
MIN_CONFLICT_FRACTION = 0.25
"""Fraction of the weight, in inputs that occur with several targets, that indicates replicates."""


class TrainingSet(NamedTuple):
    """Result of `prepare_training_set`.

    Attributes
    ----------
    x, y : ndarray of shape (row_count, input_count) and (row_count, output_count)
        Inputs and targets, in the units of the data.
    weight : ndarray of shape (row_count,) or None
        Row weights, whose sum is the number of independent observations.
    weight_scale : float
        Ratio of `weight` to the caller's weights, and hence of the two costs and penalties.
    row_indices : ndarray of int, of shape (original_row_count,)
        Index of the row that represents each original row; arbitrary if its weight is zero.
    has_replicates : bool
        Whether identical rows are independent observations of discrete data.
    """

    x: FloatArray
    y: FloatArray
    weight: FloatArray | None
    weight_scale: float
    row_indices: IntArray
    has_replicates: bool

    def scale_strength(self, strength: float | None) -> float | None:
        """Convert a penalty on the caller's cost to the same penalty on the cost of these rows.

        Parameters
        ----------
        strength : float or None
            Fixed penalty, or None for one that is estimated.

        Returns
        -------
        float or None
            `strength` multiplied by `weight_scale`.
        """
        return None if strength is None else strength * self.weight_scale

    def assign_folds(self, fold_count: int) -> IntArray:
        """Assign the rows to folds in turn, in order of their targets, which stratifies them.

        Parameters
        ----------
        fold_count : int
            Number of folds.

        Returns
        -------
        ndarray of int, of shape (row_count,)
            Fold index of each row.
        """
        return np.lexsort(self.y.T).argsort() % fold_count


def prepare_training_set(
    x: FloatArray, y: FloatArray, sample_weight: FloatArray | None, keep_order: bool = False
) -> TrainingSet:
    """Merge identical rows, and scale the weights to the number of independent observations.

    That number is the count of distinct rows, with one exception. With discrete inputs and targets,
    independent observations coincide by chance. Such data are recognised by inputs that occur with
    several targets, which copying cannot produce, and their weights remain counts.

    Parameters
    ----------
    x, y : ndarray of shape (row_count, input_count) and (row_count, output_count)
        Inputs and targets.
    sample_weight : ndarray of shape (row_count,) or None
        Non-negative row weights.
    keep_order : bool
        Whether to keep every row at its index, and only scale the weights.

    Returns
    -------
    TrainingSet
        Rows to train on.
    """
    is_long = len(x) > MAX_SORTED_ROWS
    if is_long and sample_weight is None and not _may_have_duplicates(x, y):
        return TrainingSet(x, y, None, 1.0, np.arange(len(x)), False)
    first_indices, group_indices = _group_rows(x, y)
    totals = np.bincount(group_indices, sample_weight).astype(float)
    is_kept = totals > 0
    kept_indices, totals = first_indices[is_kept], totals[is_kept]
    has_replicates = False
    if 2 * len(np.unique(y[kept_indices] @ _draw_coefficients(y.shape[1]))) <= len(totals):
        input_groups = _group_rows(x[kept_indices], y[kept_indices, :0])[1]
        has_conflict = np.bincount(input_groups)[input_groups] > 1
        has_replicates = totals[has_conflict].sum() > MIN_CONFLICT_FRACTION * totals.sum()
    scale = 1.0 if has_replicates else len(totals) / float(totals.sum())
    if keep_order:
        weight = np.full(len(x), scale) if sample_weight is None else scale * sample_weight
        return TrainingSet(x, y, weight, scale, np.arange(len(x)), has_replicates)
    row_indices = np.maximum(is_kept.cumsum() - 1, 0)[group_indices]
    merged_weight = None if (totals == 1).all() else scale * totals
    merged_rows = x[kept_indices], y[kept_indices], merged_weight
    return TrainingSet(*merged_rows, scale, row_indices, has_replicates)


def _draw_coefficients(count: int) -> FloatArray:
    """Return `count` fixed coefficients that have no simple rational relation."""
    return np.sin(np.arange(1.0, count + 1) ** 1.5)


@np.errstate(over="ignore", invalid="ignore")  # the scaling rejects values that overflow
def _compute_keys(x: FloatArray, y: FloatArray) -> FloatArray:
    """Project each row on a fixed direction, so that identical rows have equal keys."""
    coefficients = _draw_coefficients(x.shape[1] + y.shape[1])
    # Unlike BLAS, einsum rounds a row in the same way at every index.
    keys = np.einsum("ij,j->i", x, coefficients[: x.shape[1]])
    return keys + np.einsum("ij,j->i", y, coefficients[x.shape[1] :])


def _may_have_duplicates(x: FloatArray, y: FloatArray) -> bool:
    """Rule out duplicates quickly: by the first target, or else by the keys of the rows."""
    return _has_ties(y[:, 0]) and _has_ties(_compute_keys(x, y))


def _has_ties(values: FloatArray) -> bool:
    """Return whether two of `values` are equal."""
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def _group_rows(x: FloatArray, y: FloatArray) -> tuple[IntArray, IntArray]:
    """Return one row index for each group of identical rows, and the group index of each row."""
    keys = _compute_keys(x, y)
    order = keys.argsort()
    ties = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    rows, next_rows = order[ties], order[ties + 1]
    if (x[rows] != x[next_rows]).any() or (y[rows] != y[next_rows]).any():
        # Rounding has hidden a column, which only the much slower exact sort can compare.
        groups = np.unique(np.hstack([x, y]), axis=0, return_index=True, return_inverse=True)
        return groups[1], groups[2]
    is_first, group_indices = np.ones(len(x), bool), np.empty(len(x), int)
    is_first[ties + 1] = False
    group_indices[order] = is_first.cumsum() - 1
    return order[is_first], group_indices
