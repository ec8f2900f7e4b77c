"""Detection of single values that are impossible, or that the rest of a record contradicts.

A value is never an outlier merely because it is large: real floods reach eight times the recorded
precipitation. The limits were chosen on the large sample, as docs/benchmarks.md describes.
"""

import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, FloatArray
from seuil.records.step import Step

NEIGHBOUR_DAYS = 7  # Largest distance at which a flow counts as the neighbour of another.
MIN_REPEAT_COUNT, MIN_CODE_REPEAT_COUNT = 5, 3  # Occurrences that suggest a code.
MAX_NEIGHBOUR_RATIO = 10  # Cap on a neighbour, which may be wrong too, relative to `high_flow`.
FLOW_RATIO, CODE_FLOW_RATIO = 3, 1.5  # Plausible flow without precipitation, over its neighbours.
CAUSAL_TOLERANCE = 2  # Multiplier of the flow limit while the next flow cannot confirm a flood.
RAIN_RATIO, CODE_RAIN_RATIO = 4, 2  # Plausible precipitation, over `extreme_rain`.
MIN_RESPONSE, FLOOD_RESPONSE = 0.003, 0.03  # Rise of the flow, as a fraction of precipitation.
MIN_DRY_FRACTION = 0.01  # Of zero flows, above which a river is intermittent.

_CODE_DIGITS = re.compile(r"([789])\1+")


class StepLimits(NamedTuple):
    """Limits that depend on the time step. Depths are in mm per time step.

    Attributes
    ----------
    max_rain, max_pet : float
        Physical maxima. The former is above the world record.
    rain_floor : float
        Precipitation that any climate may produce, whatever the rest of the record.
    storm_steps, storage_steps : int
        Number of steps over which precipitation usually, and at most, feeds a peak.
    lag_steps : int
        Number of steps by which precipitation may be dated after its flow.
    initial_loss : float
        Precipitation over `storage_steps` that causes no flood.
    runoff_factor, code_runoff_factor : float
        Largest ratio of a peak to its precipitation, for any value and for a likely code.
    margin : float
        Rise of the flow that needs no explanation, such as that of an unrecorded shower.
    """

    max_rain: float
    max_pet: float
    rain_floor: float
    storm_steps: int
    storage_steps: int
    lag_steps: int
    initial_loss: float
    runoff_factor: float
    code_runoff_factor: float
    margin: float


STEP_LIMITS = frozendict(
    {
        Step.HOURLY: StepLimits(450, 5, 150, 48, 96, 24, 3, 2, 0.5, 1),
        Step.DAILY: StepLimits(1900, 40, 400, 4, 4, 1, 3, 8, 1, 3),
        Step.MONTHLY: StepLimits(9500, 700, 700, 1, 6, 0, 0, 1, 0.5, 30),
    }
)


class ReferenceStatistics(NamedTuple):
    """The usual range of a catchment, in mm per time step; NaN where the data are too few.

    Attributes
    ----------
    heavy_rain, extreme_rain : float
        The 99th percentile of the nonzero precipitation, and the third largest distinct value.
    high_flow : float
        The 99th percentile of the distinct flows.
    drying_flow : float
        Largest flow from which the river can fall to zero in one step.
    runoff_excess : float
        Ratio of runoff to precipitation, or 1 if it is lower. It makes the flow limits independent
        of an error in the unit or the area, which other checks report.
    """

    heavy_rain: float
    extreme_rain: float
    high_flow: float
    drying_flow: float
    runoff_excess: float

    @classmethod
    def fit(cls, rain: FloatArray, flow: FloatArray) -> Self:
        """Estimate the statistics, which a repeated error code barely changes.

        Parameters
        ----------
        rain, flow : ndarray of shape (step_count,)
            Depths in mm per time step, with NaN in the gaps.

        Returns
        -------
        ReferenceStatistics
        """
        heavy_rain = extreme_rain = high_flow = drying_flow = np.nan
        if len(depths := np.unique(wet := rain[rain > 0])) > 10:
            extreme_rain = float(depths[-3])
            heavy_rain = min(float(np.quantile(wet, 0.99)), extreme_rain)
        runoff_excess, known = 1.0, flow[flow >= 0]
        if len(levels := np.unique(known)) > 10:
            high_flow = float(np.quantile(levels, 0.99, method="lower"))
            mean_flow = np.minimum(known, high_flow).mean()
            if extreme_rain > 0:
                runoff_excess = max(1, mean_flow / np.nanmean(np.minimum(rain, extreme_rain)))
            offset = 0.01 * mean_flow  # Stands for the resolution of the gauge.
            is_low = (flow[1:] >= 0) & (flow[1:] <= np.quantile(known, 0.1))
            is_fall = is_low & (flow[1:] < flow[:-1])
            ratios = (flow[:-1][is_fall] + offset) / (flow[1:][is_fall] + offset)
            if len(ratios) >= 5:
                drying_flow = offset * (3 * np.quantile(ratios, 0.9, method="lower") ** 2 - 1)
            before_zero = flow[:-1][is_fall & (flow[1:] == 0)]
            if len(before_zero) >= 3 and (known == 0).mean() > MIN_DRY_FRACTION:
                drying_flow = np.fmax(drying_flow, before_zero.max())
        return cls(*map(float, (heavy_rain, extreme_rain, high_flow, drying_flow, runoff_excess)))


