"""Negative precipitation and impossible temperatures, on their way to quality control.

A sum or a mean could bring such a value into the physical range. The result of each combination is
therefore the impossible value itself, which quality control then lists and treats as missing.
"""

from dataclasses import replace

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray, IntArray
from seuil.records.time_grid import RegularSeries, convert_to_ticks
from seuil.records.units import TEMPERATURE_RANGE_C, get_variable

# A frequent negative precipitation may be the code of a trace, which is not a missing value.
_MAX_ISOLATED_FRACTIONS = frozendict(rain=0.01, temp=0.1)
_MAX_ISOLATED_COUNT, _MAX_SHORT_SERIES_FRACTION = 3, 0.25  # Limits for a short series.
_TEMPERATURE_MARGIN_C = 5  # A series in a wrong unit also has values just inside the range.


def flag_impossible_values(kind: str, values: FloatArray) -> BoolArray:
    """Flag negative precipitation, and temperatures outside `TEMPERATURE_RANGE_C`.

    Parameters
    ----------
    kind : str
        Column kind. Nothing is flagged for PET and flow.
    values : ndarray
        Values in standard units.

    Returns
    -------
    ndarray of bool
    """
    if get_variable(kind) == "temp":
        return (values < TEMPERATURE_RANGE_C[0]) | (values > TEMPERATURE_RANGE_C[1])
    return (values < 0) & (kind == "rain")


def has_systematic_error(kind: str, values: FloatArray) -> bool:
    """Test whether the impossible values of a series indicate a wrong unit or an unknown code.

    Parameters
    ----------
    kind, values
        As in `flag_impossible_values`.

    Returns
    -------
    bool
        False if there is no impossible value, or if they are isolated.
    """
    if not (is_impossible := flag_impossible_values(kind, values)).any():
        return False
    variable, value_count = get_variable(kind), np.isfinite(values).sum()
    max_count = max(_MAX_ISOLATED_COUNT, _MAX_ISOLATED_FRACTIONS[variable] * value_count)
    if is_impossible.sum() > min(max_count, _MAX_SHORT_SERIES_FRACTION * value_count):
        return True
    is_near_limit = values[~is_impossible] > TEMPERATURE_RANGE_C[1] - _TEMPERATURE_MARGIN_C
    return variable == "temp" and bool(is_near_limit.sum() >= is_impossible.sum())


def restore_impossible_values(
    series: RegularSeries, kind: str, seconds: IntArray, values: FloatArray
) -> RegularSeries:
    """Copy each impossible input of a combined series to the step that contains it.

    Parameters
    ----------
    series : RegularSeries
        Sum or mean of the inputs.
    kind : str
        Column kind of the inputs.
    seconds, values : ndarray of shape (input_count,)
        Timestamps of the inputs, within `series`, and their values in standard units.

    Returns
    -------
    RegularSeries
    """
    if not (is_impossible := flag_impossible_values(kind, values)).any():
        return series
    restored = series.values.copy()
    rows = convert_to_ticks(seconds[is_impossible], series.interval) - series.start
    restored[rows] = values[is_impossible]
    return replace(series, values=restored)


def compute_mid_range(minima: FloatArray, maxima: FloatArray) -> FloatArray:
    """Average minimum and maximum temperatures, or return the one that is impossible.

    Parameters
    ----------
    minima, maxima : ndarray of shape (step_count,)
        Temperatures in °C.

    Returns
    -------
    ndarray of shape (step_count,)
    """
    conditions = [flag_impossible_values("temp", values) for values in (minima, maxima)]
    return np.select(conditions, [minima, maxima], (minima + maxima) / 2)
