import numpy as np
from scipy.stats import norm

from seuil.runoff.simulation.prediction_interval import PredictionInterval


def test_interval_recovers_known_error_quantiles():
    rng = np.random.default_rng(0)
    predicted = rng.lognormal(0, 1, 40_000)
    interval = PredictionInterval.fit(
        predicted, predicted * rng.lognormal(0, 0.3, 40_000), tail_probability=0.05
    )
    flow = np.array([0.5, 1, 4, 200])
    lower, upper = interval.compute_bounds(flow)
    np.testing.assert_allclose(upper, flow * np.exp(0.3 * norm.ppf(0.95)), rtol=0.06)
    np.testing.assert_allclose(lower, flow * np.exp(0.3 * norm.ppf(0.05)), rtol=0.06)
