"""Detection of the axes of a crosstab: its header of months, days or years, and its row labels."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from seuil.common.errors import InputError
from seuil.common.text import normalize_text, normalize_words
from seuil.readers.parsing.column_names import (
    ELEMENT_PATTERN,
    MONTH_NUMBERS,
    STATION_PATTERN,
    SUMMARY_PATTERN,
    UNIT_PATTERN,
    get_time_role,
)
from seuil.readers.parsing.date_parts import parse_month, parse_month_day, parse_year
from seuil.readers.parsing.date_patterns import is_date
from seuil.readers.parsing.dates import NO_DATE, parse_dates
from seuil.readers.parsing.numbers import is_number
from seuil.readers.tables.cell_grid import TextRow
from seuil.records.time_grid import MONTH_INTERVAL, convert_to_ticks

_MONTH_INITIALS = "jfmamjjasond"
_MONTH_INITIAL_PATTERN = re.compile(r"[a-z]\.?|j[tln]|a[tov]")  # French also uses "jt" and "av"
_MEASUREMENT_PATTERN = re.compile(r"0|\d{1,3}[.,]\d{1,3}")
_LABEL_PATTERNS = frozendict(station=STATION_PATTERN, variable=ELEMENT_PATTERN, unit=UNIT_PATTERN)


@dataclass
class CrosstabHeader:
    """Header row of a crosstab.

    Attributes
    ----------
    row : int
        Index of the row in its grid.
    axis : {"month", "day", "year"}
        Date part that varies across the columns.
    labels : dict of int to str
        Value of that part, by column index.
    year : str
        Year, or hydrological year, if the months are written with one.
    """

    row: int
    axis: str
    labels: dict[int, str]
    year: str = ""


def detect_header(row_index: int, row: TextRow) -> CrosstabHeader | None:
    """Recognise a row of months, days or years.

    Parameters
    ----------
    row_index : int
        Index of the row in its grid.
    row : list of str
        Cells of the row.

    Returns
    -------
    CrosstabHeader or None
        Header; None for any other row.
    """
    if len(row) < 3 or row[0].startswith("#"):
        return None
    starts_with_digit = row[0][:1].isdigit()
    if len(row) < 7 and starts_with_digit:
        return None
    if sum(bool(_MEASUREMENT_PATTERN.fullmatch(cell)) for cell in row[:12]) > 3:
        return None
    cells = [normalize_text(cell[:40]) for cell in row]
    if months := _match_month_names(cells):
        return CrosstabHeader(row_index, "month", {i: str(month) for i, month in months.items()})
    if len(row) > 12:
        if not starts_with_digit and (header := _match_month_dates(row_index, row)):
            return header
        initials = "".join(c[0] if _MONTH_INITIAL_PATTERN.fullmatch(c) else "?" for c in cells)
        for shift in range(12):
            if (start := initials.rfind(_MONTH_INITIALS[shift:] + _MONTH_INITIALS[:shift])) > 0:
                labels = {start + k: str((shift + k) % 12 + 1) for k in range(12)}
                return CrosstabHeader(row_index, "month", labels)
    if is_number(row[0]) and len(row[0]) != 4:
        return None
    corner_names = (name for cell in row[:6] for name in re.split(r"[/\\]", cell))
    has_corner = not row[0] or any(map(get_time_role, corner_names))
    labels = {
        i: str(int(match[1]))
        for i, cell in enumerate(cells)
        if (match := re.fullmatch(r"(?:[djm]|day|jour|month|mois|val|value)?[ _]?(\d\d?)", cell))
    }
    numbers = list(map(int, labels.values()))
    if numbers == list(range(1, 32)) and min(labels) > 0 and (has_corner or not starts_with_digit):
        return CrosstabHeader(row_index, "day", labels)
    if has_corner and sorted(numbers) == list(range(1, 13)):
        return CrosstabHeader(row_index, "month", labels)
    if starts_with_digit or not (has_corner or any(cell[:1] == "y" for cell in cells[1:])):
        return None
    years = {
        i: c for i, c in enumerate(cells) if i and _is_year(c) and not re.fullmatch(r"\d\d", c)
    }
    steps = np.diff([abs(parse_year(cell)) for cell in years.values()])
    if len(years) >= 2 and (np.abs(steps) == 1).mean() >= 0.5:
        return CrosstabHeader(row_index, "year", years)
    return None


def _match_month_names(cells: TextRow) -> dict[int, int]:
    """Return the month number of each column of a row of month names; empty for other rows."""
    months: dict[int, int] = {}
    for i, cell in enumerate(cells):
        name = re.sub(r" ?[(\[].*", "", cell).rstrip(".")
        if name in MONTH_NUMBERS or name == "jui":  # "jui" is juin or juillet, by its position
            months[i] = MONTH_NUMBERS.get(name) or months.get(i - 1, 0) % 12 + 1
    shifts = {(month - i) % 12 for i, month in months.items()}
    if 10 <= len(months) < 12 and len(shifts) == 1:
        # One or two misspelt names are identified by their position and their initial.
        shift = shifts.pop()
        for start in range(max(1, max(months) - 11), min(min(months), len(cells) - 12) + 1):
            full_year = {i: (i + shift - 1) % 12 + 1 for i in range(start, start + 12)}
            if all(cells[i][:1] == _MONTH_INITIALS[month - 1] for i, month in full_year.items()):
                return full_year
    is_consecutive = all((b - a) % 12 == 1 for a, b in pairwise(months.values()))
    return months if len(months) >= (4 if is_consecutive else 12) else {}


def _match_month_dates(row_index: int, row: TextRow) -> CrosstabHeader | None:
    """Recognise twelve consecutive months that are written as dates with their year."""
    columns = [i for i, cell in enumerate(row[:20]) if is_date(cell) and not cell.isdigit()]
    if len(columns) != 12:
        return None
    try:
        seconds = parse_dates(np.array([row[i] for i in columns], object), "dmy", str).seconds
    except InputError:
        return None
    if seconds.min() == NO_DATE:
        return None
    if (np.diff(ticks := convert_to_ticks(seconds, MONTH_INTERVAL)) != 1).any():
        return None
    first_year, last_year = (ticks[[0, -1]] // 12 + 1970).tolist()
    labels = {i: str(tick % 12 + 1) for i, tick in zip(columns, ticks, strict=True)}
    year = str(first_year) if first_year == last_year else f"{first_year}-{last_year}"
    return CrosstabHeader(row_index, "month", labels, year)


def _is_year(text: str) -> bool:
    """Check whether normalised text is a plausible calendar or hydrological year."""
    return 1600 < abs(parse_year(text)) < 2300


def is_date_part(role: str, text: str) -> bool:
    """Check whether a row label is a valid value of a date part.

    Parameters
    ----------
    role : {"year", "month", "day", "doy", "date"}
        Date part; "date" is a day and a month without a year.
    text : str
        Cell text.

    Returns
    -------
    bool
        True if the label can be parsed and is in range.
    """
    text = normalize_text(text)
    if role == "date":
        return parse_month_day(text) is not None
    if role == "year":
        return _is_year(text)
    is_in_range = 1 <= parse_month(text) <= {"month": 12, "day": 31, "doy": 366}[role]
    return is_in_range and (role == "month" or text not in MONTH_NUMBERS)


def find_label_columns(
    rows: list[TextRow], header: CrosstabHeader, end_row: int
) -> dict[str, int] | None:
    """Identify the columns that label the rows of a crosstab.

    Parameters
    ----------
    rows : list of list of str
        All rows of the grid.
    header : CrosstabHeader
        Header of the crosstab.
    end_row : int
        Index of the first row after the crosstab.

    Returns
    -------
    dict of str to int or None
        Column index for each role: a date part of `is_date_part`, "station", "variable" or "unit".
        None if the labels do not complete the dates of the header.
    """
    roles: dict[str, int] = {}
    names, body = rows[header.row], rows[header.row + 1 : end_row]
    for i in [*range(min(header.labels)), *range(max(header.labels) + 1, len(names))]:
        key, named_role = normalize_words(names[i]), get_time_role(names[i])
        label_roles = [role for role, pattern in _LABEL_PATTERNS.items() if pattern.fullmatch(key)]
        if i > max(header.labels) and not (named_role or label_roles):
            continue
        for role in label_roles:
            roles.setdefault(role, i)
        cells = [row[i] for row in body if i < len(row) and row[i]]
        cells = [cell for cell in cells if not SUMMARY_PATTERN.search(normalize_words(cell))][:400]
        if i in roles.values() or not cells:
            continue
        if header.axis == "year":
            days = list(filter(None, map(parse_month_day, cells)))
            if 365 <= len(days) == len(set(days)):
                return roles | {"date": i}
        starts_at_one = cells[0].lstrip("0") == "1"
        if named_role == "year" == header.axis or (named_role == "date" and not starts_at_one):
            return None
        share = {
            role: np.mean([is_date_part(role, cell) for cell in cells])
            for role in ("year", "month", "day", "doy")
        }
        plausible = {role for role in share if share[role] >= 0.5 and role != header.axis}
        if named_role in ("year", "month", "doy") and named_role in plausible:
            roles.setdefault(named_role, i)
        elif "month" in plausible and not cells[0].isdigit():
            roles.setdefault("month", i)
        elif "doy" in plausible and header.axis != "day" and (starts_at_one or named_role == "day"):
            roles.setdefault("day" if share["day"] > 0.7 or header.axis == "month" else "doy", i)
        elif "year" in plausible and (len(cells[0]) > 2 or not key):
            roles.setdefault("year", i)
    if header.axis == "year" and "day" in roles and "month" not in roles:
        return None
    if header.axis == "month" and "year" in roles and "day" in roles:
        # If the year changes on the first rows, the supposed days are row numbers.
        years = [row[roles["year"]] for row in body if len(row) > roles["year"]][:3]
        if all(years) and len(set(years)) > 1:
            del roles["day"]
    required = {"month": {"year", "day"}, "day": {"month"}, "year": {"month", "doy"}}[header.axis]
    return roles if required & roles.keys() else None
