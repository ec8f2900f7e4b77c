"""Search of nested JSON for time series, whatever the names of the enclosing keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from seuil.readers.parsing.date_patterns import is_date

type JsonObject = dict[str, Any]

_MAX_DEPTH = 12
_MAX_TITLE_LINES = 200
_METADATA_PATTERN = re.compile(
    r"name|unit|param|variable|description|latitude|utc.offset|time.?zone", re.IGNORECASE
)


@dataclass
class JsonSeries:
    """A table found in a JSON document.

    Attributes
    ----------
    rows : list of dict, or dict of str to list
        Records, or columns by name.
    title_lines : list of str
        Metadata of the enclosing objects, from the outermost to the innermost.
    """

    rows: list[JsonObject] | dict[str, list[Any]]
    title_lines: list[str]

    @property
    def row_count(self) -> int:
        """Number of rows."""
        return len(self.rows if isinstance(self.rows, list) else next(iter(self.rows.values())))


def find_series(content: Any) -> list[JsonSeries]:
    """Find the dated records, parallel arrays and values keyed by date in a document.

    Parameters
    ----------
    content : object
        Parsed JSON.

    Returns
    -------
    list of JsonSeries
        Tables found. Short lists next to much longer ones are metadata, and are omitted.
    """
    found = list(_search_node(content, {}, [], 0))
    longest = max((series.row_count for series in found), default=0)
    return [s for s in found if s.row_count > 5 or 2 * s.row_count > longest]


def _is_timestamp(value: Any) -> bool:
    """Check whether a value is a date as text, or a Unix time from 1973 onwards."""
    if isinstance(value, str):
        return is_date(value, allow_numbers=len(value) in (6, 10, 13))
    return isinstance(value, int) and value >= 1e8 and value % 60 in (0, 40) and value < 1e13


def _search_node(
    node: Any, parent: JsonObject, title: list[str], depth: int
) -> Iterator[JsonSeries]:
    """Yield the tables in `node`, whose nearest enclosing object is `parent`."""
    if depth > _MAX_DEPTH or not node:
        return
    if isinstance(node, dict):
        yield from _search_object(node, parent, title, depth)
    elif isinstance(node, list) and isinstance(node[0], list):
        names = parent.get("columns") or parent.get("fields") or ["date", "value"]
        names = names.split(",") if isinstance(names, str) else names
        if isinstance(names, list) and any(map(_is_timestamp, node[0])):
            rows = (row for row in node if isinstance(row, list))
            yield JsonSeries([dict(zip(map(str, names), r, strict=False)) for r in rows], title)
    elif isinstance(node, list) and all(isinstance(item, dict) for item in node):
        is_dated = any(map(_is_timestamp, _flatten_record(node[0]).values()))
        if is_dated and not any(_search_node(node[0], parent, title, depth + 1)):
            yield JsonSeries([row for item in node for row in _expand_record(item)], title)
        else:
            for item in node:
                yield from _search_node(item, parent, title, depth + 1)


def _search_object(
    node: JsonObject, parent: JsonObject, title: list[str], depth: int
) -> Iterator[JsonSeries]:
    """Yield the tables in an object: parallel arrays, values keyed by date, or nested tables."""
    title = (title + list(_list_metadata(node)))[-_MAX_TITLE_LINES:]
    if _is_keyed_by_date(node):
        rows = [
            {"date": date} | (_flatten_record(v) if isinstance(v, dict) else {"value": v})
            for date, v in node.items()
        ]
        yield JsonSeries(rows, title)
        return
    if all(map(_is_keyed_by_date, node.values())):
        dates = list(dict.fromkeys(date for values in node.values() for date in values))
        columns = {name: list(map(values.get, dates)) for name, values in node.items()}
        yield JsonSeries({"date": dates} | columns, title)
        return
    units = {
        name: unit
        for key, value in (parent | node).items()
        if key.endswith("units") and isinstance(value, dict)
        for name, unit in value.items()
    }
    for key, value in node.items():
        if isinstance(value, list) and value and all(map(_is_timestamp, value[:3])):
            others = {name: child for name, child in node.items() if name != key}
            if columns := dict(_collect_arrays(others, "value", len(value), units, depth)):
                yield JsonSeries({"time": value} | columns, title)
                return
    for key, child in node.items():
        if isinstance(child, dict | list):
            yield from _search_node(child, node, [*title, key], depth + 1)


def _is_keyed_by_date(node: Any) -> bool:
    """Check whether a value is an object whose first key is a date."""
    return isinstance(node, dict) and _is_timestamp(next(iter(node), None))


def _list_metadata(node: JsonObject) -> Iterator[str]:
    """Yield a line for each name, unit, latitude or time zone, down to two objects below."""
    for key, value in _flatten_record(node).items():
        is_described = _METADATA_PATTERN.search(key) and not isinstance(value, list)
        if is_described and not re.search("(?i)(?:site|station).*name", key):
            yield f"{key}: {value}"


def _collect_arrays(
    node: Any, name: str, length: int, units: JsonObject, depth: int
) -> Iterator[tuple[str, list[Any]]]:
    """Yield the label and the values of each array of `length` scalars below `node`."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(node, dict):
        for key, child in node.items():
            is_payload = key in ("data", "values") and isinstance(child, list)
            unit = node.get("unit", node.get("units")) if is_payload else units.get(key)
            label = name if is_payload else key
            label += f" ({unit})" if isinstance(unit, str) and unit else ""
            if key != "coordinates":
                yield from _collect_arrays(child, label, length, units, depth + 1)
    elif isinstance(node, list) and node and isinstance(node[0], dict):
        for index, item in enumerate(node):
            for label, values in _collect_arrays(item, name, length, units, depth + 1):
                yield (f"{index + 1} {label}" if len(node) > 1 else label), values
    elif isinstance(node, list) and len(node) == length:
        yield name, node


def _flatten_record(record: JsonObject, prefix: str = "", depth: int = 0) -> JsonObject:
    """Join the keys of nested objects; an object of a value and a unit becomes one column."""
    flat: JsonObject = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat[prefix + _split_camel_case(key)] = value
        elif "value" in value and isinstance(unit := value.get("unit", value.get("units")), str):
            flat[f"{prefix}{key} ({unit})"] = value["value"]
        elif depth < 2 and not _is_keyed_by_date(value):
            flat |= _flatten_record(value, "" if key == "properties" else f"{key} ", depth + 1)
    return flat


@lru_cache(maxsize=4096)
def _split_camel_case(key: str) -> str:
    """Separate the words of a key such as "elementId"."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", key)


def _expand_record(record: JsonObject) -> list[JsonObject]:
    """Return one row, or one row per item if the record has a list of observations."""
    flat = _flatten_record(record)
    for key, items in flat.items():
        is_list = isinstance(items, list) and items
        if is_list and all(isinstance(item, dict) for item in items) and "value" in items[0]:
            shared = {name: value for name, value in flat.items() if name != key}
            return [shared | _flatten_record(item) for item in items]
    return [flat]
