"""A value that quality control treats as missing, and the messages that list such values."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, Self

import pandas as pd

from seuil.common.messages import Message
from seuil.records.quality_finding import QualityFinding
from seuil.records.step import Step

MAX_LISTED_RUNS = 50

type ScreenedVariable = Literal["rain", "temp", "pet", "flow", "upstream"]
type ScreeningReason = Literal["impossible", "outlier", "dropout"]


@dataclass(frozen=True, order=True)
class ScreenedValue:
    """A value that quality control replaced with NaN.

    Attributes
    ----------
    date : datetime
        Start of the time step.
    variable : {"rain", "temp", "pet", "flow", "upstream"}
    value : float
        The value in the unit of the record.
    reason : {"impossible", "outlier", "dropout"}
        Outside the physical range; too high for the other data; or a zero flow that the river
        cannot have reached.
    gauge : str
        Name and unit of the gauge if `variable` is "upstream", otherwise empty.
    """

    date: datetime
    variable: ScreenedVariable
    value: float
    reason: ScreeningReason
    gauge: str = ""

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self  # The value is immutable, and pandas copies `attrs` in every operation.


def describe_screened_values(values: Iterable[ScreenedValue], step: Step) -> list[QualityFinding]:
    """List screened values with their dates, in one message for each variable and reason.

    Parameters
    ----------
    values : iterable of ScreenedValue
    step : Step
        Time step of their record.

    Returns
    -------
    list of QualityFinding
        Consecutive equal values are listed as one period, and only the latest `MAX_LISTED_RUNS`
        periods are listed.
    """
    groups: dict[tuple[str, str, str], list[ScreenedValue]] = {}
    for item in sorted(values):
        is_negative = item.variable == "rain" and item.value < 0  # `keep_suspect` cannot keep it.
        reason: str = "negative" if is_negative else item.reason
        groups.setdefault((item.variable, item.gauge, reason), []).append(item)
    messages = []
    for (variable, gauge, reason), items in groups.items():
        runs = _format_runs(items, step)
        listed = ["…"] * (len(runs) > MAX_LISTED_RUNS) + runs[-MAX_LISTED_RUNS:]
        name = Message("quality.upstream" if gauge else f"records.{variable}", {"gauge": gauge})
        if reason == "outlier":
            reason = "outlier_rain" if variable == "rain" else "outlier_flow"
        placeholders = {
            "variable": name,
            "reason": Message(f"quality.{reason}"),
            "count": len(items),
            "dates": ", ".join(listed),
        }
        date_range = pd.Timestamp(items[0].date), pd.Timestamp(items[-1].date)
        key = "quality.screened_negative" if reason == "negative" else "quality.screened"
        messages.append(QualityFinding(key, placeholders, "warning", variable, date_range))
    return messages


def _format_runs(items: list[ScreenedValue], step: Step) -> list[str]:
    """Format each run of equal values at consecutive steps as "FIRST/LAST (VALUE)"."""
    ordinals = pd.DatetimeIndex([item.date for item in items]).to_period(step.freq[0]).asi8
    runs = []
    for (_, value), group in groupby(
        range(len(items)), lambda i: (ordinals[i] - i, items[i].value)
    ):
        dates = [f"{items[i].date:{step.date_format}}" for i in group]
        runs.append(f"{'/'.join(dict.fromkeys([dates[0], dates[-1]]))} ({value:.7g})")
    return runs
