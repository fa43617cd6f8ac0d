"""The game: one loop, and a reward for each system."""
