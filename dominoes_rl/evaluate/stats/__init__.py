"""From outcomes to figures, with their intervals."""
