"""Exports of airGR's `BasinObs`, in which a column `Q` next to `Qmm` is in L/s."""

from seuil.readers.parsing.column_names import create_format_quantity
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise an airGR export and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    if not (
        table.has_columns("DatesR")
        or table.has_columns("P", "E", "Qmm")
        or table.has_columns("P", "E", "Qls")
    ):
        return None
    quantities = {
        "P": create_format_quantity("rain", "mm"),
        "T": create_format_quantity("temp", "C"),
        "E": create_format_quantity("pet", "mm"),
        "Qls": create_format_quantity("flow", "L/s"),
        "Qmm": create_format_quantity("flow", "mm"),
    }
    if table.has_columns("Qmm") and not table.has_columns("Qls"):
        quantities["Q"] = create_format_quantity("flow", "L/s")
    return create_format_layout(table, "airGR", quantities, infer_others=True)
