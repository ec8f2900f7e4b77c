"""Training of a feedforward network: choice of the solver, the row samples and the precision."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from seuil.common.arrays import FloatArray
from seuil.networks.architectures.base import Architecture
from seuil.networks.architectures.losses import LogLoss
from seuil.networks.architectures.problem import (
    Eigenpairs,
    FeedforwardProblem,
    SampledCurvatureProblem,
)
from seuil.networks.training_options import MAX_AUTO_LM_WEIGHTS, TrainingOptions
from seuil.training import (
    EarlyStoppingMonitor,
    EvidencePenalty,
    Penalty,
    Result,
    RidgeFit,
    StopReason,
    count_effective_weights,
    estimate_effective_weights,
    levenberg_marquardt,
    minimize_gradient_descent,
    minimize_lbfgs,
)

KFAC_ITERATION_COUNT, MIN_KFAC_WEIGHTS = 3, 90
"""Far from a minimum, the K-FAC approximation is as good as the full matrix. With more than
`MIN_KFAC_WEIGHTS` weights, "auto" starts either solver with secant steps on it."""
MIN_PRETRAINING_ROWS = 1000
MAX_KFAC_ROWS = 2000
LBFGS_STEP_COUNT, PRETRAINING_STEP_COUNT = 20, 10
"""Steps in an L-BFGS iteration on all the rows, and on a sample that it must not overfit."""
MIN_FLOAT32_COST = 1e-5
"""Mean cost below which single precision no longer resolves the curvature."""
INITIAL_DAMPING_PER_ROW = 0.1


class TrainingOutcome(NamedTuple):
    """Trained weights and a summary of their training.

    Attributes
    ----------
    weights : ndarray of shape (weight_count,)
        Flat weight vector.
    stop_reason : StopReason
        Why training stopped.
    solver : str
        Solver that was used; "linear" for a ridge regression.
    strength, effective_weights : float
        Final penalty on the squared weights, and effective number of weights.
    costs, validation_costs : list of float
        Cost after each iteration, averaged over rows and outputs, without the penalty.
    """

    weights: FloatArray
    stop_reason: StopReason
    solver: str
    strength: float
    effective_weights: float
    costs: list[float]
    validation_costs: list[float]

    @classmethod
    def from_ridge_fit(cls, weights: FloatArray, fit: RidgeFit) -> Self:
        """Describe the ridge regression `fit`, which gave `weights`, as one iteration.

        Parameters
        ----------
        weights : ndarray of shape (weight_count,)
            Network weights.
        fit : RidgeFit
            Solution of the output layer.

        Returns
        -------
        TrainingOutcome
            Converged outcome of the solver "linear".
        """
        summary = "linear", fit.strength, fit.effective_weights
        return cls(weights, StopReason.CONVERGED, *summary, [fit.mean_cost], [])


def train_network(
    architecture: Architecture,
    build_problem: Callable[[DTypeLike], FeedforwardProblem],
    row_count: int,
    initial_weights: FloatArray,
    options: TrainingOptions,
    generator: np.random.Generator,
    validation_count: int = 0,
    target_cost: float = -np.inf,
    initial_strength: float | None = None,
) -> TrainingOutcome:
    """Train a network, in single precision for as long as that resolves the curvature.

    Parameters
    ----------
    architecture : Architecture
        Network to train.
    build_problem : callable
        Builds the problem on all the rows at a given precision.
    row_count : int
        Number of rows of that problem.
    initial_weights : ndarray of shape (weight_count,)
        Starting point.
    options : TrainingOptions
        Solver, penalty and stopping criteria.
    generator : numpy.random.Generator
        Source of the row samples.
    validation_count : int
        Number of final rows that are held out for early stopping.
    target_cost : float
        Mean cost at which to stop.
    initial_strength : float, optional
        Starting value of an evidence-based penalty, if `initial_weights` are already trained.
        They are then not pretrained on a sample.

    Returns
    -------
    TrainingOutcome
        Weights and training summary.
    """
    use_float32 = row_count * architecture.weight_count > 20_000
    problem = build_problem(np.float32 if use_float32 else np.float64)
    train_count = row_count - validation_count
    validation = problem.select_rows(slice(train_count, None)) if validation_count else None
    problem = problem.select_rows(slice(train_count))
    is_likelihood = isinstance(problem.loss, LogLoss)
    terms_per_row = 1 if is_likelihood else architecture.sizes[-1]
    term_count = problem.total_weight * terms_per_row
    penalty = options.create_penalty(architecture, problem.total_weight, is_likelihood)
    if initial_strength is not None and isinstance(penalty, EvidencePenalty):
        penalty.strength = initial_strength
    solver = options.select_solver(architecture)
    runner = _SolverRunner(options, solver, penalty, generator, bool(validation))
    if options.solver == "auto" and architecture.weight_count > MIN_KFAC_WEIGHTS and not validation:
        runner.kfac_iteration_count = KFAC_ITERATION_COUNT

    total_target = target_cost * term_count
    weights = initial_weights
    if initial_strength is None:
        weights = runner.pretrain_weights(problem, weights, total_target)
    can_promote = use_float32 and not is_likelihood and row_count * architecture.sizes[0] < 2**24
    first_target = max(target_cost, MIN_FLOAT32_COST if can_promote else -np.inf) * term_count
    monitor = EarlyStoppingMonitor(first_target, validation.cost if validation else None)
    result = runner.run_training(problem, weights, options.max_iter, monitor)
    stop_reason, remaining_iterations = result.stop, options.max_iter - result.iterations
    if stop_reason == StopReason.TARGET_REACHED and monitor.costs[-1] > total_target:
        # Only the limit of single precision was reached: continue in double precision.
        stop_reason, monitor.target_cost = StopReason.MAX_ITERATIONS, total_target
        if remaining_iterations:
            problem = build_problem(np.float64).select_rows(slice(train_count))
            result = runner.run_training(problem, result.weights, remaining_iterations, monitor)
            stop_reason = result.stop

    weights = result.weights if monitor.best_weights is None else monitor.best_weights
    validation_term_count = validation.total_weight * terms_per_row if validation else 1
    return TrainingOutcome(
        weights,
        stop_reason,
        solver,
        float(penalty.strength),
        runner.compute_effective_weights(weights, term_count),
        [cost / term_count for cost in monitor.costs or [problem.cost(weights)]],
        [cost / validation_term_count for cost in monitor.validation_costs],
    )


@dataclass
class _SolverRunner:
    """Solver whose damping, penalty and sample size persist from one run to the next."""

    options: TrainingOptions
    solver: str
    penalty: Penalty | EvidencePenalty
    generator: np.random.Generator
    # Iterations then take few steps, or they would pass over the best validation cost.
    early_stopping: bool
    kfac_iteration_count: int = 0
    iteration_count: int = 0
    input_eigenpairs: Eigenpairs | None = None
    sampled_problem: SampledCurvatureProblem = field(init=False)

    def pretrain_weights(
        self, problem: FeedforwardProblem, weights: FloatArray, target_cost: float
    ) -> FloatArray:
        """Improve `weights` on one sample of a long table, or on doubling samples for L-BFGS."""
        sample_size = max(MIN_PRETRAINING_ROWS, 4 * len(weights) if self.solver == "lm" else 0)
        if self.solver == "backprop" or problem.row_count < 2 * sample_size:
            return weights
        sample_target = 0.85 * target_cost  # the cost on the training sample is optimistic
        if self.solver == "lm":
            sample = problem.sample_rows(sample_size, self.generator)
            monitor = EarlyStoppingMonitor(sample_target)
            return self.run_training(sample, weights, 3, monitor).weights
        sample = problem.sample_rows(MAX_KFAC_ROWS, self.generator)
        self.input_eigenpairs = sample.compute_input_eigenpairs()
        while 2 * sample_size <= problem.row_count:
            sample = problem.sample_rows(sample_size, self.generator)
            if self.iteration_count and target_cost > 0 and sample.cost(weights) <= target_cost:
                break
            monitor = EarlyStoppingMonitor(sample_target)
            result = self._run_solver("lbfgs", sample, weights, 1, monitor, PRETRAINING_STEP_COUNT)
            weights, sample_size = result.weights, 2 * sample_size
        return weights

    def run_training(
        self,
        problem: FeedforwardProblem,
        weights: FloatArray,
        max_iter: int,
        monitor: EarlyStoppingMonitor,
    ) -> Result:
        """Run the solver from `weights`, after the K-FAC iterations that remain to be done."""
        kfac_count = min(self.kfac_iteration_count - self.iteration_count, max_iter)
        if kfac_count <= 0:
            return self._run_solver(self.solver, problem, weights, max_iter, monitor)
        first = self._run_solver("lbfgs", problem, weights, kfac_count, monitor)
        if first.stop == StopReason.TARGET_REACHED or first.iterations == max_iter:
            return first
        remaining_count = max_iter - first.iterations
        last = self._run_solver(self.solver, problem, first.weights, remaining_count, monitor)
        return replace(last, iterations=first.iterations + last.iterations)

    @np.errstate(over="ignore", invalid="ignore")  # a trial step that overflows is rejected
    def _run_solver(
        self,
        solver: str,
        problem: FeedforwardProblem,
        weights: FloatArray,
        max_iter: int,
        monitor: EarlyStoppingMonitor,
        step_count: int = LBFGS_STEP_COUNT,
    ) -> Result:
        """Run `solver` once from `weights`, with its curvature estimated on samples."""
        options, matrix_order = self.options, len(weights) if solver == "lm" else 0
        sample_size = self.sampled_problem.sample_size if self.iteration_count else 300
        sizes = max(sample_size, 3 * matrix_order // 2), max(MAX_KFAC_ROWS, 8 * matrix_order)
        sampled = SampledCurvatureProblem(problem, *sizes, self.generator, self.input_eigenpairs)
        self.sampled_problem = sampled
        kwargs: dict[str, Any] = {"penalty": self.penalty, "max_iter": max_iter, "monitor": monitor}
        if solver == "backprop":
            kwargs["learning_rate"] = options.learning_rate / problem.total_weight
            kwargs["momentum"] = options.momentum
            result = minimize_gradient_descent(problem, weights, **kwargs)
        elif solver == "lbfgs":
            kwargs["step_count"] = 3 if self.early_stopping else step_count
            kwargs["use_secant_steps"] = self.iteration_count < self.kfac_iteration_count
            result = minimize_lbfgs(sampled, weights, tolerance=options.tol, **kwargs)
        else:
            damping = INITIAL_DAMPING_PER_ROW * problem.total_weight
            kwargs["damping"] = damping / 3 ** min(self.iteration_count, 12)
            kwargs["secant_step_count"] = 0 if self.early_stopping else 15
            result = levenberg_marquardt(sampled, weights, tolerance=options.tol, **kwargs)
        self.iteration_count += result.iterations
        return result

    def compute_effective_weights(self, weights: FloatArray, max_rank: float) -> float:
        """Estimate the effective number of weights, from the last curvature if it is current."""
        sampled, strength = self.sampled_problem, float(self.penalty.strength)
        if self.early_stopping or sampled.last_curvature is None:
            sampled.sample_size = sampled.max_sample_size
            use_matrix = self.solver == "lm" or len(weights) <= MAX_AUTO_LM_WEIGHTS
            (sampled.linearise if use_matrix else sampled.approximate_curvature)(weights)
        if isinstance(sampled.last_curvature, list):
            return estimate_effective_weights(sampled.last_curvature, strength, max_rank)
        return count_effective_weights(np.asarray(sampled.last_curvature), strength)
