"""The training of RarekinClassifier's committees."""
