"""Functions of weighted sums of their inputs, such as parity, "exactly k" or a bit of a sum.

A partial table has one axis for each bit or sum, and contains TRUE, FALSE, or 0 for a don't-care.
The bitwise or of two partial tables contains CONFLICT where they disagree.
"""

import math
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seuil.logic.builder import AffineForm, BitList, CircuitBuilder, combine_forms, sum_forms
from seuil.logic.neuron import compute_weighted_sums

type PartialTable = NDArray[np.uint8]
type AxisPair = tuple[SumAxis, SumAxis, bool]  # the flag marks a merge with equal weights

TRUE, FALSE = 1, 2
CONFLICT = TRUE | FALSE

_FOLD_SEARCH_RADIUS = 8  # transitions on each side of the middle at which a cut is tried


def build_sum_function(
    builder: CircuitBuilder, pattern: PartialTable, index: AffineForm
) -> AffineForm:
    """Build an arbitrary Boolean function of one weighted sum.

    A pattern with k transitions needs k // 2 + 1 neurons in two layers (Minnick's construction).
    If the pattern repeats, one neuron can fold its upper part onto its lower part, which halves k
    (Kautz's construction). The parity of n inputs then needs ⌈log₂(n + 1)⌉ neurons.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    pattern : ndarray of shape (value_count,)
        TRUE, FALSE or 0 (don't-care) for each value of the sum.
    index : AffineForm
        Weighted sum, from 0 to ``value_count - 1``.

    Returns
    -------
    AffineForm
        Condition that holds if ``pattern[index]`` is TRUE.

    References
    ----------
    Minnick, R. C. (1961). Linear-input logic. IRE Transactions on Electronic Computers, EC-10(1).

    Kautz, W. H. (1961). The realization of symmetric switching functions with linear-input logical
    elements. IRE Transactions on Electronic Computers, EC-10(3).
    """
    if index.terms and index.terms[min(index.terms)] < 0:  # a canonical sign lets outputs share
        pattern, index = pattern[::-1], index * -1 + (len(pattern) - 1)
    while fold := _find_best_fold(pattern):
        cut, shift, offset, pattern = fold
        index = index - builder.add_gate(index - cut) * shift + offset
    transitions = _find_transitions(pattern)
    starts_true = pattern[np.argmax(pattern > 0)] == TRUE
    if not transitions:
        return AffineForm({}, 0 if starts_true else -1)
    # At the end of each interval, a hidden neuron raises the threshold to the start of the next.
    starts = [*transitions[::2], len(pattern)]
    hidden = [builder.add_gate(index - stop) for stop in transitions[1::2]]
    condition = index - starts[0] - combine_forms(np.diff(starts).tolist()[: len(hidden)], hidden)
    return ~condition if starts_true else condition


def build_parity(builder: CircuitBuilder, bits: BitList) -> AffineForm:
    """Build the exclusive or of bits.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    bits : list of AffineForm
        Operands.

    Returns
    -------
    AffineForm
        Condition that holds if an odd number of `bits` are 1.
    """
    pattern = np.resize(np.array([FALSE, TRUE], np.uint8), len(bits) + 1)
    return build_sum_function(builder, pattern, sum_forms(bits))


@dataclass(eq=False)
class SumAxis:
    """Table axis indexed by a weighted sum, the only way in which some bits affect a function.

    Attributes
    ----------
    form : AffineForm
        The sum, from 0 to ``size - 1``. Its terms are keyed by position in the list of bits.
    size : int
        Length of the axis.
    """

    form: AffineForm
    size: int = 2

    def substitute_bits(self, bits: BitList) -> AffineForm:
        """Express the sum in terms of circuit signals.

        Parameters
        ----------
        bits : list of AffineForm
            Bit to substitute for each position.

        Returns
        -------
        AffineForm
            The sum, keyed by signal index.
        """
        terms = self.form.terms
        return combine_forms(terms.values(), [bits[i] for i in terms]) + self.form.constant


def merge_axes(table: PartialTable, preferred_sign: int) -> tuple[PartialTable, list[SumAxis]]:
    """Greedily merge the axes of a truth table into as few weighted sums as possible.

    Symmetric bits are merged first, then sums that act as the digits of one number.

    Parameters
    ----------
    table : ndarray of shape (2, ..., 2)
        Partial table with one axis for each bit.
    preferred_sign : {1, -1}
        Whether to use the sum or the difference of two bits where both are valid, as in a ^ b.

    Returns
    -------
    table : ndarray
        Equivalent partial table with one axis for each sum.
    axes : list of SumAxis
        Sum that indexes each axis.
    """
    axes = [SumAxis(AffineForm({i: 1})) for i in range(table.ndim)]
    rejected: set[AxisPair] = set()
    while merged := _merge_axis_pair(table, axes, preferred_sign, rejected):
        table, axes = merged
    return table, axes


def build_mixed_radix_function(
    builder: CircuitBuilder, table: PartialTable, axes: list[SumAxis], bits: BitList
) -> AffineForm:
    """Build a function of several sums by treating them as the digits of one number.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    table, axes : ndarray, list of SumAxis
        Result of `merge_axes`.
    bits : list of AffineForm
        Input bits.

    Returns
    -------
    AffineForm
        Condition that holds where `table` is TRUE.
    """
    strides = [math.prod(table.shape[i + 1 :]) for i in range(len(axes))]
    flat_index = combine_forms(strides, [axis.substitute_bits(bits) for axis in axes])
    return build_sum_function(builder, table.ravel(), flat_index)


