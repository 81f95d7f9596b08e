"""The Celery side: claim a job, run it, and store what it produces."""
