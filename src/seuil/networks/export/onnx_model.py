"""Export to ONNX, in double precision and with the standard operators only."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from seuil.common.version import __version__
from seuil.networks.export.graph import (
    POTENTIALS,
    SCALED_INPUTS,
    DenseLayer,
    ExportGraph,
    GraphLayer,
    ProductLayer,
    RadialLayer,
)
from seuil.neurons.activations import RELU_CAP, SILU_CAP

OPSET_VERSION, IR_VERSION = 17, 8
"""Versions of ONNX 1.12, which runtimes in service support; the library's defaults are newer."""
INPUT_NAME, ROW_AXIS = "X", "rows"


def serialize_onnx_model(graph: ExportGraph) -> bytes:
    """Convert a graph to the content of an ONNX file.

    The input "X" has one row for each case. A regressor has the output "y". A classifier has
    "label", followed by "probabilities" or, for a perceptron or an ADALINE, "scores".

    Parameters
    ----------
    graph : ExportGraph
        Computation to export.

    Returns
    -------
    bytes
        Serialised model.
    """
    builder = _NodeBuilder()
    centred = builder.add_node("Sub", INPUT_NAME, graph.input_scaling.centre)
    builder.add_node("Div", centred, graph.input_scaling.scale, output=SCALED_INPUTS)
    for layer in graph.layers:
        builder.add_node("Identity", builder.add_layer(layer), output=layer.name)
    outputs = (
        _add_class_outputs(builder, graph) if len(graph.classes) else _add_values(builder, graph)
    )
    inputs = [_describe_table(INPUT_NAME, len(graph.input_names))]
    model = helper.make_model(
        helper.make_graph(builder.nodes, graph.title, inputs, outputs, builder.constants),
        opset_imports=[helper.make_opsetid("", OPSET_VERSION)],
        ir_version=IR_VERSION,
        producer_name="seuil",
        producer_version=__version__,
        doc_string=f"Columns of {INPUT_NAME}: {graph.input_names}",
    )
    return model.SerializeToString()


class _NodeBuilder:
    """Nodes and constants of an ONNX graph. Methods return the name of the value that they add."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add_node(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        """Apply `operator` to named values, and to arrays or numbers, which become constants."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                name = f"constant_{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
            names.append(operand if isinstance(operand, str) else name)
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_layer(self, layer: GraphLayer) -> str:
        """Evaluate one layer of the graph."""
        match layer:
            case DenseLayer(sources=sources, matrix=matrix):
                inputs = self.add_node("Concat", *sources, axis=1)
                sums = self.add_node("Gemm", inputs, matrix[:, :-1], matrix[:, -1], transB=1)
                return self.add_activation(layer.activation, sums)
            case RadialLayer():
                exponents = self.add_node("Mul", self.add_squared_distances(layer), -layer.betas)
                return self.add_node("Exp", exponents)
            case ProductLayer(terms=terms):
                # The index -1 selects a column of ones, which fills the shorter products.
                padded = self.add_node("Pad", SCALED_INPUTS, [0, 0, 0, 1], 1.0)
                order = max(map(len, terms))
                indices = np.array([term + (-1,) * (order - len(term)) for term in terms])
                product = self.add_node("Gather", padded, indices[:, 0], axis=1)
                for column in indices.T[1:]:
                    factor = self.add_node("Gather", padded, column, axis=1)
                    product = self.add_node("Mul", product, factor)
                return product

    def add_squared_distances(self, layer: RadialLayer) -> str:
        """Compute the squared distance from each row to each centre."""
        offsets = self.add_node(
            "Sub", self.add_node("Unsqueeze", SCALED_INPUTS, [1]), layer.centres
        )
        magnitudes = self.add_node("Abs", offsets)
        if layer.norm == np.inf:
            return self.add_node(
                "Pow", self.add_node("ReduceMax", magnitudes, axes=[2], keepdims=0), 2.0
            )
        powers = self.add_node("Pow", magnitudes, layer.norm)
        return self.add_node(
            "Pow", self.add_node("ReduceSum", powers, [2], keepdims=0), 2 / layer.norm
        )

    def add_activation(self, name: str, z: str) -> str:
        """Apply the activation `name` to the value `z`."""
        match name:
            case "identity" | "tanh" | "sigmoid" | "relu":
                return self.add_node(name.capitalize(), z)
            case "saturated_linear" | "relu6":
                return self.add_node("Clip", z, 0.0, float(RELU_CAP if name == "relu6" else 1))
            case "gaussian":
                return self.add_node("Exp", self.add_node("Neg", self.add_node("Mul", z, z)))
            case "silu":
                return self.add_node("Mul", z, self.add_node("Sigmoid", z))
            case "capped_silu":
                z = self.add_node("Clip", z, -50.0, 50.0)
                excess = self.add_activation("silu", self.add_node("Sub", z, float(SILU_CAP)))
                return self.add_node("Sub", self.add_activation("silu", z), excess)
        raise NotImplementedError(name)


def _add_values(builder: _NodeBuilder, graph: ExportGraph) -> list[Any]:
    """Add and describe the output of a regressor, in the unit of y."""
    centre, scale = graph.output_scaling
    builder.add_node("Add", builder.add_node("Mul", POTENTIALS, scale), centre, output="y")
    return [_describe_table("y", len(centre))]


def _add_class_outputs(builder: _NodeBuilder, graph: ExportGraph) -> list[Any]:
    """Add and describe the labels, and the probabilities or scores."""
    logits, column_count = POTENTIALS, graph.layers[-1].size
    if column_count == 1:
        logits = builder.add_node("Pad", POTENTIALS, [0, 1, 0, 0])
    index = builder.add_node(
        "ArgMax", logits, axis=1, keepdims=0, select_last_index=int(column_count == 1)
    )
    labels = np.array(graph.classes.tolist())
    labels = labels if labels.dtype.kind in "biuf" else labels.astype(str).astype(object)
    builder.add_node("Gather", labels, index, output="label")
    label = helper.make_tensor_value_info("label", builder.constants[-1].data_type, [ROW_AXIS])
    if graph.output_kind == "scores":
        builder.add_node("Identity", POTENTIALS, output="scores")
        return [label, _describe_table("scores", column_count)]
    builder.add_node("Softmax", logits, axis=1, output="probabilities")
    return [label, _describe_table("probabilities", len(labels))]


def _describe_table(name: str, column_count: int) -> Any:
    """Describe an input or output of doubles, with any number of rows."""
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, [ROW_AXIS, column_count])
