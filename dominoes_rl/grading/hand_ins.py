"""Finding the file that holds a student's agent. The files are only read, so nobody's code runs."""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.errors import MAX_QUOTE
from dominoes_rl.agents.names import POLICY_FILE, is_python
from dominoes_rl.agents.user_code.files import read_code, syntax_tree
from dominoes_rl.grading.archives import is_sb3_model
from dominoes_rl.grading.notebooks import WRITEFILE, is_notebook, read_cells, statements_in

METHODS = ("act", "act_batch")
USUAL_NAME = "agent"  # of a variable. A lone instance of this name is the agent, whatever classes there are.
TEST = re.compile(r"(.*/)?(tests?/.*|test_[^/]*|[^/]*_test\.py|conftest\.py)")
TRAINING = re.compile(r"(.*/)?train[^/]*\.py", re.IGNORECASE)


@dataclass(frozen=True)
class Fault:
    """Why a hand-in couldn't play, or one of its cells didn't finish."""

    status: str  # a word or two, for the gradebook
    reason: str
    line: int | None = None
    code: str = ""  # what that line says
    where: str = ""  # the position, in words
    may_pass: bool = False  # whether the same files may do better next time, as once a library is installed

    def __str__(self) -> str:
        return f"Line {self.line}: {self.reason}" if self.line else self.reason


NO_AGENT = Fault("no agent", "It needs a class with the method act(self, view, rng), or an instance of one.")


