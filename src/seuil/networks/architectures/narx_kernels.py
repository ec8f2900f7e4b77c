"""Compiled kernels for the two recurrences of a NARX network, which cannot be vectorised."""

import math

import numpy as np

from seuil.common.arrays import FloatArray, IntArray
from seuil.common.jit import compile_kernel
from seuil.neurons.activations import RELU_CAP, SILU_CAP

ACTIVATION_NAMES = (
    "identity",
    "tanh",
    "sigmoid",
    "relu",
    "saturated_linear",
    "gaussian",
    "silu",
    "capped_silu",
    "relu6",
    "heaviside",
)
"""The index of a name is the code of that activation in the kernels."""

_compile_kernel = compile_kernel(fastmath={"reassoc", "contract"})


@_compile_kernel
def _apply_activation(z: float, code: int) -> float:
    """Apply the activation `ACTIVATION_NAMES[code]` to the potential `z`."""
    if code == 0:
        return z
    if code == 1:
        return math.tanh(z)
    if code == 2:
        return 1 / (1 + math.exp(-z))
    if code == 3:
        return max(z, 0.0)
    if code == 4:
        return min(max(z, 0.0), 1.0)
    if code == 5:
        return math.exp(-z * z)
    if code == 6:
        return z / (1 + math.exp(-z))
    if code == 7:
        z = min(z, 50.0)
        return z / (1 + math.exp(-z)) - (z - SILU_CAP) / (1 + math.exp(SILU_CAP - z))
    if code == 8:
        return min(max(z, 0.0), RELU_CAP)
    return 1.0 if z >= 0 else 0.0


@_compile_kernel
def _compute_dot(a: FloatArray, b: FloatArray) -> float:
    """Compute the dot product of `a` with the first `len(a)` elements of `b`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@_compile_kernel
def run_loop(
    weights: FloatArray,
    sizes: IntArray,
    activation_codes: IntArray,
    delays: IntArray,
    regressors: FloatArray,
    outputs: FloatArray,
) -> None:
    """Step an MLP through one series, feeding its outputs back, in place.

    Parameters
    ----------
    weights : ndarray of shape (weight_count,)
        MLP weights. Those after the last layer are direct links.
    sizes, activation_codes, delays : ndarray of int
        Layer sizes, index of each layer's activation in `ACTIVATION_NAMES`, and output delays.
    regressors : ndarray of shape (step_count, regressor_count)
        Delayed inputs. The last columns receive the delayed outputs.
    outputs : ndarray of shape (state_length + step_count, output_count)
        Initial state, followed by one row that receives the outputs of each step.
    """
    output_count, state_length = sizes[-1], len(outputs) - len(regressors)
    exogenous_count = sizes[0] - output_count * len(delays)
    signals = np.empty((len(sizes), sizes.max()))
    for t in range(len(regressors)):
        for d in range(len(delays)):
            for k in range(output_count):
                column = exogenous_count + d * output_count + k
                regressors[t, column] = outputs[state_length + t - delays[d], k]
        offset, inputs = 0, regressors[t]
        for layer in range(1, len(sizes)):
            n, is_output_layer = sizes[layer - 1], layer == len(sizes) - 1
            direct_offset = offset + output_count * (n + 1)
            for j in range(sizes[layer]):
                z = _compute_dot(weights[offset : offset + n], inputs) + weights[offset + n]
                offset += n + 1
                if is_output_layer and direct_offset < len(weights):
                    z += _compute_dot(regressors[t], weights[direct_offset + j * sizes[0] :])
                signals[layer, j] = _apply_activation(z, activation_codes[layer - 1])
            inputs = signals[layer]
        for k in range(output_count):
            outputs[state_length + t, k] = inputs[k]


@_compile_kernel
def propagate_derivatives(jacobian: FloatArray, feedback: FloatArray, delays: IntArray) -> None:
    """Convert one-step derivatives into total derivatives through the loop, in place.

    Parameters
    ----------
    jacobian : ndarray of shape (state_length + step_count, output_count, weight_count)
        Total derivatives of the preceding steps, followed by the one-step derivatives.
    feedback : ndarray of shape (step_count, output_count, delay_count * output_count)
        Derivative of each output with respect to each fed-back output.
    delays : ndarray of int
        Output delays, in time steps.

    References
    ----------
    Williams, R. J. and Zipser, D. (1989). A learning algorithm for continually running fully
    recurrent neural networks. Neural Computation.
    """
    state_length, output_count = len(jacobian) - len(feedback), jacobian.shape[1]
    for t in range(len(feedback)):
        for k in range(output_count):
            current = jacobian[state_length + t, k]
            for source in range(feedback.shape[2]):
                delay = delays[source // output_count]
                previous = jacobian[state_length + t - delay, source % output_count]
                derivative = feedback[t, k, source]
                for i in range(len(current)):
                    current[i] += derivative * previous[i]
