"""Thousands of games stepped by one call."""
