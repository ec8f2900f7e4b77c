"""Time and memory measurements that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # For tests.synthetic_catchments.

SEUIL_EXECUTABLE = Path(sys.executable).with_name("seuil")


def measure_min_time(function: Callable[[], object], repeat_count: int = 5) -> float:
    """Measure the shortest wall time of a call, after one warm-up call.

    Parameters
    ----------
    function : callable
        Called without arguments.
    repeat_count : int
        Number of timed calls.

    Returns
    -------
    float
        Seconds.
    """
    function()
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def measure_process(*command: object, repeat_count: int = 1, **options) -> tuple[float, float, str]:
    """Run a command several times, and measure its fastest run.

    Parameters
    ----------
    *command : object
        Program and arguments.
    repeat_count : int
        Number of runs.
    **options
        Passed to `subprocess.Popen`.

    Returns
    -------
    tuple of (float, float, str)
        Wall time in seconds, peak memory in MB, and standard output.
    """
    runs = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        child = subprocess.Popen(map(str, command), stdout=subprocess.PIPE, text=True, **options)
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"The command {command} failed with wait status {status}.")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024, output))
    return min(runs)
