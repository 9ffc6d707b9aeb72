"""Reading files as people save them, and writing files that are never left half done."""

import logging
import os
import re
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

from dominoes_rl._support.checks import InputError, brief

MEGABYTE = 2**20

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it complains even of an empty file


def read_bytes(path: str | Path, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            too_big = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_big else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error
    if too_big or len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit // MEGABYTE} MB for this kind of file")
    return data


def read_text(path: str | Path, limit: int) -> str:
    """A byte-order mark tells the encoding. Without one it is UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(read_bytes(path, limit), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_toml(path: str | Path) -> dict:
    import tomllib

    text = re.sub(r"\r\n?", "\n", read_text(path, MEGABYTE))  # TOML has no line that ends in CR alone
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} isn't valid TOML: {error}{_toml_fix(str(error), text)}") from error
    except RecursionError as error:
        raise InputError(f"{path} nests its values too deeply") from error


def _toml_fix(problem: str, text: str) -> str:
    """Advice on the mistakes that can't be seen by looking at the file."""
    if problem.startswith(("Unescaped", "Invalid hex", "Escaped character")):
        return "; put a Windows path in single quotes, or write it with /"
    place = re.search(r"line (\d+), column (\d+)\)$", problem)
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    column = int(place[2])
    found = line[column - 1 : column]
    if found == "\0" or not found.isascii():
        name = unicodedata.name(found, brief(found)).lower()
        return f"; the character there is {name}, so type it again, or save the file as UTF-8"
    return ""


def ordinary_file(path: str | Path) -> Path:
    """Where a path really leads. Saving replaces a file, which mustn't happen to a link or a device."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not target.is_file():
        raise InputError(f"{path} isn't an ordinary file; give the name of one")
    return target


def write_atomically(path: str | Path, data: bytes | str) -> None:
    """Replace a file in one step: a crash or a full disk leaves the old one whole."""
    path = ordinary_file(path)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with open(partial, "wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        held = sys.platform == "win32" and isinstance(error, PermissionError)
        fix = "; if another program has it open, close it there" if held else ""
        raise InputError(f"can't write {path}: {error.strerror}{fix}") from error
