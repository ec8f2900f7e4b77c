"""Interpretation of a column from the other columns and the title of its table."""

import re
from dataclasses import replace

from seuil.common.text import normalize_words
from seuil.readers.parsing.column_names import (
    OTHER_KIND,
    VALUE_PATTERN,
    ColumnQuantity,
    get_time_role,
)
from seuil.readers.parsing.date_patterns import is_date
from seuil.readers.parsing.flags import find_flag_legend
from seuil.readers.parsing.numbers import is_number
from seuil.readers.parsing.titles import names_water_temperature
from seuil.readers.parsing.vocabulary import get_words, has_words
from seuil.readers.tables.source_table import SourceTable
from seuil.records.units import TEMPERATURE_KINDS, split_units

type QuantitiesByColumn = dict[int, ColumnQuantity]


def refine_quantities(table: SourceTable, quantities: QuantitiesByColumn) -> QuantitiesByColumn:
    """Exclude water temperatures, rank similar columns, and attach flags and periods.

    Parameters
    ----------
    table : SourceTable
        Table that holds the columns.
    quantities : dict of int to ColumnQuantity
        Quantity of each column, from its own label.

    Returns
    -------
    dict of int to ColumnQuantity
        Amended quantities, with the same keys.
    """
    if table.is_self_describing:
        return quantities
    quantities = dict(quantities)
    words = {i: split_units(label)[1] for i, label in enumerate(table.labels)}
    temperatures = [i for i, q in quantities.items() if q.kind in TEMPERATURE_KINDS]
    for i in temperatures:
        group = normalize_words("".join(table.group_labels[i : i + 1]))
        is_other = re.fullmatch(get_words("not_temp", "water_temperature"), group)
        if (is_other or _measures_water(table, quantities)) and not has_words(words[i], "air"):
            quantities[i] = replace(quantities[i], kind=OTHER_KIND)
    titles = [text for text in map(normalize_words, table.title_lines) if has_words(text, "pet")]
    if titles and all(has_words(t, "not_pet") and not has_words(t, "potential") for t in titles):
        for i, quantity in quantities.items():
            if quantity.kind == "pet" and not has_words(words[i], "potential"):
                quantities[i] = replace(quantity, kind=OTHER_KIND)
    quantities |= _add_snowfall(table, quantities, words)
    for i in _find_superseded_columns(quantities, words):
        quantities[i] = replace(quantities[i], rank=quantities[i].rank + 1)
    for i, flag_column in _match_flag_columns(table, quantities, words).items():
        quantities[i] = replace(quantities[i], flag_column=flag_column)
    pattern = get_words("accumulation_period")
    if periods := [i for i, key in enumerate(table.keys) if re.fullmatch(pattern, key)]:
        quantities = {i: replace(q, period_column=periods[0]) for i, q in quantities.items()}
    dates = [i for i, name in enumerate(table.names) if get_time_role(name) == "date"]
    ends = [i for i in dates[1:] if has_words(table.keys[i], "period_end")]
    if ends and any(map(is_date, table.sample_column(ends[0])[:1])):
        quantities = {i: replace(q, end_column=ends[0]) for i, q in quantities.items()}
    return quantities


def _measures_water(table: SourceTable, quantities: QuantitiesByColumn) -> bool:
    """Check whether the title, or else water-quality columns, place the sensor in the water."""
    if names_water_temperature([*table.title_lines, table.sheet or ""]):
        return True
    has_rain = any(quantity.kind == "rain" for quantity in quantities.values())
    has_own_column = any(has_words(key, "water_temperature") for key in table.keys)
    return not (has_rain or has_own_column) and any(
        has_words(key, "water_quality") for key in table.keys
    )


def _add_snowfall(
    table: SourceTable, quantities: QuantitiesByColumn, words: dict[int, str]
) -> QuantitiesByColumn:
    """Return the only rain column with the water equivalent of snowfall added, if there is one."""
    rain = [i for i, quantity in quantities.items() if quantity.kind == "rain"]
    snow = [i for i in words if re.search(r"snowfall.* (?:equivalent|w e|s?we)\b", words[i])]
    if len(rain) != 1 or len(snow) != 1 or "rain" not in words[rain[0]]:
        return {}
    quantity = quantities[rain[0]]
    has_same_unit = split_units(table.labels[snow[0]])[0] == (quantity.unit,)
    return {rain[0]: replace(quantity, addend_column=snow[0])} if has_same_unit else {}


def _find_superseded_columns(quantities: QuantitiesByColumn, words: dict[int, str]) -> list[int]:
    """Find rain next to total precipitation, and other columns next to a mean or to PET."""
    rain = {i: words[i] for i, quantity in quantities.items() if quantity.kind == "rain"}
    qualifiers = {
        i: re.sub(rf"\b(?:{get_words('rain')}|tot[a-z]*|sum)\b| ", "", text)
        for i, text in rain.items()
    }
    totals = {i for i, text in rain.items() if re.search("precip|prcp|niederschlag", text)}
    superseded = [i for i in rain.keys() - totals if qualifiers[i] in map(qualifiers.get, totals)]
    for kind, concept in (("temp", "mean"), ("flow", "mean"), ("pet", "potential")):
        columns = {i for i, quantity in quantities.items() if quantity.kind == kind}
        units = {quantities[i].unit for i in columns}
        preferred = {i for i in columns if has_words(words[i], concept)}
        if preferred and (kind != "flow" or len(units) == 1):
            superseded += columns - preferred
    return superseded


def _match_flag_columns(
    table: SourceTable, quantities: QuantitiesByColumn, words: dict[int, str]
) -> dict[int, int]:
    """Return the flag column of each value column that has one."""
    flag_pattern = re.compile(rf"\b(?:{get_words('flag', 'remark')}|data|de|la)\b")
    subjects: dict[int, set[str]] = {}
    for i, key in enumerate(table.keys):
        if find_flag_legend(key, []):
            subjects[i] = set()
        elif has_words(key, "flag", "remark") and (
            not any(map(is_number, table.sample_column(i)[:1]))
            or find_flag_legend(key, table.title_lines)  # numeric codes need a legend
        ):
            subjects[i] = set(flag_pattern.sub("", key).split())
    if not subjects:
        return {}
    values = [
        i
        for i in words
        if i not in subjects
        and not get_time_role(table.names[i])
        and (words[i] or VALUE_PATTERN.match(table.keys[i]))
    ]
    matches: dict[int, int] = {}
    for flag, subject in sorted(subjects.items(), key=lambda item: not item[1]):
        preceding = [i for i in values if i < flag][-1:]
        if subject:
            named = [i for i in values if subject <= set(words[i].split())]
            targets = [i for i in preceding if i in named] or named
        else:  # a single flag column without a subject describes the whole row
            targets = values if len(subjects) == 1 else preceding
        for i in targets:
            if i in quantities:
                matches.setdefault(i, flag)
    return matches
