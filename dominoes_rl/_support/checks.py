"""Checks on what users pass in, with errors that name the cause and the fix."""

import difflib
import importlib
import reprlib
from collections.abc import Iterable
from numbers import Integral
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

Kind = TypeVar("Kind")
MAX_QUOTED = 100  # characters


class InputError(ValueError):
    """A mistake in what the user gave. The command line prints it without a traceback.

    `key` is the setting at fault, if there is one, so that a config file's line can be found.
    """

    def __init__(self, *message: object, key: str | None = None) -> None:
        super().__init__(*message)
        self.key = key


class UnknownKeyError(InputError):
    """A setting that doesn't exist, at least where it was put."""


def brief(value: object) -> str:
    """A value as it may be quoted in a message: short, with control characters escaped."""
    text = reprlib.repr(value)  # which limits each level, but not the whole
    return text if len(text) <= MAX_QUOTED else text[: MAX_QUOTED - 3] + "..."


def printable(text: str) -> str:
    """Text that can't steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:  # nearly always, and far quicker to tell
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}", key=name
        )
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {brief(value)}", key=name)
    return bool(value)


def of_kind(kind: type[Kind], value: Any, example: str) -> Kind:
    """For the slip of passing a `Game` for a `View`, a path for a config, and the like."""
    if not isinstance(value, kind):
        raise InputError(f"this takes a {kind.__name__}, as from {example}, not {brief(value)}")
    return value


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that `value` spells, whatever its case and surrounding spaces."""
    choices = list(choices)
    if isinstance(value, str) and value.strip().lower() in choices:
        return value.strip().lower()
    raise InputError(f"unknown {name} {brief(value)}; {suggest(value, choices)}", key=name)


def known_key(kind: str, key: Any, keys: Iterable[str]) -> str:
    """`one_of`, for the name of a setting rather than its value."""
    try:
        return one_of(kind, key, keys)
    except InputError as error:
        raise UnknownKeyError(error, key=str(key)) from None


def suggest(value: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    nearest = difflib.get_close_matches(str(value).lower()[:100], choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"


def readable_version(what: object, version: int, newest: int) -> int:
    """The version of the format that `what` is stored in, unless a later release wrote it."""
    if version > newest:
        raise InputError(
            f"{what} is in format {version}, newer than the {newest} that this release reads; "
            "upgrade dominoes-rl"
        )
    return version


def need_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'this needs {module}, from the {extra} extra: run pip install ".[{extra}]" in a clone of '
            f'dominoes-rl, or pip install "dominoes-rl[{extra}]" where it is already installed'
        ) from error
