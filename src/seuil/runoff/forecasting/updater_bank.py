"""The forecast updaters of a model, each fitted to the training period on first use."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from seuil.common.arrays import FloatArray, IntArray
from seuil.records import Step
from seuil.runoff.forecasting.base_simulation import BaseSimulation, TrainingMeans
from seuil.runoff.forecasting.leads import (
    MAX_ASSIMILATION_KNOT,
    UPDATING_HORIZON,
    compute_knot_weights,
)
from seuil.runoff.forecasting.predictors import ForecastCases
from seuil.runoff.forecasting.pretrained_updater import compute_flow_signatures
from seuil.runoff.forecasting.propagation import StatePropagator
from seuil.runoff.forecasting.updater import FOLD_COUNT, ForecastUpdater
from seuil.runoff.forecasting.updater_terms import UpdaterConfig

MIN_CASE_COUNT, MAX_CASE_COUNT = 15, 12_000  # training cases of one updater
MAX_BATCH_CELLS = 2**13  # cases times lanes updated at once
MIN_UPSTREAM_CASE_COUNT = frozendict({Step.HOURLY: 500, Step.DAILY: 100, Step.MONTHLY: 24})
MAX_UPSTREAM_LEAD = frozendict({Step.HOURLY: 96, Step.DAILY: 12, Step.MONTHLY: 2})
MAX_UPSTREAM_AGE = 1  # steps by which an upstream gauge may be late and still be used
UPSTREAM_LAGS = frozendict(
    {
        Step.HOURLY: (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 36),
        Step.DAILY: (0, 1, 2, 3, 4, 6),
        Step.MONTHLY: (0, 1),
    }
)
AGE_CLASSES = np.array([0, 1, 2, 4, 12, 48])  # of the local flow, for updaters with upstream terms
SIMULATION_ONLY = UpdaterConfig(lead=0, age=None)


class UpdaterBank:
    """Collection of updaters, by lead knot and by available observations.

    Parameters
    ----------
    propagator : StatePropagator
        Runner of the calibrated model.

    Attributes
    ----------
    means : TrainingMeans
        Scales of the normalisation.
    training : BaseSimulation
        Out-of-fold simulation of the training period.
    signatures : ndarray
        Flow signatures of the catchment.
    anchor_rows : ndarray of int
        Training steps whose observed flows start the training cases.
    folds : ndarray of shape (step_count,)
        Fold index of each training step.
    """

    def __init__(self, propagator: StatePropagator) -> None:
        self.propagator, model = propagator, propagator.model
        frame, observed = model.history.frame, model.training_depth
        forcing, is_observed = model.climatology.build_forcing(frame), np.isfinite(observed)
        upstream = np.array([*model.history.upstream.values()]).reshape(-1, len(frame)).T
        means = np.nansum(upstream, axis=0) / np.maximum(np.isfinite(upstream).sum(axis=0), 1)
        mean_flow, mean_depth = float(np.nanmean(observed)), float(forcing.precipitation.mean())
        self.means = TrainingMeans(mean_flow, mean_depth, np.where(means, means, 1))
        in_sample = model.simulate_flow(forcing)[0][:, 0]
        out_of_fold = np.where(is_observed, model.history.out_of_fold, in_sample)
        self.training = BaseSimulation(
            propagator, self.means, frame, forcing, observed, out_of_fold, upstream, in_sample
        )
        self.signatures = compute_flow_signatures(self.training.series, model.step)
        self.anchor_rows = subsample_rows(np.flatnonzero(is_observed), MAX_CASE_COUNT)
        self.folds = (is_observed.cumsum() - is_observed) * FOLD_COUNT // (is_observed.sum() + 1)
        self._updaters: dict[UpdaterConfig, ForecastUpdater] = {}

    def simulate_record(
        self, frame: pd.DataFrame, observed: FloatArray, upstream: FloatArray
    ) -> BaseSimulation:
        """Run the model through a record, from its initial state.

        Parameters
        ----------
        frame : DataFrame
            Meteorological forcing by date.
        observed : ndarray of shape (step_count,)
            Observed flow in mm/day; NaN where missing.
        upstream : ndarray of shape (step_count, gauge_count)
            Flows of the upstream gauges.

        Returns
        -------
        BaseSimulation
            The simulation, from which forecasts can start.
        """
        forcing = self.propagator.model.climatology.build_forcing(frame)
        flow = self.propagator.model.simulate_flow(forcing)[0][:, 0]
        return BaseSimulation(self.propagator, self.means, frame, forcing, observed, flow, upstream)

    def build_training_cases(self, rows: IntArray, lead: int, age: int = 0) -> ForecastCases:
        """Build forecast cases within the training period, under its observed weather.

        Parameters
        ----------
        rows : ndarray of shape (case_count,)
            Index of the latest observed flow of each case.
        lead, age : int
            Steps from the issue step to the forecast step, and from `rows` to the issue step.

        Returns
        -------
        ForecastCases
            Cases with one lane.
        """
        return self.training.build_observed_weather_cases(rows + age, lead, np.full(len(rows), age))

    def predict(
        self, cases: ForecastCases, probabilities: FloatArray, out_of_fold: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        """Forecast each case by interpolating between the updaters of the nearest lead knots.

        Parameters
        ----------
        cases : ForecastCases
            Forecasts to compute.
        probabilities : ndarray of shape (lane_count, quantile_count)
            Non-exceedance probabilities; `quantile_count` may be 0.
        out_of_fold : bool
            For training cases: use the coefficients fitted without the fold of each case.

        Returns
        -------
        flow : ndarray of shape (case_count, lane_count)
            Normalised flow.
        errors : ndarray of shape (case_count, lane_count, quantile_count)
            Quantiles of the error of its square root.
        """
        flow = np.zeros_like(cases.valid_predictors.temperature)
        errors = np.zeros((*flow.shape, probabilities.shape[1]))
        size = max(MAX_BATCH_CELLS // flow.shape[1], 1)
        for config, indices, weights in self._assign_updaters(cases):
            updater = self._get_updater(config)
            for start in range(0, len(indices), size):
                batch, weight = indices[start : start + size], weights[start : start + size, None]
                folds = self.folds[cases.issue_rows[batch]] if out_of_fold else None
                prediction = updater.predict(cases.select_cases(batch), probabilities, folds)
                flow[batch] += weight * prediction[0]
                errors[batch] += weight[..., None] * prediction[1]
        return flow, errors

    def _get_updater(self, config: UpdaterConfig) -> ForecastUpdater:
        """Get the updater of a configuration, fitting it on first use."""
        if config not in self._updaters:
            self._updaters[config] = self._fit_updater(config)
        return self._updaters[config]

    def _fit_updater(self, config: UpdaterConfig) -> ForecastUpdater:
        """Fit an updater or, if it has too few training cases, fall back to a simpler one."""
        observed, upstream = self.training.series.observed, self.training.upstream
        # Without an initial flow, the anchor rows are the forecast steps.
        age = -config.lead if config.age is None else config.age
        issue_rows = self.anchor_rows + age
        valid_rows = issue_rows + config.lead
        is_usable = (issue_rows >= 0) & (valid_rows < len(observed))
        is_usable[is_usable] = np.isfinite(observed[valid_rows[is_usable]])
        gauge_masks = [
            np.isfinite(upstream[:, gauge].take(issue_rows - gauge_age, mode="clip"))
            for gauge, gauge_age in config.gauges
        ]
        is_usable = np.all([is_usable, *gauge_masks], axis=0)
        if config.gauges and is_usable.sum() < MIN_UPSTREAM_CASE_COUNT[self.training.model.step]:
            sparsest = int(np.argmin(np.sum(gauge_masks, axis=1)))
            gauges = config.gauges[:sparsest] + config.gauges[sparsest + 1 :]
            return self._get_updater(config._replace(gauges=gauges))
        if is_usable.sum() < MIN_CASE_COUNT and config.age is not None:
            return self._get_updater(SIMULATION_ONLY)
        cases = self.build_training_cases(self.anchor_rows[is_usable], config.lead, age)
        target, folds = observed[valid_rows[is_usable]], self.folds[cases.issue_rows]
        shrinks_update = self.training.model.shrinks_updates
        return ForecastUpdater.fit(config, self.signatures, cases, target, folds, shrinks_update)

    def _assign_updaters(
        self, cases: ForecastCases
    ) -> Iterator[tuple[UpdaterConfig, IntArray, FloatArray]]:
        """Yield each required configuration, the indices of its cases and its weight in each."""
        step, has_feedback = self.training.model.step, self.propagator.feedback_core is not None
        limit, horizons = UPDATING_HORIZON[step], cases.leads + cases.ages
        gauge_ages = np.minimum(cases.series.upstream_ages[cases.issue_rows], MAX_UPSTREAM_AGE + 1)
        uses_upstream = (gauge_ages <= MAX_UPSTREAM_AGE).any(axis=1)
        uses_upstream &= cases.leads <= MAX_UPSTREAM_LEAD[step]
        if (indices := np.flatnonzero(~uses_upstream)).size:
            for knot, weight in compute_knot_weights(horizons[indices], limit).items():
                assimilates = has_feedback and knot <= MAX_ASSIMILATION_KNOT
                config = UpdaterConfig(knot, 0, uses_assimilated_flow=assimilates)
                config = config if knot < limit else SIMULATION_ONLY
                yield config, indices[weight > 0], weight[weight > 0]
        if not uses_upstream.any():
            return
        age_classes = AGE_CLASSES[AGE_CLASSES.searchsorted(cases.ages, "right") - 1]
        keys = np.c_[np.where(horizons < limit, age_classes, -1), gauge_ages][uses_upstream]
        groups, labels = np.unique(keys, axis=0, return_inverse=True)
        for label, (age, *group_ages) in enumerate(groups.tolist()):
            indices = np.flatnonzero(uses_upstream)[labels.ravel() == label]
            gauges = tuple(pair for pair in enumerate(group_ages) if pair[1] <= MAX_UPSTREAM_AGE)
            local_age = None if age < 0 else age
            for knot, weight in compute_knot_weights(cases.leads[indices], limit).items():
                assimilates = has_feedback and 0 <= age <= MAX_ASSIMILATION_KNOT - knot
                config = UpdaterConfig(knot, local_age, gauges, UPSTREAM_LAGS[step], assimilates)
                yield config, indices[weight > 0], weight[weight > 0]


def subsample_rows(rows: IntArray, max_count: int) -> IntArray:
    """Take a stratified subsample that is not synchronised with any hour or season.

    Parameters
    ----------
    rows : ndarray of int
        Increasing step indices.
    max_count : int
        Size of the subsample.

    Returns
    -------
    ndarray of int
        `max_count` of the rows, or all of them if there are no more than that.
    """
    if len(rows) <= max_count:
        return rows
    edges = np.arange(max_count + 1) * len(rows) // max_count
    jitter = np.arange(max_count) * 0.6180339887 % 1  # golden-ratio sequence
    return rows[edges[:-1] + (jitter * np.diff(edges)).astype(int)]
