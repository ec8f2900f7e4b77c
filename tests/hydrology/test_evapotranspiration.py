import numpy as np
import pytest

from seuil.hydrology.evapotranspiration import compute_extraterrestrial_radiation, compute_oudin_pet


def test_radiation_matches_fao_example():
    # FAO-56, example 8: 32.2 MJ/m² a day at 20° S on 3 September.
    assert compute_extraterrestrial_radiation(np.array(246 / 365), -20) * 2.45 == pytest.approx(
        32.2, abs=0.05
    )
    assert compute_extraterrestrial_radiation(np.array(0.0), 80) == 0
    np.testing.assert_allclose(compute_oudin_pet(np.array([15.0, -9.0]), 10.0), [2, 0])
