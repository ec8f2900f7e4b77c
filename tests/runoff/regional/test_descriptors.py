import numpy as np
import pytest

from seuil.hydrology.climatology import Climatology
from seuil.records import Step
from seuil.runoff.regional.descriptors import (
    DAILY_NAMES,
    DESCRIPTOR_NAMES,
    MONTHLY_NAMES,
    TEMPERATURE_NAMES,
    compute_descriptors,
    compute_pet_factor,
)
from tests.synthetic_catchments import aggregate_monthly, generate_forcing

FRAME = generate_forcing(years=20).iloc[:7305].drop(columns="pet_mm")


def describe_frame(frame, step=Step.DAILY, latitude=45.0, **attributes):
    climatology = Climatology.fit(frame, step, latitude)
    forcing, is_measured = climatology.build_forcing(frame), frame.precip_mm.notna().to_numpy()
    values = compute_descriptors(forcing, is_measured, climatology, 100.0, attributes)
    return dict(zip(DESCRIPTOR_NAMES, values, strict=True))


def test_descriptors_recover_the_generating_climate():
    values = describe_frame(FRAME, sand_percent=30)
    assert np.exp(values["precipitation"]) == pytest.approx(FRAME.precip_mm.mean(), rel=0.01)
    assert values["temperature"] == pytest.approx(11, abs=0.3)
    assert np.hypot(values["temperature_sin"], values["temperature_cos"]) == pytest.approx(
        8, abs=0.4
    )
    assert values["anomaly_std"] == pytest.approx(3, abs=0.1)
    assert values["wet_fraction"] == (FRAME.precip_mm > 1).mean()
    assert values["sand_percent"] == 30
    assert np.isnan(values["clay_percent"])


def test_time_steps_give_the_same_climate():
    daily = describe_frame(FRAME)
    monthly = describe_frame(aggregate_monthly(FRAME), Step.MONTHLY)
    hours = FRAME.assign(precip_mm=FRAME.precip_mm / 24).resample("h").ffill()
    hourly = describe_frame(hours, Step.HOURLY)
    for name in MONTHLY_NAMES + TEMPERATURE_NAMES:
        assert monthly[name] == pytest.approx(daily[name], abs=0.15), name
        assert hourly[name] == pytest.approx(daily[name], abs=0.02), name
    assert np.isnan([monthly[name] for name in DAILY_NAMES]).all()


def test_hemispheres_give_the_same_seasons():
    northern, southern = describe_frame(FRAME), describe_frame(FRAME.shift(183, "D"), latitude=-45)
    for name in ("temperature_sin", "temperature_cos", "pet"):
        assert southern[name] == pytest.approx(northern[name], abs=0.15)


@pytest.mark.parametrize("latitude", [45.0, None])
def test_supplied_pet_is_scaled_to_oudin(latitude):
    oudin = Climatology.fit(FRAME, Step.DAILY, latitude).build_forcing(FRAME).pet[:, 0]
    frame = FRAME.assign(pet_mm=1.6 * oudin)
    climatology = Climatology.fit(frame, Step.DAILY, latitude)
    assert compute_pet_factor(climatology.build_forcing(frame), climatology) == pytest.approx(
        1 / 1.6, rel=1e-3
    )
