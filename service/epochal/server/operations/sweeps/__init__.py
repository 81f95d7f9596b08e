"""Sweeps: each queues training jobs as its trials, and ranks them."""
