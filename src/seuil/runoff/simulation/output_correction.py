"""The final correction of any model's flow, for its volume and its zero flows."""

from typing import Any, Self

import numpy as np
from pydantic import Field

from seuil.common.arrays import FloatArray
from seuil.common.schema import MAX_MAGNITUDE, FrozenSchema

RECENCY_TIME_CONSTANT_DAYS = 3 * 365
MAX_VOLUME_BIAS = 0.02  # Relative to the observed volume of the training period.
FLOOD_EXPONENT = 0.07


class OutputCorrection(FrozenSchema):
    """A zero-flow threshold followed by a gain. Flows are in mm/day.

    Attributes
    ----------
    gain : float
        Multiplier of every flow.
    zero_flow_threshold : float
        Flows below it become zero. The loss decreases linearly, and ends at twice this flow.
    flood_exponent, mean_flow, max_flow : float
        Flows are also multiplied by `(1 + min(flow, max_flow) / mean_flow) ** flood_exponent`.
    """

    gain: float = Field(gt=0, lt=MAX_MAGNITUDE)
    zero_flow_threshold: float = Field(alias="dry", ge=0)
    flood_exponent: float = Field(alias="stretch", ge=0, le=1)
    mean_flow: float = Field(alias="mean", gt=1 / MAX_MAGNITUDE)
    max_flow: float = Field(alias="top", gt=0, lt=MAX_MAGNITUDE)

    @classmethod
    def fit(
        cls,
        simulated: FloatArray,
        observed: FloatArray,
        step_days: FloatArray,
        favour_floods: bool = False,
    ) -> Self:
        """Match the observed fraction of zero flows, then the observed volume.

        To follow drift in the gauge or the catchment, the gain weights recent time steps
        exponentially, but stays within `MAX_VOLUME_BIAS` of the unweighted gain.

        Parameters
        ----------
        simulated, observed : ndarray of shape (step_count,)
            Training flows in mm/day, in time order and without gaps.
        step_days : ndarray of shape (step_count,)
            Length of each time step in days.
        favour_floods : bool
            Whether to take the largest allowed gain and to amplify the peaks, which a
            least-squares estimate attenuates.

        Returns
        -------
        OutputCorrection
            The fitted correction.
        """
        zero_fraction = np.mean(observed == 0)
        threshold = float(np.quantile(simulated, zero_fraction)) if zero_fraction else 0.0
        parameters: dict[str, Any] = {
            "zero_flow_threshold": threshold,
            "flood_exponent": FLOOD_EXPONENT if favour_floods else 0.0,
            "mean_flow": observed.mean(),
            "max_flow": observed.max(),
        }
        flow = cls(gain=1, **parameters).correct_flow(simulated)
        if not flow.any():
            return cls(gain=1, **parameters)
        age_days = step_days.sum() - step_days.cumsum()
        weights = step_days * np.exp(-age_days / RECENCY_TIME_CONSTANT_DAYS)
        gain = observed @ step_days / (flow @ step_days)
        drift = np.inf if favour_floods else observed @ weights / (flow @ weights) / gain
        gain *= np.clip(drift, 1 - MAX_VOLUME_BIAS, 1 + MAX_VOLUME_BIAS)
        return cls(gain=float(gain), **parameters)

    @classmethod
    def create_identity(cls) -> Self:
        """Create the correction that leaves every flow unchanged."""
        return cls(gain=1, dry=0, stretch=0, mean=1, top=1)

    def correct_flow(self, flow: FloatArray) -> FloatArray:
        """Apply the threshold and the gain.

        Parameters
        ----------
        flow : ndarray
            Uncorrected flow in mm/day.

        Returns
        -------
        ndarray
            Corrected flow in mm/day, with the same shape.
        """
        flood_factor = (1 + np.minimum(flow, self.max_flow) / self.mean_flow) ** self.flood_exponent
        return self.gain * flood_factor * np.clip(2 * (flow - self.zero_flow_threshold), 0, flow)
