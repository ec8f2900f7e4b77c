"""Distribution of the multi-day totals of a daily precipitation column."""

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray, IntArray
from seuil.readers.assembly.accumulation import (
    MAX_DISTRIBUTED_DAYS,
    count_marked_days,
    distribute_totals,
    find_unread_weekdays,
    flag_pending_days,
)
from seuil.readers.assembly.source_column import SourceColumn
from seuil.readers.parsing.date_parts import parse_integer
from seuil.readers.parsing.dates import NO_DATE, parse_dates
from seuil.readers.parsing.flags import ValueFlag
from seuil.readers.parsing.vocabulary import get_words
from seuil.records.step import SECONDS_PER_DAY
from seuil.records.time_grid import format_timestamp

_MAX_PERIOD_DAYS = 366


def distribute_multiday_totals(
    column: SourceColumn, values: FloatArray, start: int
) -> tuple[FloatArray, BoolArray]:
    """Distribute the totals that periods, flags or unread weekdays reveal.

    Parameters
    ----------
    column : SourceColumn
        Column of daily precipitation, with its flags and periods.
    values : ndarray of shape (day_count,)
        Its values in mm on consecutive days.
    start : int
        Number of days from 1970-01-01 to the first value.

    Returns
    -------
    values : ndarray
        Daily precipitation in mm from `start`; longer than `values` if the last total starts there.
    is_pending : ndarray of bool
        True on the days whose precipitation was read on a later day.
    """
    quantity = column.quantity

    def align_rows(row_values: FloatArray) -> FloatArray:
        """Place one number per row of `column` on the days of `values`; 0 on the other days."""
        days = column.seconds // SECONDS_PER_DAY - start
        is_kept = (column.seconds != NO_DATE) & (days >= 0) & (days < len(values))
        aligned = np.zeros(len(values))
        np.maximum.at(aligned, days[is_kept], row_values[is_kept])
        return aligned

    day_counts: IntArray = np.ones(len(values), np.int64)
    if quantity.end_column is not None:
        periods = align_rows(_count_period_days(column, quantity.end_column))
        values, day_counts = _move_to_period_ends(values, periods.astype(np.int64))
    elif quantity.period_column is not None:
        periods = column.map_rows([quantity.period_column], parse_integer)
        day_counts = align_rows(periods).astype(np.int64)
    is_marked = column.flags == ValueFlag.ACCUMULATED
    if quantity.accumulation_codes:
        is_marked |= column.match_codes(*quantity.accumulation_codes)
    has_codes = column.numbers.estimated_count or column.numbers.missing_counts
    if has_codes and column.body.columns[column.index].dtype.kind == "O":  # "Acc" or "12.5A"
        pattern = rf"(?i)^(?:{get_words('accumulated')})$|\d ?\(?ac*\)?$"
        is_marked |= column.match_codes(column.index, pattern)
    if quantity.flag_column is not None:
        # "A" also means "approved", unless every such value follows a day without one.
        has_letter = column.match_codes(quantity.flag_column, "^A$")
        days = np.flatnonzero(align_rows(has_letter.astype(float)))
        is_marked |= has_letter & np.isnan(values[days - 1]).all()
    if is_marked.any():
        marked_counts = count_marked_days(values, align_rows(is_marked.astype(float)) > 0)
        day_counts = np.maximum(day_counts, marked_counts)
    is_pending = flag_pending_days(values, day_counts)
    values, count, discarded_count = distribute_totals(values, day_counts)
    if count:
        column.add_note("records.multiday_totals", count=count)
    if discarded_count:
        column.add_note("records.long_totals", days=MAX_DISTRIBUTED_DAYS, count=discarded_count)
    is_unread, day_counts = find_unread_weekdays(values, start)
    if is_unread.any():
        first, last = (start + np.flatnonzero(is_unread)[[0, -1]]) * SECONDS_PER_DAY
        key = "unread_weekdays" if day_counts.max() > 1 else "missing_weekdays"
        column.add_note(
            f"records.{key}", first=format_timestamp(first), last=format_timestamp(last)
        )
        values = np.where(is_unread, np.nan, values)
        is_pending |= flag_pending_days(values, day_counts)
        values = distribute_totals(values, day_counts)[0]
    return values, is_pending


def _count_period_days(column: SourceColumn, end_column: int) -> FloatArray:
    """Return the number of days from the date of each row to its end date; 1 if it is invalid."""
    cells = column.body.columns[end_column][column.rows]
    ends = parse_dates(cells, column.options.date_order, column.locate_row).seconds
    days = np.rint((ends.astype(float) - column.seconds) / SECONDS_PER_DAY)
    days += (days == 0).any()  # the end date is inclusive if a period ends on its first day
    return np.where((days >= 1) & (days <= _MAX_PERIOD_DAYS), days, 1.0)


def _move_to_period_ends(values: FloatArray, day_counts: IntArray) -> tuple[FloatArray, IntArray]:
    """Move each total from its first day to its last, unless another value is in between."""
    extra_count = max(0, day_counts[-1] - 1)
    values = np.pad(values, (0, extra_count), constant_values=np.nan)
    moved_counts = np.ones(len(values), np.int64)
    for first in np.flatnonzero(day_counts > 1):
        last = first + day_counts[first] - 1
        if last < len(values) and np.isnan(values[first + 1 : last + 1]).all():
            values[last], values[first] = values[first], np.nan
            moved_counts[last] = day_counts[first]
    return values, moved_counts
