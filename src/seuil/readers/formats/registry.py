"""The registry of agency formats.

Each format has a layout detector, which recognises a table and describes its columns. A format
whose files have no usable header also has a table detector. The first match is used.
"""

from seuil.readers.formats import (
    airgr,
    camels,
    caravan,
    ghcn,
    grdc,
    hubeau,
    hydroportail,
    meteofrance,
    nrfa,
    power,
    usgs,
)
from seuil.readers.log import ReadLog
from seuil.readers.options import ReadOptions
from seuil.readers.tables.cell_grid import CellGrid
from seuil.readers.tables.layout import TableLayout, infer_layout
from seuil.readers.tables.source_table import SourceTable

TABLE_DETECTORS = (nrfa.detect_table, camels.detect_table, ghcn.detect_table)
LAYOUT_DETECTORS = tuple(
    module.detect_layout
    for module in (
        hubeau,
        hydroportail,
        meteofrance,
        usgs,
        grdc,
        nrfa,
        camels,
        caravan,
        power,
        ghcn,
        airgr,
    )
)


def detect_format_tables(grid: CellGrid, options: ReadOptions, log: ReadLog) -> list[SourceTable]:
    """Find the tables of a file in a format that generic table detection cannot read.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file or sheet.
    options, log
        Options and log of the current call of `read`.

    Returns
    -------
    list of SourceTable
        Empty if the grid is in none of those formats.
    """
    if tables := usgs.split_sites(grid, options, log):
        return tables
    return next(([table] for detect_table in TABLE_DETECTORS if (table := detect_table(grid))), [])


def detect_layout(table: SourceTable) -> TableLayout:
    """Determine the roles of the columns of a table.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout
        Layout of the first format that matches, or else one inferred from the column names.
    """
    return next(
        filter(None, (detector(table) for detector in LAYOUT_DETECTORS)), None
    ) or infer_layout(table)
