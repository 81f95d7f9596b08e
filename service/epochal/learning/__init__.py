"""From a spec and data to a model and its report. Nothing here knows of the server."""
