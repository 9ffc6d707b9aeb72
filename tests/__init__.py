"""A real package, so that the stray `tests` package that pgx installs can't shadow it."""
