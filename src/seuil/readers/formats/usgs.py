"""USGS formats: the RDB files of NWIS, and the long table of Water Data."""

import re
from dataclasses import replace

from seuil.readers.log import ReadLog
from seuil.readers.options import ReadOptions
from seuil.readers.parsing.column_names import OTHER_KIND, ColumnQuantity, create_format_quantity
from seuil.readers.tables.cell_grid import CellGrid
from seuil.readers.tables.detection import detect_table
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable
from seuil.readers.tables.stations import select_stations
from seuil.readers.tables.text_grid import TextGrid
from seuil.records.step import Step
from seuil.records.units import split_units

# By parameter and statistic code; 11 is instantaneous. Parameter 00010 is water temperature.
_QUANTITIES = {
    (60, 3): create_format_quantity("flow", "ft3/s"),
    (60, 11): create_format_quantity("flow", "ft3/s", 1),
    (30208, 3): create_format_quantity("flow", "m3/s", 2),
    (45, 6): create_format_quantity("rain", "in"),
    (45, 11): create_format_quantity("rain", "in", 1),
    (20, 3): create_format_quantity("temp", "C"),
    (20, 11): create_format_quantity("temp", "C", 1),
    (20, 1): create_format_quantity("tmax", "C"),
    (20, 2): create_format_quantity("tmin", "C"),
    (21, 3): create_format_quantity("temp", "F", 2),
}
_DAILY_NAME_PATTERN = re.compile(r"(?:^| )(\d{5}) (000(?:0\d|11))$")
_INSTANTANEOUS_NAME_PATTERN = re.compile(r"(?:^| )(\d{5})()$")
_HEADER_PATTERN = re.compile(rb'(?im)^"?agency_cd\b')


def split_sites(grid: CellGrid, options: ReadOptions, log: ReadLog) -> list[SourceTable]:
    """Split an RDB file that repeats the header, with different columns, for each site.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file.
    options, log
        Options and log of the current call of `read`.

    Returns
    -------
    list of SourceTable
        Tables of the selected sites; empty unless the grid is such a file.
    """
    if not isinstance(grid, TextGrid) or not _HEADER_PATTERN.search(grid.data, 0, 200_000):
        return []
    starts = [match.start() for match in _HEADER_PATTERN.finditer(grid.data)]
    if len(starts) < 2:
        return []
    tables, line = [], grid.data.count(b"\n", 0, starts[0])
    for start, end in zip(starts, [*starts[1:], len(grid.data)], strict=True):
        block = grid.data[start:end]
        if table := detect_table(TextGrid(grid.file, block, grid.separator, line)):
            tables.append(table)
        line += block.count(b"\n")
    names = {table.get_first_cell("site_no"): "" for table in tables}
    sites = select_stations(grid.name, names, options, log) if tables else []
    return [table for table in tables if table.get_first_cell("site_no") in sites]


def _get_quantity(parameter: str, statistic: str) -> ColumnQuantity:
    """Return the quantity of a USGS parameter code and statistic code."""
    if not re.fullmatch(r"\d{1,5} \d{0,5}", f"{parameter} {statistic}"):
        return ColumnQuantity(OTHER_KIND)
    other = ColumnQuantity(OTHER_KIND, "ft3/s" if int(parameter) == 60 else None, "format")
    return _QUANTITIES.get((int(parameter), int(statistic or 11)), other)


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a USGS RDB or Water Data table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    if table.has_columns("agency_cd") or table.has_columns("site_no", "datetime"):
        return _create_rdb_layout(table)
    if table.has_columns("time", "value") and table.find_columns(
        "monitoring_location_id", "parameter_code"
    ):
        return _create_water_data_layout(table)
    return None


def _create_rdb_layout(table: SourceTable) -> TableLayout:
    """Return the layout of an NWIS RDB table."""
    # Monthly statistics have the parameter in a column.
    parameter = table.get_first_cell("parameter_cd")
    default = ColumnQuantity("flow", suggested_unit="ft3/s")
    quantities = {"mean_va": _get_quantity(parameter, "3") if parameter else default}
    for name, key in zip(table.names, table.keys, strict=True):
        daily_match = _DAILY_NAME_PATTERN.search(re.sub(" mean$", " 00003", key))
        if match := daily_match or _INSTANTANEOUS_NAME_PATTERN.search(key):
            flag_codes = table.find_code_column(f"{name}_cd", "[Pe]")
            quantities[name] = replace(_get_quantity(*match.groups()), flag_codes=flag_codes)
    layout = create_format_layout(table, "USGS RDB", quantities, infer_others=len(quantities) == 1)
    layout.step = Step.DAILY if any(name.endswith("_00003") for name in quantities) else None
    return layout


def _create_water_data_layout(table: SourceTable) -> TableLayout:
    """Return the layout of a Water Data long table."""
    status = table.find_column("approval_status", "approvals_status")
    flag_codes = None if status is None else (status, "(?i)prov")
    values = {"value": ColumnQuantity("flow", suggested_unit="ft3/s", flag_codes=flag_codes)}
    layout = create_format_layout(table, "USGS Water Data", values, exclusive=True)
    element_names = ("parameter_code", "statistic_id", "unit_of_measure", "time_series_id")
    layout.element_columns = table.find_columns(*element_names)

    def describe_element(*cells: str) -> tuple[str, ColumnQuantity]:
        """Return the name and quantity of a row from its cells in `element_names`."""
        row = dict(
            zip([name for name in element_names if table.has_columns(name)], cells, strict=True)
        )
        parameter, statistic, unit, series = (row.get(name, "") for name in element_names)
        units = split_units(unit)[0]
        quantity = ColumnQuantity(OTHER_KIND if unit else None)
        if parameter or units == ("ft3/s",):  # without a parameter, the unit identifies a flow
            quantity = _get_quantity(parameter or "60", statistic)
        if units:
            quantity = replace(quantity, unit=units[0], unit_source="cells")
        codes = [code.zfill(5) for code in (parameter, statistic) if code]
        return "_".join(filter(None, [series[:8], *codes])) or "value", quantity

    layout.describe_element = describe_element
    layout.station_columns = table.find_columns("monitoring_location_id")
    if table.has_columns("x", "y") and re.fullmatch(r"-?\d\d?[.,]\d+", table.get_first_cell("y")):
        layout.latitude_column = table.find_column("y")
    if status is not None:
        layout.status_columns = [status]
        layout.rank_status = lambda text: text.lower().startswith("approved")
    layout.page_sizes = () if table.separator == "" else (1000, 10000, 50000)
    return layout
