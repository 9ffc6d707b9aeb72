"""The one loader of users' code: it runs a file or a module, and makes an instance of a class in it."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from dominoes_rl._support.checks import InputError, suggest
from dominoes_rl.agents.names import AgentName, is_python
from dominoes_rl.agents.protocol import signature_of
from dominoes_rl.agents.user_code.files import read_code

# What is called on a user's instance.
ENTRY_POINTS = {
    "act",
    "act_batch",
    "explain",
    "forget",
    "forward",
    "probabilities",
    "probabilities_batch",
    "reset",
}
MODULE_PREFIX = "_dominoes_agent_"

_own_modules: dict[Path, "_OwnModules"] = {}
_modules_of_files: set[str] = set()  # their names
_added_paths: set[str] = set()  # what the files that have no `_OwnModules` put on the import path


def find_class(name: AgentName, methods: tuple[str, ...], needs: str) -> Any:
    """The class that a name points to. If it is missing, one with any of these `methods` is suggested."""
    source = name.source
    with blaming(name):
        module = _run_file(Path(source).expanduser()) if is_python(source) else _import(source)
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
            signature_of(kind).bind(*first, *arguments, **keywords)
    except TypeError as error:
        raise InputError(f"can't make {name} ({error}); {fix}") from None
    with blaming(name):
        folder = Path(name.source).expanduser().resolve().parent
        own = _own_modules.get(folder) if is_python(name.source) else None
        if own:
            return own.adopt(own.run(kind, *first, *arguments, **keywords))
        return kind(*first, *arguments, **keywords)


@contextlib.contextmanager
def blaming(name: AgentName) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"loading {name} raised {type(error).__name__}: {error}") from error


def run_as_module(code: bytes, path: Path, name: str, *aliases: str) -> ModuleType:
    """Run a file's code as a new module. Imports and pickles find it under this name and the `aliases`."""
    module = ModuleType(name)
    module.__file__ = str(path)
    sys.modules.update(dict.fromkeys([name, *aliases], module))
    try:
        exec(compile(code, path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _import(name: str) -> ModuleType:
    if os.getcwd() not in sys.path:  # as under `python -m`, but last, so that it shadows nothing
        sys.path.append(os.getcwd())
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    path = path.resolve()
    code = read_code(path)
    digest = hashlib.sha256(os.fsencode(path) + code).hexdigest()
    name = f"{MODULE_PREFIX}{digest[:16]}"
    if name not in sys.modules:
        paths = set(sys.path)
        own = _offer_neighbours(path.parent)
        if own:
            own.run(run_as_module, code, path, name)
        else:
            run_as_module(code, path, name)
        _modules_of_files.add(name)
        _added_paths.update(set(sys.path) - paths)
    return sys.modules[name]


def _offer_neighbours(folder: Path) -> "_OwnModules | None":
    """Let a file import the modules beside it. Unless a name is taken, the import path is enough for that."""
    if folder not in _own_modules:
        files = [*folder.glob("*/*.py"), *folder.glob("*.py")]
        places = {
            it.stem: it.parent for file in files for it in (file, *file.parents) if folder in it.parents
        }
        names = {name for name in places if name.isidentifier() and not _is_a_library(name)}
        if any(_found_in(name) not in (None, places[name]) for name in names):
            _own_modules[folder] = _OwnModules(folder, names)
        elif str(folder) not in sys.path:
            sys.path.append(str(folder))
    return _own_modules.get(folder)


def _is_a_library(name: str) -> bool:
    installed = PathFinder.find_spec(name, [each for each in sys.path if "-packages" in str(each)])
    return bool(installed) or name in sys.stdlib_module_names or name.startswith(("__", "dominoes_rl"))


def _found_in(name: str) -> Path | None:
    """The folder from which a module of this name is, or would be, imported."""
    spec = getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(name, [*sys.path, ""])
    if not spec:
        return None
    locations = spec.submodule_search_locations or [spec.origin or ""]
    return Path(next(iter(locations))).parent.resolve()


class _OwnModules:
    """A folder's modules whose names another agent has taken. They are swapped in while its code runs.

    They can't be renamed instead, since pickles and `import_module` look for a module under its own name.
    """

    def __init__(self, folder: Path, names: set[str]) -> None:
        self._names = names
        self._counts: dict[bool, int] = {}
        self._running = False
        # What is swapped out: its own import path and modules, or while it runs those of the others.
        self._path = [str(folder), *(it for it in sys.path if it not in _added_paths)]
        self._modules: dict[str, ModuleType] = {}

    def run(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if self._running:
            return function(*arguments, **keywords)
        self._swap()
        try:
            return function(*arguments, **keywords)
        finally:
            self._swap()

    def _swap(self) -> None:
        self._running = not self._running
        if self._counts.get(self._running) != len(sys.modules):  # there may be new submodules
            self._counts[self._running] = len(sys.modules)
            self._names |= {name for name in list(sys.modules) if name.partition(".")[0] in self._names}
        leaving = {name: sys.modules.pop(name) for name in self._names if name in sys.modules}
        sys.modules.update(self._modules)
        self._modules = leaving
        self._path, sys.path = sys.path, self._path

    def adopt(self, instance: Any) -> Any:
        """Make its methods run here, since they may import modules and open files too."""
        for base in type(instance).__mro__:
            if base.__module__ not in _modules_of_files | self._names:
                continue
            for name in vars(base).keys() & ENTRY_POINTS:
                method = vars(base)[name]
                if inspect.isfunction(method) and not hasattr(method, "own_modules"):
                    setattr(base, name, self._wrapped(method))
        return instance

    def _wrapped(self, method: Any) -> Any:
        wrapper = functools.wraps(method)(lambda *first, **keywords: self.run(method, *first, **keywords))
        vars(wrapper).update(own_modules=self, __signature__=signature_of(method))
        return wrapper
