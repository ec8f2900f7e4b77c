"""Interpretation of the text above a table: quantity, unit, catchment area and latitude."""

import re
from functools import lru_cache

from seuil.common.text import normalize_text, normalize_words
from seuil.readers.parsing.column_names import (
    EXCLUSION_PATTERNS,
    KIND_PATTERNS,
    OTHER_KIND,
    OTHER_QUANTITY_PATTERN,
    STATION_PATTERN,
    ColumnQuantity,
    compile_words,
    find_named_kinds,
    get_temperature_kind,
    is_inflow_volume,
)
from seuil.records.units import (
    FLOW_RATE_FACTORS,
    TEMPERATURE_KINDS,
    UNKNOWN_UNIT,
    is_compatible_unit,
    split_units,
)

_DERIVED_QUANTITY_PATTERN = compile_words(
    "(?:nombre|nb|nbre) de jours|number of [a-z ]*days|rain days|jours de pluie|anomal[a-z]*"
    "|simul(?:ated|ee?s?)"
)
# A measurement, such as "mean rain 850 mm", does not give the unit of the table below it.
_MEASUREMENT_PATTERN = re.compile(
    r"(?i)(?<![\w.,/^-])(?!0[.,]0*1\b|10+\b|(?:1[89]|20)\d\d\b)\d[\d.,]* ?"
    r"(?:mm|cm|m|inch(?:es)?|m[3³]/s|l/s|cfs|°[CF])(?![\w/])"
)


def parse_title(lines: list[str], kind: str | None = None) -> ColumnQuantity:
    """Identify the quantity and the unit that the title of a table states.

    Parameters
    ----------
    lines : list of str
        Lines of the title.
    kind : str, optional
        Kind of quantity whose unit is required. By default, it is read from `lines`.

    Returns
    -------
    ColumnQuantity
        Kind and unit; each is None unless the title states exactly one.
    """
    phrases = [
        _parse_phrase(phrase)
        for line in lines
        for phrase in re.split(r"[;|]|,\s| et (?!1)| and | - ", line[:1000])
    ]
    if kind is None:
        kinds = {named for named_kinds, _ in phrases for named in named_kinds}
        kinds = kinds - {OTHER_KIND} or kinds
        if not kinds and any(unit in FLOW_RATE_FACTORS for _, units in phrases for unit in units):
            kinds = {"flow"}
        kind = kinds.pop() if len(kinds) == 1 else None
    related = set(TEMPERATURE_KINDS) if kind in TEMPERATURE_KINDS else {kind}
    units = {u for named, units in phrases if not named or related & set(named) for u in units}
    if kind in KIND_PATTERNS:
        units = {unit for unit in units if unit == UNKNOWN_UNIT or is_compatible_unit(unit, kind)}
    return ColumnQuantity(kind, units.pop() if len(units) == 1 else None, "title")


@lru_cache(maxsize=4096)
def _parse_phrase(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the kinds of quantity and the units that one phrase of a title names."""
    units, words = split_units(_MEASUREMENT_PATTERN.sub("", text))
    kinds = find_named_kinds(words) or ["flow"] * is_inflow_volume(words, units)
    if not kinds and re.search(r"\b(?:lat|lon|alt|elev)", words):
        return (), ()
    if not kinds and OTHER_QUANTITY_PATTERN.search(words):
        return (OTHER_KIND,), ()
    if len(kinds) == 1:
        exclusion = EXCLUSION_PATTERNS.get(kinds[0])
        if _DERIVED_QUANTITY_PATTERN.search(words) or (exclusion and exclusion.search(words)):
            return (OTHER_KIND,), ()
        if kinds == ["temp"]:
            kinds = [get_temperature_kind(words)]
    # Outside brackets, a final letter is more often an identifier than a unit: "Station C".
    ends_with_letter = re.search(r"\b(?:[cfkm]|in)$", normalize_words(text))
    if ends_with_letter and not (re.search(r"[)\]]\s*$|°", text) or words.startswith("unit")):
        units = ()
    return tuple(kinds), units


def is_table_title(line: str, title_lines: list[str]) -> bool:
    """Check whether a line of text among the data rows is the title of another table.

    Parameters
    ----------
    line : str
        Line that holds no values.
    title_lines : list of str
        Title of the current table. A repetition of it is not a new title.

    Returns
    -------
    bool
        True if `line` names a station, or a quantity with its unit; False for a remark.
    """
    if any(normalize_words(line) in normalize_words(title) for title in title_lines):
        return False
    quantity = parse_title([line])
    label = normalize_words(line.rpartition(":")[0])
    return bool((quantity.kind and quantity.unit) or STATION_PATTERN.fullmatch(label))


def parse_area(lines: list[str]) -> float | None:
    """Extract the catchment area from a title.

    Parameters
    ----------
    lines : list of str
        Lines such as "Superficie : 2 976,4 km²" or "Catchment area (km²): 2976.4".

    Returns
    -------
    float or None
        Area in km²; None if it is absent, ambiguous ("1,250") or outside (0, 1e7].
    """
    name = r"\b(?:area|superficie|surface|bassin versant|bv)\b[^\d\n-]{0,30}?"
    number = r"(\d{1,3}(?: \d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)?)(?![\d.,]\d)"
    for line in map(normalize_text, lines):
        match = re.search(rf"{name}\(km[^:\d]{{0,2}}2?\W{{1,40}}?(?<!-){number}", line[:500])
        match = match or re.search(rf"{name}{number} ?km ?\^?2", line[:500])
        if match and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
            area = float(match[1].replace(" ", "").replace(",", "."))
            return area if 0 < area <= 1e7 else None
    return None


def parse_latitude(lines: list[str]) -> float | None:
    """Extract the latitude from a title.

    Parameters
    ----------
    lines : list of str
        Lines such as "Latitude (DD): -12.5" or "Lat. 12°30' S".

    Returns
    -------
    float or None
        Latitude in degrees north; None if it is absent or outside [-90, 90].
    """
    pattern = (
        r"\blat(?:itude)?\b\.? *(?:\([^)]*\))?[ :=]*(?:([ns]) ?)?([-+]?\d\d?(?:[.,]\d+)?)(?![\d.])"
        r"(?: ?° ?(?:(\d\d?) ?['′’]? ?(?:[\d.]+ ?[\"'′]+)?)?)? ?(n|s|nord|sud|north|south)?\b"
    )
    for line in lines:
        if match := re.search(pattern, normalize_text(line[:500]).replace("−", "-")):
            degrees = abs(float(match[2].replace(",", "."))) + int(match[3] or 0) / 60
            is_south = match[2][0] == "-" or (match[1] or match[4] or "n")[0] == "s"
            return None if degrees > 90 else -degrees if is_south else degrees
    return None
