"""Solvers, penalties and ensembles, independent of any network architecture or runoff model."""

lazy from seuil.training.cholesky import count_effective_weights
lazy from seuil.training.early_stopping import EarlyStoppingMonitor
lazy from seuil.training.ensemble import train_ensemble
lazy from seuil.training.evidence import EvidencePenalty
lazy from seuil.training.gradient_descent import minimize_gradient_descent
lazy from seuil.training.kfac import estimate_effective_weights
lazy from seuil.training.lbfgs import minimize_lbfgs
lazy from seuil.training.marquardt import levenberg_marquardt
lazy from seuil.training.penalty import Penalty
lazy from seuil.training.problem import (
    DifferentiableProblem,
    KroneckerBlock,
    LayeredProblem,
    LeastSquaresProblem,
    Quadratic,
)
lazy from seuil.training.result import STOP_REASON_BY_KEY, Result, StopReason
lazy from seuil.training.ridge import RidgeFit, WeightedMoments, solve_ridge
lazy from seuil.training.threads import get_core_count, limit_blas_threads

__all__ = [
    "STOP_REASON_BY_KEY",
    "DifferentiableProblem",
    "EarlyStoppingMonitor",
    "EvidencePenalty",
    "KroneckerBlock",
    "LayeredProblem",
    "LeastSquaresProblem",
    "Penalty",
    "Quadratic",
    "Result",
    "RidgeFit",
    "StopReason",
    "WeightedMoments",
    "count_effective_weights",
    "estimate_effective_weights",
    "get_core_count",
    "levenberg_marquardt",
    "limit_blas_threads",
    "minimize_gradient_descent",
    "minimize_lbfgs",
    "solve_ridge",
    "train_ensemble",
]
