"""Report section with precipitation and flows against time."""

import pandas as pd

from seuil.common.messages import Message
from seuil.records import Record, Step
from seuil.report import plots
from seuil.report.blocks import ReportFigure, ReportSection
from seuil.report.formatting import format_unit
from seuil.report.plots import PlotlySpec
from seuil.report.series import find_flag_spans, get_evaluation_period, select_scored_rows

PERIOD_COLOURS = frozendict({"warm-up": "#f0f0f0", "test": "#ebf4fb", "unused": "#f5eef8"})
# Number of time steps shown on each side of the highest flow.
DETAIL_HALF_WIDTH = frozendict({Step.HOURLY: 240, Step.DAILY: 120, Step.MONTHLY: 24})


def build_hydrograph_section(record: Record, series: pd.DataFrame, lang: str) -> ReportSection:
    """Build the hydrographs of the whole record and of the highest flow of the evaluation period.

    Parameters
    ----------
    record : Record
    series : DataFrame
        Result of `RiverModel.series(record)`.
    lang : {"en", "fr"}
    """
    period, half_width = get_evaluation_period(series), DETAIL_HALF_WIDTH[record.step]
    observed = select_scored_rows(series, period)["observed"]
    if observed.empty:
        period, observed = "simulated", series["simulated"]
    peak_index = series.index.get_loc(observed.idxmax())
    start = max(min(peak_index - half_width, len(series) - 2 * half_width), 0)
    overview = ReportFigure(
        _plot_hydrograph(record, series, lang, height=480),
        Message("report.whole_record"),
        Message("report.hydrograph_caption"),
        buttons=_build_view_buttons(series),
    )
    detail = _plot_hydrograph(record, series.iloc[start : start + 2 * half_width], lang, height=360)
    blocks = [overview, ReportFigure(detail, Message(f"report.peak_detail_{period}"))]
    return ReportSection("hydrograph", Message("report.hydrograph"), blocks)


def create_observation_traces(flow: pd.Series) -> list[PlotlySpec]:
    """Create a line for the observed flow, and markers for isolated values, which a line omits.

    Parameters
    ----------
    flow : Series
        Observed flow, with NaN in the gaps.
    """
    colour = plots.OBSERVED_COLOUR
    traces = [plots.create_line_trace(flow, Message("report.observed"), colour, width=1.2)]
    isolated = flow.where(flow.shift(1).isna() & flow.shift(-1).isna())
    if isolated.notna().any():
        markers = plots.create_marker_trace(
            isolated, "", colour, size=3, **plots.NO_LEGEND_OR_HOVER
        )
        traces.append(markers)
    return traces


def _plot_hydrograph(record: Record, series: pd.DataFrame, lang: str, height: int) -> PlotlySpec:
    """Plot the flows of `series`, below the precipitation and the strips that mark missing data."""
    precipitation, step = record.frame["precip_mm"].reindex(series.index), record.step
    has_flow = record.flow_unit is not None
    traces = [
        *plots.create_interval_traces(series["lower"], series["upper"]),
        *(create_observation_traces(series["observed"]) if has_flow else []),
        plots.create_line_trace(
            series["simulated"], Message("report.simulated"), plots.SIMULATED_COLOUR, width=1.2
        ),
        plots.create_bar_trace(
            precipitation, Message("report.precip_mm"), plots.PRECIPITATION_COLOUR, yaxis="y2"
        ),
    ]
    strips = (
        (series["observed"].isna() & has_flow, "missing_flow", plots.BASELINE_COLOUR, 0.0),
        (series["bridged"], "imputed_forcing", plots.WARNING_COLOUR, 0.5),
    )
    traces += [
        plots.create_flag_trace(flags, Message(f"report.{name}"), colour, base, 0.5, yaxis="y3")
        for flags, name, colour, base in strips
        if flags.any()
    ]
    flow_unit, depth_unit = (format_unit(unit, step, lang) for unit in (series.attrs["unit"], "mm"))
    return plots.create_time_plot(
        series.index,
        traces,
        height=height,
        yaxis=plots.create_flow_axis(flow_unit, domain=[0, 0.74]),
        yaxis2=plots.create_axis(
            depth_unit, domain=[0.8, 1], autorange="reversed", rangemode="tozero", nticks=4
        ),
        yaxis3={"domain": [0.75, 0.79], "range": [0, 1], "visible": False},
        shapes=_build_period_shapes(series, step),
    )


def _build_period_shapes(series: pd.DataFrame, step: Step) -> list[PlotlySpec]:
    """Build the background rectangles of the warm-up, test and unused periods."""
    half_step = pd.Timedelta(days=step.days / 2)
    return [
        {"type": "rect", "layer": "below", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 0}}
        | {"x0": first - half_step, "x1": last + half_step, "fillcolor": colour}
        | {"name": Message(f"report.period_{period}"), "legendgroup": period, "showlegend": i == 0}
        for period, colour in PERIOD_COLOURS.items()
        for i, (first, last) in enumerate(find_flag_spans(series["period"] == period))
    ]


def _build_view_buttons(series: pd.DataFrame) -> list[tuple[Message, PlotlySpec]]:
    """Build the buttons that select the date range and the scale of the flow axis."""
    views = {"whole_record": series.index, "period_test": series.index[series["period"] == "test"]}
    updates: dict[str, PlotlySpec] = {
        name: {"xaxis.range": [dates[0], dates[-1]]}
        for name, dates in views.items()
        if len(dates) > 1
    }
    flow = series["observed" if series["observed"].count() > 1 else "simulated"]
    log = plots.compute_log_scale(flow, series["upper"].max())
    linear = {"type": "linear", "autorange": True, "tickmode": "auto", "tickformat": ""}
    for name, scale in (("log_scale", log), ("linear_scale", linear)):
        updates[name] = {f"yaxis.{key}": value for key, value in scale.items()}
    return [(Message(f"report.{name}"), update) for name, update in updates.items()]
