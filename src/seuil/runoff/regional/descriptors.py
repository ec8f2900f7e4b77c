"""Catchment descriptors: the inputs of the regional network."""

from collections.abc import Mapping

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray
from seuil.hydrology.climatology import Climatology
from seuil.hydrology.evapotranspiration import (
    DEFAULT_RADIATION,
    compute_extraterrestrial_radiation,
    compute_oudin_pet,
)
from seuil.hydrology.forcing import Forcing
from seuil.records.step import Step

MONTHLY_NAMES = (
    "precipitation", "pet", "aridity", "precipitation_sin", "precipitation_cos",
    "precipitation_sin2", "precipitation_cos2", "monthly_variation",
)  # fmt: skip
TEMPERATURE_NAMES = ("temperature", "temperature_sin", "temperature_cos", "snow_fraction")
DAILY_NAMES = (
    "wet_fraction",
    "drizzle_fraction",
    "extreme_ratio",
    "lag1_correlation",
    "lag2_correlation",
)
DAILY_TEMPERATURE_NAMES = ("anomaly_std", "anomaly_correlation", "wet_anomaly", "wet_cooling")
ATTRIBUTE_RANGES = frozendict(
    lon=(-180, 180),
    elevation_m=(-500, 9000),
    slope_m_per_km=(0, 2000),
    forest_fraction=(0, 1),
    sand_percent=(0, 100),
    clay_percent=(0, 100),
    soil_depth_m=(0, 1000),
    carbonate_fraction=(0, 1),
    log_permeability=(-25, -5),
    glacier_fraction=(0, 1),
)
"""Valid range of each optional attribute."""
CLIMATE_NAMES = (*MONTHLY_NAMES, *TEMPERATURE_NAMES, *DAILY_NAMES, *DAILY_TEMPERATURE_NAMES)
DESCRIPTOR_NAMES = (*CLIMATE_NAMES, "area", "latitude", *ATTRIBUTE_RANGES)
OUDIN_PET_RATIO = 0.8  # Typical ratio of Oudin's PET to that of the Penman or Morton equation.
_PHASES = (np.arange(24) + 0.5) / 24


def compute_pet_factor(forcing: Forcing, climatology: Climatology) -> float:
    """Compute the factor that gives a supplied PET the mean of Oudin's formula.

    The regional network is trained with Oudin's PET, and other formulas give larger values.

    Parameters
    ----------
    forcing : Forcing
        One scenario.
    climatology : Climatology
        Variables and latitude of the catchment.

    Returns
    -------
    float
        Multiplier of `forcing.pet`; 1 if the PET was derived from temperature.
    """
    if climatology.pet_source != "given":
        return 1.0
    if not climatology.has_temperature:
        return OUDIN_PET_RATIO
    radiation: FloatArray | float = DEFAULT_RADIATION
    if climatology.latitude is not None:  # The phase of the forcing starts at the winter solstice.
        radiation = compute_extraterrestrial_radiation(
            forcing.phase - 0.03, abs(climatology.latitude)
        )
    oudin_pet = compute_oudin_pet(forcing.temperature, radiation)
    return float(np.clip(oudin_pet.mean() / np.maximum(forcing.pet.mean(), 1e-3), 0.25, 4))


