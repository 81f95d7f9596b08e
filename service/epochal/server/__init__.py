"""The service: its API, what it does, what it stores, and its processes."""
