from functools import cache

import pytest

import seuil
from tests import synthetic_catchments as catchments

FRAME_GENERATORS = {
    "daily": lambda: catchments.generate_daily_catchment(years=9),
    "monthly": lambda: catchments.aggregate_monthly(
        catchments.generate_daily_catchment(years=30)
    ).iloc[:-1],
    "hourly": lambda: catchments.generate_hourly_catchment(years=0.7),
}


@pytest.fixture(scope="session")
def get_fitted_model():
    """Provide a function that returns (frame, model), calibrated on two thirds of the frame."""

    @cache
    def fit_model(step="daily", kind="storage"):
        frame = FRAME_GENERATORS[step]()
        record = seuil.read(frame.iloc[: 2 * len(frame) // 3], area_km2=100)
        return frame, seuil.fit(record, kind, test=None)

    return fit_model
