"""What a fitted model is. Everything here needs only NumPy and the core."""
