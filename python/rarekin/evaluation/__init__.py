"""Measuring models: folds, metrics, tests of significance and their plots."""
