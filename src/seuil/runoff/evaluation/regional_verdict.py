"""The verdict on a model that few flows, or none, calibrated."""

from dataclasses import replace

import numpy as np
import pandas as pd

from seuil.common.messages import translate_message
from seuil.records import Record, findings
from seuil.report import formatting
from seuil.result_types import AnnualMaximumComparison, ScoreMapping, Verdict
from seuil.runoff.evaluation.verdict import build_verdict
from seuil.runoff.simulation.calibrated_model import CalibratedModel


def build_regional_verdict(
    model: CalibratedModel,
    record: Record,
    series: pd.DataFrame,
    scores: ScoreMapping,
    lang: str,
    annual_maximum: AnnualMaximumComparison | None = None,
) -> Verdict:
    """State first how many flows calibrated and tested a model, and then grade it if possible.

    Parameters
    ----------
    model : CalibratedModel
        A model with `regional_errors`.
    record, series, scores, lang, annual_maximum
        See `build_verdict`.

    Returns
    -------
    Verdict
    """
    count = int(np.isfinite(model.history.observed).sum())
    key = f"verdict.{'few_flows' if count else 'ungauged'}_{'' if scores['test'] else 'un'}tested"
    headline = translate_message(key, lang, count=count)
    context = [note.translate(lang) for note in model.notes if "unfamiliar" in note.key]
    if not scores["test"]:  # Scores on a few training flows say nothing about other flows.
        warnings = [formatting.strip_directories(item).translate(lang) for item in findings(record)]
        context.append(translate_message("verdict.regional_interval", lang))
        return Verdict("untested", headline, "fair", context, [], [], warnings)
    verdict = build_verdict(record, series, scores, lang, annual_maximum)
    context.append(translate_message("verdict.simulated_baseline", lang))
    return replace(
        verdict, headline=f"{headline} {verdict.headline}", context=context + verdict.context
    )
