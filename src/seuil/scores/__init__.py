"""Scores of simulated or forecast flows. Arguments are keyword-only, so none can be swapped."""

from seuil.scores.efficiency import (
    bias_percent,
    coverage,
    kge,
    low_flow_error_percent,
    nse,
    nse_log,
    nse_sqrt,
    peak_error_percent,
    persistence_skill,
    r_squared,
    rmse,
    skill,
    summary,
)

__all__ = [
    "bias_percent",
    "coverage",
    "kge",
    "low_flow_error_percent",
    "nse",
    "nse_log",
    "nse_sqrt",
    "peak_error_percent",
    "persistence_skill",
    "r_squared",
    "rmse",
    "skill",
    "summary",
]
