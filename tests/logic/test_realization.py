from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, milp

from seuil import InputError
from seuil.logic import Function, NotThreshold, ThresholdNeuron, realize


@cache
def enumerate_rows(n):
    return np.array(list(product((0, 1), repeat=n)), int).reshape(2**n, n)


def realize_and_verify(table, **options):
    """Realise a table (NaN for a don't-care), and verify the result independently."""
    table = np.asarray(table, float)
    result, n = realize(Function.from_table(table), **options), len(table).bit_length() - 1
    if isinstance(result, NotThreshold):
        true_points, false_points = np.array(result.true_points), np.array(result.false_points)
        bit_values = 2 ** np.arange(n)[::-1]
        assert len(true_points) == len(false_points) > 0
        assert (true_points.sum(axis=0) == false_points.sum(axis=0)).all()
        assert (table[true_points @ bit_values] == 1).all()
        assert (table[false_points @ bit_values] == 0).all()
    else:
        assert all(type(w) is int for w in (*result.weights, result.threshold))
        assert not ((enumerate_rows(n) @ result.weights >= result.threshold) == 1 - table).any()
    return result


def sum_absolute_weights(neuron):
    return sum(map(abs, neuron.weights))


def solve_reference_program(table):
    """Return the minimal absolute weight sum from one integer program on all rows, or None."""
    is_specified = ~np.isnan(table)
    x, y = enumerate_rows(len(table).bit_length() - 1)[is_specified], table[is_specified]
    rows = np.column_stack([x, -x, -np.ones(len(x))])
    cost = np.append(np.ones(2 * x.shape[1]), 0)
    constraints = LinearConstraint(rows, np.where(y, 0, -np.inf), np.where(y, np.inf, -1))
    result = milp(
        cost, constraints=constraints, integrality=1, bounds=Bounds(np.where(cost, 0, -999))
    )
    return None if result.x is None else round(result.fun)


@pytest.mark.parametrize(
    ("n", "count", "max_weight"), [(0, 2, 0), (1, 4, 1), (2, 14, 1), (3, 104, 2), (4, 1882, 3)]
)
def test_every_function_against_published_counts_and_brute_force(n, count, max_weight):
    min_costs = {}
    for weights in product(range(-4, 5), repeat=n):
        sums, cost = enumerate_rows(n) @ np.array(weights, int), sum(map(abs, weights))
        for threshold in range(sums.min(), sums.max() + 2):
            table = tuple((sums >= threshold).tolist())
            min_costs[table] = min(cost, min_costs.get(table, cost))
    results = {t: realize(Function.from_table(t)) for t in product((0, 1), repeat=2**n)}
    neurons = {t: a for t, a in results.items() if isinstance(a, ThresholdNeuron)}
    assert len(neurons) == count
    assert {table: sum_absolute_weights(neuron) for table, neuron in neurons.items()} == min_costs
    assert max(max(neuron.weights, default=0) for neuron in neurons.values()) == max_weight
    assert all(neuron.minimal for neuron in neurons.values())


def test_positive_functions_of_five_inputs():
    tables = [(0,), (1,)]
    for _ in range(5):
        tables = [a + b for a in tables for b in tables if all(map(int.__le__, a, b, strict=True))]
    results = [realize(Function.from_table(table)) for table in tables]
    neurons = [result for result in results if isinstance(result, ThresholdNeuron)]
    assert (len(tables), len(neurons)) == (7581, 3287)
    assert max(max(neuron.weights) for neuron in neurons) == 5


def test_constants_and_irrelevant_inputs():
    assert realize_and_verify([0]) == ThresholdNeuron((), 1)
    assert realize_and_verify([1, 1]) == ThresholdNeuron((0,), 0)
    assert isinstance(realize_and_verify([np.nan]), ThresholdNeuron)
    assert realize(Function.parse("a & (b | ~b) & ~c")) == ThresholdNeuron((1, 0, -1), 1)


def test_symmetric_inputs_may_need_different_weights():
    neuron = realize_and_verify(enumerate_rows(8) @ [7, 6, 6, 4, 4, 4, 3, 2] >= 12)
    assert (sorted(neuron.weights), neuron.threshold) == ([2, 3, 4, 4, 4, 6, 6, 7], 12)
    assert neuron.minimal


def test_time_limit_returns_correct_neuron_marked_not_minimal():
    table = np.array([np.nan if c == "-" else int(c) for c in "10-110--101---10"])
    interrupted, completed = (
        realize_and_verify(table, time_limit=0),
        realize_and_verify(table, time_limit=None),
    )
    assert (interrupted.minimal, completed.minimal) == (False, True)
    assert (
        sum_absolute_weights(interrupted)
        >= sum_absolute_weights(completed)
        == solve_reference_program(table)
    )
    assert "minimal=False" in repr(interrupted)


