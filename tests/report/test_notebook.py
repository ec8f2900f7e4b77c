"""Objects draw themselves through IPython's `_repr_svg_` protocol."""

from xml.etree import ElementTree

import numpy as np
import pytest

from seuil import logic
from seuil.networks import Network
from seuil.neurons import Neuron, RadialNeuron, SigmaPiNeuron

XOR = logic.Function.parse("a ^ b")


@pytest.mark.parametrize(
    ("value", "expected_label"),
    [
        (Neuron([1, -7], threshold=2), "−7"),
        (RadialNeuron([3, 4]), "c = 4"),
        (SigmaPiNeuron([5], [(0, 1)]), "Π"),
        (Network(["<rain>"], {"q": (Neuron([1, 1]), ["<rain>", ("q", 1)])}), "<rain>"),
        (logic.realize(logic.Function.parse("a & b")), "H; b = −2"),
        (logic.synthesize(XOR), "a"),
        (logic.sigma_pi(XOR), "Π"),
        (logic.latch(), "t − 1"),
        (logic.from_regex("(ab)*", "ab"), "t − 1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_object_draws_itself(value, expected_label):
    assert expected_label in ElementTree.fromstring(value._repr_svg_()).itertext()


def test_oversized_neuron_falls_back_to_text():
    assert Neuron(np.ones(3000))._repr_svg_() is None
