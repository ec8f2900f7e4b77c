"""Cost of a feedforward network on a table of rows, in the form that the solvers need."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
lazy from scipy.linalg import get_lapack_funcs

from seuil.common.arrays import BoolArray, FloatArray
from seuil.networks.architectures.base import Architecture, ForwardPass
from seuil.networks.architectures.blocks import build_input_columns, split_jacobian_rows, split_rows
from seuil.networks.architectures.losses import OutputLoss, SquaredErrorLoss
from seuil.neurons.activations import get_activation
from seuil.training.problem import KroneckerBlock, Quadratic

MAX_SKETCH_RANK = 400
"""Largest rank of the random factor that replaces the second moments of a wide layer."""

type Eigenpairs = tuple[FloatArray, FloatArray]
"""Eigenvalues, and eigenvectors as columns."""


@dataclass(frozen=True)
class FeedforwardProblem:
    """Weighted cost of a feedforward network on fixed data. Threads may share it.

    Attributes
    ----------
    architecture : Architecture
        Network structure.
    loss : OutputLoss
        Cost of the output potentials.
    columns : ndarray of shape (input_count + 1, row_count)
        Inputs, ending in ones. Their dtype is the precision within a block of rows.
    targets : ndarray of shape (output_count, row_count)
        Expected outputs.
    sample_weight : ndarray of shape (row_count,) or None
        Weight of each row.
    block_size : int
        Approximate number of signals in a block of rows.
    """

    architecture: Architecture
    loss: OutputLoss
    columns: FloatArray
    targets: FloatArray
    sample_weight: FloatArray | None
    block_size: int = 2**17

    @property
    def row_count(self) -> int:
        """Number of rows."""
        return self.columns.shape[1]

    @property
    def total_weight(self) -> float:
        """Sum of the sample weights, or the number of rows if there are none."""
        return self.row_count if self.sample_weight is None else float(self._cumulative_weight[-1])

    def cost(self, weights: FloatArray) -> float:
        """Compute the loss, summed over the rows.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Network weights.

        Returns
        -------
        float
            Weighted sum of squared errors, or twice the negative log-likelihood.
        """
        weights, cost = weights.astype(self.columns.dtype), 0.0
        for block in self._blocks:
            columns = self.columns[:, block]
            forward_pass = self.architecture.run_forward_pass(weights, columns, False)
            cost += self.evaluate_loss(forward_pass, block)[0]
        return cost

    def compute_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        """Compute the cost and half its gradient.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Network weights.

        Returns
        -------
        cost : float
            Loss, summed over the rows.
        gradient : ndarray of shape (weight_count,)
            Half the derivative of the cost with respect to `weights`.
        """
        weights = weights.astype(self.columns.dtype)
        cost, gradient = 0.0, np.zeros(len(weights))
        for block in self._blocks:
            forward_pass = self.architecture.run_forward_pass(weights, self.columns[:, block])
            block_cost, cotangent = self.evaluate_loss(forward_pass, block)
            cost += block_cost
            gradient += self.architecture.compute_gradient(forward_pass, cotangent)
        return cost, gradient

    def evaluate_loss(self, forward_pass: ForwardPass, block: slice) -> tuple[float, FloatArray]:
        """Apply the loss to the potentials of one block of rows.

        Parameters
        ----------
        forward_pass : ForwardPass
            Forward pass on the rows of `block`.
        block : slice
            Row range.

        Returns
        -------
        cost : float
            Weighted loss of the block.
        gradient : ndarray of shape (output_count, block_row_count)
            Half its derivative with respect to the potentials.
        """
        sample_weight = None if self.sample_weight is None else self.sample_weight[block]
        targets = self.targets[:, block]
        return self.loss.compute_cost_and_gradient(forward_pass.potentials, targets, sample_weight)

    def linearise(self, weights: FloatArray) -> Quadratic:
        """Return the cost, half its gradient and the Gauss-Newton matrix at `weights`.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Network weights.

        Returns
        -------
        Quadratic
            Local quadratic model of the cost.
        """
        return Quadratic(*self.compute_gradient(weights), self.compute_curvature(weights))

    def compute_curvature(self, weights: FloatArray) -> FloatArray:
        """Compute the Gauss-Newton matrix.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Network weights.

        Returns
        -------
        ndarray of shape (weight_count, weight_count)
            JᵀJ for the Jacobian J of the weighted residuals, in double precision.
        """
        weights = weights.astype(self.columns.dtype)
        curvature = np.zeros((len(weights), len(weights)))
        for block in split_jacobian_rows(self.row_count, len(weights)):
            forward_pass = self.architecture.run_forward_pass(weights, self.columns[:, block])
            for factor in self.loss.iterate_curvature_factors(forward_pass.potentials):
                cotangent = factor * self._compute_sqrt_weight(block)
                jacobian = self.architecture.compute_jacobian(forward_pass, cotangent)
                curvature += jacobian @ jacobian.T
        return curvature

    def compute_kronecker_blocks(
        self, weights: FloatArray, input_eigenpairs: Eigenpairs
    ) -> list[KroneckerBlock]:
        """Approximate the curvature from the second moments of each layer's deltas and inputs.

        One backpropagation serves all the outputs: they are summed with random signs, so that
        their cross terms cancel on average.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Network weights.
        input_eigenpairs : tuple of ndarray
            Result of `compute_input_eigenpairs`.

        Returns
        -------
        list of KroneckerBlock
            One K-FAC block for each weight matrix.

        References
        ----------
        Martens, J. and Grosse, R. (2015). Optimizing neural networks with Kronecker-factored
        approximate curvature. International Conference on Machine Learning.
        """
        architecture = self.architecture
        delta_moments: list[Any] = [0.0] * len(architecture.matrix_shapes)
        input_moments: dict[int, Any] = {}
        weights, generator = weights.astype(self.columns.dtype), np.random.default_rng(0)
        for block in self._blocks:
            forward_pass = architecture.run_forward_pass(weights, self.columns[:, block])
            sqrt_weight = self._compute_sqrt_weight(block)
            factor = self.loss.sample_curvature_factor(forward_pass.potentials, generator)
            deltas = architecture.backpropagate_deltas(forward_pass, factor * sqrt_weight)
            for layer, delta in enumerate(deltas):
                delta_moments[layer] += _compute_second_moments(delta, generator)
                if layer or architecture.layer_count == 1:
                    inputs = forward_pass.layer_inputs[layer] * sqrt_weight
                    moments = _compute_second_moments(inputs, generator)
                    input_moments[layer] = input_moments.get(layer, 0) + moments
        eigenpairs = {layer: _decompose_moments(total) for layer, total in input_moments.items()}
        blocks = []
        for layer, moments in enumerate(delta_moments):
            delta_values, delta_vectors = _decompose_moments(moments)
            input_values, input_vectors = eigenpairs.get(layer, input_eigenpairs)
            eigenvalues = np.outer(delta_values, input_values) / self.total_weight
            blocks.append(KroneckerBlock(delta_vectors, input_vectors, eigenvalues))
        return blocks

    def compute_input_eigenpairs(self) -> Eigenpairs:
        """Decompose the second moments of the inputs, which do not depend on the weights."""
        generator = np.random.default_rng(0)
        inputs = (self.columns[:, rows] * self._compute_sqrt_weight(rows) for rows in self._blocks)
        return _decompose_moments(sum(_compute_second_moments(x, generator) for x in inputs))

    def convert_precision(self, dtype: DTypeLike) -> Self:
        """Return the same problem with its arrays converted to `dtype`.

        Parameters
        ----------
        dtype : dtype
            Precision of the inputs, targets and sample weights.

        Returns
        -------
        FeedforwardProblem
            Converted problem.
        """
        columns, targets = np.asarray(self.columns, dtype), np.asarray(self.targets, dtype)
        weight = None if self.sample_weight is None else np.asarray(self.sample_weight, dtype)
        return replace(self, columns=columns, targets=targets, sample_weight=weight)

    def select_rows(self, rows: slice | BoolArray) -> Self:
        """Return the same problem restricted to `rows`.

        Parameters
        ----------
        rows : slice or ndarray of bool
            Row range, or mask.

        Returns
        -------
        FeedforwardProblem
            Problem on those rows; its arrays are views if `rows` is a slice.
        """
        columns, targets = (
            array[:, rows] if isinstance(rows, slice) else array.compress(rows, axis=1)
            for array in (self.columns, self.targets)
        )
        weight = None if self.sample_weight is None else self.sample_weight[rows]
        return replace(self, columns=columns, targets=targets, sample_weight=weight)

    def sample_rows(self, sample_size: int, generator: np.random.Generator) -> Self:
        """Draw a stratified sample of the rows, in proportion to their weights.

        Parameters
        ----------
        sample_size : int
            Number of rows to draw.
        generator : numpy.random.Generator
            Source of randomness.

        Returns
        -------
        FeedforwardProblem
            Problem with the same total weight; `self` if the sample would hold at least two
            thirds of the rows.
        """
        if 1.5 * sample_size >= self.row_count:
            return self
        stratum_weight = self.total_weight / sample_size
        positions = (np.arange(sample_size) + generator.random(sample_size)) * stratum_weight
        if self.sample_weight is None:
            indices = positions.astype(int)
        else:
            indices = self._cumulative_weight.searchsorted(positions)
        columns, targets = (a.take(indices, 1, mode="clip") for a in (self.columns, self.targets))
        weight = np.full(sample_size, stratum_weight, columns.dtype)
        return replace(self, columns=columns, targets=targets, sample_weight=weight)

    def _compute_sqrt_weight(self, block: slice) -> Any:
        """Return the square roots of the sample weights of `block`, or 1 if there are none."""
        return 1 if self.sample_weight is None else np.sqrt(self.sample_weight[block])

    @cached_property
    def _cumulative_weight(self) -> FloatArray:
        """Cumulative sum of the sample weights."""
        return np.cumsum(np.asarray(self.sample_weight), dtype=float)

    @cached_property
    def _blocks(self) -> list[slice]:
        """Row ranges of about `block_size` signals."""
        return split_rows(self.row_count, self.architecture.signal_count, self.block_size)


def create_least_squares_problem(
    architecture: Architecture,
    x: FloatArray,
    y: FloatArray,
    sample_weight: FloatArray | None = None,
    dtype: DTypeLike = np.float32,
) -> FeedforwardProblem:
    """Create the problem of minimising Σ sample_weight·(output - y)².

    Parameters
    ----------
    architecture : Architecture
        Network structure, which must be differentiable.
    x : ndarray of shape (row_count, input_count)
        Finite inputs.
    y : ndarray of shape (row_count,) or (row_count, output_count)
        Finite targets.
    sample_weight : ndarray of shape (row_count,), optional
        Weight of each row.
    dtype : dtype
        Precision within a block of rows.

    Returns
    -------
    FeedforwardProblem
        Problem for the solvers of `seuil.training`.
    """
    architecture.check_differentiable()
    loss = SquaredErrorLoss(get_activation(architecture.output_activation))
    targets = np.ascontiguousarray(np.reshape(y, (len(x), -1)).T, dtype)
    weight = None if sample_weight is None else np.asarray(sample_weight, dtype)
    return FeedforwardProblem(architecture, loss, build_input_columns(x, dtype), targets, weight)


@dataclass
class SampledCurvatureProblem:
    """Problem whose curvature is estimated on a new sample of rows at each call.

    The cost and gradient use every row, so the minimum is unchanged; only the steps differ.

    Attributes
    ----------
    problem : FeedforwardProblem
        Problem on all the rows.
    sample_size, max_sample_size : int
        Size of the next sample, which grows by a quarter after each draw, and its upper bound.
    generator : numpy.random.Generator
        Source of the samples.
    input_eigenpairs : tuple of ndarray or None
        Result of `compute_input_eigenpairs`, computed on first use if it is not given.
    last_curvature : ndarray, list of KroneckerBlock or None
        Most recent Gauss-Newton matrix or K-FAC approximation.
    """

    problem: FeedforwardProblem
    sample_size: int
    max_sample_size: int
    generator: np.random.Generator
    input_eigenpairs: Eigenpairs | None = None
    last_curvature: FloatArray | list[KroneckerBlock] | None = None

    def cost(self, weights: FloatArray) -> float:
        """Compute the cost at `weights` on all the rows."""
        return self.problem.cost(weights)

    def compute_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        """Compute the cost and half its gradient at `weights` on all the rows."""
        return self.problem.compute_gradient(weights)

    def linearise(self, weights: FloatArray) -> Quadratic:
        """Return the exact cost and gradient at `weights`, with a sampled Gauss-Newton matrix."""
        self.last_curvature = curvature = self._draw_sample().compute_curvature(weights)
        return Quadratic(*self.compute_gradient(weights), curvature)

    def approximate_curvature(self, weights: FloatArray) -> list[KroneckerBlock]:
        """Compute one K-FAC block for each weight matrix at `weights`, on a sample of rows."""
        if not self.input_eigenpairs:
            sample = self.problem.sample_rows(self.max_sample_size, self.generator)
            self.input_eigenpairs = sample.compute_input_eigenpairs()
        blocks = self._draw_sample().compute_kronecker_blocks(weights, self.input_eigenpairs)
        self.last_curvature = blocks
        return blocks

    def _draw_sample(self) -> FeedforwardProblem:
        """Draw `sample_size` rows, and increase the size of the next sample."""
        sample = self.problem.sample_rows(self.sample_size, self.generator)
        self.sample_size = min(self.sample_size * 5 // 4, self.max_sample_size)
        return sample


def _decompose_moments(moments: Any) -> Eigenpairs:
    """Compute the eigenpairs of a matrix or thin factor from `_compute_second_moments`."""
    if len(moments) == moments.shape[1]:
        values, vectors, _ = get_lapack_funcs("syevd", (moments,))(moments)
    else:
        values, right_vectors = _decompose_moments(moments.T @ moments)  # far cheaper than an SVD
        # The floor shrinks the vectors whose eigenvalues are below the rounding error.
        norms = np.sqrt(np.maximum(values, 1e-6 * values[-1] + 1e-30))
        vectors = moments @ (right_vectors / norms).astype(moments.dtype)
    return np.maximum(values, 0, dtype=float), vectors


def _compute_second_moments(signals: FloatArray, generator: np.random.Generator) -> FloatArray:
    """Return signals·signalsᵀ, or a thin random factor for a wide layer; both sum over blocks."""
    if len(signals) <= 2 * MAX_SKETCH_RANK:
        return signals @ signals.T
    rank = min(MAX_SKETCH_RANK, 2**22 // len(signals))
    return signals @ generator.standard_normal((signals.shape[1], rank), np.float32) / rank**0.5
