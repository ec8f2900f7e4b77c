"""One layer of Sigma-Pi neurons that share their product terms."""

from dataclasses import dataclass

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.networks.architectures.base import Architecture, ForwardPass
from seuil.networks.architectures.blocks import split_jacobian_rows
from seuil.neurons.sigma_pi import Terms, compute_products, validate_terms
from seuil.neurons.validation import validate_integer
from seuil.training.ridge import RidgeFit, WeightedMoments, solve_ridge


@dataclass(frozen=True)
class SigmaPi(Architecture):
    """Architecture whose outputs are weighted sums of products of inputs.

    The flat weight vector holds, for each output, one weight for each term and then the bias.

    Attributes
    ----------
    input_count, output_count : int
        Number of inputs and of outputs.
    terms : tuple of tuple of int
        Input indices of each product; `SigmaPiNeuron.list_subsets` gives the usual ones.
    output_activation : str
        Name of the output activation.
    FILE_KEYS : mapping
        Field name for each key of a saved network.
    """

    input_count: int
    terms: Terms
    output_count: int = 1
    output_activation: str = "identity"

    FILE_KEYS = frozendict(
        inputs="input_count", terms="terms", outputs="output_count", output="output_activation"
    )

    def __post_init__(self) -> None:
        """Validate the terms and the layer sizes."""
        terms = validate_terms(self.terms, validate_integer(self.input_count, "input_count"))
        sizes = self.input_count, len(terms), validate_integer(self.output_count, "output_count")
        object.__setattr__(self, "terms", terms)
        object.__setattr__(self, "sizes", sizes)
        self.check_weight_count()

    @property
    def matrix_shapes(self) -> list[tuple[int, int]]:
        """Shape of the only weight matrix."""
        return [(self.output_count, len(self.terms) + 1)]

    @property
    def layer_count(self) -> int:
        """Number of weight layers: 1, because the products have no weights."""
        return 1

    def solve_least_squares(
        self,
        x: FloatArray,
        y: FloatArray,
        sample_weight: FloatArray | None = None,
        strength: float | None = None,
    ) -> tuple[FloatArray, RidgeFit]:
        """Compute the ridge regression weights, for an identity output activation.

        Parameters
        ----------
        x : ndarray of shape (row_count, input_count)
            Inputs.
        y : ndarray of shape (row_count,) or (row_count, output_count)
            Targets.
        sample_weight : ndarray of shape (row_count,), optional
            Weight of each row.
        strength : float, optional
            Ridge penalty; by default, the one that maximises the Bayesian evidence.

        Returns
        -------
        weights : ndarray of shape (weight_count,)
            Flat weight vector.
        fit : RidgeFit
            Details of the solution.
        """
        y = np.reshape(y, (len(x), -1))
        moments = WeightedMoments.from_blocks(
            (
                compute_products(np.ascontiguousarray(x[block].T), self.terms),
                y[block].T,
                None if sample_weight is None else sample_weight[block],
            )
            for block in split_jacobian_rows(len(x), len(self.terms))
        )
        fit = solve_ridge(moments, strength)
        return fit.matrix.ravel(), fit

    def run_forward_pass(
        self, weights: FloatArray, columns: FloatArray, with_derivatives: bool = True
    ) -> ForwardPass:
        """Evaluate the products and their sums; see `Architecture.run_forward_pass`."""
        matrices = self.split_weights(weights)
        products = compute_products(columns, (*self.terms, ()))
        return ForwardPass(matrices, [products], [columns], matrices[0] @ products)

    def backpropagate_deltas(
        self, forward_pass: ForwardPass, cotangent: FloatArray
    ) -> list[FloatArray]:
        """Return `cotangent` as the only delta: the weighted sums are the output potentials."""
        return [cotangent]

    def compute_input_gradient(
        self, forward_pass: ForwardPass, cotangent: FloatArray
    ) -> FloatArray:
        """Differentiate cotangent·potentials with respect to the inputs, row by row."""
        (matrix,), _, (columns,), _ = forward_pass
        gradient = np.zeros_like(columns[:-1])
        for term, term_gradient in zip(self.terms, (matrix.T @ cotangent)[:-1], strict=True):
            cofactors = [term[:index] + term[index + 1 :] for index in range(len(term))]
            for k, product in zip(term, compute_products(columns, cofactors), strict=True):
                gradient[k] += term_gradient * product
        return gradient

    def compute_hessian(self, forward_pass: ForwardPass, cotangent: FloatArray) -> FloatArray:
        """Return a zero matrix: the potentials are linear in the weights."""
        return np.zeros((self.weight_count, self.weight_count))
