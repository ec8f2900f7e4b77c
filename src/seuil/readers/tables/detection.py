"""Detection of the header and the first data row of a time-series table."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile

from seuil.common.text import normalize_words
from seuil.readers.parsing.column_names import (
    OTHER_KIND,
    STATION_PATTERN,
    VALUE_PATTERN,
    get_time_role,
    parse_column_name,
)
from seuil.readers.parsing.date_patterns import is_date
from seuil.readers.parsing.numbers import is_number
from seuil.readers.tables.cell_grid import WHITESPACE, CellGrid, TextRow
from seuil.readers.tables.source_table import SourceTable, create_grid_table


def detect_table(grid: CellGrid, date_names: Sequence[str] = ()) -> SourceTable | None:
    """Detect the table that has one row per date in a grid.

    Each row that is closely followed by data is a candidate header. The best candidate has the
    width of the data, a date column and the most recognised names, and is not a comment.

    Parameters
    ----------
    grid : CellGrid
        Cells of a sheet or a text file.
    date_names : sequence of str
        Further names of date columns, after `normalize_words`.

    Returns
    -------
    SourceTable or None
        Table, whose columns are named "column 1", "column 2", ... if it has no header; None if
        the grid has neither a header nor dates.
    """
    rows = [_clean_header_cells(row, grid.separator) for row in grid.head]
    non_empty = [r for r, row in enumerate(rows) if row]
    data_rows = {r for r in non_empty if _is_data_row(grid.head[r])}
    candidates = []
    for position, r in enumerate(non_empty, 1):
        if len(rows[r]) < 2 or (r in data_rows and not _is_numeric_header(rows[r])):
            continue
        following = non_empty[position : position + 29]
        if (start_row := next((n for n in following[:5] if n in data_rows), None)) is None:
            continue
        widths = Counter(len(grid.head[n]) for n in following if n in data_rows)
        data_width = widths.most_common(1)[0][0]
        has_width = grid.separator != WHITESPACE or abs(len(rows[r]) - data_width) <= 1
        names_date = any(get_time_role(c) or normalize_words(c) in date_names for c in rows[r])
        known_count = sum(map(_is_known_name, rows[r]))
        if names_date or known_count or _contains_date(grid.head[start_row]):
            score = has_width, names_date, known_count, not grid.head[r][0].startswith("#")
            candidates.append((score, r, start_row))
    first_dated = _find_first_dated_row(grid.head, non_empty)
    if candidates:
        (_, names_date, _, _), header_row, start_row = max(candidates, key=lambda c: c[0])
        if first_dated is None or first_dated >= header_row:
            return _create_table_with_header(grid, rows, header_row, start_row)
        if names_date:  # the header is repeated, or a second table follows
            earlier = [
                r for r in non_empty if r < first_dated and rows[r][1:] and r not in data_rows
            ]
            if earlier:
                header_row, start_row = earlier[-1], first_dated
            return _create_table_with_header(grid, rows, header_row, start_row)
    if first_dated is None:  # the grid may end with a header that has no data
        headers = [r for r in non_empty[-2:] if rows[r][1:] and any(map(get_time_role, rows[r]))]
        return create_grid_table(grid, len(rows), rows[headers[0]]) if headers else None
    width = max(len(grid.head[r]) for r in data_rows if r >= first_dated)
    return create_grid_table(grid, first_dated, [f"column {i + 1}" for i in range(width)])


def _create_table_with_header(
    grid: CellGrid, rows: list[TextRow], header_row: int, start_row: int
) -> SourceTable:
    """Create a table whose labels combine the header with the rows just above and below it."""
    names, first_cells = list(rows[header_row]), grid.head[start_row]
    is_whitespace = grid.separator == WHITESPACE
    subheaders = [
        row
        for row in rows[header_row + 1 : start_row]
        # Skip horizontal rules, and the column formats of USGS RDB files ("5s", "20d").
        if len(row) > 1 and not all(re.fullmatch(r"\d*[sdn]|[-=:_ ]*", cell) for cell in row)
    ]
    if is_whitespace:  # a row of units has no cells under the date columns, so pad it on the left
        padding = ["" for _ in takewhile(lambda name: get_time_role(name) or name == "mm", names)]
        subheaders = [row if len(row) >= len(names) else padding + row for row in subheaders]
        subheaders = [row for row in subheaders if len(row) >= len(names)]
    if len(first_cells) == len(names) + 1:
        if is_whitespace and (times := [i for i, cell in enumerate(first_cells) if ":" in cell]):
            names.insert(times[0], "time")
        elif first_cells[0].isdigit() and is_date(first_cells[1]) and get_time_role(names[0]):
            names.insert(0, "")  # R writes row numbers in a column that has no name
    names += [""] * (max(map(len, subheaders), default=0) - len(names))
    labels = []
    for i, merged_name in enumerate(_fill_merged_cells(names)):
        details = [row[i] for row in subheaders if i < len(row) and normalize_words(row[i])]
        labels.append(" ".join([merged_name, *details]).strip() if details else names[i])
    names = [name or label for name, label in zip(names, labels, strict=True)]
    table = create_grid_table(grid, start_row, names, header_row)
    table.labels = labels
    above = rows[header_row - 1] if header_row else []
    if len(above) > 1 and not is_whitespace and not grid.head[header_row - 1][0].startswith("#"):
        table.group_labels = _fill_merged_cells(above + [""] * (len(names) - len(above)))
    return table


def _clean_header_cells(row: TextRow, separator: str) -> TextRow:
    """Remove the comment sign of a row, and rejoin units that whitespace split from their names."""
    if row and row[0].startswith("#"):
        keeps_first_cell = row[0].strip("#") or separator != WHITESPACE
        row = [row[0].lstrip("# "), *row[1:]] if keeps_first_cell else row[1:]
    if separator != WHITESPACE:
        return row
    joined: TextRow = []
    for cell in row:
        if joined and (cell[:1] in "([" or joined[-1].count("(") > joined[-1].count(")")):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined


def _fill_merged_cells(cells: TextRow) -> TextRow:
    """Repeat each cell over the empty cells to its right."""
    return list(accumulate(cells, lambda previous, cell: cell or previous, initial=""))[1:]


def _contains_date(row: TextRow) -> bool:
    """Check whether one of the first 60 cells is a date."""
    return any(map(is_date, row[:60]))


def _is_data_row(row: TextRow) -> bool:
    """Check whether a non-empty row has a number or a date and is not a comment."""
    if row[0].startswith("#") and not re.match("#[A-Z/]+[0!?]*$", row[0]):  # "#N/A" is a value
        return False
    return any(map(is_number, row[:60])) or _contains_date(row)


def _is_numeric_header(row: TextRow) -> bool:
    """Check whether a row that has numbers is a header in which they identify gauges."""
    dates = [i for i, cell in enumerate(row[:4]) if get_time_role(cell) in ("date", "day", "month")]
    return bool(dates) and not _contains_date(row[: dates[0] + 2]) and not is_number(row[0])


def _is_known_name(name: str) -> bool:
    """Check whether a column name denotes a model variable, a value or a station."""
    key = normalize_words(name)
    is_variable = parse_column_name(name).kind not in (None, OTHER_KIND)
    return is_variable or bool(VALUE_PATTERN.match(key) or STATION_PATTERN.match(key))


def _find_first_dated_row(rows: list[TextRow], non_empty: list[int]) -> int | None:
    """Find the first of three successive rows (fewer at the end) that start with a date."""
    starts_with_date = [is_date(rows[r][0]) for r in non_empty]
    for i, r in enumerate(non_empty):
        if all(starts_with_date[i : i + 3]) and any(len(rows[n]) > 1 for n in non_empty[i:]):
            return r
    return None
