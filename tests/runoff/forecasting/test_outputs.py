import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import scores
from seuil.report.forecast_report import describe_forecast
from seuil.report.score_tables import build_skill_section
from seuil.runoff import evaluation
from seuil.runoff.forecasting.skill import compute_skill_by_lead


@pytest.fixture
def saved_inputs(get_fitted_model, run_cli, tmp_path):
    frame, model = get_fitted_model()
    model.save(tmp_path / "model.json")
    frame.iloc[:-1].to_csv(tmp_path / "past.csv")
    frame.iloc[-1:].to_csv(tmp_path / "today.csv")
    return frame, model


def test_command_writes_table_page_and_state(saved_inputs, run_cli, tmp_path):
    frame, model = saved_inputs
    exit_code, stdout, _ = run_cli(
        "forecast", "model.json", "past.csv", "--lead", 3, "--threshold", 0.1
    )
    assert exit_code == 0
    assert "Weather: unknown" in stdout
    assert "below 0.1 mm/day" in stdout
    assert "Observed and forecast flow" in (tmp_path / "seuil-forecast/forecast.html").read_text(
        "utf-8"
    )
    resume = "forecast", "model.json", "today.csv", "--state", "seuil-forecast/state.json"
    exit_code, stdout, _ = run_cli(*resume, "--out", "next.csv", "--lang", "fr")
    assert (exit_code, stdout.split()[0]) == (0, "Prévision")
    table = pd.read_csv(tmp_path / "next.csv")
    np.testing.assert_allclose(
        table.forecast, model.forecast(seuil.read(frame)).forecast, rtol=1e-4
    )
    assert table[["weather", "issued", "unit"]].iloc[0].tolist() == [
        "unknown",
        f"{frame.index[-1]:%Y-%m-%d}",
        "mm",
    ]
    assert "already exists" in run_cli(*resume, "--out", "next.csv")[2]
    assert "input files" in run_cli(*resume, "--out", "today.csv", "--force")[2]
    assert run_cli(*resume, "--force")[0] == 0  # the state file is replaced in place
    assert "start before" in run_cli(*resume, "--force")[2]


def test_monthly_headline_names_months(get_fitted_model):
    frame, model = get_fitted_model("monthly")
    record = seuil.read(frame[:"2020-06"])
    summary = evaluation.summarize_forecast(
        model.calibrated_model, record, model.forecast(record, 2)
    )
    headline = describe_forecast(summary, "fr")[0]
    assert "émise en juin" in headline
    assert "mm/mois en août" in headline


def test_invalid_input_writes_nothing(saved_inputs, run_cli, tmp_path):
    for options in (["--lead", 0], ["--weather", "absent.csv"], ["--state", "model.json"]):
        exit_code, _, error = run_cli("forecast", "model.json", "past.csv", *options)
        assert (exit_code, error[:6]) == (2, "seuil:")
    assert not (tmp_path / "seuil-forecast").exists()


def test_skill_by_lead_matches_hindcasts(get_fitted_model):
    frame, model = get_fitted_model()
    record = seuil.read(frame.iloc[-1200:])
    skill = compute_skill_by_lead(model.forecaster, record, np.arange(1200) >= 400, [3])
    flow = record.flow
    for weather, tolerance in (("observed", 1e-6), ("unknown", 0.1)):
        predicted = model.hindcast(record, 3, weather).forecast.iloc[-800:].reindex(flow.index)
        exact = scores.persistence_skill(observed=flow, forecast=predicted, lead=3)
        assert skill.loc[3, weather] == pytest.approx(exact, abs=tolerance)


def test_skill_section_requires_test_period(get_fitted_model):
    frame, model = get_fitted_model()
    record = seuil.read(frame)
    assert (
        evaluation.evaluate_forecast_skill(model.calibrated_model, model.forecaster, record) is None
    )
    model = seuil.fit(record, "linear")
    skill = evaluation.evaluate_forecast_skill(model.calibrated_model, model.forecaster, record)
    table = build_skill_section(skill, model.step, "fr").blocks[-1]
    assert [row[0].split() for row in table.rows] == [["1", "jour"], ["3", "jours"], ["7", "jours"]]
