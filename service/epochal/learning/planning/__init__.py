"""From a posted spec to a complete one. Nothing here loads a row."""
