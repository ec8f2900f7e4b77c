"""Recognition of date formats, and vectorised extraction of their fields.

Cells that differ only in their digits share a template, such as "00/00/0000". A column has few
templates, so each one is matched once, and its digits are then read for all rows together.
"""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, IntArray
from seuil.common.text import format_cell, normalize_text
from seuil.readers.parsing.column_names import MONTH_NUMBERS
from seuil.readers.parsing.numbers import CellArray

MAX_DATE_BYTES = 48
ZONE_OFFSET_HOURS = frozendict(
    {"z": 0, "utc": 0, "gmt": 0, "tu": 0, "cet": 1, "cest": 2, "bst": 1, "chst": 10}
    | {"wet": 0, "west": 1, "eet": 2, "eest": 3, "wat": 1, "cat": 2, "sast": 2, "eat": 3}
    | {"awst": 8, "jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
    | {"ast": -4, "est": -5, "cst": -6, "mst": -7, "pst": -8, "akst": -9, "hst": -10, "sst": -11}
    | {"adt": -3, "edt": -4, "cdt": -5, "mdt": -6, "pdt": -7, "akdt": -8, "hdt": -9}
)

_SEP, _NAME = r"(?: ?[-/._] ?| +)", r"(?P<name>[a-z]{3,9})\.?"
_YEAR = "(?P<year>0000|00)"
_TIME = (
    r"(?:(?:t|[ ,_:-]+|,? +at? +)(?P<hour>00?)(?:(?:[:h] ?(?P<minute>00)|h)"
    r"(?::(?P<second>00)(?:[.,]0+)?)?|(?<=00)|(?= ?[ap]m)) ?(?P<meridiem>[ap]m)?)?"
    rf" ?(?P<zone>{'|'.join(ZONE_OFFSET_HOURS)})?"
    r"(?:(?P<sign>[-+])(?P<offset_hour>00?)(?::?(?P<offset_minute>00))?)?"
)
_TEMPLATE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<year>0000){_SEP}(?:(?P<month>00?)|{_NAME}){_SEP}(?P<day>00?){_TIME}",
        rf"(?P<first>00?){_SEP}(?P<middle>00?){_SEP}{_YEAR}{_TIME}",
        rf"(?P<day>00?)(?:er|st|nd|rd|th)?{_SEP}?{_NAME},?{_SEP}?{_YEAR}{_TIME}",
        rf"{_NAME}{_SEP}(?P<day>00?)(?:st|nd|rd|th)?,?{_SEP}{_YEAR}{_TIME}",
        rf"(?P<year>0000)(?:{_SEP}|m)(?:(?P<month>00?)|{_NAME})",
        rf"(?P<month>00?){_SEP}(?P<year>0000)",
        rf"{_NAME}{_SEP}?{_YEAR}",
        r"(?P<year>0000)(?P<month>00)(?:(?P<day>00)(?:t?(?P<hour>00)(?:(?P<minute>00)"
        r"(?P<second>00)?)?)?)?(?:\.0)?(?P<zone>z)?",
        rf"(?P<year>0000)(?P<month>00)(?P<day>00){_TIME}",
        r"(?P<year>0000)-?(?P<ordinal>000)",
        r"(?P<serial>00000?)(?:[.,](?P<fraction>0{1,9})0*)?",
    )
]
_WEEKDAY_PATTERN = re.compile(
    r"^(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    r"|(?:lun|mercre|mer|jeu|vendre|ven|same|sam)(?:di)?|mardi|dim(?:anche)?)\b[.,]? *"
)
_OFFSET_FIELDS = ("offset_hour", "offset_minute")
_FIELDS = ("year", "month", "day", "first", "middle", "hour", "minute", "second", *_OFFSET_FIELDS)
_MASKS = ("matched", "ambiguous", "short_year", "serial", "zoned", "has_day")
_EPOCH_SERIAL_NUMBER = 25569  # spreadsheet day number of 1970-01-01
_CHUNK_SIZE = 1 << 16


@lru_cache(maxsize=4096)
def _match_template(template: str) -> re.Match[str] | None:
    """Match a cell whose digits are replaced by zeros against the known date formats."""
    text = _WEEKDAY_PATTERN.sub("", normalize_text(template).strip("'\""))
    if re.fullmatch(r"00([ ,.'])000\1(?:000)", text):  # 19,950,101 has thousands separators
        text = "0" * 8
    if text.count("0") != template.count("0"):
        return None
    for pattern in _TEMPLATE_PATTERNS:
        match = pattern.fullmatch(text)
        if match and match.groupdict().get("name") in (None, *MONTH_NUMBERS):
            return match
    return None


def is_date(cell: str, *, allow_numbers: bool = False) -> bool:
    """Check whether a cell has the format of a date, without checking that the date exists.

    Parameters
    ----------
    cell : str
        Stripped cell text.
    allow_numbers : bool
        Whether to accept plain numbers, such as spreadsheet day numbers and Unix times. A
        YYYYMMDD number is always accepted.

    Returns
    -------
    bool
        True if the format is recognised.
    """
    if re.fullmatch(r"[\d.,]+", cell) and cell.count(".") != 2:
        if not allow_numbers:
            return bool(re.fullmatch(r"(?:1[89]|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d", cell))
        if cell.isdigit() and 9 <= len(cell) <= 13:
            return True
    return len(cell) < MAX_DATE_BYTES and _match_template(re.sub("[1-9]", "0", cell)) is not None


