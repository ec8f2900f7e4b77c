import json
import subprocess
import sys
from pathlib import Path

import pytest

from seuil.logic import load_circuit


def test_threshold_function_prints_neuron(run_cli):
    exit_code, stdout, _ = run_cli("logic", "y & (b | ~c)")
    assert exit_code == 0
    assert "  y b c | y_\n  0 0 0 |  0\n" in stdout
    assert "2 y + b - c >= 2" in stdout
    assert "smaller absolute sum than 4" in stdout


def test_xor_prints_proof_and_circuit(run_cli):
    _, stdout, _ = run_cli("logic", "a xor b")
    assert "No single neuron" in stdout
    assert stdout.count("sum 1 1") == 2
    assert "y = [a + b - 2 h1 >= 1]" in stdout
    assert "Aucun neurone seul" in run_cli("logic", "a xor b", "--lang", "fr")[1]


def test_table_constant_and_twenty_inputs(run_cli):
    assert "x1 + x2 >= 1" in run_cli("logic", "011-")[1]
    assert run_cli("logic", "0, 1, 1, -") == run_cli("logic", "0 1 1 -") == run_cli("logic", "011-")
    assert "0 >= 0" in run_cli("logic", "1")[1]
    _, stdout, _ = run_cli("logic", " ^ ".join(f"x{i}" for i in range(20)))
    assert "1,048,512 more rows" in stdout
    assert "circuit of 5 neurons" in stdout


def test_the_time_limit_is_reported(run_cli):
    table = "10-110--101---10"
    assert "may not be minimal" in run_cli("logic", table, "--time-limit", 0)[1]
    assert "may not be minimal" not in run_cli("logic", table)[1]


@pytest.mark.parametrize(
    ("name", "expected_prefix"),
    [("c.SVG", "<svg"), ("c.v", "module"), ("c.blif", ".model"), ("c.json", "{")],
)
def test_output_file_is_overwritten_only_with_force(run_cli, name, expected_prefix):
    assert run_cli("logic", "a & b", "--out", name)[0] == 0
    original_text = Path(name).read_text("utf-8")
    assert original_text.startswith(expected_prefix)
    assert run_cli("logic", "a ^ b", "--out", name)[0] == 2
    assert Path(name).read_text("utf-8") == original_text
    assert run_cli("logic", "a ^ b", "--out", name, "--force")[0] == 0
    assert Path(name).read_text("utf-8") != original_text


def test_json_contains_proof_and_loads(run_cli):
    run_cli("logic", "a ^ b", "--out", "c.json")
    content = json.loads(Path("c.json").read_text())
    assert (content["table"], content["proof"]["true_points"]) == ([0, 1, 1, 0], [[0, 1], [1, 0]])
    assert load_circuit("c.json")([1, 0]) == 1


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["a & | b"], "position 5"),
        (["011"], "power of two"),
        (["a", "--out", "c.png"], ".svg"),
        (["a", "--lang", "de"], "--lang"),
        (["a", "--time-limit", "-1"], "--time-limit"),
    ],
)
def test_invalid_input_is_rejected(run_cli, arguments, expected_message):
    exit_code, stdout, stderr = run_cli("logic", *arguments)
    assert (exit_code, stdout) == (2, "")
    assert expected_message in stderr
    assert not list(Path().iterdir())


def test_small_functions_import_no_heavy_module():
    script = (
        "import sys; from seuil.cli import main\n"
        "for text in ('a & b', 'a ^ b'):\n"
        "    try: main(['logic', text])\n"
        "    except SystemExit as stop: assert not stop.code\n"
        "assert not {'scipy', 'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
