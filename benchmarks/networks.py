"""Time to reach a set training error with the same architecture, against other Python libraries.

    python benchmarks/networks.py [PROBLEM ... | predict | accuracy | memory | confirmation]
    python benchmarks/networks.py TABLE.npz ...

Every trainer gets the same standardised rows and one thread, and is timed in CPU seconds. The
target is 1.5 times the noise variance or, for classes, a log-loss of 0.05. The time of seuil is a
whole call of `fit`. The timer of another library stops at the step that reaches the target, and
excludes the evaluations of its error. Times are medians over three seeds, or one seed for a run
longer than a second. A run that times out counts for its elapsed time, so ratios marked ">" are
lower bounds.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import contextlib
import io
import sys
import warnings
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from time import process_time

import numpy as np
from sklearn import datasets, neural_network
from sklearn.metrics import log_loss
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from timing import measure_min_time, measure_process
lazy import pyrenn
lazy import torch
lazy import torch_levenberg_marquardt as tlm

from seuil.networks import MLPClassifier, MLPRegressor

TIMEOUT_SECONDS = 3.0
MAX_PYRENN_JACOBIAN_SIZE = 12_000_000
"""pyrenn cannot be stopped within a step, and one on a larger Jacobian far exceeds the timeout."""


@dataclass
class BenchmarkProblem:
    """Training data, architecture and target loss; `class_count` is 0 for a regression."""

    x: np.ndarray
    y: np.ndarray
    hidden_sizes: tuple[int, ...]
    target_loss: float
    activation: str = "tanh"
    class_count: int = 0

    @property
    def sizes(self):
        """Number of inputs, of neurons in each hidden layer, and of outputs."""
        return self.x.shape[1], *self.hidden_sizes, self.class_count or self.y.size // len(self.y)

    @property
    def layer_options(self):
        """Keyword arguments that give an estimator this architecture."""
        return {"hidden_layer_sizes": self.hidden_sizes, "activation": self.activation}

    @property
    def weight_count(self):
        """Number of weights, biases included."""
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(self.sizes))

    def compute_loss(self, model):
        """Compute the training log-loss or mean squared error of a fitted `model`."""
        if self.class_count:
            return log_loss(self.y, model.predict_proba(self.x))
        return np.mean(np.square(model.predict(self.x) - self.y))


def create_regression(x, truth, hidden_sizes, noise_std=0.1, activation="tanh"):
    """Standardise `x` and `truth`, and add Gaussian noise to the targets."""
    y = scale(truth) + noise_std * np.random.default_rng(1).normal(size=truth.shape)
    return BenchmarkProblem(scale(x), y, hidden_sizes, 1.5 * noise_std**2, activation)


def create_sinc_problem():
    """Create the regression of the sinc function of one input."""
    x = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    return create_regression(x, np.sinc(x[:, 0]), (10,))


def create_ripple_problem():
    """Create the regression of a product of sinusoids of two inputs."""
    x = np.random.default_rng(0).uniform(-2, 2, (1000, 2))
    return create_regression(x, np.sin(2 * x[:, 0]) * np.cos(1.5 * x[:, 1]), (20,), 0.05)


def create_friedman_problem(row_count, hidden_sizes, activation="tanh"):
    """Create the Friedman #1 regression on `row_count` rows."""
    x, truth = datasets.make_friedman1(row_count, random_state=0)
    return create_regression(x, truth, hidden_sizes, 0.2, activation)


def create_arm_problem():
    """Create the regression of the tip position of a planar arm on its four joint angles."""
    angles = np.random.default_rng(0).uniform(-1.5, 1.5, (4000, 4))
    tip = np.exp(1j * angles.cumsum(axis=1)).sum(axis=1)
    return create_regression(angles, np.c_[tip.real, tip.imag], (40,))


def create_teacher_problem(row_count, input_count, teacher_sizes, hidden_sizes):
    """Create the regression of a random tanh network with hidden layers `teacher_sizes`."""
    generator = np.random.default_rng(0)
    signal = x = generator.normal(size=(row_count, input_count))
    for fan_in, fan_out in pairwise((input_count, *teacher_sizes)):
        weights = generator.normal(0, 1.5 / fan_in**0.5, (fan_in, fan_out))
        signal = np.tanh(signal @ weights + generator.normal(0, 0.5, fan_out))
    return create_regression(x, signal @ generator.normal(size=teacher_sizes[-1]), hidden_sizes)


def load_classification(load_dataset):
    """Load a scikit-learn classification data set as a problem."""
    x, y = load_dataset(return_X_y=True)
    return BenchmarkProblem(scale(x), y, (16,), 0.05, class_count=int(y.max()) + 1)


