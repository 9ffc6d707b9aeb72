"""Checks that tell a student in plain words what is still wrong."""

import contextlib
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

MAX_SHOWN = 300  # characters of a value


class NotYetError(AssertionError):
    """A failed check. It stops the notebook, so that no later cell builds on wrong code."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only point into the check."""
        return [textwrap.fill(line, 100) for line in str(self).splitlines()]


@contextlib.contextmanager
def check(name: str) -> Iterator[None]:
    """Run a block of `expect` calls, and say whether they all passed.

    Args:
        name: What is being checked, such as "Step 1".

    Raises:
        AssertionError: At the first that fails, or if the code still raises `NotImplementedError`.

    >>> with check("Step 1"):
    ...     expect(sum((6, 3)), 9, "The tile 6-3 has nine dots.")
    Step 1 is right.
    """
    try:
        yield
    except NotImplementedError:
        raise NotYetError(
            f"{name} isn't written yet.\nPut your code in place of the line that raises NotImplementedError. "
            "Run that cell again, and then this one."
        ) from None
    except NotYetError as error:
        raise NotYetError(f"{name} isn't right yet.\n{error}") from None
    except Exception as error:  # its traceback points into the student's code, so it stays
        error.add_note(
            f"{name} isn't right yet: it raised this error. Look at the line above, and at the hint."
        )
        raise
    print(f"{name} is right.")


def expect(found: Any, wanted: Any, why: str) -> None:
    """Fail a check unless two values agree. Numbers, arrays and tensors may differ by rounding.

    Args:
        found: What the student's code gave.
        wanted: What it should give. True means that `found` is a condition, and then only `why` is shown.
        why: What the student needs to know if they differ.
    """
    found = _plain(found)
    if _agree(found, _plain(wanted)):
        return
    if found is None:
        raise NotYetError("Your code gave None. Does it lack a `return`?")
    if wanted is True and found is False:
        raise NotYetError(why)
    raise NotYetError(f"{why}\nYour code gave {_shown(found)}, and it should give {_shown(_plain(wanted))}.")


def _plain(value: Any) -> Any:
    """Arrays, tensors and tuples as lists, since a student may fairly return any of them."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _agree(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_agree, found, wanted))
    if isinstance(wanted, dict):
        same_keys = isinstance(found, dict) and found.keys() == wanted.keys()
        return same_keys and all(_agree(found[key], each) for key, each in wanted.items())
    if isinstance(found, int | float) and isinstance(wanted, int | float):
        return bool(np.isclose(found, wanted, rtol=1e-3, atol=1e-4))
    return bool(found == wanted)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return textwrap.shorten(f"[{', '.join(map(_shown, value))}]", MAX_SHOWN, placeholder=" ...")
    return f"{value:z.4g}" if isinstance(value, float) else repr(value)[:MAX_SHOWN]
