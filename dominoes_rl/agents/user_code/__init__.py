"""Users' code: finding its files without running it, loading it, and copying it into a run folder."""
