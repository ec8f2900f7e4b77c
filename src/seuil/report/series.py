"""Selections from the table of `RiverModel.series`, shared by scores, verdict and figures."""

import pandas as pd

from seuil.hydrology.periods import DateSpan, find_spans
from seuil.scores.pairs import MIN_PAIR_COUNT


def select_scored_rows(series: pd.DataFrame, *periods: str) -> pd.DataFrame:
    """Return the rows that count in the scores of the given periods.

    Parameters
    ----------
    series : DataFrame
        Result of `RiverModel.series`.
    *periods : {"train", "test"}
    """
    return series[series["scored"] & series["period"].isin(periods)]


def get_evaluation_period(series: pd.DataFrame) -> str:
    """Return "test" if the test period has enough rows to be scored, and "train" otherwise.

    Parameters
    ----------
    series : DataFrame
        Result of `RiverModel.series`.
    """
    return "test" if len(select_scored_rows(series, "test")) >= MIN_PAIR_COUNT else "train"


def find_flag_spans(flags: pd.Series) -> list[DateSpan]:
    """Return the first and the last date of each run of true values.

    Parameters
    ----------
    flags : Series of bool
        Indexed by date.
    """
    return find_spans(flags.index, flags.to_numpy(bool))
