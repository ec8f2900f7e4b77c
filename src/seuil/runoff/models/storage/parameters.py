"""The file key and the calibration scale of each storage network parameter."""

from typing import Literal, NamedTuple

import numpy as np

from seuil.common.arrays import FloatArray
from seuil.neurons.activations import get_activation
from seuil.runoff.models.storage.kernel import StorageParameters

sigmoid = get_activation("sigmoid")


class ParameterSpec(NamedTuple):
    """How one parameter is saved and calibrated.

    Attributes
    ----------
    key : str
        Key in the model file. It must not change.
    scale : {"linear", "log", "logit"}
        Transform of the physical value that is calibrated and saved.
    is_optional : bool
        Whether some members fix the parameter at its prior mean.
    """

    key: str
    scale: Literal["linear", "log", "logit"]
    is_optional: bool = False


_SPECS = StorageParameters(
    rain_gain=ParameterSpec("rain_gain", "log"),
    precip_intensity=ParameterSpec("rain_curve", "linear", is_optional=True),
    precip_sin=ParameterSpec("rain_sin", "linear", is_optional=True),
    precip_cos=ParameterSpec("rain_cos", "linear", is_optional=True),
    precip_warmth=ParameterSpec("rain_warm", "linear", is_optional=True),
    pet_sin=ParameterSpec("pet_sin", "linear", is_optional=True),
    pet_cos=ParameterSpec("pet_cos", "linear", is_optional=True),
    band_temp_offset=ParameterSpec("band_spread", "log"),
    band_temp_skew=ParameterSpec("band_skew", "linear", is_optional=True),
    band_precip_fraction=ParameterSpec("band_fall", "logit", is_optional=True),
    snow_threshold=ParameterSpec("snow_temp", "linear"),
    snow_steepness=ParameterSpec("snow_sharp", "log"),
    snow_intensity=ParameterSpec("snow_heavy", "linear", is_optional=True),
    snow_gain=ParameterSpec("snow_gain", "log"),
    melt_threshold=ParameterSpec("melt_temp", "linear"),
    melt_rate=ParameterSpec("melt_rate", "log"),
    melt_sin=ParameterSpec("melt_sin", "linear", is_optional=True),
    melt_cos=ParameterSpec("melt_cos", "linear", is_optional=True),
    melt_radiation=ParameterSpec("melt_pet", "linear"),
    melt_rain=ParameterSpec("melt_rain", "log", is_optional=True),
    melt_inertia=ParameterSpec("melt_inertia", "logit", is_optional=True),
    melt_cover_depth=ParameterSpec("melt_cover", "log", is_optional=True),
    runoff_melt=ParameterSpec("melt_spill", "linear", is_optional=True),
    defer_melt=ParameterSpec("melt_wait", "linear", is_optional=True),
    runoff_frost=ParameterSpec("frost_spill", "linear", is_optional=True),
    outflow_frost=ParameterSpec("frost_release", "linear", is_optional=True),
    canopy_capacity=ParameterSpec("canopy", "log", is_optional=True),
    runoff_quick=ParameterSpec("flood_spill", "linear", is_optional=True),
    runoff_warmth=ParameterSpec("warm_spill", "linear", is_optional=True),
    runoff_antecedent=ParameterSpec("after_spill", "linear", is_optional=True),
    deep_capacity=ParameterSpec("deep_size", "log"),
    deep_runoff=ParameterSpec("deep_spill", "linear"),
    deep_runoff_moisture=ParameterSpec("deep_spill_wet", "linear"),
    deep_runoff_storm=ParameterSpec("deep_spill_storm", "linear"),
    deep_runoff_slow=ParameterSpec("deep_spill_ground", "linear", is_optional=True),
    deep_runoff_medium=ParameterSpec("deep_spill_recent", "linear", is_optional=True),
    deep_pet_factor=ParameterSpec("deep_pet", "log"),
    deep_evaporation=ParameterSpec("deep_dry", "linear"),
    deep_evaporation_moisture=ParameterSpec("deep_dry_wet", "linear"),
    deep_drainage=ParameterSpec("deep_drain", "linear"),
    deep_drainage_moisture=ParameterSpec("deep_drain_wet", "linear"),
    shallow_capacity=ParameterSpec("thin_size", "log"),
    shallow_runoff=ParameterSpec("thin_spill", "linear"),
    shallow_runoff_moisture=ParameterSpec("thin_spill_wet", "linear"),
    shallow_runoff_storm=ParameterSpec("thin_spill_storm", "linear"),
    shallow_runoff_slow=ParameterSpec("thin_spill_ground", "linear", is_optional=True),
    shallow_runoff_medium=ParameterSpec("thin_spill_recent", "linear", is_optional=True),
    shallow_pet_factor=ParameterSpec("thin_pet", "log"),
    shallow_evaporation=ParameterSpec("thin_dry", "linear"),
    shallow_evaporation_moisture=ParameterSpec("thin_dry_wet", "linear"),
    shallow_drainage=ParameterSpec("thin_drain", "linear"),
    shallow_drainage_moisture=ParameterSpec("thin_drain_wet", "linear"),
    deep_fraction=ParameterSpec("deep_share", "logit"),
    defer=ParameterSpec("wait", "linear"),
    defer_antecedent=ParameterSpec("wait_after", "linear", is_optional=True),
    defer_warmth=ParameterSpec("wait_warm", "linear", is_optional=True),
    defer_intensity=ParameterSpec("wait_heavy", "linear", is_optional=True),
    to_quick=ParameterSpec("to_quick", "linear"),
    to_quick_moisture=ParameterSpec("to_quick_wet", "linear"),
    to_quick_storm=ParameterSpec("to_quick_storm", "linear", is_optional=True),
    to_quick_antecedent=ParameterSpec("to_quick_after", "linear", is_optional=True),
    to_quick_level=ParameterSpec("to_quick_flood", "linear", is_optional=True),
    to_quick_melt=ParameterSpec("to_quick_melt", "linear", is_optional=True),
    direct_fraction=ParameterSpec("to_direct", "logit", is_optional=True),
    to_medium=ParameterSpec("to_medium", "linear"),
    to_slow_moisture=ParameterSpec("to_medium_wet", "linear", is_optional=True),
    drainage_slow_fraction=ParameterSpec("to_slow", "logit"),
    quick_outflow=ParameterSpec("quick_release", "linear"),
    quick_exponent=ParameterSpec("quick_curve", "linear"),
    quick_outflow_moisture=ParameterSpec("quick_wet", "linear", is_optional=True),
    quick_gain=ParameterSpec("quick_gain", "log"),
    medium_outflow=ParameterSpec("medium_release", "linear"),
    medium_exponent=ParameterSpec("medium_curve", "linear"),
    medium_curvature=ParameterSpec("medium_bend", "linear", is_optional=True),
    medium_outflow_moisture=ParameterSpec("medium_wet", "linear", is_optional=True),
    percolation_rate=ParameterSpec("medium_seep", "log", is_optional=True),
    medium_gain=ParameterSpec("medium_gain", "log"),
    slow_outflow=ParameterSpec("slow_release", "linear"),
    slow_exponent=ParameterSpec("slow_curve", "linear"),
    slow_outflow_moisture=ParameterSpec("slow_wet", "linear", is_optional=True),
    slow_gain=ParameterSpec("slow_gain", "log"),
    outflow_radiation=ParameterSpec("release_pet", "linear", is_optional=True),
    riparian_pet_fraction=ParameterSpec("bank_pet", "logit", is_optional=True),
    transmission_loss=ParameterSpec("bed_loss", "log", is_optional=True),
    area_factor=ParameterSpec("scale", "log"),
    quick_delay=ParameterSpec("quick_delay", "log"),
    slow_delay=ParameterSpec("slow_delay", "log"),
    delay_width=ParameterSpec("delay_width", "log"),
    initial_moisture=ParameterSpec("first_soil", "logit", is_optional=True),
    initial_baseflow=ParameterSpec("first_slow", "log"),
)
PARAMETER_KEYS = tuple(spec.key for spec in _SPECS)
PARAMETER_COUNT = len(_SPECS)
PARAMETER_INDEX = StorageParameters(*range(PARAMETER_COUNT))
PET_SEASON_INDICES = [PARAMETER_INDEX.pet_sin, PARAMETER_INDEX.pet_cos]
IS_OPTIONAL = np.array([spec.is_optional for spec in _SPECS])
IS_SNOW = np.array([key.startswith(("band", "snow", "melt", "frost")) for key in PARAMETER_KEYS])
_IS_LOG = np.array([spec.scale == "log" for spec in _SPECS])
_IS_LOGIT = np.array([spec.scale == "logit" for spec in _SPECS])


def convert_to_physical(parameters: FloatArray) -> FloatArray:
    """Convert parameters from their calibration scales to mm, days and °C.

    Parameters
    ----------
    parameters : ndarray of shape (PARAMETER_COUNT, member_count)
        Values on the calibration scales.

    Returns
    -------
    ndarray of shape (PARAMETER_COUNT, member_count)
        Physical values.
    """
    values = parameters.copy()
    values[_IS_LOG] = np.exp(parameters[_IS_LOG].clip(-10, 10))
    values[_IS_LOGIT] = sigmoid(parameters[_IS_LOGIT])
    return values