def compute_descriptors(
    forcing: Forcing,
    is_measured: BoolArray,
    climatology: Climatology,
    area_km2: float | None,
    attributes: Mapping[str, float],
) -> FloatArray:
    """Describe a catchment by its climate, its area and any known attributes.

    Parameters
    ----------
    forcing : Forcing
        One scenario.
    is_measured : ndarray of bool, shape (step_count,)
        Steps whose forcing was not imputed. Only these are used.
    climatology : Climatology
        Variables, time step and latitude of the catchment.
    area_km2 : float or None
        Catchment area.
    attributes : mapping of str to float
        Values by the names of `ATTRIBUTE_RANGES`.

    Returns
    -------
    ndarray of shape (descriptor_count,)
        Values in the order of `DESCRIPTOR_NAMES`; NaN for those that the data cannot give.
    """
    pet = forcing.pet * compute_pet_factor(forcing, climatology)
    series = np.hstack([forcing.precipitation, forcing.temperature, pet, forcing.phase])[
        is_measured
    ]
    if climatology.step is Step.HOURLY:
        days = series[: len(series) // 24 * 24].reshape(-1, 24, 4)
        series = np.column_stack([days[..., :3].mean(axis=1), days[:, 12, 3]])
    values = _describe_climate(series, climatology.step is not Step.MONTHLY)
    if not climatology.has_temperature:
        values |= dict.fromkeys(TEMPERATURE_NAMES + DAILY_TEMPERATURE_NAMES, np.nan)
    values |= {name: attributes.get(name, np.nan) for name in ATTRIBUTE_RANGES}
    for name in ("elevation_m", "slope_m_per_km", "glacier_fraction"):
        values[name] = np.sqrt(np.maximum(values[name], 0))
    values["soil_depth_m"] = np.log(values["soil_depth_m"] + 0.1)
    values["area"] = np.log(area_km2 or np.nan)
    values["latitude"] = np.nan if climatology.latitude is None else climatology.latitude
    return np.array([values.get(name, np.nan) for name in DESCRIPTOR_NAMES], float)


def _build_harmonics(phase: FloatArray) -> FloatArray:
    """Return a constant and the first two annual harmonics, of shape (step_count, 5)."""
    sin, cos = np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)
    return np.column_stack([np.ones_like(sin), sin, cos, 2 * sin * cos, cos * cos - sin * sin])


def _describe_climate(series: FloatArray, is_daily: bool) -> dict[str, float]:
    """Compute climate descriptors from columns of precipitation, temperature, PET and phase."""
    precipitation, harmonics = series[:, 0], _build_harmonics(series[:, 3])
    # A regression gives annual means from incomplete years too; the ridge bounds it for those.
    ridge = np.diag([0, 1, 1, 4, 4]) * (3 if is_daily else 0.1)
    cycles = np.linalg.solve(harmonics.T @ harmonics + ridge, harmonics.T @ series[:, :3])
    precipitation_cycle, temperature_cycle, pet_cycle = (_build_harmonics(_PHASES) @ cycles).T
    precipitation_cycle = precipitation_cycle.clip(0.01)
    mean, pet = precipitation_cycle.mean(), pet_cycle.clip(0).mean() + 0.1
    months = precipitation
    if is_daily:
        months = precipitation[: len(series) // 30 * 30].reshape(-1, 30).mean(axis=1)
    snow_fraction = np.average(1 / (1 + np.exp(temperature_cycle / 3)), weights=precipitation_cycle)
    values = [
        *np.log([mean, pet, pet / mean]),
        *cycles[1:, 0] / mean,
        np.log(months.std() / mean + 0.05),
        *cycles[:3, 1],
        np.sqrt(snow_fraction),
    ]
    if is_daily:
        root, anomaly = np.sqrt(precipitation), series[:, 1] - harmonics @ cycles[:, 1]
        values += [
            np.mean(precipitation > 1),
            np.mean((precipitation > 0.05) & (precipitation <= 1)),
            np.log(np.quantile(precipitation, 0.99) / mean + 0.1),
            _compute_correlation(root[1:], root[:-1]),
            _compute_correlation(root[2:], root[:-2]),
            anomaly.std(),
            _compute_correlation(anomaly[1:], anomaly[:-1]),
            _compute_correlation(root, anomaly),
            _compute_correlation(root[1:-1], anomaly[2:] - anomaly[:-2]),
        ]
    return dict(zip(CLIMATE_NAMES, values, strict=False))


def _compute_correlation(x: FloatArray, y: FloatArray) -> float:
    """Return Pearson's correlation, or 0 if a series is constant."""
    return float((x - x.mean()) @ y / (len(x) * x.std() * y.std() + 1e-9))
