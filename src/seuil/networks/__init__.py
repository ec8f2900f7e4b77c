"""Networks of formal neurons: scikit-learn estimators, and networks of individual neurons."""

# The imports are lazy so that importing an architecture does not import scikit-learn.
lazy from seuil.networks.estimators.mlp import MLPClassifier, MLPRegressor
lazy from seuil.networks.estimators.narx import NARXRegressor
lazy from seuil.networks.estimators.perceptron import Adaline, Perceptron
lazy from seuil.networks.estimators.rbf import RBFRegressor
lazy from seuil.networks.estimators.sigma_pi import SigmaPiClassifier, SigmaPiRegressor
lazy from seuil.networks.loading import load
lazy from seuil.networks.model_selection import choose_hidden_size
lazy from seuil.networks.wiring import Network

__all__ = [
    "Adaline",
    "MLPClassifier",
    "MLPRegressor",
    "NARXRegressor",
    "Network",
    "Perceptron",
    "RBFRegressor",
    "SigmaPiClassifier",
    "SigmaPiRegressor",
    "choose_hidden_size",
    "load",
]
