import numpy as np

from seuil.hydrology.warm_up import flag_unreliable_steps
from seuil.records import Step


def test_recovery_length_grows_with_gap_length():
    has_precipitation = np.ones(3000, bool)
    has_precipitation[:10] = has_precipitation[500] = has_precipitation[
        600:610
    ] = has_precipitation[1000:2000] = False
    expected = np.r_[:375, 500, 600:624, 1000:2365]
    np.testing.assert_array_equal(
        np.flatnonzero(flag_unreliable_steps(has_precipitation, Step.DAILY)), expected
    )
