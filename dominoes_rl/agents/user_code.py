"""Running a user's file or module, to make an instance of a class in it."""

import contextlib
import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from dominoes_rl._support.checks import InputError, suggest
from dominoes_rl.agents.names import AgentName


def find_class(name: AgentName, methods: tuple[str, ...], needs: str) -> Any:
    """The class that a name points to. If it is missing, one with any of these `methods` is suggested."""
    source = name.source
    with blaming(name):
        module = _run_file(Path(source).expanduser()) if source.endswith(".py") else _import(source)
    if not hasattr(module, name.class_name):
        classes = [
            key for key, value in vars(module).items() if any(hasattr(value, each) for each in methods)
        ]
        fix = suggest(name.class_name, classes) if classes else f"it needs {needs}"
        raise InputError(f"{source} has no {name.class_name}; {fix}")
    return getattr(module, name.class_name)


def construct(kind: Any, name: AgentName, fix: str, *first: Any) -> Any:
    """Call a class with these arguments, and then those in its name. `fix` is said if they don't fit."""
    arguments, keywords = name.literals()
    try:
        with contextlib.suppress(ValueError):  # compiled code may have no signature to read
            inspect.signature(kind, follow_wrapped=False).bind(*first, *arguments, **keywords)
    except TypeError as error:
        raise InputError(f"can't make {name} ({error}); {fix}") from None
    with blaming(name):
        return kind(*first, *arguments, **keywords)


@contextlib.contextmanager
def blaming(name: AgentName) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"loading {name} raised {type(error).__name__}: {error}") from error


def _import(name: str) -> ModuleType:
    if os.getcwd() not in sys.path:  # as under `python -m`, but last, so that it shadows nothing
        sys.path.append(os.getcwd())
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    path = path.resolve()
    source = path.read_bytes()
    name = f"_dominoes_agent_{hashlib.sha256(os.fsencode(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        _offer_neighbours(str(path.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


_folders: list[str] = []  # those that agents' files have added to the import path


def _offer_neighbours(folder: str) -> None:
    """Let a file import its own neighbours, even if another agent has some with the same names."""
    if folder not in sys.path:
        sys.path.append(folder)
        _folders.append(folder)
    for other in [each for each in _folders if each != folder and each in sys.path]:
        sys.path.remove(other)
        sys.path.append(other)
        for name, module in list(sys.modules.items()):
            file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
            if str(file).startswith((os.path.join(other, top, ""), os.path.join(other, f"{top}.py"))):
                del sys.modules[name]
