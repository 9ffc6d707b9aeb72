"""The files behind an agent's name. They are found by reading, so nobody's code runs."""

import ast
import hashlib
import os
import sys
import warnings
from collections.abc import Iterator
from importlib import machinery
from pathlib import Path

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_bytes
from dominoes_rl.agents.names import MODEL_FOLDER, PROGRAM, AgentName, command_words, is_python, weights_path
from dominoes_rl.agents.program import find_program

MAX_SOURCE = 16 * MEGABYTE
WEIGHTS_SUFFIXES = {".safetensors", ".npy", ".npz", ".pt", ".pth", ".ckpt", ".onnx", ".h5", ".pkl", ".joblib"}
WEIGHTS_SUFFIXES |= {".bin", ".zip"}
DATA_SUFFIXES = WEIGHTS_SUFFIXES | {".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf"}


def read_code(path: Path) -> bytes:
    """Python decodes it, as it does for an import."""
    return read_bytes(path, MAX_SOURCE)


def syntax_tree(code: str | bytes) -> ast.Module:
    """It shows no warnings, since running the code will."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def files_behind(spec: str) -> list[Path]:
    """All the files that this agent needs, besides the package's own."""
    name = AgentName.of(spec)
    match name.kind:
        case "built-in" if name.guide:
            return files_behind(name.guide)
        case "policy":
            return [_weights_of(name)]
        case "torch":
            weights = _weights_of(name)
            return [weights, *_sources(weights.parent / MODEL_FOLDER)]
        case "sb3":
            files = [name.zip_file(), name.statistics_file()]
            return [Path(os.path.abspath(path)) for path in files if path]
        case "program":
            return _files_of_command(name.source)
        case "class":
            return _files_of_class(spec)
    return []


def weights_behind(spec: str) -> list[Path]:
    """Those of the files that hold weights. A class's count only if its arguments or its file name them."""
    name = AgentName.of(spec)
    if name.kind == "sb3":
        return files_behind(spec)
    files = _named_by_class(name) if name.kind == "class" else files_behind(spec)
    return [path for path in files if path.suffix.lower() in WEIGHTS_SUFFIXES]


def file_hash(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def home_of(spec: str) -> tuple[Path, Path]:
    """For "file.py:Class" or "module:Class": the folder that it imports from, and its file or package."""
    source = AgentName.of(spec).source
    if is_python(source):
        path = Path(source).expanduser()
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        return path.resolve().parent, path.resolve()
    name = source.partition(".")[0]
    found = machinery.PathFinder.find_spec(name, [*sys.path, os.getcwd()])
    if found is None and name.isidentifier():  # an editable install has a finder of its own
        found = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
    if found is None:
        raise InputError(f"there is no module {source!r}; for a file, write {source}.py")
    path = Path(next(iter(found.submodule_search_locations or [str(found.origin)]))).resolve()
    return path.parent, path


def is_installed(home: Path) -> bool:
    return home.name in ("site-packages", "dist-packages")


def anchored(spec: str) -> str:
    """An agent's name, with any file in it relative to the working directory, which may then move."""
    name = AgentName.of(spec)
    if name.guide:
        options = name.literals()[1] | {"guide": anchored(name.guide)}
        return str(name._replace(arguments=", ".join(f"{key}={value!r}" for key, value in options.items())))
    if name.kind == "class":
        path = home_of(spec)[1] if is_python(name.source) else None
    else:
        path = None if name.kind in ("built-in", "program") else weights_path(name.source)
    if path is None:
        return spec
    # The rest stays as it was typed, since a resumed sweep compares it with what it stored.
    prefix = f"{name.kind}:" if name.kind in ("sb3", "torch") else ""
    return prefix + from_here(path) + spec.strip().removeprefix(prefix + name.source)


def from_here(path: Path) -> str:
    try:
        relative = os.path.relpath(path)
        return os.path.join(os.curdir, relative) if relative.startswith(PROGRAM) else relative
    except ValueError:  # on Windows, no relative path leads to another drive
        return os.path.abspath(path)


def _weights_of(name: AgentName) -> Path:
    weights = weights_path(name.source)
    if weights is None or not weights.is_file():
        raise InputError(f"there is no policy at {name.source}; name a folder that `dominoes-rl train` wrote")
    return Path(os.path.abspath(weights))


def _files_of_command(command: str) -> list[Path]:
    """The files that its words name. A program that is found on the PATH, such as node, isn't one."""
    program, *arguments = command_words(command)
    found = find_program(program)
    named = [found, *arguments] if os.path.dirname(program) else arguments
    return [Path(os.path.abspath(word)) for word in named if os.path.isfile(word)]


def _files_of_class(spec: str) -> list[Path]:
    """Its source, the neighbours that it imports, and the data files that any of them name."""
    home, start = home_of(spec)
    unread = _sources(start)
    arguments = f"_({AgentName.of(spec).arguments})"
    files = dict.fromkeys([*unread, *_mentioned(arguments, start, home)])
    while unread:
        source = unread.pop()
        for path in _mentioned(read_code(source), source, home):
            if path not in files and is_python(path):
                unread.append(path)
            files[path] = None
    return list(files)


def _named_by_class(name: AgentName) -> Iterator[Path]:
    """The files that are named in full, and not only by their folder."""
    source = Path(name.source).expanduser()
    code = read_code(source) if is_python(source) else b""
    for text in (code, os.fsencode(f"_({name.arguments})")):
        for path in _mentioned(text, source, source.parent):
            if os.fsencode(path.name) in text:
                yield path


def _sources(path: Path) -> list[Path]:
    if os.path.isdir(path):
        return sorted(filter(is_python, path.rglob("*")))
    return [path] if os.path.isfile(path) else []


def _mentioned(code: str | bytes, source: Path, home: Path) -> Iterator[Path]:
    try:
        tree = syntax_tree(code)
    except (SyntaxError, ValueError, RecursionError):  # loading it will say what is wrong
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _neighbour(alias.name, home)
        elif isinstance(node, ast.ImportFrom):
            yield from _neighbour(node.module or "", home)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.strip("./\\"):
            yield from _data_files(source.parent / node.value)
            yield from _data_files(Path.cwd() / node.value)


def _neighbour(module: str, home: Path) -> list[Path]:
    name = module.partition(".")[0]
    if name in ("", "dominoes_rl") or is_installed(home):
        return []
    return _sources(home / f"{name}.py") or _sources(home / name)


def _data_files(place: Path) -> Iterator[Path]:
    paths = sorted(place.glob("*")) if os.path.isdir(place) else [place]
    for path in paths:
        if path.suffix.lower() in DATA_SUFFIXES and os.path.isfile(path):
            yield Path(os.path.abspath(path))
