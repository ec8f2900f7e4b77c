import math
import pickle

import numpy as np
import pytest

from seuil import InputError
from seuil.neurons import ACTIVATIONS, get_activation

FORMULAS = {
    "identity": lambda z: z,
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh": math.tanh,
    "gaussian": lambda z: math.exp(-z * z),
    "saturated_linear": lambda z: min(max(z, 0), 1),
    "relu": lambda z: max(z, 0),
    "relu6": lambda z: min(max(z, 0), 6),
    "silu": lambda z: z / (1 + math.exp(-z)),
    "capped_silu": lambda z: z / (1 + math.exp(-z)) - (z - 4) / (1 + math.exp(4 - z)),
}
POINTS = np.array([-3.1, -0.7, 0.2, 0.6, 1.4, 5.0, 7.0])


@pytest.mark.parametrize("name", FORMULAS)
def test_values_and_derivatives_match_the_formula(name):
    activation, f, h = ACTIVATIONS[name], np.vectorize(FORMULAS[name], otypes=[float]), 1e-4
    above, at, below = f(POINTS + h), f(POINTS), f(POINTS - h)
    assert activation(POINTS) == pytest.approx(at, rel=1e-14)
    assert activation.derivative(POINTS) == pytest.approx((above - below) / (2 * h), abs=1e-7)
    second = (above - 2 * at + below) / h**2
    assert activation.second_derivative(POINTS) == pytest.approx(second, abs=1e-6)
    assert activation.apply_with_derivative(POINTS.copy()) == pytest.approx(
        activation.derivative(POINTS)
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMULAS)
def test_extreme_potentials_do_not_overflow(name):
    activation, extremes = ACTIVATIONS[name], [-1e308, -1000, 1000, 1e308]
    for function in (activation, activation.derivative, activation.second_derivative):
        assert np.isfinite(function(extremes)).all()


def test_the_sigmoid_keeps_its_tails():
    sigmoid = get_activation("logistic")
    assert sigmoid(60) == 1
    assert sigmoid.derivative(60) == pytest.approx(math.exp(-60), rel=1e-12, abs=0)
    assert sigmoid(-700) == pytest.approx(math.exp(-700), rel=1e-12, abs=0)


def test_tanh_is_a_rescaled_sigmoid():
    assert ACTIVATIONS["tanh"](POINTS) == pytest.approx(2 * ACTIVATIONS["sigmoid"](2 * POINTS) - 1)


def test_heaviside_is_one_at_zero_and_has_no_gradient():
    heaviside = ACTIVATIONS["heaviside"]
    assert heaviside([-1e-300, -0.0, 0, 2]).tolist() == [0, 1, 1, 1]
    with pytest.raises(InputError, match="derivative is zero"):
        heaviside.derivative(1)


def test_the_argument_is_not_modified():
    z = POINTS.copy()
    ACTIVATIONS["tanh"](z)
    assert (z == POINTS).all()


def test_activations_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(ACTIVATIONS["relu"])) is ACTIVATIONS["relu"]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="sigmoid, tanh"):
        get_activation("sigmod")
