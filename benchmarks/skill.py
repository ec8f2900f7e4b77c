"""The test-period skill of the default model, compared with airGR's models.

    python benchmarks/skill.py DIRECTORY [steps|poor|objectives|kinds ...]

The scores of the peer models are read from `reference.csv` if it has them, and otherwise computed.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from catchments import Catchment, load_catchments, load_reference_scores, run_selected_benchmarks
lazy import peers

import seuil
from seuil import scores
from seuil.records import Step
from seuil.runoff.models.registry import MODEL_KINDS

PEERS = {Step.DAILY: ("gr4j", "gr6j", "lstm"), Step.MONTHLY: ("gr2m",), Step.HOURLY: ("gr4h",)}


def fit_and_simulate(catchment: Catchment, **options) -> pd.DataFrame:
    """Fit on the training period with the `options` of `seuil.fit`, and simulate every row."""
    model = seuil.fit(catchment.read_training_record(), test=None, **options)
    return model.simulate(catchment.read_record())


def get_peer_nse(catchment: Catchment, peer: str, reference: pd.DataFrame | None = None) -> float:
    """Return the test NSE of `peer`: from `reference`, else computed for a GR model, else NaN."""
    if reference is not None and peer in reference:
        return reference[peer].get(catchment.name, np.nan)
    if not peer.startswith("gr"):
        return np.nan
    return catchment.compute_test_nse(peers.simulate_peer(catchment, peer.upper()))


def format_error_ratios(nse_values: list[float], peer_values: list[float]) -> str:
    """Format the median ratio of squared errors to the peer, the wins, and the worst ratio."""
    ratios = pd.Series((1 - np.array(nse_values)) / (1 - np.array(peer_values))).dropna()
    return f"{ratios.median():.3f} | {(ratios < 1).sum()} of {len(ratios)} | {ratios.max():.2f}"


def print_table_header(*columns: str) -> None:
    """Print the header of a Markdown table."""
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def benchmark_time_steps(directory: Path) -> None:
    """Print the skill and the interval coverage at each time step."""
    print_table_header(
        "Step", "Median NSE", "Coverage (range)", "Peer", "Error ratio", "Wins", "Worst ratio"
    )
    reference = load_reference_scores(directory)
    for step, peer_names in PEERS.items():
        nse_values, coverages, catchments = [], [], load_catchments(directory, step)
        for catchment in catchments:
            flows = fit_and_simulate(catchment).assign(observed=catchment.frame.flow_mm)
            flows = flows[catchment.test_start :]
            nse_values.append(scores.nse(observed=flows.observed, simulated=flows.simulated))
            coverages.append(scores.coverage(**flows[["observed", "lower", "upper"]]))
        for peer in peer_names if catchments else ():
            coverage = f"{np.median(coverages):.2f} ({min(coverages):.2f} to {max(coverages):.2f})"
            peer_values = [get_peer_nse(catchment, peer, reference) for catchment in catchments]
            median, ratios = np.median(nse_values), format_error_ratios(nse_values, peer_values)
            print(f"| {step} | {median:.3f} | {coverage} | {peer.upper()} | {ratios} |")


def benchmark_sparse_data(directory: Path) -> None:
    """Print the skill with only three years of daily flow, or without a fifth of the months."""
    print_table_header("Flows", "Peer", "Error ratio", "Wins", "Worst ratio")
    generator = np.random.default_rng(0)
    cases = {
        "3 years, daily": (Step.DAILY, "gr4j", lambda size: np.arange(size) < size - 3 * 365),
        "4 months in 5": (Step.MONTHLY, "gr2m", lambda size: generator.random(size) < 0.2),
    }
    for label, (step, peer, flag_removed) in cases.items():
        nse_values, peer_values = [], []
        for complete in load_catchments(directory, step):
            catchment = replace(complete, frame=complete.frame.copy())
            dates = catchment.frame.index[: catchment.test_start]
            catchment.frame.loc[dates[flag_removed(len(dates))], "flow_mm"] = np.nan
            nse_values.append(catchment.compute_test_nse(fit_and_simulate(catchment).simulated))
            peer_values.append(get_peer_nse(catchment, peer))
        print(f"| {label} | {peer.upper()} | {format_error_ratios(nse_values, peer_values)} |")


def compute_objective_errors(
    observed: pd.Series, simulated: pd.Series
) -> dict[tuple[str, str], float]:
    """Return two errors for each specialised objective, by (objective, error name)."""
    simulated = simulated.where(observed.notna())
    pair = {"observed": observed, "simulated": simulated}
    peaks = simulated.resample("YS").max() - observed.resample("YS").max()
    return {
        ("floods", "RMSE of yearly maxima"): np.sqrt((peaks**2).mean()),
        ("floods", "Bias of the top 2 %"): abs(scores.peak_error_percent(**pair)),
        ("low-flows", "1 − NSE on logs"): 1 - scores.nse_log(**pair),
        ("low-flows", "Bias of the lowest 20 %"): abs(scores.low_flow_error_percent(**pair)),
        ("volume", "RMSE of monthly volumes"): np.sqrt(
            ((simulated - observed).resample("MS").sum() ** 2).mean()
        ),
        ("volume", "Bias of the total"): abs(scores.bias_percent(**pair)),
    }


def benchmark_objectives(directory: Path) -> None:
    """Print the errors of each objective relative to those of `balanced`."""
    print_table_header("Objective", "Error", "Median ratio to `balanced`", "Better on")
    catchments, errors = load_catchments(directory, Step.DAILY), {}
    for objective in ("balanced", "floods", "low-flows", "volume"):
        rows = []
        for catchment in catchments:
            flow = fit_and_simulate(catchment, objective=objective).simulated
            test = slice(catchment.test_start, None)
            rows.append(compute_objective_errors(catchment.frame.flow_mm[test], flow[test]))
        errors[objective] = pd.DataFrame(rows)
    for objective, error_name in errors["balanced"]:
        ratios = (errors[objective] / errors["balanced"])[objective, error_name].dropna()
        wins = f"{(ratios < 1).sum()} of {len(ratios)}"
        print(f"| {objective} | {error_name} | {ratios.median():.2f} | {wins} |")


def benchmark_model_kinds(directory: Path) -> None:
    """Print the daily skill of each model kind relative to GR4J."""
    print_table_header("Model, daily", "Median NSE", "Error ratio to GR4J", "Wins", "Worst ratio")
    catchments = load_catchments(directory, Step.DAILY)
    reference = load_reference_scores(directory)
    peer_values = [get_peer_nse(catchment, "gr4j", reference) for catchment in catchments]
    for kind in MODEL_KINDS:
        nse_values = [
            catchment.compute_test_nse(fit_and_simulate(catchment, model=kind).simulated)
            for catchment in catchments
        ]
        ratios = format_error_ratios(nse_values, peer_values)
        print(f"| {kind} | {np.median(nse_values):.3f} | {ratios} |")


if __name__ == "__main__":
    run_selected_benchmarks(
        __doc__,
        steps=benchmark_time_steps,
        poor=benchmark_sparse_data,
        objectives=benchmark_objectives,
        kinds=benchmark_model_kinds,
    )
