"""Description of a fitted estimator as a sequence of vector operations, for the exporters."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seuil.common.arrays import FloatArray
from seuil.common.errors import InputError
from seuil.networks.architectures.mlp import MLP
from seuil.networks.architectures.narx import NARX
from seuil.networks.architectures.rbf import RBF
from seuil.networks.architectures.sigma_pi import SigmaPi
from seuil.networks.scaling import ColumnScaling
from seuil.networks.serialization import CUSTOM_ACTIVATION_MESSAGE
from seuil.neurons.activations import get_activation
from seuil.neurons.sigma_pi import Terms

SCALED_INPUTS, POTENTIALS = "u", "z"
"""Names of the first signal of a graph, and of the last."""


@dataclass(frozen=True)
class DenseLayer:
    """Signal activation(matrix·sources + biases).

    Attributes
    ----------
    name : str
        Name of the signal.
    sources : tuple of str
        Earlier signals, which are concatenated.
    matrix : ndarray of shape (size, fan_in + 1)
        Weights of each neuron, with its bias last.
    activation : str
        Name of a built-in activation.
    """

    name: str
    sources: tuple[str, ...]
    matrix: FloatArray
    activation: str

    @property
    def size(self) -> int:
        """Length of the signal."""
        return len(self.matrix)


@dataclass(frozen=True)
class RadialLayer:
    """Signal exp(-β‖u - centre‖²) of the scaled inputs u.

    Attributes
    ----------
    name : str
        Name of the signal.
    centres, betas : ndarray of shape (size, input_count) and (size,)
        Parameters of each neuron.
    norm : float
        Order of the p-norm.
    """

    name: str
    centres: FloatArray
    betas: FloatArray
    norm: float

    @property
    def size(self) -> int:
        """Length of the signal."""
        return len(self.centres)


@dataclass(frozen=True)
class ProductLayer:
    """Signal of products of the scaled inputs.

    Attributes
    ----------
    name : str
        Name of the signal.
    terms : tuple of tuple of int
        Input indices of each product.
    """

    name: str
    terms: Terms

    @property
    def size(self) -> int:
        """Length of the signal."""
        return len(self.terms)


type GraphLayer = DenseLayer | RadialLayer | ProductLayer


@dataclass(frozen=True)
class ExportGraph:
    """Computation of a fitted estimator. Inputs are scaled, then each layer is evaluated in turn.

    Attributes
    ----------
    title : str
        Name of the estimator's class.
    input_names : list of str
        Name of each input, as the user wrote it.
    input_scaling, output_scaling : ColumnScaling
        Scaling of the inputs, and of the outputs of a regressor.
    layers : list of GraphLayer
        Layers, of which the last is named `POTENTIALS`.
    output_kind : {"values", "probabilities", "scores"}
        Whether the last layer gives scaled targets, logits, or a perceptron's potentials. With two
        classes it has one neuron, and a potential of at least 0 selects the second class.
    classes : ndarray
        Class labels; empty for a regressor.
    narx : NARX or None
        Delays of a recurrent network. The graph is then one time step, from its regressors.
    """

    title: str
    input_names: list[str]
    input_scaling: ColumnScaling
    output_scaling: ColumnScaling
    layers: list[GraphLayer]
    output_kind: Literal["values", "probabilities", "scores"]
    classes: NDArray[Any]
    narx: NARX | None

    @property
    def signal_sizes(self) -> dict[str, int]:
        """Length of each signal."""
        sizes = {layer.name: layer.size for layer in self.layers}
        return {SCALED_INPUTS: len(self.input_names), **sizes}


def build_graph(estimator: Any) -> ExportGraph:
    """Describe the predictions of a fitted estimator.

    Parameters
    ----------
    estimator : NetworkEstimator
        Fitted estimator.

    Returns
    -------
    ExportGraph
        Equivalent computation.

    Raises
    ------
    InputError
        If an activation is a Python function.
    """
    architecture, weights = estimator.architecture_, estimator.weights_
    names, scaling, narx = estimator._list_input_names(), estimator.x_scaling_, None
    classes = getattr(estimator, "classes_", np.array([]))
    output_kind: Any = "probabilities" if len(classes) else "values"
    if isinstance(architecture, NARX):
        narx, architecture = architecture, architecture.mlp
        output_names = (
            [f"y{k}" for k in range(narx.output_count)] if narx.output_count > 1 else ["y"]
        )
        names = [f"{name}_lag{delay}" for delay in narx.input_delays for name in names]
        names += [f"{name}_lag{delay}" for delay in narx.output_delays for name in output_names]
        scaling = estimator._build_regressor_scaling()
    elif len(classes) and not hasattr(estimator, "predict_proba"):
        # The unscaled weights are those that `predict` uses, so that a potential of 0 stays exact.
        weights, scaling = estimator._unscale_weights(), ColumnScaling.create_identity(len(names))
        output_kind = "scores"
    layers = _list_layers(architecture, weights)
    title = type(estimator).__name__
    return ExportGraph(
        title, names, scaling, estimator.y_scaling_, layers, output_kind, classes, narx
    )


def _list_layers(architecture: MLP | RBF | SigmaPi, weights: FloatArray) -> list[GraphLayer]:
    """List the layers of a feedforward network, or of an ensemble of multilayer perceptrons."""
    if isinstance(architecture, MLP):
        return _list_mlp_layers(architecture, weights)
    *hidden_matrices, output_matrix = architecture.split_weights(weights)
    if isinstance(architecture, SigmaPi):
        products = ProductLayer("p", architecture.terms)
        return [products, DenseLayer(POTENTIALS, ("p",), output_matrix, "identity")]
    (radial,), sources = hidden_matrices, ("r", SCALED_INPUTS)[: 1 + architecture.direct]
    gaussians = RadialLayer("r", radial[:, :-1], np.exp(radial[:, -1]), architecture.norm)
    return [gaussians, DenseLayer(POTENTIALS, sources, output_matrix, "identity")]


def _list_mlp_layers(mlp: MLP, weights: FloatArray) -> list[GraphLayer]:
    """List the hidden layers of each member, then one output layer that averages the members."""
    activations = [*mlp.hidden_activations, get_activation(mlp.output_activation)]
    if not all(activation.is_builtin for activation in activations):
        raise InputError(CUSTOM_ACTIVATION_MESSAGE)
    members = [mlp.split_weights(row) for row in weights.reshape(-1, mlp.weight_count)]
    layers: list[GraphLayer] = []
    sources, blocks = [], []
    for index, matrices in enumerate(members, 1):
        source, prefix = SCALED_INPUTS, f"n{index}_" * (len(members) > 1)
        for depth, activation in enumerate(mlp.hidden_activations):
            name = f"{prefix}h{depth + 1}"
            layers.append(DenseLayer(name, (source,), matrices[depth], activation.name))
            source = name
        sources.append(source)
        blocks.append(matrices[mlp.layer_count - 1][:, :-1])
    if mlp.direct:
        sources.append(SCALED_INPUTS)
        blocks.append(np.sum([matrices[-1] for matrices in members], axis=0))
    biases = np.sum([matrices[mlp.layer_count - 1][:, -1:] for matrices in members], axis=0)
    matrix = np.hstack([*blocks, biases]) / len(members)
    return [*layers, DenseLayer(POTENTIALS, tuple(sources), matrix, activations[-1].name)]
