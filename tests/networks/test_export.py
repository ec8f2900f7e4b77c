"""Exports give the results of `predict` when an independent runtime evaluates them."""

import ctypes
import runpy
import shutil
import subprocess

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx.reference import ReferenceEvaluator

from seuil import InputError
from seuil.networks import (
    Adaline,
    MLPClassifier,
    MLPRegressor,
    NARXRegressor,
    Perceptron,
    RBFRegressor,
    SigmaPiClassifier,
    SigmaPiRegressor,
)
from seuil.neurons import ACTIVATIONS

UNITS = np.random.default_rng(0).normal(size=(60, 3))
X = UNITS * [1e-4, 1, 50] + [0, 1e4, -20]
NEW_X = np.r_[X[:8], X[:2] + np.array([1, 1e3, -1e5])]
Y = 1e3 + np.c_[np.sin(UNITS[:, 0]) + UNITS[:, 1] * UNITS[:, 2], 30 * UNITS[:, 0]]
LABELS = np.array(["bas", "moyen */", "très haut"])[np.digitize(UNITS[:, 0], [-0.5, 0.5])]
ACTIVATION_NAMES = [name for name in ACTIVATIONS if name != "heaviside"]
CASES = [
    (MLPRegressor(max_iter=1), Y[:, 0]),
    (MLPRegressor((3,) * len(ACTIVATION_NAMES), ACTIVATION_NAMES, max_iter=1, direct=True), Y),
    (MLPRegressor((3, 2), n_networks=2, direct=True, output_activation="tanh", max_iter=1), Y),
    (MLPRegressor((), n_networks=2), Y),
    (MLPClassifier(3, n_networks=2, max_iter=2), LABELS),
    (MLPClassifier(3, max_iter=2), UNITS[:, 0] > 0),
    (RBFRegressor(6, direct=True), Y),
    (RBFRegressor(6, norm="chebyshev"), Y[:, 0]),
    (RBFRegressor(6, norm=1.5), Y[:, 0]),
    (SigmaPiRegressor(3), Y),
    (SigmaPiClassifier(terms=[(0,), (2, 2)], max_iter=2), np.digitize(Y[:, 0], [1e3]) * 7),
    (Perceptron(), LABELS == "bas"),
    (Adaline(), LABELS),
]
requires_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler on PATH")


@pytest.fixture(scope="module", params=CASES, ids=lambda case: type(case[0]).__name__)
def network(request):
    estimator, y = request.param
    return estimator.fit(X, y)


def compute_expected_values(network):
    method = next(
        m for m in ("predict_proba", "decision_function", "predict") if hasattr(network, m)
    )
    return pytest.approx(
        getattr(network, method)(NEW_X).reshape(len(NEW_X), -1), rel=1e-7, abs=1e-7
    )


def run_onnx(path, x):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    with np.errstate(over="ignore", invalid="ignore"):  # in the reference implementation of Sigmoid
        return ReferenceEvaluator(model).run(None, {"X": x})


def compile_library(path):
    flags = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"
    subprocess.run(["cc", *flags, path, "-o", path.with_suffix(".so"), "-lm"], check=True)
    return ctypes.CDLL(path.with_suffix(".so"))


def test_onnx_model_matches_predict(network, tmp_path):
    *labels, values = run_onnx(network.save(tmp_path / "network.onnx"), NEW_X)
    assert values == compute_expected_values(network)
    if labels:
        assert labels[0].tolist() == network.predict(NEW_X).tolist()


@requires_compiler
def test_c_source_matches_predict(network, tmp_path):
    predict = compile_library(network.save(tmp_path / "2-my net.c")).network_2_my_net_predict
    expected = compute_expected_values(network)
    values = np.zeros(expected.expected.shape)
    indices = [predict(x.ctypes, y.ctypes) for x, y in zip(NEW_X, values, strict=True)]
    assert values == expected
    if hasattr(network, "classes_"):
        assert (network.classes_[indices] == network.predict(NEW_X)).all()
    index = predict(np.array([0, np.nan, 0]).ctypes, values[0].ctypes)
    assert np.isnan(values[0]).all()
    assert index == -1 or not hasattr(network, "classes_")


