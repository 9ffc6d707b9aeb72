"""Reading and writing records files. A damaged line spoils only itself."""

import codecs
import functools
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.files import MEGABYTE, ordinary_file, read_bytes, write_atomically
from dominoes_rl._support.output import claim_file
from dominoes_rl.records.document import record_from
from dominoes_rl.records.record import (
    FORMAT,
    Record,
    checked_records,
)

MAX_FILE = 100 * MEGABYTE
MAX_LINE = 8 * MEGABYTE
PATIENCE = 3  # seconds to wait for another table that is saving to the same file
MAX_DAMAGED = 1000  # lines, after which the file is taken for something else

# No text decodes to a lone surrogate, whereas the usual U+FFFD may be part of a name.
BAD_BYTES = "\udcff"
MARK_BAD_BYTES = "dominoes-rl-mark"
codecs.register_error(MARK_BAD_BYTES, lambda error: (BAD_BYTES, cast(UnicodeDecodeError, error).end))
STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
# Any brace at the margin, unless it opens a hand, or an indented one before the key that we write first.
RECORD_START = re.compile(r'\ufeff?\{(?!\s*"(deal|history|opening_forced)")|\s*\{\s*"format"')
ARRAY = re.compile(r"\[\s*(\{|$)")


class Reading(NamedTuple):
    """What `read_records` found in a file.

    Attributes:
        records: The records that loaded, in the file's order.
        damaged: For each line that didn't load, a message such as "line 3: the record is cut short".
    """

    records: list[Record]
    damaged: list[str]


def read_records(path: str | Path) -> Reading:
    """Read a file of saved games. Each is checked by replaying it, and a damaged line spoils only itself.

    Args:
        path: A file of up to 100 MB, with one record a line. `iter_records` reads one of any size.

    Returns:
        A `Reading`: the pair of the whole `records`, and a message for each `damaged` line.

    >>> from dominoes_rl import Game
    >>> game = Game(seed=7)
    >>> while not game.results:
    ...     game.play(game.legal_actions[0])
    >>> write_records("games.jsonl", [Record.of(game, ["Ana", "Ben"])])
    >>> records, damaged = read_records("games.jsonl")
    >>> records[0].agents, damaged
    (('Ana', 'Ben'), [])
    """
    path = os.path.expanduser(path)
    if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE:
        raise InputError(
            f"{path} is larger than the limit of {MAX_FILE // MEGABYTE} MB for reading it whole; "
            "iter_records reads it a record at a time"
        )
    return parse_records(read_bytes(path, MAX_FILE))


def iter_records(path: str | Path, on_damage: Callable[[str], object] | None = None) -> Iterator[Record]:
    """Yield the saved games of a file one at a time, so that its size doesn't matter. Each is checked.

    Args:
        path: A file with one record a line.
        on_damage: Called with a message for each line that doesn't load, and reading then goes on. With None,
            such a line raises `ValueError`.

    >>> from dominoes_rl import Game
    >>> write_records("games.jsonl", [Record.of(Game(seed=7), ["Ana", "Ben"])])
    >>> damaged = []
    >>> [record.agents for record in iter_records("games.jsonl", damaged.append)], damaged
    ([('Ana', 'Ben')], [])
    """

    def refuse(problem: str) -> None:
        raise InputError(f"{path}, {problem}; to skip damaged lines, pass on_damage=print")

    if not (on_damage is None or callable(on_damage)):
        raise InputError(f"on_damage must be a function, such as print, not {brief(on_damage)}")
    yield from _records_in(_lines_of_file(path), on_damage or refuse)


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """Write `records` to the file `path`, one a line, replacing any old file in a single step."""
    write_atomically(path, "".join(record.to_line() + "\n" for record in checked_records(records)))


