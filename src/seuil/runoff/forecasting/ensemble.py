"""Ensemble forecasts under weather scenarios, calibrated on hindcasts of the training period."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from seuil.common.arrays import FloatArray, IntArray
from seuil.records import Step
from seuil.runoff.forecasting.base_simulation import BaseSimulation, ScenarioTrajectories
from seuil.runoff.forecasting.leads import compute_knot_weights
from seuil.runoff.forecasting.mixture import (
    NOMINAL_PROBABILITIES,
    ForecastMixture,
    add_errors,
    stratify_probabilities,
)
from seuil.runoff.forecasting.scenarios import HistoricalScenarios
from seuil.runoff.forecasting.updater_bank import UpdaterBank, subsample_rows
from seuil.runoff.forecasting.weather_forecast import WeatherForecasts, count_lanes
from seuil.runoff.simulation.prediction_interval import INTERVAL_INFLATION_FACTOR

CALIBRATION_HINDCAST_COUNT = 800  # at each lead knot
PRIOR_HINDCAST_COUNT = 200  # weight of the uncalibrated distribution, in equivalent hindcasts
# Longer leads share the calibration of this knot.
LAST_CALIBRATION_KNOT = frozendict({Step.HOURLY: 48, Step.DAILY: 24, Step.MONTHLY: 12})


class EnsembleCalibrator:
    """Builder of calibrated predictive distributions from weather scenarios.

    Parameters
    ----------
    updaters : UpdaterBank
        Updaters of the model.

    Attributes
    ----------
    scenarios : HistoricalScenarios
        Scenarios for unknown weather.
    """

    def __init__(self, updaters: UpdaterBank) -> None:
        self.updaters, self.scenarios = updaters, HistoricalScenarios(updaters.training.model)
        self._knot_probabilities: dict[int, FloatArray] = {}

    def simulate_trajectories(
        self,
        simulation: BaseSimulation,
        issue_rows: IntArray,
        states: FloatArray,
        step_count: int,
        weather: WeatherForecasts | None = None,
    ) -> Iterator[ScenarioTrajectories]:
        """Continue a simulation from some issue steps, under forecast or unknown weather.

        Parameters
        ----------
        simulation : BaseSimulation
            Simulation of the record.
        issue_rows, states : ndarray
            Indices of the issue steps, and their states of shape (state_size, issue_count).
        step_count : int
            Length of the trajectories.
        weather : WeatherForecasts, optional
            Weather forecasts, with the same number of members at all of `issue_rows`.

        Returns
        -------
        iterator of ScenarioTrajectories
            Trajectories of successive batches of issue steps.
        """
        generate_weather = partial(self.scenarios.generate_weather, simulation)
        lane_count = self.scenarios.lane_count
        if weather:
            [index] = weather.find_latest_forecasts(simulation, issue_rows[:1])
            generate_weather = partial(weather.generate_weather, self.scenarios, simulation)
            lane_count = 2 * count_lanes(weather.member_counts[index], self.scenarios)
        return simulation.simulate_trajectories(
            issue_rows, states, step_count, generate_weather, lane_count
        )

    def build_mixture(
        self,
        simulation: BaseSimulation,
        trajectories: ScenarioTrajectories,
        leads: IntArray,
        weather: WeatherForecasts | None,
    ) -> ForecastMixture:
        """Update the trajectories with the observed flows, and add the forecast errors.

        Parameters
        ----------
        simulation, weather
            The arguments that were passed to `simulate_trajectories`.
        trajectories : ScenarioTrajectories
            One batch of its output.
        leads : ndarray of int
            Leads in steps.

        Returns
        -------
        ForecastMixture
            Distributions in the order of `ScenarioTrajectories.build_cases`. With a weather
            forecast, the mean uses the lanes as supplied, and the samples use the perturbed lanes.
        """
        cases = trajectories.build_cases(simulation.series, leads)
        step_count, _, total_lanes = trajectories.flow.shape
        lane_count = total_lanes // 2 if weather else total_lanes
        probabilities = np.tile(stratify_probabilities(lane_count), (total_lanes // lane_count, 1))
        flow, errors = self.updaters.predict(cases, probabilities)
        has_gap = simulation.flag_missing_precipitation(cases.issue_rows, cases.issue_rows)
        errors[has_gap] *= INTERVAL_INFLATION_FACTOR
        is_unknown = np.ones(len(flow), bool)
        if weather:
            is_covered = weather.flag_covered_steps(simulation, trajectories.issue_rows, step_count)
            is_unknown = ~is_covered[leads - 1].ravel()
        calibrated = np.tile(NOMINAL_PROBABILITIES, (len(flow), 1))
        if is_unknown.any():
            calibrated[is_unknown] = self._interpolate_calibration(cases.leads[is_unknown])
        samples = add_errors(flow[:, -lane_count:], errors[:, -lane_count:])
        return ForecastMixture(flow[:, :lane_count].mean(axis=1), samples, calibrated)

    def build_error_template(self, shape: tuple[int, ...]) -> FloatArray:
        """Collect sequences of past forecast errors, as the template of the Schaake shuffle.

        Parameters
        ----------
        shape : tuple of int
            (step_count, lane_count, quantile_count).

        Returns
        -------
        ndarray of that shape
            Standardised out-of-fold errors of training forecasts, at leads 1 to `step_count`.
        """
        updaters, step_count, sample_count = self.updaters, shape[0], math.prod(shape[1:])
        rows = subsample_rows(updaters.anchor_rows, sample_count)
        observed = np.append(updaters.training.series.observed, np.full(step_count, np.nan))
        template = np.zeros((step_count + 1, len(rows)))
        for lead in range(1, step_count + 1):
            cases = updaters.build_training_cases(rows, lead)
            flow, quantiles = updaters.predict(cases, np.array([[0.1, 0.9]]), out_of_fold=True)
            error = np.sqrt(observed[rows + lead]) - np.sqrt(flow[:, 0])
            error /= quantiles[:, 0, 1] - quantiles[:, 0, 0] + 1e-9
            template[lead] = np.where(np.isnan(error), template[lead - 1], error)
        columns = np.random.default_rng(0).permutation(sample_count) % len(rows)
        return template[1:, columns].reshape(shape)

    def _interpolate_calibration(self, leads: IntArray) -> FloatArray:
        """Interpolate `ForecastMixture.calibrated_probabilities` for unknown weather."""
        weights = compute_knot_weights(leads, LAST_CALIBRATION_KNOT[self.scenarios.step])
        cache = self._knot_probabilities
        if missing := [knot for knot in weights if knot not in cache]:
            self._calibrate_knots(missing)
        return np.sum([weight[:, None] * cache[knot] for knot, weight in weights.items()], axis=0)

    def _calibrate_knots(self, knots: list[int]) -> None:
        """Cache the quantiles of the probability integral transform (PIT) of training hindcasts."""
        training = self.updaters.training
        observed = np.append(training.series.observed, np.full(max(knots), np.nan))
        probabilities = stratify_probabilities(self.scenarios.lane_count)
        pit_values: dict[int, list[FloatArray]] = {knot: [] for knot in knots}
        for rows, states in training.iterate_states(_select_hindcast_rows(observed)):
            for trajectories in self.simulate_trajectories(training, rows, states, max(knots)):
                for knot in knots:
                    cases = trajectories.build_cases(training.series, np.array([knot]))
                    prediction = self.updaters.predict(cases, probabilities, out_of_fold=True)
                    samples = add_errors(*prediction)
                    truth = observed[cases.issue_rows + knot, None, None]
                    # Ties, such as zero flows, are broken with a low-discrepancy sequence.
                    ties = (
                        cases.issue_rows * 0.7548776662 % 1 * (samples == truth).mean(axis=(1, 2))
                    )
                    pit = (samples < truth).mean(axis=(1, 2)) + ties
                    pit_values[knot].append(pit[np.isfinite(truth.ravel())])
        prior = (np.arange(PRIOR_HINDCAST_COUNT) + 0.5) / PRIOR_HINDCAST_COUNT
        for knot, parts in pit_values.items():
            quantiles = np.quantile(np.concatenate([*parts, prior]), NOMINAL_PROBABILITIES[1:-1])
            self._knot_probabilities[knot] = np.r_[0, quantiles.clip(0.002, 0.998), 1]


def _select_hindcast_rows(observed: FloatArray) -> IntArray:
    """Select observed steps at a constant stride, for which states are fast to compute."""
    rows = np.flatnonzero(np.isfinite(observed))
    stride = math.ceil(len(rows) / CALIBRATION_HINDCAST_COUNT)
    while math.gcd(stride, 7 * 24) > 1:  # avoid synchronising with the hour, weekday or month
        stride += 1
    return rows[rows % stride == np.bincount(rows % stride).argmax()]
