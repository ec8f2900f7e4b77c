import numpy as np
import pandas as pd

import seuil
from seuil.readers.upstream import read_upstream
from seuil.records import Step


def test_every_gauge_source_type_is_read(tmp_path):
    flow = pd.Series([1.0, 2.0, 3.0], pd.date_range("2020-01-01", periods=3, name="date"))
    (1000 * flow).rename("Q (L/s)").to_csv(tmp_path / "Vesoul.csv")
    sources = [
        tmp_path / "Vesoul.csv",
        pd.DataFrame({"a": flow, "b": flow}),
        seuil.read(flow.rename("flow_mm")),
    ]
    table = read_upstream(sources, Step.DAILY)
    assert list(table) == [
        "Vesoul (m3/s)",
        "a (unit not stated)",
        "b (unit not stated)",
        "upstream (mm)",
    ]
    np.testing.assert_allclose(table, np.tile(flow, (4, 1)).T)
