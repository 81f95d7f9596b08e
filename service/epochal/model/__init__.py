"""A trained model: its encoding, its network, and the stage that makes answers."""
