from dataclasses import replace

import numpy as np
import pytest

import seuil
from seuil.report.blocks import ReportFigure
from seuil.report.model_diagnostics import MAX_LISTED_EPISODES, build_diagnostics_section
from seuil.report.page import render_page
from seuil.runoff.evaluation.extrapolation import find_extrapolation_episodes
from seuil.runoff.evaluation.fit_evaluation import compute_model_diagnostics
from seuil.runoff.evaluation.impulse_response import compute_impulse_response
from seuil.runoff.evaluation.water_balance import compute_water_balance
from seuil.runoff.simulation.calibrated_model import simulate_in_chunks
from tests import synthetic_catchments


@pytest.fixture(scope="module")
def record():
    return seuil.read(synthetic_catchments.generate_daily_catchment(8, mean_temp=7))


@pytest.fixture(scope="module")
def model(record):
    return seuil.fit(record, test="2006:2007")


def build_section(model, record, lang="en"):
    diagnostics = compute_model_diagnostics(model.calibrated_model, record)
    return build_diagnostics_section(diagnostics, record, lang)


def compute_response(model, record, first_year):
    dates, flow = record.frame.index, model.simulate(record)["simulated"].to_numpy()
    calibrated = model.calibrated_model
    forcing = calibrated.climatology.build_forcing(record.frame)
    return compute_impulse_response(calibrated, forcing, dates, flow, dates.year >= first_year)


def test_each_balance_term_matches_the_traced_storages_and_fluxes(model, record):
    calibrated, mask = model.calibrated_model, record.frame.index.year > 2000
    forcing = calibrated.climatology.build_forcing(record.frame)
    trace = model.core.trace_water_balance(forcing)
    raw_flow = simulate_in_chunks(model.core, forcing)[0][:, 0]
    balance = compute_water_balance(calibrated, forcing, raw_flow, trace, mask)

    depths = trace.astype(float).assign(
        measured=record.frame["precip_mm"].to_numpy(),
        raw=raw_flow,
        simulated=model.simulate(record)["simulated"].to_numpy(),
        storage_change=trace[["snow", "soil", "routing"]].astype(float).sum(axis=1).diff(),
    )[mask]
    annual = depths.sum() / (mask.sum() / 365.25)
    expected = {
        "precipitation": annual["measured"],
        "precipitation_correction": annual["precipitation"] - annual["measured"],
        "evapotranspiration": -annual["evaporation"],
        # The product derives this term from the fluxes; the storages give an independent value.
        "storage_release": -annual["storage_change"],
        "groundwater_exchange": annual["routed_flow"] - annual["outflow"],
        "network_correction": annual["raw"] - annual["routed_flow"],
        "output_correction": annual["simulated"] - annual["raw"],
        "flow": annual["simulated"],
    }
    assert list(balance.terms) == list(expected)
    for name, depth in expected.items():
        tolerance = 0.05 if name == "storage_release" else 1e-6  # The kernel uses float32.
        assert balance.terms[name] == pytest.approx(depth, abs=tolerance), name
    net_inflow = depths["precipitation"] - depths["evaporation"] - depths["outflow"]
    np.testing.assert_allclose(depths["storage_change"], net_inflow, atol=0.01)
    gross_fraction = (depths["raw"] - depths["routed_flow"]).abs().sum() / depths["simulated"].sum()
    assert balance.correction_fraction == pytest.approx(gross_fraction)
    assert abs(expected["network_correction"]) / expected["flow"] <= gross_fraction < 0.2


def test_impulse_response_matches_the_synthetic_catchment(model, record):
    """The synthetic catchment responds after one day, and more strongly when its soil is wet."""
    response = compute_response(model, record, first_year=2001)
    assert response.wet.argmax() == 1
    assert 0 < 2 * response.dry.sum() < response.wet.sum() < 1


def test_extrapolation_episodes_have_dates_values_and_limits(model, record):
    frame = record.frame.loc[:"2005"].copy()
    assert find_extrapolation_episodes(model.calibrated_model, frame) == []
    frame.loc["2003-06-10", "precip_mm"] = 120
    frame.loc["2004-01-01":"2004-01-07", "temp_c"] = -40
    episodes = {
        (episode.kind, episode.window_steps): episode
        for episode in find_extrapolation_episodes(model.calibrated_model, frame)
    }
    storm, frost = episodes["wet", 1], episodes["cold", 7]
    assert [*frame.index[storm.start : storm.stop]] == [np.datetime64("2003-06-10")]
    assert (storm.value, storm.limit) == (120, record.frame["precip_mm"][:"2005"].max())
    assert frost.value == pytest.approx(-40)
    assert frame.index[frost.start] <= np.datetime64("2004-01-01") < frame.index[frost.stop]


def test_truncated_episode_table_keeps_each_kind(model, record):
    frame = record.frame.assign(temp_c=record.frame["temp_c"] + 9)
    frame.loc["2003-06-10", "precip_mm"] = 120
    table = build_section(model, replace(record, frame=frame)).blocks[-1]
    assert len(table.rows) <= MAX_LISTED_EPISODES
    expected = ["10 Jun 2003", "High precipitation over 1 day", "120.0 mm"]
    assert expected in [row[:3] for row in table.rows]


@pytest.mark.parametrize(
    ("lang", "expected"), [("en", "Correction networks"), ("fr", "Réseaux correcteurs")]
)
def test_storage_model_section_shows_storages_and_corrections(model, record, lang, expected):
    section = build_section(model, record, lang)
    figures = [block for block in section.blocks if isinstance(block, ReportFigure)]
    assert [len(figure.plot["data"]) for figure in figures] == [3, 2]
    assert expected in render_page("", [section], lang=lang, plotly_url="plotly.js")


@pytest.mark.parametrize("step", ["monthly", "hourly"])
def test_model_without_storages_shows_the_applicable_diagnostics(step):
    if step == "hourly":
        frame = synthetic_catchments.generate_hourly_catchment(0.7)
    else:
        daily = synthetic_catchments.generate_daily_catchment()
        frame = synthetic_catchments.aggregate_monthly(daily)
    record = seuil.read(frame.rename(columns={"flow_mm": "flow_m3s"}))
    section = build_section(seuil.fit(record, "linear"), record)
    html = render_page("", [section], plotly_url="plotly.js")
    for text in ("has no storages", "No catchment area", "Water balance", "Impulse response"):
        assert text in html
    assert "Correction networks" not in html


def test_seasonality_does_not_inflate_the_dry_response(shared_directory):
    """The driest months precede the autumn precipitation, which would flush out the impulse."""
    record = seuil.read(shared_directory / "catchments/fr_K265401001.csv", step="monthly")
    response = compute_response(seuil.fit(record, members=4), record, first_year=2000)
    assert response.dry.sum() < response.wet.sum()
