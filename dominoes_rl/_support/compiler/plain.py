"""Running a kernel as plain Python, with the same results as when it is compiled.

Numba widens every number that it reads from an array to 64 bits, and NumPy doesn't: `1 << np.int8(40)` is 0.
So a kernel that isn't compiled gets arrays that hand out Python's own numbers.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dominoes_rl._support.compiler.structs import STRUCTS, Struct


class PlainArray(np.ndarray):
    """A view of an array whose elements are Python numbers, or `Struct`s."""

    def __getitem__(self, index: Any) -> Any:
        value = super().__getitem__(index)
        if isinstance(value, np.void):
            return STRUCTS[self.dtype.names or ()](super().__getitem__((index, np.newaxis)))
        return value.item() if isinstance(value, np.generic) else value

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value.row.view(np.ndarray)[0] if isinstance(value, Struct) else value)

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))


def with_plain_values(function: Callable[..., Any]) -> Any:
    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # hashes overflow on purpose
            return _plain(function(*map(_plain, arguments)))

    return call


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(PlainArray)
    if isinstance(value, tuple):
        items = map(_plain, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value.item() if isinstance(value, np.generic) else value
