"""What only pictures need: their files, and their distortions."""
