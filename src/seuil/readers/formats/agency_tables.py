"""Formats that `agencies.toml` defines by their column names.

Each `[[format]]` has a `name` and `columns`, and these optional keys:

- `requires`, `title`: columns that must all be present, and text that the title must contain.
- `station`: columns that together identify a station. `status`: column of validation levels.
- `element`: in a long table, the column whose cells are matched against `columns`.
- `codes`: patterns of the `doubtful`, `missing` and `accumulated` codes in the flag columns.

Each entry of `columns`, in order of preference, has a `name` and a `kind`, and optionally a `unit`
(by default, that of the header), a `flag` column, an `addend` column, and the attributes
`zero_value` and `is_end_stamped` of `ColumnQuantity`.
"""

import re
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from seuil.common.text import format_cell, normalize_words
from seuil.readers.parsing.column_names import OTHER_KIND, ColumnQuantity, parse_column_name
from seuil.readers.parsing.date_parts import parse_integer
from seuil.readers.parsing.numbers import CellArray
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable

type FormatEntry = dict[str, Any]


@cache
def load_formats() -> list[FormatEntry]:
    """Read the definitions of `agencies.toml`, once for each process."""
    return tomllib.loads(Path(__file__).with_name("agencies.toml").read_text("utf-8"))["format"]


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a table in one of the formats of `agencies.toml` and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    for entry in () if table.is_self_describing else load_formats():
        has_title = "title" not in entry or any(entry["title"] in t for t in table.title_lines)
        if has_title and all(_find_column(table, n) is not None for n in entry.get("requires", ())):
            create_layout = _create_long_layout if "element" in entry else _create_wide_layout
            if layout := create_layout(table, entry):
                _set_key_columns(table, entry, layout)
                return layout
    return None


def _find_column(table: SourceTable, pattern: str | None) -> int | None:
    """Return the index of the first column whose normalised name matches `pattern`."""
    return next(
        (i for i, key in enumerate(table.keys) if pattern and re.fullmatch(pattern, key)), None
    )


def _create_quantity(table: SourceTable, entry: FormatEntry, rank: int) -> ColumnQuantity:
    """Create the quantity of the item `rank` of the `columns` of a format."""
    column, flag = entry["columns"][rank], _find_column(table, entry["columns"][rank].get("flag"))
    codes = {} if flag is None else {name: (flag, p) for name, p in entry["codes"].items()}
    return ColumnQuantity(
        column["kind"],
        column.get("unit"),
        "format",
        rank,
        flag_codes=codes.get("doubtful"),
        missing_codes=codes.get("missing"),
        accumulation_codes=codes.get("accumulated"),
        addend_column=_find_column(table, column.get("addend")),
        zero_value=column.get("zero_value"),
        is_end_stamped=column.get("is_end_stamped", False),
    )


def _create_wide_layout(table: SourceTable, entry: FormatEntry) -> TableLayout | None:
    """Return the layout of a table with one column per variable; None if it has none."""
    quantities = {}
    for rank, column in enumerate(entry["columns"]):
        if (index := _find_column(table, column["name"])) is not None:
            quantity = _create_quantity(table, entry, rank)
            if unit := parse_column_name(table.labels[index]).unit if not quantity.unit else None:
                quantity = replace(quantity, unit=unit, unit_source="header")
            quantities[table.names[index]] = quantity
    if not quantities:
        return None
    return create_format_layout(table, entry["name"], quantities, infer_others=True)


def _create_long_layout(table: SourceTable, entry: FormatEntry) -> TableLayout | None:
    """Return the layout of a table whose column "value" holds several quantities."""
    quantities = [_create_quantity(table, entry, rank) for rank in range(len(entry["columns"]))]

    def describe_element(cell: str) -> tuple[str, ColumnQuantity]:
        """Return the name and the quantity of an element, which may be written as a URL."""
        name = cell.rpartition("/")[2]
        for column, quantity in zip(entry["columns"], quantities, strict=True):
            if re.fullmatch(column["name"], normalize_words(name)):
                return name, quantity
        return name, ColumnQuantity(OTHER_KIND)

    layout = create_format_layout(table, entry["name"], {"value": quantities[0]}, exclusive=True)
    element = _find_column(table, entry["element"])
    assert element is not None
    layout.element_columns, layout.describe_element = [element], describe_element
    return layout


def _set_key_columns(table: SourceTable, entry: FormatEntry, layout: TableLayout) -> None:
    """Set the station and status columns of `layout`."""
    stations = [i for n in entry.get("station", ()) if (i := _find_column(table, n)) is not None]
    layout.station_columns = stations or layout.station_columns
    if len(stations) > 1:
        layout.label_stations = _join_station_keys
    if (status := _find_column(table, entry.get("status"))) is not None:
        layout.status_columns, layout.rank_status = [status], parse_integer


def _join_station_keys(*columns: CellArray) -> CellArray:
    """Label each row with its cells in several columns, such as "6840_20170"."""
    return np.array(["_".join(map(format_cell, row)) for row in zip(*columns, strict=True)], object)
