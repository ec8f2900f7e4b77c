"""The record of a catchment: standard units, a regular time index, and NaN in the gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, FloatArray
from seuil.common.messages import Message
from seuil.records.quality_finding import QualityFinding
from seuil.records.screened_value import ScreenedValue
from seuil.records.step import Step
from seuil.records.units import compute_m3s_per_mm

FORCING_COLUMNS = frozendict(rain="precip_mm", temp="temp_c", pet="pet_mm")


@dataclass(frozen=True)
class VariableOrigin:
    """Provenance of one variable of a record.

    Attributes
    ----------
    variable : {"rain", "temp", "pet", "flow"}
        Variable that was read.
    source, column, unit : str
        File, column name and unit of the original values.
    basis : {"header", "title", "cells", "name", "format", "option"}
        Where the unit was found; "name" is the name of the file or sheet.
    """

    variable: str
    source: str
    column: str
    unit: str
    basis: str

    @property
    def message(self) -> Message:
        """Translatable sentence that states the provenance."""
        variable = Message(f"records.{self.variable}")
        basis = Message(f"records.basis_{self.basis}")
        return Message("records.origin", vars(self) | {"variable": variable, "basis": basis})


@dataclass(frozen=True, eq=False)
class Record:
    """Meteorological forcing and flow of a catchment on one time index, as `read` returns it.

    Attributes
    ----------
    frame : DataFrame
        Regular index named `date`, and those of the columns `precip_mm`, `temp_c`, `pet_mm` and
        `flow_mm` or `flow_m3s` that the sources provide. Missing values are NaN.
    step : Step
        Time step of `frame`.
    area_km2, latitude : float or None
        Catchment area in km², and latitude in degrees north.
    notes : tuple of Message
        Conversions and assumptions applied during reading.
    doubts : tuple of QualityFinding
        Quality warnings about the files. `findings` returns them with those about the values.
    origins : mapping of str to tuple of VariableOrigin
        Provenance of each column of `frame`.
    flags : DataFrame or None
        If gauges were combined, True by date and column where a gauge was missing and the value
        was estimated from the other gauges.
    disaggregated_from : mapping of str to Step
        Original time step of each column that was disaggregated from a coarser step.
    keep_suspect : bool
        Whether quality control accepts every value.
    screened : tuple of ScreenedValue, or None
        The values that quality control replaced with NaN; None if it has not run on this record.
    rain_sources : DataFrame or None
        Precipitation of each gauge, if several were read without weights. `precip_mm` is then their
        plain mean, which a model replaces with its calibrated mean.
    pending_dates : DatetimeIndex or None
        Steps whose precipitation is a share of a multi-day total that was read in a later step.
    """

    frame: pd.DataFrame
    step: Step
    area_km2: float | None = None
    latitude: float | None = None
    notes: tuple[Message, ...] = ()
    doubts: tuple[QualityFinding, ...] = ()
    origins: Mapping[str, tuple[VariableOrigin, ...]] = field(default_factory=dict)
    flags: pd.DataFrame | None = None
    disaggregated_from: Mapping[str, Step] = field(default_factory=dict)
    keep_suspect: bool = False
    screened: tuple[ScreenedValue, ...] | None = None
    rain_sources: pd.DataFrame | None = None
    pending_dates: pd.DatetimeIndex | None = None

    @property
    def is_pending(self) -> BoolArray:
        """True in the rows of `frame` that are in `pending_dates`."""
        if self.pending_dates is None:
            return np.zeros(len(self.frame), bool)
        return self.frame.index.isin(self.pending_dates)

    @property
    def lagged_frame(self) -> pd.DataFrame:
        """Copy of `frame` in which the disaggregated columns are lagged until they are known.

        A monthly mean is unknown until the month ends, so a column disaggregated from months is
        lagged by one year; one disaggregated from days, by one day.
        """
        lagged_columns = {
            name: self.frame[name].shift(self.step.count_steps(365 if step is Step.MONTHLY else 1))
            for name, step in self.disaggregated_from.items()
            if name in self.frame
        }
        return self.frame.assign(**lagged_columns)

    @property
    def known_frame(self) -> pd.DataFrame:
        """Copy of `frame` with only the information available at the end of each step.

        It is `lagged_frame`, with NaN precipitation on `pending_dates`.
        """
        return _mask_precipitation(self.lagged_frame, self.is_pending)

    def mask_open_total(self, row: int) -> pd.DataFrame:
        """Return `frame` without the shares, up to `row`, of a total that was read after `row`.

        Parameters
        ----------
        row : int
            Index of the last time step that is known.
        """
        is_open = np.zeros(len(self.frame), bool)
        is_open[row::-1] = np.logical_and.accumulate(self.is_pending[row::-1])
        return _mask_precipitation(self.frame, is_open)

    def mask_period(self, is_masked: BoolArray) -> pd.DataFrame:
        """Return a copy of `frame` with no information on a period.

        A disaggregated value or a share of a multi-day total depends on every step of the original
        value, so it is NaN if any of those steps is in the period.

        Parameters
        ----------
        is_masked : ndarray of bool of shape (step_count,)
            True in the period.
        """
        frame, mask = self.frame.copy(), pd.Series(is_masked, self.frame.index)
        frame.loc[is_masked] = np.nan
        for name, step in self.disaggregated_from.items():
            frame.loc[mask.resample(step.freq).transform("any"), name] = np.nan
        total_ids = np.cumulative_sum(~self.is_pending, include_initial=True)[:-1]
        return _mask_precipitation(frame, np.isin(total_ids, total_ids[is_masked]))

    @property
    def flow_unit(self) -> str | None:
        """Unit of `flow`: "m3/s" or "mm"; None if the record has no flow."""
        if "flow_m3s" in self.frame:
            return "m3/s"
        return "mm" if "flow_mm" in self.frame else None

    @property
    def flow(self) -> pd.Series:
        """Flow in `flow_unit`; all NaN if the record has no flow."""
        for column in ("flow_m3s", "flow_mm"):
            if column in self.frame:
                return self.frame[column]
        return pd.Series(float("nan"), index=self.frame.index)

    @property
    def runoff_mm(self) -> FloatArray | None:
        """Flow as a depth in mm per step; None without flow, or for m³/s without an area."""
        flow = self.flow.to_numpy(float)
        if self.flow_unit == "m3/s" and self.area_km2:
            return flow / compute_m3s_per_mm(self.area_km2, self.step.get_lengths(self.frame.index))
        return flow if self.flow_unit == "mm" else None

    def get_values(self, variable: str) -> FloatArray:
        """Return the values of a variable; all NaN if the record lacks it.

        Parameters
        ----------
        variable : {"rain", "temp", "pet", "flow"}
        """
        if variable == "flow":
            return self.flow.to_numpy(float)
        if FORCING_COLUMNS[variable] not in self.frame:
            return np.full(len(self.frame), np.nan)
        return self.frame[FORCING_COLUMNS[variable]].to_numpy(float)

    def __repr__(self) -> str:
        """Return the time step, period and column names."""
        bounds = self.frame.index[:1].append(self.frame.index[-1:])
        period = " to ".join(bounds.strftime(self.step.date_format))
        return f"<Record: {self.step}, {period}; {', '.join(self.frame.columns)}>"


def _mask_precipitation(frame: pd.DataFrame, mask: BoolArray) -> pd.DataFrame:
    """Return `frame` with NaN precipitation in the rows where `mask` is true."""
    if "precip_mm" not in frame or not mask.any():
        return frame
    return frame.assign(precip_mm=frame["precip_mm"].mask(mask))
