import numpy as np
import pytest

from seuil import InputError
from seuil.logic import Function, realize
from seuil.networks import Network
from seuil.neurons import Neuron, RadialNeuron, SigmaPiNeuron

BITS = [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_neurons_of_any_kind_are_connected_in_any_order():
    network = Network(
        ["a", "b"],
        {
            "xor": (Neuron([1, 1, -2], threshold=1), ["a", "b", "and"]),
            "and": (realize(Function.parse("a & b")), ["a", "b"]),
            "near": (RadialNeuron([1, 1], norm="manhattan"), ["xor", "a"]),
        },
        outputs=["xor", "near"],
    )
    expected = np.c_[[0, 1, 1, 0], np.exp([-4, -1, 0, -1])]
    assert network(BITS) == pytest.approx(expected)
    assert network([0, 1]) == pytest.approx(expected[1])


def test_delays_refer_to_earlier_steps():
    fibonacci = Network(
        [], {"f": (Neuron([1, 1], 0, "identity"), [("f", 1), ("f", 2)])}, initial={"f": 1}
    )
    assert [fibonacci.step() for _ in range(4)] == [2, 3, 5, 8]
    assert fibonacci.run(np.empty((3, 0))).tolist() == [2, 3, 5]
    assert fibonacci.step() == 13
    fibonacci.reset_state()
    assert fibonacci.step() == 2


def test_recurrent_binary_network_is_finite_automaton():
    xor = SigmaPiNeuron([1, 1, -2], [(0,), (1,), (0, 1)], threshold=1)
    parity = Network(["bit"], {"odd": (xor, ["bit", ("odd", 1)])})
    bits = np.random.default_rng(0).integers(2, size=50)
    assert (parity.run(bits) == bits.cumsum() % 2).all()
    with pytest.raises(InputError, match="run"):
        parity([1])


@pytest.mark.parametrize(
    ("neurons", "message"),
    [
        ({"p": (Neuron([1]), ["q"]), "q": (Neuron([1]), ["p"])}, "has no delay"),
        ({"p": (Neuron([1]), ["b"])}, "named 'b'"),
        ({"p": (Neuron([1, 1]), ["a"])}, "2 inputs but 1 sources"),
        ({"a": (Neuron([1]), ["a"])}, "unique name"),
        ({"p": Neuron([1])}, r"\(neuron, sources\)"),
        ({"p": (Neuron([1]), [("p", -1)])}, "at least 0"),
    ],
)
def test_invalid_connections_are_rejected(neurons, message):
    with pytest.raises(InputError, match=message):
        Network(["a"], neurons)
