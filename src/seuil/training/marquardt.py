"""The Levenberg-Marquardt solver."""

from functools import partial
from typing import cast

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.training.cholesky import CholeskyFactor
from seuil.training.early_stopping import EarlyStoppingMonitor
from seuil.training.evidence import EvidencePenalty
from seuil.training.penalty import Penalty
from seuil.training.problem import DifferentiableProblem, LeastSquaresProblem
from seuil.training.result import Result, StopReason
from seuil.training.secant import Iterate, generate_secant_steps

MAX_TRIALS = 12
"""Number of damping values tried in one iteration before the solver stops."""
EVIDENCE_WARM_UP_ITERATIONS = 3
"""Iterations during which the damping counts as part of a penalty that is being estimated."""


def levenberg_marquardt(
    problem: LeastSquaresProblem,
    start: FloatArray,
    *,
    penalty: Penalty | EvidencePenalty | None = None,
    max_iter: int = 100,
    tolerance: float = 1e-8,
    damping: float = 1.0,
    scaled: bool = False,
    linearise_trials: bool = False,
    secant_step_count: int = 0,
    monitor: EarlyStoppingMonitor | None = None,
) -> Result:
    """Minimise the cost of a least-squares problem plus a penalty.

    Parameters
    ----------
    problem : LeastSquaresProblem
        An object with the methods `cost` and `linearise`.
    start : ndarray of shape (weight_count,)
        Initial weights.
    penalty : Penalty or EvidencePenalty, optional
        Penalty on the weights. An `EvidencePenalty` is re-estimated after each iteration.
    max_iter : int, default 100
        Maximum number of iterations.
    tolerance : float, default 1e-8
        The solver stops when an iteration reduces the cost by less than this fraction.
    damping : float, default 1.0
        Initial damping. It is then updated by Nielsen's rule.
    scaled : bool, default False
        Damp each weight in proportion to its curvature (Moré), for weights of different units.
    linearise_trials : bool, default False
        Call `linearise` instead of `cost` at each trial point. This is faster if the two take
        about the same time.
    secant_step_count : int, default 0
        Maximum number of quasi-Newton steps after each step, which reuse its factorisation.
        `problem` must then have `compute_gradient`. This is faster if a gradient costs much less
        than a curvature matrix.
    monitor : EarlyStoppingMonitor, optional
        Records each iteration and may stop the solver.

    Returns
    -------
    Result
        The final weights, their cost and the reason for stopping.

    References
    ----------
    Marquardt, D. W. (1963). An algorithm for least-squares estimation of nonlinear parameters.
    Journal of the Society for Industrial and Applied Mathematics.

    Moré, J. J. (1978). The Levenberg-Marquardt algorithm: implementation and theory. Lecture
    Notes in Mathematics 630.

    Nielsen, H. B. (1999). Damping parameter in Marquardt's method. Technical University of Denmark.
    """
    evidence = penalty if isinstance(penalty, EvidencePenalty) else None
    penalty = penalty.penalty if isinstance(penalty, EvidencePenalty) else penalty or Penalty()
    weights = np.array(start, float)
    quadratic = penalty.add_to_quadratic(problem.linearise(weights), weights)
    scale: float | FloatArray = 1.0
    for iteration in range(1, max_iter + 1):
        if scaled:
            scale = np.maximum(scale * (iteration > 1), quadratic.curvature.diagonal() + 1e-150)
        damping_growth, trial_quadratic = 3.0, None
        for _ in range(MAX_TRIALS):
            factor = CholeskyFactor.from_curvature(quadratic.curvature, damping * scale)
            if factor and np.isfinite(step := factor.solve_system(-quadratic.gradient)).all():
                trial = weights + step
                if secant_step_count:
                    compute_gradient = partial(
                        penalty.compute_penalized_gradient, cast(DifferentiableProblem, problem)
                    )
                    cost, gradient = compute_gradient(trial)
                elif linearise_trials and iteration < max_iter:
                    trial_quadratic = problem.linearise(trial)
                    cost = trial_quadratic.cost + penalty.compute_cost(trial)
                else:
                    cost = problem.cost(trial) + penalty.compute_cost(trial)
                if cost < quadratic.cost:
                    break
            damping *= damping_growth
            damping_growth *= 2
        else:
            return Result(weights, quadratic.cost, iteration - 1, StopReason.NO_DESCENT)
        diagonal = damping * scale
        predicted_decrease = step @ (diagonal * step - quadratic.gradient)
        gain_ratio = min(float((quadratic.cost - cost) / predicted_decrease), 1.0)
        damping *= max(1 / 3, 1 - (2 * gain_ratio - 1) ** 3)
        if secant_step_count:
            previous = Iterate(weights, quadratic.cost, quadratic.gradient)
            current = Iterate(trial, cost, gradient)
            iterates = generate_secant_steps(
                compute_gradient, factor.solve_system, current, secant_step_count, previous
            )
            while not (monitor and cost - penalty.compute_cost(trial) <= monitor.target_cost) and (
                iterate := next(iterates, None)
            ):
                trial, cost, _ = iterate
        weights = trial
        data_cost = cost - penalty.compute_cost(weights)
        if monitor and (stop_reason := monitor.record_iteration(weights, data_cost)):
            return Result(weights, cost, iteration, stop_reason)
        if quadratic.cost - cost < tolerance * quadratic.cost:
            return Result(weights, cost, iteration, StopReason.CONVERGED)
        if iteration == max_iter:
            return Result(weights, cost, iteration, StopReason.MAX_ITERATIONS)
        if evidence:
            # If the damping exceeds the penalty, `factor` underestimates the effective number of
            # weights. That protects an untrained network from a strong penalty, but it must not
            # persist, as it would at the non-differentiable points of ReLU.
            if iteration > EVIDENCE_WARM_UP_ITERATIONS and np.mean(diagonal) > evidence.strength:
                diagonal = float(1e-9 * quadratic.curvature.diagonal().max())
                factor = CholeskyFactor.from_curvature(quadratic.curvature, diagonal) or factor
            effective_count = factor.count_effective_weights(evidence.strength + diagonal)
            penalty = evidence.update_strength(weights, data_cost, effective_count)
        quadratic = penalty.add_to_quadratic(trial_quadratic or problem.linearise(weights), weights)
    return Result(weights, quadratic.cost, 0, StopReason.MAX_ITERATIONS)
