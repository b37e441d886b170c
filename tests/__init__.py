"""A regular package, so that a stray `tests` package in the environment cannot shadow it."""
