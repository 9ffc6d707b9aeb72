"""What a user is told when a release of Numba has changed the internals that this folder relies on."""

import contextlib
from collections.abc import Iterator

import numba

NEWEST_TESTED = "0.68"


@contextlib.contextmanager
def numba_internals() -> Iterator[None]:
    """Goes round code that uses a part of Numba which may change without notice."""
    try:
        yield
    except (AttributeError, ImportError, TypeError) as error:
        # An AttributeError raised during an import would reach the user as "cannot import name 'Game'".
        raise ImportError(
            f"dominoes-rl doesn't work with Numba {numba.__version__} ({error}). Run "
            f'pip install "numba=={NEWEST_TESTED}.*", or set NUMBA_DISABLE_JIT=1 to run slowly without it. '
            "The code to mend is in dominoes_rl/_support/compiler."
        ) from error
