"""Files written by earlier releases must still load. Never regenerate them; add new ones."""

import json
from pathlib import Path

import numpy as np
import pytest

from seuil import InputError
from seuil.networks import Network, load

RELEASED_DIRECTORY = Path(__file__).with_name("released")
RECORDED = json.loads((RELEASED_DIRECTORY / "outputs.json").read_text("utf-8"))


@pytest.mark.parametrize("name", RECORDED["outputs"])
def test_released_file_gives_recorded_outputs(name):
    network = load(RELEASED_DIRECTORY / f"{name}.json")
    compute_outputs = network.run if isinstance(network, Network) else network.predict
    outputs = compute_outputs(np.array(RECORDED["inputs"]))
    assert outputs.ravel().tolist() == pytest.approx(RECORDED["outputs"][name])


@pytest.mark.parametrize("name", RECORDED["outputs"])
def test_released_file_keeps_its_content_in_the_current_format(name, tmp_path):
    path = RELEASED_DIRECTORY / f"{name}.json"
    new_path = load(path).save(tmp_path / path.name)
    released, saved = (json.loads(file.read_text("utf-8")) for file in (path, new_path))
    del released["version"]
    for key, value in released.items():
        assert saved[key] == (saved[key] | value if isinstance(value, dict) else value)
    assert load(new_path).save(tmp_path / "again.json").read_bytes() == new_path.read_bytes()


def test_version_1_rbf_keeps_its_euclidean_norm_when_it_is_fitted_again():
    assert load(RELEASED_DIRECTORY / "rbf-1.json").norm == "euclidean"


@pytest.mark.parametrize("name", ["mlp-regressor-1", "narx-1"])
def test_version_1_file_has_no_standard_deviation(name):
    with pytest.raises(InputError, match="Fit it again"):
        load(RELEASED_DIRECTORY / f"{name}.json").predict(RECORDED["inputs"], return_std=True)


@pytest.mark.parametrize("name", ["ensemble-2", "rbf-2", "narx-2"])
def test_version_2_file_gives_recorded_outputs_and_standard_deviations(name):
    expected = json.loads((RELEASED_DIRECTORY / "outputs-2.json").read_text("utf-8"))[name]
    actual = load(RELEASED_DIRECTORY / f"{name}.json").predict(RECORDED["inputs"], return_std=True)
    assert np.array(actual) == pytest.approx(np.array(expected))
