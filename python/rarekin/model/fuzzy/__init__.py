"""Fitted fuzzy and fuzzy rough classifiers."""
