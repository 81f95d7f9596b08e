"""A run that can stop anywhere, be saved, and go on to the very same result."""
