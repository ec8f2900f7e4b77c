"""Network architectures and their derivatives in plain NumPy, without scikit-learn."""
