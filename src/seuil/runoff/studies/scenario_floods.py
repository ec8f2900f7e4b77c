"""Flood magnitudes under the weather of a record, or under a change of that weather."""

import numpy as np
import pandas as pd

from seuil.hydrology.annual_extremes import FlowEnsemble
from seuil.hydrology.design_statistics import DESIGN_STATISTICS
from seuil.hydrology.frequency_analysis import estimate_flood
from seuil.hydrology.warm_up import flag_precipitation_data, flag_unreliable_steps
from seuil.records import Record, Step
from seuil.runoff.simulation.record_simulation import ScenarioOptions
from seuil.runoff.uncertainty.residual_model import ResidualModel
from seuil.runoff.uncertainty.sampled_statistics import (
    find_extreme_months,
    sample_flow_statistics,
    summarize_samples,
)

COLUMNS = ("flow", "lower", "upper", "unchanged")


def estimate_scenario_floods(
    residual_model: ResidualModel, record: Record, scenario: ScenarioOptions, unit: str | None
) -> pd.DataFrame:
    """Estimate the floods of a record from series that are sampled from its weather.

    Parameters
    ----------
    residual_model : ResidualModel
        The calibrated model and the distribution of its errors.
    record : Record
        Weather at the model's time step.
    scenario : ScenarioOptions
        Change applied to the weather.
    unit : str or None
        Output unit; None for the model's.

    Returns
    -------
    DataFrame
        `COLUMNS` (see `RiverModel.estimate_floods`), for each flood statistic that the years allow.
    """
    model, frame = residual_model.model, record.frame
    model.check_record(record)
    dates, step = frame.index, model.step
    table = model.build_flow_table(record, dates, unit, factor=np.ones(len(dates)))
    is_valid = ~flag_unreliable_steps(flag_precipitation_data(frame), step)
    factors = FlowEnsemble(dates, step.get_lengths(dates), is_valid, table.to_numpy())
    start_month = find_extreme_months(model)[0]
    year_count = 0 if step is Step.MONTHLY else len(factors.compute_annual_maxima(start_month))
    periods = {
        name: statistic.return_period
        for name, statistic in DESIGN_STATISTICS.items()
        if statistic.basis == "max" and year_count >= statistic.min_year_count
    }

    def estimate_floods(options: ScenarioOptions) -> list[tuple[float, float, float]]:
        """Return the estimate and the interval of each of `periods`."""
        distribution = residual_model.predict_distribution(frame, options)
        maxima = sample_flow_statistics(distribution, factors, start_month).annual_maxima
        return [
            summarize_samples(estimate_flood(maxima, period) if period else maxima.mean(axis=0))
            for period in periods.values()
        ]

    rows = []
    if periods:
        # Both runs use the same random numbers, so their difference has little sampling error.
        changed = estimate_floods(scenario)
        unchanged = changed if scenario == ScenarioOptions() else estimate_floods(ScenarioOptions())
        rows = [(*row, reference[0]) for row, reference in zip(changed, unchanged, strict=True)]
    floods = pd.DataFrame(rows, pd.Index(periods, name="figure"), list(COLUMNS), dtype=float)
    floods.attrs = {"unit": table.attrs["unit"], "years": year_count}
    return floods
