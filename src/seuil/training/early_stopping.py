"""Stopping a solver at a target cost, or before it overfits."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.training.result import StopReason


@dataclass
class EarlyStoppingMonitor:
    """The cost history of one training run, and its stopping criteria.

    Attributes
    ----------
    target_cost : float
        Training stops when the cost without the penalty reaches this value.
    compute_validation_cost : callable or None
        Returns the validation cost of given weights.
    max_stalled_iterations : int
        Training stops after this many iterations without a new minimum of the validation cost.
    costs, validation_costs : list of float
        Costs after each iteration, without the penalty.
    best_weights : ndarray of shape (weight_count,) or None
        Weights with the lowest validation cost.
    """

    target_cost: float = -np.inf
    compute_validation_cost: Callable[[FloatArray], float] | None = None
    max_stalled_iterations: int = 6
    costs: list[float] = field(default_factory=list)
    validation_costs: list[float] = field(default_factory=list)
    best_weights: FloatArray | None = None

    def record_iteration(self, weights: FloatArray, cost: float) -> StopReason | None:
        """Record one iteration and decide whether to stop.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Weights after the iteration.
        cost : float
            Their cost, without the penalty.

        Returns
        -------
        StopReason or None
            None if training should continue.
        """
        self.costs.append(cost)
        if self.compute_validation_cost:
            self.validation_costs.append(self.compute_validation_cost(weights))
            stalled_count = len(self.validation_costs) - 1 - np.argmin(self.validation_costs)
            if not stalled_count:
                self.best_weights = weights.copy()
            elif stalled_count >= self.max_stalled_iterations:
                return StopReason.EARLY_STOPPING
        return StopReason.TARGET_REACHED if cost <= self.target_cost else None
