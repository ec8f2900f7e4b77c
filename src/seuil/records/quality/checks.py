"""The quality checks, in the order of their findings: the most serious first."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from seuil.common.arrays import BoolArray, FloatArray, find_true_runs
from seuil.common.messages import Message
from seuil.common.text import format_list
from seuil.records.quality_finding import QualityFinding, Severity
from seuil.records.record import FORCING_COLUMNS, Record
from seuil.records.step import DAYS_PER_YEAR, Step

type QualityCheck = Callable[[Record], Iterable[QualityFinding]]
type RowIndex = int | np.integer

QUALITY_CHECKS: list[QualityCheck] = []


def findings(record: Record) -> list[QualityFinding]:
    """Run every registered quality check on a record, without modifying it.

    Parameters
    ----------
    record : Record
        Record to check.

    Returns
    -------
    list of QualityFinding
        The warnings about the files, then the findings about the values, the most serious first.
    """
    return [*record.doubts, *(finding for check in QUALITY_CHECKS for finding in check(record))]


def register_check(check: QualityCheck) -> QualityCheck:
    """Append a function to the checks that `findings` runs; use it as a decorator.

    Parameters
    ----------
    check : callable
        Function that takes a `Record` and yields `QualityFinding` objects.

    Returns
    -------
    callable
        `check`, unchanged.
    """
    QUALITY_CHECKS.append(check)
    return check


def _create_finding(
    record: Record,
    name: str,
    variable: str | None,
    rows: tuple[RowIndex, RowIndex] | None = None,
    severity: Severity = "warning",
    **values: object,
) -> QualityFinding:
    """Create the finding `quality.<name>`; `rows` are the first and last row concerned."""
    date_range = None
    if variable:
        values["variable"] = Message(f"records.{variable}")
    if rows:
        date_range = record.frame.index[rows[0]], record.frame.index[rows[1]]
        values["first"], values["last"] = (d.strftime(record.step.date_format) for d in date_range)
    return QualityFinding(f"quality.{name}", values, severity, variable, date_range)


def _get_values(record: Record, variable: str) -> FloatArray:
    """Return the values of a variable; all NaN if the record lacks it."""
    if variable == "flow":
        return record.flow.to_numpy(float)
    if FORCING_COLUMNS[variable] not in record.frame:
        return np.full(len(record.frame), np.nan)
    return record.frame[FORCING_COLUMNS[variable]].to_numpy(float)


def _count_years(record: Record, mask: BoolArray) -> float:
    """Return the total duration, in years, of the steps where `mask` is True."""
    return float(mask.sum() * record.step.days / DAYS_PER_YEAR)


@register_check
def _check_runoff_ratio(record: Record) -> Iterator[QualityFinding]:
    """Report a ratio of runoff to precipitation that is above 1 or close to 0."""
    rain, runoff = _get_values(record, "rain"), record.runoff_mm
    if runoff is None:
        return
    is_known = ~np.isnan(rain + runoff)
    rain_total, years = rain[is_known].sum(), _count_years(record, is_known)
    if rain_total <= 0 or years < 0.08:
        return
    ratio = float(runoff[is_known].sum() / rain_total)
    # Over less than a year, the change in storage can dominate the water balance.
    if ratio > (1 if years > 0.9 else 20):
        yield _create_finding(record, "runoff_high", "flow", severity="critical", ratio=ratio)
    elif years > 0.9 and ratio < (0.02 if rain_total / years > 800 else 0.005):
        yield _create_finding(record, "runoff_low", "flow", severity="critical", ratio=ratio)


@register_check
def _check_annual_means(record: Record) -> Iterator[QualityFinding]:
    """Report an implausible mean annual precipitation, PET (mm) or temperature (°C)."""
    for variable, low, high in (("rain", 60, 7000), ("pet", 100, 3200), ("temp", -25, 35)):
        values = _get_values(record, variable)
        is_known = ~np.isnan(values)
        if _count_years(record, is_known) < 0.9:
            continue
        mean = float(values[is_known].mean())
        mean = mean if variable == "temp" else mean * DAYS_PER_YEAR / record.step.days
        if not low <= mean <= high:
            yield _create_finding(record, f"{variable}_mean", variable, None, "critical", mean=mean)


@register_check
def _check_flow_jumps(record: Record) -> Iterator[QualityFinding]:
    """Report step-to-step flow ratios far beyond the usual ones of the record."""
    flow = _get_values(record, "flow")
    rows = np.flatnonzero(flow > 0)
    is_adjacent = np.diff(rows) == 1
    if len(rows) < 3 or not is_adjacent.any():
        return
    flow = flow[rows]
    changes = np.diff(np.log10(flow))
    # Near zero, rounding alone produces large ratios.
    is_tested = is_adjacent & (np.maximum(flow[1:], flow[:-1]) >= np.median(flow) / 4)
    quantile = 0.99 if len(rows) > 1000 else 0.9 if len(rows) > 30 else 0.5
    rise, fall = (np.quantile(sign * changes[is_adjacent], quantile) for sign in (1, -1))
    # A storm can multiply the flow of a flashy catchment by 100; no recession is that fast.
    rain = pd.Series(_get_values(record, "rain"))
    recent_rain = rain.rolling(record.step.count_steps(2) + 1, 1).sum().to_numpy()
    max_rise = np.where(recent_rain[rows[1:]] < 5, max(1.8, 2.5 * rise), max(2.5, 5 * rise))
    is_jump = is_tested & ((changes > max_rise) | (-changes > max(1.3, 3 * fall)))
    if len(rows := rows[1:][is_jump]):
        dates = format_list(record.frame.index[rows].strftime(record.step.date_format), 5)
        factor = float(10 ** np.abs(changes[is_jump]).max())
        bounds = rows[0], rows[-1]
        yield _create_finding(record, "flow_jump", "flow", bounds, factor=factor, dates=dates)


@register_check
def _check_level_shifts(record: Record) -> Iterator[QualityFinding]:
    """Report years whose mean differs from the others by far more than their variability."""
    years = record.frame.index.year.to_numpy()
    for variable, min_factor in (("rain", 4.0), ("flow", 10.0)):
        by_year = pd.Series(_get_values(record, variable)).groupby(years)
        means = by_year.mean()[by_year.count() * record.step.days > 300]
        logs = np.log(means[means > 0]).sort_values()
        if len(logs) < 3:
            continue
        split = int(np.diff(logs).argmax()) + 1
        minority, majority = sorted((logs.iloc[:split], logs.iloc[split:]), key=len)
        shift = logs.iloc[split] - logs.iloc[split - 1]
        if shift > np.log(min_factor) and shift > 4 * majority.std(ddof=0):
            factor = float(np.exp(abs(minority.median() - majority.median())))
            first, last = np.flatnonzero(np.isin(years, minority.index))[[0, -1]]
            values = {"years": format_list(sorted(minority.index)), "factor": factor}
            yield _create_finding(
                record, "level_shift", variable, (first, last), "critical", **values
            )


@register_check
def _check_rain_outlier(record: Record) -> Iterator[QualityFinding]:
    """Report an extreme precipitation maximum above three times the fourth largest value."""
    rain = _get_values(record, "rain")
    depths = np.sort(rain[rain > 0])
    threshold_mm = {Step.HOURLY: 150, Step.DAILY: 400, Step.MONTHLY: 1500}[record.step]
    if len(depths) > 10 and depths[-1] > max(threshold_mm, 3 * depths[-4]):
        row = np.nanargmax(rain)
        yield _create_finding(record, "rain_outlier", "rain", (row, row), value=float(depths[-1]))


@register_check
def _check_negative_flow(record: Record) -> Iterator[QualityFinding]:
    """Report negative flows."""
    if len(rows := np.flatnonzero(_get_values(record, "flow") < 0)):
        yield _create_finding(record, "negative_flow", "flow", (rows[0], rows[-1]), count=len(rows))


@register_check
def _check_flow_lead(record: Record) -> Iterator[QualityFinding]:
    """Report flow rises that correlate best with precipitation at a later step."""
    rain = _get_values(record, "rain")
    rise = np.diff(np.sqrt(_get_values(record, "flow").clip(0)), prepend=np.nan).clip(0)
    if (~np.isnan(rain + rise)).sum() < 100 or not (np.nanstd(rain) and np.nanstd(rise)):
        return
    if record.step is Step.MONTHLY:  # seasonality alone would correlate neighbouring months
        months = record.frame.index.month.to_numpy()
        rain, rise = (
            v - pd.Series(v).groupby(months).transform("mean").to_numpy() for v in (rain, rise)
        )
    rain, rise = (np.nan_to_num((v - np.nanmean(v)) / (np.nanstd(v) or 1)) for v in (rain, rise))
    max_lag = {Step.HOURLY: 48, Step.DAILY: 10, Step.MONTHLY: 3}[record.step]
    count = len(rain) - 2 * max_lag
    # Element k pairs each rise with the precipitation `k - max_lag` steps later.
    correlations = np.correlate(rain, rise[max_lag:-max_lag]) / max(count, 1)
    lead = int(correlations.argmax()) - max_lag
    causal_max = correlations[: max_lag + 1].max()
    if lead > 0 and correlations.max() > max(0.15, 4 / count**0.5, 1.15 * causal_max):
        yield _create_finding(record, "flow_leads", "flow", lead=lead)


@register_check
def _check_wet_season_zeros(record: Record) -> Iterator[QualityFinding]:
    """Report runs of zeros over whole months that are wet in the other years."""
    months = record.frame.index.month.to_numpy() - 1
    month_indices = record.frame.index.year.to_numpy() * 12 + months
    month_indices -= month_indices[0] - months[0]  # 0 is January of the first year
    for variable in ("rain", "flow"):
        values = _get_values(record, variable)
        starts, stops = find_true_runs(values == 0)
        is_long = (stops - starts) * record.step.days >= 28
        if not is_long.any():
            continue
        means = pd.Series(values).groupby(month_indices).mean()
        means = means.reindex(range((month_indices[-1] // 12 + 1) * 12)).to_numpy().reshape(-1, 12)
        overall_mean, runs = np.nanmean(means), []
        for start, stop in zip(starts[is_long], stops[is_long], strict=True):
            covered = np.unique(month_indices[start:stop])
            zero_months = covered[means.flat[covered] == 0][:12]
            others = means[:, zero_months % 12].copy()
            others[zero_months // 12, np.arange(len(zero_months))] = np.nan
            counts = (~np.isnan(others)).sum(0)
            # The months must be wet in nearly all other years, by more than a drought explains.
            is_wet = (counts >= 2) & ((others > 0.2 * overall_mean).sum(0) >= 0.8 * counts)
            if (np.nansum(others, axis=0) / counts.clip(1))[is_wet].sum() > 1.8 * overall_mean:
                runs.append((stop - start, start, stop - 1))
        if runs:
            yield _create_finding(record, "wet_zeros", variable, max(runs)[1:], count=len(runs))


@register_check
def _check_missing_dry_steps(record: Record) -> Iterator[QualityFinding]:
    """Report precipitation that has many gaps and no zero, as if dry steps were left blank."""
    rain = _get_values(record, "rain")
    rows = np.flatnonzero(~np.isnan(rain))
    if record.step is not Step.MONTHLY and len(rows) > 10 and not (rain == 0).any():
        fraction = float(1 - len(rows) / (rows[-1] - rows[0] + 1))
        if fraction > 0.3 and len(find_true_runs(np.isnan(rain))[0]) > len(rows) / 10:
            yield _create_finding(record, "no_dry_steps", "rain", fraction=fraction)


@register_check
def _check_constant_runs(record: Record) -> Iterator[QualityFinding]:
    """Report a value that is repeated for a week or more, depending on the variable."""
    # Zero flow, dry spells and drizzle are legitimately constant, hence the floors.
    for variable, days, floor in (("flow", 20, 0), ("rain", 7, 0.5), ("temp", 10, -np.inf)):
        if FORCING_COLUMNS.get(variable) in record.disaggregated_from:
            continue
        values = _get_values(record, variable)
        starts, ends = find_true_runs((values[1:] == values[:-1]) & (values[1:] > floor))
        lengths = ends - starts + 1
        min_lengths = np.full(len(starts), max(4, record.step.count_steps(days)))
        if variable == "flow" and len(starts):  # gauges round low flows coarsely
            min_lengths[values[starts] < np.nanquantile(values, 0.25)] *= 3
        if len(runs := np.flatnonzero(lengths >= min_lengths)):
            longest = runs[lengths[runs].argmax()]
            rows, value = (starts[longest], ends[longest]), float(values[starts[longest]])
            yield _create_finding(
                record, "constant_run", variable, rows, value=value, count=len(runs)
            )


@register_check
def _check_isolated_dates(record: Record) -> Iterator[QualityFinding]:
    """Report up to three rows that lie more than 700 days from the rest of the record."""
    rows = np.flatnonzero(record.frame.notna().any(axis=1))
    if len(rows) < 12:
        return
    i = int(np.diff(rows).argmax())
    if min(i + 1, len(rows) - i - 1) <= 3 and (rows[i + 1] - rows[i]) * record.step.days > 700:
        yield _create_finding(record, "isolated_dates", None, (rows[i], rows[i + 1]))
