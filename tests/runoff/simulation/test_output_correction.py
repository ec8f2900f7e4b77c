import numpy as np
import pytest

from seuil.runoff.simulation.output_correction import OutputCorrection


def test_correction_matches_zero_fraction_and_volume():
    simulated = np.random.default_rng(0).uniform(0, 5, 1000)
    observed = (simulated - 2).clip(0) ** 2
    flow = OutputCorrection.fit(simulated, observed, np.ones(1000)).correct_flow(simulated)
    assert (flow == 0).sum() == (observed == 0).sum()
    assert flow.sum() == pytest.approx(observed.sum(), rel=0.02)
