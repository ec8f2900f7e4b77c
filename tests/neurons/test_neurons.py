import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance

from seuil import InputError
from seuil.neurons import Neuron, RadialNeuron, SigmaPiNeuron

BITS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("bias", "table"),
    [(0, "1111"), (-0.1, "0111"), (-1, "0111"), (-1.1, "0001"), (-2, "0001"), (-2.1, "0000")],
)
def test_the_bias_selects_the_truth_table(bias, table):
    assert Neuron([1, 1], bias)(BITS).tolist() == [int(bit) for bit in table]


def test_a_threshold_is_minus_the_bias():
    assert Neuron([1], threshold=2).bias == -2
    assert Neuron([1], bias=3).threshold == -3
    assert (
        Neuron([2, 3], 1, "identity")([1, 10]) == Neuron([2, 3], 1).compute_potential([1, 10]) == 33
    )


def test_rounding_does_not_change_the_output_at_the_threshold():
    assert Neuron([0.1, 0.7], threshold=0.8)([1, 1]) == 1
    assert Neuron([0.1, 0.7], threshold=0.8 + 1e-12)([1, 1]) == 0
    assert Neuron([2**52, -1], threshold=2**52)([1, 1]) == 0


@given(st.lists(st.integers(-9, 9), min_size=3, max_size=3), st.floats(1e-6, 1e6))
def test_a_positive_scale_factor_keeps_the_outputs(numbers, factor):
    *weights, bias = numbers
    scaled = Neuron(factor * np.array(weights), factor * bias)
    assert (scaled(BITS) == Neuron(weights, bias)(BITS)).all()


@pytest.mark.parametrize(
    ("norm", "expected"),
    [
        ("euclidean", 5),
        ("manhattan", 7),
        ("chebyshev", 4),
        (3, 91 ** (1 / 3)),
        (2000, 4),
        (distance.canberra, 3 / 5 + 4 / 6),
    ],
)
def test_radial_neurons_take_any_distance(norm, expected):
    neuron = RadialNeuron([1, 1], 0.1, norm=norm)
    assert neuron.compute_distance([4, 5]) == pytest.approx(expected)
    assert neuron([[4, 5], [1, 1]]) == pytest.approx([math.exp(-0.1 * expected**2), 1])


def test_one_sigma_pi_neuron_computes_xor():
    xor = SigmaPiNeuron([1, 1, -2], SigmaPiNeuron.list_subsets(2, 2), threshold=1)
    assert xor(BITS).tolist() == [0, 1, 1, 0]
    assert xor([1, 0]) == 1


def test_subsets_are_counted_before_they_are_created():
    assert len(SigmaPiNeuron.list_subsets(10, 99)) == 2**10 - 1  # The empty subset is the bias.
    with pytest.raises(InputError, match="limit is 5,000"):
        SigmaPiNeuron.list_subsets(10**9, 10**9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Neuron([1], 1, threshold=1), "not both"),
        (lambda: Neuron([1, np.nan]), r"NaN at index \[1\]"),
        (lambda: Neuron([[1]]), "must be a 1-D array"),
        (lambda: Neuron(["a"]), "real numbers"),
        (lambda: Neuron([1, 1])([1]), "must have 2 inputs"),
        (lambda: Neuron([1])([np.inf]), "infinite"),
        (lambda: RadialNeuron([0], 0), "greater than 0"),
        (lambda: RadialNeuron([0], norm=0.5), "at least 1"),
        (lambda: RadialNeuron([0], norm="taxi"), "manhattan"),
        (lambda: SigmaPiNeuron([1], [(0,), (1,)]), "1 weights for 2 terms"),
        (lambda: SigmaPiNeuron([1], [0]), "tuples"),
        (lambda: SigmaPiNeuron([1], [(3,)], inputs=2), "input 3"),
    ],
)
def test_invalid_input_raises_a_specific_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
