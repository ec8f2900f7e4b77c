"""Numbers as each language writes them."""

import re
from functools import cache

lazy from babel.numbers import get_decimal_symbol, get_group_symbol


def format_number(value: float, format_spec: str, lang: str = "en") -> str:
    """Format a number with the decimal and grouping symbols of a language.

    Parameters
    ----------
    value : float
        Number to format.
    format_spec : str
        Python format specification, such as ",.1f" or ".0%".
    lang : {"en", "fr"}
        Language code.

    Returns
    -------
    str
        The number. A no-break space precedes a percent sign.
    """
    return format(value, format_spec).translate(_build_symbol_table(lang))


def normalize_decimal_mark(text: str, allow_thousands: bool = True) -> str:
    """Remove the spaces of a typed number, and replace its decimal comma with a point.

    Parameters
    ----------
    text : str
        Number as the user typed it.
    allow_thousands : bool
        Whether the quantity can exceed 999. If so, "1,250" is ambiguous and keeps its comma, so
        that the caller's conversion rejects it.

    Returns
    -------
    str
        Text for `float`.
    """
    text = "".join(text.split())
    is_ambiguous = allow_thousands and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text)
    return text if is_ambiguous else text.replace(",", ".")


@cache
def _build_symbol_table(lang: str) -> dict[int, str]:
    """Map the symbols of Python's number format to those of a language."""
    symbols = {"%": "\u00a0%"}
    if lang != "en":  # Python's symbols are the English ones, and locale data are slow to load.
        symbols |= {",": get_group_symbol(lang), ".": get_decimal_symbol(lang)}
    return str.maketrans(symbols)
