"""Interpretation of English and French column names."""

import re
from dataclasses import dataclass
from functools import lru_cache

from seuil.common.text import normalize_words
from seuil.records.units import (
    FLOW_RATE_FACTORS,
    TEMPERATURE_SCALES,
    UNKNOWN_UNIT,
    get_variable,
    is_compatible_unit,
    is_volumetric_unit,
    split_units,
)

OTHER_KIND = "other"  # a quantity that is known not to be a model variable

# A column index, and a regular expression to search for in its cells.
type CodeColumn = tuple[int, str]


@dataclass(frozen=True)
class ColumnQuantity:
    """Physical quantity that a column holds.

    Attributes
    ----------
    kind : str or None
        "rain", "temp", "tmin", "tmax", "pet", "flow" or `OTHER_KIND`; None if it is unknown.
    unit : str or None
        Unit of the values; None if it is not stated.
    unit_source : str
        Where the unit was found, such as "header", "title", "name" or "format".
    rank : int
        Among the columns of one kind in a table, the one with the lowest rank is used.
    suggested_unit : str or None
        Unit to suggest in the error message when `unit` is None.
    flag_codes, missing_codes : tuple of (int, str) or None
        Index of a column of quality codes, and the pattern of the codes that mark a value as
        doubtful (`flag_codes`) or as missing (`missing_codes`).
    fallback_column : int or None
        Index of the column to read in the rows where this one is empty.
    """

    kind: str | None = None
    unit: str | None = None
    unit_source: str = "header"
    rank: int = 0
    suggested_unit: str | None = None
    flag_codes: CodeColumn | None = None
    missing_codes: CodeColumn | None = None
    fallback_column: int | None = None


def create_format_quantity(
    kind: str, unit: str, rank: int = 0, flag_codes: CodeColumn | None = None
) -> ColumnQuantity:
    """Create a quantity whose unit is fixed by the file format.

    Parameters
    ----------
    kind, unit, rank, flag_codes
        Attributes of `ColumnQuantity`.

    Returns
    -------
    ColumnQuantity
        Quantity whose `unit_source` is "format".
    """
    return ColumnQuantity(kind, unit, "format", rank, flag_codes=flag_codes)


def compile_words(alternatives: str) -> re.Pattern[str]:
    """Compile a regular expression that matches whole words only.

    Parameters
    ----------
    alternatives : str
        Expressions separated by "|", written for the output of `normalize_words`.

    Returns
    -------
    re.Pattern
        Pattern with a word boundary at each end.
    """
    return re.compile(rf"\b(?:{alternatives})\b")


