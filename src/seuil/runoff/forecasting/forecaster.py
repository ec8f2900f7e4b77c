"""Forecaster: everything that forecasts derive from one calibrated model."""

from functools import cached_property

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.records import Record
from seuil.runoff.forecasting.base_simulation import BaseSimulation
from seuil.runoff.forecasting.ensemble import EnsembleCalibrator
from seuil.runoff.forecasting.mixture import INTERVAL_INDICES, NOMINAL_PROBABILITIES, add_errors
from seuil.runoff.forecasting.predictors import ForecastCases
from seuil.runoff.forecasting.propagation import StatePropagator
from seuil.runoff.forecasting.updater_bank import UpdaterBank
from seuil.runoff.forecasting.upstream_gauges import align_upstream_flows
from seuil.runoff.model_file import compute_model_id
from seuil.runoff.screening.evidence import merge_model_rain
from seuil.runoff.simulation.calibrated_model import CalibratedModel
from seuil.runoff.simulation.prediction_interval import INTERVAL_INFLATION_FACTOR


class Forecaster:
    """Owner of the forecasting components of a model, each computed on first access.

    Parameters
    ----------
    model : CalibratedModel
        Model whose simulation is updated.
    """

    def __init__(self, model: CalibratedModel) -> None:
        self.model, self.propagator = model, StatePropagator(model)

    @cached_property
    def updaters(self) -> UpdaterBank:
        """Updaters, fitted to the training period."""
        return UpdaterBank(self.propagator)

    @cached_property
    def ensemble_calibrator(self) -> EnsembleCalibrator:
        """Weather scenarios, and the calibration of the forecasts that use them."""
        return EnsembleCalibrator(self.updaters)

    @cached_property
    def model_hash(self) -> str:
        """SHA-256 of the model file, which ties a saved state to its model."""
        return compute_model_id(self.model)

    def simulate_record(self, record: Record) -> BaseSimulation:
        """Run the model through a record, on the data known at each step and no upstream gauge.

        Parameters
        ----------
        record : Record
            Forcing and observed flow.

        Returns
        -------
        BaseSimulation
            The simulation, from which forecasts can start.
        """
        gauges = align_upstream_flows(self.model.history, None, record.frame.index)
        observed = self.model.get_observed_depth(record)
        frame = merge_model_rain(self.model, record, is_causal=True).known_frame
        return self.updaters.simulate_record(frame, observed, gauges)

    def predict_samples(
        self, simulation: BaseSimulation, cases: ForecastCases, probabilities: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Forecast the flow and its quantiles under observed weather.

        Parameters
        ----------
        simulation : BaseSimulation
            Simulation of the record.
        cases : ForecastCases
            Forecasts to compute, with one lane.
        probabilities : ndarray of shape (1, quantile_count)
            Non-exceedance probabilities.

        Returns
        -------
        flow, quantiles : ndarray of shapes (case_count,) and (case_count, 1, quantile_count)
            Normalised flows. The quantiles are wider where recent precipitation is missing.
        """
        flow, errors = self.updaters.predict(cases, probabilities)
        rows = cases.issue_rows
        has_gap = simulation.flag_missing_precipitation(rows, rows + cases.leads)
        errors[has_gap] *= INTERVAL_INFLATION_FACTOR
        return flow[:, 0], add_errors(flow, errors)

    def predict_interval(self, simulation: BaseSimulation, cases: ForecastCases) -> FloatArray:
        """Forecast the flow and its 90 % prediction interval under observed weather.

        Parameters
        ----------
        simulation, cases
            As in `predict_samples`.

        Returns
        -------
        ndarray of shape (3, case_count)
            Normalised flow, lower bound and upper bound.
        """
        probabilities = NOMINAL_PROBABILITIES[None, INTERVAL_INDICES]
        flow, quantiles = self.predict_samples(simulation, cases, probabilities)
        lower, upper = quantiles[:, 0].T
        return np.array([flow, np.minimum(lower, flow), np.maximum(upper, flow)])
