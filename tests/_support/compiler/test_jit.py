"""A direct kernel keeps the types of its first call, so that call mustn't narrow them."""

import inspect

import numpy as np

from dominoes_rl._support.compiler.jit import direct_kernel


@direct_kernel
def _total(values: np.ndarray, extra: int, more: tuple[int, ...]) -> int:
    return values[0] + extra + more[0] + more[1]


def _sum(a: int, b: int) -> int:
    return a + b


def test_a_first_call_with_small_numbers_leaves_room_for_large_ones():
    values = np.array([1])
    assert _total(values, True, (np.uint8(2), np.int8(3))) == 7
    assert _total(values, -1000, (2**40, np.int8(-5))) == 2**40 - 1004


def test_later_calls_go_straight_to_the_machine_code_under_any_name():
    total = direct_kernel(_sum)
    assert total(1, 2) == 3
    assert inspect.isbuiltin(total.__call__) and total(3, 4) == 7
    assert inspect.isfunction(_sum)  # its module is left alone
