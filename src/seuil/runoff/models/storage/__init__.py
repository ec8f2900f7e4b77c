"""The storage model, the default kind: an ensemble of networks of gated reservoirs."""
