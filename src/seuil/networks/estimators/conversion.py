"""Conversion of an MLP's weights to the units of the data, and to individual neurons."""

from collections.abc import Collection, Sequence

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.networks.architectures.mlp import MLP
from seuil.networks.scaling import ColumnScaling
from seuil.networks.wiring import NeuronTable, Source
from seuil.neurons import Neuron


def fold_input_scaling(mlp: MLP, weights: FloatArray, input_scaling: ColumnScaling) -> FloatArray:
    """Compute the weights that give the same outputs from unscaled inputs.

    Parameters
    ----------
    mlp : MLP
        Architecture.
    weights : ndarray of shape (weight_count,)
        Weights that apply to scaled inputs.
    input_scaling : ColumnScaling
        Scaling of the inputs.

    Returns
    -------
    ndarray of shape (weight_count,)
        New weights.
    """
    weights = weights.copy()
    matrices = mlp.split_weights(weights)
    input_scaling.fold_into_input_layer(matrices[0][:, :-1], matrices[0][:, -1])
    if mlp.direct:
        input_scaling.fold_into_input_layer(matrices[-1], matrices[-2][:, -1])
    return weights


def unscale_mlp_layers(
    mlp: MLP, weights: FloatArray, input_scaling: ColumnScaling, output_scaling: ColumnScaling
) -> list[FloatArray]:
    """Express each layer's weights in the units of the data.

    Parameters
    ----------
    mlp, weights, input_scaling
        As in `fold_input_scaling`.
    output_scaling : ColumnScaling
        Scaling of the targets. It can be undone only if the output activation is the identity.

    Returns
    -------
    list of ndarray of shape (neuron_count, fan_in + 1)
        Layers, with the bias last. Direct links follow the output layer's other weights.
    """
    layers = mlp.split_weights(fold_input_scaling(mlp, weights, input_scaling))
    if mlp.direct:
        *layers, output_layer, direct_links = layers
        layers.append(np.hstack([output_layer[:, :-1], direct_links, output_layer[:, -1:]]))
    if mlp.output_activation == "identity":
        output_scaling.fold_into_output_layer(layers[-1])
    return layers


def build_mlp_neurons(
    mlp: MLP,
    weights: FloatArray,
    input_scaling: ColumnScaling,
    output_scaling: ColumnScaling,
    sources: Sequence[Source],
    output_names: list[str],
    output_activation: str | None = None,
) -> NeuronTable:
    """Convert an MLP to individual neurons that work in the units of the data.

    Parameters
    ----------
    mlp, weights, input_scaling, output_scaling
        As in `unscale_mlp_layers`.
    sources : sequence of str or (str, int)
        Source of each input of the MLP.
    output_names : list of str
        Names of the output neurons.
    output_activation : str, optional
        Replacement for the output activation of `mlp`.

    Returns
    -------
    dict
        The `neurons` argument of `Network`.
    """
    *hidden_layers, output_layer = unscale_mlp_layers(mlp, weights, input_scaling, output_scaling)
    source_names = {source if isinstance(source, str) else source[0] for source in sources}
    neurons: NeuronTable = {}
    layer_sources = list(sources)
    for index, layer in enumerate(hidden_layers, 1):
        names = [create_unique_name(f"h{index}.{j}", source_names) for j in range(len(layer))]
        for name, row in zip(names, layer, strict=True):
            neurons[name] = (
                Neuron(row[:-1], row[-1], mlp.hidden_activations[index - 1]),
                layer_sources,
            )
        layer_sources = list(names)
    layer_sources = layer_sources + list(sources) * mlp.direct
    for name, row, centre, scale in zip(output_names, output_layer, *output_scaling, strict=True):
        neuron = Neuron(row[:-1], row[-1], output_activation or mlp.output_activation)
        if mlp.output_activation == "identity" or (centre, scale) == (0, 1):
            neurons[name] = neuron, layer_sources
        else:
            scaled_name = create_unique_name(f"scaled {name}", source_names)
            neurons[scaled_name] = neuron, layer_sources
            neurons[name] = Neuron([scale], centre, "identity"), [scaled_name]
    return neurons


def create_unique_name(name: str, existing_names: Collection[str]) -> str:
    """Append prime symbols to `name` until it is not among `existing_names`.

    Parameters
    ----------
    name : str
        Preferred name.
    existing_names : collection of str
        Names already in use.

    Returns
    -------
    str
        Unused name.
    """
    while name in existing_names:
        name += "′"
    return name
