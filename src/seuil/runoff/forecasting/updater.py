"""Catchment-specific correction of the first guess at one lead, with its error distribution."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seuil.common.arrays import FloatArray, IntArray
from seuil.runoff.forecasting.error_distribution import ForecastErrorDistribution
from seuil.runoff.forecasting.predictors import ForecastCases
from seuil.runoff.forecasting.updater_terms import (
    SCALE_LOG_OFFSET,
    UpdaterConfig,
    UpdaterTerms,
    apply_power_transform,
    build_terms,
)

FOLD_COUNT = 5
RIDGE_PENALTIES = (20.0, 600.0, 2.0)  # of linear, product and upstream terms, in equivalent cases
SATURATION_LEVEL = 3.0  # multiple of their root mean square at which the local terms saturate
SHRINKAGE_THRESHOLD = 3.0  # squared standard errors below which a correction is not applied
REWEIGHTING_ITERATIONS = 3


@dataclass(frozen=True)
class ForecastUpdater:
    """Sigma-Pi neuron that corrects the first guess from recent flows, errors and precipitation.

    Attributes
    ----------
    config : UpdaterConfig
        Lead and available observations.
    signatures : ndarray
        Flow signatures of the catchment.
    guess_weight : float
        Weight of the first guess against persistence, estimated on the training period.
    term_scales : ndarray of shape (local_term_count,)
        Root mean square of each local term.
    weights : ndarray of shape (FOLD_COUNT + 1, term_count)
        Coefficients fitted without each fold, then on all folds.
    error_distribution : ForecastErrorDistribution
        Distribution of the out-of-fold errors.
    """

    config: UpdaterConfig
    signatures: FloatArray
    guess_weight: float
    term_scales: FloatArray
    weights: FloatArray
    error_distribution: ForecastErrorDistribution

    @classmethod
    def fit(
        cls,
        config: UpdaterConfig,
        signatures: FloatArray,
        cases: ForecastCases,
        observed: FloatArray,
        folds: IntArray,
    ) -> Self:
        """Fit the correction by robust ridge regression, with cross-validated shrinkage.

        Parameters
        ----------
        config : UpdaterConfig
            Lead and available observations.
        signatures : ndarray
            Flow signatures of the catchment.
        cases : ForecastCases
            Training cases with one lane, based on the out-of-fold simulation.
        observed, folds : ndarray of shape (case_count,)
            Normalised flow at the forecast step, and fold index of each case.

        Returns
        -------
        ForecastUpdater
            The fitted updater.
        """
        terms = build_terms(config, signatures, cases)
        scales = np.sqrt(np.mean(terms.local**2, axis=(1, 2))) + 1e-9
        X = _build_design_matrix(terms, scales)[..., 0]
        term_counts = terms.linear_count, len(scales) - terms.linear_count, len(terms.upstream)
        # Errors at long leads overlap in time, which reduces the effective sample size.
        inflation = config.lead**0.5
        penalty = np.repeat(RIDGE_PENALTIES, term_counts) * inflation / len(observed)
        target = apply_power_transform(observed)
        persistence, guess = terms.blend_baseline(0)[:, 0], terms.blend_baseline(1)[:, 0]
        guess_weight = 1 - estimate_shrinkage_factor(persistence - guess, target - guess, inflation)
        baseline = terms.blend_baseline(guess_weight)[:, 0]
        weights = _fit_huber_ridge(X, target - baseline, penalty, folds)
        correction = np.einsum("tc,ct->c", X, weights[folds])
        factor = estimate_shrinkage_factor(correction, target - baseline, inflation)
        flow = _invert_power_transform(baseline + factor * correction)
        predictors = _build_scale_predictors(terms, flow[:, None])[..., 0]
        distribution = ForecastErrorDistribution.fit(predictors, flow, observed)
        return cls(config, signatures, guess_weight, scales, factor * weights, distribution)

    def predict(
        self, cases: ForecastCases, probabilities: FloatArray, folds: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Forecast the flow and the quantiles of its error.

        Parameters
        ----------
        cases : ForecastCases
            Forecasts to compute.
        probabilities : ndarray of shape (lane_count, quantile_count)
            Non-exceedance probabilities; `quantile_count` may be 0.
        folds : ndarray of shape (case_count,), optional
            Fold of each training case, to use the coefficients fitted without it.

        Returns
        -------
        flow : ndarray of shape (case_count, lane_count)
            Normalised flow.
        errors : ndarray of shape (case_count, lane_count, quantile_count)
            Quantiles of the error of its square root.
        """
        terms = build_terms(self.config, self.signatures, cases)
        X, flow = _build_design_matrix(terms, self.term_scales), terms.first_guess
        if len(X):
            if folds is None:
                correction = np.tensordot(self.weights[FOLD_COUNT], X, 1)
            else:
                correction = np.einsum("tcl,ct->cl", X, self.weights[folds])
            flow = _invert_power_transform(terms.blend_baseline(self.guess_weight) + correction)
        if not probabilities.size:
            return flow, np.empty((*flow.shape, 0))
        predictors = _build_scale_predictors(terms, flow)
        return flow, self.error_distribution.predict_quantiles(predictors, flow, probabilities)


