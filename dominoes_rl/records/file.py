"""Reading and writing records files. A record is read by replaying it, so every one that loads is legal."""

import codecs
import io
import json
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from dominoes_rl._support.checks import InputError, brief, one_of, whole_number
from dominoes_rl._support.files import MEGABYTE, UNICODE, as_text, ordinary_file, read_bytes, write_atomically
from dominoes_rl.engine import Game, Rules
from dominoes_rl.engine.deals import checked_tile, stock_of
from dominoes_rl.engine.match import Incident
from dominoes_rl.engine.rules import rules_from
from dominoes_rl.engine.table_errors import KINDS
from dominoes_rl.engine.tiles import TILES
from dominoes_rl.records.record import (
    FORMAT,
    VERSION,
    Record,
    checked_names,
    checked_records,
    game_dealing,
    replay_hand,
)

MAX_FILE = 100 * MEGABYTE
MAX_LINE = 8 * MEGABYTE
MAX_HANDS = 20_000  # in a record
MAX_ENTRIES = 1000  # in a hand's history, or among its incidents
MAX_DAMAGED = 1000  # lines, after which the file is taken for something else
HEAD = 32  # the bytes that settle a file's encoding, so that damage further on can't mislead us

# No text decodes to a lone surrogate, whereas the usual U+FFFD may be part of a name.
BAD_BYTES, MARK_BAD_BYTES = "\udcff", "dominoes-rl-mark"
codecs.register_error(MARK_BAD_BYTES, lambda error: (BAD_BYTES, cast(UnicodeDecodeError, error).end))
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
        path: A file of up to 100 MB, with one record a line.

    Returns:
        A `Reading`: the pair of the whole `records`, and a message for each `damaged` line.

    >>> game = Game(seed=7)
    >>> while not game.results:
    ...     game.play(game.legal_actions[0])
    >>> write_records("games.jsonl", [Record.of(game, ["Ana", "Ben"])])
    >>> records, damaged = read_records("games.jsonl")
    >>> records[0].agents, damaged
    (('Ana', 'Ben'), [])
    """
    return parse_records(read_bytes(os.path.expanduser(path), MAX_FILE))


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """Write `records` to the file `path`, one a line, replacing any old file in a single step."""
    write_atomically(path, "".join(record.to_line() + "\n" for record in checked_records(records)))


class RecordSaver:
    """Keeps a growing game up to date in a file, after the games that are already there."""

    def __init__(self, path: str | Path) -> None:
        self.path, self.saved = ordinary_file(path), b""
        write_atomically(self.path, self._content())  # fail now, and not after a whole hand

    def save(self, record: Record) -> None:
        content, line = self._content(), record.to_line().encode() + b"\n"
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
    reading = Reading([], [])
    for number, line in enumerate(_lines(content), 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            reading.records.append(_record(_json(line)))
        except InputError as error:
            reading.damaged.append(f"line {number}: {error}")
        if not reading.records and (line == "{" or (ARRAY.match(line) and not line.endswith("]"))):
            break  # the lines after it are the rest of the same value
        if len(reading.damaged) == MAX_DAMAGED:
            reading.damaged.append(f"line {number}: reading stopped after {MAX_DAMAGED:,} damaged lines")
            break
    return reading


def _lines(content: str | bytes) -> Iterator[str]:
    if isinstance(content, str):
        return io.StringIO(content, newline=None)
    return as_text(content, UNICODE, HEAD, MARK_BAD_BYTES)


def _json(line: str) -> Any:
    if line == "{":
        raise InputError("a record must stay on one line; jq -c joins it up again")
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
        cause = "the record is cut short" if cut else f"this isn't JSON: {error.msg}, column {error.colno}"
        raise InputError(cause) from None
    except (ValueError, RecursionError):
        raise InputError("a number is too long, or values are nested too deeply") from None


def _record(document: Any) -> Record:
    if isinstance(document, dict):  # first, since a newer version may have keys of its own
        version = whole_number("version", document.get("version", VERSION), 1, 10**6)
        if document.get("format") == FORMAT and version > VERSION:
            raise InputError(
                f"the record has version {version}, and this dominoes-rl reads version {VERSION}; upgrade it"
            )
    fields = _fields("a record", document, ("format", "version", "rules", "hands"), ("agents",))
    one_of("format", fields["format"], [FORMAT])
    whole_number("version", fields["version"], VERSION, VERSION)
    if not isinstance(fields["rules"], dict):
        raise InputError(f'rules must be an object such as {{"players": 2}}, not {brief(fields["rules"])}')
    rules = rules_from(fields["rules"])
    names = checked_names(fields.get("agents"), rules)
    hands = []
    for number, hand in enumerate(_list("hands", fields["hands"], MAX_HANDS), 1):
        with _about_hand(number):
            hands.append(_fields("a hand", hand, ("deal", "history"), ("winner", "points", "incidents")))
            stock_of(hands[-1]["deal"], rules)
    game = game_dealing(rules, [hand["deal"] for hand in hands])
    for number, hand in enumerate(hands, 1):
        with _about_hand(number):
            _replay(game, hand)
    return Record(rules, names, game.results)


def _replay(game: Game, hand: dict[str, Any]) -> None:
    if game.winner is not None:
        raise InputError("the match was already over")
    history = tuple(_move(move, game.rules) for move in _list("history", hand["history"], MAX_ENTRIES))
    incidents = tuple(
        _incident(each, game.rules) for each in _list("incidents", hand.get("incidents", []), MAX_ENTRIES)
    )
    deque(replay_hand(game, history, incidents), maxlen=0)
    result = game.results[-1]
    if (result.history, result.incidents) != (history, incidents):
        raise InputError("its incidents don't agree with its history and deal")
    for key, replayed in {"winner": result.winner, "points": result.points}.items():
        if hand.get(key, replayed) != replayed:
            raise InputError(f"{key} is {brief(hand[key])}, but the history gives {json.dumps(replayed)}")


def _move(move: Any, rules: Rules) -> tuple[int, int]:
    if not isinstance(move, list) or len(move) != 2:
        raise InputError(f"each entry of a history is [seat, action], not {brief(move)}")
    seat = whole_number("a seat", move[0], 0, rules.players - 1)
    return seat, whole_number("an action", move[1], 0, rules.pass_action)


def _incident(document: Any, rules: Rules) -> Incident:
    fields = _fields("an incident", document, Incident._fields)
    return Incident(
        whole_number("an incident's turn", fields["turn"], 0, MAX_ENTRIES),
        one_of("kind of incident", fields["kind"], (*KINDS, "call")),
        whole_number("an incident's seat", fields["seat"], 0, rules.players - 1),
        whole_number("an incident's value", fields["value"], 0, MAX_ENTRIES),
        tuple(TILES[checked_tile(tile, rules)] for tile in _list("tiles", fields["tiles"], rules.num_tiles)),
    )


def _fields(what: str, document: Any, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict:
    if not isinstance(document, dict):
        raise InputError(f"{what} is an object with the keys {', '.join(required)}, not {brief(document)}")
    fields = {one_of("key", key, required + optional): value for key, value in document.items()}
    if len(fields) < len(document):
        raise InputError(f"{what} has the same key in two spellings; keep one")
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"{what} needs the key {missing[0]!r}")
    return fields


def _list(name: str, value: Any, most: int) -> list:
    if not isinstance(value, list) or len(value) > most:
        raise InputError(f"{name} must be a list of up to {most:,} entries, not {brief(value)}")
    return value


@contextmanager
def _about_hand(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"hand {number}: {error}") from None