class HandInError(InputError):
    """Carries a `Fault` to where it is written down."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


def ambiguity(choices: Iterable[object], line: int | None = None) -> Fault:
    reason = (
        f"It is ambiguous which agent to grade: {' and '.join(map(str, choices))}. "
        f"Leave one instance at the top level and call it `{USUAL_NAME}`, or name one with --agent."
    )
    return Fault("several agents", reason, line)


class Student(NamedTuple):
    name: str = ""
    id: str = ""
    late: bool | None = None


@dataclass(frozen=True)
class HandIn:
    """What one student handed in. It has either a `file` to run or a `fault`."""

    folder: Path  # where its files were unpacked. It runs in a copy of that.
    file: str = ""  # within the folder: a script, a notebook or a model's weights
    fault: Fault | None = None
    agent: str = ""  # the file and, if reading it tells, the class or the variable
    line: int | None = None  # where that is in a script
    named: tuple[str, ...] = ()  # the teacher's choices among the file's agents
    uses_the_package: bool = False  # whether its code names dominoes_rl
    name: str = ""  # in the download
    student: Student = field(default_factory=Student)
    ignored: tuple[str, ...] = ()
    sha256: str = ""  # of all its files
    weights_files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of those that it names


class Candidate(NamedTuple):
    """What might be the agent. A "file" is a notebook, or one in which nothing could be found."""

    file: str  # its path within the hand-in
    kind: Literal["class", "variable", "model", "file"]
    name: str = ""
    line: int | None = None
    bases: frozenset[str] = frozenset()  # for a variable, the names that are called to make it
    acts: bool = False  # whether it has one of the `METHODS` itself
    fault: Fault | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.name}" if self.name else self.file


def is_called(file: str, name: str, choices: Iterable[str]) -> bool:
    """Whether a choice is the name, the file or both, as "Bot", "bot.py", "src/bot.py" or "bot.py:Bot"."""
    ends = tuple("/" + choice.strip().replace("\\", "/") for choice in choices)
    if f"/{name}".endswith(ends):  # the case tells a class from its instance
        return True
    ends = tuple(end.casefold() for end in ends if "." in end)
    return any(f"/{each}".casefold().endswith(ends) for each in (file, f"{file}:{name}"))


def candidates_in(folder: Path) -> list[Candidate]:
    found = []
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    for path in files:
        file = path.relative_to(folder).as_posix()
        if path.name == POLICY_FILE or is_sb3_model(path):
            found.append(Candidate(file, "model"))
        elif is_python(path):
            found += candidates_in_script(path, file)
        elif is_notebook(path):
            found += _in_notebook(path, file, {each.name for each in files})
    return found


def candidates_in_script(path: Path, file: str) -> list[Candidate]:
    source = b""
    try:
        source = read_code(path)
        if b"\0" in source:
            raise SyntaxError("this isn't Python text, so save the file as UTF-8")
        tree = syntax_tree(source)
        with warnings.catch_warnings(action="ignore"):
            compile(tree, path.name, "exec")  # which also finds the likes of a stray `return`
        if not tree.body:
            return [Candidate(file, "file", fault=Fault("empty", "The file has no code in it."))]
        return _defined_by(tree.body, file) or [Candidate(file, "file", fault=NO_AGENT)]
    except SyntaxError as error:
        reason = f"Python can't read it: {error.msg}."
        fault = Fault("syntax error", reason, error.lineno or 1, (error.text or "").strip()[:MAX_QUOTE])
    except (MemoryError, RecursionError, ValueError) as error:
        fault = Fault("unreadable", f"{error}".replace(str(path), path.name) or "It nests too deeply.")
    # It may be the very agent, so no other is graded in its place.
    may_act = not source or b"def act" in source.replace(b"\0", b"")
    return [Candidate(file, "file", acts=may_act, fault=fault)]


def _in_notebook(path: Path, file: str, handed_in: set[str]) -> list[Candidate]:
    try:
        cells = read_cells(path)
    except InputError as error:
        fault = Fault("unreadable", str(error).replace(str(path), path.name))
        return [Candidate(file, "file", acts=True, fault=fault)]
    statements = []
    saved: dict[str, list[Candidate]] = {}
    with warnings.catch_warnings(action="ignore"):
        for cell in cells:
            if not (saves := WRITEFILE.match(cell)):
                statements += statements_in(cell)
            elif is_python(saves["file"]) and "def act" in cell:
                saved[Path(saves["file"]).name] = _defined_by(statements_in(cell[saves.end() :]), file)
    found = _defined_by(statements, file)
    if saved.keys() & handed_in:  # as from lesson 1, whose own classes are only exercises
        found = [each for each in found if each.kind == "variable"]
    found += [each for name in saved.keys() - handed_in for each in saved[name]]
    return [*(each._replace(line=None) for each in found), Candidate(file, "file")]


def _defined_by(body: list[ast.stmt], file: str) -> list[Candidate]:
    """The classes at the top level, and the variables there that a call fills."""
    statements = list(_top_level(body))
    imports = [alias for each in statements if isinstance(each, ast.ImportFrom) for alias in each.names]
    imported = {alias.asname or alias.name: alias.name for alias in imports}

    def names_in(expressions: Iterable[ast.expr]) -> frozenset[str]:
        words = {word for each in expressions for word in re.findall(r"\w+", ast.unparse(each))}
        return frozenset(imported.get(word, word) for word in words - {"object"})

    found = {}
    for each in statements:
        if isinstance(each, ast.ClassDef):
            acts = any(map(_names_a_method, each.body))
            found[each.name] = Candidate(file, "class", each.name, each.lineno, names_in(each.bases), acts)
        elif isinstance(each, ast.Assign | ast.AnnAssign) and isinstance(each.value, ast.Call):
            calls = [call for call in (each.value, *each.value.args) if isinstance(call, ast.Call)]
            called = names_in(call.func for call in calls)
            if called & {"load", "loads"}:  # a pickle may hold any class that was imported
                called |= set(imported.values()) - {"load_agent"}
            name = ast.unparse(each.targets[0] if isinstance(each, ast.Assign) else each.target)
            if name.isidentifier():
                earlier = found.get(name, Candidate(file, "variable", name, each.lineno))
                found[name] = earlier._replace(bases=earlier.bases | called)
    return list(found.values())


def _top_level(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The statements that importing the file would run."""
    for node in body:
        only_as_a_script = isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test)
        yield node
        if isinstance(node, ast.If | ast.Try | ast.With) and not only_as_a_script:
            yield from _top_level(ast.iter_child_nodes(node))


