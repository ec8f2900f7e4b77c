"""Radial basis function network for regression."""

from collections.abc import Callable
from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.networks.analysis import FeedforwardAnalysis
from seuil.networks.architectures.rbf import RBF, fit_rbf
from seuil.networks.estimators.conversion import create_unique_name
from seuil.networks.estimators.feedforward import FeedforwardRegressor
from seuil.networks.estimators.validation import create_generator
from seuil.networks.fitting import TrainingOutcome, train_network
from seuil.networks.scaling import ColumnScaling
from seuil.networks.training_options import TrainingOptions, parse_alpha
from seuil.networks.training_set import TrainingSet
from seuil.networks.wiring import Network, NeuronTable
from seuil.neurons import Neuron, RadialNeuron
from seuil.neurons.radial import NORM_ORDERS, parse_norm
from seuil.neurons.validation import validate_choice, validate_integer
from seuil.training import RidgeFit

DEFAULT_CENTRE_COUNT, REFINED_CENTRE_COUNT = 120, 30
"""Default number of centres if they stay fixed, and if they are trained."""
MAX_REWEIGHTING_COUNT = 4
MIN_EVIDENCE_GAIN_PER_INPUT = 0.5
"""Gain in log evidence that a new weight for each input must bring: its expected gain on noise."""
MAX_GRADIENT_ROWS = 2000

type FittedRBF = tuple[RBF, FloatArray, RidgeFit]


