"""The code of a user's model, as files that let its run folder be loaded anywhere."""

import ast
import dis
import inspect
import linecache
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from dominoes_rl._support.checks import brief
from dominoes_rl.agents.names import MODEL_FOLDER, AgentName
from dominoes_rl.evaluate.running.sources import files_behind

Files = dict[str, bytes]  # by their paths within the run folder


def code_of(kind: type, name: AgentName | None) -> tuple[AgentName, Files]:
    """The name that loads a class from a run folder, and the files that it needs there."""
    module = sys.modules.get(kind.__module__)
    if name is None:
        name = AgentName("class", kind.__module__, kind.__name__)
        if _cannot_be_imported(kind):
            return _extracted(kind, name)
    if not name.source.endswith(".py"):
        if getattr(module, "__package__", "") or not getattr(module, "__file__", ""):
            return name, {}  # a package is imported by its name
        name = name._replace(source=str(getattr(module, "__file__", "")))
    file = Path(name.source).expanduser().resolve()
    neighbours = [path for path in files_behind(str(name)) if path.suffix == ".py"]
    files = {
        f"{MODEL_FOLDER}/{path.relative_to(file.parent).as_posix()}": path.read_bytes() for path in neighbours
    }
    return name._replace(source=f"{MODEL_FOLDER}/{file.name}"), files


def _cannot_be_imported(thing: Any) -> bool:
    """Importing a script would run it again, and a notebook or a function's body has no file at all."""
    return (
        thing.__module__ == "__main__"
        or "<locals>" in thing.__qualname__
        or thing.__module__ not in sys.modules
    )


def _extracted(kind: type, name: AgentName) -> tuple[AgentName, Files]:
    statements: dict[str, str] = {}
    try:
        _define(kind.__name__, kind, statements)
    except (LookupError, SyntaxError) as error:
        warnings.warn(
            f"The run folder can't hold the code of {kind.__name__}, because {error}. It will load only "
            "in a script that defines the class at its top level. To avoid this, give it a file of its own.",
            stacklevel=2,
        )
        return name._replace(source="__main__"), {}
    file = f"{MODEL_FOLDER}/model.py"
    return name._replace(source=file), {file: "\n\n".join(statements.values()).encode() + b"\n"}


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
        statement += f"\n{name} = {value.__name__}" * (name != value.__name__)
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
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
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
