"""The decorators that compile our code with Numba."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.compiler import Compiler

from dominoes_rl._support.compiler.cache import Cache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function. Kernels check no bounds and allocate nothing: callers pass in every array."""
    return _compile(function, "noinline", "optsize")


def vector_kernel(function: Function) -> Function:
    """A kernel whose loops are long enough to be worth vectorising."""
    return _compile(function, "noinline")


def inline(function: Function) -> Function:
    """A small step that is merged into the kernels that call it. Python can't call it."""
    compiled: Any = _compile(function, "alwaysinline", "optsize")
    compiled.targetoptions["no_cpython_wrapper"] = True

    def refuse(*_: Any) -> None:
        raise TypeError(f"{function.__name__} is @inline: call it from a @kernel")

    compiled._compile_for_args, compiled._insert = refuse, lambda *_: None
    return compiled


def _compile(function: Function, *attributes: str) -> Function:
    compiled = numba.njit(
        function,
        nogil=True,
        _nrt=False,  # reference counting would cost more than the rules do
        no_cfunc_wrapper=True,
        error_model="numpy",
        fastmath={"contract", "reassoc", "nsz", "arcp"},
        pipeline_class=_pipeline(attributes),
    )
    # Numba would compile a copy for every constant argument and every width of integer.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: template(tuple(map(_widen, args)), keywords)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
        compiled._cache = Cache(function)
    return compiled


def _widen(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind.signed else kind


@functools.cache
def _pipeline(attributes: tuple[str, ...]) -> type:
    """Numba's compiler, marking the function with LLVM attributes.

    Loops over four seats or seven numbers run slower, and compile far slower, when LLVM vectorises them.
    "optsize" stops that, and Numba has no option for it.
    """

    class Pipeline(Compiler):
        def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
            library = target.codegen().create_library("dominoes_rl")
            library.enable_object_caching()
            add_module = library.add_ir_module

            def add_marked_module(module: Any) -> None:
                for attribute in attributes:
                    next(iter(module.functions)).attributes.add(attribute)
                add_module(module)

            library.add_ir_module = add_marked_module
            super().__init__(typing, target, library, *rest)

    return Pipeline
