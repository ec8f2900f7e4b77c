"""scikit-learn estimators, which add validation and scaling to the architectures."""
