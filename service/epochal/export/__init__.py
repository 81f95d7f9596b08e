"""Models and their predictions in the forms that other programs read."""
