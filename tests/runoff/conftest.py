import pytest

import seuil
from tests.synthetic_catchments import (
    generate_daily_catchment,
)


@pytest.fixture(scope="session")
def frame():
    """Generate ten years of a synthetic daily catchment. Copy the table before changing it."""
    return generate_daily_catchment()


@pytest.fixture(scope="session")
def record(frame):
    return seuil.read(frame, area_km2=500, latitude=48)


@pytest.fixture(scope="session")
def model(record):
    """Fit the default model, with 2007 to 2009 as its test period."""
    return seuil.fit(record, test="2007:2009")
