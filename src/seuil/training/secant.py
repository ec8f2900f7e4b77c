"""Quasi-Newton steps that reuse one curvature matrix and correct it with observed gradients."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv

from seuil.common.arrays import FloatArray

MIN_RELATIVE_DECREASE = 1e-7
"""Predicted decrease, as a fraction of the cost, below which a step is not evaluated."""

type GradientFunction = Callable[[FloatArray], tuple[float, FloatArray]]


class Iterate(NamedTuple):
    """A point that a solver has evaluated.

    Attributes
    ----------
    weights : ndarray of shape (weight_count,)
        The point.
    cost : float
        Cost at `weights`.
    gradient : ndarray of shape (weight_count,)
        Half the gradient of the cost.
    """

    weights: FloatArray
    cost: float
    gradient: FloatArray


def generate_secant_steps(
    compute_gradient: GradientFunction,
    solve_system: Callable[[FloatArray], FloatArray],
    current: Iterate,
    step_count: int,
    previous: Iterate | None = None,
    min_decrease: float = MIN_RELATIVE_DECREASE,
) -> Iterator[Iterate]:
    """Generate iterates of decreasing cost, by L-BFGS updates of a fixed curvature matrix.

    Parameters
    ----------
    compute_gradient : callable
        Returns the cost and the half gradient at given weights.
    solve_system : callable
        Multiplies a vector by the inverse of the curvature matrix.
    current : Iterate
        Starting point.
    step_count : int
        Maximum number of calls of `compute_gradient`.
    previous : Iterate, optional
        The point from which a step with this matrix led to `current`. If it is given, the scale
        of the matrix is kept. Otherwise each step estimates the scale for the next one.
    min_decrease : float, optional
        Stop when the predicted decrease is below this fraction of the cost.

    Yields
    ------
    Iterate
        Each accepted point.
    """
    moves, changes, solved_changes = np.empty((3, step_count, len(current.weights)))
    products = np.zeros((step_count, step_count))  # Upper triangle of moves·changesᵀ.
    pair_count, is_scaled, scale, solved = 0, previous is not None, 1.0, 0 * current.gradient
    while step_count > 0:
        weights, cost, gradient = current
        if not is_scaled:
            previous_solved, solved = solved, solve_system(gradient)
            solved_changes[pair_count] = solved - previous_solved
        if previous is None:
            scale = min(1, np.sqrt(cost / max(float(gradient @ solved), 1e-300)) / 2)
        else:
            k = pair_count
            moves[k], changes[k] = weights - previous.weights, gradient - previous.gradient
            products[: k + 1, k] = moves[: k + 1] @ changes[k]
            if products[k, k] > 1e-12 * cost:
                if not is_scaled:
                    scale = products[k, k] / (changes[k] @ solved_changes[k])
                pair_count += 1
            else:  # The curvature along the last step is not positive.
                scale *= 2
        if k := pair_count:  # The two loops of L-BFGS, each written as a triangular solve.
            s, y, triangle = moves[:k], changes[:k], products[:k, :k]
            alpha = dtrsv(triangle, s @ gradient)
            if is_scaled:
                ascent = solve_system(gradient - alpha @ y)
            else:
                ascent = scale * (solved - alpha @ solved_changes[:k])
            ascent += dtrsv(triangle, triangle.diagonal() * alpha - y @ ascent, trans=1) @ s
        else:
            ascent = solve_system(gradient) if is_scaled else scale * solved
        if not gradient @ ascent > min_decrease * cost:
            return
        while True:
            step_count -= 1
            trial_weights = weights - ascent
            trial = Iterate(trial_weights, *compute_gradient(trial_weights))
            if trial.cost < cost:
                break
            if step_count <= 0 or not np.isfinite(trial.cost):
                return
            # Backtrack to the minimum of the interpolating parabola.
            slope = float(gradient @ ascent)
            ascent *= max(0.1, slope / (trial.cost - cost + 2 * slope))
        previous, current = current, trial
        yield current
