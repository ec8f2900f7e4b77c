"""The lagged models without feedback: linear, Sigma-Pi, radial-basis and multilayer."""

from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from seuil.common.arrays import FloatArray, IntArray
from seuil.networks.architectures.mlp import MLP
from seuil.networks.architectures.problem import (
    SampledCurvatureProblem,
    create_least_squares_problem,
)
from seuil.networks.architectures.rbf import RBF, fit_rbf
from seuil.networks.architectures.sigma_pi import SigmaPi
from seuil.records.step import Step
from seuil.runoff.models.lagged.base import LaggedModel
from seuil.runoff.models.lagged.options import LaggedOptions, MlpOptions, RbfOptions
from seuil.runoff.models.lagged.training_matrix import STRICT_MIN_SPAN_COUNTS, TrainingMatrix
from seuil.runoff.models.protocol import CalibrationResult, TrainingData
from seuil.training.penalty import Penalty
lazy from seuil.training.marquardt import levenberg_marquardt

DEFAULT_HIDDEN_SIZES = (6,)
DEFAULT_MEMBER_COUNT = 8
DEFAULT_RBF_NEURON_COUNT = 100
MIN_CURVATURE_SAMPLE_COUNT = 600
DAMPING_PER_SAMPLE = 0.03  # Initial damping of Levenberg-Marquardt.
MAX_RBF_WEIGHT_COUNT = 30_000  # Higher than for other kinds, since only the last layer is solved.
# The penalty on squared weights grows with the number of steps over which errors are correlated.
PENALTY_STRENGTHS = frozendict({Step.HOURLY: 60.0, Step.DAILY: 5.0, Step.MONTHLY: 1.0})
# Multipliers of that penalty for biases, outputs of radial neurons, and products of inputs.
BIAS_PENALTY_FACTOR, RBF_PENALTY_FACTOR, PRODUCT_PENALTY_FACTOR = 0.1, 0.01, 60.0


class MlpModel(LaggedModel):
    """Multilayer perceptrons, trained by Levenberg-Marquardt.

    Attributes
    ----------
    hidden : tuple of int
        Number of neurons in each hidden layer.
    activation : str
        Activation of the hidden neurons.
    direct : bool
        Whether the inputs are also linked directly to the output.
    """

    options_class = MlpOptions
    kind: Literal["mlp"] = "mlp"
    hidden: tuple[int, ...] = Field(min_length=1)
    activation: str
    direct: bool

    @cached_property
    def network(self) -> MLP:
        """The architecture of each member."""
        return MLP((self.feature_count, *self.hidden, 1), self.activation, direct=self.direct)

    @classmethod
    def fit(cls, data: TrainingData, options: MlpOptions) -> CalibrationResult[Self]:
        """Calibrate the model; see `RunoffModel.fit`."""
        hidden, activation = options.hidden or DEFAULT_HIDDEN_SIZES, options.activation
        matrix = TrainingMatrix.from_data(data, options)
        network = MLP((matrix.feature_count, *hidden, 1), activation, direct=not matrix.is_textbook)
        matrix.check_weight_count(network.weight_count)
        penalty = create_weight_decay(network, data.step)
        sample_size = max(MIN_CURVATURE_SAMPLE_COUNT, 2 * network.weight_count)

        def train_member(_: int, indices: IntArray, generator: np.random.Generator) -> FloatArray:
            """Return the weights of one member, trained on the samples `indices`."""
            samples = matrix.select_samples(indices, generator)
            problem = create_least_squares_problem(network, *samples)
            return levenberg_marquardt(
                SampledCurvatureProblem(problem, sample_size, sample_size, generator),
                network.initialize_weights(generator),
                penalty=penalty,
                max_iter=6,
                tolerance=2e-3,
                damping=DAMPING_PER_SAMPLE * len(indices),
                secant_step_count=8,
            ).weights

        count = options.members or DEFAULT_MEMBER_COUNT
        return cls.fit_members(
            matrix, train_member, count, hidden=hidden, activation=activation, direct=network.direct
        )


