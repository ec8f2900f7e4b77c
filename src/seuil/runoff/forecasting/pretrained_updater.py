"""First guess of a forecast: a small pre-trained network that mixes simple updating rules.

One catchment has too few floods to learn when to rely on the gauge and when on the simulation, so
the network was trained once on many. The mixture stays between its rules, which scale with the
flow, so it remains valid in floods larger than those of its training data.
"""

import json
from functools import cache
from importlib import resources

import numpy as np

from seuil.common.arrays import FloatArray, IntArray
from seuil.networks.architectures.mlp import MLP
from seuil.records import Step
from seuil.runoff.forecasting.predictors import (
    LOG_OFFSET,
    IssueTimePredictors,
    NormalizedSeries,
    ValidTimePredictors,
    lag_series,
    stack_rows,
)

RULE_COUNT = 7
MAX_TRAINED_LEAD = 48
MAX_INPUT = 4.0
MAX_LOG_GAIN = 0.1  # bound on the log of the factor that scales the mixture


def compute_flow_signatures(series: NormalizedSeries, step: Step) -> FloatArray:
    """Summarise how fast the flow and the simulation errors of a catchment vary.

    Parameters
    ----------
    series : NormalizedSeries
        Observed and simulated flow of the training period.
    step : Step
        Time step of the series.

    Returns
    -------
    ndarray of shape (9,)
        Eight statistics scaled to about [-1, 1], then 1 for a monthly step and 0 otherwise.
    """
    observed, simulated = np.sqrt(series.observed), np.sqrt(series.simulated)
    error = observed - simulated
    change, error_change = _compute_changes(observed), _compute_changes(error)
    simulated_change = change - error_change
    delay = _compute_finite_mean(lag_series(change, 1) * simulated_change)
    delay -= _compute_finite_mean(change * lag_series(simulated_change, 1))
    covariance = _compute_finite_mean(change * simulated_change)
    change_size, error_size, error_change_size = map(
        _compute_log_rms, (change, error, error_change)
    )
    signatures = [
        change_size + 1.7,
        error_size + 1.5,
        2 * (error_change_size - change_size),
        error_change_size - error_size + 0.4,
        _compute_log_rms(_compute_changes(change)) - change_size,
        _compute_log_rms(_compute_changes(error_change)) - error_change_size,
        3 * (covariance / (_compute_finite_mean(simulated_change**2) + 1e-9) - 0.9),
        3 * delay / np.exp(change_size + _compute_log_rms(simulated_change)),
        step is Step.MONTHLY,
    ]
    return np.nan_to_num(signatures).clip(-1.5, 1.5)


def apply_updating_rules(
    issue: IssueTimePredictors, valid: ValidTimePredictors, horizons: IntArray
) -> FloatArray:
    """Forecast the flow with each of the simple updating rules.

    No rule may multiply a flood or count it twice, because the network is applied to floods
    larger than those of its training data.

    Parameters
    ----------
    issue : IssueTimePredictors
        Conditions at the latest observed flow.
    valid : ValidTimePredictors
        Simulation at the forecast step.
    horizons : ndarray of shape (case_count,)
        Steps from the latest observed flow to the forecast step.

    Returns
    -------
    ndarray of shape (RULE_COUNT, case_count, lane_count)
        Normalised flows: persistence, simulation, multiplicative correction, additive
        correction, extrapolated trend, lower bound, and corrected simulation one step earlier.
    """
    flow, observed, simulated = valid.flow[0], issue.observed, issue.simulated
    ratio = ((observed + LOG_OFFSET) / (simulated + LOG_OFFSET)).clip(0.02, 3)
    simulated_rise = np.maximum(simulated - issue.simulated_1, 0)
    early_rise = np.maximum(observed - issue.observed_1 - simulated_rise, 0)

    def compute_upper_bound(flow: FloatArray) -> FloatArray:
        """Add the last error to `flow`, less the part of the rise that is already observed."""
        return flow + np.maximum(observed - simulated - (flow - simulated).clip(0, early_rise), 0)

    growth = (observed + LOG_OFFSET) / (issue.observed_1 + LOG_OFFSET)
    trend = growth ** np.minimum(horizons[:, None], 1.5) - 1
    # Abrupt changes do not persist, so they are damped.
    trend = np.where(trend > 0, trend / (1 + trend**2), np.maximum(trend, -0.65))
    lower, upper = np.minimum(flow, observed) / 2, compute_upper_bound(flow)
    rule_flows = (
        observed,
        flow,
        np.minimum(flow * ratio, upper),
        (flow + observed - simulated).clip(lower, upper),
        observed * (1 + trend),
        lower,
        np.minimum(valid.flow[1] * ratio, compute_upper_bound(valid.flow[1])),
    )
    return np.stack(np.broadcast_arrays(*rule_flows))


