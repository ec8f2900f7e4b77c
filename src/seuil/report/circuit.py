"""SVG drawings of circuits and recurrent networks, with decision boundaries for two inputs."""

from itertools import pairwise, product
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from seuil.common.messages import translate_message
from seuil.logic import Acceptor, Circuit, Function, Gate, LoopedNetwork
from seuil.logic.circuit import format_weighted_sum
from seuil.report import diagram
from seuil.report.diagram import POSITIVE_COLOUR, TEXT_COLOUR, WIRE_COLOUR, Point

_SQUARE_SIZE, _MARGIN = 150, 90  # pixels
_PANEL_SIZE = _SQUARE_SIZE + 2 * _MARGIN
_PADDING = 0.3  # extent of the plane beyond the unit square, in input units


def to_svg(
    network: Circuit | LoopedNetwork | Acceptor, function: Function | None = None, lang: str = "en"
) -> str:
    """Draw a network of threshold neurons.

    For a circuit with two inputs and one output, a second panel shows the input plane with the
    decision boundaries of the first two neurons.

    Parameters
    ----------
    network : Circuit, LoopedNetwork or Acceptor
        Network to draw.
    function : Function, optional
        Truth table to show in the plane, with its don't-cares. The default is the circuit's.
    lang : {"en", "fr"}, default "en"
        Language of the labels.

    Returns
    -------
    str
        SVG document.
    """
    network = network.network if isinstance(network, Acceptor) else network
    if isinstance(network, LoopedNetwork):
        return _draw_circuit(network.circuit, network.feedback, lang)
    graph = _draw_circuit(network, (), lang)
    if len(network.inputs) != 2 or len(network.outputs) != 1:
        return graph
    attributes = ElementTree.fromstring(graph).attrib
    graph_width, graph_height = int(attributes["width"]), int(attributes["height"])
    width, height = graph_width + _PANEL_SIZE, max(graph_height, _PANEL_SIZE)
    plane = _draw_input_plane(network, function or network.functions[0], lang)
    plane.set("transform", f"translate({graph_width} {(height - _PANEL_SIZE) // 2})")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" font-family="system-ui, sans-serif" text-anchor="middle">\n'
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>\n'
        f'<g transform="translate(0 {(height - graph_height) // 2})">{graph}</g>\n'
        f"{ElementTree.tostring(plane, 'unicode')}\n</svg>\n"
    )


def _draw_circuit(circuit: Circuit, feedback: tuple[int, ...], lang: str) -> str:
    """Draw the graph of a circuit, with its state inputs as delayed edges from `feedback`."""
    names, n = circuit.signal_names, len(circuit.inputs)
    diagram.check_graph_size(len(names), circuit.connection_count)
    external_count = n - len(feedback)
    nodes = [diagram.DiagramNode(i, names[i], kind="input") for i in range(external_count)]
    edges = []
    for signal, gate in enumerate(circuit.neurons, n):
        note = f"≥ {gate.threshold}".replace("-", "−")
        is_output = signal in circuit.outputs.values()
        node = diagram.DiagramNode(signal, names[signal], note, "output" if is_output else "neuron")
        nodes.append(node)
        for source, weight in zip(gate.sources, gate.weights, strict=True):
            delay = 0
            while external_count <= source < n and delay <= len(feedback):
                source, delay = feedback[source - external_count], delay + 1
            edges.append(diagram.DiagramEdge(source, signal, weight, delay=delay))
    return diagram.draw_graph(nodes, edges, translate_message("logic.drawing_title", lang), lang)


def _draw_input_plane(circuit: Circuit, function: Function, lang: str) -> Element:
    """Draw the four rows as the corners of a square, with the decision boundary of each neuron.

    A neuron that reads other neurons gets a dashed line: its boundary while their outputs are 0.
    """
    plane = Element("g", {"class": "plane", "font-size": "12", "fill": TEXT_COLOUR})
    axes = _format_path([(0, 1 + _PADDING), (0, 0), (1 + _PADDING, 0)])
    SubElement(plane, "path", d=axes, fill="none", stroke=WIRE_COLOUR)
    names = ["".join(filter(str.isprintable, name))[:12] for name in circuit.signal_names]
    for index, gate in enumerate(circuit.neurons[:2]):
        region, boundary = _clip_active_region(gate)
        is_direct = set(gate.sources) <= {0, 1}
        if region and is_direct:
            outline = _format_path(region) + "Z"
            SubElement(plane, "path", d=outline, fill=POSITIVE_COLOUR, opacity="0.1")
        if boundary:
            (x1, y1), (x2, y2) = map(_format_pixel, boundary)
            dashes = {} if is_direct else {"stroke-dasharray": "5 4"}
            SubElement(plane, "line", dashes, x1=x1, y1=y1, x2=x2, y2=y2, stroke=POSITIVE_COLOUR)
        terms = format_weighted_sum(gate.weights, [names[source] for source in gate.sources])
        caption = f"{'—' if is_direct else '- -'} {names[2 + index]}: {terms} ≥ {gate.threshold}"
        _add_label(plane, (0.6, 1.5 - 0.11 * index), caption)
    for corner in product((0, 1), repeat=2):
        x, y = _format_pixel(corner)
        fill = {1: TEXT_COLOUR, 0: "#fff", None: WIRE_COLOUR}[function(corner)]
        radius = "3" if function(corner) is None else "7"
        SubElement(plane, "circle", cx=x, cy=y, r=radius, fill=fill, stroke=TEXT_COLOUR)
    _add_label(plane, (-0.1, -0.15), "0")
    _add_label(plane, (1, -0.15), "1")
    _add_label(plane, (-0.12, 0.97), "1")
    _add_label(plane, (1.3, -0.12), names[0])
    _add_label(plane, (0, 1.34), names[1])
    _add_label(plane, (0.5, -0.46), translate_message("logic.plane_legend", lang))
    return plane


def _clip_active_region(gate: Gate) -> tuple[list[Point], list[Point]]:
    """Return the polygon in which a neuron outputs 1, and the end points of its boundary."""

    def compute_margin(point: Point) -> float:
        """Return w·x - threshold + 0.5; the offset moves the boundary off the corners."""
        terms = zip(gate.weights, gate.sources, strict=True)
        return sum(weight * point[s] for weight, s in terms if s < 2) - gate.threshold + 0.5

    low, high = -_PADDING, 1 + _PADDING
    region, boundary = [], []
    for p, q in pairwise([(low, low), (high, low), (high, high), (low, high), (low, low)]):
        margin_p, margin_q = compute_margin(p), compute_margin(q)
        if margin_p > 0:
            region.append(p)
        if (margin_p > 0) != (margin_q > 0):
            fraction = margin_p / (margin_p - margin_q)
            boundary.append((p[0] + fraction * (q[0] - p[0]), p[1] + fraction * (q[1] - p[1])))
            region.append(boundary[-1])
    return region, boundary


def _format_pixel(point: tuple[float, ...]) -> list[str]:
    """Convert a point of the input plane to its SVG coordinates x and y."""
    return [str(round(_MARGIN + _SQUARE_SIZE * value, 1)) for value in (point[0], 1 - point[1])]


def _format_path(points: list[Point]) -> str:
    """Return the SVG path data of a polyline through points of the input plane."""
    return "M" + "L".join(" ".join(_format_pixel(point)) for point in points)


def _add_label(parent: Element, point: Point, text: str) -> None:
    """Append a text element at a point of the input plane."""
    x, y = _format_pixel(point)
    SubElement(parent, "text", x=x, y=y).text = text
