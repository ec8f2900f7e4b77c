"""Ungauged sites and records with few flows."""

import json

import numpy as np
import pytest

import seuil
from seuil.workflows.fit import results
from tests.synthetic_catchments import (
    aggregate_monthly,
    compute_nse,
    generate_daily_catchment,
    generate_hourly_catchment,
)

FRAME = generate_daily_catchment(years=7)
WEATHER = FRAME.drop(columns="flow_mm")


def read_record(frame, **options):
    return seuil.read(frame, **{"area_km2": 200, "latitude": 48} | options)


def keep_gaugings(count, frame=FRAME, spacing=30):
    return frame.assign(flow_mm=frame.flow_mm.iloc[-count * spacing :: spacing])


def compute_volume_ratio(model, frame):
    return model.simulate(read_record(WEATHER), "mm").simulated.sum() / frame.flow_mm.sum()


@pytest.fixture(scope="module")
def regional():
    return seuil.fit(read_record(WEATHER), "regional")


@pytest.mark.parametrize("dropped", ["temp_c", "pet_mm"])
@pytest.mark.parametrize("step", ["monthly", "daily", "hourly"])
def test_the_regional_model_simulates_a_river_from_its_weather(step, dropped, tmp_path):
    frame = generate_daily_catchment(years=7, mean_temp=14.0)
    if step != "daily":
        frame = aggregate_monthly(frame) if step == "monthly" else generate_hourly_catchment(2)
    record = read_record(frame.drop(columns=["flow_mm", dropped]))
    model = seuil.fit(record, "regional")
    assert (model.kind, model.unit, model.train) == ("regional", "m3/s", [])
    table = seuil.load(model.save(tmp_path / "model.json")).simulate(record, "mm")
    assert table.equals(model.simulate(record, "mm"))
    assert 0.5 < table.simulated["2001":].sum() / frame.flow_mm["2001":].sum() < 2
    assert table.simulated.corr(frame.flow_mm) > 0.6
    assert frame.flow_mm.between(table.lower, table.upper).mean() > 0.6
    assert np.isfinite(model.sample(record, n=2)).all(axis=None)


def test_no_flow_reaches_the_regional_model():
    frame = FRAME.copy()
    frame.loc["2003-05-05", "precip_mm"] = 400  # The flow would confirm or reject this value.
    other = frame.assign(flow_mm=frame.flow_mm.iloc[:900] * 3)
    other.loc["2003-05-06", "flow_mm"] = 200
    assert seuil.fit(read_record(frame), "regional") == seuil.fit(read_record(other), "regional")


def test_samples_match_the_interval_and_keep_a_bias(regional):
    record = read_record(WEATHER)
    table, samples = regional.simulate(record)[730:], regional.sample(record, n=300)[730:]
    is_inside = samples.ge(table.lower, axis=0) & samples.le(table.upper, axis=0)
    assert is_inside.mean(axis=None) == pytest.approx(0.9, abs=0.03)
    assert samples["2002":"2003"].mean().corr(samples["2005":].mean()) > 0.5
    mean = regional.stats(record).loc["mean"]
    assert np.isnan(mean.observed)
    assert mean.completed_upper > 1.4 * mean.completed_lower


def test_the_regional_model_fills_gaps_and_runs_scenarios(regional):
    frame = FRAME.copy()
    frame.loc["2003-03-01":"2003-03-05", "flow_mm"] = np.nan
    frame.loc["2005-01":"2005-02"] = np.nan
    record, gap = read_record(frame), slice("2003-03-01", "2003-03-05")
    filled = regional.fill(record, "mm")[gap]
    assert filled.flow.sum() == pytest.approx(FRAME.flow_mm[gap].sum(), rel=0.3)
    assert set(regional.fill(read_record(WEATHER)).flag) == {"extended"}
    drier = regional.simulate(record, rain_factor=0.8, warming=2).simulated.mean()
    assert drier < 0.8 * regional.simulate(record).simulated.mean()


def test_an_unfamiliar_climate_is_reported_first_and_widens_the_interval(monkeypatch):
    tropical = read_record(WEATHER.assign(temp_c=WEATHER.temp_c / 5 + 27), latitude=-10)
    fit_results = results(tropical, model="regional", plotly_url="plotly.js")
    assert fit_results.verdict.headline.startswith("No flow has tested this model")
    assert "temperature regime" in fit_results.verdict.context[0]
    assert fit_results.verdict.context[0] in fit_results.files["report.html"]
    widened = json.loads(fit_results.files["model.json"])["regional_errors"]["quantiles"]
    monkeypatch.setattr("seuil.runoff.calibration.regional_prior.MAX_NOVELTY_FACTOR", 1)
    plain = seuil.fit(tropical, "regional").calibrated_model.regional_errors.quantiles
    assert (widened / plain > 1.2).all()


def test_the_report_scores_the_regional_model_on_any_flows():
    fit_results = results(read_record(FRAME), model="regional", lang="fr", plotly_url="plotly.js")
    assert fit_results.verdict.headline.startswith("Aucun débit")
    assert fit_results.scores["train"] is None
    assert fit_results.scores["test"]["n"] == len(FRAME) - 365


