"""Detection of numeric codes for missing values, such as -999."""

import re

import numpy as np

from seuil.common.text import format_cell
from seuil.readers.options import ReadOptions
from seuil.readers.parsing.numbers import ParsedNumbers
from seuil.records.units import TEMPERATURE_KINDS

_NINES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -999.999, -9999, -9999.9, -9999.99, -99999)
_LOW_CODES = (*_NINES, -999999, -9999999, -8888, -888, -88.8, -888.8, -9988, -9998, -32767, -32768)
_HIGH_CODES = (99.99, 999, 999.9, 999.99, 8888, 9988, 9999, 9999.9, 9999.99, 99999, 999999)


def mask_missing_codes(
    numbers: ParsedNumbers, kind: str, unit: str | None, options: ReadOptions
) -> None:
    """Replace numeric missing-value codes with NaN, in place, and count them.

    Parameters
    ----------
    numbers : ParsedNumbers
        Values before any unit conversion.
    kind, unit : str
        Kind of quantity and its unit (None if unknown), which determine the plausible values.
    options : ReadOptions
        Supplies further codes in `missing`.
    """
    values = numbers.values
    codes = [
        float(text.replace(",", "."))
        for text in options.missing
        if re.fullmatch(r"-?\d+([.,]\d+)?", text)
    ]
    minimum, maximum = np.fmin.reduce(values, initial=0.0), np.fmax.reduce(values, initial=0.0)
    if minimum <= -9.9:
        codes += _LOW_CODES if kind in TEMPERATURE_KINDS else (*_LOW_CODES, -9.9, -9.99)
        if kind in TEMPERATURE_KINDS and unit == "0.1C":  # -99 is then a plausible -9.9 °C
            codes.remove(-99)
    if kind == "flow" and minimum <= -1:
        negative = values[values < 0]
        negative = negative[~np.isin(negative.round(3), codes)]
        # Reverse flow varies, so a constant negative flow is a code.
        if len(negative) >= 3 and not np.ptp(negative):
            codes.append(negative[0].round(3))
    if maximum >= _HIGH_CODES[0]:
        large = values[values >= _HIGH_CODES[0]]
        for code in np.intersect1d(large[np.isin(large, _HIGH_CODES)], _HIGH_CODES):
            # A positive value is a code only if it is well above all other values.
            valid_max = np.fmax.reduce(values[~np.isin(values, _HIGH_CODES)], initial=0.0)
            if (large == code).sum() >= 3 or (kind != "flow" and code > 1000):
                is_code = code > valid_max * 1.2
            else:
                is_code = code > 3 * valid_max and (kind != "flow" or (code > 1000 and valid_max))
            if is_code:
                codes.append(code)
    if codes:
        rows = np.flatnonzero((values > min(codes) - 1) & (values < max(codes) + 1))
        # Single precision stores -999.9 as -999.900024.
        rounded = np.where(values[rows] <= -1, values[rows].round(3), values[rows])
        code_mask = np.isin(rounded, codes)
        for code, count in zip(*np.unique(rounded[code_mask], return_counts=True), strict=True):
            numbers.missing_counts[format_cell(code)] += int(count)
        values[rows[code_mask]] = np.nan