PROBLEMS = {
    "sinc": create_sinc_problem,
    "ripple": create_ripple_problem,
    "friedman": partial(create_friedman_problem, 5000, (16,)),
    "friedman-long": partial(create_friedman_problem, 100_000, (16,)),
    "friedman-relu": partial(create_friedman_problem, 5000, (32,), "relu"),
    "arm": create_arm_problem,
    "deep": partial(create_teacher_problem, 10_000, 8, (10, 10), (20, 20)),
    "digits": partial(load_classification, datasets.load_digits),
    "cancer": partial(load_classification, datasets.load_breast_cancer),
    "wide": partial(create_teacher_problem, 5000, 30, (20,), (62,)),
}


def load_noisy_regression(make_dataset, hidden_sizes, activation="tanh"):
    """Create a regression from one of scikit-learn's generators, with a noise of 0.15."""
    return create_regression(*make_dataset(random_state=0), hidden_sizes, 0.15, activation)


def create_classification(x, y, hidden_sizes, target_loss, activation="tanh"):
    """Standardise `x`, and create the problem of reaching a given log-loss."""
    return BenchmarkProblem(scale(x), y, hidden_sizes, target_loss, activation, int(y.max()) + 1)


CONFIRMATION_PROBLEMS = {
    "friedman-2": lambda: load_noisy_regression(partial(datasets.make_friedman2, 2000), (12,)),
    "friedman-3": lambda: load_noisy_regression(partial(datasets.make_friedman3, 3000), (24,)),
    "swiss-roll": lambda: load_noisy_regression(partial(datasets.make_swiss_roll, 1500), (16, 16)),
    "teacher": partial(create_teacher_problem, 3000, 12, (8,), (20,)),
    "moons": lambda: create_classification(
        *datasets.make_moons(1000, noise=0.2, random_state=0), (10,), 0.1
    ),
    "spheres": lambda: create_classification(
        *datasets.make_gaussian_quantiles(n_samples=3000, n_features=5, random_state=0), (24,), 0.15
    ),
    "clusters": lambda: create_classification(
        *datasets.make_classification(5000, n_informative=8, n_classes=4, random_state=0),
        (48,),
        0.45,
        "relu",
    ),
    "wine": lambda: create_classification(*datasets.load_wine(return_X_y=True), (8,), 0.05),
}
"""Problems that played no part in the choice of the solver's constants. Keep them that way."""


class StopTraining(Exception):
    """Raised inside a trainer when it reaches the target loss or the timeout."""


class TrainingTimer:
    """CPU timer that excludes the evaluations of the loss."""

    def __init__(self, problem):
        self.target_loss, self.start = problem.target_loss, process_time()
        self.elapsed, self.reached_target = 0.0, False

    def check_progress(self, compute_loss):
        """Call `compute_loss` untimed; raise `StopTraining` at the target or the timeout."""
        self.elapsed += process_time() - self.start
        self.reached_target = compute_loss() <= self.target_loss
        if self.reached_target or self.elapsed > TIMEOUT_SECONDS:
            raise StopTraining
        self.start = process_time()


def train_seuil(problem, seed, timer):
    """Fit seuil's MLP to the target loss."""
    cls = MLPClassifier if problem.class_count else MLPRegressor
    model = cls(**problem.layer_options, target_loss=problem.target_loss, random_state=seed)
    model.fit(problem.x, problem.y)
    timer.check_progress(partial(problem.compute_loss, model))


def train_sklearn(solver, problem, seed, timer, **options):
    """Fit scikit-learn's MLP with `solver` until `timer` stops it."""
    base = neural_network.MLPClassifier if problem.class_count else neural_network.MLPRegressor
    loss_factor = 1 if problem.class_count else 2  # scikit-learn halves squared errors

    class TimedMLP(base):
        def _loss_grad_lbfgs(self, *args):
            loss, gradient = super()._loss_grad_lbfgs(*args)
            timer.check_progress(lambda: loss_factor * loss)
            return loss, gradient

        def _update_no_improvement_count(self, *_):  # called after each epoch
            is_near_target = loss_factor * self.loss_ < 2 * problem.target_loss
            timer.check_progress(lambda: problem.compute_loss(self) if is_near_target else np.inf)

    options |= {"solver": solver, "alpha": 0, "tol": 0, "max_iter": 10**6, "max_fun": 10**6}
    TimedMLP(**problem.layer_options, random_state=seed, **options).fit(problem.x, problem.y)


