"""Selection of the delays of a NARX network, by validation on the end of the series."""

from collections.abc import Callable
from typing import Any

import numpy as np

from seuil.common.arrays import FloatArray

ORDERS = (1, 2, 3, 5, 8, 12)
"""Candidate numbers of past steps, in the order in which they are tried."""
MIN_IMPROVEMENT = 0.03
"""Fraction by which more delays must lower the validation error to be selected."""
MAX_STALLED_ORDERS = 2
MAX_DEAD_TIME = 50
AUTOREGRESSION_ORDER = 5

type Delays = tuple[tuple[int, ...], tuple[int, ...]]
"""Input delays and output delays."""

MINIMAL_DELAYS: Delays = ((0,), (1,))


def select_delays(compute_error: Callable[[Delays], float], dead_times: set[int]) -> Delays:
    """Increase the order of the model for as long as its validation error decreases.

    Order n has the output delays 1 to n and the input delays 0 to n. A second series of candidates
    has the input delays within n steps of each dead time.

    Parameters
    ----------
    compute_error : callable
        Trains a network with the given delays, and returns its validation error.
    dead_times : set of int
        Result of `estimate_dead_times`.

    Returns
    -------
    tuple of tuple of int
        Input delays and output delays.
    """
    best_delays, best_error = MINIMAL_DELAYS, np.inf
    for centres in [{0}, dead_times] if max(dead_times) > 1 else [{0}]:
        series_error, stalled_count = np.inf, 0
        for order in (0, *ORDERS):
            windows = (range(max(centre - order, 0), centre + order + 1) for centre in centres)
            delays = tuple(sorted(set().union(*windows))), tuple(range(1, max(order, 1) + 1))
            error = compute_error(delays)
            if error < (1 - MIN_IMPROVEMENT) * best_error:
                best_delays, best_error = delays, error
            if error < (1 - MIN_IMPROVEMENT) * series_error:
                series_error, stalled_count = error, 0
            elif order > 1 and (stalled_count := stalled_count + 1) == MAX_STALLED_ORDERS:
                break
    return best_delays


def estimate_dead_times(x: FloatArray, y: FloatArray) -> set[int]:
    """Find the delay at which each input best explains what the outputs' own past does not.

    The measure is the correlation of that innovation with the input or with its absolute value,
    which reveals an even nonlinearity.

    Parameters
    ----------
    x, y : ndarray of shape (step_count, input_count) and (step_count, output_count)
        Standardised series, with NaN for missing values.

    Returns
    -------
    set of int
        Delay of each input that has a significant correlation; {0} if none has.
    """
    max_delay = min(MAX_DEAD_TIME, len(x) // 10)
    steps = np.arange(max(max_delay, AUTOREGRESSION_ORDER), len(x))
    y, x = np.nan_to_num(y), np.nan_to_num(x)  # the mean adds no correlation
    past = np.hstack([y[steps - delay] for delay in range(1, AUTOREGRESSION_ORDER + 1)])
    innovations = _standardize_series(y[steps] - past @ np.linalg.lstsq(past, y[steps])[0])
    features = _standardize_series(np.stack([x, np.abs(x)], axis=1))
    products = [
        np.tensordot(features[steps - d], innovations, (0, 0)) for d in range(max_delay + 1)
    ]
    # Without a relation, each statistic is chi-squared with one degree of freedom.
    statistics = np.square(products).max(axis=(1, 3)) / len(steps)
    is_significant = statistics.max(axis=0) > 3 * np.log(len(steps))
    return set(statistics.argmax(axis=0)[is_significant].tolist()) or {0}


def _standardize_series(values: Any) -> FloatArray:
    """Give each series a mean of 0 and a variance of 1 along the first axis."""
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
