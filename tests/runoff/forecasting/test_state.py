import json

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import InputError


@pytest.mark.parametrize(
    ("step", "kind"),
    [("daily", "storage"), ("daily", "narx"), ("monthly", "storage"), ("hourly", "linear")],
)
def test_resumed_forecast_equals_full_run(get_fitted_model, tmp_path, step, kind):
    frame, model = get_fitted_model(step, kind)
    frame = frame.copy()
    frame.loc[frame.index[-2] :, "flow_mm"] = np.nan
    frame.loc[frame.index[-1], "temp_c"] = np.nan
    table = model.forecast(seuil.read(frame.iloc[:-4]), 3)
    for rows in (slice(-4, -1), slice(-1, None)):
        path = table.attrs["state"].save(tmp_path / "state.json", overwrite=True)
        table = model.forecast(seuil.read(frame.iloc[rows], step_hint=step), 3, state=path)
    full = model.forecast(seuil.read(frame), 3)
    pd.testing.assert_frame_equal(table, full, rtol=1e-5)
    assert table.attrs["notes"] == full.attrs["notes"]


def test_state_is_taken_at_issue_date(get_fitted_model):
    frame, model = get_fitted_model()
    state = model.forecast(seuil.read(frame), 1, issued=frame.index[-6]).attrs["state"]
    resumed = model.forecast(seuil.read(frame.iloc[-5:]), 2, state=state)
    pd.testing.assert_frame_equal(resumed, model.forecast(seuil.read(frame), 2), rtol=1e-5)


def test_incompatible_state_is_rejected(get_fitted_model, tmp_path):
    frame, model = get_fitted_model()
    state = model.forecast(seuil.read(frame.iloc[:-5]), 1).attrs["state"]
    with pytest.raises(InputError, match="skip"):
        model.forecast(seuil.read(frame.iloc[-4:]), state=state)
    with pytest.raises(InputError, match="start before"):
        model.forecast(seuil.read(frame.iloc[-6:]), state=state)
    new_rows = seuil.read(frame.iloc[-5:])
    with pytest.raises(InputError, match="another model"):
        get_fitted_model("daily", "narx")[1].forecast(new_rows, state=state)
    for invalid_fields in ({"stores": [1.0]}, {"observed": [1.0]}, {"date": "x"}):
        (tmp_path / "state.json").write_text(
            json.dumps(json.loads(state.to_json()) | invalid_fields)
        )
        with pytest.raises(InputError, match=r"(?i)invalid"):
            model.forecast(new_rows, state=tmp_path / "state.json")
