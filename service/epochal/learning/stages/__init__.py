"""The networks that one job trains in turn, and what they show together."""
