"""Aggregation of rows that cover periods of unequal lengths: dekads, or a change of time step."""

import numpy as np

from seuil.common.arrays import FloatArray, IntArray, find_true_runs
from seuil.readers.parsing.date_parts import forward_fill
from seuil.readers.parsing.date_patterns import split_dates
from seuil.records.step import SECONDS_PER_DAY, Step
from seuil.records.time_grid import (
    MONTH_INTERVAL,
    RegularSeries,
    convert_to_seconds,
    convert_to_ticks,
    get_tick_days,
)

# First days of the half-months, dekads and pentads of a month.
_MONTH_DIVISIONS = ((1, 16), (1, 11, 21), (1, 6, 11, 16, 21, 26))
_MIN_RUN_LENGTH = 5  # successive equal spacings that establish a time step
_MIN_COARSE_FRACTION = 0.1


def find_row_periods(seconds: IntArray, step: Step | None) -> tuple[IntArray, int] | None:
    """Find the duration of each row, if rows have unequal durations that aggregate exactly.

    Parameters
    ----------
    seconds : ndarray of shape (row_count,)
        Distinct, sorted timestamps in seconds since 1970.
    step : Step or None
        Requested time step.

    Returns
    -------
    tuple of (ndarray of shape (row_count,), int) or None
        Durations in seconds, and the interval to which the rows aggregate; None for other series.
    """
    gaps = np.diff(seconds)
    if len(gaps) < _MIN_RUN_LENGTH or (min_gap := gaps.min()) == gaps.max():
        return None
    if min_gap >= 3 * SECONDS_PER_DAY:
        durations = _measure_month_divisions(seconds) if step in (None, Step.MONTHLY) else None
        return None if durations is None else (durations, MONTH_INTERVAL)
    if (gaps > min_gap).sum() < _MIN_RUN_LENGTH:
        return None
    return _measure_step_changes(seconds, gaps, step)


def _measure_month_divisions(seconds: IntArray) -> IntArray | None:
    """Return the durations of parts of months that are dated at their start, middle or end."""
    day = split_dates((seconds // SECONDS_PER_DAY).astype("M8[D]"))["day"]
    months = convert_to_ticks(seconds, MONTH_INTERVAL)
    month_days = np.asarray(get_tick_days(months, MONTH_INTERVAL), np.int64)
    for first_days in map(np.array, _MONTH_DIVISIONS):
        part = np.searchsorted(first_days, day, "right") - 1
        lengths = np.minimum(np.append(first_days, 32)[part + 1], month_days + 1) - first_days[part]
        elapsed = day - first_days[part]
        steps = np.diff(months * len(first_days) + part)
        is_aligned = not np.ptp(elapsed) or (elapsed == lengths - 1).all()
        if is_aligned and steps.min() == 1 == np.median(steps):
            return lengths * SECONDS_PER_DAY
    return None


def _measure_step_changes(
    seconds: IntArray, gaps: IntArray, step: Step | None
) -> tuple[IntArray, int] | None:
    """Return the durations and the coarsest interval of a series whose time step changes."""
    spacings, month_seconds = gaps.copy(), np.zeros(len(seconds), np.int64)
    if step is Step.MONTHLY:
        months = convert_to_ticks(seconds, MONTH_INTERVAL)
        month_seconds = convert_to_seconds(months + 1, MONTH_INTERVAL) - seconds
        spacings[(gaps == month_seconds[:-1]) & (gaps >= 28 * SECONDS_PER_DAY)] = -1
    intervals: IntArray = np.zeros(len(seconds), np.int64)
    starts, stops = find_true_runs(spacings[1:] == spacings[:-1])
    is_step = (stops - starts >= _MIN_RUN_LENGTH - 1) & (SECONDS_PER_DAY % spacings[starts] == 0)
    if len(np.unique(spacings[starts[is_step]])) < 2:
        return None
    for start, stop in zip(starts[is_step], stops[is_step], strict=True):
        intervals[start : stop + 1] = spacings[start]
    intervals[0] = spacings[starts[is_step][0]]
    intervals = forward_fill(intervals, intervals == 0)
    has_months = intervals.min() < 0
    coarsest = -1 if has_months else int(intervals.max())
    durations = np.where(intervals < 0, month_seconds, intervals)
    durations[:-1] = np.minimum(durations[:-1], gaps)
    is_coarse = intervals == coarsest
    if not has_months and (coarsest % intervals).any():
        return None
    # A short stretch of sparser rows is a series of gaps, unless the record is that coarse anyway.
    if step is None and durations[is_coarse].sum() < _MIN_COARSE_FRACTION * durations.sum():
        return None
    if step is not None and coarsest > step.days * SECONDS_PER_DAY:
        return None
    return durations, MONTH_INTERVAL if has_months else coarsest


def aggregate_periods(
    seconds: IntArray, durations: IntArray, values: FloatArray, interval: int, *, is_total: bool
) -> RegularSeries:
    """Aggregate rows of unequal durations to one interval.

    Parameters
    ----------
    seconds, durations, values : ndarray of shape (row_count,)
        Timestamp, duration in seconds and value in standard units of each row.
    interval : int
        Target interval, in which each row is wholly contained.
    is_total : bool
        True to sum the values, False to average them by duration.

    Returns
    -------
    RegularSeries
        Series that is missing wherever the rows do not cover the whole interval.
    """
    ticks = convert_to_ticks(seconds, interval)
    bins = ticks - ticks[0]
    covered = np.bincount(bins, durations)
    sums = np.bincount(bins, values if is_total else values * durations)
    lengths = np.rint(get_tick_days(ticks[0] + np.arange(len(sums)), interval) * SECONDS_PER_DAY)
    totals = np.where(covered == lengths, sums if is_total else sums / lengths, np.nan)
    return RegularSeries(interval, int(ticks[0]), totals, is_total)