def decompose_table(
    builder: CircuitBuilder, table: PartialTable, axes: list[SumAxis], bits: BitList
) -> tuple[PartialTable, BitList] | None:
    """Replace by one bit each sum that affects the function only through a Boolean subfunction.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons of the subfunctions.
    table, axes : ndarray, list of SumAxis
        Result of `merge_axes`.
    bits : list of AffineForm
        Input bits.

    Returns
    -------
    tuple of (ndarray, list of AffineForm) or None
        Partial table and input bits of the outer function; None if no sum can be replaced.
    """
    if len(axes) == 1:
        return None
    outer_bits = []
    for axis in axes:  # each iteration moves the first axis of the table to the end
        slices = table.reshape(axis.size, -1)
        if axis.size > 2 and (partition := _partition_slices(slices)):
            pattern, slices = partition
            condition = build_sum_function(builder, pattern, axis.substitute_bits(bits))
            outer_bits.append(builder.add_gate(condition))
        else:
            slices = slices[compute_weighted_sums([*axis.form.terms.values()]) + axis.form.constant]
            outer_bits += [bits[i] for i in axis.form.terms]
        table = slices.T
    n = len(outer_bits)
    return (table.reshape((2,) * n), outer_bits) if n < len(bits) else None


def count_transitions(table: PartialTable) -> int:
    """Count the changes between TRUE and FALSE along a flattened table, skipping don't-cares.

    Parameters
    ----------
    table : ndarray
        Partial table of any shape.

    Returns
    -------
    int
        Number of changes.
    """
    specified = table[table > 0]
    return int(np.count_nonzero(specified[1:] != specified[:-1]))


def _find_transitions(pattern: PartialTable) -> list[int]:
    """List the indices of the specified entries that differ from the previous specified entry."""
    specified = np.flatnonzero(pattern)
    return specified[1:][pattern[specified[1:]] != pattern[specified[:-1]]].tolist()


def _find_best_fold(pattern: PartialTable) -> tuple[int, int, int, PartialTable] | None:
    """Return (cut, shift, offset, folded pattern) with fewest transitions, if it saves a neuron."""
    transitions = _find_transitions(pattern)
    if len(transitions) < 4:
        return None
    middle, radius = len(transitions) // 2, _FOLD_SEARCH_RADIUS
    best_fold, best_count = None, 2 * middle
    # Cut near the middle, and shift one of the next two transitions onto an earlier one.
    candidates = dict.fromkeys(
        (transitions[i], high - low)
        for i in range(max(1, middle - radius), min(len(transitions), middle + radius))
        for high in transitions[i : i + 2]
        for low in (0, *transitions[: min(i, 2 * radius)])
    )
    for cut, shift in candidates:
        offset = max(0, shift - cut)  # the shifted part may start below index 0
        folded = np.zeros(offset + max(cut, len(pattern) - shift), np.uint8)
        folded[offset : offset + cut] = pattern[:cut]
        folded[offset + cut - shift : offset + len(pattern) - shift] |= pattern[cut:]
        if folded.max() < CONFLICT and (count := count_transitions(folded)) < best_count:
            best_fold, best_count = (cut, shift, offset, folded), count
    return best_fold


def _merge_axis_pair(
    table: PartialTable, axes: list[SumAxis], preferred_sign: int, rejected: set[AxisPair]
) -> tuple[PartialTable, list[SumAxis]] | None:
    """Merge the first compatible pair of axes, and add incompatible pairs to `rejected`."""
    for is_symmetric in (True, False):
        for i, j in (combinations if is_symmetric else permutations)(range(len(axes)), 2):
            low, high = axes[i], axes[j]
            if (low, high, is_symmetric) in rejected:
                continue
            view = np.moveaxis(table, (i, j), (0, 1))
            for stride in [1] if is_symmetric else _list_candidate_strides(low.size):
                for sign in (preferred_sign, -preferred_sign):
                    if (merged := _overlay_axes(view[:, ::sign], stride)) is not None:
                        digit = high.form if sign > 0 else high.form * -1 + (high.size - 1)
                        new_axes = [axis for axis in axes if axis not in (low, high)]
                        new_axes.insert(min(i, j), SumAxis(low.form + digit * stride, len(merged)))
                        return np.ascontiguousarray(np.moveaxis(merged, 0, min(i, j))), new_axes
            rejected.add((low, high, is_symmetric))
    return None


def _list_candidate_strides(size: int) -> list[int]:
    """List weights to try for a second axis: small, close to the first axis's `size`, or half."""
    return [s for s in range(2, size) if s <= 16 or s >= size - 32 or s == size // 2 + 1]


def _overlay_axes(table: PartialTable, stride: int) -> PartialTable | None:
    """Replace the first two axes (i, j) by the index i + stride·j; return None on a conflict."""
    low_size, high_size = table.shape[:2]
    corner: Any = (..., *[0] * (table.ndim - 10))  # most conflicts already show in this small part
    for part in (table[corner], table):
        if ((part[stride:, :-1] | part[:-stride, 1:]) == CONFLICT).any():
            return None
    merged = np.zeros((low_size + stride * (high_size - 1), *table.shape[2:]), np.uint8)
    for j in range(high_size):
        merged[stride * j : stride * j + low_size] |= table[:, j]
    return merged if merged.max() < CONFLICT else None


def _partition_slices(slices: PartialTable) -> tuple[PartialTable, PartialTable] | None:
    """Group rows into two compatible classes; return FALSE or TRUE by row, and the merged rows."""
    classes = np.zeros((2, slices.shape[1]), np.uint8)
    pattern = np.zeros(len(slices), np.uint8)
    for index in np.flatnonzero(slices.any(axis=1)):
        is_compatible = (classes | slices[index]).max(axis=1) < CONFLICT
        if not is_compatible.any():
            return None
        classes[is_compatible.argmax()] |= slices[index]
        pattern[index] = FALSE if is_compatible[0] else TRUE
    return pattern, classes
