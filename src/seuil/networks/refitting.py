"""Cross-validation of an estimator by refitting it, where no linearisation is accurate."""

from copy import deepcopy
from typing import Any

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.networks.training_set import prepare_training_set
from seuil.training import limit_blas_threads

FOLD_COUNT = 10


@limit_blas_threads()
def predict_by_refitting(
    estimator: Any, x: FloatArray, y: FloatArray, sample_weight: FloatArray | None
) -> FloatArray:
    """Predict each row with a copy of `estimator` that is fitted without the fold of that row.

    Parameters
    ----------
    estimator : DifferentiableEstimator
        Fitted estimator, which is not modified.
    x, y, sample_weight : ndarray
        Validated inputs (rows, inputs), targets (rows, outputs) and row weights or None.

    Returns
    -------
    ndarray
        Predictions or class probabilities. The copies of a row share a fold.
    """
    rows = prepare_training_set(x, y, sample_weight)
    folds = rows.assign_folds(FOLD_COUNT)[rows.row_indices]
    if rows.has_replicates:
        folds = np.random.default_rng(0).permutation(len(x)) % FOLD_COUNT
    predictions = estimator._predict_arrays(x)
    for fold in np.unique(folds):
        refitted, is_kept = deepcopy(estimator), folds != fold
        weight = None if sample_weight is None else sample_weight[is_kept]
        refitted._fit_arrays(x[is_kept], y[is_kept], weight)
        predictions[~is_kept] = refitted._predict_arrays(x[~is_kept])
    return predictions


def compute_mean_loss(
    predictions: FloatArray, y: FloatArray, sample_weight: FloatArray | None, is_classifier: bool
) -> float:
    """Compute the weighted mean squared error or log-loss.

    Parameters
    ----------
    predictions : ndarray
        Predictions or class probabilities.
    y, sample_weight : ndarray
        Targets (rows, outputs), with classes encoded as binary columns, and row weights or None.
    is_classifier : bool
        Whether to compute the log-loss.

    Returns
    -------
    float
        Mean loss.
    """
    if is_classifier:
        class_indices = y[:, 0].astype(int) if y.shape[1] == 1 else y.argmax(axis=1)
        losses = -np.log(np.maximum(predictions[np.arange(len(y)), class_indices], 1e-300))
    else:
        losses = np.square(predictions.reshape(y.shape) - y).mean(axis=1)
    return float(np.average(losses, weights=sample_weight))
