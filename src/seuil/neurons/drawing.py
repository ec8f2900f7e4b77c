"""SVG drawing of connected neurons, with their weights.

The neurons import this module to draw themselves, so their classes are annotated as `Any`.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from seuil.common import diagram
from seuil.common.diagram import DiagramEdge, DiagramNode, format_weight
from seuil.common.messages import translate_message

ACTIVATION_SYMBOLS = frozendict(
    heaviside="H",
    identity="Σ",
    sigmoid="σ",
    gaussian="Gauss",
    saturated_linear="sat",
    relu="ReLU",
    relu6="ReLU6",
    silu="SiLU",
    capped_silu="SiLU4",
)


def draw_neuron(neuron: Any, input_names: Sequence[str] | None = None) -> str:
    """Draw one neuron.

    Parameters
    ----------
    neuron : Neuron or RadialNeuron
        Neuron to draw.
    input_names : sequence of str, optional
        Names of the inputs; by default x0, x1 and so on.

    Returns
    -------
    str
        An `<svg>` element.
    """
    inputs = input_names or [f"x{k}" for k in range(neuron.inputs)]
    name = "y′" if "y" in inputs else "y"
    return draw_neurons(inputs, {name: neuron}, {name: [(key, 0) for key in inputs]}, [name])


def draw_neurons(
    inputs: Sequence[str],
    neurons: Mapping[str, Any],
    sources_by_name: Mapping[str, Sequence[tuple[str, int]]],
    outputs: Collection[str],
    lang: str = "en",
) -> str:
    """Draw connected neurons.

    Parameters
    ----------
    inputs, outputs : sequence of str
        Names of the inputs, and of the neurons that are outputs.
    neurons, sources_by_name : mapping
        Neuron, and its (source name, delay) pairs, for each neuron name.
    lang : {"en", "fr"}
        Language of the title and of the number format.

    Returns
    -------
    str
        An `<svg>` element.
    """
    input_count, neuron_count = len(inputs), len(neurons)
    diagram.check_graph_size(input_count + neuron_count, sum(map(len, sources_by_name.values())))
    nodes, edges = [DiagramNode(name, name, kind="input") for name in inputs], []
    for name, neuron in neurons.items():
        sources = sources_by_name[name]
        if hasattr(neuron, "centre"):
            note = f"β = {format_weight(float(neuron.beta), lang)}"
            for (source, delay), c in zip(sources, neuron.centre, strict=True):
                label = f"c = {format_weight(c, lang)}"
                edges.append(DiagramEdge(source, name, None, label, delay))
        else:
            note = f"b = {format_weight(float(neuron.bias), lang)}"
            terms = getattr(neuron, "terms", [(i,) for i in range(neuron.inputs)])
            for index, (term, weight) in enumerate(zip(terms, neuron.weights, strict=True)):
                factors = [sources[i] for i in term]
                if len(term) > 1:
                    product = name, index
                    nodes.append(DiagramNode(product, "Π"))
                    edges += [DiagramEdge(key, product, delay=delay) for key, delay in factors]
                    edges.append(DiagramEdge(product, name, float(weight)))
                else:
                    [(source, delay)] = factors
                    edges.append(DiagramEdge(source, name, float(weight), delay=delay))
        note = f"{ACTIVATION_SYMBOLS.get(neuron.activation.name, neuron.activation.name)}; {note}"
        nodes.append(DiagramNode(name, name, note, "output" if name in outputs else "neuron"))
    title = translate_message("network.title", lang, inputs=input_count, neurons=neuron_count)
    return diagram.draw_graph(nodes, edges, title, lang)
