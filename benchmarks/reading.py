"""Time and memory of `seuil.read`, compared with `pandas.read_csv` given the dialect."""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import seuil

# The keywords of `to_csv`.
DIALECTS = {
    "ISO dates": {"date_format": "%Y-%m-%d %H:%M"},
    "ISO dates in UTC": {"date_format": "%Y-%m-%dT%H:%M:%SZ"},
    "A word for gaps": {"date_format": "%Y-%m-%d %H:%M", "na_rep": "lac"},
    "French, Windows": {
        "date_format": "%d/%m/%Y %H:%M",
        "sep": ";",
        "decimal": ",",
        "encoding": "cp1252",
    },
}


def generate_hourly_frame(row_count: int) -> pd.DataFrame:
    """Generate random hourly precipitation, temperature and flow, with French column names."""
    rng = np.random.default_rng(0)
    columns = {
        "Pluie (mm)": rng.gamma(0.3, 2, row_count).round(1),
        "Température (°C)": rng.normal(9, 7, row_count).round(1),
        "Débit (m³/s)": np.where(
            rng.random(row_count) < 0.02, np.nan, rng.gamma(2, 5, row_count).round(3)
        ),
    }
    return pd.DataFrame(columns, pd.date_range("1900", periods=row_count, freq="h", name="date"))


def measure_cpu_times(*functions, repeat_count: int = 9) -> np.ndarray:
    """Return the minimum CPU time of each function, interleaved so that all share any load."""
    times = np.empty((repeat_count, len(functions)))
    for repeat, index in np.ndindex(times.shape):
        start = time.process_time()
        functions[index]()
        times[repeat, index] = time.process_time() - start
    return times.min(axis=0)


def measure_peak_memory(function) -> float:
    """Return the peak memory that a call allocates, in MB."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    """Print the benchmark as a Markdown table."""
    print("| A million rows | seuil | pandas | Ratio | Memory | Time ×10 rows | Memory ×10 rows |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, dialect in DIALECTS.items():
            reads = []
            for row_count in (100_000, 1_000_000):
                frame, path = generate_hourly_frame(row_count), Path(directory) / f"{row_count}.csv"
                frame.to_csv(path, lineterminator="\r\n" if "sep" in dialect else "\n", **dialect)
                np.testing.assert_allclose(seuil.read(path).frame, frame)
                reads.append(partial(seuil.read, path))
            # pandas parses ISO dates faster without a date format.
            keywords = dialect if "sep" in dialect else {}
            keywords = keywords | {"na_values": dialect.get("na_rep")}
            read_with_pandas = partial(pd.read_csv, path, parse_dates=["date"], **keywords)
            small_file_time, seuil_time, pandas_time = measure_cpu_times(*reads, read_with_pandas)
            small_file_memory, memory = map(measure_peak_memory, reads)
            print(
                f"| {name} | {seuil_time:.2f} s | {pandas_time:.2f} s "
                f"| {seuil_time / pandas_time:.2f} | {memory:.0f} MB "
                f"| {seuil_time / small_file_time:.1f} | {memory / small_file_memory:.1f} |"
            )
    frame = generate_hourly_frame(7305)
    (frame_time,) = measure_cpu_times(partial(seuil.read, frame), repeat_count=50)
    print(f"\nA DataFrame of 7,305 rows: {frame_time * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
