"""The perceptron, Hebb and Widrow-Hoff rules for one layer of threshold neurons."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from seuil.networks.estimators.single_layer import NeuronTraining, SingleLayerClassifier
from seuil.neurons.validation import validate_choice, validate_positive
lazy from seuil.networks.estimators.perceptron_kernels import MIN_MARGIN

RULE_NAMES = ("error-correction", "hebb")
MAX_HALVING_COUNT = 10


@dataclass(repr=False, eq=False)
class Perceptron(SingleLayerClassifier):
    """Rosenblatt's perceptron.

    Parameters
    ----------
    rule : {"error-correction", "hebb"}
        "error-correction" updates the weights after each misclassified row, and keeps those with
        the fewest errors. "hebb" sums input × target once.
    learning_rate : float
        An update adds learning_rate × target × input, for a target of -1 or 1.
    max_iter : int
        Maximum number of epochs.
    standardize : bool or "auto"
        Whether the rule sees standardised inputs, which makes it converge in any unit. "auto" is
        True unless `fit` receives starting weights, or the first `partial_fit` a single row.
    shuffle : bool
        Whether `fit` presents the rows in a random order.
    class_weight : dict or "balanced", optional
        Multiplier of the updates for each class, as in `MLPClassifier`.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        Source of the order of the rows.

    Attributes
    ----------
    converged_ : bool
        Whether the weights separate the classes.
    n_iter_ : int
        Number of epochs.
    loss_curve_ : list of float
        Fraction of the rows that a neuron misclassifies after each epoch.
    history_ : pandas.DataFrame
        Weights after each update.

    References
    ----------
    Rosenblatt, F. (1958). The perceptron: a probabilistic model for information storage and
    organization in the brain. Psychological Review.

    Examples
    --------
    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron().fit(x, [0, 0, 0, 1]).converged_, Perceptron().fit(x, [0, 1, 1, 0]).converged_
    (True, False)
    """

    FILE_KIND = "Perceptron"

    rule: str = "error-correction"
    _: KW_ONLY
    learning_rate: float = 1.0
    max_iter: int = 200
    standardize: bool | str = "auto"
    shuffle: bool = True
    class_weight: Any = None
    random_state: Any = 0

    def _train_neuron(self, training: NeuronTraining) -> bool:
        """Apply `rule`, keep the weights with the fewest errors, and return whether it has none."""
        if validate_choice(self.rule, "rule", RULE_NAMES) == "hebb":
            return self._update_neuron(training)
        rate = validate_positive(self.learning_rate, "learning_rate")
        row_order, best_weights, min_loss = training.draw_row_order(), training.weights, np.inf
        for _ in range(self.max_iter):
            shift = training.generator.integers(len(row_order)) if training.generator else 0
            training.run_epoch(np.roll(row_order, shift), rate, False)
            if (loss := _record_error_rate(training)) < min_loss:
                best_weights, min_loss = training.weights.copy(), loss
            if not loss:
                break
        training.weights[:] = best_weights
        return not min_loss

    def _update_neuron(self, training: NeuronTraining) -> bool:
        """Apply `rule` once to each row, and return whether all of them are then classified."""
        rate = validate_positive(self.learning_rate, "learning_rate")
        if validate_choice(self.rule, "rule", RULE_NAMES) == "hebb":
            training.weights += rate * (training.targets * training.row_weights) @ training.rows
            training.epoch += 1
            training.record_weights()
        else:
            training.run_epoch(training.draw_row_order(), rate, False)
        return not _record_error_rate(training)


@dataclass(repr=False, eq=False)
class Adaline(SingleLayerClassifier):
    """ADALINE classifier: after each row, the Widrow-Hoff rule moves the potential towards ±1.

    The weights tend to the least-squares solution, whether or not the classes are separable.

    Parameters
    ----------
    learning_rate : float
        Initial rate, below 2, from which the rule is unstable. At 1, the error on the row with the
        largest norm is corrected completely.
    max_iter : int
        Maximum number of epochs.
    tol : float
        The rate is halved after each epoch that lowers the cost by less than this fraction.
    standardize, shuffle, class_weight
        As in `Perceptron`.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        Source of the order of the rows.

    Attributes
    ----------
    converged_ : bool
        Whether the rate was halved ten times.
    n_iter_, loss_curve_, history_
        As in `Perceptron`, with the mean squared error of the potentials as the loss.

    References
    ----------
    Widrow, B. and Hoff, M. E. (1960). Adaptive switching circuits. IRE WESCON Convention Record.

    Examples
    --------
    >>> Adaline().fit([[0], [1], [2], [3]], ["low", "low", "high", "high"]).predict([[2.5]])
    array(['high'], dtype='<U4')
    """

    FILE_KIND = "Adaline"

    learning_rate: float = 0.5
    _: KW_ONLY
    max_iter: int = 200
    tol: float = 1e-5
    standardize: bool | str = "auto"
    shuffle: bool = True
    class_weight: Any = None
    random_state: Any = 0

    def _train_neuron(self, training: NeuronTraining) -> bool:
        """Apply the Widrow-Hoff rule at a decreasing rate, and return whether it converged."""
        rate = self._normalize_rate(training)
        required_ratio = 1 - validate_positive(self.tol, "tol", allow_zero=True)
        loss, stall_count = np.inf, 0
        for _ in range(self.max_iter):
            training.run_epoch(training.draw_row_order(), rate / 2**stall_count, True)
            previous_loss, loss = loss, _record_squared_error(training)
            stall_count += not loss < required_ratio * previous_loss or loss < 1e-14
            if stall_count == MAX_HALVING_COUNT:
                return True
        return False

    def _update_neuron(self, training: NeuronTraining) -> bool:
        """Apply the Widrow-Hoff rule once to each row, at a constant rate that tracks a drift."""
        training.run_epoch(training.draw_row_order(), self._normalize_rate(training), True)
        _record_squared_error(training)
        return False

    def _normalize_rate(self, training: NeuronTraining) -> float:
        """Divide `learning_rate` by the largest weighted squared norm of the rows seen so far."""
        rate = validate_positive(self.learning_rate, "learning_rate", upper_bound=2)
        squared_norms = np.square(training.rows).sum(axis=1) * training.row_weights
        self.max_squared_norm_ = max(
            squared_norms.max(), vars(self).get("max_squared_norm_", 1e-300)
        )
        return rate / self.max_squared_norm_


def _record_error_rate(training: NeuronTraining) -> float:
    """Append the weighted fraction of misclassified rows to the losses, and return it."""
    is_wrong = training.rows @ training.weights * training.targets <= MIN_MARGIN
    training.losses.append(float(np.mean(is_wrong * training.row_weights)))
    return training.losses[-1]


def _record_squared_error(training: NeuronTraining) -> float:
    """Append the weighted mean squared error of the potentials to the losses, and return it."""
    residuals = training.rows @ training.weights - training.targets
    training.losses.append(float(np.mean(np.square(residuals) * training.row_weights)))
    return training.losses[-1]
