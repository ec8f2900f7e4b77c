import sys

import numpy as np
import pandas as pd
import pytest

from scripts.regional import __main__ as command
from scripts.regional.covariance import estimate_covariance
from scripts.regional.members import INITIAL_MEAN, INITIAL_STD
from scripts.regional.sample import read_sample
from scripts.regional.simulator import BatchSimulator
from seuil import InputError
from seuil.records import Step
from seuil.runoff.models.storage.ensemble import StorageEnsemble
from seuil.runoff.regional.network import load_regional_network
from tests.synthetic_catchments import compute_nse, generate_daily_catchment


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample")
    (path / "series").mkdir()
    for index in range(7):
        frame = generate_daily_catchment(5, seed=2 * index, mean_temp=5.0 + index)
        frame.to_csv(path / "series" / f"c{index}.csv")
    table = pd.DataFrame({"lat": 45.0, "area_km2": 100.0, "fold": range(7)})
    table.rename("c{}".format).rename_axis("id").to_csv(path / "catchments.csv")
    return path


@pytest.fixture(scope="module")
def sample(directory):
    return read_sample(
        directory, pd.read_csv(directory / "catchments.csv", index_col="id"), slice(0)
    )


def test_backpropagation_matches_finite_differences(sample):
    generator, simulator = np.random.default_rng(0), BatchSimulator(500)
    simulator.load_windows(sample.table, np.arange(64) * 20)
    parameters = generator.normal(INITIAL_MEAN, 0.3 * INITIAL_STD, (64, len(INITIAL_STD))).T
    direction = generator.normal(0, 1e-3, parameters.shape)
    errors = [
        simulator.simulate_flow(parameters + k * direction) - simulator.observed for k in (1, -1, 0)
    ]
    above, below, _ = ((error.astype(float) ** 2).sum(axis=0) for error in errors)
    actual = (simulator.compute_gradient(2 * errors[2]) * direction).sum(axis=0)
    expected = (above - below) / 2
    np.testing.assert_allclose(actual, expected, atol=0.01 * expected.std())


def test_trained_network_simulates_an_omitted_catchment(directory, sample, tmp_path, monkeypatch):
    arguments = f"{directory} {tmp_path / 'w.npz'} --omit fold=3 --members 2 --steps 80"
    monkeypatch.setattr(sys, "argv", ["regional", *arguments.split()])
    command.main()
    network, rows = load_regional_network(tmp_path / "w.npz"), sample.get_rows(3)
    assert len(network.climates) == 6
    members = [INITIAL_MEAN, *network.predict_parameters(sample.descriptors[3, :1])[:, 0]]
    ensemble = StorageEnsemble(np.transpose(members), Step.DAILY, True, 14)
    table = np.ascontiguousarray(rows[None, :, :-1, None])
    flows = ensemble.simulate_scenario(table, ensemble.create_initial_state())[0][365:, :3]
    untrained, *trained = (compute_nse(pd.Series(rows[365:, -1]), flow) for flow in flows.T)
    assert min(trained) > max(untrained + 0.05, 0.8)
    with pytest.raises(SystemExit):  # The file exists now.
        command.main()


def test_omitted_dates_have_no_flow(directory):
    catchments = pd.read_csv(directory / "catchments.csv", index_col="id").iloc[:1]
    flow = read_sample(directory, catchments, slice("2000-02-01", "2000-02-29")).table[:, -1]
    assert np.flatnonzero(np.isnan(flow)).tolist() == [*range(31, 60)]


def test_covariance_estimate_recovers_a_known_correlation():
    generator, count = np.random.default_rng(0), 600
    departures = generator.normal(size=(count, len(INITIAL_STD)))
    departures[:, 1] = 0.8 * departures[:, 0] + 0.6 * departures[:, 1]
    precisions = np.broadcast_to(np.diag(100 / INITIAL_STD**2), (count, *[len(INITIAL_STD)] * 2))
    informations = np.matvec(precisions, departures * INITIAL_STD)
    covariance, _ = estimate_covariance(precisions, informations, np.zeros((count, 1)))
    correlation = covariance / np.outer(INITIAL_STD, INITIAL_STD)
    assert correlation[0, 1] == pytest.approx(0.8 * count / (count + len(INITIAL_STD)), abs=0.1)
    assert correlation[0, 2] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("content", [b"", b"not an archive", b"PK\x03\x04broken"])
def test_invalid_weights_file_is_rejected(tmp_path, content):
    (path := tmp_path / "weights.npz").write_bytes(content)
    with pytest.raises(InputError, match="--regional-weights"):
        load_regional_network(path)
