"""The schemas of what users send and receive."""
