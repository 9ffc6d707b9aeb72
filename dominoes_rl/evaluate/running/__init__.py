"""Playing the games of an evaluation: here, in worker processes or on a cluster."""
