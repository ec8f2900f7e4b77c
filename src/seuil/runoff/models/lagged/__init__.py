"""Runoff models whose inputs are lags and exponential moving averages of the forcing."""
