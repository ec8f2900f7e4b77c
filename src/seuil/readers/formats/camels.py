"""The CAMELS data sets of the United States, Great Britain and France."""

import re

from seuil.readers.parsing.column_names import create_format_quantity
from seuil.readers.tables.cell_grid import WHITESPACE, CellGrid
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable, create_grid_table
from seuil.readers.tables.text_grid import TextGrid

_FLOW_ROW_PATTERN = re.compile(
    r"\d{7,15} +(?:19|20)\d\d +\d\d? +\d\d? +-?[\d.,]+(?: +[AMP](?::\S+)?)?"
)
_FLOW_COLUMN_NAMES = ["gauge", "year", "month", "day", "streamflow_qc", "flag"]


def detect_table(grid: CellGrid) -> SourceTable | None:
    """Find a CAMELS-US table: flows have no header, and forcing mixes spaces and tabs.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file or sheet.

    Returns
    -------
    SourceTable or None
        None if the grid is in another format.
    """
    head = [" ".join(row) for row in grid.head[:12]]
    for i, line in enumerate(head):
        if _FLOW_ROW_PATTERN.fullmatch(line) and all(
            len(row) < 2 for row in grid.head[:i] if grid.separator != WHITESPACE
        ):
            if i == 0 or not re.search(r"(?i)\b(?:year|month|day)\b", head[i - 1]):
                return create_grid_table(_split_on_whitespace(grid), i, _FLOW_COLUMN_NAMES)
        elif re.match(r"(?i)year +mnth +day +hr ", line):
            return create_grid_table(_split_on_whitespace(grid), i + 1, line.split(), i)
    return None


def _split_on_whitespace(grid: CellGrid) -> CellGrid:
    """Return the grid with its lines split on any whitespace."""
    if grid.separator == WHITESPACE:
        return grid
    text = "\n".join(" ".join(row) for row in grid.read_rows())
    return TextGrid(grid.name, text.encode(errors="replace"), WHITESPACE)


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a CAMELS-US, CAMELS-GB or CAMELS-FR table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    if table.names == _FLOW_COLUMN_NAMES:
        flow = create_format_quantity("flow", "ft3/s", flag_codes=(5, ":e"))
        return create_format_layout(table, "CAMELS-US", {"streamflow_qc": flow})
    if table.has_columns("Mnth", "prcp(mm/day)"):
        return _create_us_forcing_layout(table)
    if table.find_columns("discharge_vol", "discharge_spec") or table.has_columns(
        "precipitation", "peti"
    ):
        quantities = {
            "precipitation": create_format_quantity("rain", "mm"),
            "precipitation_cehgear": create_format_quantity("rain", "mm", 1),
            "precipitation_haduk": create_format_quantity("rain", "mm", 2),
            "temperature": create_format_quantity("temp", "C"),
            "temperature_chess": create_format_quantity("temp", "C", 1),
            "temperature_haduk": create_format_quantity("temp", "C", 2),
            "pet": create_format_quantity("pet", "mm"),
            "peti": create_format_quantity("pet", "mm", 1),
            "pet_chess": create_format_quantity("pet", "mm", 2),
            "pet_hydrope": create_format_quantity("pet", "mm", 3),
            "discharge_vol": create_format_quantity("flow", "m3/s"),
            "discharge_spec": create_format_quantity("flow", "mm"),
        }
        return create_format_layout(table, "CAMELS-GB", quantities, infer_others=True)
    if table.has_columns("tsd_date"):
        flag_codes = table.find_code_column("tsd_val_q", "^12$")
        quantities = {
            "tsd_prec": create_format_quantity("rain", "mm"),
            "tsd_temp": create_format_quantity("temp", "C"),
            "tsd_temp_min": create_format_quantity("tmin", "C"),
            "tsd_temp_max": create_format_quantity("tmax", "C"),
            "tsd_pet_ou": create_format_quantity("pet", "mm"),
            "tsd_pet_pm": create_format_quantity("pet", "mm", 1),
            "tsd_pet_pe": create_format_quantity("pet", "mm", 2),
            "tsd_q_l": create_format_quantity("flow", "L/s", flag_codes=flag_codes),
            "tsd_q_mm": create_format_quantity("flow", "mm", flag_codes=flag_codes),
        }
        return create_format_layout(table, "CAMELS-FR", quantities)
    return None


def _create_us_forcing_layout(table: SourceTable) -> TableLayout:
    """Return the layout of a CAMELS-US forcing file, with its latitude and area."""
    quantities = {
        "prcp(mm/day)": create_format_quantity("rain", "mm/day"),
        "tmin(C)": create_format_quantity("tmin", "C"),
        "tmax(C)": create_format_quantity("tmax", "C"),
    }
    layout = create_format_layout(table, "CAMELS-US", quantities)
    # The three lines before the header give the latitude, the elevation and the area in m².
    lines = [line.replace(",", ".") for line in table.title_lines[-3:]]
    if len(lines) == 3 and all(
        re.fullmatch(r"-?\d{1,15}(\.\d*)?([eE]\+?\d\d?)?", n) for n in lines
    ):
        layout.latitude = float(lines[0])
        layout.area_km2 = float(lines[2]) / 1e6 if float(lines[2]) > 0 else None
    return layout
