"""Detection of the column separator of a text file, and splitting of its lines."""

import csv
import re
from collections.abc import Iterator

from seuil.readers.parsing.date_patterns import is_date
from seuil.readers.parsing.numbers import is_number
from seuil.readers.tables.cell_grid import WHITESPACE, TextRow

TOKEN_PATTERN = re.compile(r'"([^"]*)"|(\S+)')  # one cell of a whitespace-separated line


def split_lines(lines: Iterator[str], separator: str) -> Iterator[tuple[TextRow, int]]:
    """Split lines of text into rows of cells. A quoted cell may span several lines.

    Parameters
    ----------
    lines : iterator of str
        Lines, with their line feeds.
    separator : str
        One character, or `WHITESPACE`.

    Yields
    ------
    row : list of str
        Cells, without quotation marks.
    line_count : int
        Number of lines consumed so far.
    """
    if separator == WHITESPACE:
        for line_count, line in enumerate(lines, 1):
            yield [quoted or plain for quoted, plain in TOKEN_PATTERN.findall(line)], line_count
        return
    # An unbalanced quotation mark in a comment must not open a cell.
    lines = (line.replace('"', "") if line.startswith("# ") else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield [cell.strip() for cell in row], reader.line_num


def is_data_line(cells: TextRow) -> bool:
    """Check whether a split line looks like a data row.

    Parameters
    ----------
    cells : list of str
        Cells, possibly with quotation marks. Only the first 40 are examined.

    Returns
    -------
    bool
        True if there are several cells, with a date or at least two numbers.
    """
    cells = [cell.strip(' "\r\n') for cell in cells[:40]]
    return len(cells) > 1 and (sum(map(is_number, cells)) > 1 or any(map(is_date, cells)))


def detect_separator(lines: list[str]) -> str:
    """Detect the separator that splits the most lines into dates and numbers.

    Parameters
    ----------
    lines : list of str
        First lines of the file. An initial "sep=;" line overrides the detection.

    Returns
    -------
    str
        Tab, ";", "|", "," or `WHITESPACE`.
    """
    if lines and (declaration := re.fullmatch(r'"?sep=([,;|\t])"?\s*', lines[0])):
        return declaration[1]
    lines = [line for line in lines if line.strip() and not line.lstrip('" ').startswith("#")]
    lines = lines[:30] + lines[30:][-30:]
    # A comma inside quotation marks is not a separator.
    masked = [re.sub(r'"[^"]*"', lambda match: match[0].replace(",", "."), line) for line in lines]
    counts = {s: sum(is_data_line(line.split(s)) for line in masked if s in line) for s in "\t;|,"}
    best = max(counts, key=counts.__getitem__)
    space_count = sum(is_data_line(t.split()) and not re.search("[;|]|, ", t) for t in lines)
    headers = [line for line in lines if re.search("[A-Za-z]{3}", line) and len(line.split()) > 2]
    if best == "\t" and headers and not any("\t" in line for line in headers) and space_count:
        return WHITESPACE
    if counts[best] and (best != "," or 2 * counts[best] >= space_count):
        return best
    best = max(counts, key=lambda separator: sum(separator in line for line in lines))
    # A table with few numbers, such as a list of catchments, has its separator on every line.
    if space_count and 2 * space_count >= len(lines) - 8 and not all(best in t for t in lines):
        return WHITESPACE
    return best