def train_pyrenn(problem, seed, timer):
    """Fit pyrenn's network in ever longer runs, because it has no callback."""
    np.random.seed(seed)  # noqa: NPY002  pyrenn draws its weights from the global generator
    network = pyrenn.CreateNN(list(problem.sizes))
    x, y = problem.x.T, problem.y.reshape(len(problem.y), -1).T
    # pyrenn sums the squared errors of y divided by its largest magnitude.
    target_cost = problem.target_loss * y.size / np.abs(y).max() ** 2
    for step_count in (1, 3, 10, 30, 100, 300, 1000):
        timer.elapsed, timer.start = 0.0, process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            trained = pyrenn.train_LM(x, y, deepcopy(network), k_max=step_count, E_stop=target_cost)
        timer.check_progress(lambda n=trained: np.mean(np.square(pyrenn.NNOut(x, n) - y)))
        if timer.elapsed > TIMEOUT_SECONDS / 3:
            return


def train_torch(problem, seed, timer):
    """Fit a PyTorch network with torch-levenberg-marquardt until `timer` stops it."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    activation = torch.nn.Tanh if problem.activation == "tanh" else torch.nn.ReLU
    shapes = pairwise(problem.sizes)
    layers = [layer for shape in shapes for layer in (torch.nn.Linear(*shape), activation())]
    model, x = torch.nn.Sequential(*layers[:-1]), torch.tensor(problem.x, dtype=torch.float32)
    if problem.class_count:
        y, loss = torch.tensor(problem.y), tlm.loss.CrossEntropyLoss()
    else:
        y = torch.tensor(problem.y, dtype=torch.float32).reshape(len(x), -1)
        loss = tlm.loss.MSELoss()
    module = tlm.training.LevenbergMarquardtModule(model=model, loss_fn=loss, learning_rate=1.0)
    batch_size = max(5000, 3 * problem.weight_count)  # on long tables it is faster in batches
    timer.start = process_time()
    while True:
        for start in range(0, len(x), batch_size):
            module.training_step(x[start : start + batch_size], y[start : start + batch_size])
            timer.check_progress(lambda: loss(model(x), y).item())


SKLEARN_TRAINERS = {
    "L-BFGS": partial(train_sklearn, "lbfgs"),
    "Adam": partial(train_sklearn, "adam"),
    "Adam, rate 0.01": partial(train_sklearn, "adam", learning_rate_init=0.01),
    "SGD, rate 0.01": partial(train_sklearn, "sgd", learning_rate_init=0.01),
}
PEER_TRAINERS = {**SKLEARN_TRAINERS, "pyrenn": train_pyrenn, "torch-lm": train_torch}


def measure_training(train_model, problem):
    """Return whether the median run missed the target loss, and its CPU time in seconds."""
    runs = []
    for seed in range(3):
        timer = TrainingTimer(problem)
        with contextlib.suppress(StopTraining):
            train_model(problem, seed, timer)
        runs.append((not timer.reached_target, timer.elapsed))
        if runs[0][1] > 1:
            break
    return sorted(runs)[len(runs) // 2]


def print_row(*cells):
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    """Start a Markdown table."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def benchmark_training(problems):
    """Print the training times on `problems`, and the speed-ups of seuil over its peers."""
    warm_up_problem = create_regression(np.arange(20.0)[:, None], np.arange(20.0), (2,), 1.0)
    for trainer in (train_seuil, *PEER_TRAINERS.values()):  # imports and first calls are not timed
        measure_training(trainer, warm_up_problem)
    columns = "Problem", "Rows", "Weights", "seuil, ms", *PEER_TRAINERS
    print_header(*columns, "× scikit-learn", "× all")
    ratios = []
    for name, create_problem in problems.items():
        problem = create_problem()
        missed, seuil_time = measure_training(train_seuil, problem)
        if missed:
            sys.exit(f"seuil did not reach the target loss of {name}.")
        is_unsupported = problem.class_count or problem.activation != "tanh"
        is_too_large = problem.y.size * problem.weight_count > MAX_PYRENN_JACOBIAN_SIZE
        results = {
            peer: measure_training(trainer, problem)
            for peer, trainer in PEER_TRAINERS.items()
            if peer != "pyrenn" or not (is_unsupported or is_too_large)
        }
        times = {k: f"{'> ' * missed}{1000 * t:,.0f}" for k, (missed, t) in results.items()}
        best = [min(results[peer] for peer in group) for group in (SKLEARN_TRAINERS, results)]
        ratios.append([t / seuil_time for _, t in best])
        cells = [f"{len(problem.x):,}", f"{problem.weight_count:,}", f"{1000 * seuil_time:.1f}"]
        cells += [times.get(k, "n/a" if is_unsupported else "not run") for k in PEER_TRAINERS]
        print_row(name, *cells, *(f"{'> ' * missed}{t / seuil_time:.1f}" for missed, t in best))
    means = np.exp(np.log(ratios).mean(axis=0))
    print_row("Geometric mean", *[""] * (len(columns) - 1), *(f"**{m:.1f}**" for m in means))


