from inspect import signature
from pathlib import Path

import pandas as pd
import pytest

import seuil
from seuil.cli.read_options import READ_OPTIONS


@pytest.fixture
def input_arguments(run_cli):
    days = pd.date_range("2020", "2021-01-31")
    Path("pluie.csv").write_text("Date;Pluie (mm)\n" + "".join(f"{d:%d/%m/%Y};2,5\n" for d in days))
    flows = (f"{d:%Y-%m-%d},{1000 + d.day / 3}\n" for d in days.delete([40, 41]))
    Path("flow.csv").write_text("date,flow\n" + "".join(flows))
    return "pluie.csv", "flow.csv", "--flow-unit", "l/s"


def test_summary(run_cli, input_arguments):
    exit_code, output, _ = run_cli("inspect", *input_arguments, "--area", 8.64)
    assert exit_code == 0
    for expected in (
        "397 days from 2020-01-01 to 2021-01-31",
        "pluie.csv, column “Pluie (mm)”, in mm (from the header)",
        "flow.csv, column “flow”, in L/s (specified by an option)",
        "longest gap: 2020-02-10 to 2020-02-11",
        "915.0",
        "77.5 *",
        "day first",
        "Runoff is 4.02 times the precipitation",
    ):
        assert expected in output
    assert "Alertes de qualité" in run_cli("inspect", *input_arguments, "--lang", "fr")[1]


def test_output_table_round_trip(run_cli, input_arguments):
    assert run_cli("inspect", *input_arguments, "--out", "clean.csv")[0] == 0
    assert Path("clean.csv").read_text().startswith("date,precip_mm,flow_m3s\n2020-01-01,2.5,")
    record = seuil.read(*input_arguments[:2], flow_unit="L/s")
    pd.testing.assert_frame_equal(seuil.read("clean.csv").frame, record.frame, rtol=1e-12)


def test_overwriting_requires_force(run_cli, input_arguments):
    Path("clean.csv").write_text("mine")
    before = Path("flow.csv").read_text()
    assert run_cli("inspect", *input_arguments, "--out", "clean.csv")[0] == 2
    assert run_cli("inspect", *input_arguments, "--out", "flow.csv", "--force")[0] == 2
    assert (Path("clean.csv").read_text(), Path("flow.csv").read_text()) == ("mine", before)
    assert run_cli("inspect", *input_arguments, "--out", "clean.csv", "--force")[0] == 0


def test_suggested_option_resolves_the_error(run_cli, input_arguments):
    exit_code, _, error = run_cli("inspect", "flow.csv", "--out", "clean.csv")
    assert exit_code == 2
    assert not Path("clean.csv").exists()
    suggested_option = error.partition("Add ")[2].split()[:2]
    assert run_cli("inspect", "flow.csv", *suggested_option)[0] == 0


def test_every_keyword_of_read_is_an_option():
    assert set(signature(seuil.read).parameters) == {*READ_OPTIONS, "sources", "step_hint"}
