"""A directory of catchments, with the split that every benchmark uses.

`catchments.csv` lists `id`, `step` and `lat`, and optionally `licence` and `credit`. Each
`<id>.csv` has `date`, `precip_mm`, `flow_mm`, and `temp_c` or `pet_mm`. The first 60 % of the
rows are the training period, and the rest are the test period.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import seuil
from seuil import scores
from seuil.records import Step


@dataclass
class Catchment:
    """One benchmark catchment.

    Attributes
    ----------
    name, step, latitude, licence, credit
        Its row of `catchments.csv`.
    frame : DataFrame
        Weather and flow by date, in mm per time step and °C.
    """

    name: str
    frame: pd.DataFrame
    step: Step
    latitude: float | None
    licence: str
    credit: str

    @property
    def test_start(self) -> int:
        """Index of the first row of the test period."""
        return len(self.frame) * 3 // 5

    def read_record(self) -> seuil.Record:
        """Return the whole record."""
        return seuil.read(self.frame, latitude=self.latitude)

    def read_training_record(self) -> seuil.Record:
        """Return the record of the training period."""
        return seuil.read(self.frame[: self.test_start], latitude=self.latitude)

    def compute_test_nse(self, simulated: ArrayLike) -> float:
        """Return the test-period NSE of `simulated`, which has one flow for each row of `frame`."""
        pair = np.array([self.frame.flow_mm, simulated])[:, self.test_start :]
        return scores.nse(observed=pair[0], simulated=pair[1])


def load_catchments(directory: Path, step: Step) -> list[Catchment]:
    """Read the catchments of one time step; the monthly set includes the aggregated daily ones."""
    catchments = []
    for name, row in pd.read_csv(directory / "catchments.csv", index_col="id").iterrows():
        if row.step == step or (row.step, step) == (Step.DAILY, Step.MONTHLY):
            frame = seuil.read(directory / f"{name}.csv", step=step).frame
            has_data = frame.notna().any(axis="columns")
            frame = frame[has_data.idxmax() : has_data[::-1].idxmax()]
            latitude = None if pd.isna(row.lat) else float(row.lat)
            attribution = str(row.get("licence", "")), str(row.get("credit", ""))
            catchments.append(Catchment(str(name), frame, step, latitude, *attribution))
    return catchments


def load_reference_scores(directory: Path) -> pd.DataFrame:
    """Read `reference.csv`, with one column of scores for each peer model; empty if absent."""
    path = directory / "reference.csv"
    return pd.read_csv(path, index_col="id") if path.exists() else pd.DataFrame()


def run_selected_benchmarks(description: str, **functions: Callable[[Path], None]) -> None:
    """Call the `functions` named on the command line, or all of them, with its directory."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="*", default=functions)
    arguments = parser.parse_args()
    for name in arguments.names:
        functions[name](arguments.directory)
