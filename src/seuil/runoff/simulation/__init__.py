"""The calibrated model as immutable data, and simulation with it."""