def build_network_inputs(
    issue: IssueTimePredictors,
    valid: ValidTimePredictors,
    horizons: IntArray,
    signatures: FloatArray,
) -> FloatArray:
    """Build the inputs of the pre-trained network.

    Parameters
    ----------
    issue, valid, horizons
        As in `apply_updating_rules`.
    signatures : ndarray of shape (9,)
        Output of `compute_flow_signatures`.

    Returns
    -------
    ndarray of float32, shape (input_count + 1, case_count, lane_count)
        Inputs clipped to ±`MAX_INPUT`. The signatures come first, and a row of ones last.
    """
    # Log flows: o is observed, s is simulated at issue time, f at valid time; digits are lags.
    o, o1, o2, s, s1, s2 = np.log(np.add(issue[:6], LOG_OFFSET, dtype=np.float32))
    f, f1, f2, f3 = np.log(np.add(valid.flow, LOG_OFFSET, dtype=np.float32))
    o_mean, s_mean = (np.log(x + LOG_OFFSET) for x in (issue.mean_observed, issue.mean_simulated))
    differences = (
        *(o - s, o - o1, o1 - o2, s - s1, s1 - s2, o - o_mean, o_mean - s_mean),
        *(o - s - issue.short_term_error, issue.long_term_error),
        *(f - s, f - o, f - f1, f1 - f2, f2 - f3),
    )
    p, p1, p2, p3 = valid.precipitation.astype(np.float32)
    rows = (
        *signatures,
        *(np.arcsinh(4 * difference) / 2 for difference in differences),
        *(o / 2, s / 2, f / 2, np.log(issue.error_volatility + 0.01) / 2 + 1),
        *np.log1p([p, p1, (p2 + p3) / 2]),
        *np.log1p([issue.precipitation, issue.precipitation_1]),
        *(np.tanh(valid.temperature / 6), np.tanh(issue.mean_temperature / 6)),
        *(np.log(np.minimum(horizons, MAX_TRAINED_LEAD))[:, None] - 1, 1 / horizons[:, None]),
        1,
    )
    inputs = stack_rows(rows, f.shape, np.float32)
    return inputs.clip(-MAX_INPUT, MAX_INPUT, out=inputs)


def mix_rules(outputs: FloatArray, rule_flows: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Combine the flows of the rules with softmax weights and a bounded gain.

    Parameters
    ----------
    outputs : ndarray of shape (RULE_COUNT + 1, ...)
        Network outputs: one logit for each rule, then the gain before its activation.
    rule_flows : ndarray of shape (RULE_COUNT, ...)
        Output of `apply_updating_rules`.

    Returns
    -------
    flow, weights : ndarray
        Normalised flow, and the weight of each rule in it, gain included.
    """
    weights = np.exp(outputs[:RULE_COUNT] - outputs[:RULE_COUNT].max(axis=0))
    weights *= np.exp(MAX_LOG_GAIN * np.tanh(outputs[RULE_COUNT])) / weights.sum(axis=0)
    return (weights * rule_flows).sum(axis=0), weights


def predict_first_guess(inputs: FloatArray, rule_flows: FloatArray) -> FloatArray:
    """Mix the updating rules with the pre-trained network.

    Parameters
    ----------
    inputs, rule_flows : ndarray of shape (..., case_count, lane_count)
        Outputs of `build_network_inputs` and `apply_updating_rules`.

    Returns
    -------
    ndarray of shape (case_count, lane_count)
        Normalised flow.
    """
    network, weights = load_network()
    outputs = network.run_forward_pass(
        weights.astype(np.float32), inputs.reshape(len(inputs), -1), with_derivatives=False
    ).potentials
    return mix_rules(outputs.reshape(-1, *inputs.shape[1:]).astype(float), rule_flows)[0]


@cache
def load_network() -> tuple[MLP, FloatArray]:
    """Load the architecture and the weights of the pre-trained network from the package data."""
    path = resources.files(__package__) / "pretrained_updater.json"
    content = json.loads(path.read_text("utf-8"))
    return MLP(tuple(content["sizes"])), np.array(content["weights"])


def _compute_changes(series: FloatArray) -> FloatArray:
    """Compute first differences, with 0 at the first step."""
    return series - lag_series(series, 1)


def _compute_finite_mean(series: FloatArray) -> float:
    """Average the finite values; return NaN if there are 10 or fewer."""
    finite = series[np.isfinite(series)]
    return float(finite.mean()) if len(finite) > 10 else np.nan


def _compute_log_rms(series: FloatArray) -> float:
    """Compute the log of the root mean square of the finite values."""
    return np.log(_compute_finite_mean(series**2) + 1e-6) / 2
