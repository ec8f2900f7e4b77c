"""Base classes of the feedforward estimators: fitting, prediction and analysis."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from seuil.common.arrays import FloatArray
from seuil.networks.analysis import FeedforwardAnalysis
from seuil.networks.architectures.base import Architecture, ForwardPass
from seuil.networks.architectures.blocks import split_rows
from seuil.networks.architectures.losses import LogLoss, SquaredErrorLoss, compute_probabilities
from seuil.networks.architectures.problem import FeedforwardProblem
from seuil.networks.estimators.base import (
    LabelEncodingMixin,
    NetworkEstimator,
    restore_state_on_error,
)
from seuil.networks.estimators.validation import (
    TrainingRows,
    check_output_count,
    normalize_sample_weight,
    validate_xy,
)
from seuil.networks.fitting import TrainingOutcome
from seuil.networks.robust import (
    LOSS_NAMES,
    MAX_REWEIGHTING_COUNT,
    MIN_HUBER_WEIGHT,
    WEIGHT_TOLERANCE,
    compute_robust_weights,
)
from seuil.networks.training_set import TrainingSet, prepare_training_set
from seuil.networks.variance import PredictiveVariance
from seuil.neurons.activations import get_activation
from seuil.neurons.validation import validate_array, validate_choice


class DifferentiableEstimator(NetworkEstimator):
    """Base class of the feedforward networks whose error is differentiable."""

    architecture_: Architecture
    alpha_: float

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array_like of shape (row_count, input_count)
            Inputs.
        y : array_like of shape (row_count,) or (row_count, output_count)
            Targets, or class labels.
        sample_weight : array_like of shape (row_count,), optional
            Row weights. An integer weight is the same as repeating the row.

        Returns
        -------
        self
            Fitted estimator.
        """
        is_warm_start = getattr(self, "warm_start", False) and self.__sklearn_is_fitted__()
        self._validate_and_fit(X, y, sample_weight, copy(self) if is_warm_start else None)
        return self

    @property
    def coefs_(self) -> list[FloatArray]:
        """Weights of each layer in the units of the data, of shape (fan_in, neuron_count)."""
        return [layer[:, :-1].T for layer in self._unscale_layers(self.weights_)]

    @property
    def intercepts_(self) -> list[FloatArray]:
        """Biases of each layer in the units of the data."""
        return [layer[:, -1] for layer in self._unscale_layers(self.weights_)]

    def analyse(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> FeedforwardAnalysis:
        """Analyse the error of the fitted network on its training data.

        Parameters
        ----------
        X, y, sample_weight : array_like
            The arguments that were given to `fit`.

        Returns
        -------
        FeedforwardAnalysis
            Gradient, Hessian, standard errors and leave-one-out error.
        """
        check_is_fitted(self)
        x, targets, weight = self._validate_rows(X, y, sample_weight, reset=False)
        check_output_count(targets, self.architecture_.sizes[-1])
        return self._create_analysis(x, targets, weight)

    @restore_state_on_error
    def _validate_and_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, previous: Self | None
    ) -> None:
        """Fit from scratch or, for a warm start, from the estimator `previous`."""
        if previous is not None:
            previous._validate_inputs(X)  # the columns must be the same
        x, targets, weight = self._validate_rows(X, y, sample_weight)
        self._fit_arrays(x, targets, weight, previous)

    def _fit_arrays(
        self, x: FloatArray, y: FloatArray, weight: FloatArray | None, previous: Self | None = None
    ) -> None:
        """Fit validated arrays."""
        rows = prepare_training_set(x, y, weight, getattr(self, "early_stopping", False))
        self._minimize_loss(rows, previous)
        self.alpha_ /= rows.weight_scale

    def _minimize_loss(self, rows: TrainingSet, previous: Self | None) -> None:
        """Minimise the estimator's loss on `rows`."""
        self._fit_rows(rows, previous)

    def _fit_rows(self, rows: TrainingSet, previous: Self | None) -> None:
        """Minimise the weighted squared error or log-loss, and set the fitted attributes."""
        raise NotImplementedError

    def _create_analysis(self, x: FloatArray, y: FloatArray, weight: FloatArray | None) -> Any:
        """Create the analysis of validated training arrays."""
        return FeedforwardAnalysis(copy(self), x, y, weight)

    def _compute_loss_weights(
        self, x: FloatArray, y: FloatArray, weight: FloatArray | None
    ) -> FloatArray | None:
        """Return the row weights of the cost that the fitted weights minimise."""
        return weight

    def _get_network(self) -> tuple[Any, FloatArray]:
        """Return the architecture and the weights of one network that gives the predictions."""
        return self.architecture_, self.weights_

    def _create_problem(
        self,
        architecture: Architecture,
        x: FloatArray,
        y: FloatArray,
        sample_weight: FloatArray | None,
        dtype: DTypeLike,
    ) -> FeedforwardProblem:
        """Scale the rows and create their training problem at precision `dtype`."""
        columns = self.x_scaling_.build_scaled_columns(x, dtype)
        targets = self.y_scaling_.build_scaled_columns(y, dtype)[:-1]
        weight = None if sample_weight is None else sample_weight.astype(dtype)
        activation = get_activation(architecture.output_activation)
        loss = LogLoss() if hasattr(self, "classes_") else SquaredErrorLoss(activation)
        return FeedforwardProblem(architecture, loss, columns, targets, weight, block_size=2**18)

    def _predict_arrays(self, x: FloatArray) -> FloatArray:
        """Compute the predictions, or the class probabilities, for validated inputs."""
        return self._convert_potentials(self._compute_potentials(x))

    def _compute_potentials(self, x: FloatArray) -> FloatArray:
        """Compute the output potentials, (rows, outputs), for unscaled inputs."""
        return self.architecture_.compute_potentials(self.weights_, self.x_scaling_.scale_values(x))

    def _compute_outputs(self, X: ArrayLike, return_derivatives: bool) -> Any:
        """Compute predictions or probabilities and, optionally, their input derivatives."""
        x = self._validate_inputs(X)
        outputs = self._predict_arrays(x)
        if not return_derivatives:
            return outputs
        architecture, weights = self._get_network()
        jacobian = architecture.compute_input_jacobian(
            weights, self.x_scaling_.scale_values(x), self._iterate_cotangents
        )
        unit_factors = self.y_scaling_.scale[:, None] / self.x_scaling_.scale
        return outputs, self._match_target_shape(jacobian * unit_factors)

    def _unscale_layers(self, weights: FloatArray) -> list[FloatArray]:
        """Express `weights` in the units of the data, as matrices with the bias column last."""
        raise NotImplementedError


