"""The ways in which the server says no. Any other `InputError` is a 400."""

from dominoes_rl._support.checks import InputError


class MissingError(InputError):
    status = 404


class StaleError(InputError):
    status = 409


class UnavailableError(InputError):
    status = 503
