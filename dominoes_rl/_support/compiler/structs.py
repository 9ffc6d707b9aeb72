"""Typed records that both kernels and Python can read.

A subclass of `Struct` lists its fields, and that gives it a NumPy `dtype`. Python code holds an array of that
dtype and reads `array[0]["name"]`. A kernel takes the array, or one element of it, and reads `element.name`.
"""

from typing import Any, ClassVar

import numpy as np

STRUCTS: dict[tuple[str, ...], type["Struct"]] = {}  # by the names of their fields


class Field:
    """One field of a `Struct`. Its getter and setter serve only code that isn't compiled."""

    def __init__(self, kind: str, *shape: int) -> None:
        self.kind, self.shape = kind, shape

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
