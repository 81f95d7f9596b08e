"""From a spec and data to epochs, resumable state and a report."""
