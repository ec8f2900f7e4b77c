import json
import sys
from pathlib import Path

import pytest

import seuil
from seuil.cli.terminal import sanitize_text
from tests import synthetic_catchments as synthetic

SMALL_ENSEMBLE = ("--members", 2)


@pytest.fixture
def record_path(tmp_path):
    synthetic.aggregate_monthly(synthetic.generate_daily_catchment(12)).to_csv(
        tmp_path / "river.csv"
    )
    return "river.csv"


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_example_is_fitted(run_cli):
    code, output, errors = run_cli("fit", "--example", "fulda")
    assert (code, errors) == (0, "")
    assert "In the test period (1986–1988)" in output
    assert "Oudin" in output
    for name in ("model.json", "series.csv", "scores.json", "report.html"):
        assert str(Path("seuil-run", name)) in output
        assert Path("seuil-run", name).stat().st_size
    assert json.loads(Path("seuil-run/scores.json").read_text())["test"]["nse"] >= 0.88
    report = Path("seuil-run/report.html").read_text("utf-8")
    assert "<h1>The Fulda at Grebenau</h1>" in report
    assert "spotpy" in report
    assert str(Path(seuil.__file__).parent) not in report + output


def test_options_reach_the_fit(run_cli, record_path):
    periods = ("--train", "2000:2003", "--train", "2006:2008", "--test", "2009, 2011")
    options = ("--exclude", "2007", "--seed", 3, "--objective", "Floods", "--lang", "FR")
    code, output, _ = run_cli(
        "fit", record_path, *periods, *options, *SMALL_ENSEMBLE, "--title", "L'Oued & co"
    )
    assert code == 0
    assert "validation (2009, 2011)" in output
    assert "<h1>L&#39;Oued &amp; co</h1>" in Path("seuil-run/report.html").read_text("utf-8")
    assert seuil.load("seuil-run/model.json") == seuil.fit(
        seuil.read(record_path),
        train=["2000:2003", "2006:2008"],
        test=["2009", "2011"],
        exclude="2007",
        seed=3,
        objective="floods",
        members=2,
    )


def test_the_options_of_a_lagged_network(run_cli, record_path):
    arguments = "--model MLP --hidden 3,2 --activation sigmoid --lags 0,2 --averages none"
    assert (
        run_cli(
            "fit", record_path, *arguments.split(), "--inputs", "precip_mm, temp_c", *SMALL_ENSEMBLE
        )[0]
        == 0
    )
    shape = {"hidden": (3, 2), "activation": "sigmoid", "lags": [0, 2], "averages": []}
    expected = seuil.fit(
        seuil.read(record_path), "mlp", inputs=["precip_mm", "temp_c"], members=2, **shape
    )
    assert seuil.load("seuil-run/model.json") == expected


def test_none_disables_the_test_period(run_cli, record_path):
    assert run_cli("fit", record_path, "--test", "None", *SMALL_ENSEMBLE)[0] == 0
    assert seuil.load("seuil-run/model.json").test == []


def test_results_are_replaced_only_when_asked(run_cli, record_path):
    Path("seuil-run").mkdir()
    for name in ("notes.txt", "model.json"):
        Path("seuil-run", name).write_text("mine")
    before = read_all_files()
    code, _, errors = run_cli("fit", record_path)
    assert (code, read_all_files()) == (2, before)
    assert "--force" in errors
    assert run_cli("fit", record_path, "--force", *SMALL_ENSEMBLE)[0] == 0
    assert Path("seuil-run/notes.txt").read_text() == "mine"
    assert seuil.load("seuil-run/model.json").step == "monthly"


def test_an_input_is_never_replaced(run_cli, record_path):
    Path(record_path).rename("series.csv")
    before = read_all_files()
    code, _, errors = run_cli("fit", "series.csv", "--out", ".", "--force")
    assert (code, read_all_files()) == (2, before)
    assert "input file" in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--example fulda"),
        ("river.csv --example fulda", "not both"),
        ("--example nile", "Unknown example"),
        ("absent.csv", "absent.csv"),
        ("river.csv --test 1950:1960", "outside the record"),
        ("river.csv --train 2000:2001 --model mlp", "too short"),
        ("river.csv --attribute lon", "a name and a number"),
        ("river.csv --attribute lon=3 --attribute lon=4", "twice"),
        ("river.csv --attribute sand_percent=200", "from 0 to 100"),
        ("river.csv --donor absent.json", "absent.json"),
        ("river.csv --regional-weights river.csv", "not a weights file"),
        ("river.csv --model regional --cross-validate", "Omit --cross-validate"),
        ("river.csv --model lstm", "(--model) must be one of"),
        ("river.csv --hidden many", "--hidden"),
        ("river.csv --lang de", "en or fr"),
        ("river.csv --out river.csv --force", "is a file"),
    ],
)
def test_invalid_input_writes_nothing(run_cli, record_path, arguments, cause):
    code, output, errors = run_cli("fit", *arguments.split())
    assert (code, output) == (2, "")
    assert cause in errors
    assert [path.name for path in Path().iterdir()] == [record_path]


def test_a_terminal_gets_a_progress_bar(run_cli, record_path, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    code, _, errors = run_cli("fit", record_path, *SMALL_ENSEMBLE)
    assert code == 0
    assert "Fitting" in errors


def test_control_characters_are_replaced():
    assert sanitize_text("a\x1b[2J\r\x9bé") == "a?[2J??é"
