"""The stage of a calibration that merges several precipitation sources into one series."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from seuil.common.messages import Message
from seuil.hydrology.rain_merging import RainMerger, RainSource, average_sources
from seuil.records import Record, Step
from seuil.records.quality.screening import screen_record
from seuil.runoff.calibration.options import FitOptions
from seuil.runoff.calibration.periods import PeriodMasks
from seuil.runoff.calibration.pipeline import build_pilot_data, has_continuous_flow
from seuil.runoff.screening.rain_sources import replace_precipitation, screen_rain_sources
lazy from seuil.runoff.calibration.rain_weights import fit_rain_merger

MIN_REPORTED_SHIFT = 0.05  # In time steps.


class MergedRain(NamedTuple):
    """The result of `merge_training_rain`.

    Attributes
    ----------
    record : Record
        The record, with the merged precipitation outside its test period.
    merger : RainMerger or None
        None if the precipitation of the record is unchanged.
    notes : tuple of Message
        The weight and the shift of each source, and the values that were screened.
    """

    record: Record
    merger: RainMerger | None
    notes: tuple[Message, ...]


def merge_training_rain(record: Record, options: FitOptions, periods: PeriodMasks) -> MergedRain:
    """Calibrate the weights and shifts of the sources of a record, without its test period.

    Parameters
    ----------
    record : Record
        Weather and observed flow, with or without `rain_sources`.
    options : FitOptions
        Supplies the inputs of the regional prior.
    periods : PeriodMasks
        Result of `resolve_periods`.

    Returns
    -------
    MergedRain
    """
    if record.rain_sources is None or not has_continuous_flow(record, periods):
        return MergedRain(record, None, ())
    frame, table = record.mask_period(periods.test), record.rain_sources.reindex(record.frame.index)
    table.loc[frame["precip_mm"].isna()] = np.nan
    frame.loc[~periods.train | periods.exclude, record.flow.name] = np.nan
    training = screen_rain_sources(
        replace(record, frame=frame, rain_sources=table, notes=(), screened=None)
    )
    table = pd.DataFrame(training.rain_sources)
    means = table.mean().fillna(0).to_numpy()
    plain_mean = average_sources(table.to_numpy(), np.ones(len(means)), means)
    training = screen_record(replace_precipitation(training, plain_mean * means[means > 0].mean()))
    # The pipeline checks that the test period has flows, and then masks them itself.
    frame = training.frame.copy()
    frame.loc[periods.test] = record.frame.loc[periods.test]
    data, rows = build_pilot_data(replace(training, frame=frame), options, periods)
    merger = fit_rain_merger(table[frame["precip_mm"].notna()].reindex(frame.index[rows]), data)
    if merger is None:
        return MergedRain(record, None, ())
    depths = np.where(
        periods.test, record.frame["precip_mm"], merger.merge_sources(table, record.step)
    )
    notes = [_describe_source(source, record.step) for source in merger.sources]
    return MergedRain(replace_precipitation(record, depths), merger, (*notes, *training.notes))


def _describe_source(source: RainSource, step: Step) -> Message:
    """State the weight and the shift of a source."""
    values = {"name": source.name, "percent": 100 * source.weight}
    if not source.weight:
        return Message("model.rain_ignored", {"name": source.name})
    if abs(source.shift) < MIN_REPORTED_SHIFT:
        return Message("model.rain_weight", values)
    key = "model.rain_delayed" if source.shift > 0 else "model.rain_advanced"
    return Message(key, values | {"hours": 24 * step.days * abs(source.shift)})
