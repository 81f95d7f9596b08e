"""Datasets: the built-in sets, uploaded files, splits and encoding."""
