"""Partition of rows into blocks, so that memory does not grow as rows × weights."""

import numpy as np
from numpy.typing import DTypeLike

from seuil.common.arrays import FloatArray


def split_rows(
    row_count: int, row_size: int, block_size: int = 2**16, min_row_count: int = 256
) -> list[slice]:
    """Split a range of rows into consecutive blocks of nearly equal length.

    Parameters
    ----------
    row_count, row_size : int
        Number of rows, and number of array elements that one row needs.
    block_size : int
        Approximate number of array elements in a block.
    min_row_count : int
        Lower bound on the target number of rows in a block.

    Returns
    -------
    list of slice
        Blocks that cover each row once.
    """
    block_count = max(1, -(-row_count // max(min_row_count, block_size // max(row_size, 1))))
    length = max(1, -(-row_count // block_count))
    return [slice(start, min(start + length, row_count)) for start in range(0, row_count, length)]


def split_jacobian_rows(row_count: int, weight_count: int) -> list[slice]:
    """Split rows into blocks long enough to amortise adding a weights × weights matrix for each.

    Parameters
    ----------
    row_count, weight_count : int
        Dimensions of the whole Jacobian.

    Returns
    -------
    list of slice
        Blocks that cover each row once.
    """
    return split_rows(row_count, weight_count, 2**18, min(4 * weight_count, 4096))


def build_input_columns(x: FloatArray, dtype: DTypeLike = np.float64) -> FloatArray:
    """Transpose an input table and append the constant input that multiplies the biases.

    Parameters
    ----------
    x : ndarray of shape (row_count, input_count)
        Input table.
    dtype : dtype
        Precision of the result.

    Returns
    -------
    ndarray of shape (input_count + 1, row_count)
        One column for each row of `x`, ending in 1.
    """
    columns = np.empty((x.shape[1] + 1, len(x)), dtype)
    for block in split_rows(*x.shape):
        columns[:-1, block] = x[block].T
    columns[-1] = 1
    return columns
