"""Detection of forcing outside the range of a model's training period."""

import numpy as np
import pandas as pd

from seuil.common.arrays import find_true_runs
from seuil.result_types import ExtrapolationEpisode
from seuil.runoff.simulation.calibrated_model import CalibratedModel

# For each kind of extreme: the variable, the sign that makes the extreme a maximum, and the
# window lengths in days (0 is one time step).
EXTREME_DEFINITIONS = frozendict(
    wet=("precip_mm", 1, (0, 1, 5, 90, 365)),
    dry=("precip_mm", -1, (90, 365)),
    hot=("temp_c", 1, (7,)),
    cold=("temp_c", -1, (7,)),
)
TOLERANCE = 0.1  # mm or °C


def find_extrapolation_episodes(
    model: CalibratedModel, frame: pd.DataFrame
) -> list[ExtrapolationEpisode]:
    """Find the periods whose precipitation or temperature is more extreme than in training.

    Parameters
    ----------
    model : CalibratedModel
    frame : DataFrame
        Forcing, with the columns of `Record.frame`.

    Returns
    -------
    list of ExtrapolationEpisode
        In chronological order. Episodes of different kinds or window lengths may overlap.
    """
    episodes = []
    for kind, (name, sign, window_days) in EXTREME_DEFINITIONS.items():
        if name not in model.history.forcing:
            continue
        for window in sorted({model.step.count_steps(days) for days in window_days}):
            training = sign * _aggregate_windows(model.history.frame[name], window)
            if not training.count():
                continue
            values = sign * _aggregate_windows(frame[name], window).to_numpy()
            limit = training.max()
            # A time step belongs to an episode if any window that contains it exceeds the limit.
            later_counts = np.cumsum((values > limit + TOLERANCE)[::-1])[::-1]
            shifted_counts = np.r_[later_counts[window:], np.zeros(window)][: len(values)]
            for start, stop in np.transpose(find_true_runs(later_counts > shifted_counts)).tolist():
                extremes = sign * np.nanmax(values[start:stop]), sign * limit
                episodes.append(ExtrapolationEpisode(start, stop, kind, window, *extremes))
    return sorted(episodes)


def _aggregate_windows(series: pd.Series, window_steps: int) -> pd.Series:
    """Return the trailing moving sum of precipitation, or the moving mean of another variable."""
    windows = series.rolling(window_steps)
    return windows.sum() if series.name == "precip_mm" else windows.mean()
