"""Numba's `njit`, with the adjustments that it has no options for."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler import Compiler

from dominoes_rl._support.compiler.cache import Cache
from dominoes_rl._support.compiler.compatibility import numba_internals


def compiled(function: Callable[..., Any], attributes: tuple[str, ...], fast_math: bool, nogil: bool) -> Any:
    """The function, to be compiled on its first call with these LLVM attributes."""
    dispatcher = numba.njit(
        function,
        nogil=nogil,
        _nrt=False,  # reference counting would cost more than the rules do
        no_cfunc_wrapper=True,
        error_model="numpy",
        fastmath={"contract", "reassoc", "nsz", "arcp"} if fast_math else False,
        pipeline_class=_pipeline(attributes),
    )
    # Numba would compile a copy for every constant argument and every width of integer.
    template = dispatcher.get_call_template
    _override(dispatcher, get_call_template=lambda args, named: template(tuple(map(_widen, args)), named))
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
        _override(dispatcher, _cache=Cache(function))
    if "alwaysinline" in attributes:
        _hide_from_python(dispatcher)
    return dispatcher


def _hide_from_python(dispatcher: Any) -> None:
    """The wrapper that lets Python call a function takes longer to compile than a small function does."""

    def refuse(*_: Any) -> None:
        raise TypeError(f"{dispatcher.__name__} is @inline: call it from a @kernel")

    dispatcher.targetoptions["no_cpython_wrapper"] = True
    _override(dispatcher, _compile_for_args=refuse, _insert=lambda *_: None)


def _override(dispatcher: Any, **attributes: Any) -> None:
    for name, value in attributes.items():
        getattr(dispatcher, name)  # if Numba renames it, fail instead of setting one that nothing reads
        setattr(dispatcher, name, value)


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
        @numba_internals()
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
