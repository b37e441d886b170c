"""scikit-learn shells: each checks its parameters, has a model trained and delegates to it."""
