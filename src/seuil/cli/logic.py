"""The command `seuil logic`."""

from pathlib import Path
from typing import Annotated

import typer

from seuil.cli.parameters import ForceOption, LanguageOption
lazy from seuil.workflows.logic import run_logic_workflow


def run_logic_command(
    expression: Annotated[
        str,
        typer.Argument(
            help='An expression in quotes, such as "a & (b | ~c)", or a truth table such as 0110.'
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Also write the circuit: .svg, .json, .v (Verilog), .blif.")
    ] = None,
    force: ForceOption = False,
    time_limit: Annotated[float, typer.Option(help="Seconds to search for smaller weights.")] = 10,
    lang: LanguageOption = "en",
) -> None:
    """Find a Boolean function's neuron or circuit.

    If no single threshold neuron computes the function, also print a proof.
    """
    report = run_logic_workflow(
        expression, time_limit=time_limit, output_path=out, overwrite=force, lang=lang
    )
    print(report)
