"""Error analysis of an ensemble, from the analyses of its members."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.linalg import block_diag

from seuil.common.arrays import FloatArray
from seuil.networks.analysis import FeedforwardAnalysis
from seuil.networks.ensemble import MIN_FOLD_COUNT, merge_layers
from seuil.networks.refitting import compute_mean_loss, predict_by_refitting
from seuil.networks.training_options import MAX_MATRIX_ORDER, check_matrix_order
from seuil.networks.training_set import prepare_training_set

MAX_BLOCK_MATRIX_ORDER = 3 * MAX_MATRIX_ORDER


class EnsembleAnalysis:
    """Result of `analyse` for an ensemble, with the attributes of `FeedforwardAnalysis`.

    The error is the sum of the members' errors, each on its own training rows, so its matrices are
    block diagonal. Standard errors are averaged over the members, which share most of their rows.

    Parameters
    ----------
    estimator, x, y, sample_weight
        As in `FeedforwardAnalysis`.
    """

    def __init__(
        self, estimator: Any, x: FloatArray, y: FloatArray, sample_weight: FloatArray | None
    ) -> None:
        self._estimator, self._data = estimator, (x, y, sample_weight)

    @cached_property
    def members(self) -> list[FeedforwardAnalysis]:
        """Analysis of each member, in which the rows of its fold have a weight of zero."""
        (x, y, sample_weight), estimator = self._data, self._estimator
        rows, analyses = prepare_training_set(*self._data), []
        folds = rows.assign_folds(max(estimator.n_networks_, MIN_FOLD_COUNT))[rows.row_indices]
        for index, weights in enumerate(estimator._get_member_weights()):
            member = copy(estimator)
            member.weights_ = weights
            weight = (folds != index) * (1.0 if sample_weight is None else sample_weight)
            analyses.append(FeedforwardAnalysis(member, x, y, weight))
        return analyses

    @property
    def error(self) -> float:
        """Sum of the members' errors."""
        return sum(self._collect_values("error"))

    @property
    def gradient(self) -> FloatArray:
        """Gradient of `error` with respect to `weights_`."""
        return np.concatenate(self._collect_values("gradient"))

    @property
    def gauss_newton(self) -> FloatArray:
        """Gauss-Newton approximation of `hessian`."""
        return self._build_block_matrix("gauss_newton")

    @property
    def hessian(self) -> FloatArray:
        """Exact Hessian of `error`."""
        return self._build_block_matrix("hessian")

    @property
    def covariance(self) -> FloatArray:
        """Covariance matrix of each member's weights; the blocks between members are zero."""
        return self._build_block_matrix("covariance")

    @property
    def weight_errors(self) -> FloatArray:
        """Standard error of each of `weights_`."""
        return np.concatenate(self._collect_values("weight_errors"))

    @property
    def coef_errors(self) -> list[FloatArray]:
        """Standard errors of `coefs_`, in the units of the data."""
        return [layer[:, :-1].T for layer in merge_layers(self._collect_values("_layer_errors"))]

    @property
    def intercept_errors(self) -> list[FloatArray]:
        """Standard errors of `intercepts_`, in the units of the data."""
        return [layer[:, -1] for layer in merge_layers(self._collect_values("_layer_errors"))]

    @property
    def noise(self) -> FloatArray:
        """Standard deviation of a regressor's noise, for each output, in the unit of y."""
        return np.mean(self._collect_values("noise"), axis=0)

    @property
    def leverages(self) -> FloatArray:
        """Influence of each row on its own prediction."""
        return np.mean(self._collect_values("leverages"), axis=0)

    @property
    def effective_weights(self) -> float:
        """Effective number of weights: the sum of the leverages."""
        return float(np.mean(self._collect_values("effective_weights")))

    @cached_property
    def loo_predictions(self) -> FloatArray:
        """Prediction, or class probabilities, for each row by an ensemble trained without it."""
        return predict_by_refitting(self._estimator, *self._data)

    @cached_property
    def loo_error(self) -> float:
        """Mean squared error or mean log-loss of `loo_predictions`."""
        is_classifier = hasattr(self._estimator, "classes_")
        return compute_mean_loss(self.loo_predictions, *self._data[1:], is_classifier)

    def prediction_errors(self, X: ArrayLike, *, with_noise: bool = False) -> FloatArray:
        """Compute the standard error of each prediction or class probability.

        Parameters
        ----------
        X, with_noise
            As in `FeedforwardAnalysis.prediction_errors`.

        Returns
        -------
        ndarray
            Standard errors, with the shape and unit of `predict(X)` or `predict_proba(X)`.
        """
        errors = [member.prediction_errors(X, with_noise=with_noise) for member in self.members]
        return np.mean(errors, axis=0)

    def _collect_values(self, attribute: str) -> list[Any]:
        """Return one attribute of each member's analysis."""
        return [getattr(member, attribute) for member in self.members]

    def _build_block_matrix(self, attribute: str) -> FloatArray:
        """Put the members' matrices on the diagonal of one matrix."""
        check_matrix_order(len(self._estimator.weights_), attribute, MAX_BLOCK_MATRIX_ORDER)
        return block_diag(*self._collect_values(attribute))
