"""The event loop in front of Flask. It does all the waiting, so that no client costs a thread."""