class FeedforwardRegressor(RegressorMixin, DifferentiableEstimator):
    """Base class of the feedforward regressors, which minimise a squared or robust loss."""

    loss: str
    variance_: PredictiveVariance

    def __sklearn_tags__(self) -> Any:
        """Declare support for several outputs."""
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(
        self, X: ArrayLike, *, return_std: bool = False, return_derivatives: bool = False
    ) -> Any:
        """Predict the targets.

        Parameters
        ----------
        X : array_like of shape (row_count, input_count)
            Inputs.
        return_std, return_derivatives : bool
            Whether to return the standard deviations, and the derivatives, too.

        Returns
        -------
        predictions : ndarray of shape (row_count,) or (row_count, output_count)
            Outputs, with as many dimensions as the training targets.
        std : ndarray of shape predictions.shape
            Standard deviation of the error on a new measurement, noise included; only with
            `return_std`.
        derivatives : ndarray of shape (*predictions.shape, input_count)
            Derivatives with respect to each input; only with `return_derivatives`.
        """
        results = self._compute_outputs(X, return_derivatives)
        if not return_std:
            return results
        variances = self._compute_variances(self._validate_inputs(X))
        std = self._match_target_shape(np.sqrt(variances) * self.y_scaling_.scale)
        return (results[0], std, results[1]) if return_derivatives else (results, std)

    def _compute_variances(self, x: FloatArray) -> FloatArray:
        """Compute the variance of each scaled prediction's error, (rows, outputs)."""
        (noise, covariance), architecture = self._get_variance(), self.architecture_
        if covariance is None:
            return np.tile(noise, (len(x), 1))
        leverages = np.zeros(len(x))
        for block in split_rows(len(x), architecture.signal_count):
            columns = self.x_scaling_.build_scaled_columns(x[block])
            forward_pass = architecture.run_forward_pass(self.weights_, columns, False)
            features = forward_pass.layer_inputs[architecture.layer_count - 1]
            leverages[block] = np.einsum("ij,ij->j", covariance @ features, features)
        return np.outer(1 + np.maximum(leverages, 0), noise)

    def _minimize_loss(self, rows: TrainingSet, previous: Self | None) -> None:
        """Minimise a robust loss by refitting with the weights of the last fit's residuals."""
        if validate_choice(self.loss, "loss", LOSS_NAMES) == "squared_error":
            return self._fit_rows(rows, previous)
        weight = np.ones(len(rows.x)) if rows.weight is None else rows.weight
        # Starting from the median keeps extreme targets out of the first fit and of its scaling.
        medians = np.quantile(rows.y, 0.5, axis=0, weights=weight, method="inverted_cdf")
        factors, targets = compute_robust_weights("cauchy", rows.y - medians, weight), rows.y
        for _ in range(MAX_REWEIGHTING_COUNT):
            self._fit_rows(rows._replace(y=targets, weight=weight * factors), previous)
            residuals = rows.y - self._predict_arrays(rows.x).reshape(rows.y.shape)
            exact_factors = compute_robust_weights(self.loss, residuals, weight)
            new_factors = np.maximum(exact_factors, MIN_HUBER_WEIGHT * (self.loss == "huber"))
            if np.average(np.abs(new_factors - factors), weights=weight) < WEIGHT_TOLERANCE:
                break
            factors = new_factors
            targets = rows.y - residuals * (1 - exact_factors / factors)[:, None]

    def _compute_loss_weights(
        self, x: FloatArray, y: FloatArray, weight: FloatArray | None
    ) -> FloatArray | None:
        """Multiply `weight` by the weights that a robust loss gives to the residuals."""
        if self.loss == "squared_error":
            return weight
        predictions = self._predict_arrays(x).reshape(y.shape)
        factors = compute_robust_weights(self.loss, predictions - y, weight)
        return factors if weight is None else weight * factors

    def _store_single_network(
        self, architecture: Architecture, outcome: TrainingOutcome, rows: TrainingSet
    ) -> None:
        """Set the fitted attributes of one network, with its predictive variance."""
        self._store_outcome(architecture, outcome)
        problem = self._create_problem(architecture, rows.x, rows.y, rows.weight, np.float64)
        self.variance_ = PredictiveVariance.from_network(problem, outcome)

    def _validate_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, reset: bool = True
    ) -> TrainingRows:
        """Validate the data; with `reset`, also record the number of dimensions of `y`."""
        x, y = validate_xy(self, X, y, reset, multi_output=True)
        targets = validate_array(y, "y", (1, 2))
        if reset:
            self.is_1d_target_ = targets.ndim == 1
        return x, targets.reshape(len(x), -1), normalize_sample_weight(sample_weight, len(x))

    def _convert_potentials(self, potentials: FloatArray) -> FloatArray:
        """Convert output potentials, which are overwritten, to predictions in the unit of y."""
        outputs = get_activation(self.architecture_.output_activation).apply_in_place(potentials)
        return self._match_target_shape(self.y_scaling_.unscale_values(outputs))

    def _iterate_cotangents(self, forward_pass: ForwardPass) -> Iterator[FloatArray]:
        """Yield the derivative of each scaled output with respect to the potentials."""
        return self.architecture_.iterate_output_cotangents(forward_pass)