def estimate_shrinkage_factor(
    correction: FloatArray, residual: FloatArray, variance_inflation: float
) -> float:
    """Estimate the fraction of a forecast correction to apply.

    The least-squares slope of `residual` on `correction` is shrunk towards zero in proportion to
    its relative sampling variance (positive-part James-Stein estimator).

    Parameters
    ----------
    correction, residual : ndarray of shape (case_count,)
        Proposed correction, and observed minus forecast flow, both power-transformed.
    variance_inflation : float
        Multiplier of the sampling variance, for autocorrelated residuals.

    Returns
    -------
    float
        Factor in [0, 1]; 0 if the slope is not positive.

    References
    ----------
    James, W. and Stein, C. (1961). Estimation with quadratic loss. Proceedings of the Fourth
    Berkeley Symposium on Mathematical Statistics and Probability, 1.
    """
    products = correction * residual
    if (total := products.sum()) <= 0:
        return 0.0
    shrinkage = SHRINKAGE_THRESHOLD * variance_inflation * len(products) * products.var() / total**2
    return float(np.clip(total / (correction @ correction) * (1 - shrinkage), 0, 1))


def _invert_power_transform(values: FloatArray) -> FloatArray:
    """Raise values to the power 4/3, with negative values set to 0."""
    values = np.maximum(values, 0)
    return values * np.cbrt(values)


def _fit_huber_ridge(
    X: FloatArray, target: FloatArray, penalty: FloatArray, folds: IntArray
) -> FloatArray:
    """Fit ridge regressions under a pseudo-Huber loss: without each fold, then on all folds."""
    blocks = [(X[:, folds == fold], target[folds == fold]) for fold in range(FOLD_COUNT)]
    weights = np.zeros((FOLD_COUNT + 1, len(X)))
    # Iterative reweighting keeps a single flood from determining the coefficients.
    for _ in range(REWEIGHTING_ITERATIONS if len(X) else 0):
        residuals = [y - w @ x for (x, y), w in zip(blocks, weights, strict=False)]
        residual_std = np.concatenate(residuals).std() + 1e-12
        grams, moments = [], []
        for (x, y), residual in zip(blocks, residuals, strict=True):
            root_weight = (1 + (residual / residual_std) ** 2) ** -0.25
            weighted = x * root_weight
            grams.append(weighted @ weighted.T)
            moments.append(weighted @ (y * root_weight))
        gram, moment = np.sum(grams, axis=0), np.sum(moments, axis=0)
        left = np.array([*(gram - grams), gram]) + np.diag(penalty * np.diag(gram) + 1e-9)
        right = np.array([*(moment - moments), moment])
        weights = np.linalg.solve(left, right[..., None])[..., 0]
    return weights


def _build_design_matrix(terms: UpdaterTerms, scales: FloatArray) -> FloatArray:
    """Scale and saturate the local terms, and append the upstream terms."""
    X = terms.local / scales[:, None, None]
    X /= np.sqrt(1 + np.einsum("tcl,tcl->cl", X, X) / (max(len(X), 1) * SATURATION_LEVEL**2))
    return np.concatenate([X, terms.upstream]) if len(terms.upstream) else X


def _build_scale_predictors(terms: UpdaterTerms, flow: FloatArray) -> FloatArray:
    """Prepend two functions of the forecast `flow` to the predictors of the error scale."""
    log_flow = np.log(flow + SCALE_LOG_OFFSET)
    return np.concatenate([[log_flow, np.minimum(log_flow, 0) ** 2], terms.scale_predictors])
