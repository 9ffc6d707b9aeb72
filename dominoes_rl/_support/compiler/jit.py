"""The decorators that compile our code with Numba.

With NUMBA_DISABLE_JIT=1 in the environment they compile nothing. The same code then runs as plain Python, far
more slowly, and a debugger can step through it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from dominoes_rl._support.compiler.compatibility import numba_internals
from dominoes_rl._support.compiler.structs import with_plain_values

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = not numba.config.DISABLE_JIT


def kernel(function: Function) -> Function:
    """Compile a function. Kernels check no bounds and allocate nothing: callers pass in every array."""
    return _compile(function, "noinline", "optsize") if COMPILING else with_plain_values(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose loops are long enough to be worth vectorising."""
    return _compile(function, "noinline") if COMPILING else with_plain_values(function)


def direct_kernel(function: Function) -> Function:
    """A kernel that Python calls at every move, always with the same types, and that no kernel calls.

    Finding the machine code that suits the arguments takes Numba longer than a move does, so that is done at
    the first call only. It also keeps the GIL, so it must be brief.
    """
    return cast(Function, _DirectKernel(function)) if COMPILING else with_plain_values(function)


class _DirectKernel:
    __slots__ = ("__call__", "_dispatcher")  # each has its own `__call__`: a method would add a Python call

    def __init__(self, function: Callable[..., Any]) -> None:
        self._dispatcher: Any = _compile(function, "noinline", "optsize", nogil=False)
        self.__call__ = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        dispatcher = self._dispatcher
        result = dispatcher(*map(_as_annotated, dispatcher.py_func.__annotations__.values(), arguments))
        self.__call__ = dispatcher.get_overload(dispatcher.signatures[0])
        return result


def _as_annotated(kind: Any, value: Any) -> Any:
    """So that a first call with, say, a NumPy byte doesn't narrow the numbers of all later calls."""
    if kind == tuple[int, ...]:
        return tuple(map(int, value))
    return kind(value) if kind in (int, bool) else value


def inline(function: Function) -> Function:
    """A small step that is merged into the kernels that call it. Only a kernel can call it."""
    return _compile(function, "alwaysinline", "optsize") if COMPILING else function


def exact_inline(function: Function) -> Function:
    """An `inline` whose floats are rounded exactly as written, and so alike on every processor.

    Other kernels may reorder their sums and fuse their products, which changes the last bits.
    """
    return _compile(function, "alwaysinline", "optsize", fast_math=False) if COMPILING else function


def instruction(function: Function) -> Function:
    """A function of bits.py, which compiled code replaces with its namesake in intrinsics.py."""
    if not COMPILING:
        return function
    with numba_internals():
        from dominoes_rl._support.compiler import intrinsics
    return getattr(intrinsics, function.__name__)


def _compile(function: Function, *attributes: str, fast_math: bool = True, nogil: bool = True) -> Function:
    with numba_internals():
        from dominoes_rl._support.compiler.dispatcher import compiled

        return compiled(function, attributes, fast_math, nogil)
