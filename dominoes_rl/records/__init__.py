"""Saved games: the record, its file, and its decisions as arrays."""
