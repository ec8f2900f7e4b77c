"""Regression terms of a forecast updater, built from the predictors of a batch of cases."""

from typing import NamedTuple

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.runoff.forecasting import pretrained_updater
from seuil.runoff.forecasting.predictors import (
    LOG_OFFSET,
    ForecastCases,
    IssueTimePredictors,
    ValidTimePredictors,
    compute_ages,
    stack_rows,
)

SCALE_LOG_OFFSET = 0.003  # added before the logarithm in a predictor of the error scale


class UpdaterConfig(NamedTuple):
    """Lead of an updater and the observations that are available to it.

    Attributes
    ----------
    lead : int
        Lead in steps.
    age : int or None
        Age of the latest observed flow, in steps; None if it is too old to be used.
    gauges : tuple of (int, int)
        Column index and age of the latest flow of each available upstream gauge.
    upstream_lags : tuple of int
        Lags at which upstream flows are read.
    uses_assimilated_flow : bool
        Whether the assimilated flow of a recurrent model is a term.
    """

    lead: int
    age: int | None
    gauges: tuple[tuple[int, int], ...] = ()
    upstream_lags: tuple[int, ...] = ()
    uses_assimilated_flow: bool = False


class UpdaterTerms(NamedTuple):
    """Inputs of an updater. Every array ends with the axes (case_count, lane_count).

    Attributes
    ----------
    first_guess, persistence_forecast : ndarray
        Normalised flows. Without a recent observation, both are the simulation.
    local : ndarray
        Power-transformed terms from the gauge of the catchment: linear terms, then products.
    linear_count : int
        Number of linear terms in `local`.
    upstream : ndarray
        Power-transformed terms from the upstream gauges.
    scale_predictors : ndarray
        Predictors of the size of the forecast error.
    """

    first_guess: FloatArray
    persistence_forecast: FloatArray
    local: FloatArray
    linear_count: int
    upstream: FloatArray
    scale_predictors: FloatArray

    def blend_baseline(self, guess_weight: float) -> FloatArray:
        """Blend persistence and the first guess into the flow that the regression corrects.

        Parameters
        ----------
        guess_weight : float
            Weight of the first guess, from 0 to 1.

        Returns
        -------
        ndarray of shape (case_count, lane_count)
            Power-transformed flow.
        """
        persistence, guess = map(
            apply_power_transform, (self.persistence_forecast, self.first_guess)
        )
        return (1 - guess_weight) * persistence + guess_weight * guess


def apply_power_transform(flow: FloatArray) -> FloatArray:
    """Raise flows to the power 3/4, so that floods weigh most in a fit without dominating it.

    Parameters
    ----------
    flow : ndarray
        Non-negative values.

    Returns
    -------
    ndarray
        ``flow ** 0.75``, computed with square roots for speed.
    """
    root = np.sqrt(flow)
    return root * np.sqrt(root)


def build_terms(
    config: UpdaterConfig, signatures: FloatArray, cases: ForecastCases
) -> UpdaterTerms:
    """Compute the first guess and the regression terms of a batch of cases.

    Parameters
    ----------
    config : UpdaterConfig
        Observations that the terms may use.
    signatures : ndarray
        Flow signatures of the catchment, for the pre-trained network.
    cases : ForecastCases
        Forecasts to compute.

    Returns
    -------
    UpdaterTerms
        Terms of every case and lane.
    """
    valid = cases.valid_predictors
    shape, roots = valid.temperature.shape, np.sqrt(valid.flow)
    scale_rows = [
        _compute_log_distance(roots[0], roots[1]),
        *np.log1p(valid.precipitation[:2]),
        np.tanh(valid.temperature / 6),
    ]
    if config.age is None:
        issue, linear, products = None, list[FloatArray](), list[FloatArray]()
        guess = persistence = valid.flow[0]
    else:
        issue, horizons = cases.get_issue_predictors(), cases.leads + cases.ages
        rule_flows = pretrained_updater.apply_updating_rules(issue, valid, horizons)
        inputs = pretrained_updater.build_network_inputs(issue, valid, horizons, signatures)
        guess = pretrained_updater.predict_first_guess(inputs, rule_flows)
        linear, products = _build_local_terms(issue, valid, rule_flows, guess)
        if config.uses_assimilated_flow and (assimilated := valid.assimilated_flow) is not None:
            linear.append(apply_power_transform(assimilated) - apply_power_transform(guess))
        persistence, observed_root = issue.observed, np.sqrt(issue.observed)
        scale_rows += [
            np.log(np.sqrt(rule_flows).std(axis=0) + SCALE_LOG_OFFSET),
            _compute_log_distance(np.sqrt(guess), observed_root),
            _compute_log_distance(np.sqrt(guess), roots[0]),
            _compute_log_distance(observed_root, np.sqrt(issue.observed_1)),
            _compute_log_distance(roots[0], np.sqrt(issue.simulated)),
            np.log(issue.error_volatility + SCALE_LOG_OFFSET),
            np.log(issue.observed + SCALE_LOG_OFFSET),
        ]
    groups = linear + products, _build_upstream_terms(config, cases, guess, issue), scale_rows
    local, upstream, scale_predictors = (stack_rows(rows, shape) for rows in groups)
    return UpdaterTerms(guess, persistence, local, len(linear), upstream, scale_predictors)


