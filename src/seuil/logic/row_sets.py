"""Sets of truth table rows, stored as bitsets.

A row index is an integer whose most significant bit is the first input. A row set is one Python
integer whose bit r is set if it contains row r, so one bitwise operation covers the whole table.
"""

from functools import cache

import numpy as np

from seuil.common.arrays import BoolArray


def get_all_rows(n: int) -> int:
    """Return the row set that contains every row of a table.

    Parameters
    ----------
    n : int
        Number of inputs.

    Returns
    -------
    int
        Bitset with its 2ⁿ lowest bits set.
    """
    return (1 << (1 << n)) - 1


@cache
def get_input_rows(n: int) -> tuple[int, ...]:
    """Return, for each input, the set of rows in which that input is 1.

    Parameters
    ----------
    n : int
        Number of inputs.

    Returns
    -------
    tuple of int
        One row set for each input, in input order.
    """
    if n == 0:
        return ()
    half = 1 << (n - 1)
    return (get_all_rows(n - 1) << half, *(rows | rows << half for rows in get_input_rows(n - 1)))


def flip_matching_rows(rows: int, n: int, mask: int, pattern: int) -> int:
    """Select the rows that match a bit pattern, and invert the masked bits of their indices.

    Parameters
    ----------
    rows : int
        Row set to select from.
    n : int
        Number of inputs.
    mask, pattern : int
        Row r is selected if ``r & mask == pattern``.

    Returns
    -------
    int
        Row set that contains ``r ^ mask`` for each selected row r.
    """
    shift = mask - 2 * pattern
    while mask:
        bit = mask & -mask
        rows_with_bit = rows & get_input_rows(n)[n - bit.bit_length()]
        rows = rows_with_bit if pattern & bit else rows ^ rows_with_bit
        mask ^= bit
    return rows << shift if shift > 0 else rows >> -shift


def pack_rows(mask: BoolArray) -> int:
    """Convert a Boolean array to a row set.

    Parameters
    ----------
    mask : ndarray of bool
        One entry for each row, in C order. Any shape is accepted.

    Returns
    -------
    int
        Row set of the true entries.
    """
    return int.from_bytes(np.packbits(mask, axis=None, bitorder="little").tobytes(), "little")


def unpack_rows(rows: int, n: int) -> BoolArray:
    """Convert a row set to a Boolean array.

    Parameters
    ----------
    rows : int
        Row set.
    n : int
        Number of inputs.

    Returns
    -------
    ndarray of bool, shape (2**n,)
        True for each row in the set.
    """
    data = np.frombuffer(rows.to_bytes(((1 << n) + 7) // 8, "little"), np.uint8)
    return np.unpackbits(data, count=1 << n, bitorder="little").view(np.bool_)
