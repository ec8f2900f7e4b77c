"""Represent any Boolean function as one Sigma-Pi neuron."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seuil.common.arrays import BoolArray, IntArray
from seuil.logic.bit_arrays import convert_output, decode_rows, encode_rows, validate_bits
from seuil.logic.circuit import format_weighted_sum
from seuil.logic.function import Function, check_function_type
from seuil.logic.row_sets import pack_rows, unpack_rows


@dataclass(frozen=True)
class PolynomialNeuron:
    """Sigma-Pi neuron with integer weights, which thresholds a weighted sum of input products.

    Attributes
    ----------
    inputs : tuple of str
        Input names.
    terms : tuple of tuple of int
        Zero-based indices of the inputs in each product.
    weights : tuple of int
        Weight of each product.
    threshold : int
        Smallest weighted sum at which the output is 1.
    """

    inputs: tuple[str, ...]
    terms: tuple[tuple[int, ...], ...]
    weights: tuple[int, ...]
    threshold: int

    def __call__(self, x: ArrayLike) -> Any:
        """Evaluate the neuron.

        Parameters
        ----------
        x : array_like of shape (..., input_count)
            Input values, 0 or 1.

        Returns
        -------
        int or ndarray of shape (...)
            Output, 0 or 1, for each row.
        """
        return convert_output(self._truth_table[encode_rows(validate_bits(x, len(self.inputs)))])

    def __str__(self) -> str:
        """Format the neuron as an inequality, such as ``[a + b - 2 a*b >= 1]``."""
        products = ["*".join(self.inputs[k] for k in term) for term in self.terms]
        return f"[{format_weighted_sum(self.weights, products)} >= {self.threshold}]"

    @cached_property
    def _truth_table(self) -> BoolArray:
        """Output for every row."""
        n = len(self.inputs)
        masks = [1 << (n - 1 - k) for k in range(n)]
        weights = np.zeros(1 << n, np.int64)
        weights[[sum([masks[k] for k in term]) for term in self.terms]] = self.weights
        return _apply_subset_transform(weights, 1) >= self.threshold


def sigma_pi(function: Function) -> PolynomialNeuron:
    """Find one Sigma-Pi neuron that computes a Boolean function.

    Parameters
    ----------
    function : Function
        Function to compute. Don't-care rows get the output 0.

    Returns
    -------
    PolynomialNeuron
        Neuron with up to 2ⁿ - 1 products, verified on every row.

    Examples
    --------
    >>> print(sigma_pi(Function.parse("a ^ b")))
    [a + b - 2 a*b >= 1]
    """
    check_function_type(function)
    n = len(function.inputs)
    weights = compute_polynomial_coefficients(unpack_rows(function.true_rows, n))
    monomials = np.flatnonzero(weights[1:])[::-1] + 1
    monomials = monomials[np.argsort(np.bitwise_count(monomials), kind="stable")]
    terms = tuple(tuple(compress(range(n), bits)) for bits in decode_rows(monomials, n).tolist())
    threshold = 1 - int(weights[0])
    neuron = PolynomialNeuron(function.inputs, terms, tuple(weights[monomials].tolist()), threshold)
    if pack_rows(neuron._truth_table) != function.true_rows:
        raise ArithmeticError("The neuron failed exact verification. Please report this bug.")
    return neuron


def compute_polynomial_coefficients(table: BoolArray) -> IntArray:
    """Compute the multilinear integer polynomial that equals a truth table.

    Parameters
    ----------
    table : ndarray of bool
        The 2ⁿ outputs, in any shape.

    Returns
    -------
    ndarray of shape (2**n,)
        Entry r is the coefficient of the product of the inputs that are 1 in row r.
    """
    return _apply_subset_transform(table.astype(np.int32).ravel(), -1)


def _apply_subset_transform(values: IntArray, sign: int) -> IntArray:
    """Apply in place the subset-sum transform (`sign` 1) or its Möbius inverse (`sign` -1)."""
    for bit_index in range(len(values).bit_length() - 1):
        pairs = values.reshape(-1, 2, 1 << bit_index)
        pairs[:, 1] += sign * pairs[:, 0]
    return values
