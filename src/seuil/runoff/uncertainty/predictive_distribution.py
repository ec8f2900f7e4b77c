"""Joint distribution of the true flow over the time steps of a record."""

from dataclasses import dataclass

import numpy as np

from seuil.common.arrays import BoolArray, FloatArray
from seuil.records import Step
from seuil.runoff.uncertainty.autocorrelation import ScoreProcess
from seuil.runoff.uncertainty.conditional_quantiles import MarginalDistributions
from seuil.runoff.uncertainty.flood_selection import FloodSelection


@dataclass(frozen=True)
class PredictiveDistribution:
    """Distribution of a flow series: one marginal a step, joined by a Gaussian process.

    Attributes
    ----------
    reference_flow : ndarray of shape (step_count,)
        Simulated flow in mm/day or, in long gaps of precipitation, the seasonal mean flow.
    marginals : MarginalDistributions
        Conversion between flows and normal scores.
    process : ScoreProcess
        Autocorrelation of the normal scores.
    is_precipitation_missing : ndarray of bool, shape (step_count,)
        True where the record has no precipitation value.
    """

    reference_flow: FloatArray
    marginals: MarginalDistributions
    process: ScoreProcess
    is_precipitation_missing: BoolArray

    def select_steps(self, rows: slice) -> PredictiveDistribution:
        """Restrict the distribution to a range of time steps.

        Parameters
        ----------
        rows : slice
            Consecutive steps.

        Returns
        -------
        PredictiveDistribution
            Distribution over those steps.
        """
        return PredictiveDistribution(
            self.reference_flow[rows],
            self.marginals.select_steps(rows),
            ScoreProcess(*(array[rows] for array in self.process)),
            self.is_precipitation_missing[rows],
        )

    def sample_flows(self, sample_count: int, generator: np.random.Generator) -> FloatArray:
        """Draw flow series, without conditioning on any observation.

        Parameters
        ----------
        sample_count : int
            Number of series.
        generator : numpy.random.Generator
            Source of random numbers.

        Returns
        -------
        ndarray of shape (step_count, sample_count)
            Flows in mm/day.
        """
        return self.marginals.convert_to_flows(self.process.sample_scores(sample_count, generator))

    def fit_flood_selection(self, observed: FloatArray, step: Step) -> FloodSelection:
        """Estimate which gaps of the observed flow were caused by floods.

        Parameters
        ----------
        observed : ndarray of shape (step_count,)
            Observed flow in mm/day; NaN where missing.
        step : Step
            Time step of the record.

        Returns
        -------
        FloodSelection
            One row for each missing step.
        """
        scores = self.marginals.convert_to_scores(observed)
        posterior = self.process.compute_posterior(scores, observed == 0)
        return FloodSelection.fit(self.marginals, observed, posterior, step)

    def sample_conditional_flows(
        self,
        observed: FloatArray,
        sample_count: int,
        generator: np.random.Generator,
        selection: FloodSelection | None = None,
    ) -> FloatArray:
        """Draw flow series that equal the observed flows and fill the gaps between them.

        Parameters
        ----------
        observed : ndarray of shape (step_count,)
            Observed flow in mm/day; NaN where missing.
        sample_count : int
            Number of series.
        generator : numpy.random.Generator
            Source of random numbers.
        selection : FloodSelection, optional
            Cause of the gaps; by default they are independent of the flow.

        Returns
        -------
        ndarray of shape (step_count, sample_count)
            Flows in mm/day.
        """
        scores = self.process.sample_conditional_scores(
            self.marginals.convert_to_scores(observed), observed == 0, sample_count, generator
        )
        if selection is not None:
            # The samples are not spread too, because that would overestimate their maxima.
            scores[selection.rows] += selection.score_shift
        flows, is_observed = self.marginals.convert_to_flows(scores), np.isfinite(observed)
        flows[is_observed] = observed[is_observed, None]
        return flows
