"""Running a script or a notebook as its student did, and taking the agent that it leaves.

All of this happens in the hand-in's own process.
"""

import importlib.util
import inspect
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from dominoes_rl.agents.names import is_python
from dominoes_rl.agents.networks.policy import Expert
from dominoes_rl.agents.protocol import takes
from dominoes_rl.agents.rule_bots import Easy, RuleBot
from dominoes_rl.agents.search.searcher import Search
from dominoes_rl.agents.user_code.files import read_code
from dominoes_rl.agents.user_code.loader import run_as_module
from dominoes_rl.grading.hand_ins import (
    METHODS,
    NO_AGENT,
    USUAL_NAME,
    HandInError,
    ambiguity,
    candidates_in_script,
    is_called,
    own_agents,
)
from dominoes_rl.grading.notebooks import WRITEFILE

OPPONENTS = (Easy, Expert, RuleBot, Search)  # unlike a model that the student has trained
INSTALLERS = ("conda", "mamba", "micromamba", "pip", "uv")  # which IPython has magics for
INSTALLS = re.compile(rf"\b({'|'.join(INSTALLERS)}|pip3|apt|apt-get|brew)\s.*\b(install|uninstall|add)\b")


def run_script(path: Path) -> ModuleType:
    """Its pickles find it as the module `__main__`, but its own `__name__` is that of an import."""
    is_free = path.stem.isidentifier() and not importlib.util.find_spec(path.stem)
    sys.argv = [path.name]
    sys.path.insert(0, str(path.parent))
    return run_as_module(read_code(path), path, path.stem if is_free else "_hand_in", "__main__")


class Notebook:
    """IPython's shell, with nobody at the keyboard."""

    def __init__(self, path: Path) -> None:
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        errors: list[BaseException] = []

        class Shell(InteractiveShell):
            def showtraceback(self, *_: Any, **__: Any) -> None:
                # Magics such as %run and %%capture show an error, and don't raise it.
                errors.extend(filter(None, [sys.exc_info()[1]]))

            showsyntaxerror = showtraceback

            def enable_gui(self, gui: str | None = None) -> None:
                pass

            def system(self, cmd: str) -> None:  # IPython's own needs a terminal
                command = self.var_expand(cmd, depth=1)
                if not INSTALLS.search(command) and (code := subprocess.run(command, shell=True).returncode):
                    warnings.warn(f"The command `{command}` ended with exit code {code}.", stacklevel=2)

        self._errors = errors
        self._shell: Any = Shell.instance(config=Config(HistoryManager={"enabled": False}), display_page=True)
        for name in INSTALLERS:
            self._shell.register_magic_function(lambda line: None, "line", name)
        self.module: ModuleType = self._shell.user_module
        self.saved: dict[Path, None] = {}  # the Python files that its cells have written, in order
        sys.argv = [path.name]
        sys.path.insert(0, str(path.parent))

    def run(self, number: int, cell: str) -> None:
        """Raises the first error in the cell."""
        if saves := WRITEFILE.match(cell):
            path = Path(saves["file"]).absolute()
            path.parent.mkdir(parents=True, exist_ok=True)  # the student may have made it by hand
            if is_python(path):
                self.saved[path] = None
        self._errors.clear()
        self._shell.execution_count = number  # which goes into the name that tracebacks have for the cell
        result = self._shell.run_cell(cell, store_history=True)
        importlib.invalidate_caches()  # a person takes long enough between cells for new files to be seen
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        if self._errors:
            raise self._errors[0]
        result.raise_error()


class Contender(NamedTuple):
    """What a hand-in has left that could be its agent."""

    file: str
    names: tuple[str, ...]  # those that the teacher may choose it by, its own first
    thing: Any  # an instance, a class, or the path of a script that hasn't run yet

    def __str__(self) -> str:
        return self.file if isinstance(self.thing, Path) else f"{self.file}:{self.names[0]}"


