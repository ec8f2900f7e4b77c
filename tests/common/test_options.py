from typing import Annotated, Literal

import numpy as np
import pytest

from seuil import InputError
from seuil.common.options import Constraint, IntegerRange, Options, RealRange


class ExampleOptions(Options):
    members: Annotated[int, IntegerRange(1, 256, flag="--members")] | None = None
    fraction: Annotated[float, RealRange(0, 1)] = 0.5
    order: Annotated[Literal["dmy", "mdy"], Constraint("dmy or mdy")] = "dmy"


def test_numpy_scalars_are_converted():
    options = ExampleOptions(members=np.int64(3), fraction=np.float32(0.25))
    assert (options.members, options.fraction, type(options.members)) == (3, 0.25, int)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"members": 0}, "members (--members) must be an integer from 1 to 256; got 0."),
        ({"members": True}, "members (--members) must be an integer from 1 to 256; got True."),
        ({"fraction": np.nan}, "fraction must be a number from 0 to 1; got nan."),
        ({"order": "ydm"}, "order must be dmy or mdy; got 'ydm'."),
        ({"size": 1}, "Unknown option size. The options are: members, fraction, order."),
    ],
)
def test_error_names_the_option_the_constraint_and_the_value(values, expected):
    with pytest.raises(InputError) as error:
        ExampleOptions(**values)
    assert str(error.value) == expected
