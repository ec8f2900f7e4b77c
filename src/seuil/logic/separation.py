"""Separate true from false points with integer weights, or certify that this is impossible.

HiGHS solves in floating point, on a growing subset of the constraints. Its results are then
converted to exact integers.
"""

import math
import time
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
lazy from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from seuil.common.arrays import BoolArray, FloatArray, IntArray

_BATCH_SIZE = 60  # constraints added to the program in one round
_TOLERANCE = 1e-6


@dataclass
class SeparationProblem:
    """Search for w = basis·v, with v >= 0, such that w·x is larger on true than on false points.

    Attributes
    ----------
    points : ndarray of shape (point_count, input_count)
        Input values, 0 or 1.
    labels : ndarray of bool, shape (point_count,)
        Output for each point. Both values must occur.
    basis : ndarray of shape (input_count, variable_count)
        Encodes the known signs and order of the weights. The cost of a variable is the absolute
        sum of its column.
    """

    points: IntArray
    labels: BoolArray
    basis: IntArray

    def __post_init__(self) -> None:
        """Start with an evenly spaced subset of the points as active constraints."""
        self._signs = np.where(self.labels, 1, -1)
        self._active = np.zeros(len(self.points), np.bool_)
        self._active[:: max(1, len(self.points) // _BATCH_SIZE)] = True
        self._costs = np.abs(self.basis).sum(axis=0)

    def find_threshold(self, weights: IntArray) -> int | None:
        """Find the threshold with which given weights separate the points.

        Parameters
        ----------
        weights : ndarray of shape (input_count,)
            Integer weights.

        Returns
        -------
        int or None
            Smallest weighted sum of a true point; None if a false point reaches that sum.
        """
        sums = self.points @ weights
        threshold = int(sums[self.labels].min())
        return threshold if threshold > sums[~self.labels].max() else None

    def find_weights(self, time_limit: float) -> tuple[IntArray, bool] | None:
        """Find separating integer weights with the smallest absolute sum.

        Parameters
        ----------
        time_limit : float
            Seconds allowed for integer programming. With 0, the linear relaxation is rounded.

        Returns
        -------
        tuple of (ndarray of shape (input_count,), bool) or None
            The weights, and whether they are proven minimal; None if the points are not separable.
        """
        deadline = time.monotonic() + time_limit
        while True:
            if (relaxed := self._solve_program(is_integer=False).x) is None:
                return None
            if not self._activate_violated_constraints(relaxed):
                break
        lower_bound = math.ceil(self._costs @ relaxed[:-1] * (1 - 1e-9) - _TOLERANCE)
        best = self._round_weights(self.basis @ relaxed[:-1])
        if np.abs(best).sum() > lower_bound:
            tightest = np.argsort(self._compute_slack(relaxed), kind="stable")[: 2 * _BATCH_SIZE]
            self._active[:] = False
            self._active[tightest] = True
        while np.abs(best).sum() > lower_bound and (timeout := deadline - time.monotonic()) > 0:
            result = self._solve_program(is_integer=True, time_limit=timeout, mip_rel_gap=0)
            if result.x is None:
                break
            solution = np.rint(result.x)
            weights = self.basis @ solution[:-1].astype(np.int64)
            if result.status == 0:
                lower_bound = np.abs(weights).sum()
            if self.find_threshold(weights) is not None:
                best = min(best, weights, key=lambda w: np.abs(w).sum())
                break
            if not self._activate_violated_constraints(solution):
                break
        return best, bool(np.abs(best).sum() <= lower_bound)

    def find_certificate(self) -> dict[int, int]:
        """Find an integer Farkas certificate, after `find_weights` has returned None.

        Returns
        -------
        dict of int to int
            Multiplicity by point index. The true and the false points have equal total
            multiplicities, and no variable has a larger total coefficient on the true points.
        """
        indices = np.flatnonzero(self._active)
        dual = self._build_constraint_matrix().T
        equations = np.hstack([dual, np.eye(len(dual), len(dual) - 1, dtype=np.int64)])
        is_point = np.arange(equations.shape[1]) < len(indices)  # the other columns are slacks
        matrix, target = np.vstack([equations, is_point]), np.append(np.zeros(len(equations)), 1)
        vertex = linprog(~is_point, A_eq=matrix, b_eq=target, method="highs-ds").x
        support = np.flatnonzero(vertex > 1e-12)
        counts = zip(support, _compute_null_vector(equations[:, support].tolist()), strict=True)
        return {int(indices[i]): count for i, count in counts if is_point[i] and count}

    def _build_constraint_matrix(self) -> IntArray:
        """Return A such that A·(v, threshold) must be >= 0 on active true points, >= 1 on false."""
        matrix = self.points[self._active] @ self.basis
        return np.column_stack([matrix, np.full(len(matrix), -1)]) * self._signs[self._active, None]

    def _solve_program(self, *, is_integer: bool, **options: float) -> Any:
        """Minimise the cost over (v, threshold) with HiGHS, subject to the active constraints."""
        lower_bounds = 1.0 * ~self.labels[self._active]
        return milp(
            np.append(self._costs, 0),
            constraints=LinearConstraint(self._build_constraint_matrix(), lb=lower_bounds),
            bounds=Bounds(np.append(np.zeros(len(self._costs)), -np.inf)),
            integrality=int(is_integer),
            options={"presolve": False, **options},
        )

    def _compute_slack(self, solution: FloatArray) -> FloatArray:
        """Return the slack of every point's constraint at (v, threshold); negative if violated."""
        sums = self.points @ (self.basis @ solution[:-1])
        return self._signs * (sums - solution[-1]) - ~self.labels

    def _activate_violated_constraints(self, solution: FloatArray) -> bool:
        """Activate one batch of the most violated constraints; return whether there were any."""
        slack = self._compute_slack(solution)
        violated = np.flatnonzero((slack < -_TOLERANCE) & ~self._active)
        self._active[violated[np.argsort(slack[violated], kind="stable")[:_BATCH_SIZE]]] = True
        return len(violated) > 0

    def _round_weights(self, real_weights: FloatArray) -> IntArray:
        """Scale weights up until their rounded values separate the points; a factor n suffices."""
        for quarters in range(4, 8 * len(real_weights) + 10):
            weights = np.rint(real_weights * quarters / 4).astype(np.int64)
            if self.find_threshold(weights) is not None:
                return weights // np.gcd.reduce(weights)
        raise ArithmeticError("The solver's weights do not separate the points after rounding.")


def _compute_null_vector(matrix: list[list[int]]) -> list[int]:
    """Return the smallest integer x with matrix·x = 0 whose last free variable is positive."""
    rows = [row for row in matrix if any(row)]
    pivots: dict[int, list[int]] = {}
    for column in range(len(matrix[0])):
        if (pivot := next((row for row in rows if row[column]), None)) is None:
            free_column = column
            continue
        rows.remove(pivot)
        for row in (*rows, *pivots.values()):
            reduced = [a * pivot[column] - b * row[column] for a, b in zip(row, pivot, strict=True)]
            divisor = math.gcd(*reduced) or 1
            row[:] = [value // divisor for value in reduced]
        pivots[column] = pivot
    x = [Fraction(j == free_column) for j in range(len(matrix[0]))]
    for j, pivot in pivots.items():
        x[j] = Fraction(-pivot[free_column], pivot[j])
    scale = math.lcm(*(value.denominator for value in x))
    return [int(value * scale) for value in x]