def flag_code_digits(values: FloatArray) -> BoolArray:
    """Flag the values that are written like an error code, such as 99, 8.88 or 777.7.

    Parameters
    ----------
    values : ndarray of shape (step_count,)
        Values in the unit of the record.

    Returns
    -------
    ndarray of bool of shape (step_count,)
        True for a repeated digit 7, 8 or 9, of which 77, 88 and 99 alone may have two digits.
    """
    mantissas = values / 10 ** np.floor(np.log10(np.where(values > 0, values, 1)))
    is_code = np.isin(np.floor(10 * mantissas + 1e-6), (77, 88, 99))
    for value in np.unique(values[is_code]):
        digits = f"{value:.6e}".partition("e")[0].replace(".", "").rstrip("0")
        if not _CODE_DIGITS.fullmatch(digits) or (len(digits) == 2 and not 10 < value < 100):
            is_code[values == value] = False
    return is_code


def flag_rain_outliers(
    rain: FloatArray, is_code: BoolArray, reference: ReferenceStatistics, step: Step
) -> BoolArray:
    """Flag the precipitation far above the range of the catchment, each step on its own.

    Parameters
    ----------
    rain : ndarray of shape (step_count,)
        Precipitation in mm per time step.
    is_code : ndarray of bool of shape (step_count,)
        True for the likely error codes, which have a lower limit.
    reference : ReferenceStatistics
    step : Step

    Returns
    -------
    ndarray of bool of shape (step_count,)
    """
    limit = np.maximum(RAIN_RATIO * reference.extreme_rain, STEP_LIMITS[step].rain_floor)
    return (rain > limit) | (is_code & (rain > CODE_RAIN_RATIO * reference.extreme_rain))


def review_rain_outliers(
    rain: FloatArray,
    flow: FloatArray,
    is_outlier: BoolArray,
    is_code: BoolArray,
    reference: ReferenceStatistics,
    step: Step,
) -> BoolArray:
    """Revise the result of `flag_rain_outliers` with the flow that follows, and with repetitions.

    Parameters
    ----------
    rain, flow : ndarray of shape (step_count,)
        Depths in mm per time step.
    is_outlier, is_code : ndarray of bool of shape (step_count,)
        The result and the argument of `flag_rain_outliers`.
    reference : ReferenceStatistics
    step : Step

    Returns
    -------
    ndarray of bool of shape (step_count,)
        False where a flood confirms the value. True also for a heavy precipitation that is a
        likely code, or is repeated too often for chance, and that the river does not respond to.
    """
    limits, is_outlier = STEP_LIMITS[step], is_outlier.copy()
    depths, counts = np.unique(rain[rain > 0], return_counts=True)
    usual_counts = pd.Series(counts).rolling(21, 1, center=True).median().to_numpy()
    is_repeated = (counts >= MIN_REPEAT_COUNT) & (usual_counts <= 1)
    is_heavy = (is_repeated | np.isin(depths, rain[is_code])) & (depths >= reference.heavy_rain)
    for depth in np.union1d(depths[is_heavy], rain[is_outlier]):
        rows = np.flatnonzero(rain == depth)
        peaks = [np.fmax.reduce(flow[row : row + limits.storm_steps]) for row in rows]
        before = flow[np.maximum(rows - limits.lag_steps - 1, 0)]
        # An hourly peak is compared with the precipitation as a daily rate.
        rises = (peaks - before) / depth / min(step.days, 1)
        is_outlier[rows[(rises > FLOOD_RESPONSE) & (peaks > np.array(reference.high_flow))]] = False
        is_likely_code, rises = is_code[rows[0]], rises[np.isfinite(rises)]
        if len(rises) >= (1 if is_likely_code else MIN_REPEAT_COUNT):
            is_outlier[rows] |= np.median(rises) < MIN_RESPONSE
        elif is_likely_code:
            is_outlier[rows] |= len(rows) >= MIN_CODE_REPEAT_COUNT
    return is_outlier


