"""Terminal report on a Boolean function: its truth table, and its neuron or proof and circuit."""

import textwrap
from collections import Counter

from seuil.common.messages import translate_message
from seuil.logic import Circuit, Function, NotThreshold, ThresholdNeuron
from seuil.logic.bit_arrays import decode_row
from seuil.logic.circuit import format_weighted_sum

MAX_PRINTED_ROWS = 64
MAX_PRINTED_CONNECTIONS = 1000
LINE_WIDTH = 80


def format_logic_report(
    function: Function, result: ThresholdNeuron | NotThreshold, circuit: Circuit, lang: str = "en"
) -> str:
    """Format the truth table of a function, followed by its neuron or by a proof and a circuit.

    Parameters
    ----------
    function : Function
        Function to describe.
    result : ThresholdNeuron or NotThreshold
        Return value of `realize` for `function`.
    circuit : Circuit
        Circuit with one output that computes `function`.
    lang : {"en", "fr"}, default "en"
        Language of the text.

    Returns
    -------
    str
        Plain text for the terminal.
    """

    def format_paragraph(key: str, **values: int) -> str:
        """Translate a message and wrap it to the line width."""
        return textwrap.fill(translate_message(key, lang, **values), LINE_WIDTH)

    sections = [_format_truth_table(function, circuit, lang)]
    if isinstance(result, ThresholdNeuron):
        key = "logic.weights_minimal" if result.minimal else "logic.minimality_unproven"
        sections += [
            format_paragraph("logic.neuron_found"),
            f"  {format_weighted_sum(result.weights, function.inputs)} >= {result.threshold}",
            translate_message(key, lang, total=sum(map(abs, result.weights))),
        ]
    else:
        is_printable = circuit.connection_count <= MAX_PRINTED_CONNECTIONS
        key = "logic.circuit_found" if is_printable else "logic.circuit_too_large"
        sections += [
            format_paragraph("logic.not_threshold", count=len(result.true_points)),
            _format_proof_table(function, result, lang),
            format_paragraph("logic.contradiction", count=len(result.true_points)),
            format_paragraph(key, count=len(circuit.neurons)),
        ]
        sections += [textwrap.indent(str(circuit), "  ")] if is_printable else []
    return "\n\n".join(sections)


def _format_truth_table(function: Function, circuit: Circuit, lang: str) -> str:
    """Format the first rows of the truth table, under the name of the circuit's output."""
    n = len(function.inputs)
    rows = [[*function.inputs, "|", circuit.signal_names[next(iter(circuit.outputs.values()))]]]
    for row in range(min(1 << n, MAX_PRINTED_ROWS)):
        value = function(bits := decode_row(row, n))
        rows.append([*map(str, bits), "|", "-" if value is None else str(value)])
    if (omitted_count := (1 << n) - MAX_PRINTED_ROWS) <= 0:
        return _align_columns(rows)
    footer = translate_message("logic.omitted_rows", lang, count=omitted_count)
    return f"{_align_columns(rows)}\n  {footer}"


def _format_proof_table(function: Function, proof: NotThreshold, lang: str) -> str:
    """Format the true and the false points of a proof, each group with its column sums."""
    rows = [["", *function.inputs, ""]]
    for key, points in (("logic.true", proof.true_points), ("logic.false", proof.false_points)):
        label = translate_message(key, lang)
        for bits, count in Counter(points).items():
            rows.append([label, *map(str, bits), f"x {count}" if count > 1 else ""])
        sums = (str(sum(column)) for column in zip(*points, strict=True))
        rows += [[translate_message("logic.sum", lang), *sums, ""], [""] * len(rows[0])]
    return _align_columns(rows[:-1])


def _align_columns(rows: list[list[str]]) -> str:
    """Join cells into indented lines with right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (" ".join(map(str.rjust, row, widths, strict=True)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)
