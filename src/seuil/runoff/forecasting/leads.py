"""Lead knots: the leads at which updaters are fitted, and the interpolation between them."""

import numpy as np

from seuil.common.arrays import FloatArray, IntArray
from seuil.records import Step

# Number of steps after which an observed flow no longer changes the forecast.
UPDATING_HORIZON = frozendict({Step.HOURLY: 768, Step.DAILY: 96, Step.MONTHLY: 12})
LEAD_KNOTS = np.array([1, 2, 3, 5, 7, 12, 24, 48, 96, 192, 384, 768])
MAX_ASSIMILATION_KNOT = 12  # last knot whose updater uses the flow of a model with flow feedback


def compute_knot_weights(leads: IntArray, last_knot: int) -> dict[int, FloatArray]:
    """Compute the weights that interpolate linearly between lead knots.

    Parameters
    ----------
    leads : ndarray of shape (case_count,)
        Leads in steps.
    last_knot : int
        Largest knot to use; it has weight 1 at all longer leads.

    Returns
    -------
    dict of int to ndarray of shape (case_count,)
        Weights of each knot that contributes to at least one case.
    """
    knots = LEAD_KNOTS[: LEAD_KNOTS.searchsorted(last_knot, "right")]
    position = np.interp(leads, knots, np.arange(len(knots)))
    indices = range(int(position.min()), int(np.ceil(position.max())) + 1)
    weights = {int(knots[i]): np.maximum(1 - np.abs(position - i), 0) for i in indices}
    return {knot: weight for knot, weight in weights.items() if weight.any()}
