"""A training slot: it claims work, keeps the lease on it, and calls its kind's run function."""
