"""Compiled kernel of the online learning rules, which update one neuron after each row."""

from seuil.common.arrays import FloatArray, IntArray
from seuil.common.jit import compile_kernel

MIN_MARGIN = 1e-9
"""A margin up to this value counts as an error, so that rounding cannot undo a separation."""


@compile_kernel(fastmath=True)
def run_training_epoch(
    weights: FloatArray,
    x: FloatArray,
    targets: FloatArray,
    row_order: IntArray,
    rates: FloatArray,
    use_widrow_hoff: bool,
    trajectory: FloatArray,
) -> None:
    """Apply Rosenblatt's rule, or the Widrow-Hoff rule, once to each row.

    Parameters
    ----------
    weights : ndarray of shape (input_count + 1,)
        Weights of one neuron, with the bias last. They are updated in place.
    x : ndarray of shape (row_count, input_count + 1)
        Inputs, with a last column of ones.
    targets, row_order : ndarray of shape (row_count,)
        Targets, each -1 or 1, and row indices in order of presentation.
    rates : ndarray of shape (row_count,)
        Multiplier of each row's update.
    use_widrow_hoff : bool
        Whether the error is that of the potential, instead of that of its sign.
    trajectory : ndarray of shape (row_count, input_count + 1) or (0, input_count + 1)
        Unless it is empty, it receives the weights after each presentation.
    """
    for step, row in enumerate(row_order):
        potential = 0.0
        for i in range(len(weights)):
            potential += weights[i] * x[row, i]
        if use_widrow_hoff:
            error = targets[row] - potential
        else:
            error = targets[row] if targets[row] * potential <= MIN_MARGIN else 0.0
        if error:
            for i in range(len(weights)):
                weights[i] += rates[row] * error * x[row, i]
        if len(trajectory):
            for i in range(len(weights)):
                trajectory[step, i] = weights[i]
