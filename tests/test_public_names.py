"""Documented names stay available, and class names stay unique."""

import ast
import pkgutil
from collections import Counter
from pathlib import Path

import pytest

import seuil

DOCUMENTED_NAMES = {
    "seuil": "read example fit load compare batch Record RiverModel InputError",
    "seuil.RiverModel": "simulate series sample forecast hindcast fill stats save kind step unit "
    "area_km2 latitude seed notes train test exclude core",
    "seuil.Record": "flow known_frame area_km2 latitude notes doubts flags",
    "seuil.records": "findings",
    "seuil.workflows.fit": "write results",
    "seuil.report.network": "draw_network",
    "seuil.report.circuit": "to_svg",
    "seuil.scores": "nse nse_sqrt nse_log kge r_squared rmse bias_percent peak_error_percent "
    "low_flow_error_percent coverage skill persistence_skill summary",
    "seuil.neurons": "Neuron RadialNeuron SigmaPiNeuron ACTIVATIONS get_activation",
    "seuil.networks": "Perceptron Adaline MLPRegressor MLPClassifier RBFRegressor SigmaPiRegressor "
    "SigmaPiClassifier NARXRegressor Network choose_hidden_size load",
    "seuil.networks.Network": "run step save",
    "seuil.networks.MLPRegressor": "analyse save to_network",
    "seuil.training": "levenberg_marquardt Quadratic Penalty Result",
    "seuil.logic": "Function realize ThresholdNeuron NotThreshold synthesize sigma_pi latch "
    "counter serial_adder from_automaton from_regex from_turing to_json to_verilog to_blif "
    "load_circuit Circuit Gate LoopedNetwork",
    "seuil.logic.Function": "parse from_table from_callable",
}


@pytest.mark.parametrize("owner_name", DOCUMENTED_NAMES)
def test_documented_names_exist_and_are_not_aliases(owner_name):
    owner = pkgutil.resolve_name(owner_name)
    for name in DOCUMENTED_NAMES[owner_name].split():
        assert getattr(getattr(owner, name), "__name__", name) == name


def test_no_two_classes_share_a_name():
    paths = Path(seuil.__file__).parent.rglob("*.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
