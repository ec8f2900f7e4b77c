"""Nonlinear regressions of the NIST Statistical Reference Datasets (public domain)."""

import numpy as np
import pytest

from seuil.training import Quadratic, levenberg_marquardt

MISRA = (
    "77.6 114.9 141.1 190.8 239.9 289 332.8 378.4 434.8 477.3 536.8 593.1 689.1 760",
    "10.07 14.73 17.94 23.93 29.61 35.18 40.02 44.82 50.76 55.05 61.01 66.4 75.47 81.78",
)
# Model, x, y, NIST's two starts, certified values, certified sum of squares.
PROBLEMS = {
    "Misra1a": (
        lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
        *MISRA,
        [(500, 1e-4), (250, 5e-4)],
        (2.3894212918e2, 5.5015643181e-4),
        1.2455138894e-1,
    ),
    "Misra1b": (
        lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
        *MISRA,
        [(500, 1e-4), (300, 2e-4)],
        (3.3799746163e2, 3.9039091287e-4),
        7.5464681533e-2,
    ),
    "DanWood": (
        lambda b, x: b[0] * x ** b[1],
        "1.309 1.471 1.49 1.565 1.611 1.68",
        "2.138 3.421 3.597 4.34 4.882 5.66",
        [(1, 5), (0.7, 4)],
        (7.6886226176e-1, 3.8604055871),
        4.3173084083e-3,
    ),
    "MGH09": (
        lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
        "4 2 1 0.5 0.25 0.167 0.125 0.1 0.0833 0.0714 0.0625",
        "0.1957 0.1947 0.1735 0.16 0.0844 0.0627 0.0456 0.0342 0.0323 0.0235 0.0246",
        [(25, 39, 41.5, 39), (0.25, 0.39, 0.415, 0.39)],
        (1.9280693458e-1, 1.9128232873e-1, 1.2305650693e-1, 1.3606233068e-1),
        3.0750560385e-4,
    ),
    "BoxBOD": (
        lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
        "1 2 3 5 7 10",
        "109 149 149 191 213 224",
        [(1, 1), (100, 0.75)],
        (2.1380940889e2, 5.4723748542e-1),
        1.1680088766e3,
    ),
    "Rat42": (
        lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)),
        "9 14 21 28 42 57 63 70 79",
        "8.93 10.8 18.59 22.33 39.35 56.11 61.73 64.62 67.08",
        [(100, 1, 0.1), (75, 2.5, 0.07)],
        (7.2462237576e1, 2.6180768402, 6.7359200066e-2),
        8.0565229338,
    ),
    "Rat43": (
        lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)) ** (1 / b[3]),
        "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15",
        "16.08 33.83 65.8 97.2 191.55 326.2 386.87 520.53 590.03 651.92 724.93 699.56 689.96 "
        "637.56 717.41",
        [(100, 10, 1, 1), (700, 5, 0.75, 1.3)],
        (6.9964151270e2, 5.2771253025, 7.5962938329e-1, 1.2792483859),
        8.7864049080e3,
    ),
}


class CurveFitProblem:
    def __init__(self, model, x, y):
        self.model, self.x, self.y = model, np.array(x.split(), float), np.array(y.split(), float)

    def cost(self, b):
        with np.errstate(all="ignore"):
            return np.sum((self.model(b, self.x) - self.y) ** 2)

    def linearise(self, b):
        jacobian = np.array(
            [self.model(b + 1e-30j * e, self.x).imag * 1e30 for e in np.eye(len(b))]
        )
        return Quadratic(
            self.cost(b), jacobian @ (self.model(b, self.x) - self.y), jacobian @ jacobian.T
        )


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", PROBLEMS)
def test_certified_values(name, start):
    *curve, starts, certified, expected_cost = PROBLEMS[name]
    result = levenberg_marquardt(
        CurveFitProblem(*curve),
        starts[start],
        scaled=True,
        damping=100,
        tolerance=1e-15,
        max_iter=1000,
    )
    assert result.weights == pytest.approx(certified, rel=1e-6, abs=0)
    assert result.cost == pytest.approx(expected_cost, rel=1e-9, abs=0)
