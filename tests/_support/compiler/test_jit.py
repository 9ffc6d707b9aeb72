"""A direct kernel keeps the types of its first call, so that call mustn't narrow them."""

import numpy as np

from dominoes_rl._support.compiler.jit import direct_kernel


@direct_kernel
def _total(values: np.ndarray, extra: int, more: tuple[int, ...]) -> int:
    return values[0] + extra + more[0] + more[1]


def test_a_first_call_with_small_numbers_leaves_room_for_large_ones():
    values = np.array([1])
    assert _total(values, True, (np.uint8(2), np.int8(3))) == 7
    assert not hasattr(_total, "__wrapped__")  # the name now stands for the machine code
    assert _total(values, -1000, (2**40, np.int8(-5))) == 2**40 - 1004
