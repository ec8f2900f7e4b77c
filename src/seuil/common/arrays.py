"""Array types for annotations, and run detection in boolean arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]


def find_true_runs(mask: BoolArray) -> tuple[IntArray, IntArray]:
    """Find the runs of consecutive true values.

    Parameters
    ----------
    mask : ndarray of bool, shape (row_count,)
        Array to search.

    Returns
    -------
    starts, stops : ndarray of int, shape (run_count,)
        Index of the first element of each run, and the index after its last element.
    """
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