class RbfModel(LaggedModel):
    """Gaussian networks, with centres from k-means and widths equal to the inputs' dispersion.

    Attributes
    ----------
    neuron_count : int
        Number of radial neurons.
    direct : bool
        Whether the inputs are also linked directly to the output.
    """

    options_class = RbfOptions
    kind: Literal["rbf"] = "rbf"
    neuron_count: Annotated[int, Field(alias="neurons")]
    direct: bool

    @cached_property
    def network(self) -> RBF:
        """The architecture of each member."""
        return RBF(self.feature_count, self.neuron_count, direct=self.direct)

    @classmethod
    def fit(cls, data: TrainingData, options: RbfOptions) -> CalibrationResult[Self]:
        """Calibrate the model; see `RunoffModel.fit`."""
        (size,) = options.hidden or (min(DEFAULT_RBF_NEURON_COUNT, len(data.row_indices) // 4),)
        matrix = TrainingMatrix.from_data(data, options, STRICT_MIN_SPAN_COUNTS[data.step])
        network = RBF(matrix.feature_count, size, direct=not matrix.is_textbook)
        matrix.check_weight_count(network.weight_count, MAX_RBF_WEIGHT_COUNT)

        def train_member(_: int, indices: IntArray, generator: np.random.Generator) -> FloatArray:
            """Return the weights of one member, trained on the samples `indices`."""
            fitted, weights, _diagnostics = fit_rbf(
                *matrix.select_samples(indices, generator),
                neuron_count=size,
                width=np.sqrt(matrix.feature_count),
                strength=RBF_PENALTY_FACTOR * PENALTY_STRENGTHS[data.step],
                direct=network.direct,
                seed=generator,
            )
            # With fewer distinct rows than neurons, the unused neurons get zero weights.
            padded, used_count = np.zeros(network.weight_count), fitted.neuron_count
            (radial, linear), layers = fitted.split_weights(weights), network.split_weights(padded)
            layers[0][:used_count] = radial
            layers[1][0] = np.insert(linear[0], used_count, np.zeros(size - used_count))
            return padded

        count = options.members or DEFAULT_MEMBER_COUNT
        return cls.fit_members(
            matrix, train_member, count, neuron_count=size, direct=network.direct
        )


class PolynomialModel(LaggedModel):
    """One neuron that sums products of the inputs, fitted by ridge regression.

    Attributes
    ----------
    order : int
        Highest number of inputs in a product.
    """

    options_class = LaggedOptions
    order: int

    @cached_property
    def network(self) -> SigmaPi:
        """The architecture of each member."""
        return _create_polynomial_network(self.feature_count, self.order)

    @classmethod
    def fit(cls, data: TrainingData, options: LaggedOptions) -> CalibrationResult[Self]:
        """Calibrate the model; see `RunoffModel.fit`."""
        order, matrix = cls.model_fields["order"].default, TrainingMatrix.from_data(data, options)
        matrix.check_weight_count(comb(matrix.feature_count + order, order))
        network = _create_polynomial_network(matrix.feature_count, order)
        # Scaling the inputs down shrinks their products more, which penalises the products more.
        scale = PRODUCT_PENALTY_FACTOR**-0.5
        term_scales = np.array([*(scale ** len(term) for term in network.terms), 1])
        strength = PENALTY_STRENGTHS[data.step] * scale**2

        def train_member(_: int, indices: IntArray, generator: np.random.Generator) -> FloatArray:
            """Return the weights of one member, trained on the samples `indices`."""
            x, y, weight = matrix.select_samples(indices, generator)
            return term_scales * network.solve_least_squares(scale * x, y, weight, strength)[0]

        return cls.fit_members(matrix, train_member, options.members or 1)


class LinearModel(PolynomialModel):
    """One linear neuron."""

    kind: Literal["linear"] = "linear"
    order: Literal[1] = 1


class SigmaPiModel(PolynomialModel):
    """One neuron that sums the inputs, their squares and their pairwise products."""

    kind: Literal["sigma-pi"] = "sigma-pi"
    order: Literal[2] = 2


def create_weight_decay(network: MLP, step: Step) -> Penalty:
    """Create the penalty on the squared weights of a multilayer perceptron.

    Parameters
    ----------
    network : MLP
        Architecture.
    step : Step
        Time step, which sets the strength.

    Returns
    -------
    Penalty
        Penalty centred on zero, with one strength for each weight; it is weak for the biases.
    """
    strength = np.full(network.weight_count, PENALTY_STRENGTHS[step])
    for layer in network.split_weights(strength)[: len(network.sizes) - 1]:
        if network.activation == "sigmoid":  # A tanh with half the slope and half the range.
            layer /= 4
        layer[:, -1] *= BIAS_PENALTY_FACTOR
    return Penalty(strength)


def _create_polynomial_network(input_count: int, order: int) -> SigmaPi:
    """Create a Sigma-Pi architecture with every monomial of degree 1 to `order`."""
    indices, degrees = range(input_count), range(1, order + 1)
    terms = (term for degree in degrees for term in combinations_with_replacement(indices, degree))
    return SigmaPi(input_count, tuple(terms))