def flag_flow_spikes(
    flow: FloatArray,
    rain: FloatArray,
    simulated: FloatArray,
    is_code: BoolArray,
    reference: ReferenceStatistics,
    step: Step,
    is_causal: bool,
) -> BoolArray:
    """Flag the flows that their neighbours, the precipitation and the simulation cannot explain.

    Parameters
    ----------
    flow, rain, simulated : ndarray of shape (step_count,)
        Depths in mm per time step. `simulated` can only confirm a flow, and may be all NaN.
    is_code : ndarray of bool of shape (step_count,)
        True for the likely error codes, which have a lower limit.
    reference : ReferenceStatistics
    step : Step
    is_causal : bool
        Whether each flag depends only on the steps up to its own.

    Returns
    -------
    ndarray of bool of shape (step_count,)
    """
    limits, lag_steps = STEP_LIMITS[step], 0 if is_causal else STEP_LIMITS[step].lag_steps
    level = _find_neighbour_flow(flow, step, np.fmax, is_causal)
    level = np.minimum(level, MAX_NEIGHBOUR_RATIO * reference.high_flow)
    level = np.fmax(np.where(np.isnan(level), reference.high_flow, level), simulated)
    # Missing precipitation may have been extreme, and so may that before the record.
    padding = np.full(limits.storage_steps, np.nan)
    padded = np.r_[padding, rain, np.zeros(lag_steps)]
    padded[np.isnan(padded)] = np.fmin(reference.extreme_rain, limits.rain_floor)

    def sum_rain(step_count: int) -> FloatArray:
        """Sum the precipitation of `step_count` steps up to each one, and of `lag_steps` more."""
        return np.convolve(padded, np.ones(step_count + lag_steps), "valid")[-len(flow) :]

    runoff = limits.runoff_factor * np.maximum(
        sum_rain(limits.storage_steps) - limits.initial_loss, 0
    )
    code_runoff = limits.code_runoff_factor * sum_rain(limits.storm_steps)
    limit = FLOW_RATIO * level + (runoff + limits.margin) * reference.runoff_excess
    code_limit = CODE_FLOW_RATIO * level + (code_runoff + limits.margin) * reference.runoff_excess
    limit *= CAUSAL_TOLERANCE if is_causal else 1
    is_spike = (flow > limit) | (is_code & (flow > code_limit))
    if is_causal:
        return is_spike
    # A value that recurs as a spike, or as a flood without precipitation, is a code.
    is_peak, is_first = flow > CODE_FLOW_RATIO * level, np.diff(flow, prepend=np.nan) != 0
    is_dry_flood = (flow > CODE_FLOW_RATIO * level + runoff) & (flow > reference.high_flow)
    for mask, min_count in ((is_spike, 2), (is_dry_flood, MIN_CODE_REPEAT_COUNT)):
        values, counts = np.unique(flow[mask & is_first], return_counts=True)
        is_spike = is_spike | (is_peak & np.isin(flow, values[counts >= min_count]))
    return is_spike


def flag_flow_dropouts(
    flow: FloatArray,
    simulated: FloatArray,
    reference: ReferenceStatistics,
    step: Step,
    is_causal: bool,
) -> BoolArray:
    """Flag the zero flows that the river reaches much faster than its recessions allow.

    Parameters
    ----------
    flow, simulated, reference, step, is_causal
        As in `flag_flow_spikes`.

    Returns
    -------
    ndarray of bool of shape (step_count,)
    """
    if not (is_zero := flow == 0).any():
        return is_zero
    level = _find_neighbour_flow(flow, step, np.fmin, is_causal)
    is_confirmed = (simulated <= reference.drying_flow) & (FLOW_RATIO * simulated < level)
    return is_zero & (level > reference.drying_flow) & ~is_confirmed


def _find_neighbour_flow(
    flow: FloatArray, step: Step, combine: np.ufunc, is_causal: bool
) -> FloatArray:
    """Return the nearest different flow before each step, combined with that after it.

    Equal flows form one run, since a faulty sensor repeats its value. Without a flow after the run,
    the result is NaN from `NEIGHBOUR_DAYS` into it, and so depends on a bounded number of steps.
    """
    rows = np.flatnonzero(flow >= 0)
    values, level = flow[rows], np.full(len(flow), np.nan)
    if not len(rows):
        return level
    is_first = np.diff(values, prepend=np.nan) != 0
    firsts, runs = np.flatnonzero(is_first), is_first.cumsum() - 1
    max_distance = step.count_steps(NEIGHBOUR_DAYS)
    previous = (firsts - 1)[runs]
    following = np.full(len(rows), np.nan)
    if not is_causal:
        is_near = np.diff(rows)[firsts[1:] - 1] <= max_distance
        following = np.r_[np.where(is_near, values[firsts[1:]], np.nan), np.nan][runs]
    distances = np.where(np.isnan(following), rows, rows[previous + 1]) - rows[previous]
    preceding = np.where((previous >= 0) & (distances <= max_distance), values[previous], np.nan)
    level[rows] = combine(preceding, following)
    return level
