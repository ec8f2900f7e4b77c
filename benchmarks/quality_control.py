"""Count the values that quality control removes from clean records.

    python -m benchmarks.quality_control DIRECTORY

DIRECTORY holds one Parquet file for each catchment, with the columns date, precip_mm and flow_mm.
No model is fitted. A simulation can only restore a flow, so the counts are upper bounds.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from seuil.records import Record, ScreenedValue, Step
from seuil.records.quality.outliers import ReferenceStatistics
from seuil.records.quality.screening import ModelEvidence, find_suspect_values


def count_removals(name: str, frame: pd.DataFrame, values: tuple[ScreenedValue, ...]) -> Counter:
    """Count the removed values and extremes of one catchment, and print its removed records."""
    flow, counts = frame["flow_mm"], Counter()
    for item in values:
        series = frame["flow_mm" if item.variable == "flow" else "precip_mm"]
        counts[f"{item.variable} {item.reason}"] += 1
        if item.variable == "flow" and 0 < item.value == flow[str(item.date.year)].max():
            counts["annual maxima"] += 1
        if item.value == series.max():
            counts[f"record {item.variable}"] += 1
            print(name, item)
    return counts


def main(directory: Path) -> None:
    """Print the totals of the two-sided and of the causal screening."""
    totals = {"all": Counter(), "two-sided": Counter(), "causal": Counter()}
    for path in sorted(directory.glob("*.parquet")):
        frame = pd.read_parquet(path, columns=["date", "precip_mm", "flow_mm"])
        frame = frame.set_index(pd.DatetimeIndex(frame.pop("date"))).astype(float).round(4)
        record, flow = Record(frame, Step.DAILY), frame["flow_mm"].dropna()
        totals["all"] += Counter(rivers=1, flows=len(flow), years=flow.index.year.nunique())
        training = frame[: flow.index[int(0.7 * len(flow))]]
        reference = ReferenceStatistics.fit(*training.to_numpy().T)
        evidence = ModelEvidence(reference, None, (), lambda table: np.full(len(table), np.nan))
        totals["two-sided"] += count_removals(path.stem, frame, find_suspect_values(record))
        causal_values = find_suspect_values(record, evidence, is_causal=True)
        totals["causal"] += count_removals(f"{path.stem} (causal)", frame, causal_values)
    for name, counts in totals.items():
        print(name, dict(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
