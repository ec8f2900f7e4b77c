"""Export to one C99 source file, which needs only <math.h> and allocates no memory."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from seuil.networks.architectures.narx import NARX
from seuil.networks.export.activations import list_activation_definitions
from seuil.networks.export.graph import (
    SCALED_INPUTS,
    DenseLayer,
    ExportGraph,
    GraphLayer,
    ProductLayer,
    RadialLayer,
)

LINE_WIDTH = 100


def format_c_source(graph: ExportGraph, name: str) -> str:
    """Write the function `NAME_predict` and, for a recurrent network, `NAME_reset` and `NAME_step`.

    Parameters
    ----------
    graph : ExportGraph
        Computation to export.
    name : str
        Prefix of the public symbols, so that several networks can be linked together. Characters
        that C does not allow become underscores.

    Returns
    -------
    str
        Source code, whose first comment documents the functions.
    """
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    name = name if name[:1].isalpha() else f"network_{name}"
    lines = [*_iterate_header_lines(graph, name), "#include <math.h>", ""]
    for activation, expression in list_activation_definitions(graph).items():
        lines.append(f"static double {activation}(double z) {{ return {expression}; }}")
    input_count = len(graph.input_names)
    body = [
        *_format_array("x_centre", graph.input_scaling.centre),
        *_format_array("x_scale", graph.input_scaling.scale),
        *(f"double {signal}[{size}];" for signal, size in graph.signal_sizes.items()),
        *_iterate_input_check_lines(graph),
        f"for (int i = 0; i < {input_count}; i++) u[i] = (x[i] - x_centre[i]) / x_scale[i];",
    ]
    for layer in graph.layers:
        body += _iterate_layer_lines(layer, graph.signal_sizes)
    body += _iterate_output_lines(graph)
    return_type = "void" if graph.output_kind == "values" else "int"
    lines += _format_function(f"{return_type} {name}_predict(const double *x, double *y)", body)
    if graph.narx:
        lines += _format_recurrence(graph.narx, graph, name)
    return "\n".join(lines) + "\n"


def _iterate_header_lines(graph: ExportGraph, name: str) -> Iterator[str]:
    """Yield the comment that documents the arguments of the public functions."""
    yield f"/* {graph.title}, exported by seuil. The scaling of the data is included."
    yield f" *\n * {name}_predict(x, y) reads one row:"
    for index, input_name in enumerate(graph.input_names):
        yield f" *   x[{index}]: {_quote_text(input_name)}"
    yield f" * It writes the {graph.output_kind} to y, an array of length {_count_outputs(graph)}."
    yield " * They are NaN if an input is NaN or infinite."
    if len(graph.classes):
        yield " * It returns the index of the predicted class, or -1 if y is NaN:"
    for index, label in enumerate(graph.classes.tolist()):
        yield f" *   {index}: {_quote_text(str(label))}"
    if graph.narx:
        yield f" *\n * To simulate, call {name}_reset(state, x) with the first inputs, then"
        yield f" * {name}_step(state, x, y) at each time step, the first included. There, x holds"
        state_size = _get_state_size(graph.narx)
        yield f" * only the current inputs, and state is an array of {state_size} doubles."
    yield " */"


def _quote_text(text: str) -> str:
    """Quote a user's text in ASCII, so that it cannot end a comment or form a trigraph."""
    return re.sub(r"[*?]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text))


def _count_outputs(graph: ExportGraph) -> int:
    """Return the length of the array y."""
    return len(graph.classes) if graph.output_kind == "probabilities" else graph.layers[-1].size


def _iterate_input_check_lines(graph: ExportGraph) -> Iterator[str]:
    """Yield the statements that reject a non-finite input, which fmin and fmax would discard."""
    yield f"for (int i = 0; i < {len(graph.input_names)}; i++) {{"
    yield "    if (isfinite(x[i])) continue;"
    yield f"    for (int k = 0; k < {_count_outputs(graph)}; k++) y[k] = NAN;"
    yield "    return;" if graph.output_kind == "values" else "    return -1;"
    yield "}"


def _iterate_layer_lines(layer: GraphLayer, sizes: dict[str, int]) -> Iterator[str]:
    """Yield the statements that compute one layer."""
    name, input_count = layer.name, sizes[SCALED_INPUTS]
    loop = f"for (int j = 0; j < {layer.size}; j++) {{"
    match layer:
        case DenseLayer(matrix=matrix):
            yield from _format_array(f"{name}_weights", matrix[:, :-1])
            yield from _format_array(f"{name}_biases", matrix[:, -1])
            yield loop
            yield f"    const double *w = {name}_weights + j * {matrix.shape[1] - 1}L;"
            yield "    double sum = 0;"
            for source in layer.sources:
                yield f"    for (int i = 0; i < {sizes[source]}; i++) sum += *w++ * {source}[i];"
            function = "" if layer.activation == "identity" else layer.activation
            yield f"    {name}[j] = {function}(sum + {name}_biases[j]);"
            yield "}"
        case RadialLayer(norm=norm):
            yield from _format_array("centres", layer.centres)
            yield from _format_array("betas", layer.betas)
            update, square = f"sum + pow(d, {norm!r})", f"pow(sum, {2 / norm!r})"
            if norm in (2, np.inf):
                update, square = (
                    ("sum + d * d", "sum") if norm == 2 else ("fmax(sum, d)", "sum * sum")
                )
            yield loop
            yield "    double sum = 0;"
            yield f"    for (int i = 0; i < {input_count}; i++) {{"
            yield f"        double d = fabs(u[i] - centres[j * {input_count}L + i]);"
            yield f"        sum = {update};"
            yield "    }"
            yield f"    {name}[j] = exp(-betas[j] * {square});"
            yield "}"
        case ProductLayer(terms=terms):
            for index, term in enumerate(terms):
                yield f"{name}[{index}] = {' * '.join(f'u[{k}]' for k in term)};"


def _iterate_output_lines(graph: ExportGraph) -> Iterator[str]:
    """Yield the statements that write y from the last layer z, and return a class index."""
    size = graph.layers[-1].size
    loop = f"for (int k = 0; k < {size}; k++)"
    if graph.output_kind == "values":
        yield from _format_array("y_centre", graph.output_scaling.centre)
        yield from _format_array("y_scale", graph.output_scaling.scale)
        yield f"{loop} y[k] = z[k] * y_scale[k] + y_centre[k];"
        return
    if size == 1:
        yield "int best = z[0] >= 0;"
    else:
        yield "int best = 0;"
        yield f"{loop} if (z[k] > z[best]) best = k;"
    if graph.output_kind == "scores":
        yield f"{loop} y[k] = z[k];"
    elif size == 1:
        yield "y[0] = sigmoid(-z[0]);"
        yield "y[1] = sigmoid(z[0]);"
    else:
        yield "double total = 0;"
        yield f"{loop} total += y[k] = exp(z[k] - z[best]);"
        yield f"{loop} y[k] /= total;"
    yield "return best;"


def _get_input_history_size(narx: NARX) -> int:
    """Return the number of state values that hold inputs, those of the current step included."""
    return narx.input_count * (max(narx.input_delays, default=0) + 1)


def _get_state_size(narx: NARX) -> int:
    """Return the length of the state: past inputs, then past outputs, each most recent first."""
    return _get_input_history_size(narx) + narx.output_count * max(narx.max_output_delay, 1)


def _format_recurrence(narx: NARX, graph: ExportGraph, name: str) -> list[str]:
    """Write the functions that simulate a recurrent network as `predict(X)` does."""
    inputs, outputs = narx.input_count, narx.output_count
    split, size = _get_input_history_size(narx), _get_state_size(narx)
    indices = [delay * inputs + k for delay in narx.input_delays for k in range(inputs)]
    indices += [split + (d - 1) * outputs + k for d in narx.output_delays for k in range(outputs)]
    reset = [
        *_format_array("y_mean", graph.output_scaling.centre),
        f"for (long i = 0; i < {split}; i++) state[i] = x[i % {inputs}];",
        f"for (long i = {split}; i < {size}; i++) state[i] = y_mean[(i - {split}) % {outputs}];",
    ]
    step = [
        *_format_array("indices", indices, "long"),
        f"double regressors[{len(indices)}];",
        f"for (long i = {split - 1}; i >= 0; i--)",
        f"    state[i] = i < {inputs} ? x[i] : state[i - {inputs}];",
        f"for (int i = 0; i < {len(indices)}; i++) regressors[i] = state[indices[i]];",
        f"{name}_predict(regressors, y);",
        "if (isnan(y[0])) return; /* a missing input leaves the past outputs unchanged */",
        f"for (long i = {size - 1}; i >= {split}; i--)",
        f"    state[i] = i < {split + outputs} ? y[i - {split}] : state[i - {outputs}];",
    ]
    return [
        *_format_function(f"void {name}_reset(double *state, const double *x)", reset),
        *_format_function(f"void {name}_step(double *state, const double *x, double *y)", step),
    ]


def _format_function(signature: str, body: Iterable[str]) -> list[str]:
    """Write a function definition, after an empty line."""
    return ["", signature, "{", *(f"    {line}" for line in body), "}"]


def _format_array(name: str, values: ArrayLike, element_type: str = "double") -> list[str]:
    """Write a constant array of the flattened `values`, each represented exactly."""
    numbers = ", ".join(map(repr, np.ravel(values).tolist()))
    rows = textwrap.wrap(numbers, LINE_WIDTH - 8, break_on_hyphens=False)
    return [f"static const {element_type} {name}[] = {{", *(f"    {row}" for row in rows), "};"]
