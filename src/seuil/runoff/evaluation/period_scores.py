"""Scores of a simulated series, in the layout of scores.json."""

import math
from typing import Any

import pandas as pd

from seuil import scores
from seuil.report.series import find_flag_spans, select_scored_rows
from seuil.scores.pairs import MIN_PAIR_COUNT


def compute_period_scores(series: pd.DataFrame) -> dict[str, Any]:
    """Score the training period and the test period.

    Parameters
    ----------
    series : DataFrame
        Result of `RiverModel.series`.

    Returns
    -------
    dict
        For "train" and "test": the date ranges as "periods", followed by the result of
        `compute_row_scores`; or None if the period has too few scored rows.
    """
    result = {}
    for period in ("train", "test"):
        row_scores = compute_row_scores(select_scored_rows(series, period))
        ranges = format_period_ranges(series["period"] == period)
        result[period] = row_scores and {"periods": ranges, **row_scores}
    return result


def format_period_ranges(flags: pd.Series) -> list[str]:
    """Return each run of flagged time steps as "YYYY-MM-DD:YYYY-MM-DD", as `seuil.fit` accepts.

    Parameters
    ----------
    flags : Series of bool
        Indexed by date.
    """
    return [f"{first:%Y-%m-%d}:{last:%Y-%m-%d}" for first, last in find_flag_spans(flags)]


def compute_row_scores(rows: pd.DataFrame) -> dict[str, Any] | None:
    """Score the model and the seasonal mean on the given rows.

    Parameters
    ----------
    rows : DataFrame
        Rows of `RiverModel.series`.

    Returns
    -------
    dict or None
        The model's scores by name, and those of the seasonal mean under "baseline". An undefined
        score is None. The result is None if there are too few rows.
    """
    if len(rows) < MIN_PAIR_COUNT:
        return None
    observed, simulated, baseline, lower, upper = (
        rows[name].to_numpy() for name in ("observed", "simulated", "baseline", "lower", "upper")
    )
    model_scores = scores.summary(observed=observed, simulated=simulated) | {
        "coverage": scores.coverage(observed=observed, lower=lower, upper=upper),
        "baseline_skill": scores.skill(observed=observed, simulated=simulated, reference=baseline),
    }
    baseline_scores = scores.summary(observed=observed, simulated=baseline)
    return _replace_non_finite(model_scores) | {"baseline": _replace_non_finite(baseline_scores)}


def _replace_non_finite(values: dict[str, float]) -> dict[str, Any]:
    """Replace NaN and infinite values with None, because JSON cannot represent them."""
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