def extract_date_fields(cells: CellArray) -> tuple[dict[str, IntArray], dict[str, BoolArray]]:
    """Extract the numeric fields of each date in a column, and classify its format.

    Parameters
    ----------
    cells : ndarray of shape (row_count,)
        Dates as bytes, text or other objects.

    Returns
    -------
    fields : dict of str to ndarray of shape (row_count,)
        Year, month, day, time of day and UTC offset; 0 where a field is absent. "first" and
        "middle" are the two leading numbers of a date such as 01/02/2020.
    masks : dict of str to ndarray of shape (row_count,)
        Whether the format is recognised ("matched"), leaves the order of day and month open
        ("ambiguous"), has a two-digit year ("short_year"), is a spreadsheet day number ("serial"),
        has a time zone ("zoned") and has a day ("has_day").
    """
    fields: dict[str, IntArray] = {name: np.zeros(len(cells), np.int32) for name in _FIELDS}
    masks = {name: np.zeros(len(cells), bool) for name in _MASKS}
    # Templates are grouped by a multiplicative hash, which is faster than comparing their bytes.
    rng = np.random.default_rng(0)
    hash_weights = rng.integers(1 << 62, size=MAX_DATE_BYTES // 4, dtype=np.uint64) | 1
    for start in range(0, len(cells), _CHUNK_SIZE):
        chunk = cells[start : start + _CHUNK_SIZE]
        if chunk.dtype.kind != "S":
            chunk = np.array([format_cell(cell).encode(errors="replace") for cell in chunk], object)
        characters = chunk.astype(f"S{MAX_DATE_BYTES}").view(np.uint8).reshape(-1, MAX_DATE_BYTES)
        digits = characters - np.uint8(ord("0"))
        templates = characters - digits * (digits < 10)
        codes, _ = pd.factorize(templates.view(np.uint32) @ hash_weights)
        order = np.argsort(codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            template = templates[rows[0]]
            if match := _match_template(template.tobytes().rstrip(b"\0").decode(errors="replace")):
                values, flags = _decode_digits(match, digits[:, template == ord("0")][rows])
                index = slice(start, start + len(rows)) if len(rows) == len(chunk) else start + rows
                for name, value in values.items():
                    fields[name][index] = value
                for name in filter(flags.get, flags):
                    masks[name][index] = True
    return fields, masks


def _decode_digits(match: re.Match[str], digits: IntArray) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the fields and format flags of one template from its (rows, digits) array."""
    groups = {name: text for name, text in match.groupdict().items() if text}
    values: dict[str, Any] = {
        "day": 1,
        "month": MONTH_NUMBERS.get(groups.get("name", ""), 0),
        "offset_hour": ZONE_OFFSET_HOURS.get(groups.get("zone", ""), 0),
    }
    for name, text in groups.items():
        if text[0] == "0":
            first_column = match.string.count("0", 0, match.start(name))
            values[name] = digits[:, first_column].astype(np.int64)
            for column in range(first_column + 1, first_column + len(text)):
                values[name] = values[name] * 10 + digits[:, column]
    if "meridiem" in groups:
        values["hour"] = values["hour"] % 12 + 12 * (groups["meridiem"] == "pm")
    if groups.get("sign") == "-":
        values |= {name: -values[name] for name in _OFFSET_FIELDS if name in groups}
    if "serial" in groups:
        fraction = values.pop("fraction", 0) / 10 ** len(groups.get("fraction", ""))
        # Five decimals of a day are only accurate to one second, so round to the minute.
        values["hour"], values["minute"] = np.divmod(np.rint(fraction * 1440).astype(int), 60)
        values |= split_dates((values.pop("serial") - _EPOCH_SERIAL_NUMBER).astype("M8[D]"))
    if "ordinal" in groups:
        year, elapsed_days = values["year"], values.pop("ordinal") - 1
        values |= split_dates((year - 1970).astype("M8[Y]") + elapsed_days.astype("m8[D]"))
        values["day"] = np.where(values["year"] == year, values["day"], 0)
    return values, {
        "matched": True,
        "ambiguous": "first" in groups,
        "short_year": groups.get("year") == "00",
        "serial": "serial" in groups,
        "zoned": groups.keys() & {"zone", "sign"},
        "has_day": groups.keys() & {"day", "first", "ordinal", "serial"},
    }


def split_dates(days: CellArray) -> dict[str, IntArray]:
    """Split dates into year, month and day.

    Parameters
    ----------
    days : ndarray of datetime64[D]
        Dates.

    Returns
    -------
    dict of str to ndarray
        "year", "month" and "day", each with the shape of `days`.
    """
    months = days.astype("M8[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    return {"year": year + 1970, "month": month + 1, "day": (days - months).astype(np.int64) + 1}
