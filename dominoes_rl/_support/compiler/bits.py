"""Small operations on bits, bytes and floats, for use inside kernels.

Each is written here in plain Python, which is what runs under NUMBA_DISABLE_JIT=1. Compiled code gets the
function of the same name in intrinsics.py.
"""

from typing import Any

import numpy as np

from dominoes_rl._support.compiler.jit import instruction

_ALL_64_BITS = 2**64 - 1


@instruction
def count(bits: int) -> int:
    """How many bits are set."""
    return (int(bits) & _ALL_64_BITS).bit_count()


@instruction
def lowest(bits: int) -> int:
    """The position of the lowest set bit."""
    return count((bits & -bits) - 1)


@instruction
def read_eight(array: np.ndarray, at: int) -> int:
    """Eight bytes of a contiguous byte array, as one integer."""
    return int.from_bytes(array.tobytes()[at : at + 8], "little", signed=True)


@instruction
def write_eight(array: np.ndarray, at: int, word: int) -> None:
    """Store an integer as eight bytes of a contiguous byte array, the lowest first."""
    array[at : at + 8] = np.array([word], "<i8").view(np.int8)


@instruction
def write_bits(array: np.ndarray, at: int, bits: int, how_many: int) -> None:
    """Store the lowest bits of an integer, a constant number of them, as bytes that are 0 or 1."""
    array[at : at + how_many] = bits >> np.arange(how_many) & 1


@instruction
def write_floats(array: np.ndarray, at: int, values: tuple[float, ...]) -> int:
    """Store a tuple of any numbers in a contiguous float32 array, and return the position after them."""
    array[at : at + len(values)] = values
    return at + len(values)


@instruction
def add_rows(sums: np.ndarray, matrix: np.ndarray, factors: np.ndarray, rows: int) -> None:
    """Add to `sums` each row of a flat matrix whose bit is set, times its factor. Arrays are float32.

    A plain loop would store the sums after every row, which takes several times as long.
    """
    for row in range(64):
        if rows >> row & 1:
            sums += factors[row] * matrix[row * len(sums) : (row + 1) * len(sums)]


@instruction
def scratch_words(size: int) -> Any:
    """Room for a constant number of integers on the caller's stack. It can be indexed, and not returned."""
    return [0] * size