@dataclass(repr=False, eq=False)
class RBFRegressor(FeedforwardRegressor):
    """Gaussian neurons on standardised inputs, followed by a linear output layer.

    Parameters
    ----------
    n_centres : int, optional
        Number of neurons: by default 120, or 30 with `refine`. It is reduced to the number of
        distinct rows if that is smaller.
    selection : {"kmeans", "greedy"}
        Use cluster centres, or add one at a time the row that lowers the error most.
    width : float, optional
        Standard deviation of the Gaussians, in standard deviations of the inputs; by default, it
        is estimated from the data.
    norm : {"auto", "weighted", "euclidean", "manhattan", "chebyshev"} or float
        Distance from the centres; a number is the order of a p-norm. "weighted" is Euclidean, with
        a weight for each input in proportion to its effect on the outputs. "auto" is "weighted",
        or "euclidean" if `width` is given.
    direct : bool
        Whether direct links also join the inputs to the outputs.
    alpha : float or "bayes"
        Penalty on the squared output weights, or "bayes" to estimate it from the data.
    loss : {"squared_error", "huber", "cauchy"}
        As in `MLPRegressor`.
    refine : bool
        Whether to then train the centres, widths and output weights together.
    max_iter : int
        Maximum number of iterations of that refinement.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None
        Source of the initial centres and of the row samples.

    Attributes
    ----------
    coefs_, intercepts_, alpha_, effective_weights_, loss_curve_, n_iter_, stop_
        As in `MLPRegressor`, with the output layer as the only layer.
    input_scales_ : ndarray of shape (input_count,)
        Divisor of each input in the distance: its standard deviation over its weight.

    References
    ----------
    Radhakrishnan, A., Beaglehole, D., Pandit, P. and Belkin, M. (2024). Mechanism for feature
    learning in neural networks and backpropagation-free machine learning models. Science.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 50)[:, None]
    >>> RBFRegressor(10).fit(x, np.sin(x[:, 0])).predict([[1.0]]).round(2)
    array([0.84])
    """

    FILE_KIND = "RBFRegressor"
    ARCHITECTURE_CLASS = RBF
    architecture_: RBF = field(init=False)

    n_centres: int | None = None
    selection: str = "kmeans"
    _: KW_ONLY
    width: float | None = None
    norm: str | float = "auto"
    direct: bool = False
    alpha: float | str = "bayes"
    loss: str = "squared_error"
    refine: bool = False
    max_iter: int = 30
    random_state: Any = 0

    def _fit_rows(self, rows: TrainingSet, previous: Self | None) -> None:
        """Select the centres and solve the output layer; with `refine`, then train all weights."""
        x, targets, weight = rows.x, rows.y, rows.weight
        strength = rows.scale_strength(parse_alpha(self.alpha))
        options = TrainingOptions("lm", "bayes" if strength is None else strength, self.max_iter)
        generator = create_generator(self.random_state)
        default_count = REFINED_CENTRE_COUNT if self.refine else DEFAULT_CENTRE_COUNT
        neuron_count = default_count if self.n_centres is None else self.n_centres
        neuron_count = min(validate_integer(neuron_count, "n_centres"), len(x))
        if self.refine:  # fails before any large allocation
            options.select_solver(RBF(x.shape[1], neuron_count, targets.shape[1], self.direct))
        if isinstance(self.norm, str):
            validate_choice(self.norm, "norm", ("auto", "weighted", *NORM_ORDERS))
        self.x_scaling_ = ColumnScaling.fit_standard(x, weight)
        self.y_scaling_ = ColumnScaling.fit_standard(targets, weight)
        fit_scaled_inputs = partial(
            fit_rbf,
            y=self.y_scaling_.scale_values(targets),
            sample_weight=weight,
            neuron_count=neuron_count,
            selection=self.selection,
            width=self.width,
            strength=strength,
            direct=bool(self.direct),
            norm=2.0 if self.norm in ("auto", "weighted") else parse_norm(self.norm),
            seed=generator,
        )
        fitted = fit_scaled_inputs(self.x_scaling_.scale_values(x))
        if self._has_input_weights and x.shape[1] > 1:
            fitted = self._fit_input_weights(x, fitted, fit_scaled_inputs)
        rbf, weights, fit = fitted
        outcome = TrainingOutcome.from_ridge_fit(weights, fit)
        if self.refine:
            build_problem = partial(self._create_problem, rbf, x, targets, weight)
            arguments = rbf, build_problem, len(x), weights, options, generator
            outcome = train_network(*arguments, initial_strength=fit.strength)
        self._store_single_network(rbf, outcome, rows)

    @property
    def _has_input_weights(self) -> bool:
        """Whether the norm is weighted."""
        return self.norm == "weighted" or (self.norm == "auto" and self.width is None)

    def _fit_input_weights(
        self,
        x: FloatArray,
        fitted: FittedRBF,
        fit_scaled_inputs: Callable[[FloatArray], FittedRBF],
    ) -> FittedRBF:
        """Weight each input by the outputs' mean slope and refit, while the evidence increases."""
        centre, standard_deviations = self.x_scaling_
        sample = x[:: 1 + len(x) // MAX_GRADIENT_ROWS]
        for _ in range(MAX_REWEIGHTING_COUNT):
            rbf, weights, fit = fitted
            jacobian = rbf.compute_input_jacobian(
                weights, self.x_scaling_.scale_values(sample), rbf.iterate_output_cotangents
            )
            slopes = np.sqrt(np.square(jacobian).mean(axis=(0, 1)))
            slopes *= standard_deviations / self.x_scaling_.scale
            if not slopes.any():
                break
            input_weights = np.maximum(slopes / np.sqrt(np.square(slopes).mean()), 1e-6)
            scaling = ColumnScaling(centre, standard_deviations / input_weights)
            candidate = fit_scaled_inputs(scaling.scale_values(x))
            gain = candidate[2].log_evidence - fit.log_evidence
            if gain < MIN_EVIDENCE_GAIN_PER_INPUT * x.shape[1]:
                break
            self.x_scaling_, fitted = scaling, candidate
        return fitted

    def _create_analysis(self, x: FloatArray, y: FloatArray, weight: FloatArray | None) -> Any:
        """Create the analysis; a basis that was selected on `y` needs real refits."""
        has_selected_basis = self.selection == "greedy" or self._has_input_weights
        return FeedforwardAnalysis(copy(self), x, y, weight, has_selected_basis)

    @property
    def input_scales_(self) -> FloatArray:
        """Divisor of each input in the distance, of shape (input_count,)."""
        return self.x_scaling_.scale

    @property
    def centres_(self) -> FloatArray:
        """Centres in the units of the data, of shape (neuron_count, input_count)."""
        radial_layer = self.architecture_.split_weights(self.weights_)[0]
        return self.x_scaling_.unscale_values(radial_layer[:, :-1])

    @property
    def widths_(self) -> FloatArray:
        """Standard deviation of each Gaussian, in units of `input_scales_`."""
        return np.sqrt(0.5 / np.exp(self.architecture_.split_weights(self.weights_)[0][:, -1]))

    def _unscale_layers(self, weights: FloatArray) -> list[FloatArray]:
        """Express the output layer in the units of the data, with the bias column last."""
        rbf = self.architecture_
        layer = rbf.split_weights(weights)[1].copy()
        if rbf.direct:
            self.x_scaling_.fold_into_input_layer(layer[:, rbf.neuron_count : -1], layer[:, -1])
        self.y_scaling_.fold_into_output_layer(layer)
        return [layer]

    def _build_network(self, input_names: list[str], output_names: list[str]) -> Network:
        """Build the equivalent `Network`, with one linear neuron to standardise each input."""
        neurons: NeuronTable = {}
        for name, centre, scale in zip(input_names, *self.x_scaling_, strict=True):
            scaled_name = create_unique_name(f"scaled {name}", [*input_names, *neurons])
            neurons[scaled_name] = Neuron([1 / scale], -centre / scale, "identity"), [name]
        scaled_names = list(neurons)
        for j, row in enumerate(self.architecture_.split_weights(self.weights_)[0]):
            name = create_unique_name(f"r{j}", input_names)
            neurons[name] = (
                RadialNeuron(row[:-1], np.exp(row[-1]), norm=self.architecture_.norm),
                scaled_names,
            )
        sources = list(neurons)[len(scaled_names) :] + input_names * self.architecture_.direct
        for name, row in zip(output_names, self._unscale_layers(self.weights_)[0], strict=True):
            neurons[name] = Neuron(row[:-1], row[-1], "identity"), sources
        return Network(input_names, neurons, output_names)
