"""Multilayer perceptrons for regression and classification."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.networks.estimators.feedforward import FeedforwardClassifier, FeedforwardRegressor
from seuil.networks.estimators.mlp_base import BaseMLP
from seuil.neurons import get_activation


@dataclass(repr=False, eq=False)
class MLPRegressor(FeedforwardRegressor, BaseMLP):
    """Multilayer perceptron for one or several outputs. It scales the inputs and targets itself.

    Parameters
    ----------
    hidden_layer_sizes : int, tuple of int or "auto"
        Number of neurons in each hidden layer; `()` for none. "auto" selects the design of an
        ensemble on held-out rows, and is 16 for a single network.
    activation : str, callable, tuple of callable or list
        A name from `seuil.neurons.ACTIVATIONS` except "heaviside", a function of an array, or a
        tuple (function, derivative); or a list with one of these for each hidden layer. "auto" is
        "capped_silu", unless an ensemble selects "relu6".
    output_activation : str, callable or tuple of callable
        Activation of the output layer.
    loss : {"squared_error", "huber", "cauchy"}
        "huber" bounds the influence of an outlier in y, and "cauchy" makes it vanish. Their
        thresholds follow the estimated noise level.
    n_networks : int or "auto"
        Number of networks to average, each trained without one fold of the rows. "auto" is up to
        8 if `hidden_layer_sizes`, `solver`, `alpha`, `target_loss` and `early_stopping` all have
        their default values, and 1 otherwise.
    direct : bool
        Whether direct links also join the inputs to the outputs.
    solver : {"auto", "lm", "lbfgs", "backprop"}
        Levenberg-Marquardt, L-BFGS or gradient descent. "auto" is "lm" up to 400 weights (fewer
        with several outputs), and "lbfgs" above.
    alpha : float or "bayes"
        Penalty on the squared weights, or "bayes" to estimate it from the data.
    max_iter : int, optional
        Maximum number of iterations; by default 100, or fewer in an automatic ensemble.
    tol : float
        Stop when an iteration lowers the cost by less than this fraction.
    target_loss : float, optional
        Stop at this mean squared error, in the squared unit of y.
    early_stopping : bool
        Whether to keep the weights with the lowest loss on the validation rows.
    validation_fraction : float
        Fraction of the rows, taken from the end, that early stopping holds out.
    learning_rate, momentum : float
        Parameters of the solver "backprop".
    warm_start : bool
        Whether `fit` continues from the previous weights, and keeps their scaling.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        Source of the initial weights and of the row samples.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Weights and biases of each layer, in the units of the data. The members of an ensemble are
        merged into one wider network.
    alpha_, effective_weights_ : float
        Final penalty, and effective number of weights.
    loss_curve_, validation_curve_ : list of float
        Training and validation loss after each iteration.
    n_networks_, n_iter_, solver_, stop_
        Number of networks and of iterations, solver that was used, and reason for stopping.

    References
    ----------
    Hagan, M. T. and Menhaj, M. B. (1994). Training feedforward networks with the Marquardt
    algorithm. IEEE Transactions on Neural Networks.

    MacKay, D. J. C. (1992). A practical Bayesian framework for backpropagation networks. Neural
    Computation.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 50)[:, None]
    >>> MLPRegressor(4).fit(x, np.sin(x[:, 0])).predict([[1.0]]).round(2)
    array([0.84])
    """

    FILE_KIND = "MLPRegressor"

    _: KW_ONLY
    output_activation: Any = "identity"
    loss: str = "squared_error"

    def _compute_variances(self, x: FloatArray) -> FloatArray:
        """Compute the variance of each scaled prediction's error, (rows, outputs)."""
        if self.n_networks_ == 1:
            return super()._compute_variances(x)
        activation = get_activation(self.architecture_.output_activation)
        outputs = activation.apply_in_place(self._compute_member_potentials(x))
        return self._get_variance().noise + np.var(outputs, axis=0)


@dataclass(repr=False, eq=False)
class MLPClassifier(FeedforwardClassifier, BaseMLP):
    """Multilayer perceptron with one sigmoid output for two classes, or a softmax for more.

    The attributes are those of `MLPRegressor`, with the mean log-loss as the loss.

    Parameters
    ----------
    hidden_layer_sizes : int, tuple of int or "auto"
        As in `MLPRegressor`, with 64 neurons for a single network.
    activation : str, callable, tuple of callable or list
        As in `MLPRegressor`. "auto" is "relu6" in an automatic ensemble. Otherwise it is "relu" if
        every hidden layer has at least 32 neurons, and "tanh" if not.
    class_weight : dict or "balanced", optional
        Weight of the rows of each class; "balanced" gives every class the same total weight.
    n_networks, direct, solver, alpha, max_iter, tol, target_loss
        As in `MLPRegressor`.
    early_stopping, validation_fraction, learning_rate, momentum, warm_start, random_state
        As in `MLPRegressor`.

    Examples
    --------
    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> MLPClassifier(4).fit(x, [0, 1, 1, 0]).predict(x)
    array([0, 1, 1, 0])
    """

    FILE_KIND = "MLPClassifier"

    _: KW_ONLY
    class_weight: Any = None
