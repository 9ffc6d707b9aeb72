"""The coach, which says what the moves of a game are worth."""