def agent_left_by(
    module: ModuleType, file: str, folder: Path, named: Sequence[str], saved: Sequence[Path] = ()
) -> Contender:
    """`saved` are the files that a notebook wrote, and `folder` has all the hand-in's."""
    choices = _instances_in(module, file) + _classes_in(module, file)
    for path in filter(Path.is_file, saved):
        choices += _in_saved_file(path, Path(os.path.relpath(path, folder)).as_posix(), choices)
    choices = choices or _classes_in(module, file, imported_from=folder)
    for name in named:
        chosen = [each for each in choices if any(is_called(each.file, it, [name]) for it in each.names)]
        choices = chosen or choices
    choices = _likeliest(choices)
    if len(choices) != 1:
        raise HandInError(ambiguity(choices) if choices else NO_AGENT)
    [choice] = choices
    if isinstance(choice.thing, Path):
        return agent_left_by(run_script(choice.thing), choice.file, folder, named)
    return choice


def _likeliest(choices: list[Contender]) -> list[Contender]:
    choices = [each for each in choices if type(each.thing) not in OPPONENTS] or choices
    choices = [each for each in choices if _takes_a_view(each.thing)] or choices
    scripts = [each for each in choices if isinstance(each.thing, Path)]
    classes = [each for each in choices if isinstance(each.thing, type)]
    instances = [each for each in choices if not isinstance(each.thing, Path | type)]
    usual = [each for each in instances if USUAL_NAME in each.names]
    if scripts:  # as in lesson 1, whose other classes are only exercises
        return scripts + usual
    if len(instances) == len(usual) == 1:
        return usual
    # A class gives way to its subclasses and its instances.
    bases = {base for each in classes for base in each.thing.__mro__[1:]}
    bases |= {base for each in instances for base in type(each.thing).__mro__}
    return instances + [each for each in classes if each.thing not in bases]


def _instances_in(module: ModuleType, file: str) -> list[Contender]:
    names: dict[int, list[str]] = {}
    things = {}
    for name, thing in vars(module).copy().items():
        is_an_output = re.fullmatch(r"_+|_\d+", name)  # IPython keeps what cells have shown
        if not (is_an_output or isinstance(thing, type | ModuleType)) and _acts(thing):
            names.setdefault(id(thing), []).append(name)
            things[id(thing)] = thing
    return [Contender(file, (*names[key], type(thing).__name__), thing) for key, thing in things.items()]


def _classes_in(module: ModuleType, file: str, imported_from: Path | None = None) -> list[Contender]:
    def counts(kind: type) -> bool:
        if not imported_from:
            return kind.__module__ == module.__name__
        return Path(_file_of(sys.modules.get(kind.__module__))).is_relative_to(imported_from)

    kinds = {thing: name for name, thing in vars(module).copy().items() if isinstance(thing, type)}
    return [
        Contender(file, (name, kind.__name__), kind)
        for kind, name in kinds.items()
        if _acts(kind) and counts(kind)
    ]


def _in_saved_file(path: Path, file: str, known: list[Contender]) -> list[Contender]:
    """The file itself, if it has an agent. But if the notebook has run it, it is a part of the notebook."""
    for module in list(sys.modules.values()):
        if _file_of(module) == str(path):
            return _classes_in(module, file)
    codes = [getattr(getattr(each.thing, name, None), "__code__", None) for each in known for name in METHODS]
    if any(code and Path(code.co_filename).absolute() == path for code in codes):
        return []  # %run has left its classes in the notebook
    names = tuple(each.name for each in own_agents(candidates_in_script(path, file)))
    return [Contender(file, names, path)] if names else []


def _file_of(module: object) -> str:
    return str(inspect.getattr_static(module, "__file__", ""))


def _acts(thing: object) -> bool:
    """This runs no `__getattr__`, which may answer to any name."""
    return any(inspect.getattr_static(thing, name, None) is not None for name in METHODS)


def _takes_a_view(thing: Any) -> bool:
    """Unlike a network's own `act(observation)`."""
    methods = [getattr(thing, name, None) for name in METHODS]
    if isinstance(thing, type) and any(takes(method, "self", "view", "rng") for method in methods):
        return True
    is_unbound = isinstance(thing, type) and inspect.isfunction(inspect.getattr_static(thing, "act", None))
    return isinstance(thing, Path) or (not is_unbound and any(takes(each, "view", "rng") for each in methods))
