"""Ready-made pools for the selectors."""
