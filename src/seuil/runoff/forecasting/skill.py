"""Forecast skill against persistence by lead, fast enough to compute for every report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, FloatArray, IntArray
from seuil.records import Record
from seuil.runoff.forecasting.base_simulation import BaseSimulation
from seuil.runoff.forecasting.forecaster import Forecaster
from seuil.training import limit_blas_threads

MIN_ISSUE_COUNT = 10
MAX_ISSUE_COUNT = 10_000  # the latest issue dates are kept
SAMPLE_SIZE = 200  # issue dates that are forecast under unknown weather


@limit_blas_threads()
def compute_skill_by_lead(
    forecaster: Forecaster, record: Record, is_scored: BoolArray, leads: Sequence[int]
) -> pd.DataFrame | None:
    """Compute the skill of forecasts against persistence, without upstream gauges.

    The skill under observed weather is exact. The skill under unknown weather is estimated from
    a sample of issue dates, each drawn with a probability that grows with its squared error.

    Parameters
    ----------
    forecaster : Forecaster
        Forecaster of the model.
    record : Record
        Forcing and observed flow.
    is_scored : ndarray of bool, shape (step_count,)
        True at the forecast steps to score.
    leads : sequence of int
        Leads in steps.

    Returns
    -------
    DataFrame or None
        By lead: the number of forecasts `n`, and the skills `unknown` and `observed`.
        `attrs["sampled"]` is the sample size, or 0 if every date was used. None if there are too
        few flows, or if persistence has no error.
    """
    simulation, lead_array = forecaster.simulate_record(record), np.array(leads)
    flow, padding = simulation.series.observed, np.full(max(leads), np.nan)
    targets = np.r_[np.where(is_scored, flow, np.nan), padding]
    rows = np.flatnonzero(simulation.is_warmed_up & np.isfinite(flow))
    rows = rows[np.isfinite(targets[rows + lead_array[:, None]]).any(axis=0)][-MAX_ISSUE_COUNT:]
    observed = targets[rows + lead_array[:, None]]
    counts = np.isfinite(observed).sum(axis=1)
    if counts.min() < MIN_ISSUE_COUNT:
        return None
    # Flows are scored in the unit of the model, in which months differ in length.
    factors = np.r_[forecaster.model.compute_unit_factor(record.frame.index), padding]
    weights = factors[rows + lead_array[:, None]]

    def compute_losses(forecast: FloatArray, columns: IntArray | slice = slice(None)) -> FloatArray:
        """Compute the squared errors at some issue dates, with 0 where nothing is scored."""
        return np.nan_to_num(((forecast - observed[:, columns]) * weights[:, columns]) ** 2)

    persistence_losses = np.nan_to_num((observed * weights - flow[rows] * factors[rows]) ** 2)
    if not (totals := persistence_losses.sum(axis=1)).all():
        return None
    informed = np.zeros(observed.shape)  # forecasts under observed weather
    for i, lead in enumerate(leads):
        cases = simulation.build_observed_weather_cases(rows, lead)
        informed[i] = forecaster.updaters.predict(cases, np.empty((1, 0)))[0][:, 0]
    informed_losses = compute_losses(informed)
    sizes = ((persistence_losses + informed_losses) / totals[:, None]).sum(axis=0)
    sample, probabilities = _draw_systematic_sample(sizes)
    sampled = _predict_unknown_weather(forecaster, simulation, rows[sample], lead_array)
    # Difference estimator: a regression approximates every forecast, and the sample corrects the
    # total of its losses.
    X = np.c_[np.ones(len(rows)), flow[rows], np.sqrt(flow[rows]), informed.T]
    approximate = compute_losses((X @ np.linalg.lstsq(X[sample], sampled.T, rcond=None)[0]).T)
    correction = (compute_losses(sampled, sample) - approximate[:, sample]) / probabilities
    columns = {
        "n": counts,
        "unknown": 1 - (approximate.sum(axis=1) + correction.sum(axis=1)) / totals,
        "observed": 1 - informed_losses.sum(axis=1) / totals,
    }
    table = pd.DataFrame(columns, pd.Index(leads, name="lead"))
    table.attrs["sampled"] = len(sample) if len(sample) < len(rows) else 0
    return table


def _draw_systematic_sample(sizes: FloatArray) -> tuple[IntArray, FloatArray]:
    """Draw about `SAMPLE_SIZE` indices, weighted by `sizes`, with their inclusion probabilities."""
    if len(sizes) <= 2 * SAMPLE_SIZE:
        return np.arange(len(sizes)), np.ones(len(sizes))
    probabilities = sizes + 0.3 * sizes.mean()
    for _ in range(8):
        probabilities = np.minimum(probabilities * SAMPLE_SIZE / probabilities.sum(), 1)
    order = np.argsort(probabilities, kind="stable")
    sample = np.sort(order[np.diff(np.floor(probabilities[order].cumsum() + 0.5), prepend=0) > 0])
    return sample, probabilities[sample]


def _predict_unknown_weather(
    forecaster: Forecaster, simulation: BaseSimulation, issue_rows: IntArray, leads: IntArray
) -> FloatArray:
    """Compute point forecasts under unknown weather, of shape (lead_count, issue_count)."""
    calibrator, parts = forecaster.ensemble_calibrator, []
    no_quantiles = np.empty((calibrator.scenarios.lane_count, 0))
    for rows, states in simulation.iterate_states(issue_rows):
        for batch in calibrator.simulate_trajectories(simulation, rows, states, int(leads.max())):
            cases = batch.build_cases(simulation.series, leads)
            flow = forecaster.updaters.predict(cases, no_quantiles)[0]
            parts.append(flow.mean(axis=1).reshape(len(leads), -1))
    return np.hstack(parts)
