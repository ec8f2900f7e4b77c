"""Studies with a calibrated model: gap filling, flow sampling and design flows."""
