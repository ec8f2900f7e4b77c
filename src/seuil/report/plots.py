"""Plotly traces, axes and plots as plain dictionaries, in one style.

Values may be arrays, Series, dates or messages; `page` serialises them.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from seuil.common.messages import Message
from seuil.records.step import SECONDS_PER_DAY
from seuil.report.blocks import DisplayText

type PlotlySpec = dict[str, Any]

# These colours remain distinct in greyscale and with the common colour vision deficiencies.
OBSERVED_COLOUR = "#1b2733"
SIMULATED_COLOUR = "#d9540b"
INTERVAL_COLOUR = "rgba(217, 84, 11, 0.2)"
BASELINE_COLOUR = "#8793a0"
PRECIPITATION_COLOUR = "#2b7bba"
WARNING_COLOUR = "#e0a100"
PALETTE = (
    *(SIMULATED_COLOUR, PRECIPITATION_COLOUR, "#00876c", "#a8509c"),
    *(WARNING_COLOUR, "#63b3e4", BASELINE_COLOUR),
)

NUMBER_FORMAT = ",.3~r"  # d3 format for three significant digits
MAX_DECADES = 6
NO_LEGEND_OR_HOVER: frozendict[str, Any] = frozendict(showlegend=False, hoverinfo="skip")


def create_line_trace(
    y: Any, name: DisplayText, colour: str, *, width: float = 1.4, dash: str = "solid", **extra: Any
) -> PlotlySpec:
    """Create a line trace, which is interrupted at NaN values.

    Parameters
    ----------
    y : array-like
    name : str or Message
        Legend entry.
    colour, width, dash
        CSS colour, width in pixels and Plotly dash style.
    **extra
        Other Plotly trace attributes, such as `x` or `yaxis`.
    """
    style = {"color": colour, "width": width, "dash": dash}
    return {"type": "scatter", "mode": "lines", "y": y, "name": name, "line": style, **extra}


def create_marker_trace(
    y: Any, name: DisplayText, colour: str, *, size: float = 5, **extra: Any
) -> PlotlySpec:
    """Create a trace of unconnected markers.

    Parameters
    ----------
    y, name, colour, **extra
        As in `create_line_trace`.
    size : float
        Marker diameter in pixels.
    """
    marker = {"color": colour, "size": size}
    return {"type": "scatter", "mode": "markers", "y": y, "name": name, "marker": marker, **extra}


def create_bar_trace(y: Any, name: DisplayText, colour: str, **extra: Any) -> PlotlySpec:
    """Create a trace of vertical bars.

    Parameters
    ----------
    y, name, colour, **extra
        As in `create_line_trace`.
    """
    return {"type": "bar", "y": y, "name": name, "marker": {"color": colour}, **extra}


def create_interval_traces(lower: Any, upper: Any, **extra: Any) -> list[PlotlySpec]:
    """Create the two traces that shade a 90 % prediction interval.

    Parameters
    ----------
    lower, upper : array-like
        Bounds of the interval.
    **extra
        Other Plotly attributes of both traces.
    """
    name, colour = Message("page.prediction_interval"), INTERVAL_COLOUR
    extra |= {"width": 0, "legendgroup": "interval", "hovertemplate": "%{y}<extra>%{meta}</extra>"}
    return [
        create_line_trace(
            lower, name, colour, meta=Message("page.lower"), showlegend=False, **extra
        ),
        create_line_trace(upper, name, colour, meta=Message("page.upper"), **extra)
        | {"fill": "tonexty", "fillcolor": colour},
    ]


def create_flag_trace(
    flags: Any, name: DisplayText, colour: str, base: float, height: float, **extra: Any
) -> PlotlySpec:
    """Create a horizontal strip over the flagged time steps of a `create_time_plot`.

    Parameters
    ----------
    flags : array-like of bool
    name, colour, **extra
        As in `create_line_trace`.
    base, height : float
        The strip extends from `base` to `base + height` on its y axis.
    """
    y = np.where(flags, height, np.nan)
    return create_bar_trace(y, name, colour, base=base, hoverinfo="skip", **extra)


def compute_log_scale(*values: Any) -> PlotlySpec:
    """Compute the range and the ticks of a logarithmic axis of at most six decades.

    Parameters
    ----------
    *values : array-like
        Data to show. Values that are not positive are ignored.

    Returns
    -------
    dict
        Attributes for `create_axis`.
    """
    data = np.concatenate([np.ravel(part) for part in values])
    logs = np.log10(data[data > 0]) if (data > 0).any() else np.zeros(1)
    high = float(logs.max()) + 0.05
    low = max(float(logs.min()) - 0.05, high - MAX_DECADES)
    digits = (1,) if high - low > 3 else (1, 2, 5) if high - low > 1 else range(1, 10)
    powers = range(math.floor(low), math.ceil(high) + 1)
    return {
        "type": "log",
        "range": [low, high],
        "tickmode": "array",
        "tickvals": [digit * 10.0**power for power in powers for digit in digits],
        "tickformat": NUMBER_FORMAT,
    }


def create_axis(title: DisplayText = "", **extra: Any) -> PlotlySpec:
    """Create an axis in the style of the reports.

    Parameters
    ----------
    title : str or Message
    **extra
        Other Plotly axis attributes.
    """
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 12}},
        "automargin": True,
        "gridcolor": "rgba(27, 39, 51, 0.09)",
        "linecolor": "#aab4be",
        "zeroline": False,
        "showline": True,
        "hoverformat": NUMBER_FORMAT,
        **extra,
    }


def create_flow_axis(unit: str, **extra: Any) -> PlotlySpec:
    """Create a linear flow axis that starts at zero.

    Parameters
    ----------
    unit : str
        Display name of the flow unit.
    **extra
        Other Plotly axis attributes.
    """
    return create_axis(Message("page.flow_axis", {"unit": unit}), rangemode="tozero", **extra)


def create_plot(traces: Sequence[PlotlySpec], *, height: int = 340, **layout: Any) -> PlotlySpec:
    """Create a plot from traces that have their own `x` values.

    Parameters
    ----------
    traces : sequence of dict
    height : int
        In pixels.
    **layout
        Plotly layout attributes, which replace the defaults.
    """
    defaults = {
        "height": height,
        "margin": {"l": 56, "r": 12, "t": 30, "b": 36},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#33414f"},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "colorway": PALETTE,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},
        "xaxis": create_axis(),
        "yaxis": create_axis(),
    }
    return {"data": list(traces), "layout": defaults | layout}


def create_time_plot(
    dates: pd.DatetimeIndex, traces: Sequence[PlotlySpec], **layout: Any
) -> PlotlySpec:
    """Create a zoomable plot of time series that share their dates.

    The page stores every value but draws only the local extremes of the visible range, so the plot
    remains responsive for any record length.

    Parameters
    ----------
    dates : DatetimeIndex
    traces : sequence of dict
        Each has one `y` value for each date, and no `x`.
    **layout
        As in `create_plot`. To stack panels, give `yaxis`, `yaxis2`, ... separate domains.
    """
    seconds = dates.as_unit("s").to_numpy().astype(np.int64)
    steps = np.diff(seconds)
    # Dates are run-length encoded as (step in seconds, count): one run for a regular calendar.
    starts = np.flatnonzero(np.diff(steps, prepend=0))
    runs = np.column_stack([steps[starts], np.diff(starts, append=len(steps))])
    min_step_days = steps.min(initial=31 * SECONDS_PER_DAY) / SECONDS_PER_DAY
    hover = "%b %Y" if min_step_days > 1 else "%-d %b %Y" + (" %H:%M" if min_step_days < 1 else "")
    layout = {"yaxis": create_axis(), "barmode": "overlay"} | layout
    for name in layout:
        if name.startswith("yaxis"):
            layout[name] = {"fixedrange": True, **layout[name]}
    layout["xaxis"] = create_axis(type="date", hoverformat=hover, range=[dates[0], dates[-1]])
    calendar = {"start": seconds[0], "runs": runs.tolist()}
    return create_plot(traces, **layout) | {"calendar": calendar}
