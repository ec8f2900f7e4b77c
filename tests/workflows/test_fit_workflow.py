import html
import io
import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil import scores
from seuil.common.messages import Message
from seuil.report.flow_diagnostics import build_flow_section
from seuil.workflows.fit import FILE_NAMES, results
from tests import synthetic_catchments as synthetic

SMALL_ENSEMBLE = {"members": 2, "plotly_url": "p.js"}


def read_with_gaps(frame):
    size = len(frame)
    frame.iloc[size // 2 : size // 2 + size // 50, frame.columns.get_loc("precip_mm")] = np.nan
    frame.iloc[-size // 5 :: 7, frame.columns.get_loc("flow_mm")] = np.nan
    return seuil.read(frame)


@pytest.fixture(scope="module")
def monthly_record():
    return read_with_gaps(synthetic.aggregate_monthly(synthetic.generate_daily_catchment(15)))


@pytest.mark.parametrize(
    ("create_frame", "lang", "unit"),
    [
        (lambda: synthetic.generate_hourly_catchment(1), "en", "mm/h"),
        (lambda: synthetic.generate_daily_catchment(5), "fr", "mm/j"),
        (
            lambda: synthetic.aggregate_monthly(synthetic.generate_daily_catchment(15)),
            "en",
            "mm/month",
        ),
    ],
    ids=["hourly", "daily", "monthly"],
)
def test_the_series_reproduces_the_scores(create_frame, lang, unit):
    result = results(read_with_gaps(create_frame()), lang=lang, **SMALL_ENSEMBLE)
    assert tuple(result.files) == FILE_NAMES
    series = pd.read_csv(io.StringIO(result.files["series.csv"]))
    saved = json.loads(result.files["scores.json"])
    assert set(series["period"]) == {"warm-up", "train", "test"}
    assert series["bridged"].any()
    assert not series["scored"][series["bridged"] | (series["period"] == "warm-up")].any()
    for period, rows in series[series["scored"]].groupby("period"):
        for subset, column in (
            (saved[period], "simulated"),
            (saved[period]["baseline"], "baseline"),
        ):
            repeated = scores.summary(observed=rows["observed"], simulated=rows[column])
            assert repeated == pytest.approx(
                {name: subset[name] for name in repeated}, rel=1e-11, abs=1e-11
            )
        assert saved[period]["nse"] == pytest.approx(
            synthetic.compute_nse(rows.observed, rows.simulated)
        )
        assert saved[period]["coverage"] == rows.observed.between(rows.lower, rows.upper).mean()
    text = re.sub(r"(?s)<(script|style).*?</\1>", "", result.files["report.html"])
    assert f" {unit}</p>" in text
    assert not re.search(r"\b(nan|None|inf|Message)\b|[{}]", re.sub("<.*?>", "", text))


def test_report_lists_reader_warnings(monthly_record):
    warning = Message("report.mm_per_year", {"depth": "a warning about 7"})
    flags = pd.DataFrame(
        {"precip_mm": monthly_record.frame.index.year == 2003}, monthly_record.frame.index
    )
    result = results(replace(monthly_record, doubts=(warning,), flags=flags), **SMALL_ENSEMBLE)
    assert str(warning) in result.verdict.findings
    for text in (warning, "from other gauges", monthly_record.origins["flow_mm"][0].message):
        assert str(text) in html.unescape(result.files["report.html"])


@pytest.mark.parametrize("column", ["flow_mm", "flow_m3s"])
def test_yearly_volumes_use_each_month_s_length(column):
    frame = synthetic.aggregate_monthly(synthetic.generate_daily_catchment(10)).rename(
        columns={"flow_mm": column}
    )
    frame.loc["2005-03", column] = np.nan
    record = seuil.read(frame)
    series = seuil.fit(record, members=2).series(record)
    observed, *_, stars = build_flow_section(series, record.step, "en").blocks[3].plot["data"]
    year = frame.loc["2004", column]
    seconds = 86400 * year.index.days_in_month
    expected = year.sum() if column == "flow_mm" else (year * seconds).sum() / 1e6
    assert observed["y"][2004] == pytest.approx(expected)
    assert list(stars["x"]) == [2005]


def test_refit_saves_another_model_and_keeps_the_verdict(monthly_record):
    split, refitted = (
        results(monthly_record, **SMALL_ENSEMBLE),
        results(monthly_record, refit=True, **SMALL_ENSEMBLE),
    )
    assert refitted.files["series.csv"] == split.files["series.csv"]
    assert refitted.scores == split.scores | {"refit": True}
    assert refitted.verdict.headline == split.verdict.headline
    assert refitted.files["model.json"] == seuil.fit(monthly_record, test=None, members=2).to_json()
    assert "refitted on all years" in refitted.files["report.html"]


def test_without_a_test_nothing_is_called_tested(monthly_record):
    result = results(monthly_record, test=None, refit=True, **SMALL_ENSEMBLE)
    assert (result.scores["test"], result.scores["refit"]) == (None, False)
    assert "In the test period" not in result.verdict.headline
    assert "NSE in the training period" in result.files["report.html"]


@pytest.mark.filterwarnings("error")
def test_a_dry_test_period_has_null_scores():
    frame = synthetic.aggregate_monthly(synthetic.generate_daily_catchment(12))
    frame.loc["2010":, "flow_mm"] = 0
    result = results(seuil.read(frame), test="2010:2011", **SMALL_ENSEMBLE)
    assert json.loads(result.files["scores.json"])["test"]["nse"] is None


def test_a_test_period_with_nothing_to_score_is_rejected(monthly_record):
    with pytest.raises(seuil.InputError, match="test period"):
        results(monthly_record, test="2000", **SMALL_ENSEMBLE)


def test_results_are_reproducible_and_picklable_and_write_nothing(
    monthly_record, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    fractions = []
    result = results(
        monthly_record, refit=True, progress=lambda a, b: fractions.append(a / b), **SMALL_ENSEMBLE
    )
    assert pickle.loads(pickle.dumps(result)) == results(
        monthly_record, refit=True, **SMALL_ENSEMBLE
    )
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert not list(tmp_path.iterdir())


def test_example_is_fitted():
    record = seuil.example("Fulda")
    assert (record.area_km2, record.latitude, record.flow_unit) == (2976.41, 50.7, "m3/s")
    assert record.frame.shape == (3653, 3)
    assert record.frame.loc["1979-01-01"].tolist() == [1, -16.5, 143]
    assert len(seuil.example(step="monthly").frame) == 120
    with pytest.raises(seuil.InputError, match="Choose fulda"):
        seuil.example("../nile")


def test_a_refit_that_gains_a_variable_says_so():
    frame = synthetic.aggregate_monthly(synthetic.generate_daily_catchment(16))
    frame.loc[:"2009", "temp_c"] = float("nan")
    result = results(seuil.read(frame), refit=True, test="2010:", model="linear", plotly_url="p.js")
    assert "uses different forcing variables" in result.verdict.context[-1]
