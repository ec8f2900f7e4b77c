"""Activations as expressions that are valid in both C and Python."""

from seuil.networks.export.graph import DenseLayer, ExportGraph
from seuil.neurons.activations import RELU_CAP, SILU_CAP

ACTIVATION_EXPRESSIONS = frozendict(
    sigmoid="(1 + tanh(z / 2)) / 2",
    gaussian="exp(-z * z)",
    saturated_linear="fmin(fmax(z, 0), 1)",
    relu="fmax(z, 0)",
    relu6=f"fmin(fmax(z, 0), {RELU_CAP})",
    silu="z * sigmoid(z)",
    capped_silu=f"silu(fmin(z, 50)) - silu(fmin(z, 50) - {SILU_CAP})",
)
"""Expression of z for each activation, after those that it calls. None of them overflows."""


def list_activation_definitions(graph: ExportGraph) -> dict[str, str]:
    """List the activations that a graph needs, other than tanh and the identity.

    Parameters
    ----------
    graph : ExportGraph
        Computation to export.

    Returns
    -------
    dict of str to str
        Expression for each name, in order of definition.
    """
    names = {layer.activation for layer in graph.layers if isinstance(layer, DenseLayer)}
    if "capped_silu" in names:
        names.add("silu")
    if "silu" in names or (graph.output_kind == "probabilities" and len(graph.classes) == 2):
        names.add("sigmoid")
    return {name: text for name, text in ACTIVATION_EXPRESSIONS.items() if name in names}
