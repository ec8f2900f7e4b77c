from xml.etree import ElementTree

import numpy as np
import pytest

from seuil import InputError
from seuil.networks import MLPRegressor, NARXRegressor, RBFRegressor
from seuil.neurons import RadialNeuron, SigmaPiNeuron
from seuil.report.network import draw_network

X = np.random.default_rng(0).normal(10, 3, (50, 2))


def extract_labels(svg):
    return {text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")}


def test_weights_are_drawn_in_the_units_of_the_data():
    regressor = MLPRegressor((), alpha=0).fit(X, X @ [2.5, -4] + 7)
    svg = draw_network(regressor, ["<pluie>", "neige"], lang="fr")
    assert extract_labels(svg) == {"<pluie>", "neige", "y", "2,5", "−4", "Σ; b = 7"}


def test_products_centres_and_delays_are_labelled():
    assert {"Π", "−2"} <= extract_labels(draw_network(SigmaPiNeuron([1, -2], [(0,), (0, 1)])))
    assert {"c = 3", "Gauss; β = 2"} <= extract_labels(draw_network(RadialNeuron([3], 2)))
    assert {"r0", "r1", "scaled x0"} <= extract_labels(
        draw_network(RBFRegressor(2).fit(X, X[:, 0]))
    )
    assert {"t − 1", "t − 2"} <= extract_labels(
        draw_network(NARXRegressor(0, 2, 2).fit(X, X[:, 0]))
    )


def test_unsupported_types_are_rejected():
    with pytest.raises(InputError, match="got an object of type list"):
        draw_network([1, 2])
