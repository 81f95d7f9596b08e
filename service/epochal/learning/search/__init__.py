"""The search behind sweeps."""