def _names_a_method(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return any(ast.unparse(target) in METHODS for target in statement.targets)
    return isinstance(statement, ast.FunctionDef) and statement.name in METHODS


def own_agents(found: list[Candidate]) -> list[Candidate]:
    """The classes that have one of the `METHODS` or inherit it, and their instances."""
    agents = [each for each in found if each.acts]
    for each in agents:  # the list grows as it goes
        if each.kind == "class":
            agents += [other for other in found if each.name in other.bases and other not in agents]
    return agents


def agents_among(
    found: list[Candidate], named: Sequence[str] = (), starters: Collection[str] = ()
) -> list[Candidate]:
    """The candidates that remain once the less likely have given way. `starters` are files."""
    if not all(TEST.fullmatch(each.file) for each in found):
        found = [each for each in found if not TEST.fullmatch(each.file) or _is_named(each, named)]
    loaded = [each for each in found if "load_agent" in each.bases and not TRAINING.fullmatch(each.file)]
    classes = [each for each in found if each.kind == "class"]
    likeliest_first = [
        own_agents(found),
        [each for each in loaded if not is_notebook(each.file)],
        [each for each in found if each.kind == "model"],
        loaded,
        [each for each in found if each.kind == "file" and not each.fault],
        [each for each in classes if each.bases and len(classes) == 1],  # it may inherit from a library
    ]
    for name in named:
        narrowed = [[each for each in group if _is_named(each, [name])] for group in likeliest_first]
        likeliest_first = narrowed if any(narrowed) else likeliest_first
    agents = next(filter(None, likeliest_first), [])
    agents = [each for each in agents if each.file not in starters] or agents
    # A class gives way to its subclasses and instances. But what a training script leaves may be unfinished.
    heirs = [each for each in agents if each.kind == "class" or not TRAINING.fullmatch(each.file)]
    bases = [each for each in classes if any(each.name in other.bases for other in heirs if other != each)]
    agents = [each for each in agents if each not in bases] or agents
    variables = [each for each in agents if each.kind == "variable"]
    is_usual = [each.name for each in variables] == [USUAL_NAME] and variables[0] in heirs
    if is_usual and not any(each.fault for each in agents):
        return variables
    return sorted(agents, key=found.index)


def _is_named(candidate: Candidate, named: Iterable[str]) -> bool:
    return is_called(candidate.file, candidate.name, named)


def hand_in_of(
    folder: Path, found: list[Candidate], named: Sequence[str], starters: Collection[str] = ()
) -> HandIn:
    """The one file to run among those in which something was `found`, or the reason why there is none."""
    agents = agents_among(found, named, starters)
    faulty = [each for each in found if each.fault not in (None, NO_AGENT) and "__init__" not in each.file]
    if not (agent := next(iter(agents or faulty), None)):
        return HandIn(folder, fault=NO_AGENT)
    if len(agents) > 1:
        in_one_file = all(each.file == agent.file for each in agents)
        has_variables = any(each.file == agent.file and each.kind == "variable" for each in found)
        if not (in_one_file and (has_variables or is_notebook(agent.file))):  # or else running it will tell
            listed = [f"{each}{f' (line {each.line})' if each.line else ''}" for each in agents]
            return HandIn(folder, fault=ambiguity(listed, agents[1].line if in_one_file else None))
        agent = Candidate(agent.file, "file")
    if agent.file in starters and not _is_named(agent, named):
        reason = f"Its only agent is in {agent.file}, a starter file that most of the class has unchanged."
        return HandIn(folder, fault=Fault("no agent", reason))
    if agent.fault:
        return HandIn(folder, fault=agent.fault, agent=agent.file)
    return HandIn(folder, agent.file, agent=str(agent), line=agent.line)
