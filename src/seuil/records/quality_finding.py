"""The quality warning that readers and quality checks produce."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from seuil.common.messages import Message

type Severity = Literal["critical", "warning"]


@dataclass(frozen=True)
class QualityFinding(Message):
    """A translatable message about a suspected error in a record or in one of its files.

    Attributes
    ----------
    severity : {"critical", "warning"}
        "critical" if the anomaly suggests a wrong unit over a year or more.
    variable : {"rain", "temp", "pet", "flow"} or None
        Variable concerned; None if the finding concerns a file or the whole record.
    date_range : tuple of two Timestamp, or None
        First and last time step concerned; None if the finding has no specific period.
    """

    severity: Severity = "warning"
    variable: str | None = None
    date_range: tuple[pd.Timestamp, pd.Timestamp] | None = None