def test_compare_ranks_the_regional_model_on_the_common_test_period():
    options = {"members": 4, "attributes": {"elevation_m": 300}}
    table = seuil.compare(read_record(FRAME), "regional,linear", **options)
    simulations = table[table.task == "simulation"]
    assert set(simulations.model) == {"regional", "linear", "seasonal-mean"}
    assert simulations.n.nunique() == 1


@pytest.mark.parametrize("count", [1, 3, 12])
def test_the_default_model_accepts_a_few_gaugings(count):
    record = read_record(keep_gaugings(count))
    model = seuil.fit(record, members=4)
    assert (model.test, model.calibrated_model.output_correction.gain) == ([], 1)
    assert compute_nse(FRAME.flow_mm, model.fill(record).flow) > 0.2
    fit_results = results(record, members=4, plotly_url="plotly.js")
    assert fit_results.verdict.headline.startswith("No flow has tested this model")
    assert model.screen_record(read_record(FRAME)).screened == ()


def test_gaugings_correct_the_volume_and_narrow_the_interval(regional):
    frame = FRAME.assign(flow_mm=0.6 * FRAME.flow_mm)
    model = seuil.fit(read_record(keep_gaugings(48, frame)), members=8)
    errors = [abs(compute_volume_ratio(item, frame) - 1) for item in (model, regional)]
    assert errors[0] < errors[1] / 2
    tables = [item.simulate(read_record(WEATHER), "mm")[365:] for item in (model, regional)]
    widths = [(table.upper - table.lower).sum() / table.simulated.sum() for table in tables]
    assert widths[0] < widths[1]
    assert frame.flow_mm[365:].between(tables[0].lower, tables[0].upper).mean() > 0.8


def test_gaugings_in_cubic_metres_need_no_area():
    frame = keep_gaugings(12)
    frame["flow_m3s"] = frame.pop("flow_mm") * 200 / 86.4
    model = seuil.fit(seuil.read(frame), members=4)
    assert model.calibrated_model.scale_km2 == pytest.approx(200, rel=0.4)


def test_a_flood_or_a_dry_gauging_is_accepted_and_a_wrong_unit_is_not():
    flood = FRAME.assign(flow_mm=FRAME.flow_mm[365:].nlargest(1))
    for frame in (flood, flood.assign(flow_mm=0 * flood.flow_mm)):
        assert 0.2 < compute_volume_ratio(seuil.fit(read_record(frame), members=4), FRAME) < 3
    with pytest.raises(seuil.InputError, match="--flow-unit"):
        seuil.fit(read_record(keep_gaugings(12).eval("flow_mm = 1000 * flow_mm")))


def test_a_donor_transfers_its_departure_from_the_prior(regional, tmp_path):
    neighbour = generate_daily_catchment(years=7, seed=5).eval("flow_mm = 0.5 * flow_mm")
    donor = seuil.fit(read_record(neighbour), test=None, members=4)
    model = seuil.fit(read_record(WEATHER), "regional", donors=[donor])
    assert compute_volume_ratio(model, FRAME) < 0.9 * compute_volume_ratio(regional, FRAME)
    path = donor.save(tmp_path / "donor.json")
    assert seuil.fit(read_record(WEATHER), "regional", donors=str(path)) == model
    with pytest.raises(seuil.InputError, match="must be storage models"):
        seuil.fit(read_record(WEATHER), "regional", donors=regional)


def test_attributes_change_the_prior_and_unknown_values_do_not(regional):
    record = read_record(WEATHER)
    assert (
        seuil.fit(record, "regional", attributes={"lon": None, "sand_percent": np.nan}) == regional
    )
    model = seuil.fit(record, "regional", attributes={"sand_percent": 90})
    assert not model.simulate(record).equals(regional.simulate(record))


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        (WEATHER, {}, "--model regional"),
        (FRAME[:365], {}, "--model regional"),
        (WEATHER[:200], {"model": "regional"}, "a year of precipitation"),
        (WEATHER.assign(precip_mm=0), {"model": "regional"}, "precipitation is zero"),
        (keep_gaugings(12), {"model": "mlp"}, "too short"),
        (FRAME, {"model": "mlp", "attributes": {"lon": 3}}, "does not accept attributes"),
        (FRAME, {"attributes": {"fold": 1}}, "Unknown attribute 'fold'"),
        (FRAME, {"attributes": {"forest_fraction": 60}}, "from 0 to 1"),
        (FRAME, {"attributes": [1]}, "must be a mapping"),
        (FRAME, {"donors": 3}, "fitted models or their paths"),
        (FRAME, {"regional_weights": __file__}, "not a weights file"),
    ],
)
def test_invalid_input_is_refused(frame, options, expected):
    with pytest.raises(seuil.InputError, match=expected):
        seuil.fit(read_record(frame), **options)


def test_forecasts_are_refused_with_an_alternative(regional):
    for method in (regional.forecast, regional.hindcast):
        with pytest.raises(seuil.InputError, match="seuil simulate"):
            method(read_record(FRAME))
