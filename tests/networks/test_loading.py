import json

import numpy as np
import pandas as pd
import pytest

from seuil import InputError, networks
from seuil.networks import Network, load
from seuil.neurons import RadialNeuron

TABLE = pd.DataFrame(np.random.default_rng(0).normal(3, 2, (80, 2)), columns=["débit", "y"])
Y = np.sin(TABLE["débit"].to_numpy()) + TABLE["y"].to_numpy()
LABELS = np.array(["low", "mid", "high"])[np.digitize(Y, [2, 4])]
ESTIMATORS_AND_TARGETS = [
    (networks.Perceptron(), Y > 3),
    (networks.Adaline(), LABELS),
    (networks.MLPRegressor((3, 2), direct=True), Y),
    (networks.MLPRegressor(np.int64(2), output_activation="tanh"), np.c_[Y, -Y]),
    (networks.MLPClassifier(3, random_state=np.random.RandomState(0)), LABELS),
    (networks.RBFRegressor(5, direct=True), Y),
    (networks.SigmaPiRegressor(terms=[(0, 0), (0, 1)]), Y[:, None]),
    (networks.SigmaPiClassifier(), LABELS),
    (networks.NARXRegressor(range(1), 2, 2, direct=True), Y),
]


@pytest.mark.parametrize(
    ("network", "y"), ESTIMATORS_AND_TARGETS, ids=lambda value: type(value).__name__
)
def test_converted_and_reloaded_networks_give_same_predictions(network, y, tmp_path):
    expected = network.fit(TABLE, y).predict(TABLE)
    loaded = load(network.save(tmp_path / "estimator.json"))
    assert (loaded.predict(TABLE) == expected).all()
    assert vars(loaded).keys() == vars(network).keys() - {"history_entries_"}
    outputs = load(loaded.to_network().save(tmp_path / "wired.json")).run(TABLE)
    if not hasattr(network, "classes_"):
        assert outputs.ravel() == pytest.approx(expected.ravel(), abs=1e-8)
    else:
        class_indices = outputs.argmax(axis=1) if outputs.ndim == 2 else outputs.astype(int)
        assert (network.classes_[class_indices] == expected).all()


def test_reloaded_adaline_continues_at_the_same_rate(tmp_path):
    network = networks.Adaline().fit(TABLE, LABELS)
    loaded = load(network.save(tmp_path / "adaline.json"))
    expected = network.partial_fit(TABLE[:1], LABELS[:1]).coef_
    assert loaded.partial_fit(TABLE[:1], LABELS[:1]).coef_ == pytest.approx(expected)


def test_save_requires_overwrite_for_existing_file(tmp_path):
    network = Network(["a"], {"r": (RadialNeuron([0], norm="chebyshev"), ["a"])})
    path = network.save(tmp_path / "network.json")
    with pytest.raises(InputError, match="already exists"):
        network.save(path)
    assert load(network.save(path, overwrite=True))([1]) == pytest.approx(np.exp(-1))


def test_callable_norm_cannot_be_saved(tmp_path):
    network = Network(["a"], {"r": (RadialNeuron([0], norm=lambda x, c: 1), ["a"])})
    with pytest.raises(InputError, match="holds no code"):
        network.save(tmp_path / "network.json")


@pytest.mark.parametrize(
    "invalid_entries",
    [
        {"kind": "load"},
        {"weights": [1, 2]},
        {"weights": [None] * 9},
        {"architecture": {"sizes": [10**9, 10**9]}},
        {"input_scaling": {"centre": [0, 0], "spread": [0, 1]}},
        {"architecture": {"sizes": [2, 2, 1]}},
        {"classes": ["only"]},
        {"classes": ["twice", "twice"]},
        {"classes": [None, 1]},
        {"parameters": {"tol": float("nan")}},
        {"parameters": 3},
        {"training": {"predict": 1}},
    ],
    ids=str,
)
def test_invalid_file_is_rejected(invalid_entries, tmp_path):
    path = networks.MLPClassifier(2, max_iter=1).fit(TABLE, Y > 3).save(tmp_path / "network.json")
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | invalid_entries))
    with pytest.raises(InputError, match="Invalid network file"):
        load(path)
