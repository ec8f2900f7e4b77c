"""NASA POWER. Its header gives the units, and its monthly precipitation is a mean in mm per day."""

import re

from seuil.readers.parsing.column_names import OTHER_KIND, ColumnQuantity
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable
from seuil.records.units import split_units

_KINDS = {"T2M": "temp", "T2M_MIN": "tmin", "T2M_MAX": "tmax"}
_RAIN_NAMES = ("PRECTOTCORR", "PRECTOTCORR_SUM", "PRECTOT", "PRECTOT_SUM", "IMERG_PRECTOT")


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a NASA POWER table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    has_header = any("-BEGIN HEADER-" in line.upper() for line in table.title_lines)
    variable = table.find_column("variable") if table.is_crosstab else None
    names = table.names if variable is None else table.sample_column(variable)
    if not has_header and {*_RAIN_NAMES, "T2M_MAX", "T2M_MIN"}.isdisjoint(map(str.upper, names)):
        return None
    units = {
        match[1].upper(): stated_units[0]
        for line in table.title_lines
        if (match := re.fullmatch(r"(\w+) .*\(([^()]*)\)", line))
        and (stated_units := split_units(match[2])[0])
    }

    def describe_element(name: str) -> tuple[str, ColumnQuantity]:
        """Return the name and quantity of a POWER parameter."""
        key = name.upper()
        kind = "rain" if key in _RAIN_NAMES else _KINDS.get(key, OTHER_KIND)
        rank = _RAIN_NAMES.index(key) if kind == "rain" else 0
        if kind == "rain" and key.endswith("_SUM"):  # labelled mm/day, though it is a total
            return name, ColumnQuantity(kind, "mm", "format", rank)
        if key in units:
            return name, ColumnQuantity(kind, units[key], "title", rank)
        # Without the header, only hourly precipitation is ambiguous: it exists in mm/h and mm/day.
        default_unit = "C" if kind != "rain" else None if table.has_columns("HR") else "mm/day"
        return name, ColumnQuantity(kind, default_unit, "format", rank)

    if variable is None:
        return create_format_layout(table, "NASA POWER", dict(map(describe_element, names)))
    layout = create_format_layout(table, "NASA POWER", {"value": ColumnQuantity()}, exclusive=True)
    layout.element_columns, layout.describe_element = [variable], describe_element
    return layout
