"""Autocorrelation of the normal scores: a sum of AR(1) processes, from one step to years.

The processes decorrelate faster during rainfall and changing flow than in a steady recession.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray
from seuil.records import Step
from seuil.runoff.uncertainty import kalman
from seuil.training import Penalty, Quadratic, levenberg_marquardt

TIMESCALE_DAYS = frozendict(
    {
        Step.HOURLY: (0.25, 2.0, 12.0, 70.0, 400.0),
        Step.DAILY: (1.5, 10.0, 60.0, 400.0),
        Step.MONTHLY: (15.0, 90.0, 500.0),
    }
)
FLOW_CHANGE, PRECIPITATION, FLOW_LEVEL = range(3)  # columns of the covariates
FINITE_DIFFERENCE_STEP = 1e-4


class ScoreProcess(NamedTuple):
    """Gaussian process of the normal scores over the steps of a record.

    Attributes
    ----------
    decay, loadings : ndarray of shape (step_count, state_count)
        Autocorrelation of each AR(1) component from the previous step, and its weight in the sum.
    """

    decay: FloatArray
    loadings: FloatArray

    def add_component(self, std: FloatArray, timescale_days: float, step: Step) -> ScoreProcess:
        """Add an independent AR(1) component.

        Parameters
        ----------
        std : ndarray of shape (step_count,)
            Standard deviation of the component at each step.
        timescale_days : float
            Time in which its autocorrelation falls to 1/e.
        step : Step
            Time step of the record.

        Returns
        -------
        ScoreProcess
            The extended process, or the same one if `std` is zero everywhere.
        """
        if not std.any():
            return self
        decay = np.column_stack(
            [self.decay, np.full(len(std), np.exp(-step.days / timescale_days))]
        )
        return ScoreProcess(decay, np.column_stack([self.loadings, std]))

    def sample_scores(self, sample_count: int, generator: np.random.Generator) -> FloatArray:
        """Draw series of scores, without conditioning on any observation.

        Parameters
        ----------
        sample_count : int
            Number of series.
        generator : numpy.random.Generator
            Source of random numbers.

        Returns
        -------
        ndarray of shape (step_count, sample_count)
            Normal scores.
        """
        step_count = len(self.decay)
        filtered = kalman.run_filter(*self, np.zeros(step_count), np.zeros(step_count, bool))
        scores = generator.standard_normal((step_count, sample_count))
        kalman.correlate_noise(*self, filtered.covariances, filtered.precision, scores)
        return scores

    def sample_conditional_scores(
        self,
        scores: FloatArray,
        is_censored: BoolArray,
        sample_count: int,
        generator: np.random.Generator,
    ) -> FloatArray:
        """Draw series of scores that pass through the observed ones.

        Parameters
        ----------
        scores, is_censored
            As in `compute_posterior`.
        sample_count, generator
            As in `sample_scores`.

        Returns
        -------
        ndarray of shape (step_count, sample_count)
            Normal scores.

        References
        ----------
        Durbin, J. and Koopman, S. J. (2002). A simple and efficient simulation smoother for
        state space time series analysis. Biometrika, 89.
        """
        filtered = kalman.run_filter(*self, scores, is_censored)
        samples = self.sample_scores(sample_count, generator)
        residuals = filtered.observations[:, None] - samples
        std = np.sqrt(filtered.noise_variance[is_censored, None])
        residuals[is_censored] += std * generator.standard_normal((len(std), sample_count))
        samples += self._smooth_series(filtered, residuals)
        return samples

    def compute_posterior(
        self, scores: FloatArray, is_censored: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        """Compute the distribution of the score at each step, given the observed scores.

        Parameters
        ----------
        scores : ndarray of shape (step_count,)
            Observed scores; NaN where missing.
        is_censored : ndarray of bool, shape (step_count,)
            True where the score is only an upper bound, as for a zero flow.

        Returns
        -------
        mean, std : ndarray of shape (step_count,)
            Posterior mean and standard deviation.
        """
        filtered = kalman.run_filter(*self, scores, is_censored)
        mean = self._smooth_series(filtered, filtered.observations[:, None])[:, 0]
        return mean, kalman.compute_smoothed_std(*self, filtered.covariances, filtered.precision)

    def interpolate_residuals(self, residuals: FloatArray) -> FloatArray:
        """Interpolate residuals across their gaps, assuming the autocorrelation of the scores.

        Parameters
        ----------
        residuals : ndarray of shape (step_count,)
            Residuals in any unit; NaN where missing.

        Returns
        -------
        ndarray of shape (step_count,)
            Smoothed residuals, without gaps.
        """
        filtered = kalman.run_filter(*self, residuals, np.zeros(len(residuals), bool))
        return self._smooth_series(filtered, filtered.observations[:, None])[:, 0]

    def _smooth_series(self, filtered: kalman.KalmanFilterOutput, values: FloatArray) -> FloatArray:
        """Apply the Kalman smoother to each column of `values`."""
        return kalman.compute_smoothed_mean(*self, filtered.covariances, filtered.precision, values)


@dataclass(frozen=True)
class AutocorrelationModel:
    """Dependence of the score process on the change of flow, the precipitation and the flow.

    Attributes
    ----------
    step : Step
        Time step of the model.
    weights : ndarray
        Log variance of each component, three effects of the covariates on the decay rate, and
        two effects on the split of the variance between fast and slow components.
    """

    step: Step
    weights: FloatArray

    @classmethod
    def fit(
        cls, step: Step, covariates: FloatArray, scores: FloatArray, is_censored: BoolArray
    ) -> Self:
        """Estimate the weights by penalised maximum likelihood.

        Parameters
        ----------
        step : Step
            Time step of the series.
        covariates : ndarray of shape (step_count, 3)
            Standardised change of flow, precipitation and flow level.
        scores, is_censored : ndarray of shape (step_count,)
            Observed scores (NaN where missing), and whether each is only an upper bound.

        Returns
        -------
        AutocorrelationModel
            The fitted model.
        """
        start = np.r_[np.zeros(len(TIMESCALE_DAYS[step])), 0.4, 0.3, 0.0, 0.0, 0.0]
        problem, penalty = (
            _ScoreLikelihood(step, covariates, scores, is_censored),
            Penalty(4.0, start),
        )
        result = levenberg_marquardt(problem, start, penalty=penalty, max_iter=6, tolerance=2e-4)
        return cls(step, result.weights)

    def build_process(self, covariates: FloatArray) -> ScoreProcess:
        """Build the score process over the steps of a record.

        Parameters
        ----------
        covariates : ndarray of shape (step_count, 3)
            Standardised change of flow, precipitation and flow level.

        Returns
        -------
        ScoreProcess
            A process with unit variance at every step.
        """
        days = np.array(TIMESCALE_DAYS[self.step])
        log_variances, rate_slopes, tilt_slopes = np.split(self.weights, [len(days), len(days) + 3])
        decay = np.exp(np.outer(-self.step.days / days, np.exp(covariates @ rate_slopes)))
        tilt = covariates[:, [FLOW_CHANGE, FLOW_LEVEL]] @ tilt_slopes
        variances = np.exp(log_variances[:, None] + np.outer(np.linspace(1, -1, len(days)), tilt))
        loadings = np.sqrt(variances / variances.sum(axis=0))
        return ScoreProcess(np.ascontiguousarray(decay.T), np.ascontiguousarray(loadings.T))


@dataclass(frozen=True)
class _ScoreLikelihood:
    """Least-squares problem whose cost is twice the negative log-likelihood of the scores."""

    step: Step
    covariates: FloatArray
    scores: FloatArray
    is_censored: BoolArray

    def _compute_terms(self, weights: FloatArray) -> FloatArray:
        """Compute the standardised innovations and the logs of their variances."""
        process = AutocorrelationModel(self.step, weights).build_process(self.covariates)
        *_, innovations, variances = kalman.run_filter(*process, self.scores, self.is_censored)
        return np.array([innovations, np.log(variances / kalman.JITTER)])

    def cost(self, weights: FloatArray) -> float:
        """Compute twice the negative log-likelihood, up to a constant."""
        innovations, log_variances = self._compute_terms(weights)
        return float(innovations @ innovations + log_variances.sum())

    def linearise(self, weights: FloatArray) -> Quadratic:
        """Compute the gradient by finite differences, with Fisher information as curvature."""
        innovations, log_variances = terms = self._compute_terms(weights)
        offsets = FINITE_DIFFERENCE_STEP * np.eye(len(weights))
        perturbed = np.array([self._compute_terms(weights + offset) for offset in offsets])
        jacobian, log_jacobian = ((perturbed - terms) / FINITE_DIFFERENCE_STEP).swapaxes(0, 1)
        return Quadratic(
            float(innovations @ innovations + log_variances.sum()),
            jacobian @ innovations + log_jacobian.sum(axis=1) / 2,
            jacobian @ jacobian.T + log_jacobian @ log_jacobian.T / 4,
        )
