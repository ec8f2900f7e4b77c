"""The verdict on simulations with known errors."""

import numpy as np
import pandas as pd
import pytest

import seuil
from seuil.runoff.evaluation.period_scores import compute_period_scores
from seuil.runoff.evaluation.verdict import build_verdict
from tests.synthetic_catchments import (
    generate_daily_catchment,
)

FRAME = generate_daily_catchment(8)
FLOW = FRAME["flow_mm"]
IS_TEST = FRAME.index.year >= 2005


def evaluate_simulation(
    simulated, observed=FLOW, baseline=None, test=IS_TEST, width=0.2, lang="en"
):
    series = pd.DataFrame(
        {
            "period": np.where(test, "test", "train"),
            "observed": observed,
            "simulated": simulated,
            "lower": simulated * (1 - width),
            "upper": simulated * (1 + width),
            "baseline": FLOW.mean() if baseline is None else baseline,
            "scored": observed.notna(),
        }
    )
    series.attrs["unit"] = "mm"
    verdict = build_verdict(
        seuil.read(FRAME), series, compute_period_scores(series) | {"refit": False}, lang
    )
    return verdict, " ".join(verdict.failures).replace("\u00a0", " ")


def test_accurate_simulation_has_no_failure():
    verdict, failures = evaluate_simulation(1.03 * FLOW, width=np.where(FLOW.index.day > 3, 0.2, 0))
    assert verdict.headline.startswith("Very good. In the test period (2005–2007)")
    assert (verdict.tone, failures) == ("good", "")
    assert "The total volume is overestimated by 3\u00a0%." in verdict.successes


def test_test_period_is_trimmed_to_observed_flows():
    verdict, _ = evaluate_simulation(FLOW, observed=FLOW.where(FLOW.index.year < 2007))
    assert "(2005–2006)," in verdict.headline


def test_interval_that_is_too_wide_or_misses_floods_fails():
    assert "wider than necessary" in evaluate_simulation(1.03 * FLOW)[1]
    failures = evaluate_simulation(
        1.03 * FLOW, width=np.where(FLOW[IS_TEST].quantile(0.95) < FLOW, 0, 0.2)
    )[1]
    assert "10 % of simulated flows, the 90 % prediction interval contains only 50 %" in failures


def test_bias_caps_the_grade_and_is_reported_with_its_sign():
    verdict, failures = evaluate_simulation(0.8 * FLOW)
    assert verdict.headline.startswith("Fair")
    assert "volume is underestimated by 20 %" in failures
    assert "contains only 0 %" in failures
    assert "volume total est sous-estimé de 20 %" in evaluate_simulation(0.8 * FLOW, lang="fr")[1]


def test_high_nse_below_that_of_the_seasonal_mean_is_poor():
    verdict, _ = evaluate_simulation(1.05 * FLOW, baseline=1.01 * FLOW)
    assert verdict.tone == "poor"
    assert "no better than the seasonal mean" in verdict.headline


def test_high_flow_and_monthly_errors_are_reported():
    failures = evaluate_simulation(FLOW.clip(upper=FLOW.quantile(0.9)))[1]
    assert "High flows" in failures
    assert f"{FLOW[IS_TEST].idxmax().day} {FLOW[IS_TEST].idxmax():%b %Y}" in failures
    failures = evaluate_simulation(FLOW.where(FLOW.index.month != 3, 1.5 * FLOW))[1]
    assert "In March, the mean flow is overestimated by 50 %" in failures


def test_missed_zero_flows_are_reported():
    observed = FLOW.where(FLOW[IS_TEST].quantile(0.3) < FLOW, 0)
    assert (
        "zero 30 % of the time, and the simulated flow is zero 0 %"
        in evaluate_simulation(FLOW, observed)[1]
    )


def test_nse_decrease_from_training_to_test_is_reported():
    assert "NSE decreases from 1.00" in evaluate_simulation(FLOW.where(~IS_TEST, FLOW.shift(20)))[1]


def test_short_test_period_is_reported():
    assert "only 365 days" in evaluate_simulation(FLOW, test=FRAME.index.year == 2007)[1]
    assert evaluate_simulation(FLOW, test=FRAME.index >= "2007-12")[0].headline.startswith(
        "No grade"
    )


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_no_grade_without_a_test_period_or_with_constant_flow(lang):
    untested, _ = evaluate_simulation(FLOW, test=np.zeros(len(FLOW), bool), lang=lang)
    undefined, _ = evaluate_simulation(FLOW, FLOW.where(~IS_TEST, 0), lang=lang)
    assert untested.headline.startswith(("No test period", "Pas de période de validation"))
    assert undefined.headline.startswith(("No verdict", "Pas de verdict"))
