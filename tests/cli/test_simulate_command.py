from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seuil
from tests import synthetic_catchments as synthetic

FLOW_COLUMNS = ["simulated", "lower", "upper"]


@pytest.fixture(scope="module")
def fitted_model():
    return seuil.fit(seuil.read(synthetic.generate_daily_catchment(4), area_km2=86.4), members=2)


@pytest.fixture
def model(fitted_model, tmp_path):
    fitted_model.save(tmp_path / "model.json")
    weather = synthetic.generate_forcing(2, seed=5, start="2021-01-01")
    weather.loc["2022-05-01":"2022-05-02", "precip_mm"] = np.nan
    weather.to_csv(tmp_path / "weather.csv")
    weather.drop(columns="temp_c").to_csv(tmp_path / "no-temp.csv")
    synthetic.aggregate_monthly(weather).to_csv(tmp_path / "monthly.csv")
    return fitted_model


def test_the_file_holds_what_python_gives(run_cli, model):
    code, output, _ = run_cli("simulate", "model.json", "weather.csv", "--out", "flow.csv")
    table = pd.read_csv("flow.csv", index_col="date")
    assert code == 0
    assert "730 days (2021–2022), in mm/day" in output
    assert list(table) == [*FLOW_COLUMNS, "warm_up", "bridged", "unseen", "unit"]
    np.testing.assert_allclose(
        table[FLOW_COLUMNS], model.simulate(seuil.read("weather.csv")), rtol=1e-6
    )
    assert table.index[table["bridged"]].tolist() == ["2022-05-01", "2022-05-02"]
    assert table["warm_up"].sum() == 365


def test_unit_and_what_if(run_cli, model):
    options = ("--unit", "l/s", "--rain-factor", 0.8, "--warming", 2, "--lang", "fr")
    _, output, _ = run_cli("simulate", "model.json", "weather.csv", "--out", "flow.csv", *options)
    table = pd.read_csv("flow.csv")
    depths = model.simulate(seuil.read("weather.csv"), rain_factor=0.8, warming=2)
    np.testing.assert_allclose(table[FLOW_COLUMNS], 1000 * depths, rtol=1e-6)
    assert set(table["unit"]) == {"L/s"}
    assert "multipliées par 0,8" in output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("model.json weather.csv --out monthly.csv", "already exists"),
        ("model.json weather.csv --out ./weather.csv --force", "input file"),
        ("model.json weather.csv --out model.json --force", "input file"),
        ("weather.csv weather.csv --out new.csv", "seuil river model file"),
        ("model.json monthly.csv --out new.csv", "model is daily"),
        ("model.json no-temp.csv --out new.csv", "temp"),
        ("model.json weather.csv --out new.csv --unit gallons", "flow unit must be one of"),
        ("model.json weather.csv --out new.csv --rain-factor nan", "--rain-factor"),
        ("model.json weather.csv --out new.csv --lang de", "en or fr"),
    ],
)
def test_invalid_input_changes_nothing(run_cli, model, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, _, errors = run_cli("simulate", *arguments.split())
    assert code == 2
    assert cause in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
