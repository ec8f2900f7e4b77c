"""ZRXP, the exchange format of WISKI: blocks of `#KEYvalue|*|` lines, each followed by values."""

import re

import pandas as pd

from seuil.readers.parsing.times import parse_header_offset
from seuil.readers.tables.cell_grid import CellGrid
from seuil.readers.tables.source_table import SourceTable, create_frame_table
from seuil.readers.tables.text_grid import TextGrid

_FIELD_PATTERN = re.compile(
    r"(?:^#|\|\*\||;\*;) *(SANR|CNAME|CNR|CUNIT|TSNAME|TZ|RINVAL|LAYOUT)(.*?)(?=\|\*\||;\*;|$)"
)
_PARAMETER_NAMES = frozendict(
    Q="discharge", N="precipitation", P="precipitation", LT="air temperature", TA="air temperature"
)
_DEFAULT_MISSING_VALUE = "-777"


def detect_table(grid: CellGrid) -> SourceTable | None:
    """Convert the blocks of a ZRXP file to one long table.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file or sheet.

    Returns
    -------
    SourceTable or None
        None if the grid is in another format.
    """
    if not isinstance(grid, TextGrid) or not any(
        re.match(r"#[A-Z]{2}.*(?:\|\*\||;\*;)", line) for line in grid.head_lines[:30]
    ):
        return None
    rows: list[tuple[str, ...]] = []
    fields: dict[str, str] = {}
    block_lines: list[list[str]] = []
    for line in [*grid.data.decode().splitlines(), "#"]:
        if line.startswith("#"):
            if block_lines:
                rows += _convert_block(fields, block_lines)
                fields, block_lines = {}, []
            fields |= dict(_FIELD_PATTERN.findall(line.rstrip()))
        elif cells := line.split():
            block_lines.append(cells)
    names = ["station", "variable", "unit", "date", "value"]
    return create_frame_table(grid.file, pd.DataFrame(rows, columns=names))


def _convert_block(fields: dict[str, str], lines: list[list[str]]) -> list[tuple[str, ...]]:
    """Return the station, variable, unit, ISO timestamp and value of each line of a block."""
    layout = re.findall(r"\w+", fields.get("LAYOUT", "").lower())
    value_index = layout.index("value") if "value" in layout else 1
    code = fields.get("CNAME") or fields.get("CNR", "")
    extreme = re.findall(r"(?i)\bm(?:ax|in)\b(?<!\d min)", fields.get("TSNAME", ""))
    variable = " ".join([_PARAMETER_NAMES.get(code, code), *extreme])
    keys = fields.get("SANR", ""), variable, fields.get("CUNIT", "")
    zone = ""
    if (offset := parse_header_offset(fields.get("TZ", ""))) is not None:
        zone = f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}:{abs(offset) // 60 % 60:02}"
    missing_value = fields.get("RINVAL", _DEFAULT_MISSING_VALUE).removesuffix(".0")
    rows: list[tuple[str, ...]] = []
    for cells in lines:
        stamp, value = cells[0].ljust(14, "0"), "".join(cells[value_index : value_index + 1])
        is_missing = re.sub(r"\.0*$", "", value) == missing_value
        date = f"{stamp[:8]}T{stamp[8:10]}:{stamp[10:12]}:{stamp[12:]}{zone}"
        rows.append((*keys, date, "" if is_missing else value))
    return rows
