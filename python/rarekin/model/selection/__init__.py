"""Fitted selectors."""
