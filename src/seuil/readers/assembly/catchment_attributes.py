"""Catchment area and latitude, as stated or implied by the files."""

import re

import numpy as np

from seuil.common.errors import InputError
from seuil.common.text import format_cell, normalize_text
from seuil.readers.assembly.column_values import convert_values
from seuil.readers.assembly.source_column import SourceColumn
from seuil.readers.parsing.dates import NO_DATE
from seuil.records.time_grid import RegularSeries, convert_to_ticks, get_tick_days
from seuil.records.units import FLOW_RATE_FACTORS, compute_m3s_per_mm, is_compatible_unit


def find_area(
    selected: list[SourceColumn],
    unused: list[SourceColumn],
    series: dict[SourceColumn, RegularSeries],
) -> float | None:
    """Find the area that a file states, or else infer it from flows given in two units.

    Parameters
    ----------
    selected, unused : list of SourceColumn
        Columns of the record, in order of precedence, and the other columns.
    series : dict of SourceColumn to RegularSeries
        Normalised series of each selected column.

    Returns
    -------
    float or None
        Catchment area in km², if there is one.
    """
    for column in selected:
        if area := column.layout.area_km2:
            column.log.add_note("records.area", source=column.table.file, area=area)
            return area
    for rate in (c for c in selected if c.kind == "flow" and c.quantity.unit in FLOW_RATE_FACTORS):
        for depth in (c for c in unused if c.table is rate.table and c.rows is rate.rows):
            is_runoff = depth.kind == "flow" and is_compatible_unit(
                depth.quantity.unit or "", "rain"
            )
            if is_runoff and (area := _infer_area(rate, depth, series[rate].interval)):
                rate.log.add_note("records.area_implied", source=rate.table.file, area=area)
                return area
    return None


def _infer_area(rate: SourceColumn, depth: SourceColumn, interval: int) -> float | None:
    """Return the area in km² that converts the flow `rate` to `depth` within 3 %, if any."""
    try:
        is_positive = (rate.numbers.values > 0) & (depth.numbers.values > 0)
    except InputError:
        return None  # errors in an unused column must not stop the reading
    rows = np.flatnonzero(is_positive & (rate.seconds != NO_DATE))
    rows = rows[np.argsort(rate.seconds[rows], kind="stable")][:365]
    if len(rows) < 10:
        return None
    seconds = rate.seconds[rows]
    flow_mm = convert_values(depth, depth.numbers.values[rows], seconds, interval, depth.locate_row)
    flow_m3s = rate.numbers.values[rows] * FLOW_RATE_FACTORS[str(rate.quantity.unit)]
    days = get_tick_days(convert_to_ticks(seconds, interval), interval)
    # The largest depths have the smallest relative rounding error.
    areas = (flow_m3s / (flow_mm * compute_m3s_per_mm(1.0, days)))[flow_mm >= np.median(flow_mm)]
    area = float(f"{areas.mean():.4g}")
    return area if np.abs(areas / area - 1).max() < 0.03 and 1e-3 < area < 1e7 else None


def find_latitude(columns: list[SourceColumn]) -> float | None:
    """Find the first valid latitude that a title or a latitude column states.

    Parameters
    ----------
    columns : list of SourceColumn
        Columns of the record, in order of precedence.

    Returns
    -------
    float or None
        Latitude in degrees north, if there is one.
    """
    for column in columns:
        latitude, index = column.layout.latitude, column.layout.latitude_column
        if latitude is None and index is not None:
            text = normalize_text(format_cell(column.body.columns[index][column.rows][0])).replace(
                ",", "."
            )
            latitude = float(text) if re.fullmatch(r"[-+]?\d+(\.\d*)?(e[-+]?\d+)?", text) else None
        if latitude is not None and abs(latitude) <= 90:
            column.log.add_note("records.latitude", source=column.table.file, latitude=latitude)
            return latitude
    return None
