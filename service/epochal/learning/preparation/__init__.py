"""From a complete spec to what the engine trains on."""
