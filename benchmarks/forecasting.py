"""Measure the skill, the interval coverage and the speed of forecasts.

    python benchmarks/forecasting.py DIRECTORY [skill|gain|bands|speed ...]

The pre-trained updater was trained on the training years of the open catchments in DIRECTORY.
`train_updater.py DIRECTORY --check` gives the skill to expect in another catchment.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from catchments import Catchment, load_catchments, load_reference_scores, run_selected_benchmarks
from skill import format_error_ratios, print_table_header
from timing import measure_min_time

import seuil
from seuil import RiverModel, scores
from seuil.records import Step
from seuil.runoff.models.registry import MODEL_KINDS
from tests.synthetic_catchments import generate_daily_catchment

LEADS = (1, 3)
PEERS = {"gr6j_updated": "Updated GR6J", "boosting": "Boosting"}
COVERAGE_LEADS = {Step.DAILY: (1, 3, 7), Step.MONTHLY: (1, 3), Step.HOURLY: (1, 12)}


@cache
def fit_models(directory: Path, step: Step) -> list[tuple[Catchment, RiverModel]]:
    """Calibrate the default model on the training period of each catchment of a time step."""
    return [
        (catchment, seuil.fit(catchment.read_training_record(), test=None))
        for catchment in load_catchments(directory, step)
    ]


def compute_skill(catchment: Catchment, model: RiverModel, lead: int, rows: slice) -> float:
    """Compute the skill against persistence on those `rows` whose last three flows were known."""
    flow = catchment.frame.flow_mm
    hindcast = model.hindcast(catchment.read_record(), lead, "observed").forecast
    persistence = flow.shift(lead).where(flow.shift(lead).rolling(3).count() == 3)
    columns = {
        "observed": flow,
        "simulated": hindcast.reindex(flow.index),
        "reference": persistence,
    }
    return scores.skill(**pd.DataFrame(columns)[rows].dropna())


def print_skill(skills: pd.DataFrame, reference: pd.DataFrame) -> None:
    """Print `skills`, by catchment and lead, against the skills of the peers in `reference`."""
    print_table_header(
        "Lead", "Median skill", "Worst catchment", "Peer", "Error ratio", "Wins", "Worst ratio"
    )
    for lead, skill in skills.items():
        peers = [
            f"{name} | {format_error_ratios(skill, reference[column].reindex(skill.index))}"
            for peer, name in PEERS.items()
            if (column := f"{peer}_lead{lead}") in reference
        ]
        summary = f"{skill.median():.3f} | {skill.min():.3f}, {skill.idxmin()}"
        for peer in peers or ["| | |"]:
            print(f"| {lead} | {summary} | {peer} |")


def benchmark_skill(directory: Path) -> None:
    """Print the test-period skill of daily forecasts under observed weather."""
    skills = {
        catchment.name: {
            lead: compute_skill(catchment, model, lead, slice(catchment.test_start, None))
            for lead in LEADS
        }
        for catchment, model in fit_models(directory, Step.DAILY)
    }
    print_skill(pd.DataFrame(skills).T, load_reference_scores(directory))


def benchmark_updating_gain(directory: Path) -> None:
    """Print the error of forecasts one step ahead, relative to that of the simulation."""
    print_table_header("Step", "Error ratio to the simulation", "Wins", "Worst ratio")
    for step in COVERAGE_LEADS:
        forecast_nse, simulation_nse = [], []
        for catchment, model in fit_models(directory, step):
            record = catchment.read_record()
            simulated = model.simulate(record).simulated
            hindcast = model.hindcast(record, 1, "observed").forecast.reindex(simulated.index)
            forecast_nse.append(catchment.compute_test_nse(hindcast.fillna(simulated)))
            simulation_nse.append(catchment.compute_test_nse(simulated))
        if forecast_nse:
            print(f"| {step} | {format_error_ratios(forecast_nse, simulation_nse)} |", flush=True)


def compute_coverages(catchment: Catchment, model: RiverModel, lead: int, weather: str) -> list:
    """Compute the interval coverage of all test flows, and of the highest tenth of forecasts."""
    frame, start = catchment.frame, catchment.test_start
    record = seuil.read(frame[max(start - catchment.step.count_steps(3 * 365), 0) :])
    table = model.hindcast(record, lead, weather).assign(observed=frame.flow_mm)
    table = table[frame.index[start] :].dropna()
    highest = table.nlargest(len(table) // 10, "forecast")
    return [scores.coverage(**part[["observed", "lower", "upper"]]) for part in (table, highest)]


def benchmark_coverage(directory: Path) -> None:
    """Print the coverage of the 90 % prediction interval, by time step, weather and lead."""
    print_table_header(
        "Step", "Weather", "Lead", "Median coverage (range)", "In the top tenth of forecasts"
    )
    for step, leads in COVERAGE_LEADS.items():
        pairs = fit_models(directory, step)
        for weather in ("observed", "unknown") if pairs else ():
            for lead in leads:
                columns = np.array([compute_coverages(*pair, lead, weather) for pair in pairs]).T
                cells = (f"{np.median(x):.2f} ({x.min():.2f} to {x.max():.2f})" for x in columns)
                print(f"| {step} | {weather} | {lead} | {' | '.join(cells)} |", flush=True)


def benchmark_speed(directory: Path) -> None:
    """Print run times on 20 synthetic years. The first call of a model also fits its updaters."""
    record = seuil.read(generate_daily_catchment(years=20), latitude=48)
    print_table_header("Model", "Work", "First use (ms)", "Again (ms)", "First use, in simulations")
    for kind in MODEL_KINDS:
        model = seuil.fit(record, kind)
        simulation_time = measure_min_time(partial(model.simulate, record), 15)
        tasks = {
            f"Hindcast, observed weather, lead {n}": partial(model.hindcast, record, n, "observed")
            for n in LEADS
        }
        if kind == "storage":
            tasks["Hindcast, unknown weather, lead 3"] = partial(model.hindcast, record, 3)
            tasks["Forecast, 7 days, one threshold"] = partial(model.forecast, record, thresholds=5)
        for name, task in tasks.items():
            state = vars(model)
            cold_time = measure_min_time(lambda s=state, f=task: (s.pop("forecaster", 0), f()), 3)
            times = f"{1000 * cold_time:.0f} | {1000 * measure_min_time(task, 3):.0f}"
            print(f"| {kind} | {name} | {times} | {cold_time / simulation_time:.1f} |")


if __name__ == "__main__":
    run_selected_benchmarks(
        __doc__,
        skill=benchmark_skill,
        gain=benchmark_updating_gain,
        bands=benchmark_coverage,
        speed=benchmark_speed,
    )
