"""Evaluations and sweeps on a Ray cluster. This is a leaf: the core never imports it."""
