"""L-BFGS with a K-FAC preconditioner, for networks whose full curvature matrix is too costly."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
lazy from scipy.optimize import fmin_l_bfgs_b

from seuil.common.arrays import FloatArray
from seuil.training.early_stopping import EarlyStoppingMonitor
from seuil.training.evidence import EvidencePenalty
from seuil.training.kfac import KfacPreconditioner, estimate_effective_weights
from seuil.training.penalty import Penalty
from seuil.training.problem import LayeredProblem
from seuil.training.result import Result, StopReason
from seuil.training.secant import (
    MIN_RELATIVE_DECREASE,
    GradientFunction,
    Iterate,
    generate_secant_steps,
)

MAX_HISTORY_LENGTH = 10
"""Number of past steps that SciPy stores."""
MAX_HISTORY_VALUES = 6_000_000
"""Limit on past steps × weights, which bounds the memory use."""


def minimize_lbfgs(
    problem: LayeredProblem,
    start: FloatArray,
    *,
    penalty: Penalty | EvidencePenalty | None = None,
    max_iter: int = 100,
    tolerance: float = 1e-8,
    step_count: int = 20,
    use_secant_steps: bool = False,
    monitor: EarlyStoppingMonitor | None = None,
) -> Result:
    """Minimise a cost plus a penalty without forming the full curvature matrix.

    Each iteration computes a K-FAC preconditioner, then runs L-BFGS in its coordinates.

    Parameters
    ----------
    problem : LayeredProblem
        The cost, its gradient and its approximate curvature.
    start, penalty, max_iter, tolerance, monitor
        As in `levenberg_marquardt`.
    step_count : int, default 20
        Approximate number of gradient evaluations in each iteration.
    use_secant_steps : bool, default False
        Use the secant steps of `levenberg_marquardt` instead of SciPy's L-BFGS, as suits a short
        run that initialises that solver.

    Returns
    -------
    Result
        The final weights, their cost and the reason for stopping.

    References
    ----------
    Liu, D. C. and Nocedal, J. (1989). On the limited memory BFGS method for large scale
    optimization. Mathematical Programming.
    """
    evidence = penalty if isinstance(penalty, EvidencePenalty) else None
    decay = penalty.penalty if isinstance(penalty, EvidencePenalty) else penalty or Penalty()
    weights, min_decrease = np.array(start, float), min(MIN_RELATIVE_DECREASE, tolerance)
    current = Iterate(weights, *decay.compute_penalized_gradient(problem, weights))
    run_descent = _run_secant_descent if use_secant_steps else _run_scipy_descent

    def compute_data_cost(iterate: Iterate) -> float:
        """Return the cost of `iterate` without the current penalty."""
        return iterate.cost - decay.compute_cost(iterate.weights)

    def is_at_target(iterate: Iterate) -> bool:
        """Return whether `iterate` has reached the target cost of the monitor."""
        return monitor is not None and compute_data_cost(iterate) <= monitor.target_cost

    for iteration in range(1, max_iter + 1):
        blocks = problem.approximate_curvature(weights := current.weights)
        if evidence and iteration > 1:
            rank, cost = evidence.observation_count, compute_data_cost(current)
            effective_count = estimate_effective_weights(blocks, evidence.strength, rank)
            gradient = current.gradient - decay.compute_half_gradient(weights)
            decay = evidence.update_strength(weights, cost, effective_count)
            gradient = gradient + decay.compute_half_gradient(weights)
            current = Iterate(weights, cost + decay.compute_cost(weights), gradient)
        previous_cost = current.cost
        preconditioner = KfacPreconditioner(blocks, float(np.mean(decay.strength)))
        if not is_at_target(current):
            compute_gradient = partial(decay.compute_penalized_gradient, problem)
            current = run_descent(
                compute_gradient, preconditioner, current, step_count, min_decrease, is_at_target
            )
        weights, cost, _ = current
        if monitor and (reason := monitor.record_iteration(weights, compute_data_cost(current))):
            return Result(weights, cost, iteration, reason)
        if previous_cost - cost <= tolerance * previous_cost:
            return Result(weights, cost, iteration, StopReason.CONVERGED)
    return Result(current.weights, current.cost, max_iter, StopReason.MAX_ITERATIONS)


class _TargetReached(Exception):
    """Interrupts SciPy's L-BFGS at the target cost, even within a line search."""


def _run_scipy_descent(
    compute_gradient: GradientFunction,
    preconditioner: KfacPreconditioner,
    origin: Iterate,
    step_count: int,
    min_decrease: float,
    is_at_target: Callable[[Iterate], bool],
) -> Iterate:
    """Run SciPy's L-BFGS from `origin`, and return the evaluated iterate of lowest cost."""
    best, first_gradient = origin, preconditioner.transform_gradient(origin.gradient)
    predicted_decrease = float(first_gradient @ first_gradient)
    if origin.cost <= 0 or not predicted_decrease > min_decrease * origin.cost:
        return origin
    # SciPy's first step has length 1. Scale the coordinates so that it is the Newton step,
    # shortened if that predicts a decrease of more than a quarter of the cost.
    step_scale = np.sqrt(min(predicted_decrease, origin.cost / 4))
    gradient_scale = 2 * step_scale / origin.cost

    def evaluate_objective(point: FloatArray) -> tuple[float, FloatArray]:
        """Return the relative cost and its gradient at `point`, and update `best`."""
        nonlocal best
        if not point.any():
            return 1.0, gradient_scale * first_gradient
        weights = origin.weights + preconditioner.transform_step(step_scale * point)
        trial = Iterate(weights, *compute_gradient(weights))
        if trial.cost < best.cost and is_at_target(best := trial):
            raise _TargetReached
        gradient = gradient_scale * preconditioner.transform_gradient(trial.gradient)
        return trial.cost / origin.cost, gradient

    with suppress(_TargetReached):
        fmin_l_bfgs_b(
            evaluate_objective,
            np.zeros(len(first_gradient)),
            m=min(MAX_HISTORY_LENGTH, max(MAX_HISTORY_VALUES // len(first_gradient), 3)),
            factr=min_decrease / np.finfo(float).eps,
            pgtol=0,
            maxfun=step_count,
        )
    return best


def _run_secant_descent(
    compute_gradient: GradientFunction,
    preconditioner: KfacPreconditioner,
    current: Iterate,
    step_count: int,
    min_decrease: float,
    is_at_target: Callable[[Iterate], bool],
) -> Iterate:
    """Take secant steps from `current`, and return the last iterate."""
    iterates = generate_secant_steps(
        compute_gradient, preconditioner.solve_system, current, step_count, None, min_decrease
    )
    for current in iterates:
        if is_at_target(current):
            break
    return current