_KIND_WORDS = {
    "pet": "pet|peti|etp|eto|et 0|etref|pe|evapotranspirations?|evaporations?|evap|evapo|potevap"
    "|pot(?:ential)? et",
    "rain": "rain|rains|rainfall|precip[a-z]*|prcp|prec|prectot(?:corr)?|ppt|pcp|pluies?"
    "|pluvio[a-z]*|rr|ptot|pobs|pjour",
    "flow": "flows?|streamflow|discharges?|runoff|debits?|ecoulements?|lames? (?:d eau )?ecoulees?"
    "|q(?:obs|moy|mean|jm?|mj|mn?j|mm|m)|(?:in|out|river)flow",
    "temp": "temp|temperatur[aes]*|t(?:mean|moy|avg|air|as|m|g|mp)|airtemp|t 2 m|air tc",
    "tmin": "tmin|tn|tasmin|tmpmin|tempmin|mintemp",
    "tmax": "tmax|tx|tasmax|tmpmax|tempmax|maxtemp",
}
KIND_PATTERNS = {kind: compile_words(names) for kind, names in _KIND_WORDS.items()}
_KINDS_BY_SYMBOL = {"p": "rain", "pr": "rain", "t": "temp", "ta": "temp", "e": "pet", "q": "flow"}
_JOINED_UNIT_PATTERN = re.compile(
    r"(?i)(?<![a-z])(p|q|e|t|pet|etp|rain|precip|pluie|flow|debit|runoff|temp|tmin|tmax|tmean)"
    r"(mm|m3|m³|ls|cfs|cms|degc|(?<=temp)[cf])(?![a-rt-z])"
)
_INFLOW_PATTERN = compile_words("apports?|ecoulee?s?")
_MIN_PATTERN, _MAX_PATTERN = (
    compile_words("min|mini|minim[a-z]+"),
    compile_words("max|maxi|maxim[a-z]+"),
)
_NEUTRAL_PATTERN = compile_words(
    "obs[a-z]*|mean|avg|moy[a-z]*|tot[a-z]*|daily|jour[a-z]*|mens[a-z]*|air|en|in|[0-9]+"
    "|m(?:in|ax)[a-z]*"
)
_NON_OBSERVATION_PATTERN = compile_words(
    "flags?|quality|qualite|qualif[a-z]*|qc|codes?|cd|status|statut|attributes|count|nb|nbj"
    "|number(?! *[0-9])|nombre|days|jours|sim|simul[a-z]*|qsim|predicted|lower|upper|errors?|std"
    "|anomal[a-z]*|frac|fraction|probability|percent[a-z]*|hpa|kpa|pressure|pression|humid[a-z]*"
    "|wind|speed|vitesse|cumulative|cum|cumulee?s?|normale?s?|duration|duree|bridged|filled"
    "|comments?|remarks?|remarques?|method|methode|stood|hours(?<![0-9] hours)"
)
EXCLUSION_PATTERNS = {
    "temp": compile_words(
        "water|eau|soil|sol|dew|dewpoint|rosee|wet|range|amplitude|apparent|ground|panel|^p temp"
        "|(?:river|stream) temp[a-z]*|temp[a-z]* (?:de la )?riviere"
    ),
    "rain": compile_words(
        "snow|neige|solide?|liquide?|effective|efficace|intensit[ye]|max(?:i|im[a-z]+)?"
    ),
    "pet": compile_words("actual|reelle"),
    "flow": compile_words(
        "base|peak|(?<!la )pointe|max(?:i|im[a-z]+)?|min(?:i|im[a-z]+)?|stage|level|solide"
        "|sediments?|velocity|groundwater|subsurface"
    ),
}
# Among the columns of one kind, a name with one of these words has the lower priority.
_LOW_PRIORITY_PATTERN = compile_words(
    "peti|bac|pan|piche|evap|evaporations?|cumuls?|accum[a-z]*|calcule[es]*|modell?[ei][a-z]*"
)
OTHER_QUANTITY_PATTERN = compile_words(
    "stage|level|niveau|cotes?(?! d ivoire)|hauteurs? d eau|snow|neige|swe|altitude|elevation"
    "|humid[a-z]*|insolation|ensoleillement|sunshine|radiation|rayonnement|winds?|vents?|pression"
    "|pressure|turbidit[ye]|salinit[ye]|conductivit[ye]|concentrations?"
)
HEIGHT_PATTERN = compile_words("h|hauteurs?|height|depth")  # may be precipitation, never flow

_MONTH_NAMES = (
    "january janvier",
    "february fevrier",
    "march mars",
    "april avril",
    "may mai",
    "june juin",
    "july juillet",
    "august aout",
    "september septembre",
    "october octobre",
    "november novembre",
    "december decembre",
)
MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
} | {"juilt": 7, "jlt": 7}

SUMMARY_PATTERN = compile_words(
    "tot[a-z]*|sums?|somme|cumul[a-z]*|moy[a-z]*|means?|average|avg|median[e]?|max[a-z]*|min[a-z]*"
    "|nbj?|nbre|nombre|count|ecart|std|sd|normale?s?|decades?|annuel[a-z]*|annual|module"
)
STATION_PATTERN = re.compile(
    r"(?:(?:code|num|no|id|nom|numero) (?:de |du |la )*)?"
    r"(?:station|stn|site|gauge|gage|poste|basin|bassin|catchment|localite)"
    r"(?: ?(?:id|no|code|name|number|num))?|eg gh id"
)
ELEMENT_PATTERN = re.compile(
    r"variable|param|parameter|parametre|element|grandeur|eg el abbreviation"
)
UNIT_PATTERN = re.compile(r"units?|unites?|unit of measure")
VALUE_PATTERN = re.compile(r"(?:data |obs )?(?:values?|valeurs?|val)\b.*")
_TIME_ROLES = {
    "doy": "doy|yday|day of (?:the )?year|julian(?: day)?|jour julien|jour de l annee|quantieme",
    "year": "years?(?: nu)?|yr|wy|yyyy|aaaa|annees?|ans?"
    "|(?:water|hydro[a-z]*) year|annee hydro[a-z]*",
    "month": "months?(?: nu)?|mnth|mon|mo|mois",
    "day": "days?(?: nu)?|dy|dd|jj|jours?",
    "hour": "(?:time|hours?|hr|hh|heures?)(?: (?:mm|mn|ss|utc|tu|gmt|locale?|legale|[0-9]+))*",
    "minute": "minutes?|mn",
    "zone": "tz|tz cd|time ?zone|fuseau",
    "date": r"(?:.* )?(?:dates?r?|datetime|dateheure|timestamp|horodat[a-z]+|periode?)(?: .*)?"
    "|(?:yyyy|aaaa|dd|jj|mm) ?(?:mm|dd|jj|yyyy|aaaa)[ a-z]*|(?:valid )?time .*|valid time"
    "|(?:year|annee) (?:month|mois)",
}


