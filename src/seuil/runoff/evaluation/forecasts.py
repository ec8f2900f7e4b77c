"""Forecast skill for the fit report, and the summary of one forecast for its own report."""

import pandas as pd

from seuil.hydrology.periods import flag_spans
from seuil.hydrology.warm_up import flag_precipitation_data, flag_unreliable_steps
from seuil.records import Record, Step
from seuil.result_types import ForecastSkill, ForecastSummary, ThresholdProbabilities
from seuil.runoff.forecasting.forecaster import Forecaster
from seuil.runoff.simulation.calibrated_model import CalibratedModel
lazy from seuil.runoff.forecasting.forecast import format_probability_column
lazy from seuil.runoff.forecasting.skill import compute_skill_by_lead

SKILL_LEADS = frozendict({Step.HOURLY: (1, 3, 12), Step.DAILY: (1, 3, 7), Step.MONTHLY: (1, 2, 3)})
MIN_RECENT_STEPS = frozendict({Step.HOURLY: 72, Step.DAILY: 30, Step.MONTHLY: 18})


def evaluate_forecast_skill(
    model: CalibratedModel, forecaster: Forecaster, record: Record
) -> ForecastSkill | None:
    """Score the forecasts of the test period against the persistence forecast, at three leads.

    Parameters
    ----------
    model : CalibratedModel
    forecaster : Forecaster
        The forecaster of `model`.
    record : Record

    Returns
    -------
    ForecastSkill or None
        None if there are too few training or test flows. The training period is never scored,
        because its skill would be optimistic.
    """
    dates = record.frame.index
    is_scored = flag_spans(dates, model.test) & ~flag_spans(dates, model.exclude)
    is_scored &= ~flag_unreliable_steps(flag_precipitation_data(record.frame), model.step)
    if model.regional_errors or not is_scored.any():
        return None
    table = compute_skill_by_lead(forecaster, record, is_scored, SKILL_LEADS[model.step])
    if table is None:
        return None
    return ForecastSkill(table, table.attrs["sampled"], bool(model.history.upstream))


def summarize_forecast(
    model: CalibratedModel, record: Record, table: pd.DataFrame
) -> ForecastSummary:
    """Collect the recent observations and the threshold probabilities of a forecast.

    A threshold that is zero or above the median training flow is an upper threshold; any other is
    a low-flow threshold.

    Parameters
    ----------
    model : CalibratedModel
    record : Record
    table : DataFrame
        Result of `RiverModel.forecast(record)`.

    Returns
    -------
    ForecastSummary
    """
    unit, state, step = table.attrs["unit"], table.attrs["state"], model.step
    depths = state.observed[-max(MIN_RECENT_STEPS[step], len(table) // 2) :]
    dates = pd.date_range(end=state.date, periods=len(depths), freq=step.freq)
    recent_flow = model.build_flow_table(record, dates, unit, flow=depths)["flow"]
    dates = model.history.frame.index
    median = model.build_flow_table(record, dates, unit, flow=model.training_depth)["flow"].median()
    probabilities = []
    for threshold in dict.fromkeys(table.attrs["thresholds"]):
        is_upper = bool(threshold > median or threshold == 0)
        at_lead, cumulative = (
            table[format_probability_column(threshold, is_upper, is_cumulative)].to_numpy()
            for is_cumulative in (False, True)
        )
        probabilities.append(ThresholdProbabilities(threshold, is_upper, at_lead, cumulative))
    return ForecastSummary(table, step, recent_flow, probabilities)
