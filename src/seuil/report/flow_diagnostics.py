"""Report section with four comparisons of simulated and observed flows, on the scored steps."""

import math

import numpy as np
import pandas as pd

from seuil.common.messages import Message
from seuil.records import Step
from seuil.report import plots
from seuil.report.blocks import ReportFigure, ReportSection
from seuil.report.formatting import format_unit, list_month_abbreviations
from seuil.report.series import get_evaluation_period, select_scored_rows

FLOW_COLOURS = frozendict(observed=plots.OBSERVED_COLOUR, simulated=plots.SIMULATED_COLOUR)
FLOW_COLUMNS = list(FLOW_COLOURS)
TRAINING_COLOUR = "#f0b48e"
CURVE_POINT_COUNT = 400
MAX_SCATTER_POINTS = 1500  # for each period
MIN_COMPLETE_YEAR_DAYS = 360
HM3_PER_M3S_DAY = 0.0864


def build_flow_section(series: pd.DataFrame, step: Step, lang: str) -> ReportSection:
    """Build the flow duration curve, the monthly regime, the scatter plot and the annual volumes.

    Parameters
    ----------
    series : DataFrame
        Result of `RiverModel.series`.
    step : Step
    lang : {"en", "fr"}
    """
    period = get_evaluation_period(series)
    rows, unit = select_scored_rows(series, period), format_unit(series.attrs["unit"], step, lang)
    period_name = Message(f"report.{period}_period")
    blocks = [
        _build_duration_figure(rows, unit, period_name),
        _build_regime_figure(rows, unit, period_name, lang),
        _build_scatter_figure(series, unit),
        _build_volume_figure(series, step),
    ]
    return ReportSection("flows", Message("report.flows"), blocks)


def _build_duration_figure(rows: pd.DataFrame, unit: str, period: Message) -> ReportFigure:
    """Plot the observed and simulated flow duration curves on a logarithmic axis."""
    # Cosine spacing concentrates the ranks at both ends, where the curve is steepest.
    spacing = (1 - np.cos(np.linspace(0, np.pi, CURVE_POINT_COUNT))) / 2
    ranks = np.unique(np.round(spacing * (len(rows) - 1)).astype(int))
    exceedance = 100 * (ranks + 1) / (len(rows) + 1)
    curves = [np.sort(rows[name])[::-1][ranks] for name in FLOW_COLUMNS]
    traces = [
        plots.create_line_trace(
            np.where(y > 0, y, np.nan), Message(f"report.{name}"), colour, width=2, x=exceedance
        )
        for y, (name, colour) in zip(curves, FLOW_COLOURS.items(), strict=True)
    ]
    x_axis = plots.create_axis(Message("report.exceedance_axis"), range=[0, 100])
    y_title = Message("page.flow_axis", {"unit": unit})
    y_axis = plots.create_axis(y_title, **plots.compute_log_scale(*curves))
    suffix = "_zero_flow" if any(curve[-1] <= 0 for curve in curves) else ""
    caption = Message(f"report.duration_caption{suffix}", {"period": period})
    plot = plots.create_plot(traces, xaxis=x_axis, yaxis=y_axis)
    return ReportFigure(plot, Message("report.duration"), caption, is_half_width=True)


def _build_regime_figure(rows: pd.DataFrame, unit: str, period: Message, lang: str) -> ReportFigure:
    """Plot the observed and simulated mean flow of each calendar month."""
    means = rows[FLOW_COLUMNS].groupby(rows.index.month).mean().reindex(range(1, 13))
    style = {"x": list_month_abbreviations(lang), "mode": "lines+markers"}
    traces = [
        plots.create_line_trace(means[name], Message(f"report.{name}"), colour, width=2) | style
        for name, colour in FLOW_COLOURS.items()
    ]
    x_axis = plots.create_axis(type="category", showgrid=False, range=[-0.5, 11.5])
    plot = plots.create_plot(traces, xaxis=x_axis, yaxis=plots.create_flow_axis(unit))
    caption = Message("report.regime_caption", {"period": period})
    return ReportFigure(plot, Message("report.regime"), caption, is_half_width=True)