class FeedforwardClassifier(LabelEncodingMixin, DifferentiableEstimator):
    """Base class of the feedforward classifiers, which minimise the log-loss."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : array_like of shape (row_count, input_count)
            Inputs.

        Returns
        -------
        ndarray of shape (row_count,)
            Labels from `classes_`.
        """
        return self._decode_labels(self._compute_potentials(self._validate_inputs(X)))

    def predict_proba(self, X: ArrayLike, *, return_derivatives: bool = False) -> Any:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array_like of shape (row_count, input_count)
            Inputs.
        return_derivatives : bool
            Whether to return the derivatives too.

        Returns
        -------
        probabilities : ndarray of shape (row_count, class_count)
            Probabilities, in the order of `classes_`.
        derivatives : ndarray of shape (row_count, class_count, input_count)
            Derivatives with respect to each input; only with `return_derivatives`.
        """
        return self._compute_outputs(X, return_derivatives)

    def _convert_potentials(self, potentials: FloatArray) -> FloatArray:
        """Convert output potentials, (rows, outputs), to probabilities, (rows, classes)."""
        z = np.ascontiguousarray(potentials.T)
        if len(z) == 1:
            return np.column_stack([compute_probabilities(-z)[0], compute_probabilities(z)[0]])
        return compute_probabilities(z).T

    def _iterate_cotangents(self, forward_pass: ForwardPass) -> Iterator[FloatArray]:
        """Yield the derivative of each class probability with respect to the potentials."""
        probabilities = self._convert_potentials(forward_pass.potentials.T).T
        for k, probability in enumerate(probabilities):
            cotangent = -probability * probabilities
            cotangent[k] += probability
            yield cotangent[-len(forward_pass.potentials) :]
