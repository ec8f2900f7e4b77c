"""The time steps at which a simulation depends on an unknown catchment state."""

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, find_true_runs
from seuil.records.step import Step

WARM_UP_DAYS = frozendict({Step.HOURLY: 60, Step.DAILY: 365, Step.MONTHLY: 365})


def flag_precipitation_data(frame: pd.DataFrame) -> BoolArray:
    """Flag the time steps that have a precipitation value.

    Parameters
    ----------
    frame : DataFrame
        Weather by date, with a column `precip_mm`.

    Returns
    -------
    ndarray of bool of shape (step_count,)
        True where precipitation is not missing.
    """
    return ~np.isnan(frame["precip_mm"].to_numpy())


def flag_warm_up_steps(has_precipitation: BoolArray, step: Step) -> BoolArray:
    """Flag the time steps until `WARM_UP_DAYS` after the first precipitation value.

    Parameters
    ----------
    has_precipitation : ndarray of bool of shape (step_count,)
        True where precipitation is not missing.
    step : Step
        Time step.

    Returns
    -------
    ndarray of bool of shape (step_count,)
        True while the storages still depend on their initial state.
    """
    step_count = len(has_precipitation)
    first_index = int(has_precipitation.argmax()) if has_precipitation.any() else step_count
    return np.arange(step_count) < first_index + step.count_steps(WARM_UP_DAYS[step])


def flag_unreliable_steps(has_precipitation: BoolArray, step: Step) -> BoolArray:
    """Flag the warm-up, the gaps in precipitation, and the recovery after each gap.

    The recovery lasts twice the length by which the gap exceeds three days (one time step for
    monthly data), and at most as long as the warm-up.

    Parameters
    ----------
    has_precipitation : ndarray of bool of shape (step_count,)
        True where precipitation is not missing.
    step : Step
        Time step.

    Returns
    -------
    ndarray of bool of shape (step_count,)
        True where simulated flow must be neither fitted nor scored.
    """
    is_unreliable = flag_warm_up_steps(has_precipitation, step)
    starts, stops = find_true_runs(~has_precipitation)
    recovery_steps = 2 * (stops - starts - step.count_steps(3))
    stops = stops + recovery_steps.clip(0, step.count_steps(WARM_UP_DAYS[step]))
    for start, stop in zip(starts, stops, strict=True):
        is_unreliable[start:stop] = True
    return is_unreliable
