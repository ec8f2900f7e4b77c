"""Ensembles of multilayer perceptrons: default designs, training, and merging into one network.

Each member is trained without one fold of the rows. Those rows select the design, and calibrate
the probabilities and the prediction intervals. The ensemble averages the output potentials.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import block_diag
lazy from scipy.optimize import minimize_scalar

from seuil.common.arrays import BoolArray, FloatArray, IntArray
from seuil.networks.architectures.losses import LogLoss
from seuil.networks.architectures.mlp import MLP
from seuil.networks.architectures.problem import FeedforwardProblem
from seuil.networks.fitting import TrainingOutcome

MIN_FOLD_COUNT = DEFAULT_MEMBER_COUNT = 8
MAX_MEMBER_COUNT = 100
MIN_ENSEMBLE_ROWS = 50
"""With fewer rows, the default is one network, because a fold is too small to validate on."""
MAX_MEMBER_ROWS = 400_000
"""Limit on members × rows by default: averaging gains little on a very long table."""
MIN_DEEP_ROWS = 3000
"""Number of rows from which two hidden layers generalise better than one."""
SELECTION_ROWS, MAX_SELECTION_FOLDS = 500, 4
"""The designs are compared on as many folds as hold this many rows, up to this many folds."""
LOGIT_SCALE_BOUNDS = (0.1, 1.25)
"""Separable classes would otherwise give an infinite scale."""


class MemberDesign(NamedTuple):
    """Architecture and training defaults of a network.

    Attributes
    ----------
    hidden_sizes : tuple of int
        Number of neurons in each hidden layer.
    activation : str
        Hidden activation.
    max_iter : int
        Maximum number of iterations.
    strength_multiplier : float
        Multiplier of the evidence-based penalty. Averaging reduces the variance, so a member needs
        a weaker penalty than a single network.
    """

    hidden_sizes: tuple[int, ...]
    activation: str
    max_iter: int = 100
    strength_multiplier: float = 1.0


def list_member_designs(row_count: int, is_classifier: bool) -> list[MemberDesign]:
    """List the designs among which a default ensemble chooses.

    A wide rectifier network suits most measured data. A small smooth network, trained by
    Levenberg-Marquardt, is far more precise on a smooth function with little noise. A
    classifier chooses between two penalties: the weaker suits classes that hardly overlap.

    Parameters
    ----------
    row_count : int
        Number of training rows.
    is_classifier : bool
        Whether the targets are classes.

    Returns
    -------
    list of MemberDesign
        Candidate designs.
    """
    width = int(np.clip(np.sqrt(row_count) / 4, 32, 48))
    sizes = (50,) if row_count < MIN_DEEP_ROWS else (width, width)
    if is_classifier:
        return [MemberDesign(sizes, "relu6", 10, multiplier) for multiplier in (1.0, 0.5)]
    return [MemberDesign(sizes, "relu6", 10, 0.2), MemberDesign((16,), "capped_silu", 25, 0.5)]


def choose_member_count(row_count: int) -> int:
    """Return the default number of members for a table of `row_count` rows.

    Parameters
    ----------
    row_count : int
        Number of distinct training rows.

    Returns
    -------
    int
        From 1 to `DEFAULT_MEMBER_COUNT`.
    """
    if row_count < MIN_ENSEMBLE_ROWS:
        return 1
    return int(np.clip(MAX_MEMBER_ROWS // row_count, 2, DEFAULT_MEMBER_COUNT))


def train_members(
    problems: Sequence[FeedforwardProblem],
    train_member: Callable[[int, int, BoolArray], TrainingOutcome],
    folds: IntArray,
    member_count: int,
) -> tuple[int, list[TrainingOutcome]]:
    """Select the design with the lowest cost on the first folds, and train all its members.

    Parameters
    ----------
    problems : sequence of FeedforwardProblem
        Problem of each design, on all the rows.
    train_member : callable
        `train_member(design_index, member_index, is_training_row)` trains one member.
    folds : ndarray of int, of shape (row_count,)
        Index of the member that is not trained on each row.
    member_count : int
        Number of members.

    Returns
    -------
    design_index : int
        Index of the selected design.
    outcomes : list of TrainingOutcome
        Its members.
    """
    outcomes: list[list[TrainingOutcome]] = [[] for _ in problems]
    costs, design_indices = np.zeros(len(problems)), list(range(len(problems)))
    for member_index in range(member_count):
        is_held_out = folds == member_index
        for index in design_indices:
            outcome = train_member(index, member_index, ~is_held_out)
            outcomes[index].append(outcome)
            costs[index] += problems[index].select_rows(is_held_out).cost(outcome.weights)
        is_last_fold = member_index + 1 >= min(MAX_SELECTION_FOLDS, member_count)
        if is_last_fold or np.count_nonzero(folds <= member_index) >= SELECTION_ROWS:
            design_indices = [min(design_indices, key=lambda index: costs[index])]
    return design_indices[0], outcomes[design_indices[0]]


def combine_outcomes(outcomes: Sequence[TrainingOutcome]) -> TrainingOutcome:
    """Concatenate the members' weights, and average their penalties and cost curves.

    Parameters
    ----------
    outcomes : sequence of TrainingOutcome
        Members. The cost of one that stopped early stays at its last value.

    Returns
    -------
    TrainingOutcome
        Summary, with the stop reason of the member that ran longest.
    """
    longest = max(outcomes, key=lambda outcome: len(outcome.costs))
    curves = [np.pad(o.costs, (0, len(longest.costs) - len(o.costs)), "edge") for o in outcomes]
    return longest._replace(
        weights=np.concatenate([outcome.weights for outcome in outcomes]),
        strength=float(np.mean([outcome.strength for outcome in outcomes])),
        effective_weights=float(np.mean([outcome.effective_weights for outcome in outcomes])),
        costs=np.mean(curves, axis=0).tolist(),
    )


def fit_logit_scale(potentials: FloatArray, problem: FeedforwardProblem) -> float:
    """Find the multiplier of the potentials that minimises the log-loss (temperature scaling).

    Parameters
    ----------
    potentials : ndarray of shape (row_count, output_count)
        Potentials of the member that was not trained on each row.
    problem : FeedforwardProblem
        Those rows.

    Returns
    -------
    float
        Inverse of the temperature.

    References
    ----------
    Guo, C., Pleiss, G., Sun, Y. and Weinberger, K. Q. (2017). On calibration of modern neural
    networks. International Conference on Machine Learning.
    """

    def compute_cost(scale: float) -> float:
        """Compute twice the log-loss of the potentials multiplied by `scale`."""
        arguments = scale * potentials.T, problem.targets, problem.sample_weight
        return LogLoss().compute_cost_and_gradient(*arguments)[0]

    return float(minimize_scalar(compute_cost, bounds=LOGIT_SCALE_BOUNDS).x)


def merge_layers(members: Sequence[Sequence[FloatArray]]) -> list[FloatArray]:
    """Merge the layers of several networks into one network that averages their potentials.

    Parameters
    ----------
    members : sequence of sequence of ndarray of shape (neuron_count, fan_in + 1)
        Layers of each member. Direct links and the bias follow the weights of hidden neurons.

    Returns
    -------
    list of ndarray
        Layers whose hidden neurons are those of the first member, then of the second, and so on.
    """
    *hidden_layers, output_layers = zip(*members, strict=True)
    merged, fan_in = [], 0
    for layers in hidden_layers:
        coefficients = block_diag(*(layer[:, :fan_in] for layer in layers))
        merged.append(np.hstack([coefficients, np.vstack(layers)[:, fan_in:]]))
        fan_in = len(layers[0])
    shared_columns = np.sum(output_layers, axis=0)[:, fan_in:]
    output_layer = np.hstack([*(layer[:, :fan_in] for layer in output_layers), shared_columns])
    return [*merged, output_layer / len(members)]


def merge_members(mlp: MLP, weights: FloatArray) -> tuple[MLP, FloatArray]:
    """Express an ensemble as one multilayer perceptron.

    Parameters
    ----------
    mlp : MLP
        Architecture of one member.
    weights : ndarray of shape (member_count * weight_count,)
        Weights of each member in turn.

    Returns
    -------
    architecture : MLP
        Architecture whose hidden layers are `member_count` times as wide.
    weights : ndarray
        Its flat weight vector.
    """
    members = [mlp.split_weights(row) for row in weights.reshape(-1, mlp.weight_count)]
    matrices = merge_layers([member[: mlp.layer_count] for member in members])
    if mlp.direct:
        matrices.append(np.mean([member[-1] for member in members], axis=0))
    hidden_sizes = (size * len(members) for size in mlp.sizes[1:-1])
    merged = replace(mlp, sizes=(mlp.sizes[0], *hidden_sizes, mlp.sizes[-1]))
    return merged, np.concatenate([matrix.ravel() for matrix in matrices])
