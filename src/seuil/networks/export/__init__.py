"""Export of a fitted estimator to ONNX, to C and to a formula, through one graph of layers."""
