"""Compiling with Numba. All that touches its internals is here, and nothing of dominoes."""
