import numpy as np
import pytest

from seuil import InputError
from seuil.networks import Adaline, Perceptron, load

BITS, AND = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 0, 0, 1])


def test_history_follows_the_textbook_rule_from_starting_weights():
    weights, expected = np.array([0.5, -1, 2]), [[0.5, -1, 2]]
    for _ in range(30):
        for row, target in zip(np.c_[BITS, np.ones(4)], 2 * AND - 1, strict=True):
            if target * (row @ weights) <= 0:
                expected.append(weights := weights + 0.5 * target * row)
    perceptron = Perceptron(learning_rate=0.5, shuffle=False).fit(BITS, AND, [0.5, -1], 2)
    assert perceptron.history_.to_numpy() == pytest.approx(np.array(expected))
    assert perceptron.history_.index[1] == (0, 1, 0)
    assert [*perceptron.coef_[0], *perceptron.intercept_] == pytest.approx(weights)
    assert (perceptron.loss_curve_[-1], len(perceptron.loss_curve_)) == (0, perceptron.n_iter_)


def test_history_of_a_long_table_has_one_entry_for_each_epoch_in_data_units():
    x = np.random.default_rng(0).normal(50, 10, (200, 2))
    adaline = Adaline(standardize=True).fit(x, x[:, 0] > 50, [1, 2], 3)
    assert len(adaline.history_) == adaline.n_iter_ + 1
    assert adaline.history_.iloc[0].tolist() == pytest.approx([1, 2, 3])
    assert adaline.history_.iloc[-1].tolist() == pytest.approx(
        [*adaline.coef_[0], *adaline.intercept_]
    )


def test_partial_fit_row_by_row_equals_fit_in_order():
    expected, streamed = Perceptron(standardize=False, shuffle=False).fit(BITS, AND), Perceptron()
    for row in list(range(4)) * expected.n_iter_:
        streamed.partial_fit(BITS[[row]], AND[[row]], classes=[0, 1])
    assert (streamed.weights_ == expected.weights_).all()


@pytest.mark.parametrize("estimator_class", [Perceptron, Adaline])
def test_partial_fit_learns_a_stream_across_a_saved_file(estimator_class, tmp_path):
    y = np.array(["a", "b", "c"])[np.arange(600) % 3]
    x = np.random.default_rng(0).normal(1e3 + 80 * np.eye(3)[np.arange(600) % 3], 10)
    network = estimator_class().partial_fit(x[:20], y[:20])
    network = load(network.save(tmp_path / "network.json"))
    for start in range(20, 400, 2):
        network.partial_fit(x[start : start + 2], y[start : start + 2])
    assert network.score(x[400:], y[400:]) > 0.97


def test_invalid_start_and_unknown_class_are_rejected():
    with pytest.raises(InputError, match=r"coef_init must have shape \(1, 2\)"):
        Perceptron().fit(BITS, AND, coef_init=[1, 2, 3])
    with pytest.raises(InputError, match="not fitted on: 2"):
        Perceptron().partial_fit(BITS, AND).partial_fit(BITS, 2 * AND)
    with pytest.raises(InputError, match="classes"):
        Perceptron().partial_fit(BITS[:1], AND[:1])


def test_fitted_estimator_draws_itself_in_a_notebook():
    assert Perceptron()._repr_svg_() is None
    assert Perceptron().fit(BITS, AND)._repr_mimebundle_()["text/html"].startswith("<svg")
