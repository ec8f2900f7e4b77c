"""The check that observed flows are those of a model's catchment, in the right unit."""

import numpy as np
import pandas as pd

from seuil.common.arrays import FloatArray
from seuil.common.errors import InputError
from seuil.common.messages import Message
from seuil.hydrology.periods import flag_spans
from seuil.hydrology.warm_up import flag_precipitation_data, flag_unreliable_steps
from seuil.records.record import Record
from seuil.runoff.simulation.calibrated_model import CalibratedModel

MIN_COMPARISON_DAYS, MAX_WINDOW_DAYS = 30, 3 * 365
MAX_REVISION = 0.25  # Mean relative change of the training flows, as by a new rating curve.
MAX_ERROR_RATIO = 2  # Over the error of the worst training period of the same length.
MAX_RUNOFF_RATIO = 2.5  # Of runoff to precipitation, in any catchment.


def check_convertible_flow(model: CalibratedModel, record: Record) -> None:
    """Raise `InputError` if a conversion between m³/s and mm is impossible, or implausible.

    A model fitted to m³/s without an area accepts flows in any unit. The area, which a conversion
    to mm needs, is then the first evidence of a wrong unit.

    Parameters
    ----------
    model : CalibratedModel
    record : Record
    """
    if model.area_km2:
        return
    if not record.area_km2 and record.flow_unit not in (None, model.unit):
        raise _create_error("unit_mismatch", model_unit=model.unit, record_unit=record.flow_unit)
    if record.area_km2 and model.unit == "m3/s":
        runoff = model.mean_depth * model.scale_km2 / record.area_km2
        ratio = float(runoff * model.step.days / np.nanmean(model.history.forcing["precip_mm"]))
        if ratio > MAX_RUNOFF_RATIO:
            raise _create_error("area_mismatch", area=record.area_km2, ratio=ratio)


def check_same_catchment(model: CalibratedModel, record: Record, screened: Record) -> None:
    """Raise `InputError` if the flows of a record are of another river or in another unit.

    The flows are compared with the training flows of the same dates or, without enough of these,
    with the simulation. The worst errors of the training period set the tolerance, which is
    therefore wide for a dry season, a short record or a poor model. A model with few training
    flows has no such tolerance, and gets only the first comparison.

    Parameters
    ----------
    model : CalibratedModel
    record, screened : Record
        The record before and after its screening.
    """
    if record.keep_suspect:
        return
    if screened.flow.count() < record.flow.count() / 2:
        screened = record  # The whole series is wrong, and not single values.
    frame, step, depth = screened.frame, model.step, model.training_depth
    is_excluded = flag_spans(frame.index, model.exclude)
    observed = np.where(is_excluded, np.nan, model.get_observed_depth(screened))
    mean_flow, min_count = model.mean_depth, max(step.count_steps(MIN_COMPARISON_DAYS), 3)
    training = pd.Series(depth, model.history.frame.index).reindex(frame.index).to_numpy()
    if (is_shared := np.isfinite(observed + training)).sum() >= min_count:
        difference = np.abs(observed - training)[is_shared].mean()
        if (change := difference / max(training[is_shared].mean(), mean_flow)) > MAX_REVISION:
            raise _create_error("other_flows", change=float(change))
        observed[is_shared] = np.nan
    is_compared = ~flag_unreliable_steps(flag_precipitation_data(frame), step) & (observed >= 0)
    if model.regional_errors or (count := int(is_compared.sum())) < min_count:
        return
    simulated = model.simulate_flow(model.climatology.build_forcing(frame))[0][is_compared, 0]
    error = _compute_error(observed[is_compared], simulated, mean_flow, count)
    is_fitted = np.isfinite(depth)
    window = min(count, step.count_steps(MAX_WINDOW_DAYS), int(is_fitted.sum()))
    out_of_fold = model.history.out_of_fold[is_fitted]
    worst_error = _compute_error(depth[is_fitted], out_of_fold, mean_flow, window)
    if error > MAX_ERROR_RATIO * worst_error:
        ratio = observed[is_compared].mean() / max(float(simulated.mean()), 1e-9)
        raise _create_error("other_catchment", ratio=float(ratio))


def _compute_error(
    observed: FloatArray, simulated: FloatArray, mean_flow: float, window: int
) -> float:
    """Return the largest mean absolute error of the log flow over `window` consecutive steps."""
    offset = 0.1 * mean_flow
    errors = np.abs(np.log((observed + offset) / (simulated + offset)))
    return float(pd.Series(errors).rolling(window).mean().max())


def _create_error(key: str, **values: object) -> InputError:
    """Create an error from an entry of the catalogue `quality`."""
    return InputError(Message(f"quality.{key}", values))
