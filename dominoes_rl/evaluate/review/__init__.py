"""The coach, which judges the moves of a game."""
