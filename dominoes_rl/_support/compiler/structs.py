"""Typed records that both kernels and Python can read.

A subclass of `Struct` lists its fields, and that gives it a NumPy `dtype`. Python code holds an array of that
dtype and reads `array[0]["name"]`. A kernel takes the array, or one element of it, and reads `element.name`.
"""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

STRUCTS: dict[tuple[str, ...], type["Struct"]] = {}  # by the names of their fields


class Field:
    """One field of a `Struct`. Its getter and setter serve only code that isn't compiled."""

    def __init__(self, kind: str, *shape: int) -> None:
        self.kind = kind
        self.shape = shape

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, struct: "Struct | None", _: type) -> Any:
        return self if struct is None else struct.row[self.name][0]

    def __set__(self, struct: "Struct", value: Any) -> None:
        struct.row[self.name][0] = value


def field(kind: str, *shape: int) -> Any:
    """A number, or an array of this shape. `kind` is NumPy's code: "i1" is a one-byte integer, "?" a flag."""
    return Field(kind, *shape)


class Struct:
    """The type of one element of a structured array, as a kernel sees it."""

    dtype: ClassVar[np.dtype]
    fields: ClassVar[list[Field]]

    def __init_subclass__(cls) -> None:
        cls.fields = [value for value in vars(cls).values() if isinstance(value, Field)]
        cls.dtype = np.dtype([(each.name, each.kind, each.shape) for each in cls.fields], align=True)
        STRUCTS[tuple(each.name for each in cls.fields)] = cls

    def __init__(self, row: np.ndarray) -> None:
        self.row = row  # an array of just this element

    @classmethod
    def zeros(cls, how_many: int = 1) -> np.ndarray:
        """An array of blank elements. Going by bytes is many times faster than NumPy's field by field."""
        return np.frombuffer(bytearray(cls.dtype.itemsize * how_many), cls.dtype)

    def __repr__(self) -> str:
        values = (f"{each.name}={np.asarray(getattr(self, each.name)).tolist()}" for each in self.fields)
        return f"{type(self).__name__}({', '.join(values)})"


# Running a kernel as plain Python, with the same results as when it is compiled.
#
# Numba widens every number that it reads from an array to 64 bits, and NumPy doesn't: `1 << np.int8(40)` is
# 0. So a kernel that isn't compiled gets arrays that hand out Python's own numbers.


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
