"""Comparison of the observed floods and flow duration curve with those of sampled series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from seuil.hydrology.annual_extremes import FlowEnsemble
from seuil.hydrology.design_statistics import DESIGN_STATISTICS
from seuil.records import Record, Step
from seuil.report.series import get_evaluation_period, select_scored_rows
from seuil.result_types import AnnualMaximumComparison, SampledFlows
from seuil.runoff.simulation.calibrated_model import CalibratedModel
from seuil.runoff.uncertainty.residual_model import ResidualModel
from seuil.runoff.uncertainty.sampled_statistics import (
    find_extreme_months,
    sample_flow_statistics,
    summarize_samples,
)


def evaluate_sampled_flows(
    model: CalibratedModel, record: Record, series: pd.DataFrame
) -> SampledFlows:
    """Sample the flow on the scored steps of the test period or, without one, of the training.

    Parameters
    ----------
    model : CalibratedModel
    record : Record
        Supplies the forcing; its flow is not used.
    series : DataFrame
        Result of `RiverModel.series(record)`.

    Returns
    -------
    SampledFlows
        Flows in the unit of `series`.
    """
    is_scored = series.index.isin(select_scored_rows(series, get_evaluation_period(series)).index)
    if not is_scored.any():
        return SampledFlows(np.empty(0), None)
    rows = slice(int(is_scored.argmax()), None)
    dates, start_month = series.index[rows], find_extreme_months(model)[0]
    table = model.build_flow_table(record, dates, series.attrs["unit"], factor=np.ones(len(dates)))
    factors = FlowEnsemble(dates, model.step.get_lengths(dates), is_scored[rows], table.to_numpy())
    distribution = ResidualModel.fit(model).predict_distribution(record.frame).select_steps(rows)
    maxima, sorted_flow = sample_flow_statistics(distribution, factors, start_month)
    min_year_count = DESIGN_STATISTICS["mean_yearly_max"].min_year_count
    if model.step is Step.MONTHLY or len(maxima) < min_year_count:
        return SampledFlows(sorted_flow, None)
    flows = replace(factors, values=series[["observed", "simulated"]].to_numpy()[rows])
    observed, simulated = flows.compute_annual_maxima(start_month).mean(axis=0)
    sampled = summarize_samples(maxima.mean(axis=0))
    comparison = AnnualMaximumComparison(len(maxima), observed, simulated, *sampled)
    return SampledFlows(sorted_flow, comparison)