def test_formula_matches_predict(network, tmp_path):
    path = str(network.save(tmp_path / "network.txt"))
    rows = [0, 1, -1]
    results = [
        runpy.run_path(path, {f"x{k}": float(NEW_X[row, k]) for k in range(3)}) for row in rows
    ]
    expected = network.predict(NEW_X[rows])
    if not hasattr(network, "classes_"):
        names = ["y"] if expected.ndim == 1 else ["y_0", "y_1"]
        actual = [result[name] for result in results for name in names]
        assert actual == pytest.approx(expected.ravel(), rel=1e-7)
        return
    assert [result["label"] for result in results] == expected.tolist()
    if hasattr(network, "predict_proba"):
        probabilities = np.array([result["probability"] for result in results])
        assert probabilities == pytest.approx(network.predict_proba(NEW_X[rows]), abs=1e-7)


@pytest.mark.parametrize(
    ("input_delays", "output_delays"), [([0, 3], [2, 3]), ([1], []), ([], [1])]
)
@requires_compiler
def test_narx_exports_match_simulation_and_forecast(input_delays, output_delays, tmp_path):
    network = NARXRegressor(input_delays, output_delays, 2, direct=True, max_iter=2).fit(X, Y)
    library = compile_library(network.save(tmp_path / "narx.c"))
    state, simulated = np.zeros(100), np.zeros_like(Y)
    inputs = X.copy()
    inputs[20, 1] = np.nan
    library.narx_reset(state.ctypes, inputs[0].ctypes)
    for x, y in zip(inputs, simulated, strict=True):
        library.narx_step(state.ctypes, x.ctypes, y.ctypes)
    assert simulated == pytest.approx(network.predict(inputs), rel=1e-8, nan_ok=True)
    regressors = network.architecture_.build_regressors(X, Y)[3:]
    [forecasts] = run_onnx(network.save(tmp_path / "narx.onnx"), regressors)
    assert forecasts == pytest.approx(network.predict(X, Y)[3:], rel=1e-8)


@requires_compiler
def test_column_names_cannot_become_code(tmp_path):
    table = pd.DataFrame(X, columns=["rain", "exp", "*/ #error ??/\nraise SystemExit"])
    network = SigmaPiRegressor().fit(table, Y[:, 0])
    compile_library(network.save(tmp_path / "network.c"))
    variables = dict(zip(["rain", "x1", "x2"], X[0], strict=True))
    result = runpy.run_path(str(network.save(tmp_path / "network.txt")), variables)
    assert result["y"] == pytest.approx(network.predict(table)[0])


@pytest.mark.parametrize(
    ("columns", "variables"),
    [
        (["coding: ascii", "débit", "__debug__"], ["x0", "débit", "x2"]),
        (["\N{MICRO SIGN}", "\u03bc", "\uff45xp"], ["\u03bc", "x1", "x2"]),
    ],
)
def test_formula_renames_columns_that_python_would_misread(columns, variables, tmp_path):
    table = pd.DataFrame(X, columns=columns)
    network = SigmaPiRegressor().fit(table, Y[:, 0])
    path = network.save(tmp_path / "network.txt")
    result = runpy.run_path(str(path), dict(zip(variables, X[0], strict=True)))
    assert result["y"] == pytest.approx(network.predict(table)[0])


def test_unsupported_suffix_and_existing_file_are_rejected(tmp_path):
    network = SigmaPiRegressor().fit(X, Y)
    with pytest.raises(InputError, match=r"\.json, \.onnx, \.c or \.txt; got the suffix '\.pkl'"):
        network.save(tmp_path / "network.pkl")
    with pytest.raises(InputError, match=r"must end in \.json; got"):
        network.to_network().save(tmp_path / "network.onnx")
    with pytest.raises(InputError, match="already exists"):
        network.save(network.save(tmp_path / "network.onnx"))


@pytest.mark.parametrize("suffix", [".json", ".onnx", ".c", ".txt"])
def test_python_activation_cannot_be_saved(suffix, tmp_path):
    with pytest.raises(InputError, match="holds no code"):
        MLPRegressor(2, np.tanh, max_iter=1).fit(X, Y).save(tmp_path / f"network{suffix}")