def _build_local_terms(
    issue: IssueTimePredictors,
    valid: ValidTimePredictors,
    rule_flows: FloatArray,
    guess: FloatArray,
) -> tuple[list[FloatArray], list[FloatArray]]:
    """Build the linear terms, and the products of a flow difference or rainfall with a gate."""
    # o is observed, s is simulated at issue time, f at valid time, g is the first guess.
    o, o1, o2, s, s1, s2 = apply_power_transform(np.array(issue[:6]))
    (f, f1, f2), g = apply_power_transform(valid.flow[:3]), apply_power_transform(guess)
    linear = [
        *(apply_power_transform(rule_flows) - g),
        *(o - o1, o1 - o2, s - s1, s1 - s2, f - f1, f1 - f2, g),
        *(g * np.tanh(issue.short_term_error), g * np.tanh(issue.long_term_error)),
    ]
    contrasts = _compute_contrast(f, s, 3), _compute_contrast(o, s, 3), _compute_contrast(o, o1, 6)
    gates = (
        *(*contrasts, *map(np.abs, contrasts), _compute_contrast(s, s1, 6), (o - 1) / (o + 1)),
        *(np.tanh(issue.precipitation / 4), 0.5 - 0.5 * np.tanh(issue.mean_temperature / 4)),
    )
    differences = o - s, f - s, o - o1, s - s1
    precipitation = *valid.precipitation[:2], issue.precipitation, issue.precipitation_1
    wetness_gates = np.sqrt(g), g / (g + 0.1), contrasts[1] * g**0.25
    products = [gate * difference for gate in gates for difference in differences]
    products += [p * x for p in map(apply_power_transform, precipitation) for x in wetness_gates]
    return linear, products


def _build_upstream_terms(
    config: UpdaterConfig,
    cases: ForecastCases,
    guess: FloatArray,
    issue: IssueTimePredictors | None,
) -> list[FloatArray]:
    """Build each gauge's changes and excess over the simulation, and the competing local terms."""
    if not config.gauges:
        return []
    series, lags = cases.series, np.array(config.upstream_lags)[:, None]
    s = apply_power_transform(series.simulated[np.maximum(cases.issue_rows - lags, 0), None])
    f, g = apply_power_transform(cases.valid_predictors.flow), apply_power_transform(guess)
    terms = [*np.diff(s, axis=0), *np.diff(f, axis=0), f[0] - s[0], g]
    if issue is not None:
        o, o1, o2 = apply_power_transform(np.array(issue[:3]))
        terms += [o - g, f[0] - g, o - o1, o1 - o2]
    for gauge, age in config.gauges:
        rows = cases.issue_rows - age - np.arange(lags[-1, 0] + 1)[::-1, None]
        window = series.upstream[np.maximum(rows, 0), gauge]
        # A gap is filled with the previous flow in the window or, without one, with the latest.
        index = np.arange(len(window))[:, None] - compute_ages(np.isfinite(window))
        filled = np.take_along_axis(window, np.where(index < 0, len(window) - 1, index), axis=0)
        flows = apply_power_transform(filled[-1 - lags[:, 0], :, None])
        terms += [*np.diff(flows, axis=0), flows[0] - s[0]]
    return terms


def _compute_contrast(x: FloatArray, y: FloatArray, sharpness: float) -> FloatArray:
    """Map the relative difference of two power-transformed flows to (-1, 1)."""
    return np.tanh(sharpness * (x - y) / (x + y + LOG_OFFSET**0.75))


def _compute_log_distance(x: FloatArray, y: FloatArray) -> FloatArray:
    """Compute the log of the absolute difference, with an offset that keeps it finite."""
    return np.log(np.abs(x - y) + SCALE_LOG_OFFSET)
