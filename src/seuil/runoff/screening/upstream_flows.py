"""The screening of the flows of upstream gauges."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from seuil.common.arrays import FloatArray
from seuil.records.quality.outliers import (
    ReferenceStatistics,
    flag_code_digits,
    flag_flow_dropouts,
    flag_flow_spikes,
)
from seuil.records.screened_value import ScreenedValue, ScreeningReason
from seuil.runoff.simulation.calibrated_model import CalibratedModel


def find_suspect_upstream_flows(
    model: CalibratedModel, frame: pd.DataFrame, flows: FloatArray, is_causal: bool
) -> list[ScreenedValue]:
    """Find the spikes and dropouts of each gauge, as if it had the runoff of the model's river.

    Parameters
    ----------
    model : CalibratedModel
    frame : DataFrame
        Screened weather by date.
    flows : ndarray of shape (step_count, gauge_count)
        Flows of the model's gauges, each in its own unit.
    is_causal : bool
        Whether each value is judged only on the steps up to its own.

    Returns
    -------
    list of ScreenedValue
    """
    history, step, values = model.history, model.step, []
    rain, no_simulation = frame["precip_mm"].to_numpy(), np.full(len(frame), np.nan)
    for flow, (label, training) in zip(flows.T, history.upstream.items(), strict=True):
        high_flow = ReferenceStatistics.fit(history.forcing["precip_mm"], training).high_flow
        if not high_flow > 0:
            continue
        mean_flow = np.nanmean(np.minimum(training, high_flow))
        scale = np.nanmean(model.training_depth) * step.days / mean_flow
        reference = ReferenceStatistics.fit(history.forcing["precip_mm"], scale * training)
        settings = reference, step, is_causal
        is_code = flag_code_digits(flow)
        is_spike = flag_flow_spikes(scale * flow, rain, no_simulation, is_code, *settings)
        remaining = np.where(is_spike, np.nan, scale * flow)
        is_dropout = flag_flow_dropouts(remaining, no_simulation, *settings)
        for row in np.flatnonzero(is_spike | is_dropout):
            reason: ScreeningReason = "outlier" if is_spike[row] else "dropout"
            date = frame.index[row].to_pydatetime()
            values.append(ScreenedValue(date, "upstream", float(flow[row]), reason, label))
    return values


def remove_upstream_flows(
    model: CalibratedModel,
    dates: pd.DatetimeIndex,
    flows: FloatArray,
    values: Iterable[ScreenedValue],
) -> FloatArray:
    """Replace screened values with NaN in a copy of the flows of upstream gauges.

    Parameters
    ----------
    model : CalibratedModel
    dates : DatetimeIndex
    flows : ndarray of shape (step_count, gauge_count)
    values : iterable of ScreenedValue
        Those of other variables or dates have no effect.

    Returns
    -------
    ndarray of shape (step_count, gauge_count)
    """
    flows, values = flows.copy(), tuple(values)
    for column, label in enumerate(model.history.upstream):
        flows[dates.isin([item.date for item in values if item.gauge == label]), column] = np.nan
    return flows
