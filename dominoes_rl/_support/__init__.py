"""Plumbing that knows nothing of dominoes: checks, files and optional dependencies."""
