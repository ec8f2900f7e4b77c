"""NOAA's GHCN-Daily, in which the same column names are used for inches, mm and tenths of mm."""

import re
from dataclasses import replace

import pandas as pd

from seuil.readers.parsing.column_names import OTHER_KIND, ColumnQuantity, create_format_quantity
from seuil.readers.tables.cell_grid import CellGrid
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable, create_frame_table, create_grid_table
from seuil.readers.tables.text_grid import TextGrid
from seuil.records.step import Step

_KINDS = {"PRCP": "rain", "TAVG": "temp", "TMIN": "tmin", "TMAX": "tmax"}
_LONG_HEADER = ["ID", "DATE", "ELEMENT", "DATA_VALUE", "M_FLAG", "Q_FLAG", "S_FLAG", "OBS_TIME"]
_ARCHIVE_KEYS = ["station", "date", "latitude", "longitude", "elevation"]
_PRESUMED_ZERO_PATTERN = "^P"  # flag of a missing value that is written as zero
_STATION_PATTERN = "[A-Z]{2}[0-9A-Z]{9}"


def detect_table(grid: CellGrid) -> SourceTable | None:
    """Find a GHCN-Daily table in a CSV file without a header or a fixed-width `.dly` file.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file or sheet.

    Returns
    -------
    SourceTable or None
        None if the grid is in another format.
    """
    for i, row in enumerate(grid.head[:12]):
        if re.fullmatch(
            rf"{_STATION_PATTERN} [\d/.-]{{8,10}} [A-Z0-9]{{4}}", " ".join(row[:3]).upper()
        ):
            return create_grid_table(grid, i, _LONG_HEADER)
        if any(cell.upper() == "DATE" for cell in row):
            break
    if isinstance(grid, TextGrid) and re.match(
        rf"{_STATION_PATTERN}\d{{6}}[A-Z0-9]{{4}}[ \d-]{{5}}", grid.head_lines[0]
    ):
        rows = [
            (line[:11], f"{line[11:17]}{day:02}", line[17:21], cell[:5], cell[5:6], cell[6:7])
            for line in grid.data.decode().splitlines()
            if line[17:21] in _KINDS
            for day, cell in enumerate((line[i : i + 7] for i in range(21, 269, 8)), 1)
        ]
        return create_frame_table(grid.file, pd.DataFrame(rows, columns=_LONG_HEADER[:6]))
    return None


def _create_tenths_quantity(element: str) -> ColumnQuantity:
    """Return the quantity of a GHCN element, in tenths of mm or of °C."""
    kind = _KINDS.get(element.upper(), OTHER_KIND)
    return create_format_quantity(kind, "0.1mm" if kind == "rain" else "0.1C")


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a GHCN-Daily table, long or wide, and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    if table.has_columns("ID", "ELEMENT", "DATA_VALUE"):
        value = ColumnQuantity(
            flag_codes=table.find_code_column("Q_FLAG", r"\w"),
            missing_codes=table.find_code_column("M_FLAG", _PRESUMED_ZERO_PATTERN),
        )
        layout = create_format_layout(table, "GHCN-Daily", {"DATA_VALUE": value}, exclusive=True)
        layout.station_columns = table.find_columns("ID")
        layout.element_columns = table.find_columns("ELEMENT")
        layout.describe_element = lambda name: (name.upper(), _create_tenths_quantity(name))
        layout.step = Step.DAILY
        return layout
    columns = {name: i for name in _KINDS if (i := table.find_column(name)) is not None}
    station = table.get_first_cell("STATION").removeprefix("GHCND:")
    if not (
        columns and table.has_columns("DATE") and re.fullmatch(_STATION_PATTERN, station.upper())
    ):
        return None
    cells = {name: table.sample_column(i) for name, i in columns.items()}
    is_integer = all(re.fullmatch(r"-?\d+", cell) for sample in cells.values() for cell in sample)
    # Only NCEI's archive puts the position before the name, and it is in tenths.
    is_archive = is_integer and table.keys[:5] == _ARCHIVE_KEYS
    temperatures = [cell for name in ("TMIN", "TMAX", "TAVG") for cell in cells.get(name, ())]
    has_us_units = any(re.search(r"[.,]\d\d", cell) for cell in cells.get("PRCP", ())) or (
        bool(temperatures) and all(re.fullmatch(r"-?\d+", cell) for cell in temperatures)
    )
    quantities = {}
    for name in columns:
        quantity = _create_tenths_quantity(name)
        if not is_archive:
            default_unit = {"rain": ("mm", "in")}.get(_KINDS[name], ("C", "F"))[has_us_units]
            suggested_unit = quantity.unit if is_integer and cells.get("PRCP") else default_unit
            quantity = ColumnQuantity(quantity.kind, suggested_unit=suggested_unit)
        flag_codes = table.find_code_column(f"{name}_ATTRIBUTES", r"^[^,]*,\w")
        missing_codes = table.find_code_column(f"{name}_ATTRIBUTES", _PRESUMED_ZERO_PATTERN)
        quantities[name] = replace(quantity, flag_codes=flag_codes, missing_codes=missing_codes)
    layout = create_format_layout(table, "GHCN-Daily", quantities)
    layout.station_columns = table.find_columns("STATION", "NAME", "STATION_NAME")[:2]
    layout.step = None if len(table.get_first_cell("DATE")) == 7 else Step.DAILY
    return layout