@pytest.mark.parametrize("seed", range(20))
def test_general_proof_is_valid_without_pair_proof(seed, monkeypatch):
    """The union of two threshold functions with the same input order passes all fast checks."""
    monkeypatch.setattr("seuil.logic.realization._find_pair_proof", lambda *_: None)
    rng = np.random.default_rng(seed)
    weights = np.sort(rng.integers(1, 200, (2, 12))).T[rng.permutation(12)]
    sums = (enumerate_rows(12) ^ rng.integers(2, size=12)) @ weights
    assert isinstance(
        realize_and_verify((2 * sums > weights.sum(axis=0)).any(axis=1)), NotThreshold
    )


def test_unate_function_can_be_non_threshold():
    proof = realize(Function.parse("a & b | c & d"))
    assert set(proof.true_points) == {(1, 1, 0, 0), (0, 0, 1, 1)}


def test_proof_can_need_more_than_two_pairs():
    """In Moore's function, a magic square's rows are true and its columns are false."""
    sums = enumerate_rows(9) @ [2, 7, 6, 9, 5, 1, 4, 3, 8]
    table = (sums > 15) & (enumerate_rows(9).sum(axis=1) == 3) | (enumerate_rows(9).sum(axis=1) > 3)
    table[[0b111000000, 0b000111000, 0b000000111]] = True
    assert len(realize_and_verify(table).true_points) >= 3


@given(st.integers(0, 2**32), st.integers(1, 7), st.sampled_from([0, 0.3, 0.8]), st.integers(0, 2))
def test_agrees_with_one_integer_program(seed, n, dont_care_fraction, flip_count):
    rng = np.random.default_rng(seed)
    sums = enumerate_rows(n) @ rng.integers(-12, 13, n) + rng.random(2**n)
    sums -= rng.choice(sums)
    table = (sums >= 0) * 1.0
    flipped_rows = rng.permutation(np.argsort(abs(sums))[:8])[:flip_count]
    table[flipped_rows] = 1 - table[flipped_rows]
    table[1:][rng.random(2**n - 1) < dont_care_fraction] = np.nan
    result = realize_and_verify(table)
    assert (
        None if isinstance(result, NotThreshold) else sum_absolute_weights(result)
    ) == solve_reference_program(table)


@pytest.mark.parametrize("seed", range(10))
def test_sparse_random_tables_have_proofs(seed):
    rng = np.random.default_rng(seed)
    table = np.full(2**12, np.nan)
    table[rng.integers(2**12, size=50)] = rng.integers(2, size=50)
    assert isinstance(realize_and_verify(table), NotThreshold)


@pytest.mark.parametrize("seed", range(3))
def test_sixteen_inputs_and_their_neighbours(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-(10**5), 10**5, 16)
    sums = enumerate_rows(16) @ weights - weights.sum() // 2
    neuron = realize_and_verify(sums >= 0)
    assert neuron.minimal and sum_absolute_weights(neuron) <= abs(weights).sum()
    result_types = set()
    for row in np.argsort(abs(sums))[:200:10]:
        result_types.add(
            type(realize_and_verify((sums >= 0) ^ (np.arange(2**16) == row), time_limit=0))
        )
    assert NotThreshold in result_types


def test_a_comparator_of_twenty_inputs_has_binary_weights():
    a, b = np.divmod(np.arange(2**20), 2**10)
    powers = [2**k for k in range(9, -1, -1)]
    expected = ThresholdNeuron((*powers, *(-p for p in powers)), 0)
    assert realize(Function.from_table(a >= b)) == expected


def test_neuron_is_exact_and_threshold_is_inclusive():
    neuron = ThresholdNeuron((10**30, 1), 10**30 + 1)
    assert neuron(enumerate_rows(2)).tolist() == [0, 0, 0, 1]
    assert neuron([True, True]) == 1
    assert neuron.is_valid_for(Function.parse("a & b"))
    assert not neuron.is_valid_for(Function.parse("a | b"))


def test_invalid_proof_is_rejected():
    xor = Function.parse("a ^ b")
    assert realize(xor).is_valid_for(xor)
    assert not realize(xor).is_valid_for(Function.parse("a | b"))
    assert not NotThreshold((), ()).is_valid_for(xor)
    assert not NotThreshold(((0, 1), (1, 0)), ((1, 1),)).is_valid_for(xor)


def test_invalid_arguments_are_rejected():
    with pytest.raises(InputError, match="integers"):
        ThresholdNeuron((0.5,), 1)
    with pytest.raises(InputError, match=r"Function\.parse"):
        realize("a & b")
    for limit in (-1, float("nan"), "1"):
        with pytest.raises(InputError, match="time_limit"):
            realize(Function.parse("a"), time_limit=limit)
