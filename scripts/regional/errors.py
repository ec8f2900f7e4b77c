"""Estimate the errors of the regional model on catchments that its network was not trained on."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

import seuil
from seuil.common.arrays import FloatArray
from seuil.common.files import write_file
from seuil.runoff.calibration.options import FitOptions
from seuil.runoff.calibration.regional_prior import predict_catchment_prior
from seuil.runoff.models.protocol import ModelOptions
from seuil.runoff.simulation.regional_errors import (
    LEVELS,
    OFFSET,
    SCORES,
    build_scale_predictors,
    compute_errors,
)

WARM_UP_YEARS = 2
COMPONENT_COUNT = 3
MIN_CATCHMENT_COUNT = 5
MIN_LEVEL_SIZE = 6  # Time steps that give a catchment's mean score at one level.
USUAL_NOVELTY_PROBABILITY = 0.97
COVERAGE = 0.9
MAX_BIAS_VARIANCE = 0.9  # Fraction of the variance of the scores.


class CatchmentErrors(NamedTuple):
    """The errors of the regional model on one catchment.

    Attributes
    ----------
    errors, level_indices : ndarray of shape (step_count,)
        Result of `compute_errors`, and the nearest of `LEVELS` to each simulated flow.
    predictors : ndarray
        Result of `build_scale_predictors`.
    novelty : float
        Distance to the nearest training climate.
    """

    errors: FloatArray
    level_indices: FloatArray
    predictors: FloatArray
    novelty: float


def measure_errors(record: seuil.Record, weights_path: Path) -> CatchmentErrors:
    """Simulate a catchment from its forcing, area and latitude, and compare with its flows."""
    model = seuil.fit(record, "regional", regional_weights=weights_path).calibrated_model
    forcing = model.climatology.build_forcing(record.frame)
    simulated, observed = model.simulate_flow(forcing)[0][:, 0], model.get_observed_depth(record)
    is_scored = np.isfinite(observed) & ~model.climatology.flag_imputed_steps(record.frame)
    is_scored[: record.step.count_steps(365 * WARM_UP_YEARS)] = False
    simulated, observed, mean_flow = simulated[is_scored], observed[is_scored], model.mean_depth
    ratios = (simulated[:, None] / mean_flow + OFFSET) / (LEVELS + OFFSET)
    options = FitOptions(
        kind="regional", model_options=ModelOptions(), regional_weights=weights_path
    )
    prior = predict_catchment_prior(record.frame, model.climatology, record.area_km2, options)
    return CatchmentErrors(
        compute_errors(simulated, observed, mean_flow),
        abs(np.log(ratios)).argmin(axis=1),
        build_scale_predictors(mean_flow, forcing.precipitation.mean()),
        prior.novelty,
    )


def estimate_coefficients(catchments: list[CatchmentErrors]) -> dict[str, Any]:
    """Estimate the coefficients that `load_error_coefficients` returns for one time step."""
    X = np.array([catchment.predictors for catchment in catchments])
    sizes = [np.sqrt(np.mean(catchment.errors**2)) for catchment in catchments]
    scale_weights = np.linalg.lstsq(X, np.log(sizes))[0]
    scales = np.exp(X @ scale_weights)
    table = pd.concat(
        pd.DataFrame({"error": item.errors / scale, "level": item.level_indices, "id": index})
        for index, (item, scale) in enumerate(zip(catchments, scales, strict=True))
    )
    levels = table.groupby("level")["error"]
    quantiles = levels.quantile(ndtr(SCORES)).unstack().to_numpy()
    table["score"] = levels.transform(lambda errors: ndtri((rankdata(errors) - 0.5) / len(errors)))
    # The covariance of the catchments' mean scores is that of the errors that never average out.
    groups = table.groupby(["id", "level"])["score"]
    means = groups.mean()[groups.size() >= MIN_LEVEL_SIZE].unstack()
    correlations = means.reindex(columns=range(len(LEVELS))).corr(min_periods=MIN_CATCHMENT_COUNT)
    if correlations.isna().any(axis=None):
        raise SystemExit(
            f"Each pair of flow levels must occur in {MIN_CATCHMENT_COUNT} catchments. "
            "Select more catchments with --only, and include dry or flashy ones."
        )
    variances, vectors = np.linalg.eigh(correlations * np.outer(means.std(), means.std()))
    loadings = vectors[:, -COMPONENT_COUNT:] * np.sqrt(variances[-COMPONENT_COUNT:])
    norms = np.linalg.norm(loadings, axis=1, keepdims=True)
    loadings *= np.minimum(np.sqrt(MAX_BIAS_VARIANCE) / norms, 1)
    quantiles = quantiles * calibrate_width(table, quantiles)
    novelty = np.quantile([item.novelty for item in catchments], USUAL_NOVELTY_PROBABILITY)
    arrays = {
        "scale_weights": scale_weights,
        "max_novelty": novelty,
        "quantiles": quantiles,
        "loadings": loadings,
    }
    return {name: np.round(array, 3).tolist() for name, array in arrays.items()}


def calibrate_width(table: pd.DataFrame, quantiles: FloatArray) -> float:
    """Find the factor that puts `COVERAGE` midway between the mean and the median coverage.

    The errors of a catchment persist, so a few catchments have most of the flows that an interval
    misses. An interval with the right mean coverage is thus too wide for the typical catchment.
    """
    lower, upper = quantiles[table["level"]][:, [1, -2]].T
    required_factors = np.maximum(table["error"] / lower, table["error"] / upper)

    def compute_excess(factor: float) -> float:
        coverages = (required_factors <= factor).groupby(table["id"].to_numpy()).mean()
        return (coverages.mean() + coverages.median()) / 2 - COVERAGE

    return brentq(compute_excess, 0.3, 3, xtol=1e-3)


def read_records(directory: Path, row: pd.Series) -> dict[str, seuil.Record]:
    """Read the catchment of a row of catchments.csv, at the daily and the monthly time step."""
    path = directory / "series" / f"{row.name}.parquet"
    frame = pd.read_parquet(path) if path.exists() else pd.read_csv(path.with_suffix(".csv"))
    frame = frame.set_index(pd.DatetimeIndex(frame["date"]))[["precip_mm", "temp_c", "flow_mm"]]
    options = {"area_km2": row["area_km2"], "latitude": row["lat"]}
    return {
        step: seuil.read(frame.astype(float), step=step, **options) for step in ("daily", "monthly")
    }


def main() -> None:
    """Parse the arguments, simulate the catchments and save the coefficients."""
    parser = argparse.ArgumentParser("python -m scripts.regional.errors", description=__doc__)
    parser.add_argument("directory", type=Path, help="holds catchments.csv and series/")
    parser.add_argument("weights", type=Path, help="weights trained without the catchments")
    parser.add_argument("out", type=Path, help="the .json file to create")
    parser.add_argument(
        "--only", required=True, metavar="COLUMN=VALUE", help="the catchments omitted from training"
    )
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} must be a new file")
    catchments = pd.read_csv(arguments.directory / "catchments.csv", dtype={"id": str})
    column, _, value = arguments.only.partition("=")
    errors: dict[str, list[CatchmentErrors]] = {"daily": [], "monthly": []}
    for _, row in catchments[catchments[column].astype(str) == value].set_index("id").iterrows():
        for step, record in read_records(arguments.directory, row).items():
            errors[step].append(measure_errors(record, arguments.weights))
    coefficients = {step: estimate_coefficients(items) for step, items in errors.items()}
    write_file(arguments.out, json.dumps(coefficients) + "\n", overwrite=False)


if __name__ == "__main__":
    main()
