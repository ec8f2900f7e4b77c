from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seuil import InputError
from seuil.logic import Circuit, Function, Gate, sigma_pi, synthesize


def count_verified_neurons(*tables):
    """Synthesise a circuit, verify it neuron by neuron, and return its neuron count."""
    tables = [np.asarray(table, float) for table in tables]
    circuit = synthesize([Function.from_table(table) for table in tables])
    n = len(circuit.inputs)
    rows = np.random.default_rng(0).permutation(2**n)[:2048]
    signals = [rows >> (n - 1 - i) & 1 for i in range(n)]
    x = np.array(signals).T.reshape(len(rows), n)
    for gate in circuit.neurons:
        terms = zip(gate.weights, gate.sources, strict=True)
        signals.append(1 * (sum((w * signals[s] for w, s in terms), 0 * rows) >= gate.threshold))
    outputs = np.column_stack([signals[signal] for signal in circuit.outputs.values()])
    assert not (outputs == 1 - np.column_stack(tables)[rows]).any()
    for count in (3, None):  # few rows are evaluated by layer, many by table look-up
        assert (circuit(x[:count]).reshape(outputs[:count].shape) == outputs[:count]).all()
    return len(circuit.neurons)


def count_set_bits(n):
    return np.bitwise_count(np.arange(2**n))


def enumerate_operands(bits):
    return np.divmod(np.arange(4**bits), 2**bits)


def create_table_strategy(n):
    return st.lists(st.sampled_from([0, 1, 0, 1, np.nan]), min_size=2**n, max_size=2**n)


@given(
    st.integers(0, 6).flatmap(lambda n: st.lists(create_table_strategy(n), min_size=1, max_size=3))
)
def test_circuits_equal_their_functions(outputs):
    assert count_verified_neurons(*outputs) >= len(outputs)


def test_three_inputs_need_at_most_two_neurons():
    sizes = [count_verified_neurons(table) for table in product((0, 1), repeat=8)]
    assert (sizes.count(1), sizes.count(2)) == (104, 152)


@pytest.mark.parametrize("n", [*range(1, 13), 15, 16, 20])
def test_parity(n):
    assert count_verified_neurons(count_set_bits(n) % 2) == n.bit_length()


@given(st.lists(st.booleans(), min_size=2, max_size=12))
def test_symmetric_functions(pattern):
    transition_count = np.count_nonzero(np.diff(pattern))
    assert (
        count_verified_neurons(np.array(pattern)[count_set_bits(len(pattern) - 1)])
        <= transition_count // 2 + 1
    )


@pytest.mark.parametrize(("n", "max_neurons"), [*[(7, 15)] * 8, (9, 42), (13, 185), (16, 504)])
def test_random_functions(n, max_neurons, request):
    rng = np.random.default_rng(list(request.node.name.encode()))
    assert count_verified_neurons(rng.integers(2, size=2**n)) <= max_neurons


def test_arithmetic_circuit_sizes():
    a, b = enumerate_operands(6)
    assert count_verified_neurons(*((a + b) >> i & 1 for i in range(7))) == 7
    assert count_verified_neurons(a == b) == 2
    assert count_verified_neurons(a < b, a == b, a > b) == 3
    assert count_verified_neurons(*(np.maximum(a, b) >> i & 1 for i in range(6))) <= 11
    assert count_verified_neurons(*(count_set_bits(7) >> i & 1 for i in range(3))) == 3
    assert count_verified_neurons(np.arange(2**14) % 3 == 0) <= 4
    assert count_verified_neurons(np.concatenate([a + b, a - b]) >> 5 & 1) <= 6


def test_structured_function_sizes():
    select, data = np.divmod(np.arange(2**20), 2**16)
    assert count_verified_neurons(data >> select & 1) == 16
    a, b = enumerate_operands(8)
    assert count_verified_neurons(np.bitwise_count(a & b) % 2) <= 8 + 4
    assert count_verified_neurons((a >> 4 > a % 16) ^ (b >> 4 > b % 16)) <= 4
    rows = np.arange(2**14)
    assert count_verified_neurons(np.bitwise_count((rows ^ rows >> 1) % 2**13) == 4) < 100
    assert count_verified_neurons(np.isin(rows, [5, 999, 4242, 16000])) <= 4


def test_inputs_are_matched_by_name():
    texts = {"p": "b & ~a", "q": "c ^ a", "same": "~a & b", "opposite": "a | ~b", "wire": "c"}
    circuit = synthesize({name: Function.parse(text) for name, text in texts.items()})
    assert (circuit.inputs, list(circuit.outputs)) == (("b", "a", "c"), list(texts))
    for b, a, c in product((0, 1), repeat=3):
        assert circuit([b, a, c]).tolist() == [b > a, c ^ a, b > a, b <= a, c]


def test_output_shapes():
    xor = synthesize(Function.parse("a ^ b"))
    assert type(xor([1, 0])) is int
    assert xor(np.zeros((5, 3, 2))).shape == (5, 3)
    assert xor(np.zeros((0, 2))).shape == (0,)
    assert xor(np.tile([[0, 1], [1, 1]], (5000, 1))).tolist() == [1, 0] * 5000
    assert synthesize(Function.parse("1"))([]) == 1
    assert (xor.depth, xor.connection_count) == (2, 5)


def test_large_weights_do_not_overflow():
    gates = (Gate((2**70, 1), 2**70 + 1, (0, 1)), Gate((30000, 30000), 60000, (0, 2)))
    circuit = Circuit(("a", "b"), gates, {"y": 3})
    assert circuit([[1, 0], [1, 1]]).tolist() == [0, 1]
    assert circuit.functions == (Function.parse("a & b"),)


def test_invalid_arguments_are_rejected():
    wide_functions = [Function.parse("&".join(f"{x}{i}" for i in range(11))) for x in "ab"]
    for functions in ([], "a ^ b", [0, 1, 1, 0], {"": wide_functions[0]}, wide_functions):
        with pytest.raises(InputError):
            synthesize(functions)
    for gate, output in ((Gate((1,), 1, (1,)), 1), (Gate((1,), 1, (0,)), 0)):
        with pytest.raises(InputError, match="ignal"):
            Circuit(("a",), (gate,), {"y": output})


@given(st.integers(0, 6).flatmap(create_table_strategy))
def test_one_sigma_pi_neuron_computes_any_function(table):
    neuron = sigma_pi(Function.from_table(table))
    for x, value in zip(product((0, 1), repeat=len(neuron.inputs)), table, strict=True):
        products = [all(x[k] for k in term) for term in neuron.terms]
        is_active = np.dot(neuron.weights, products) >= neuron.threshold
        assert neuron(x) == is_active == (value == 1)


def test_too_many_table_entries_are_rejected():
    with pytest.raises(InputError, match="limit is 16 outputs"):
        synthesize([Function.parse(f"x{k}") for k in range(20)])
