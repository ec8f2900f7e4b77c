import numpy as np
import pandas as pd
import pytest

from seuil import InputError
from seuil.networks import MLPRegressor, Perceptron
from seuil.neurons import Neuron
from seuil.report.learning import plot_decision_boundary, plot_learning_curve

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def test_region_of_a_neuron_is_its_half_plane():
    figure = plot_decision_boundary(Neuron([1, 2], threshold=1.5), BITS, [0, 1, 0, 1])
    region, markers = figure.data[1], figure.data[3]
    assert (region.z == (region.x + 2 * region.y[:, None] >= 1.5)).all()
    assert (markers.name, markers.x.tolist(), markers.y.tolist()) == ("1", [0, 1], [1, 1])


@pytest.mark.filterwarnings("error")
def test_column_names_and_labels_stay_text():
    table, y = pd.DataFrame(BITS, columns=["<b>rain", "snow"]), ["dry", "dry", "dry", "<a>wet"]
    figure = plot_decision_boundary(Perceptron().fit(table, y), table, y, lang="fr")
    assert figure.layout.xaxis.title.text == "&lt;b&gt;rain"
    assert [trace.name for trace in figure.data[2:]] == ["&lt;a&gt;wet", "dry"]
    assert figure.layout.legend.title.text == "Classe"


def test_columns_in_another_order_are_rejected():
    table, y = pd.DataFrame(BITS, columns=["rain", "snow"]), [0, 0, 1, 1]
    with pytest.raises(InputError, match="in that order"):
        plot_decision_boundary(Perceptron().fit(table, y), table[["snow", "rain"]], y)


def test_learning_curve_shows_training_and_validation_losses():
    x = np.random.default_rng(0).normal(size=(40, 1))
    network = MLPRegressor(2, early_stopping=True).fit(x, np.sin(x[:, 0]))
    figure = plot_learning_curve(network)
    assert [list(trace.y) for trace in figure.data] == [
        network.loss_curve_,
        network.validation_curve_,
    ]
    assert figure.layout.yaxis.type == "log"
    assert plot_learning_curve(Perceptron().fit(BITS, [0, 0, 0, 1])).layout.yaxis.type == "linear"


def test_invalid_arguments_are_rejected():
    with pytest.raises(InputError, match="two columns"):
        plot_decision_boundary(Neuron([1]), [[0], [1]], [0, 1])
    with pytest.raises(InputError, match="Give a classifier"):
        plot_decision_boundary(MLPRegressor(()).fit(BITS, [0, 1, 2, 4]), BITS, [0, 1, 2, 4])
    with pytest.raises(InputError, match="fitted"):
        plot_learning_curve(Perceptron())
