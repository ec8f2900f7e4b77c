"""Compare `realize` with one HiGHS integer program on all rows, and measure circuit sizes.

Run with `python benchmarks/logic.py`. Times are CPU seconds on one thread. The times of seuil
include reading the table and verifying the result. Those of HiGHS exclude building its matrix, and
HiGHS is given the sign of each weight.
"""

import time
from itertools import product
from statistics import median

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array
from threadpoolctl import threadpool_limits

from seuil.logic import Function, NotThreshold, ThresholdNeuron, realize, synthesize

INPUT_COUNT = 16
ALL_ROWS = np.array(list(product((0, 1), repeat=INPUT_COUNT)))


def measure_cpu_time(function, *arguments, **options):
    """Call `function`, and return its result and the CPU time in seconds."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def solve_with_seuil(table):
    """Return the minimal absolute weight sum for a truth table, or None if no neuron exists."""
    result = realize(Function.from_table(table))
    return None if isinstance(result, NotThreshold) else sum(map(abs, result.weights))


def solve_with_highs(table, signs):
    """Return the same sum from one integer program with given weight signs, and its CPU time."""
    rows = csc_array(np.column_stack([ALL_ROWS * signs, -np.ones(len(ALL_ROWS))]))
    cost = np.append(np.ones(INPUT_COUNT), 0)
    result, seconds = measure_cpu_time(
        milp,
        cost,
        constraints=LinearConstraint(
            rows, np.where(table, 0, -np.inf), np.where(table, np.inf, -1)
        ),
        bounds=Bounds(np.where(cost, 0, -np.inf)),
        integrality=1,
        options={"mip_rel_gap": 0},
    )
    return None if result.x is None else round(result.fun), seconds


def benchmark_realization(rng):
    """Print the times of both solvers on threshold functions and on non-threshold neighbours.

    A neighbour has one row inverted: the closest to the hyperplane that makes it non-separable.
    """
    print("| 16 inputs, median of 3 | seuil (ms) | HiGHS (ms) | Ratio | Worst ratio |")
    print("|---|---|---|---|---|")
    for max_weight in (30, 1000, 10**6):
        times = {"Realise": [], "Refute": []}
        for _ in range(3):
            signs = rng.choice([-1, 1], INPUT_COUNT)
            weights = signs * rng.integers(1, max_weight + 1, INPUT_COUNT)
            sums = ALL_ROWS @ weights - weights.sum() // 2 - rng.integers(max_weight)
            flips = ((sums >= 0) ^ (np.arange(len(sums)) == row) for row in np.argsort(abs(sums)))
            neighbour = next(table for table in flips if solve_with_seuil(table) is None)
            for task, table in (("Realise", sums >= 0), ("Refute", neighbour)):
                (size, seconds), (reference, highs_seconds) = (
                    measure_cpu_time(solve_with_seuil, table),
                    solve_with_highs(table, signs),
                )
                assert size == reference
                times[task].append((seconds, highs_seconds, highs_seconds / seconds))
        for task, runs in times.items():
            seconds, highs_seconds, ratio = map(median, zip(*runs, strict=True))
            print(
                f"| {task}, weights up to {max_weight:,} | {1000 * seconds:.1f} "
                f"| {1000 * highs_seconds:.0f} | {ratio:.0f} | {min(run[2] for run in runs):.0f} |"
            )


def benchmark_enumeration():
    """Print the number of threshold functions in complete families of functions."""

    def count_threshold_functions(tables):
        """Return the number of threshold functions among `tables`, and their max_weight weight."""
        results = (realize(Function.from_table(table)) for table in tables)
        neurons = [result for result in results if isinstance(result, ThresholdNeuron)]
        return len(neurons), max(max(neuron.weights) for neuron in neurons)

    positive = [(0,), (1,)]
    for _ in range(5):
        positive = [
            a + b for a in positive for b in positive if all(map(int.__le__, a, b, strict=True))
        ]
    families = {f"All of {n} inputs": product((0, 1), repeat=2**n) for n in range(1, 5)}
    print(
        "\n| Functions tried | Threshold functions | Largest weight | Time (s) |\n|---|---|---|---|"
    )
    for name, tables in (families | {"Positive, of 5 inputs": positive}).items():
        (threshold_count, max_weight), seconds = measure_cpu_time(count_threshold_functions, tables)
        print(f"| {name} | {threshold_count:,} | {max_weight} | {seconds:.2f} |")


def benchmark_synthesis(rng):
    """Print the circuit size and the synthesis time for several families of functions."""
    a, b = np.divmod(np.arange(2**16), 2**8)
    select, data = np.divmod(np.arange(2**20), 2**16)
    families = {
        "Parity of 9": [[np.bitwise_count(np.arange(2**9)) % 2]],
        "Random, 7 inputs (100 functions)": rng.integers(2, size=(100, 1, 2**7)),
        "Random, 16 inputs": rng.integers(2, size=(1, 1, 2**16)),
        "Random, 20 inputs": rng.integers(2, size=(1, 1, 2**20)),
        "8-bit adder, 9 outputs": [[(a + b) >> i & 1 for i in range(9)]],
        "8-bit <, =, >": [[a < b, a == b, a > b]],
        "16-way multiplexer": [[data >> select & 1]],
    }
    print("\n| Circuit | Neurons (median) | Neurons (most) | Time each (s) |\n|---|---|---|---|")
    for name, cases in families.items():
        runs = [
            measure_cpu_time(synthesize, [Function.from_table(t) for t in tables])
            for tables in cases
        ]
        sizes, seconds = [len(c.neurons) for c, _ in runs], median(s for _, s in runs)
        print(f"| {name} | {median(sizes):.0f} | {max(sizes)} | {seconds:.2f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        benchmark_realization(np.random.default_rng(0))
        benchmark_enumeration()
        benchmark_synthesis(np.random.default_rng(1))
