"""Wakes training slots through Celery. A message only says "run the next job"."""