class RecordSaver:
    """Keeps a growing game up to date in a file, after the games that are already there."""

    def __init__(self, path: str | Path) -> None:
        self.path = ordinary_file(path)
        self.saved = b""
        if not self.path.parent.is_dir():
            raise InputError(f"can't write {path}: there is no folder {self.path.parent}")
        with claim_file(self.path, PATIENCE):
            write_atomically(self.path, self._content())  # fail now, and not after a whole hand

    def save(self, record: Record) -> None:
        line = record.to_line().encode() + b"\n"
        with claim_file(self.path, PATIENCE):
            content = self._content()
            before, found, after = content.rpartition(self.saved) if self.saved else (b"", b"", b"")
            write_atomically(self.path, before + line + after if found else content + line)
        self.saved = line

    def _content(self) -> bytes:
        content = read_bytes(self.path, MAX_FILE) if self.path.exists() else b""
        if content.strip() and FORMAT.encode() not in content:
            raise InputError(f"{self.path} isn't a UTF-8 file of game records; choose another name")
        if ARRAY.match(next(_lines(content), "").strip()):  # a game added after it might never be read
            raise InputError(f'{self.path} is a JSON array; jq -c ".[]" converts it, or choose another name')
        return content + b"\n" if content and not content.endswith(b"\n") else content


def parse_records(content: str | bytes) -> Reading:
    """`read_records` for a file's content."""
    damaged: list[str] = []
    return Reading(list(_records_in(_lines(content), damaged.append)), damaged)


def _records_in(lines: Iterable[str], on_damage: Callable[[str], object]) -> Iterator[Record]:
    loaded = 0
    damaged = 0
    for number, text in _texts(lines):
        if len(text) > MAX_FILE:
            on_damage(f"line {number}: reading stopped, since it is longer than {MAX_FILE // MEGABYTE} MB")
            return
        line = text.strip().lstrip("\ufeff")
        try:
            record = record_from(_json(line, number))
        except InputError as error:
            on_damage(f"line {number}: {error}")
            damaged += 1
        else:
            yield record
            loaded += 1
        if not loaded and ARRAY.match(line) and not line.endswith("]"):
            return  # the lines after it are the rest of the same value
        if damaged == MAX_DAMAGED:
            on_damage(f"line {number}: reading stopped after {MAX_DAMAGED:,} damaged lines")
            return


def _texts(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The text of each record, with the number of its first line.

    A record that people have spread out goes on while its braces are open, until another one starts.
    """
    parts: list[str] = []
    first = 0
    size = 0
    depth = 0
    for number, line in enumerate(lines, 1):
        if parts and (size > MAX_LINE or RECORD_START.match(line)):
            yield first, "".join(parts)
            parts = []
        if not parts:
            bare = line.strip().lstrip("\ufeff")
            if not bare:
                continue
            if not bare.startswith("{") or bare.count("{") == bare.count("}"):  # nearly always
                yield number, line
                continue
            first = number
            size = 0
            depth = 0
        parts.append(line)
        size += len(line)
        outside_strings = STRING.sub("", line)
        depth += outside_strings.count("{") - outside_strings.count("}")
        if depth <= 0:
            yield first, "".join(parts)
            parts = []
    if parts:
        yield first, "".join(parts)


def _lines(content: str | bytes) -> Iterator[str]:
    if isinstance(content, str):
        return io.StringIO(content, newline=None)
    return _as_text(io.BufferedReader(io.BytesIO(content)))


def _as_text(file: io.BufferedReader) -> io.TextIOWrapper:
    """JSON's first four bytes settle its encoding, unless a crash has left zeros in their place."""
    head = file.peek()[:4].removeprefix(bytes(4))
    return io.TextIOWrapper(file, json.detect_encoding(head), MARK_BAD_BYTES)


def _lines_of_file(path: str | Path) -> Iterator[str]:
    """A line comes in pieces if it is longer than any file that may be read whole."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            text = _as_text(file)
            yield from iter(functools.partial(text.readline, MAX_FILE + 1), "")
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error


def _json(line: str, number: int) -> Any:
    """`number` is that of the file's line on which the text starts."""
    if ARRAY.match(line):
        raise InputError('this is a JSON array, and each record needs its own line; jq -c ".[]" converts it')
    if len(line) > MAX_LINE:
        raise InputError(f"the record is larger than the limit of {MAX_LINE // MEGABYTE} MB")
    if BAD_BYTES in line:
        raise InputError("some bytes aren't text; save the file as UTF-8")
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(line) or error.msg.startswith("Unterminated")
        place = f"column {error.colno}"
        if error.lineno > 1:
            place = f"line {number + error.lineno - 1}, {place}"
        cause = "the record is cut short" if cut else f"this isn't JSON: {error.msg}, {place}"
        raise InputError(cause) from None
    except (ValueError, RecursionError):
        raise InputError("a number is too long, or values are nested too deeply") from None
