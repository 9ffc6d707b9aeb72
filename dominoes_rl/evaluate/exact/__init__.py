"""Exact answers on small sets of tiles."""