def benchmark_prediction():
    """Print the time of `predict` for seuil and scikit-learn."""
    print_header("`predict`: layers", "Rows", "seuil, ms", "scikit-learn, ms", "Ratio")
    for name in ("friedman", "friedman-relu", "deep", "wide"):
        problem, classes = PROBLEMS[name](), (MLPRegressor, neural_network.MLPRegressor)
        models = [c(**problem.layer_options, max_iter=1).fit(problem.x, problem.y) for c in classes]
        for row_count in (1, 1000, 100_000):
            x = np.resize(problem.x, (row_count, problem.sizes[0]))
            repeat_count = 5 if row_count > 1000 else 200
            times = [measure_min_time(partial(m.predict, x), repeat_count) for m in models]
            cells = *(f"{1000 * t:.3g}" for t in times), f"{times[1] / times[0]:.2f}"
            print_row(f"{problem.sizes} {problem.activation}", f"{row_count:,}", *cells)


def benchmark_accuracy():
    """Print the test error of seuil and scikit-learn with their default parameters."""
    print_header("Defaults, five splits", "Test error", "seuil", "scikit-learn")
    splits = ShuffleSplit(5, test_size=0.3, random_state=0)
    for name in ("diabetes", "iris", "wine", "breast_cancer", "digits"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        if name == "diabetes":
            y, metric, classes = scale(y), "1 − R²", (MLPRegressor, neural_network.MLPRegressor)
        else:
            metric, classes = "error rate", (MLPClassifier, neural_network.MLPClassifier)
        pipelines = (make_pipeline(StandardScaler(), cls(random_state=0)) for cls in classes)
        errors = (1 - cross_val_score(pipeline, x, y, cv=splits).mean() for pipeline in pipelines)
        print_row(name, metric, *(f"{error:.3f}" for error in errors))


def benchmark_tables(paths):
    """Print the default regressor's test error on files with `X`, `y` and `test_indices`."""
    print_header("Table", "RMSE", "Coverage of 95 % intervals")
    for path in paths:
        data, errors, is_covered = np.load(path), [], []
        for test in data["test_indices"]:
            model = MLPRegressor().fit(np.delete(data["X"], test, 0), np.delete(data["y"], test))
            mean, std = model.predict(data["X"][test], return_std=True)
            errors.append(mean - data["y"][test])
            is_covered.append(np.abs(errors[-1]) <= 1.96 * std)
        rmse = np.sqrt(np.square(errors).mean(axis=1)).mean()
        print_row(Path(path).stem, f"{rmse:.3g}", f"{np.mean(is_covered[:10]):.1%}")


MEMORY_SCRIPT = """
import time, numpy as np
from seuil.networks import MLPRegressor
x = np.random.default_rng(0).random((1_000_000, 10))
y = np.sin(3 * x[:, 0] * x[:, 1]) + x[:, 2]
start = time.process_time()
model = MLPRegressor(42, "tanh", solver="{}", max_iter=3).fit(x, y)
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(len(model.weights_), f"{{time.process_time() - start:.1f}}", int(peak) // 1024)
"""


def benchmark_memory():
    """Print the time and peak memory of training on a million rows."""
    print_header("A million rows, 3 iterations", "Weights", "Seconds", "Peak of the process, MB")
    for solver in ("lm", "lbfgs"):
        output = measure_process(sys.executable, "-c", MEMORY_SCRIPT.format(solver))[2]
        print_row(solver, *output.split())


BENCHMARKS = {
    "predict": benchmark_prediction,
    "accuracy": benchmark_accuracy,
    "memory": benchmark_memory,
    "confirmation": partial(benchmark_training, CONFIRMATION_PROBLEMS),
}


def main(names):
    """Run the problems and benchmarks `names`, or all of them if it is empty."""
    if names and all(name.endswith(".npz") for name in names):
        benchmark_tables(names)
        return
    choices = [*PROBLEMS, *BENCHMARKS]
    if unknown := set(names) - set(choices):
        sys.exit(f"Unknown benchmark: {', '.join(unknown)}. Choose from: {', '.join(choices)}.")
    names = names or choices
    warnings.simplefilter("ignore")
    if problems := {name: PROBLEMS[name] for name in names if name in PROBLEMS}:
        benchmark_training(problems)
    for name in names:
        if name in BENCHMARKS:
            BENCHMARKS[name]()


if __name__ == "__main__":
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ:  # page faults would slow the other libraries
        os.environ.update(MALLOC_TRIM_THRESHOLD_="4000000000", MALLOC_MMAP_THRESHOLD_="4000000000")
        os.execv(sys.executable, [sys.executable, *sys.argv])
    main(sys.argv[1:])
