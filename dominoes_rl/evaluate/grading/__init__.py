"""Grading a folder of hand-ins."""