def _build_scatter_figure(series: pd.DataFrame, unit: str) -> ReportFigure:
    """Plot simulated against observed flows, for the training and test periods."""
    limit = 1.04 * select_scored_rows(series, "train", "test")[FLOW_COLUMNS].max(axis=None)
    diagonal = {"x": [0, limit], "width": 1, "dash": "dot", **plots.NO_LEGEND_OR_HOVER}
    traces = [plots.create_line_trace([0, limit], "", plots.OBSERVED_COLOUR, **diagonal)]
    for period, colour in (("train", plots.BASELINE_COLOUR), ("test", plots.SIMULATED_COLOUR)):
        if len(rows := _drop_overlapping_points(select_scored_rows(series, period), limit)):
            name = Message(f"report.period_{period}")
            trace = plots.create_marker_trace(rows["simulated"], name, colour, x=rows["observed"])
            trace["marker"]["opacity"] = 0.6
            traces.append(trace)
    titles = (Message(f"report.{name}_axis", {"unit": unit}) for name in FLOW_COLUMNS)
    x_axis, y_axis = (plots.create_axis(title, range=[-limit / 100, limit]) for title in titles)
    plot = plots.create_plot(traces, xaxis=x_axis, yaxis=y_axis, hovermode="closest")
    caption = Message("report.scatter_caption")
    return ReportFigure(plot, Message("report.scatter"), caption, is_half_width=True)


def _drop_overlapping_points(rows: pd.DataFrame, axis_limit: float) -> pd.DataFrame:
    """Keep one point in each cell of successively coarser grids, which preserves the outliers."""
    cell_count = 400.0
    while len(rows) > MAX_SCATTER_POINTS:
        rows = rows[~(rows[FLOW_COLUMNS] * cell_count // axis_limit).duplicated()]
        cell_count /= 1.3
    return rows


def _build_volume_figure(series: pd.DataFrame, step: Step) -> ReportFigure:
    """Plot the observed and simulated volume of each calendar year, marking incomplete years."""
    rows = select_scored_rows(series, "train", "test")
    days, is_depth = step.get_lengths(rows.index), series.attrs["unit"] == "mm"
    volumes = rows[FLOW_COLUMNS].mul(1 if is_depth else days * HM3_PER_M3S_DAY, axis=0)
    for period in ("train", "test"):
        volumes[f"simulated_{period}"] = volumes["simulated"].where(rows["period"] == period, 0)
    annual = volumes.assign(days=days).groupby(rows.index.year).sum()
    training = annual["simulated_train"]
    bars: list[tuple[str, str, plots.PlotlySpec]] = [
        ("observed", plots.OBSERVED_COLOUR, {"offset": -0.38}),
        ("simulated_train", TRAINING_COLOUR, {"offset": 0}),
        ("simulated_test", plots.SIMULATED_COLOUR, {"offset": 0, "base": training}),
    ]
    traces = [
        plots.create_bar_trace(y.where(y != 0), Message(f"report.{name}"), colour, **position)
        | {"x": annual.index, "width": 0.38}
        for name, colour, position in bars
        if (y := annual[name]).any()
    ]
    heights = annual.loc[annual["days"] < MIN_COMPLETE_YEAR_DAYS, FLOW_COLUMNS].max(axis=1)
    if len(heights):
        asterisk = {"mode": "text", "text": "*", "textposition": "top center", "cliponaxis": False}
        trace = {"type": "scatter", "x": heights.index, "y": heights, **plots.NO_LEGEND_OR_HOVER}
        traces.append(trace | asterisk)
    tick_step = math.ceil((annual.index[-1] - annual.index[0] + 1) / 9)
    x_axis = plots.create_axis(showgrid=False, dtick=tick_step, tickformat="d", hoverformat="d")
    y_axis = plots.create_axis(Message(f"report.volume_{'mm' if is_depth else 'hm3'}"))
    plot = plots.create_plot(traces, barmode="overlay", xaxis=x_axis, yaxis=y_axis)
    caption = Message(f"report.volumes_caption{'_incomplete' if len(heights) else ''}")
    return ReportFigure(plot, Message("report.volumes"), caption, is_half_width=True)
