"""The UK National River Flow Archive: rows of `group,key,value`, then values with no header."""

import re

from seuil.common.text import normalize_text
from seuil.readers.parsing.column_names import OTHER_KIND, ColumnQuantity
from seuil.readers.tables.cell_grid import CellGrid
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable, create_grid_table
from seuil.records.step import Step
from seuil.records.units import split_units

_KINDS = dict.fromkeys(("gdf", "gmf", "ndf", "nmf", "gdr", "gmr"), "flow")
_KINDS |= {"cdr": "rain", "cmr": "rain"}


def detect_table(grid: CellGrid) -> SourceTable | None:
    """Find the table that follows the metadata rows of an NRFA file.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file or sheet.

    Returns
    -------
    SourceTable or None
        None if the grid is in another format.
    """
    groups = [normalize_text(row[0]) if len(row) > 1 else "" for row in grid.head]
    if "datatype" not in groups or not {"file", "station", "data"} & set(groups):
        return None
    start = 1 + max(i for i, group in enumerate(groups) if group in ("datatype", "data"))
    id_rows = (row for row in grid.head if [*map(normalize_text, row[:2])] == ["datatype", "id"])
    data_type = next((row[2] for row in id_rows if row[2:]), "value")
    return create_grid_table(grid, start, ["date", data_type, "flag"])


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise an NRFA table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    metadata = {
        match[1].lower(): match[2]
        for line in table.title_lines
        if (match := re.fullmatch(r"(?i)datatype (\w+) (.+)", line))
    }
    if not metadata or len(table.names) != 3:
        return None
    code = normalize_text(metadata.get("id", ""))
    kind = _KINDS.get(code)
    if kind is None and not re.match("amax|pot|gauging|cdr-d", code):
        kind = {"flow": "flow", "rainfall": "rain"}.get(
            normalize_text(metadata.get("parameter", ""))
        )
    units = split_units(metadata.get("units", ""))[0]
    quantity = ColumnQuantity(
        kind or OTHER_KIND, units[0] if units else None, "title", flag_codes=(2, "^E$")
    )
    layout = create_format_layout(table, "NRFA", {table.names[1]: quantity})
    is_monthly = "month" in normalize_text(metadata.get("period", "")) or code[1:2] == "m"
    layout.step = Step.MONTHLY if is_monthly else Step.DAILY
    return layout
