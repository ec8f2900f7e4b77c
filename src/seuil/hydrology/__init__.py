"""Hydrological computations that need no calibrated model."""
