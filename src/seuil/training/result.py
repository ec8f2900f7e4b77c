"""The result of a solver."""

from dataclasses import dataclass
from enum import StrEnum

from seuil.common.arrays import FloatArray


class StopReason(StrEnum):
    """The reason why a solver stopped. Each value is a description for the user."""

    CONVERGED = "the cost stopped decreasing"
    MAX_ITERATIONS = "the iteration limit was reached; increase max_iter to continue"
    NO_DESCENT = "no step decreased the cost, even with the highest damping"
    TARGET_REACHED = "the target cost was reached"
    EARLY_STOPPING = "the validation cost stopped decreasing"

    @property
    def key(self) -> str:
        """Identifier of this reason in saved files."""
        return next(key for key, reason in STOP_REASON_BY_KEY.items() if reason is self)


STOP_REASON_BY_KEY = frozendict(
    CONVERGED=StopReason.CONVERGED,
    MAX_ITER=StopReason.MAX_ITERATIONS,
    NO_STEP=StopReason.NO_DESCENT,
    TARGET=StopReason.TARGET_REACHED,
    EARLY=StopReason.EARLY_STOPPING,
)
"""The keys belong to the file format of saved networks, and must not change."""


@dataclass(frozen=True)
class Result:
    """The outcome of a minimisation.

    Attributes
    ----------
    weights : ndarray of shape (weight_count,)
        Final weights.
    cost : float
        Cost at `weights`, including the penalty.
    iterations : int
        Number of completed iterations.
    stop : StopReason
        Why the solver stopped.
    """

    weights: FloatArray
    cost: float
    iterations: int
    stop: StopReason
