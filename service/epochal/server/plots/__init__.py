"""A model's pictures, as PNG files. Matplotlib is slow to load, so import these modules late."""
