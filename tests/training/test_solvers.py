import threading
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from seuil import InputError
from seuil.training import (
    STOP_REASON_BY_KEY,
    EarlyStoppingMonitor,
    EvidencePenalty,
    Penalty,
    Quadratic,
    StopReason,
    WeightedMoments,
    levenberg_marquardt,
    limit_blas_threads,
    minimize_gradient_descent,
    minimize_lbfgs,
    solve_ridge,
    train_ensemble,
)
from seuil.training.kfac import KfacPreconditioner
from seuil.training.problem import KroneckerBlock

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(400, 12))
Y = X @ GENERATOR.normal(0, 0.5, 12) + GENERATOR.normal(size=400)


class LinearProblem:
    def __init__(self, x=X, y=Y):
        self.x, self.y = x, y

    def cost(self, w):
        return self.compute_gradient(w)[0]

    def compute_gradient(self, w):
        errors = self.x @ w - self.y
        return errors @ errors, errors @ self.x

    def linearise(self, w):
        return Quadratic(*self.compute_gradient(w), self.x.T @ self.x)

    def approximate_curvature(self, w):
        values, vectors = np.linalg.eigh(self.x.T @ self.x)
        return [KroneckerBlock(np.ones((1, 1)), vectors, abs(values)[None])]


class Rosenbrock:
    def cost(self, w):
        return self.linearise(w).cost

    def compute_gradient(self, w):
        return self.linearise(w)[:2]

    def linearise(self, w):
        r, j = np.array([10 * (w[1] - w[0] ** 2), 1 - w[0]]), np.array([[-20 * w[0], 10], [-1, 0]])
        return Quadratic(r @ r, r @ j, j.T @ j)


