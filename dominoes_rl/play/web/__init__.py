"""The table in a browser. Everything here is internal: the way in is `dominoes-rl serve`."""
