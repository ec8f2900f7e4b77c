"""Austria's eHYD: rows of `key: ;value`, then the row `Werte:` and values with no header."""

from seuil.readers.tables.cell_grid import CellGrid
from seuil.readers.tables.source_table import SourceTable, create_grid_table


def detect_table(grid: CellGrid) -> SourceTable | None:
    """Find the table that follows the metadata of an eHYD file.

    Parameters
    ----------
    grid : CellGrid
        Cells of a file or sheet.

    Returns
    -------
    SourceTable or None
        None if the grid is in another format.
    """
    if ["Werte:"] not in grid.head:
        return None
    start = grid.head.index(["Werte:"]) + 1
    metadata = {row[0]: row[1] for row in grid.head[:start] if len(row) > 1}
    # The series is described as in "(2001073,Abfluss,I,Mit,T,1)": parameter, type and statistic.
    words = metadata.get("Exportzeitreihe:", "").strip("()").split(",")
    words = [word for word in words if len(word) > 2 and not word.isdigit()]
    name = f"{' '.join(words[:2]) or 'Wert'} {metadata.get('Einheit:', '')}"
    return create_grid_table(grid, start, ["Datum", name.strip()])
