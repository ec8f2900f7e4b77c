"""Derivatives against finite compute_finite_differences, and outputs against explicit formulas."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seuil.networks.architectures.blocks import split_rows
from seuil.networks.architectures.losses import LogLoss
from seuil.networks.architectures.mlp import MLP
from seuil.networks.architectures.narx import NARX
from seuil.networks.architectures.problem import (
    SampledCurvatureProblem,
    create_least_squares_problem,
)
from seuil.networks.architectures.rbf import RBF
from seuil.networks.architectures.sigma_pi import SigmaPi
from seuil.neurons import ACTIVATIONS
from seuil.training import Penalty, levenberg_marquardt

GENERATOR = np.random.default_rng(0)
X, Y, SAMPLE_WEIGHT = (
    GENERATOR.normal(size=(40, 3)),
    GENERATOR.random((40, 2)),
    GENERATOR.random(40),
)
DIFFERENTIABLE_ACTIVATIONS = [name for name in ACTIVATIONS if name != "heaviside"]
ARCHITECTURES = [
    *(MLP((3, 4, 3, 2), name, name, direct=True) for name in DIFFERENTIABLE_ACTIVATIONS),
    MLP((3, 2)),
    RBF(3, 4, 2, direct=True),
    SigmaPi(3, ((0,), (1, 2), (0, 0, 1)), 2),
]


def draw_weights(size):
    return np.random.default_rng(1).normal(0, 0.4, size)


def compute_finite_differences(function, point, step=1e-6):
    offsets = step * np.eye(len(point))
    return np.array([function(point + e) - function(point - e) for e in offsets]) / step / 2


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=repr)
def test_cost_gradient_and_curvature(architecture):
    weights = draw_weights(architecture.weight_count)

    def compute_residuals(w):
        return ((architecture.compute_outputs(w, X) - Y) * np.sqrt(SAMPLE_WEIGHT)[:, None]).ravel()

    r, jacobian = compute_residuals(weights), compute_finite_differences(compute_residuals, weights)
    for dtype, tolerance in ((np.float64, 1e-7), (np.float32, 1e-4)):
        problem = create_least_squares_problem(architecture, X, Y, SAMPLE_WEIGHT, dtype=dtype)
        quadratic = problem.linearise(weights)
        assert (quadratic.cost, problem.cost(weights)) == pytest.approx(
            (r @ r, r @ r), rel=tolerance
        )
        assert quadratic.gradient == pytest.approx(jacobian @ r, abs=tolerance)
        assert quadratic.curvature == pytest.approx(jacobian @ jacobian.T, abs=tolerance)


def test_one_hidden_layer_matches_explicit_formula():
    mlp = MLP((3, 4, 1), "sigmoid")
    hidden, output = mlp.split_weights(weights := draw_weights(mlp.weight_count))
    expected = 1 / (1 + np.exp(-X @ hidden[:, :3].T - hidden[:, 3])) @ output[0, :4] + output[0, 4]
    assert mlp.compute_outputs(weights, X)[:, 0] == pytest.approx(expected, rel=1e-13)


def test_output_does_not_depend_on_batch():
    mlp, x = MLP((30, 6, 1), direct=True), np.random.default_rng(0).normal(size=(5000, 30))
    weights = draw_weights(mlp.weight_count)
    single_rows = np.concatenate(
        [mlp.compute_outputs(weights, x[k : k + 1]) for k in range(0, 5000, 500)]
    )
    assert mlp.compute_outputs(weights, x)[::500] == pytest.approx(single_rows, abs=1e-12)


@pytest.mark.filterwarnings("error")
def test_log_loss_is_finite_in_saturation():
    for z, y, cost in (([[-1000.0]], [[1.0]], 2000), ([[0.0], [1e3], [-1e3]], np.eye(3, 1), 2000)):
        assert LogLoss().compute_cost_and_gradient(np.array(z), np.array(y), None)[0] == cost


@given(st.integers(0, 10**6), st.integers(1, 10**4))
def test_blocks_cover_each_row_once(row_count, row_size):
    blocks = split_rows(row_count, row_size)
    assert [0, *(block.stop for block in blocks)] == [*(block.start for block in blocks), row_count]


def test_sampled_curvature_gives_same_minimum():
    generator = np.random.default_rng(0)
    x, weight = generator.normal(size=(6000, 5)), generator.exponential(size=6000) ** 3
    problem = create_least_squares_problem(
        MLP((5, 1)), x, np.sin(x).sum(axis=1), weight, dtype=float
    )
    exact, sampled = (
        levenberg_marquardt(
            p, np.zeros(6), penalty=Penalty(1.0), secant_step_count=5, tolerance=1e-13
        )
        for p in (problem, SampledCurvatureProblem(problem, 100, 200, generator))
    )
    assert sampled.weights == pytest.approx(exact.weights, abs=1e-5)


def test_architectures_import_neither_scikit_learn_nor_numba():
    code = (
        "import sys; from seuil.networks import Network, load; Network, load;"
        "import seuil.networks.architectures.rbf, seuil.networks.architectures.sigma_pi;"
        "assert not {'sklearn', 'numba', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def simulate_series(narx, weights, x, state=None):
    """Simulate in closed loop; a step that lacks a delayed input gives NaN and keeps the state."""
    regressors, outputs = narx.build_regressors(x), np.full((len(x), narx.output_count), np.nan)
    known = ~np.isnan(regressors[:, : narx.exogenous_count]).any(axis=1)
    outputs[known] = narx.simulate_closed_loop(weights, regressors[known], state)
    return outputs


def test_closed_loop_matches_explicit_recurrence():
    narx = NARX(1, 1, (0, 1), (1, 2), hidden_sizes=())
    weights = np.array([1, 10, 0.5, -1, 0])  # y = x + 10 x(-1) + y(-1) / 2 - y(-2)
    x = np.array([[1.0], [2], [0], [np.nan], [0], [0]])
    expected = [np.nan, 12 + 2 - 3, 20 + 5.5 - 4, np.nan, np.nan, 10.75 - 11]
    outputs = simulate_series(narx, weights, x, np.array([3, 4]))
    assert outputs[:, 0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_closed_loop_matches_open_loop_on_its_own_outputs(name):
    narx = NARX(3, 2, (0,), (1, 3), (4, 3), name, name, direct=True)
    simulated = simulate_series(narx, weights := draw_weights(narx.mlp.weight_count) / 2, X)
    forecasts = simulate_series(narx.open_loop, weights, narx.build_regressors(X, simulated))
    assert forecasts[3:] == pytest.approx(simulated[3:], abs=1e-12)


def test_chunked_simulation_matches_full_run():
    narx = NARX(3, 2, (0, 2), (1, 3))
    full_run = simulate_series(narx, weights := draw_weights(narx.mlp.weight_count), X)
    chunks = np.stack(
        [simulate_series(narx, weights, X[k - 2 : k + 10], full_run[k - 3 : k]) for k in (20, 30)]
    )
    assert np.concatenate(chunks[:, 2:]) == pytest.approx(full_run[20:], abs=1e-12)


def test_closed_loop_derivatives_with_missing_values():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(3000, 2)), generator.normal(size=(3000, 2))  # several blocks
    x[100], y[7, 0], y[500:600] = np.nan, np.nan, np.nan
    narx = NARX(2, 2, (0, 1), (1, 3), (8,), direct=True)
    weights = draw_weights(narx.mlp.weight_count) / 2

    def compute_residuals(w):
        return np.nan_to_num(simulate_series(narx, w, x) - y).ravel()

    quadratic = narx.create_closed_loop_problem(x, y, dtype=float).linearise(weights)
    jacobian = compute_finite_differences(compute_residuals, weights)
    assert quadratic.gradient == pytest.approx(jacobian @ compute_residuals(weights), abs=1e-4)
    assert quadratic.curvature == pytest.approx(jacobian @ jacobian.T, abs=1e-4)


def test_unstable_feedback_is_stabilized():
    problem = NARX(3, hidden_sizes=()).create_closed_loop_problem(
        np.tile(X, (50, 1)), np.zeros(2000)
    )
    unstable_weights = np.array([1, 0, 0, 1.9, 0])
    assert problem.cost(unstable_weights) == np.inf
    assert problem.cost(problem.stabilize_feedback(unstable_weights)) < 1e4


def test_low_rank_sketch_finds_principal_axes_of_wide_inputs():
    generator = np.random.default_rng(1)
    x = generator.normal(size=(60, 3)) * [9, 3, 1] @ generator.normal(size=(3, 900))
    problem = create_least_squares_problem(MLP((900, 1)), x, np.zeros(60))
    values, vectors = problem.compute_input_eigenpairs()
    exact = np.linalg.svd(problem.columns.astype(float), compute_uv=False) ** 2
    assert np.sort(values)[:-4:-1] == pytest.approx(exact[:3], rel=0.25)
    assert np.linalg.norm(vectors, 2) == pytest.approx(1, abs=0.05)
    projected = vectors @ (vectors.T @ problem.columns)
    assert np.linalg.norm(projected - problem.columns) < 0.01 * np.linalg.norm(problem.columns)
