"""The options of the lagged models, and their textbook forms."""

import json

import numpy as np
import pytest

import seuil
from seuil import scores
from seuil.runoff.models.lagged.feature_selection import Signal
from tests.synthetic_catchments import (
    aggregate_monthly,
    compute_nse,
    generate_daily_catchment,
    generate_hourly_catchment,
)

FRAME = generate_daily_catchment(years=6)
RECORD = seuil.read(FRAME)


def list_features(**options):
    actual = seuil.fit(RECORD, "linear", **options).core.transformer.features
    return [(Signal(feature.signal).name, feature.lag, feature.span) for feature in actual]


def test_the_textbook_network_matches_its_formula(run_cli, tmp_path):
    FRAME.to_csv(tmp_path / "river.csv")
    flags = "--inputs rain,temp --lags 2 --averages none --hidden 4 --activation sigmoid"
    assert run_cli("fit", "river.csv", "--model", "mlp", *flags.split(), "--members", 1)[0] == 0
    saved = json.loads((tmp_path / "seuil-run/model.json").read_text())
    core, scale = saved["core"], saved["core"]["scale"]
    (weights,) = np.array(core["weights"])
    assert len(weights) == 4 * (6 + 1) + (4 + 1)

    x = np.column_stack([FRAME[v].shift(lag) for v in ("precip_mm", "temp_c") for lag in range(3)])
    x = (x[2:] - core["memory"]["centres"]) / core["memory"]["scales"]
    hidden, output_layer = weights[:28].reshape(4, 7), weights[28:]
    y = 1 / (1 + np.exp(-(x @ hidden[:, :6].T + hidden[:, 6]))) @ output_layer[:4] + output_layer[4]
    flow = saved["outlet"]["gain"] * scale["mean"] * (scale["centre"] + scale["spread"] * y - 0.01)

    simulated = seuil.load(tmp_path / "seuil-run/model.json").simulate(RECORD).simulated
    assert simulated.to_numpy()[2:] == pytest.approx(np.maximum(flow, 0), abs=1e-10)
    assert compute_nse(FRAME.flow_mm, simulated) > 0.25


def test_the_textbook_linear_model_finds_a_unit_hydrograph():
    ordinates = [0.05, 0.25, 0.15, 0.05]
    flow = 0.3 + np.convolve(FRAME.precip_mm, ordinates)[: len(FRAME)]
    record = seuil.read(FRAME.assign(flow_mm=flow))
    core = seuil.fit(record, "linear", inputs="rain", lags=5, averages=()).core
    actual = core.weights[0, :-1] / core.transformer.scales * core.scaler.std * core.scaler.mean
    assert actual == pytest.approx([*ordinates, 0, 0], abs=0.003)


def test_lags_averages_and_inputs_are_those_given():
    rain = [("PRECIPITATION", 0, 1), ("PRECIPITATION", 1, 1), ("PRECIPITATION", 0, 30)]
    assert list_features(inputs=["Rain"], lags=1, averages=[30]) == rain
    assert list_features(inputs="temp_c, season", lags=[7, 3], averages=()) == [
        ("TEMPERATURE", 3, 1),
        ("TEMPERATURE", 7, 1),
        ("SIN", 0, 1),
        ("COS", 0, 1),
    ]


def test_averages_are_in_days_at_any_step():
    record = seuil.read(generate_hourly_catchment())
    model = seuil.fit(record, "linear", inputs=["rain"], lags=0, averages=np.array([0.5, 10]))
    assert [feature.span for feature in model.core.transformer.features] == pytest.approx(
        [1, 12, 240]
    )


def test_snow_is_an_input_only_where_it_falls():
    def has_snow_feature(mean_temp):
        record = seuil.read(generate_daily_catchment(years=5, mean_temp=mean_temp))
        return any(
            t.signal == Signal.SNOWFALL
            for t in seuil.fit(record, "linear").core.transformer.features
        )

    assert has_snow_feature(3.0)
    assert not has_snow_feature(20.0)


@pytest.mark.parametrize("kind", ["mlp", "narx"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_architecture_is_the_requested_one(kind, activation):
    model = seuil.fit(RECORD, kind, hidden=(3, 2), activation=activation, members=5)
    assert model.core.network.sizes[1:] == (3, 2, 1)
    assert model.core.network.activation == activation
    assert len(model.core.weights) == 5
    assert compute_nse(FRAME.flow_mm, model.simulate(RECORD).simulated) > 0.6


def test_an_rbf_may_have_more_neurons_than_rows():
    record = seuil.read(aggregate_monthly(FRAME))
    model = seuil.fit(record, "rbf", hidden=80, members=2)
    assert model.core.network.neuron_count == 80
    assert compute_nse(record.flow, model.simulate(record).simulated) > 0.5


@pytest.mark.parametrize(
    ("kind", "averages"), [("linear", None), ("mlp", None), ("narx", None), ("linear", ())]
)
def test_the_low_flow_objective_fits_low_flows_best(kind, averages):
    def compute_low_flow_rmse(objective):
        options = {"objective": objective, "averages": averages, "lags": 8, "members": 4}
        series = seuil.fit(RECORD, kind, test=None, **options).series(RECORD).query("scored")
        low = series.nsmallest(len(series) // 2, "observed")
        return scores.rmse(observed=low.observed, simulated=low.simulated)

    assert compute_low_flow_rmse("low-flows") < compute_low_flow_rmse("floods")


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("linear", {"hidden": 3}, "does not accept hidden"),
        ("sigma-pi", {"activation": "tanh"}, "does not accept activation"),
        ("rbf", {"activation": "tanh"}, "Gaussian"),
        ("rbf", {"hidden": (3, 3)}, "one hidden layer"),
        ("mlp", {"hidden": 0}, "from 1 to 500"),
        ("mlp", {"hidden": 2.5}, "an integer"),
        ("mlp", {"hidden": ()}, "1 to 4 hidden layer sizes"),
        ("narx", {"hidden": 400}, "the limit is 3,000"),
        ("sigma-pi", {"lags": 60}, "the limit is 3,000"),
        ("rbf", {"lags": 60, "hidden": 500}, "the limit is 30,000"),
        ("mlp", {"activation": "heaviside"}, "gradient"),
        ("mlp", {"activation": "soft"}, "tanh"),
        ("mlp", {"lags": -1}, "from 0 to 2,000"),
        ("mlp", {"lags": range(10**12)}, "from 0 to 2,000"),
        ("mlp", {"lags": []}, "empty"),
        ("linear", {"lags": 1000}, "the limit for this record is 500"),
        ("mlp", {"averages": [0.5]}, "longer than the time step"),
        ("mlp", {"averages": [np.nan]}, "in days"),
        ("mlp", {"averages": [10**5]}, "3,650"),
        ("mlp", {"inputs": ["wind"]}, "one or more of.*'wind'"),
        ("mlp", {"inputs": ["rain", "flow"]}, "never reads it"),
        ("mlp", {"inputs": []}, "one or more"),
    ],
)
def test_an_invalid_option_is_rejected_with_its_cause(kind, options, cause):
    with pytest.raises(seuil.InputError, match=cause):
        seuil.fit(RECORD, kind, **options)


@pytest.mark.parametrize("name", ["temp", "snow", "pet"])
def test_an_input_that_the_record_lacks_is_rejected(name):
    with pytest.raises(seuil.InputError, match=f"input {name} needs"):
        seuil.fit(seuil.read(FRAME[["precip_mm", "flow_mm"]]), "mlp", inputs=["rain", name])
