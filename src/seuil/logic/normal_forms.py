"""Circuits derived from a normal form: a cover, a polynomial, a decision diagram or the table."""

import numpy as np

from seuil.common.arrays import BoolArray
from seuil.logic.bit_arrays import decode_row
from seuil.logic.builder import AffineForm, BitList, CircuitBuilder, combine_forms, sum_forms
from seuil.logic.polynomial import compute_polynomial_coefficients
from seuil.logic.row_sets import get_all_rows
from seuil.logic.symmetric import build_parity

type Cube = str  # a product of literals: 1, 0 or - for each input

_LITERAL_WEIGHTS = frozendict({"1": 1, "0": -1, "-": 0})


def compute_cover(true_rows: int, false_rows: int, n: int, max_cubes: int) -> list[Cube] | None:
    """Compute an irredundant sum-of-products cover with the Minato-Morreale algorithm.

    Parameters
    ----------
    true_rows, false_rows : int
        Bitsets of the rows that must be covered, and of those that must not.
    n : int
        Number of inputs.
    max_cubes : int
        Maximum number of products.

    Returns
    -------
    list of str or None
        Products, each with 1, 0 or - for every input; None if there are more than `max_cubes`.

    References
    ----------
    Minato, S. (1993). Fast generation of prime-irredundant covers from binary decision diagrams.
    IEICE Transactions on Fundamentals, E76-A(6).
    """
    cubes: list[Cube] = []

    def add_cubes(required: int, allowed: int, prefix: Cube) -> int:
        """Cover `required` within `allowed`, on the inputs after `prefix`; return covered rows."""
        free_count = n - len(prefix)
        if not required or len(cubes) > max_cubes:
            return 0
        if allowed.bit_count() == 1 << free_count:
            cubes.append(prefix + "-" * free_count)
            return allowed
        half, low_mask = 1 << (free_count - 1), get_all_rows(free_count - 1)
        required0, required1 = required & low_mask, required >> half
        allowed0, allowed1 = allowed & low_mask, allowed >> half
        covered0 = add_cubes(required0 & ~allowed1, allowed0, prefix + "0")
        covered1 = add_cubes(required1 & ~allowed0, allowed1, prefix + "1")
        remaining = required0 & ~covered0 | required1 & ~covered1
        shared = add_cubes(remaining, allowed0 & allowed1, prefix + "-")
        return covered0 | shared | (covered1 | shared) << half

    add_cubes(true_rows, get_all_rows(n) ^ false_rows, "")
    return cubes if len(cubes) <= max_cubes else None


def build_sum_of_products(builder: CircuitBuilder, cubes: list[Cube], bits: BitList) -> AffineForm:
    """Build the disjunction of products of literals.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    cubes : list of str
        Products, as `compute_cover` returns them.
    bits : list of AffineForm
        Input bits.

    Returns
    -------
    AffineForm
        Condition that holds if any product is true.
    """
    return builder.build_or(
        [combine_forms(map(_LITERAL_WEIGHTS.__getitem__, c), bits) - c.count("1") for c in cubes]
    )


def build_algebraic_normal_form(
    builder: CircuitBuilder, table: BoolArray, bits: BitList, max_neurons: int
) -> AffineForm | None:
    """Build a function as the exclusive or of products of inputs.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    table : ndarray of bool
        The 2ⁿ outputs.
    bits : list of AffineForm
        The n input bits.
    max_neurons : int
        Maximum number of products, in addition to n for the single inputs, which need no neuron.

    Returns
    -------
    AffineForm or None
        Condition that equals `table`; None if there are too many products.
    """
    monomials = np.flatnonzero(compute_polynomial_coefficients(table) & 1)
    if len(monomials) > max_neurons + len(bits):
        return None
    return build_parity(builder, [_build_product(builder, m, bits) for m in monomials.tolist()])


def build_decision_diagram(
    builder: CircuitBuilder, true_rows: int, bits: BitList, max_nodes: int
) -> AffineForm | None:
    """Build a function as its reduced ordered binary decision diagram, one multiplexer a node.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    true_rows : int
        Bitset of the true rows.
    bits : list of AffineForm
        Input bits, in the variable order of the diagram.
    max_nodes : int
        Maximum number of decision nodes.

    Returns
    -------
    AffineForm or None
        Condition that holds on `true_rows`; None if there are more than `max_nodes` nodes.

    References
    ----------
    Bryant, R. E. (1986). Graph-based algorithms for Boolean function manipulation. IEEE
    Transactions on Computers, C-35(8).
    """
    layers: list[dict[int, tuple[int, int]]] = []  # the two cofactors of each subtable
    tables = [true_rows]
    for free_count in range(len(bits) - 1, -1, -1):
        low_mask = get_all_rows(free_count)
        layers.append({table: (table & low_mask, table >> (1 << free_count)) for table in tables})
        max_nodes -= sum(low != high for low, high in layers[-1].values())
        if max_nodes < 0:
            return None
        tables = sorted({cofactor for cofactors in layers[-1].values() for cofactor in cofactors})
    nodes = {0: AffineForm({}, -1), 1: AffineForm({}, 0)}
    for bit, layer in zip(reversed(bits), reversed(layers), strict=True):
        nodes = {
            table: nodes[low] if low == high else builder.build_mux(bit, nodes[low], nodes[high])
            for table, (low, high) in layer.items()
        }
    return nodes[true_rows]


def compute_lookup_size(n: int) -> int:
    """Compute the maximum number of neurons that `build_lookup_matrix` uses.

    Parameters
    ----------
    n : int
        Number of inputs.

    Returns
    -------
    int
        About twice the square root of the number of rows.
    """
    column_bit_count = n - n // 2
    return 2 ** (n // 2) + 2**column_bit_count - column_bit_count - 1


def build_lookup_matrix(builder: CircuitBuilder, table: BoolArray, bits: BitList) -> AffineForm:
    """Build any function from its truth table, reshaped as a matrix.

    Each matrix row is a polynomial in the second half of the bits. All rows share the neurons of
    the products, and each needs one more neuron, which the first half of the bits enables.

    Parameters
    ----------
    builder : CircuitBuilder
        Pool that receives the neurons.
    table : ndarray of bool
        The 2ⁿ outputs.
    bits : list of AffineForm
        The n input bits.

    Returns
    -------
    AffineForm
        Condition that equals `table`.
    """
    half = len(bits) // 2
    matrix = table.reshape(1 << half, -1)
    products = [_build_product(builder, m, bits[half:]) for m in range(matrix.shape[1])]
    conditions = []
    for row in np.flatnonzero(matrix.any(axis=1)).tolist():
        signs = [2 * bit - 1 for bit in decode_row(row, half)]
        weights = signs + compute_polynomial_coefficients(matrix[row]).tolist()
        conditions.append(combine_forms(weights, [*bits[:half], *products]) - (row.bit_count() + 1))
    return sum_forms([builder.add_gate(condition) for condition in conditions]) - 1


def _build_product(builder: CircuitBuilder, mask: int, bits: BitList) -> AffineForm:
    """Return the bit that is the product of the `bits` that the binary digits of `mask` select."""
    return builder.add_gate(combine_forms(decode_row(mask, len(bits)), bits) - mask.bit_count())
