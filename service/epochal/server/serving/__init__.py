"""Predictions: the models in memory, and rows in and out of them."""
