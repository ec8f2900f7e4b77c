"""Gap filling and design intervals on a directory of catchments, and the speed of sampling.

    python benchmarks/studies.py [DIRECTORY] [--step daily] [--model storage]

See catchments.py for the directory and its split. Artificial gaps are placed in the test period.
Fits run on one thread.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from catchments import load_catchments
from threadpoolctl import threadpool_limits
from timing import measure_min_time

import seuil
from seuil.records import Step

# A gap's length, and the distance between gaps, in steps.
GAP_PATTERNS = {
    "hourly": ((3, 50), (72, 250), (720, 2000)),
    "daily": ((3, 23), (30, 110), (180, 500)),
    "monthly": ((1, 7), (6, 19)),
}
SHIFT_COUNT = 3
STATISTIC_NAMES = ("Mean flow", "Mean yearly 10-day (or 1-month) minimum", "Mean yearly maximum")


def mask_flows(record, rows):
    """Return a copy of `record` without the flows where `rows` is true."""
    return replace(record, frame=record.frame.assign(flow_mm=record.flow.mask(rows)))


def score_gap_filling(model, record, start, length, spacing):
    """Return the errors of `fill` relative to linear interpolation and simulation, and coverage."""
    observed, simulated, parts = record.flow, model.simulate(record)["simulated"], []
    rows = np.arange(len(observed)) - start
    for shift in range(SHIFT_COUNT):
        is_gap = ((rows - shift * spacing // SHIFT_COUNT) % spacing < length) & (rows > 0)
        masked = mask_flows(record, is_gap)
        line = masked.flow.interpolate(limit_area="inside")
        table = model.fill(masked).assign(observed=observed, line=line, simulated=simulated)
        parts.append(table[is_gap].dropna())
    table = pd.concat(parts)
    errors = table[["flow", "line", "simulated"]].sub(table["observed"], axis=0)
    rmse, mae = (errors**2).mean() ** 0.5, errors.abs().mean()
    return {
        **{f"rmse_{name}": rmse["flow"] / rmse[name] for name in ("line", "simulated")},
        **{f"mae_{name}": mae["flow"] / mae[name] for name in ("line", "simulated")},
        "coverage": table["observed"].between(table["lower"], table["upper"]).mean(),
    }


def score_flood_gaps(model, record, start):
    """Return the coverage and the volume ratio of `fill`, for three kinds of missing floods."""
    observed = record.flow.where(np.arange(len(record.flow)) >= start)
    is_peak = observed == observed.resample("YS").transform("max")
    masks = {
        "Annual maxima": is_peak,
        "5 steps around them": is_peak.rolling(5, center=True, min_periods=1).max() > 0,
        "Highest 2 % of flows": observed > record.flow.quantile(0.98),
    }
    scores = {}
    for name, is_gap in masks.items():
        table = model.fill(mask_flows(record, is_gap)).assign(observed=observed)[is_gap].dropna()
        coverage = table["observed"].between(table["lower"], table["upper"]).mean()
        scores[name] = coverage, table["flow"].mean() / table["observed"].mean()
    return pd.DataFrame(scores)


def compute_statistics(flows, step):
    """Return `STATISTIC_NAMES` for each column, over the years that have 90 % of their flows."""
    year_steps = step.count_steps(365.25)
    years = np.arange(len(flows)) // year_steps
    is_complete = flows.iloc[:, 0].groupby(years).count() >= 0.9 * year_steps
    minima = flows.rolling(step.count_steps(10)).mean().groupby(years).min()
    return np.array(
        [flows.mean(), minima[is_complete].mean(), flows.groupby(years).max()[is_complete].mean()]
    )


def score_intervals(model, record, start):
    """Return whether each 90 % interval covers the observed statistic, and its relative width."""
    test, observed = np.arange(len(record.frame)) >= start, record.flow.iloc[start:]
    samples = (
        model.sample(mask_flows(record, test), 500).iloc[start:].where(observed.notna(), axis=0)
    )
    lower, upper = np.quantile(compute_statistics(samples, record.step), [0.05, 0.95], axis=1)
    actual = compute_statistics(observed.to_frame(), record.step)[:, 0]
    return (lower <= actual) & (actual <= upper), (upper - lower) / np.where(actual, actual, np.nan)


def benchmark_accuracy(directory, step, kind):
    """Print the accuracy of gap filling and the coverage of intervals for one model kind."""
    gaps, intervals = {length: [] for length, _ in GAP_PATTERNS[step]}, []
    floods = []
    for catchment in load_catchments(directory, Step(step)):
        record, start = catchment.read_record(), catchment.test_start
        model = seuil.fit(catchment.read_training_record(), kind, test=None, threads=1)
        for length, spacing in GAP_PATTERNS[step]:
            gaps[length].append(score_gap_filling(model, record, start, length, spacing))
        floods.append(score_flood_gaps(model, record, start))
        intervals.append(score_intervals(model, record, start))
    count = len(intervals)
    print(
        f"| Gap, {step} steps (medians of {count} catchments) | RMSE / line | RMSE / simulation "
        "| MAE / line | MAE / simulation | Beats both: RMSE, MAE | Coverage | Within 0.85-0.95 |"
    )
    print("|---" * 8 + "|")
    for length, results in gaps.items():
        table = pd.DataFrame(results)
        *ratios, coverage = table.median()
        wins = [str((table.filter(like=name) < 1).all(axis=1).sum()) for name in ("rmse", "mae")]
        print(
            f"| {length} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} | {', '.join(wins)} "
            f"| {coverage:.2f} | {table['coverage'].between(0.85, 0.95).sum()} |"
        )
    print("\n| Missing floods | Mean coverage | Filled / observed volume |\n|---|---|---|")
    for name, (coverage, ratio) in pd.concat(floods).groupby(level=0).mean().items():
        print(f"| {name} | {coverage:.2f} | {ratio:.2f} |")
    print("\n| Masked test years | Covered by the 90 % interval | Median width / observed |")
    print("|---|---|---|")
    for name, is_covered, widths in zip(
        STATISTIC_NAMES, *np.transpose(intervals, (1, 2, 0)), strict=True
    ):
        print(f"| {name} | {is_covered.sum():.0f} of {count} | {np.nanmedian(widths):.2f} |")
    print()


def benchmark_speed():
    """Print the time of each study on 30 years of data, including the fit of its error models."""
    frame = pd.concat([seuil.example("fulda").frame] * 3)
    frame.index = pd.date_range("1980-01-01", periods=len(frame), name="date")
    frame.loc["1990-03":"1990-08", "flow_m3s"] = np.nan
    record = seuil.read(frame, area_km2=2976, latitude=50.7)
    model = seuil.fit(record)

    def measure_cold_call(method, **options):
        return measure_min_time(
            lambda: method(seuil.RiverModel(model.calibrated_model), record, **options), 3
        )

    times = {
        "fit": measure_min_time(lambda: seuil.fit(record, threads=1), 3),
        "1,000 samples": measure_cold_call(seuil.RiverModel.sample, n=1000),
        "fill": measure_cold_call(seuil.RiverModel.fill),
        "stats": measure_cold_call(seuil.RiverModel.stats),
    }
    print("| 30 daily years | Seconds | Over the fit |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.2f} | {seconds / times['fit']:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, help="without it, only the speed")
    parser.add_argument("--step", choices=GAP_PATTERNS, default="daily")
    parser.add_argument("--model", default="storage")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.directory:
            benchmark_accuracy(arguments.directory, arguments.step, arguments.model)
        benchmark_speed()
