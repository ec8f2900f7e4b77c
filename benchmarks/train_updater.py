"""Train the network that computes the first guess of every forecast, or cross-validate it.

    python benchmarks/train_updater.py DIRECTORY            rewrite pretrained_updater.json
    python benchmarks/train_updater.py DIRECTORY --check    score each catchment without its data

Only the training periods of the CC BY catchments are used. They hold few badly simulated floods,
so `generate_variants` derives more difficult records from them.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from catchments import Catchment, load_catchments, load_reference_scores
from forecasting import LEADS, compute_skill, print_skill

import seuil
from seuil.networks.architectures.mlp import MLP
from seuil.records import Step
from seuil.runoff.forecasting import pretrained_updater
from seuil.runoff.forecasting.predictors import ForecastCases, NormalizedSeries
from seuil.runoff.forecasting.pretrained_updater import (
    MAX_LOG_GAIN,
    RULE_COUNT,
    apply_updating_rules,
    build_network_inputs,
    compute_flow_signatures,
    mix_rules,
)
from seuil.training import limit_blas_threads

# Weights in the loss: by model kind, by lead, and by (days a step, delay of precipitation in days).
KIND_WEIGHTS = {"storage": 0.7, "mlp": 0.2, "linear": 0.1}
LEAD_WEIGHTS = {
    Step.DAILY: {1: 3.0, 2: 1.0, 3: 1.5, 5: 0.5, 7: 0.5, 12: 0.3, 24: 0.3, 48: 0.3},
    Step.MONTHLY: {1: 0.3, 2: 0.15, 3: 0.1, 5: 0.1, 7: 0.1},
}
COARSE_WEIGHTS = {(2, 0): 0.3, (3, 0): 0.3, (4, 0): 0.2, (2, 1): 0.3, (3, 1): 0.3, (4, 1): 0.2}
SHORT_RECORD_WEIGHT, NOISY_RECORD_WEIGHT = 0.3, 0.1
REFERENCE_ROW_COUNT = 8000  # rows kept for a weight of 1, if every flow is a flood
HIDDEN_SIZES = (32, 16)
ITERATION_COUNT, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 12_000, 1024, 0.01, 0.4
# Noise on the measured flow signatures keeps the network from memorising each catchment.
SIGNATURE_COUNT, SIGNATURE_NOISE_STD = 8, 0.4
POWER, OFFSET, HUBER_SCALE = 0.75, 0.01, 3.0
GROUP_COUNT = 6  # of catchments, each held out in turn by --check


def fit_model(catchment: Catchment, rows: slice, kind: str = "storage") -> seuil.RiverModel:
    """Calibrate a model on some rows of a catchment, without a test period."""
    record = seuil.read(catchment.frame[rows], latitude=catchment.latitude)
    return seuil.fit(record, kind, test=None)


def generate_variants(
    catchment: Catchment, generator: np.random.Generator
) -> Iterator[tuple[NormalizedSeries, np.ndarray, dict]]:
    """Yield variants of the training period, each with its signatures and its weights by lead."""
    step, row_count = catchment.step, catchment.test_start

    def scale_weights(factor: float) -> dict:
        """Multiply the weight of each lead by `factor`."""
        return {lead: factor * weight for lead, weight in LEAD_WEIGHTS[step].items()}

    banks = {k: fit_model(catchment, slice(row_count), k).forecaster.updaters for k in KIND_WEIGHTS}
    for kind, bank in banks.items():
        yield bank.training.series, bank.signatures, scale_weights(KIND_WEIGHTS[kind])
    if step is not Step.DAILY:
        return
    # A model calibrated on a short record must extrapolate to larger floods.
    frame, length = catchment.frame[:row_count], 2 * row_count // 5
    for start in (0, row_count - length):
        bank = fit_model(catchment, slice(start, start + length)).forecaster.updaters
        flow = frame.flow_mm.copy()
        flow.iloc[:365] = flow.iloc[start + 365 : start + length] = np.nan
        simulation = bank.simulate_record(frame, flow.to_numpy(), np.empty((len(frame), 0)))
        yield simulation.series, bank.signatures, scale_weights(SHORT_RECORD_WEIGHT)
    training = banks["storage"].training
    series, forcing, means = training.series, training.forcing, training.means
    for is_mistimed in (True, True, False, False):
        depth = perturb_precipitation(forcing.precipitation[:, 0], is_mistimed, generator)
        flow = training.model.simulate_flow(forcing._replace(precipitation=depth[:, None]))[0][:, 0]
        noisy = replace(
            series, simulated=flow / means.flow, precipitation=depth / means.precipitation
        )
        yield noisy, compute_flow_signatures(noisy, step), scale_weights(NOISY_RECORD_WEIGHT)
    # At a step of a few days, every catchment responds within one step.
    for (days, delay), weight in COARSE_WEIGHTS.items():
        delays = {"simulated": delay, "observed": 0, "precipitation": delay, "temperature": 0}
        averages = {
            name: np.convolve(np.roll(getattr(series, name), shift), np.ones(days) / days, "valid")
            for name, shift in delays.items()
        }
        lead_weights = {1: 3 * weight / days, 2: weight / days, 3: weight / days}
        for start in range(days):
            coarse = replace(series, **{name: x[start::days] for name, x in averages.items()})
            yield coarse, compute_flow_signatures(coarse, step), lead_weights


def perturb_precipitation(depth: np.ndarray, is_mistimed: bool, generator) -> np.ndarray:
    """Imitate a poor rain gauge: move depths to adjacent days, or rescale whole storms."""
    if not is_mistimed:
        return depth * generator.lognormal(-0.18, 0.6, len(depth)).repeat(3)[: len(depth)]
    depth = depth * generator.lognormal(-0.08, 0.4, len(depth))
    late = depth * generator.beta(0.3, 1.5, len(depth))
    early = (depth - late) * generator.beta(0.3, 1.5, len(depth))
    return depth - late - early + np.roll(late, 1) + np.roll(early, -1)


def build_examples(catchment: Catchment) -> np.ndarray:
    """Build rows of inputs, rule flows, observed flow, error scale, weight and sampling rate."""
    generator, tables = np.random.default_rng(list(catchment.name.encode())), []
    for series, signatures, lead_weights in generate_variants(catchment, generator):
        for lead, weight in lead_weights.items():
            rows = np.flatnonzero(np.isfinite(series.observed[:-lead] + series.observed[lead:]))
            leads, target = np.full(len(rows), lead), series.observed[rows + lead]
            valid = series.get_valid_predictors(rows + lead)
            cases = ForecastCases(series, rows, leads, 0 * leads, valid)
            flows = apply_updating_rules(cases.get_issue_predictors(), valid, leads)[..., 0]
            errors = (flows[:4] + OFFSET) ** POWER - (target + OFFSET) ** POWER
            scale = np.full(len(target), np.sqrt(np.mean(errors**2, axis=1).min()))
            # Importance sampling: high flows hold most of the error.
            importance = (flows[:2].max(axis=0) / 3).clip(0.1, 10)
            rate = REFERENCE_ROW_COUNT * weight * importance / len(rows)
            mask = generator.random(len(rows)) < rate
            cases = cases.select_cases(mask)
            issue, valid = cases.get_issue_predictors(), cases.valid_predictors
            inputs = build_network_inputs(issue, valid, cases.leads, signatures)[..., 0]
            labels = np.vstack([flows, target, scale, 1 / importance, rate.clip(1)])
            tables.append(np.vstack([inputs, labels[:, mask]]).T)
    return np.ascontiguousarray(np.vstack(tables), "f4")


@limit_blas_threads()
def train_network(table: np.ndarray) -> tuple[MLP, np.ndarray]:
    """Minimise a pseudo-Huber loss with Adam; there are too many rows for second-order steps."""
    input_count, generator = table.shape[1] - RULE_COUNT - 4, np.random.default_rng(0)
    network = MLP((input_count - 1, *HIDDEN_SIZES, RULE_COUNT + 1))
    weights = network.initialize_weights(generator)
    mean, square = np.zeros((2, network.weight_count))
    rates = table[:, -1].astype(float)
    counts = generator.multinomial(ITERATION_COUNT * BATCH_SIZE, rates / rates.sum())
    batches = generator.permutation(np.arange(len(table)).repeat(counts)).reshape(-1, BATCH_SIZE)
    for i, rows in enumerate(batches, 1):
        batch = table[rows].T.copy()
        flows, (target, scale, weight, _) = batch[input_count:-4], batch[-4:]
        noise = generator.standard_normal((SIGNATURE_COUNT, BATCH_SIZE), "f4")
        batch[:SIGNATURE_COUNT] += SIGNATURE_NOISE_STD * noise
        forward_pass = network.run_forward_pass(weights.astype("f4"), batch[:input_count])
        flow, rule_weights = mix_rules(forward_pass.potentials, flows)
        error = ((flow + OFFSET) ** POWER - (target + OFFSET) ** POWER) / scale
        loss_slope = weight * error / np.sqrt(1 + (error / HUBER_SCALE) ** 2) / scale
        loss_slope *= (flow + OFFSET) ** (POWER - 1)
        gain_slope = flow * MAX_LOG_GAIN * (1 - np.tanh(forward_pass.potentials[-1]) ** 2)
        slopes = np.vstack([rule_weights * (flows - flow / rule_weights.sum(axis=0)), gain_slope])
        gradient = network.compute_gradient(forward_pass, loss_slope * slopes) / BATCH_SIZE
        mean += 0.1 * (gradient - mean)
        square += 0.005 * (gradient**2 - square)
        rate = LEARNING_RATE * min(10 * i / ITERATION_COUNT, 1)
        rate *= np.cos(np.pi / 2 * i / ITERATION_COUNT) ** 2
        weights -= rate * (mean / np.sqrt(square / (1 - 0.995**i) + 1e-16) + WEIGHT_DECAY * weights)
    return network, weights


def cross_validate_network(directory: Path, tables: list[tuple[str, np.ndarray]]) -> None:
    """Print held-out skill on the test years, then on the first years after a fit on the last."""
    catchments = load_catchments(directory, Step.DAILY)
    forward_skills, backward_skills = defaultdict(dict), defaultdict(dict)
    for group in range(GROUP_COUNT):
        held_out = {catchment.name: catchment for catchment in catchments[group::GROUP_COUNT]}
        network = train_network(np.vstack([rows for name, rows in tables if name not in held_out]))
        with mock.patch.object(pretrained_updater, "load_network", return_value=network):
            for name, catchment in held_out.items():
                count = catchment.test_start
                for skills, training_rows, test_rows in (
                    (forward_skills, slice(count), slice(count, None)),
                    (backward_skills, slice(-count, None), slice(-count)),
                ):
                    model = fit_model(catchment, training_rows)
                    for lead in LEADS:
                        skills[lead][name] = compute_skill(catchment, model, lead, test_rows)
    print_skill(pd.DataFrame(forward_skills), load_reference_scores(directory))
    print_skill(pd.DataFrame(backward_skills), reference=pd.DataFrame())


def main() -> None:
    """Run the script with the command-line arguments."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    catchments = [x for step in LEAD_WEIGHTS for x in load_catchments(options.directory, step)]
    sources = [catchment for catchment in catchments if catchment.licence.startswith("CC BY")]
    tables = [(catchment.name, build_examples(catchment)) for catchment in sources]
    if options.check:
        cross_validate_network(options.directory, tables)
        return
    network, weights = train_network(np.vstack([table for _, table in tables]))
    content = {
        "learnt_from": sorted({f"{source.credit} ({source.licence})" for source in sources}),
        "sizes": network.sizes,
        "weights": weights.round(4).tolist(),
    }
    Path(pretrained_updater.__file__).with_suffix(".json").write_text(json.dumps(content) + "\n")


if __name__ == "__main__":
    main()
