"""The screening of a record: values that are plainly wrong are replaced with NaN, and listed."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, FloatArray
from seuil.records.quality.outliers import (
    STEP_LIMITS,
    ReferenceStatistics,
    flag_code_digits,
    flag_flow_dropouts,
    flag_flow_spikes,
    flag_rain_outliers,
    review_rain_outliers,
)
from seuil.records.record import FORCING_COLUMNS, Record
from seuil.records.screened_value import ScreenedValue, ScreenedVariable, ScreeningReason
from seuil.records.units import TEMPERATURE_RANGE_C, compute_m3s_per_mm

ASSUMED_RUNOFF_RATIO = 0.3  # Converts m³/s to a depth if there is neither an area nor a model.

type _Flags = dict[tuple[ScreenedVariable, ScreeningReason], BoolArray]


class ModelEvidence(NamedTuple):
    """What a calibrated model adds to the screening of a record.

    Attributes
    ----------
    reference : ReferenceStatistics
        Statistics of the training period.
    area_km2 : float or None
        Area that converts m³/s to a depth.
    known_codes : tuple of ScreenedValue
        Values screened from the training period, which are suspect wherever they recur.
    simulate_flow : callable
        Returns the flow in mm/day for a weather table. It is called only if a flow is suspect.
    """

    reference: ReferenceStatistics
    area_km2: float | None
    known_codes: tuple[ScreenedValue, ...]
    simulate_flow: Callable[[pd.DataFrame], FloatArray]


def find_suspect_values(
    record: Record, evidence: ModelEvidence | None = None, is_causal: bool = False
) -> tuple[ScreenedValue, ...]:
    """Find the values of a record that are impossible, or that its other data contradict.

    Parameters
    ----------
    record : Record
    evidence : ModelEvidence, optional
        Without it, the record supplies its own reference statistics.
    is_causal : bool
        Whether each value is judged only on the steps up to its own. This needs `evidence`.

    Returns
    -------
    tuple of ScreenedValue
        In order of date; empty if `record.keep_suspect` is set.
    """
    if record.keep_suspect:
        return ()
    step, flags = record.step, _flag_impossible_weather(record)
    rain = np.where(flags["rain", "impossible"], np.nan, record.get_values("rain"))
    scale = _estimate_depth_scale(record, rain, evidence.area_km2 if evidence else record.area_km2)
    # Single precision keeps equal flows equal after a conversion of units.
    flow = (scale * record.get_values("flow")).astype(np.float32).astype(float)
    reference = evidence.reference if evidence else ReferenceStatistics.fit(rain, flow)
    flags["flow", "impossible"] = flow > STEP_LIMITS[step].max_rain * reference.runoff_excess
    flow[flags["flow", "impossible"]] = np.nan
    is_code = _flag_codes(record, "rain", evidence)
    # An error code that fills a whole row must not confirm itself.
    is_shared = (record.get_values("rain") == record.get_values("flow")) & (flow != 0)
    is_outlier = flag_rain_outliers(rain, is_code, reference, step)
    if not is_causal:
        response = np.where(is_shared, np.nan, flow)
        is_outlier = review_rain_outliers(rain, response, is_outlier, is_code, reference, step)
    flags["rain", "outlier"] = is_outlier
    weather_values = _list_flagged_values(record, flags)
    is_removed = is_outlier | flags["rain", "impossible"]
    rain[is_removed] = np.where(is_shared, 0, np.nan)[is_removed]
    is_code = _flag_codes(record, "flow", evidence)

    def flag_flows(simulated: FloatArray) -> _Flags:
        """Flag the spikes, and then the dropouts among the other flows."""
        is_spike = flag_flow_spikes(flow, rain, simulated, is_code, reference, step, is_causal)
        remaining = np.where(is_spike, np.nan, flow)
        is_dropout = flag_flow_dropouts(remaining, simulated, reference, step, is_causal)
        return {("flow", "outlier"): is_spike, ("flow", "dropout"): is_dropout}

    flags = flag_flows(np.full(len(flow), np.nan))
    if evidence and any(mask.any() for mask in flags.values()):
        weather = remove_values(record, weather_values).frame
        flags = flag_flows(evidence.simulate_flow(weather) * step.days)
    values = _match_values(record, evidence.known_codes if evidence else ())
    values += weather_values + _list_flagged_values(record, flags)
    return tuple(sorted({(item.date, item.variable): item for item in values}.values()))


def flag_suspect_weather(record: Record, evidence: ModelEvidence) -> _Flags:
    """Flag the weather values that are impossible or plainly an error code, each row on its own.

    Parameters
    ----------
    record : Record
        Weather whose dates may repeat, as in an ensemble forecast.
    evidence : ModelEvidence

    Returns
    -------
    dict of ndarray of bool of shape (row_count,)
        One mask for each variable and reason.
    """
    flags, is_code = _flag_impossible_weather(record), _flag_codes(record, "rain", evidence)
    rain = np.where(flags["rain", "impossible"], np.nan, record.get_values("rain"))
    flags["rain", "outlier"] = flag_rain_outliers(rain, is_code, evidence.reference, record.step)
    return flags


def remove_values(record: Record, values: Iterable[ScreenedValue]) -> Record:
    """Replace values with NaN in a copy of a record.

    Parameters
    ----------
    record : Record
    values : iterable of ScreenedValue
        Those outside the record are listed but have no effect.

    Returns
    -------
    Record
        The record, with the values in `screened`.
    """
    values, frame = tuple(values), record.frame.copy(deep=False)
    for variable in {item.variable for item in values if not item.gauge}:
        column = record.flow.name if variable == "flow" else FORCING_COLUMNS[variable]
        if column in frame:
            dates = [item.date for item in values if item.variable == variable]
            frame[column] = frame[column].mask(frame.index.isin(dates))
    return replace(record, frame=frame, screened=values)


def screen_record(
    record: Record, evidence: ModelEvidence | None = None, is_causal: bool = False
) -> Record:
    """Replace the suspect values of a record with NaN, unless it is already screened.

    Parameters
    ----------
    record, evidence, is_causal
        See `find_suspect_values`.

    Returns
    -------
    Record
        The record, with the replaced values in `screened`.
    """
    if record.screened is not None:
        return record
    return remove_values(record, find_suspect_values(record, evidence, is_causal))


def _flag_impossible_weather(record: Record) -> _Flags:
    """Flag the precipitation, PET and temperature outside their physical range."""
    limits = STEP_LIMITS[record.step]
    ranges: dict[ScreenedVariable, tuple[float, float]] = {
        "rain": (0, limits.max_rain),
        "pet": (-limits.max_pet, limits.max_pet),
        "temp": TEMPERATURE_RANGE_C,
    }
    flags: _Flags = {}
    for variable, (low, high) in ranges.items():
        values = record.get_values(variable)
        flags[variable, "impossible"] = (values < low) | (values > high)
    return flags


def _flag_codes(
    record: Record, variable: ScreenedVariable, evidence: ModelEvidence | None
) -> BoolArray:
    """Flag the values that look like an error code, or were one in the training period."""
    values, known = record.get_values(variable), evidence.known_codes if evidence else ()
    codes = [item.value for item in known if item.variable == variable and item.value > 0]
    return flag_code_digits(values) | np.isin(values, codes)


def _estimate_depth_scale(record: Record, rain: FloatArray, area_km2: float | None) -> float:
    """Return the depth in mm per time step of one unit of flow; NaN if it is unknown."""
    if record.flow_unit != "m3/s":
        return 1.0
    if area_km2:
        return float(1 / compute_m3s_per_mm(area_km2, record.step.days))
    flow = record.get_values("flow")
    reference = ReferenceStatistics.fit(rain, flow)
    if not (reference.extreme_rain > 0 and reference.high_flow > 0):
        return np.nan
    mean_flow = np.minimum(flow[flow >= 0], reference.high_flow).mean()
    mean_rain = np.nanmean(np.minimum(rain, reference.extreme_rain))
    return float(ASSUMED_RUNOFF_RATIO * mean_rain / mean_flow)


def _match_values(record: Record, values: tuple[ScreenedValue, ...]) -> list[ScreenedValue]:
    """Return those of `values` that a record holds on the same date."""
    rows = record.frame.index.get_indexer(pd.DatetimeIndex([item.date for item in values]))
    return [
        item
        for item, row in zip(values, rows, strict=True)
        if row >= 0 and not item.gauge and record.get_values(item.variable)[row] == item.value
    ]


def _list_flagged_values(record: Record, flags: _Flags) -> list[ScreenedValue]:
    """Convert masks, by variable and reason, to dated values."""
    return [
        ScreenedValue(date.to_pydatetime(), variable, float(value), reason)
        for (variable, reason), mask in flags.items()
        if mask.any()
        for date, value in zip(
            record.frame.index[mask], record.get_values(variable)[mask], strict=True
        )
    ]