SOLVERS = {
    "plain": partial(levenberg_marquardt, tolerance=1e-14),
    "linearise_trials": partial(levenberg_marquardt, tolerance=1e-14, linearise_trials=True),
    "scaled": partial(levenberg_marquardt, tolerance=1e-14, scaled=True),
    "secant_step_count": partial(levenberg_marquardt, tolerance=1e-14, secant_step_count=5),
    "lbfgs": partial(minimize_lbfgs, tolerance=1e-14),
    "lbfgs without tolerance": partial(minimize_lbfgs, tolerance=0),
    "use_secant_steps": partial(minimize_lbfgs, tolerance=1e-14, use_secant_steps=True),
    "momentum": partial(minimize_gradient_descent, learning_rate=1e-3, momentum=0.5, max_iter=300),
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("strength", [30.0, np.arange(12.0), np.ones((12, 12)) + np.eye(12)])
def test_every_solver_finds_the_ridge_solution(solver, strength):
    matrix = strength if np.ndim(strength) == 2 else strength * np.eye(12)
    expected = np.linalg.solve(X.T @ X + matrix, X.T @ Y + matrix.sum(axis=1))
    result = SOLVERS[solver](LinearProblem(), np.zeros(12), penalty=Penalty(strength, 1.0))
    assert result.weights == pytest.approx(expected, abs=1e-5)
    assert result.cost == pytest.approx(
        LinearProblem().cost(expected) + (expected - 1) @ matrix @ (expected - 1)
    )


@pytest.mark.parametrize("solver", ["plain", "linearise_trials", "scaled", "secant_step_count"])
def test_rosenbrock_is_solved_with_a_decreasing_cost(solver):
    monitor = EarlyStoppingMonitor()
    assert SOLVERS[solver](Rosenbrock(), [-1.2, 1], monitor=monitor).weights == pytest.approx(
        [1, 1]
    )
    assert (np.diff(monitor.costs) < 0).all()


@pytest.mark.parametrize("solver", SOLVERS)
def test_singular_systems_are_solved(solver):
    result = SOLVERS[solver](LinearProblem(np.c_[X, X[:, 0], np.zeros(400)]), np.zeros(14))
    assert result.cost == pytest.approx(np.linalg.lstsq(X, Y)[1][0])


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_target_stops_training(solver):
    result = SOLVERS[solver](
        LinearProblem(), np.zeros(12), monitor=EarlyStoppingMonitor(target_cost=600)
    )
    assert result.stop == StopReason.TARGET_REACHED
    assert result.cost <= 600


def test_lbfgs_keeps_its_best_weights_when_a_trial_overflows():
    class BoundedProblem(LinearProblem):
        def compute_gradient(self, w):
            return super().compute_gradient(w) if w @ w < 1 else (np.nan, np.full(12, np.nan))

    result = minimize_lbfgs(BoundedProblem(), np.zeros(12))
    assert result.cost == BoundedProblem().cost(result.weights) < Y @ Y


@pytest.mark.parametrize("rank", [5, 2])
def test_preconditioner_whitens_the_damped_kronecker_product(rank):
    generator = np.random.default_rng(2)
    left, right = (np.linalg.qr(generator.normal(size=shape))[0] for shape in [(3, 3), (5, rank)])
    eigenvalues, axes = 10 * generator.random((3, rank)), np.kron(left, right)
    damped = axes * eigenvalues.ravel() @ axes.T + (eigenvalues.mean() + 0.5) * np.eye(15)
    preconditioner = KfacPreconditioner([KroneckerBlock(left, right, eigenvalues)], 0.5)
    moves = np.array([preconditioner.transform_step(step) for step in np.eye(15)])
    assert moves @ damped @ moves.T == pytest.approx(np.eye(15), abs=1e-8)
    assert preconditioner.transform_gradient(Y[:15]) == pytest.approx(moves @ Y[:15])
    assert preconditioner.solve_system(Y[:15]) == pytest.approx(np.linalg.solve(damped, Y[:15]))


def test_the_start_is_kept_when_no_step_decreases_the_cost():
    problem = LinearProblem()
    problem.cost = lambda w: np.nan
    result = levenberg_marquardt(problem, np.ones(12))
    assert (result.stop, result.iterations) == (StopReason.NO_DESCENT, 0)
    assert (result.weights == 1).all()


def test_early_stopping_keeps_the_best_weights():
    costs = iter([5, 3, 4, 4, 1])
    monitor = EarlyStoppingMonitor(
        compute_validation_cost=lambda w: next(costs), max_stalled_iterations=2
    )
    result = levenberg_marquardt(Rosenbrock(), [-1.2, 1], monitor=monitor)
    assert (result.stop, result.iterations) == (StopReason.EARLY_STOPPING, 4)
    assert (
        monitor.best_weights == levenberg_marquardt(Rosenbrock(), [-1.2, 1], max_iter=2).weights
    ).all()


def test_divergence_is_explained():
    with pytest.raises(InputError, match="Lower the learning rate"):
        minimize_gradient_descent(LinearProblem(), np.zeros(12), learning_rate=1.0)


def test_both_evidence_rules_recover_the_ratio_of_noise_to_prior():
    generator = np.random.default_rng(1)
    x, true_weights = generator.normal(size=(3000, 80)), generator.normal(0, 0.1, 80)
    y, ratio = x @ true_weights + generator.normal(size=3000), 1 / true_weights.var()
    evidence = EvidencePenalty(3000, strength=10.0)
    levenberg_marquardt(
        LinearProblem(x, y), np.zeros(80), penalty=evidence, damping=1e4, tolerance=1e-12
    )
    assert evidence.strength == pytest.approx(ratio, rel=0.2)
    assert solve_ridge(
        WeightedMoments.from_blocks([(x.T, y[None], None)])
    ).strength == pytest.approx(ratio, rel=0.4)


def test_a_linear_solve_by_blocks_is_weighted_least_squares_even_far_from_zero():
    weight = np.linspace(0.1, 2, 400)
    blocks = slice(150), slice(150, None)
    fit = solve_ridge(
        WeightedMoments.from_blocks((X[c].T + 1e6, Y[None, c], weight[c]) for c in blocks), 0.0
    )
    root = np.sqrt(weight)
    expected, (squares,), *_ = np.linalg.lstsq(np.c_[X, np.ones(400)] * root[:, None], Y * root)
    assert fit.matrix[0, :-1] == pytest.approx(expected[:-1], rel=1e-7)
    assert (fit.effective_weights, fit.mean_cost) == pytest.approx((13, squares / weight.sum()))


def test_an_ensemble_does_not_depend_on_its_threads():
    one, two = (train_ensemble(lambda k, g: k + g.random(), 5, 0, thread_count=n) for n in (1, 2))
    assert one == two
    assert len({value % 1 for value in one}) == 5


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_blas_limit_covers_members_that_nest_it():
    def train_member(*_):
        with limit_blas_threads():
            pass
        return get_blas_thread_counts()

    with threadpool_limits(2, "blas"):
        before = get_blas_thread_counts()
        assert train_ensemble(train_member, 4, 0, thread_count=2) == [{1}] * 4
        assert get_blas_thread_counts() == before


def test_the_blas_limit_is_restored_when_threads_leave_out_of_order():
    has_entered, may_exit = threading.Event(), threading.Event()

    def hold_limit():
        with limit_blas_threads():
            has_entered.set()
            may_exit.wait(10)

    with threadpool_limits(2, "blas"):
        before, thread = get_blas_thread_counts(), threading.Thread(target=hold_limit)
        with limit_blas_threads():
            thread.start()
            has_entered.wait(10)
        may_exit.set()
        thread.join()
        assert get_blas_thread_counts() == before


def test_stop_reasons_keep_their_file_keys():
    keys = ["CONVERGED", "MAX_ITER", "NO_STEP", "TARGET", "EARLY"]
    assert [reason.key for reason in StopReason] == keys
    assert [STOP_REASON_BY_KEY[key] for key in keys] == list(StopReason)
