"""The skill and the robustness of every lagged model, on synthetic catchments."""

import json
from functools import cache

import numpy as np
import pytest

import seuil
from tests.synthetic_catchments import (
    aggregate_monthly,
    compute_nse,
    generate_daily_catchment,
    generate_hourly_catchment,
)

KINDS = ("linear", "mlp", "narx", "rbf", "sigma-pi")
FRAME = generate_daily_catchment(years=8)
RECORD = seuil.read(FRAME, latitude=48)
each_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def fit_model(kind):
    return seuil.fit(RECORD, kind, test="2006:2007", members=4)


def compute_test_nse(frame, kind, **options):
    record = seuil.read(frame)
    series = seuil.fit(record, kind, **options).series(record)
    test = series[series.period == "test"]
    return compute_nse(test.observed, test.simulated)


@each_kind
def test_fits_daily_flows_with_their_interval_and_volume(kind):
    series = fit_model(kind).series(RECORD)
    test, train = (series[series.period == name] for name in ("test", "train"))
    assert fit_model(kind).kind == kind
    assert compute_nse(test.observed, test.simulated) > (0.6 if kind == "linear" else 0.75)
    other = generate_daily_catchment(years=20, seed=5)  # Two years cannot measure coverage.
    interval = fit_model(kind).simulate(seuil.read(other))
    assert 0.78 < other.flow_mm.between(interval.lower, interval.upper)[365:].mean() < 0.96
    assert train.simulated.sum() == pytest.approx(train.observed.sum(), rel=0.01)


@each_kind
def test_fits_monthly_flows(kind):
    assert compute_test_nse(aggregate_monthly(generate_daily_catchment(years=30)), kind) > 0.65


@each_kind
def test_fits_hourly_flows(kind):
    frame = generate_hourly_catchment(years=2)
    record = seuil.read(frame)
    model = seuil.fit(record, kind, test=None, members=4)
    series = model.series(record).query("scored")
    assert compute_nse(series.observed, series.simulated) > 0.6


@pytest.mark.parametrize("delay", [8, 25])
def test_finds_a_long_delay(delay):
    frame = generate_daily_catchment(delay=delay)
    model = seuil.fit(seuil.read(frame), "linear")
    assert {delay - 1, delay, delay + 1} <= {
        feature.lag for feature in model.core.transformer.features
    }
    assert (
        compute_test_nse(frame, "sigma-pi")
        > compute_test_nse(generate_daily_catchment(), "sigma-pi") - 0.05
    )


def test_finds_no_delay_in_noise():
    noise = FRAME.assign(flow_mm=np.random.default_rng(0).gamma(2, 0.5, len(FRAME)))
    assert seuil.fit(seuil.read(noise), "linear").core.transformer.max_lag == 2


@each_kind
@pytest.mark.parametrize("depth", [300.0, 1800.0])
def test_an_extreme_storm_gives_a_finite_flood_that_recedes(kind, depth):
    storm_frame = FRAME.copy()
    storm_frame.loc["2003-10-10":"2003-10-12", "precip_mm"] = depth
    baseline = fit_model(kind).simulate(RECORD).simulated
    table = fit_model(kind).simulate(seuil.read(storm_frame, keep_suspect=True))
    assert np.isfinite(table).all(axis=None)
    assert (table >= 0).all(axis=None)
    assert baseline.quantile(0.99) < table.simulated["2003-10"].max() < depth
    assert table.simulated["2003-10"].sum() > depth / 3
    assert compute_nse(baseline["2006":], table.simulated["2006":]) > 0.95


@each_kind
def test_forcing_outside_the_training_range_gives_finite_flows(kind):
    for options in ({"rain_factor": 0}, {"rain_factor": 10, "warming": -20}, {"warming": 20}):
        table = fit_model(kind).simulate(RECORD, **options)
        assert np.isfinite(table).all(axis=None)
        assert (table >= 0).all(axis=None)


@each_kind
def test_runs_on_rain_alone_with_gaps_and_dry_spells(kind):
    frame = FRAME[["precip_mm", "flow_mm"]].assign(flow_mm=(FRAME.flow_mm - 0.5).clip(0))
    frame.iloc[900:930, 0] = frame.iloc[1200:1500, 1] = np.nan
    assert compute_test_nse(frame, kind, members=4) > 0.4


@each_kind
def test_the_test_period_does_not_affect_the_fit(kind):
    changed = FRAME.copy()
    changed.loc["2006":] *= 1.5
    record = seuil.read(changed, latitude=48)
    assert seuil.fit(record, kind, test="2006:2007", members=4, threads=1) == fit_model(kind)


CORRUPTIONS = {
    "no member": lambda core: core.update(weights=[]),
    "short weights": lambda core: core.update(weights=[core["weights"][0][1:]]),
    "a null weight": lambda core: core["weights"][0].__setitem__(0, None),
    "reversed reach": lambda core: core["reach"].reverse(),
    "short reach": lambda core: core["reach"].pop(),
    "no signal": lambda core: core["memory"]["taps"][0].update(signal=99),
    "extra signal": lambda core: core["memory"]["means"].append(0),
    "bypass gain above 1": lambda core: core["spill"].update(gain=2),
    "no spread": lambda core: core["scale"].update(spread=0),
    "huge layer": lambda core: core.update(hidden=[10**9]),
    "unknown activation": lambda core: core.update(activation="soft"),
    "another order": lambda core: core.update(order=9),
    "no centre": lambda core: core.update(neurons=0),
    "no feedback": lambda core: core.update(feedback=0),
}


@each_kind
def test_a_corrupt_file_is_rejected(kind, tmp_path):
    text = fit_model(kind).to_json()
    for name, corrupt_content in CORRUPTIONS.items():
        content = json.loads(text)
        corrupt_content(content["core"])
        (path := tmp_path / f"{name}.json").write_text(json.dumps(content))
        with pytest.raises(seuil.InputError, match="Invalid"):
            seuil.load(path)
