import json
import re
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from seuil import InputError
from seuil.logic import (
    Circuit,
    Function,
    Gate,
    load_circuit,
    synthesize,
    to_blif,
    to_json,
    to_verilog,
)

VERSION_1_PATH = Path(__file__).with_name("released") / "circuit-1.json"
UNUSUAL_NAMES = ["module", "module_", "x[0]", "x_0", "é", "雨", "1 #a\\\n", "h1", "y", "$", "logic"]


def generate_random_circuit(seed):
    rng = np.random.default_rng(seed)
    names, gates = UNUSUAL_NAMES[: 11 - seed % 3], []
    for signal in range(len(names), len(names) + 8):
        size = rng.choice([0, 1, 3, 9, 16])
        weights = rng.integers(-2, 3, size) * rng.integers(1, 10 ** rng.integers(1, 12), size)
        threshold = weights.sum() // 2 + rng.integers(-1, 2)
        gates.append(Gate(weights, threshold, rng.permutation(np.arange(2 * signal) // 2)[:size]))
    outputs = {name: signal - i for i, name in enumerate(["y", "wire", "a b", "p", "q", "r"])}
    return Circuit(names, gates, outputs | {"again": signal})


CIRCUITS = [
    *map(generate_random_circuit, range(8)),
    synthesize([Function.parse("1"), Function.parse("0")]),
]


def enumerate_rows(circuit):
    n = len(circuit.inputs)
    return np.array(list(product((0, 1), repeat=n)), int).reshape(2**n, n)


def simulate_blif(text, x):
    values, outputs = {}, []
    for line in text.splitlines():
        token, *names = line.split()
        if token == ".inputs":
            values |= dict(zip(names, x.T, strict=True))
        elif token == ".outputs":
            outputs = names
        elif token == ".names":
            *sources, target = names
            assert target not in values and len(set(sources)) == len(sources) <= 8
            values[target] = np.zeros(len(x), bool)
        elif token[0] != ".":
            literals = zip(sources, token, strict=False)
            values[target] |= np.all([values[s] == int(c) for s, c in literals if c != "-"], axis=0)
    return np.column_stack([values[name] for name in outputs])


def simulate_verilog(text, x):
    values = dict(zip(re.findall(r"input (\w+)", text), x.T, strict=True))

    def evaluate_sum(terms):
        factors = (term.split(" * ") for term in terms.split(" + "))
        return sum(np.prod(np.broadcast_arrays(*map(evaluate_operand, f)), axis=0) for f in factors)

    def evaluate_operand(token):
        return np.full(len(x), int(token.split("'d")[1])) if "'" in token else values[token]

    for name, left, right in re.findall(r"assign (\w+) = (.*?)(?: >= (.*))?;", text):
        assert name not in values
        values[name] = evaluate_sum(left) >= (evaluate_sum(right) if right else 1)
    return np.column_stack([values[name] for name in re.findall(r"output (\w+)", text)])


@pytest.mark.parametrize("circuit", CIRCUITS)
def test_each_format_computes_the_circuit(circuit, tmp_path):
    x = enumerate_rows(circuit)
    assert (simulate_blif(to_blif(circuit), x) == circuit(x)).all()
    assert (simulate_verilog(to_verilog(circuit), x) == circuit(x)).all()
    (tmp_path / "c.json").write_text(to_json(circuit), "utf-8")
    assert load_circuit(tmp_path / "c.json") == circuit


@pytest.mark.parametrize("circuit", CIRCUITS[:3])
@pytest.mark.parametrize(
    ("export", "read_command"), [(to_verilog, "read_verilog -sv"), (to_blif, "read_blif")]
)
def test_yosys_reads_the_same_circuit(circuit, export, read_command, tmp_path):
    (tmp_path / "c").write_text(export(circuit, "my design"))
    inputs, outputs = (line.split()[1:] for line in to_blif(circuit).splitlines()[1:3])
    x = enumerate_rows(circuit)[::37]
    set_options = (" ".join(map("-set {} {}".format, inputs, row, strict=True)) for row in x)
    show_options = " ".join(f"-show {name}" for name in outputs)
    script = "\n".join(
        [f"{read_command} c", "techmap t:$lut", *(f"eval {s} {show_options}" for s in set_options)]
    )
    (tmp_path / "run.ys").write_text(script)
    log = subprocess.run(["yosys", "run.ys"], cwd=tmp_path, capture_output=True, check=True).stdout
    assert (
        list(map(int, re.findall(rb"Eval result: .* = 1'(\d)", log))) == circuit(x).ravel().tolist()
    )


def test_legal_identifiers_are_preserved():
    ports = to_blif(CIRCUITS[0]).splitlines()[1].split()[1:]
    assert ports[:5] == ["module__", "module_", "x_0_", "x_0", "e"]
    assert all(re.fullmatch(r"[A-Za-z_]\w*", port, re.ASCII) for port in ports)


@pytest.mark.parametrize(
    "corruption",
    [
        {"neurons": [{}]},
        {"neurons": [{"weights": [0.5], "threshold": 1, "sources": [0]}]},
        {"neurons": [{"weights": [1], "threshold": 1, "sources": [7]}]},
        {"neurons": 3},
        {"inputs": [1]},
        {"outputs": {"y": "a"}},
        {"outputs": None},
    ],
)
def test_invalid_file_is_rejected(corruption, tmp_path):
    content = json.loads(to_json(synthesize(Function.parse("~a")))) | corruption
    (tmp_path / "c.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="Invalid circuit file"):
        load_circuit(tmp_path / "c.json")


def test_version_1_file_loads():
    """Never regenerate this fixture; add a new file for each format version."""
    adder = load_circuit(VERSION_1_PATH)
    assert list(adder.outputs) == ["sum", "carry"]
    outputs = adder([[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 1]])
    assert outputs.tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]


def test_version_1_file_is_serialized_identically():
    text = VERSION_1_PATH.read_text("utf-8")
    assert to_json(load_circuit(VERSION_1_PATH)) == text
