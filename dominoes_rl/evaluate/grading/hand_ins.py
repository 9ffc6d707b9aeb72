"""Finding the hand-ins in a folder, and the agent in each. They are only read, so nobody's code runs."""

import ast
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import read_bytes
from dominoes_rl.agents.names import POLICY_FILE, AgentName
from dominoes_rl.evaluate.running.job import MAX_QUOTE
from dominoes_rl.evaluate.running.sources import MAX_SOURCE

MAX_HAND_INS = 1000
METHODS = ("act", "act_batch")


@dataclass(frozen=True)
class Fault:
    """Why a hand-in couldn't play."""

    status: str  # a word or two, for the gradebook
    reason: str
    line: int | None = None
    code: str = ""  # what that line says
    where: str = ""  # the position, in words

    def __str__(self) -> str:
        return f"Line {self.line}: {self.reason}" if self.line else self.reason


class HandIn(NamedTuple):
    """A student's Python file or run folder. It has either a `spec` or a `fault`."""

    name: str
    path: Path
    spec: str = ""  # as `load_agent` takes it
    fault: Fault | None = None
    class_line: int | None = None  # where the agent's class starts


def holds_hand_ins(spec: str) -> bool:
    """Whether what might be an agent's name is a folder of hand-ins, and not a run's folder."""
    folder = Path(os.path.expanduser(spec))
    is_a_folder = AgentName.of(spec).kind == "policy" and folder.is_dir()
    return is_a_folder and not (folder / POLICY_FILE).exists() and any(map(_is_hand_in, folder.iterdir()))


def hand_ins_of(folder: Path) -> tuple[list[HandIn], list[str]]:
    """The hand-ins in order of name, and the names of whatever else is in the folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} isn't a folder; put the students' .py files in one, and name that")
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    found = list(filter(_is_hand_in, paths))
    if not found:
        raise InputError(f"{folder} has no .py file and no run folder; those in its subfolders don't count")
    if len(found) > MAX_HAND_INS:
        raise InputError(f"{folder} has {len(found):,} hand-ins, and the limit is {MAX_HAND_INS:,}; split it")
    return list(map(_hand_in, found)), [path.name for path in paths if path not in found]


def _is_hand_in(path: Path) -> bool:
    return os.path.isfile(path if path.suffix == ".py" else path / POLICY_FILE)


def _hand_in(path: Path) -> HandIn:
    name, path = path.name, path.resolve()
    if path.is_dir():
        return HandIn(name, path, f"torch:{path}")
    agent = _agent_in(path)
    if isinstance(agent, Fault):
        return HandIn(name, path, fault=agent)
    return HandIn(name, path, f"{path}:{agent.name}", class_line=agent.lineno)


def _agent_in(path: Path) -> ast.ClassDef | Fault:
    try:
        with warnings.catch_warnings(action="ignore"):
            source = read_bytes(path, MAX_SOURCE)
            if b"\0" in source:
                return Fault("syntax error", "This isn't Python text. Save the file as UTF-8.", 1)
            tree = ast.parse(source)
            compile(tree, path.name, "exec")  # which also finds the likes of a stray `return`
    except SyntaxError as error:
        reason = f"Python can't read it: {error.msg}."
        return Fault("syntax error", reason, error.lineno or 1, (error.text or "").strip()[:MAX_QUOTE])
    except (MemoryError, RecursionError, ValueError) as error:
        return Fault("unreadable", f"{error}".replace(str(path), path.name) or "It nests too deeply.")
    if not tree.body:
        return Fault("empty", "The file has no code in it.")
    agents = _agents_among({each.name: each for each in _classes_in(tree)})
    if not agents:
        return Fault("no agent", "The file needs a class with the method act(self, view, rng).")
    if len(agents) > 1:
        names = " and ".join(f"{each.name} (line {each.lineno})" for each in agents)
        reason = f"The file has {len(agents)} agents, {names}. Keep one."
        return Fault("several agents", reason, agents[1].lineno)
    return agents[0]


def _classes_in(node: ast.AST) -> Iterator[ast.ClassDef]:
    """Those that importing the file would define."""
    for child in ast.iter_child_nodes(node):
        only_as_a_script = isinstance(child, ast.If) and "'__main__'" in ast.unparse(child.test)
        if isinstance(child, ast.ClassDef):
            yield child
        elif isinstance(child, ast.If | ast.Try | ast.With) and not only_as_a_script:
            yield from _classes_in(child)


def _agents_among(classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The classes that have or inherit an agent's method, less those that another one builds on."""
    bases = {name: set(map(ast.unparse, each.bases)) - {name, "object"} for name, each in classes.items()}
    agents: set[str] = set()
    for name, each in classes.items():
        if bases[name] & agents or any(_names_a_method(statement) for statement in each.body):
            agents.add(name)
    # Failing those, a class may inherit its method from another file. Loading it will tell.
    agents = agents or {name for name in classes if bases[name] and len(classes) == 1}
    built_on = set().union(*(bases[name] for name in agents))
    return [each for name, each in classes.items() if name in agents - built_on]


def _names_a_method(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return any(ast.unparse(target) in METHODS for target in statement.targets)
    return isinstance(statement, ast.FunctionDef) and statement.name in METHODS
