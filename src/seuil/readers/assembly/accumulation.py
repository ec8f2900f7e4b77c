"""Conversion of running totals and multi-day totals to one total per time step."""

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from seuil.records.step import SECONDS_PER_DAY

MAX_DISTRIBUTED_DAYS = 10  # a longer total does not constrain its daily values
_PACKING_NOISE_MM = 0.005
_PET_NOISE_FRACTION = 0.03  # condensation lowers a running total of PET at night
_FALSE_DETECTION_PROBABILITY = 1e-4
_UNREAD_WEEKDAYS = ((5, 6), (4, 5), (6,), (5,), (4,))  # Monday is 0


def difference_running_total(
    values: FloatArray, start: int, interval: int, kind: str
) -> FloatArray | None:
    """Convert a total that restarts at the same time each day, as in ERA5-Land, to increments.

    Parameters
    ----------
    values : ndarray of shape (step_count,)
        Depths in mm at consecutive ticks.
    start, interval : int
        First tick, and step length in seconds, below one day.
    kind : {"rain", "pet"}
        Kind of the series.

    Returns
    -------
    ndarray of shape (step_count,) or None
        Depth in mm during the interval that ends at each tick; None unless `values` is such a
        running total.
    """
    changes = np.diff(values, prepend=np.nan)
    noise = _PACKING_NOISE_MM
    if kind == "pet":
        noise = max(noise, _PET_NOISE_FRACTION * np.fmax.reduce(values))
    steps_per_day = SECONDS_PER_DAY // interval
    fall_slots = (start + np.flatnonzero(changes < -noise)) % steps_per_day
    if not len(fall_slots) or np.ptp(fall_slots):
        return None
    is_reset = (start + np.arange(len(values))) % steps_per_day == fall_slots[0]
    is_continued = ~is_reset & (values - changes > noise)
    # Increments would fall somewhere else; uniformly disaggregated days would never rise.
    if (
        is_continued.sum() < 12
        or not (changes[is_continued] > noise).any()
        or not (changes[is_continued] <= noise).any()
    ):
        return None
    return np.where(is_reset, values, changes).clip(0)


def count_marked_days(values: FloatArray, is_marked: BoolArray) -> IntArray:
    """Count the days of the totals that flags mark as accumulated.

    Parameters
    ----------
    values : ndarray of shape (day_count,)
        Daily precipitation.
    is_marked : ndarray of shape (day_count,)
        True on a total, on the days that it includes, or on both.

    Returns
    -------
    ndarray of shape (day_count,)
        Number of days that each value covers, its own included.
    """
    is_pending = np.isnan(values) | (is_marked & (values == 0))
    day_counts = np.ones(len(values), np.int64)
    for start, stop in zip(*find_true_runs(is_pending), strict=True):
        if stop < len(values) and is_marked[stop]:
            day_counts[stop] += stop - start
        elif stop < len(values) and is_marked[stop - 1]:
            day_counts[stop] += stop - start - is_marked[start:stop].argmax()
    return day_counts


def find_unread_weekdays(values: FloatArray, start: int) -> tuple[BoolArray, IntArray]:
    """Find the weeks in which a gauge was not read on the rest day or the weekend.

    A weekday is unread if it is empty in every week, or during a run of weeks in which it has no
    precipitation although a uniform spread over the week would have given it some (see Viney and
    Bates, 2004, Int. J. Climatol. 24, 1171-1192, on untagged accumulations).

    Parameters
    ----------
    values : ndarray of shape (day_count,)
        Daily precipitation in mm.
    start : int
        Number of days from 1970-01-01 to the first value.

    Returns
    -------
    is_unread : ndarray of shape (day_count,)
        True on the days without a reading.
    day_counts : ndarray of shape (day_count,)
        Number of days that each value covers. It is 1 after unread days whose precipitation is
        evidently not in the next reading.
    """
    offset = (start + 3) % 7  # 1970-01-01 is a Thursday
    padding = offset, 7 - (offset + len(values)) % 7 + 7
    padded = np.pad(values, padding, constant_values=np.nan)
    weeks = padded.reshape(-1, 7)
    is_wet, is_empty = weeks > 0, np.isnan(weeks)
    wet_counts = np.cumulative_sum(is_wet.sum(axis=1), include_initial=True)
    is_unread, day_counts = np.zeros(weeks.shape, bool), np.ones(len(padded), np.int64)
    for weekdays in map(list, _UNREAD_WEEKDAYS):
        starts, stops = find_true_runs(~(is_wet | is_unread)[:, weekdays].any(axis=1))
        run_counts = wet_counts[stops] - wet_counts[starts]
        # Each weekday must be significant alone, after a Bonferroni correction over the weeks.
        probabilities = (1 - 1 / (8 - len(weekdays))) ** run_counts
        is_significant = probabilities < _FALSE_DETECTION_PROBABILITY / len(weeks)
        if len(values) >= 28 and is_empty[:, weekdays].all():
            other_count = len(values) * (1 - len(weekdays) / 7)
            is_significant |= (~is_empty).sum() > 0.85 * other_count
        for run in np.flatnonzero(is_significant):
            rows = np.arange(starts[run], min(stops[run], len(weeks) - 1))
            if not (is_wet[rows].any(axis=0).sum() >= 4 or is_empty[:, weekdays].all()):
                continue  # a weekly pattern of another origin
            is_unread[np.ix_(rows, weekdays)] = True
            readings = 7 * rows + weekdays[-1] + 1
            share = np.nansum(padded[readings]) / max(np.nansum(weeks[rows]), 1e-9)
            if run_counts[run] < 300 or share * (7 - len(weekdays)) > 1.25:
                day_counts[readings] += len(weekdays)
    rows_kept = slice(offset, offset + len(values))
    return is_unread.ravel()[rows_kept], day_counts[rows_kept]


def flag_pending_days(values: FloatArray, day_counts: IntArray) -> BoolArray:
    """Flag the days that precede the reading of their multi-day total.

    Parameters
    ----------
    values, day_counts
        As in `distribute_totals`.

    Returns
    -------
    ndarray of bool of shape (day_count,)
    """
    is_pending = np.zeros(len(values), bool)
    for row in np.flatnonzero(day_counts > 1):
        days = slice(max(0, row + 1 - day_counts[row]), row)
        is_pending[days] |= not (values[days] > 0).any()
    return is_pending


def distribute_totals(values: FloatArray, day_counts: IntArray) -> tuple[FloatArray, int, int]:
    """Distribute each multi-day total uniformly over the days that end with it.

    Parameters
    ----------
    values : ndarray of shape (day_count,)
        Daily precipitation in mm.
    day_counts : ndarray of shape (day_count,)
        Number of days that each value covers. It is ignored if an earlier one of those days has
        precipitation of its own.

    Returns
    -------
    values : ndarray of shape (day_count,)
        Daily precipitation in mm. The days of a nonzero total over more than
        `MAX_DISTRIBUTED_DAYS` are missing.
    distributed_count, discarded_count : int
        Number of totals that were distributed, and that were too long.
    """
    result, distributed_count, discarded_count = values.copy(), 0, 0
    for row in np.flatnonzero((day_counts > 1) & ~np.isnan(values)):
        first = max(0, row + 1 - day_counts[row])
        if (values[first:row] > 0).any():
            continue
        is_too_long = bool(day_counts[row] > MAX_DISTRIBUTED_DAYS and values[row] > 0)
        result[first : row + 1] = np.nan if is_too_long else values[row] / day_counts[row]
        distributed_count += not is_too_long
        discarded_count += is_too_long
    return result, distributed_count, discarded_count
