"""Known theoretical properties of each network."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from seuil import InputError
from seuil.networks import (
    Adaline,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    RBFRegressor,
    SigmaPiClassifier,
    SigmaPiRegressor,
)

BITS, XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def generate_gaussian_classes(row_count):
    generator = np.random.default_rng(0)
    covariance, mean, y = (
        np.array([[2, 0.6], [0.6, 1]]),
        np.array([1, -0.5]),
        np.arange(row_count) % 2,
    )
    x = generator.multivariate_normal([0, 0], covariance, row_count) + np.outer(y, mean)
    return x, y, expit((x - mean / 2) @ np.linalg.solve(covariance, mean))


def test_perceptron_learns_separable_functions_but_not_xor():
    tables = [[code >> k & 1 for k in range(4)] for code in range(1, 15)]
    fitted = {tuple(table): Perceptron().fit(BITS, table) for table in tables}
    assert {table for table, p in fitted.items() if not p.converged_} == {
        (0, 1, 1, 0),
        (1, 0, 0, 1),
    }
    assert all((p.score(BITS, table) == 1) == p.converged_ for table, p in fitted.items())


def test_perceptron_converges_on_separable_data_in_any_unit():
    x = np.random.default_rng(0).normal(size=(500, 3))
    x = x[np.abs(x @ [1, -2, 1] - 0.3) > 0.2]
    y, x = x @ [1, -2, 1] > 0.3, x * [1e-6, 1, 1e6] + [0, 1e4, 0]
    perceptron = Perceptron().fit(x, y)
    assert perceptron.converged_
    assert ((x @ perceptron.coef_[0] + perceptron.intercept_ >= 0) == y).all()


def test_hebb_rule_sums_input_times_target():
    hebb = Perceptron("hebb").fit(2 * BITS - 1, [0, 0, 0, 1])
    assert (*hebb.coef_[0], *hebb.intercept_, hebb.converged_) == (2, 2, -2, True)
    assert not Perceptron("hebb").fit(BITS, XOR).converged_


def test_adaline_converges_to_least_squares():
    x, y, _ = generate_gaussian_classes(500)
    adaline, exact = Adaline().fit(x, y), np.linalg.lstsq(np.c_[x, np.ones(500)], 2 * y - 1)[0]
    assert adaline.converged_
    assert [*adaline.coef_[0], *adaline.intercept_] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_hidden_layer_learns_xor(seed):
    assert MLPClassifier(random_state=seed).fit(BITS, XOR).score(BITS, XOR) == 1
    assert MLPRegressor(random_state=seed).fit(BITS, XOR).predict(BITS) == pytest.approx(
        XOR, abs=0.01
    )


@pytest.mark.parametrize("input_count", [3, 5, 7])
@pytest.mark.parametrize("estimator_class", [MLPClassifier, MLPRegressor])
def test_complete_truth_table_is_fitted_exactly(estimator_class, input_count):
    bits = np.arange(2**input_count)[:, None] >> np.arange(input_count) & 1
    parity = bits.sum(axis=1) % 2
    assert (estimator_class().fit(bits, parity).predict(bits).round() == parity).all()


def test_backpropagation_learns_xor_slowly():
    network = MLPClassifier(4, solver="backprop", max_iter=5000, target_loss=0.01).fit(BITS, XOR)
    assert network.score(BITS, XOR) == 1
    assert 50 < network.n_iter_ < 5000


def test_sigma_pi_learns_xor_and_parity():
    assert SigmaPiClassifier().fit(BITS, XOR).score(BITS, XOR) == 1
    assert SigmaPiRegressor().fit(BITS, XOR).coefs_[0].ravel() == pytest.approx([1, 1, -2])
    bits = np.arange(32)[:, None] >> np.arange(5) & 1
    parity = bits.sum(axis=1) % 2
    assert SigmaPiClassifier(5).fit(bits, parity).score(bits, parity) == 1


@pytest.mark.parametrize("class_count", [2, 3])
def test_network_without_hidden_layer_is_logistic_regression(class_count):
    x, y, _ = generate_gaussian_classes(300)
    y = y + (np.arange(300) % 3 == 0) * (class_count - 2)
    network = MLPClassifier((), alpha=0, tol=1e-12).fit(x, y)
    reference = LogisticRegression(alpha=1e-12, tol=1e-10).fit(x, y)
    assert network.predict_proba(x) == pytest.approx(reference.predict_proba(x), abs=1e-5)


def test_sigmoid_neuron_gives_posterior_of_gaussian_classes():
    x, y, exact = generate_gaussian_classes(100_000)
    assert np.abs(MLPClassifier(()).fit(x, y).predict_proba(x)[:, 1] - exact).max() < 0.015


def test_identity_activations_give_linear_regression():
    x, _, y = generate_gaussian_classes(200)
    design = np.c_[x, np.ones(200)]
    deep = MLPRegressor((5, 4), "identity", alpha=0, tol=1e-12).fit(x, y)
    assert deep.predict(x) == pytest.approx(design @ np.linalg.lstsq(design, y)[0], abs=1e-6)


def test_sigmoid_output_is_bounded_and_identity_output_is_not():
    x = np.linspace(0, 1, 30)[:, None]
    bounded = MLPRegressor((), output_activation="sigmoid").fit(x, x[:, 0])
    assert bounded.predict([[-100], [100]]) == pytest.approx([0, 1])
    assert MLPRegressor(()).fit(x, x[:, 0]).predict([[100]]) == pytest.approx(100)


def test_rbf_with_one_centre_per_row_interpolates():
    x, _, y = generate_gaussian_classes(15)
    assert RBFRegressor(15, width=0.5, alpha=0).fit(x, y).predict(x) == pytest.approx(y)


@pytest.mark.parametrize("option", ["activation", "output_activation"])
def test_heaviside_activation_is_rejected(option):
    with pytest.raises(InputError, match="Heaviside"):
        MLPRegressor(**{option: "heaviside"}).fit(BITS, XOR)
