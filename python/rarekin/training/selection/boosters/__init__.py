"""Reading gradient-boosted classifiers from their public dumps, without importing a library."""
