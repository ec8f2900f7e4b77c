"""Export to equations that a person can read, and that Python can run."""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from seuil.networks.export.activations import ACTIVATION_EXPRESSIONS, list_activation_definitions
from seuil.networks.export.graph import (
    POTENTIALS,
    SCALED_INPUTS,
    DenseLayer,
    ExportGraph,
    GraphLayer,
    ProductLayer,
    RadialLayer,
)
from seuil.neurons.validation import validate_integer

MAX_TERM_COUNT = 200
"""Number of terms in one statement; Python cannot compile a sum of thousands."""
_RESERVED_NAMES = frozenset(
    {*ACTIVATION_EXPRESSIONS, *keyword.kwlist, "__debug__", "__builtins__"}
    | {"abs", "exp", "tanh", "min", "max", "sum", "label", "classes", "odds"}
)
_SIGNAL_NAME = re.compile(r"(n\d+_)?(h\d+|[uzrpy]|probability)(_\d+)?")


def format_formula(graph: ExportGraph, digits: int | None = None) -> str:
    """Write one assignment for each scaled input, neuron and output.

    Parameters
    ----------
    graph : ExportGraph
        Computation to export.
    digits : int, optional
        Number of significant digits; by default, as many as represent each number exactly.

    Returns
    -------
    str
        Statements that read one variable for each input, and set `y` or `label`.
    """
    writer = _FormulaWriter(graph, None if digits is None else validate_integer(digits, "digits"))
    variables = _choose_variable_names(graph.input_names)
    # A column name must not be on line 2, where Python reads "coding:" as the file's encoding.
    lines = [f"# {graph.title}. Inputs: {', '.join(variables)}.", "from math import exp, tanh"]
    pairs = zip(variables, graph.input_names, strict=True)
    lines += [f"# {variable} is {name!r}." for variable, name in pairs if variable != name]
    for name, expression in list_activation_definitions(graph).items():
        lines.append(f"def {name}(z): return {expression.replace('fm', 'm')}")
    lines.append("")
    scalings = zip(writer.list_names(SCALED_INPUTS), variables, *graph.input_scaling, strict=True)
    for name, variable, centre, scale in scalings:
        centred = writer.format_offset(variable, centre)
        scaled = (
            variable
            if (centre, scale) == (0, 1)
            else f"({centred}) / {writer.format_number(scale)}"
        )
        lines.append(f"{name} = {scaled}")
    for layer in graph.layers:
        lines += ["", *writer.iterate_layer_lines(layer)]
    return "\n".join([*lines, "", *writer.iterate_output_lines(), ""])


@dataclass(frozen=True)
class _FormulaWriter:
    """Formatter of the statements of one graph, at a given precision."""

    graph: ExportGraph
    digits: int | None

    def format_number(self, value: float) -> str:
        """Format `value` to `digits` significant digits."""
        return repr(float(value)) if self.digits is None else f"{value:.{self.digits}g}"

    def format_offset(self, variable: str, centre: float) -> str:
        """Format `variable` minus `centre`."""
        return f"{variable} {'+' if centre < 0 else '-'} {self.format_number(abs(centre))}"

    def list_names(self, signal: str) -> list[str]:
        """List the variable names of the elements of a signal."""
        return [f"{signal}_{index}" for index in range(self.graph.signal_sizes[signal])]

    def iterate_layer_lines(self, layer: GraphLayer) -> Iterator[str]:
        """Yield the statements that compute one layer."""
        inputs, names = self.list_names(SCALED_INPUTS), self.list_names(layer.name)
        match layer:
            case DenseLayer():
                sources = [name for source in layer.sources for name in self.list_names(source)]
                for name, row in zip(names, layer.matrix, strict=True):
                    yield from self.iterate_neuron_lines(name, row, sources, layer.activation)
            case RadialLayer():
                for name, centre, beta in zip(names, layer.centres, layer.betas, strict=True):
                    offsets = map(self.format_offset, inputs, centre, strict=True)
                    distance = _format_squared_norm(offsets, layer.norm)
                    yield f"{name} = exp(-{self.format_number(beta)} * {distance})"
            case ProductLayer():
                for name, term in zip(names, layer.terms, strict=True):
                    yield f"{name} = {' * '.join(inputs[index] for index in term)}"

    def iterate_neuron_lines(
        self, name: str, row: Iterable[float], sources: list[str], activation: str
    ) -> Iterator[str]:
        """Yield the statements of the neuron whose weights, then bias, are `row`."""
        *weights, bias = row
        terms = [
            f" {'-' if weight < 0 else '+'} {self.format_number(abs(weight))} * {source}"
            for weight, source in zip(weights, sources, strict=True)
            if weight
        ]
        total = self.format_number(bias)
        while len(terms) > MAX_TERM_COUNT:
            yield f"{name} = {total}{''.join(terms[:MAX_TERM_COUNT])}"
            total, terms = name, terms[MAX_TERM_COUNT:]
        total += "".join(terms)
        yield f"{name} = {total}" if activation == "identity" else f"{name} = {activation}({total})"

    def iterate_output_lines(self) -> Iterator[str]:
        """Yield the statements that convert the last layer to predictions."""
        graph, potentials = self.graph, self.list_names(POTENTIALS)
        if graph.output_kind == "values":
            for k, (centre, scale) in enumerate(zip(*graph.output_scaling, strict=True)):
                name = f"y_{k}" if len(potentials) > 1 else "y"
                yield from self.iterate_neuron_lines(
                    name, [scale, centre], [potentials[k]], "identity"
                )
            return
        labels = [c if isinstance(c, int | float) else str(c) for c in graph.classes.tolist()]
        yield f"classes = {labels!r}"
        if len(potentials) == 1:
            yield "label = classes[1] if z_0 >= 0 else classes[0]"
            if graph.output_kind == "probabilities":
                yield "probability = [sigmoid(-z_0), sigmoid(z_0)]"
            return
        yield f"z = [{', '.join(potentials)}]"
        yield "label = classes[z.index(max(z))]"
        if graph.output_kind == "probabilities":
            yield "odds = [exp(value - max(z)) for value in z]"
            yield "probability = [value / sum(odds) for value in odds]"


def _format_squared_norm(offsets: Iterable[str], norm: float) -> str:
    """Format the squared p-norm of order `norm` of the expressions `offsets`."""
    if norm == np.inf:
        return f"max(0, {', '.join(f'abs({offset})' for offset in offsets)}) ** 2"
    if norm == 2:
        return f"({' + '.join(f'({offset}) ** 2' for offset in offsets)})"
    return f"({' + '.join(f'abs({offset}) ** {norm!r}' for offset in offsets)}) ** {2 / norm!r}"


def _choose_variable_names(names: list[str]) -> list[str]:
    """Keep the names that are free identifiers, and replace the others with x and their index."""
    variables: list[str] = []
    names = [unicodedata.normalize("NFKC", name) for name in names]  # as Python's parser does
    for index, name in enumerate(names):
        is_reserved = name in _RESERVED_NAMES or name in variables
        if is_reserved or not name.isidentifier() or _SIGNAL_NAME.fullmatch(name):
            name = f"x{index}"
            while name in names:
                name += "_"
        variables.append(name)
    return variables
