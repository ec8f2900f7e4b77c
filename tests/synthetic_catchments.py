"""Synthetic catchments from a bucket model that shares no code or equation with seuil."""

import numpy as np
import pandas as pd


def generate_forcing(years=10, seed=0, start="2000-01-01", mean_temp=11.0):
    """Generate daily precipitation, temperature and PET, with autocorrelated anomalies."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range(start, periods=round(365.25 * years), name="date")
    seasonal_cycle = -np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365.25)

    def generate_anomalies(days):
        noise = pd.Series(rng.normal(size=len(dates))).ewm(span=days).mean().to_numpy()
        return noise / noise.std()

    rain = (generate_anomalies(3) > 0.2) * rng.gamma(0.9, 7.0, len(dates))
    temp = mean_temp + 8 * seasonal_cycle + 3 * generate_anomalies(6)
    columns = {
        "precip_mm": rain.round(1),
        "temp_c": temp.round(1),
        "pet_mm": 1.7 + 1.5 * seasonal_cycle,
    }
    return pd.DataFrame(columns, dates)


def simulate_bucket_model(frame, delay=1, days=1.0):
    """Simulate flow (mm per step) with degree-day snow, soil, two linear storages and a delay."""
    snow, soil, quick_storage, slow_storage, flow = 0.0, 100.0, 0.0, 40.0, []
    for rain, temp, pet in frame[["precip_mm", "temp_c", "pet_mm"]].to_numpy().tolist():
        melt = min(snow, 3 * days * max(temp, 0))
        water = melt + rain * (temp >= 0)
        snow += rain - water
        runoff = water * min(soil / 200, 1) ** 3
        soil += water - runoff
        soil -= pet * min(soil / 140, 1)
        quick_storage, slow_storage = quick_storage + 0.6 * runoff, slow_storage + 0.4 * runoff
        quickflow, baseflow = quick_storage * (1 - 0.7**days), slow_storage * (1 - 0.98**days)
        quick_storage, slow_storage = quick_storage - quickflow, slow_storage - baseflow
        flow.append(quickflow + baseflow)
    return pd.Series(flow, frame.index).shift(delay).bfill()


def generate_daily_catchment(years=10, seed=0, noise=0.25, delay=1, **options):
    """Generate daily forcing and flow; `noise` is the log-normal error of the rain gauge."""
    frame = generate_forcing(years, seed, **options)
    error = np.random.default_rng(seed + 1).lognormal(-(noise**2) / 2, noise, len(frame))
    return frame.assign(
        flow_mm=simulate_bucket_model(frame.assign(precip_mm=frame.precip_mm * error), delay)
    )


def aggregate_monthly(daily):
    return daily.resample("MS").sum().assign(temp_c=daily.temp_c.resample("MS").mean())


def generate_hourly_catchment(years=1, seed=0, noise=0.2):
    """Generate hourly forcing and flow: each day's rain falls in a few hours, PET in daylight."""
    daily, rng = generate_forcing(years, seed, mean_temp=14.0), np.random.default_rng(seed + 2)
    dates = pd.date_range(daily.index[0], periods=24 * len(daily), freq="h", name="date")
    daylight = np.sin(np.pi * (np.arange(24) - 6) / 12).clip(0)
    hourly_fractions = rng.dirichlet(np.full(24, 0.15), len(daily))
    columns = {
        "precip_mm": daily.precip_mm.to_numpy()[:, None] * hourly_fractions,
        "temp_c": daily.temp_c.to_numpy()[:, None] + 6 * (daylight - daylight.mean()),
        "pet_mm": daily.pet_mm.to_numpy()[:, None] * daylight / daylight.sum(),
    }
    frame = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, dates)
    error = rng.lognormal(-(noise**2) / 2, noise, len(daily)).repeat(24)
    return frame.assign(
        flow_mm=simulate_bucket_model(frame.assign(precip_mm=frame.precip_mm * error), 3, 1 / 24)
    )


def compute_nse(observed, simulated):
    is_observed = observed.notna()
    error = (observed - simulated)[is_observed]
    return 1 - (error**2).sum(skipna=False) / ((observed[is_observed] - observed.mean()) ** 2).sum()
