"""A fitted RarekinClassifier."""
