"""The ways in which the server says no. Any other `InputError` is a 400.

The page shows a message as it is, since it may start with a path. So the table's own are whole sentences.
"""

from dominoes_rl._support.checks import InputError


class MissingError(InputError):
    status = 404


class StaleError(InputError):
    status = 409


class UnavailableError(InputError):
    status = 503
