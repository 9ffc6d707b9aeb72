"""The code of a user's model, as files that let its run folder be loaded anywhere."""

import ast
import dis
import inspect
import io
import linecache
import pickle
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from dominoes_rl._support.checks import brief
from dominoes_rl.agents.names import MODEL_FOLDER, AgentName, is_python
from dominoes_rl.agents.user_code.files import files_behind, syntax_tree

INSTANCE_FILE = f"{MODEL_FOLDER}/instance.pickle"  # a model that was given as an object
INSTANCE_VERSION = 1

Files = dict[str, bytes]  # by their paths within the run folder


def code_of(kind: type, name: AgentName | None, instance: Any = None) -> tuple[AgentName, Files]:
    """The name that loads a class from a run folder, and the files that it and any instance need there."""
    module = sys.modules.get(kind.__module__)
    pickled, parts = ({}, {}) if instance is None else _pickled(instance)
    if name is None:
        name = AgentName("class", kind.__module__, kind.__name__)
        # A pickle always has a file beside it, whose name in a config shows that the folder is trusted.
        if _cannot_be_imported(kind) or (pickled and bool(getattr(module, "__package__", ""))):
            return _extracted(parts | {kind.__name__: kind}, name, pickled)
    if not is_python(name.source):
        if getattr(module, "__package__", "") or not getattr(module, "__file__", ""):
            return name, {}  # a package is imported by its name
        name = name._replace(source=str(getattr(module, "__file__", "")))
    file = Path(name.source).expanduser().resolve()
    neighbours = [path for path in files_behind(str(name)) if is_python(path)]
    files = {
        f"{MODEL_FOLDER}/{path.relative_to(file.parent).as_posix()}": path.read_bytes() for path in neighbours
    }
    return name._replace(source=f"{MODEL_FOLDER}/{file.name}"), files | pickled


def _pickled(instance: Any) -> tuple[Files, dict[str, Any]]:
    """An instance's file, and the classes and functions that it expects in the copy of the model's code.

    Nothing else tells the arguments that it was made with, or what was done to it since.
    """
    parts = {}
    file = io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, thing: Any) -> str | None:
            is_code = (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__name__.isidentifier()
            if is_code and (thing.__module__ == type(instance).__module__ or _cannot_be_imported(thing)):
                parts[thing.__name__] = thing
                return thing.__name__
            return None

    try:
        pickle.dump(INSTANCE_VERSION, file)
        Pickler(file).dump(instance)
    except (AttributeError, RuntimeError, TypeError, pickle.PicklingError):
        return {}, {}  # the class alone may do, and `check_model` tells
    return {INSTANCE_FILE: file.getvalue()}, parts


def _cannot_be_imported(thing: Any) -> bool:
    """Importing a script would run it again, and a notebook or a function's body has no file at all."""
    return (
        thing.__module__ == "__main__"
        or "<locals>" in thing.__qualname__
        or thing.__module__ not in sys.modules
    )


def _extracted(parts: dict[str, Any], name: AgentName, pickled: Files) -> tuple[AgentName, Files]:
    statements: dict[str, str] = {}
    try:
        for part, value in parts.items():
            if part not in statements:
                _define(part, value, statements)
    except (LookupError, SyntaxError) as error:
        warnings.warn(
            f"The run folder can't hold the code of {name.class_name}, because {error}. It will load only "
            "in a script that defines the class at its top level. To avoid this, give it a file of its own.",
            stacklevel=2,
        )
        return name._replace(source="__main__"), {}
    file = f"{MODEL_FOLDER}/model.py"
    return name._replace(source=file), {file: "\n\n".join(statements.values()).encode() + b"\n"} | pickled


def _define(name: str, value: Any, statements: dict[str, str]) -> None:
    """Add a statement that binds the name to this value, after those that the statement needs."""
    statements[name] = ""
    if isinstance(value, ModuleType):
        statement = f"import {value.__name__} as {name}"
    elif not (inspect.isclass(value) or inspect.isroutine(value)):
        statement = f"{name} = {_literal(name, value)}"
    elif not _cannot_be_imported(value):
        statement = f"from {value.__module__} import {value.__name__} as {name}"
    else:
        statement, scope = _definition(value)
        for used in _global_names(compile(statement, name, "exec", dont_inherit=True)):
            if used in scope and used not in statements and not used.startswith("__"):
                _define(used, scope[used], statements)
        if name != value.__name__:
            statement += f"\n{name} = {value.__name__}"
    del statements[name]
    statements[name] = statement


def _literal(name: str, value: Any) -> str:
    try:
        if ast.literal_eval(repr(value)) == value:
            return repr(value)
    except (SyntaxError, ValueError):
        pass
    raise LookupError(f"it uses {name}, which is {brief(value)}")


def _definition(thing: Any) -> tuple[str, dict[str, Any]]:
    """The source of a class or a function, and what the names in it mean.

    `inspect` can't find a class in a notebook, so this goes by where one of its methods was written.
    """
    members = vars(thing).values() if inspect.isclass(thing) else [thing]
    functions = [inspect.unwrap(each) for each in members if inspect.isfunction(each)]
    scope = {base.__name__: base for base in getattr(thing, "__bases__", ())}
    for function in functions:
        scope |= function.__globals__
    for function in functions:
        scope |= inspect.getclosurevars(function).nonlocals
    for code in (function.__code__ for function in functions):
        for node in ast.walk(syntax_tree("".join(linecache.getlines(code.co_filename)))):
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == thing.__name__:
                first = min(each.lineno for each in [node, *node.decorator_list])
                if first <= code.co_firstlineno <= (node.end_lineno or 0):
                    return ast.unparse(node), scope
    raise LookupError(f"the source of {thing.__name__} can't be found")


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (
        each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
