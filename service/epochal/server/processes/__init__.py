"""The processes of `epochal serve` and `epochal worker`, and what keeps them alive."""
