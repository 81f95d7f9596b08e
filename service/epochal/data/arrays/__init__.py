"""Arrays: rows of numbers that all have one shape."""
