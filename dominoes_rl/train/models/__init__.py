"""The networks that are trained: the built-in policy, a user's model, and the critic."""
