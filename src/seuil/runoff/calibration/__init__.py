"""Calibration of a model from a record: options, periods, validation and the pipeline."""
