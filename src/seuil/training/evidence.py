"""Bayesian regularisation: a weight decay estimated from the effective number of weights."""

from dataclasses import dataclass

from seuil.common.arrays import FloatArray
from seuil.training.penalty import Penalty

MIN_STRENGTH = 1e-12


@dataclass
class EvidencePenalty:
    """A penalty on Σw² whose strength is re-estimated during training.

    The strength tends to `strength_factor` × variance × γ / Σw², where γ is the effective number
    of weights.

    Attributes
    ----------
    observation_count : float
        Number of residuals in the cost.
    is_likelihood : bool
        If true, the cost is twice a negative log-likelihood and the variance is 1. Otherwise the
        cost is a sum of squared residuals and the variance is their generalised cross-validation
        error, which, unlike the training error, does not vanish when the network overfits.
    strength_factor : float
        Multiplier of the estimate. 1 is exact for weights that enter linearly. Hidden neurons
        need more, because γ does not count their freedom to adapt their basis functions.
    strength : float
        Current strength.

    References
    ----------
    MacKay, D. J. C. (1992). Bayesian interpolation. Neural Computation.
    """

    observation_count: float
    is_likelihood: bool = False
    strength_factor: float = 1.0
    strength: float = 0.01

    @property
    def penalty(self) -> Penalty:
        """The penalty at the current strength."""
        return Penalty(self.strength)

    def update_strength(self, weights: FloatArray, cost: float, effective_count: float) -> Penalty:
        """Re-estimate `strength` in place.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Current weights.
        cost : float
            Cost at `weights`, without the penalty.
        effective_count : float
            Effective number of weights, γ.

        Returns
        -------
        Penalty
            The penalty at the new strength.
        """
        n = self.observation_count
        variance = 1 if self.is_likelihood else n * cost / max(n - effective_count, 1e-3) ** 2
        squared_norm = max(float(weights @ weights), 1e-100)
        estimate = self.strength_factor * variance * effective_count / squared_norm
        # A large increase based on the errors of an untrained network would set its weights to
        # zero permanently. A few rows, such as a truth table, cannot separate noise from signal,
        # so they are treated as almost noise-free.
        upper_bound = min(3 * self.strength, (n / 40) ** 2)
        self.strength = max(min(estimate, upper_bound), self.strength / 10, MIN_STRENGTH)
        return self.penalty