@lru_cache(maxsize=4096)
def get_time_role(name: str) -> str | None:
    """Return the component of a timestamp that a column name denotes.

    Parameters
    ----------
    name : str
        Column name.

    Returns
    -------
    str or None
        "date", "year", "month", "day", "doy" (day of year), "hour", "minute" or "zone"; None for
        any other name.
    """
    key = normalize_words(name)
    return next((role for role, names in _TIME_ROLES.items() if re.fullmatch(names, key)), None)


@lru_cache(maxsize=4096)
def parse_column_name(name: str) -> ColumnQuantity:
    """Identify the quantity and the unit that a column name states.

    Parameters
    ----------
    name : str
        Column name, such as "Débit (l/s)".

    Returns
    -------
    ColumnQuantity
        Kind, unit and rank. The unit is `UNKNOWN_UNIT` if the name has several.
    """
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][A-Za-z0-9])", " ", name[:300])  # "TotalPrecip"
    units, words = split_units(_JOINED_UNIT_PATTERN.sub(r"\1 \2", spaced))
    kinds = find_named_kinds(words)
    kind = kinds[0] if len(kinds) == 1 else None if kinds else _infer_kind(words, units)
    exclusion = EXCLUSION_PATTERNS[get_variable(kind)] if kind else OTHER_QUANTITY_PATTERN
    if _NON_OBSERVATION_PATTERN.search(words) or "%" in name or exclusion.search(words):
        kind = OTHER_KIND
    if kind == "temp":
        kind = get_temperature_kind(words)
    if kind in KIND_PATTERNS:  # a final letter may identify a gauge, as in "Pluie C"
        ambiguous = (*TEMPERATURE_SCALES, "m")
        units = tuple(u for u in units if is_compatible_unit(u, kind) or u not in ambiguous)
    if kind == "flow" and re.search(r"(?i)[\W_]in$", name):  # inflow, not inches
        units = tuple(unit for unit in units if unit != "in")
    unit = units[0] if len(units) == 1 else UNKNOWN_UNIT if units else None
    return ColumnQuantity(kind, unit, rank=int(bool(_LOW_PRIORITY_PATTERN.search(words))))


def find_named_kinds(words: str) -> list[str]:
    """List the kinds of quantity that a text names.

    Parameters
    ----------
    words : str
        Normalised words, without units.

    Returns
    -------
    list of str
        Keys of `KIND_PATTERNS`. "temp" is omitted if the only other kind is "tmin" or "tmax".
    """
    kinds = [kind for kind, pattern in KIND_PATTERNS.items() if pattern.search(words)]
    return kinds[1:] if len(kinds) == 2 and kinds[0] == "temp" else kinds


def get_temperature_kind(words: str) -> str:
    """Return the statistic that the name of a temperature states.

    Parameters
    ----------
    words : str
        Normalised words, without units.

    Returns
    -------
    str
        "tmin", "tmax", or "temp" for the mean.
    """
    if _MIN_PATTERN.search(words):
        return "tmin"
    return "tmax" if _MAX_PATTERN.search(words) else "temp"


def is_inflow_volume(words: str, units: tuple[str, ...]) -> bool:
    """Check whether a text names a volume of inflow, as opposed to a stored volume.

    Parameters
    ----------
    words : str
        Normalised words, without units.
    units : tuple of str
        Units found in the same text.

    Returns
    -------
    bool
        True for a text such as "Apports (hm3)".
    """
    return bool(_INFLOW_PATTERN.search(words)) and any(map(is_volumetric_unit, units))


def _infer_kind(words: str, units: tuple[str, ...]) -> str | None:
    """Infer the kind of quantity from a unit or from a one-letter symbol such as "Q"."""
    if any(unit in FLOW_RATE_FACTORS for unit in units) or is_inflow_volume(words, units):
        return "flow"
    symbol, _, qualifiers = words.partition(" ")
    if (kind := _KINDS_BY_SYMBOL.get(symbol)) and (
        not _NEUTRAL_PATTERN.sub("", qualifiers).strip()
        or any(is_compatible_unit(unit, kind) for unit in units)
        or (kind == "flow" and UNKNOWN_UNIT in units)
    ):
        return kind
    is_generic = words and not _NEUTRAL_PATTERN.sub("", VALUE_PATTERN.sub("", words)).strip()
    return "temp" if is_generic and any(unit in TEMPERATURE_SCALES for unit in units) else None
