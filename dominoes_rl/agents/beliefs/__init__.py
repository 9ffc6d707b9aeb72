"""Where the hidden tiles probably are."""
