"""Training jobs: the kind of work that makes models."""
