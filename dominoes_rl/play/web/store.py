"""`Store`: the SQLite file in which games outlast the server. docs/table.md has the format."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import platformdirs

from dominoes_rl._support.checks import InputError, readable_version
from dominoes_rl._support.files import MEGABYTE

APPLICATION_ID = int.from_bytes(b"Domi")
VERSION = 1
MAX_GAMES = 2000
MAX_SIZE = 100 * MEGABYTE
IDLE_MINUTES = 30  # a match in play never makes way for a new game sooner than this
LOCK_WAIT = 5.0  # seconds

SCHEMA = """
CREATE TABLE IF NOT EXISTS games (
    id TEXT PRIMARY KEY,
    turn INTEGER NOT NULL,
    mode TEXT NOT NULL,
    in_play INTEGER NOT NULL,
    changed REAL NOT NULL,
    record TEXT NOT NULL,
    hand TEXT
)"""
IS_FULL = """
SELECT (SELECT count(*) FROM games) >= ? OR (page_count - freelist_count) * page_size >= ?
FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
DROP_LEAST_MISSED = """
DELETE FROM games WHERE id = (
    SELECT id FROM games WHERE changed <= :idle OR NOT in_play
    ORDER BY changed > :idle, in_play, changed LIMIT 1
)"""


# The server answers with an error's `status`, or else 400. The page shows the message as it is, since it may
# start with a path, so the table's own messages are whole sentences.
class MissingError(InputError):
    status = 404


class StaleError(InputError):
    status = 409


class UnavailableError(InputError):
    status = 503


class UnwritableError(UnavailableError):
    """The store's file can't be made or changed."""


class StoredGame(NamedTuple):
    id: str
    turn: int
    mode: str
    in_play: bool  # a person's match that isn't over
    record: str  # the finished hands, as a line of a records file
    hand: str | None  # the deal and the history of the hand in play, as JSON


def default_path() -> Path:
    return platformdirs.user_data_path("dominoes-rl", appauthor=False) / "games.sqlite3"


class Store:
    """Threads may share one, and servers may share its file. With no `path`, it lives in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._lock = threading.Lock()
        with self._explaining():
            if path:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                if not path.exists():
                    path.touch(0o600)  # it holds hidden tiles
            self._database = sqlite3.connect(
                path or ":memory:", timeout=LOCK_WAIT, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def find(self, game: str) -> StoredGame | None:
        with self._lock, self._explaining():
            query = f"SELECT {', '.join(StoredGame._fields)} FROM games WHERE id = ?"
            row = self._database.execute(query, [game]).fetchone()
        return row and StoredGame(*row)

    def changed(self, game: str) -> float | None:
        """When the game last changed, in Unix time."""
        with self._lock, self._explaining():
            row = self._database.execute("SELECT changed FROM games WHERE id = ?", [game]).fetchone()
        return row and row[0]

    def add(self, game: StoredGame) -> None:
        with self._transaction() as database:
            while database.execute(IS_FULL, [MAX_GAMES, MAX_SIZE]).fetchone()[0]:
                if not database.execute(
                    DROP_LEAST_MISSED, {"idle": time.time() - 60 * IDLE_MINUTES}
                ).rowcount:
                    raise UnavailableError("The server is full of matches in play. Try again later.")
            database.execute(
                "INSERT INTO games VALUES (:id, :turn, :mode, :in_play, :changed, :record, :hand)",
                game._asdict() | {"changed": time.time()},
            )

    def update(self, game: StoredGame) -> None:
        """Replace the game's previous turn, unless another server has done so first."""
        with self._transaction() as database:
            updated = database.execute(
                "UPDATE games SET turn = :turn, in_play = :in_play, changed = :changed, record = :record, "
                "hand = :hand WHERE id = :id AND turn = :turn - 1",
                game._asdict() | {"changed": time.time()},
            )
            if not updated.rowcount:
                raise StaleError("The game had moved on, so that click was ignored.")

    def _prepare(self) -> None:
        """Nothing is written until the file is known to be a sound store that this release reads."""
        with self._transaction() as database:
            application, version, page_size, tables = database.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version, pragma_page_size"
            ).fetchone()
            if application != APPLICATION_ID and (application or tables):
                raise UnavailableError(f"{self.path} is another program's file; choose another --store")
            readable_version(self.path, version, VERSION)
            if self.path and tables and self.path.stat().st_size % page_size:
                raise sqlite3.DatabaseError("it is cut short")  # SQLite would read the missing bytes as zeros
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails SQLite's check")
            database.execute(SCHEMA)
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {VERSION}")
        with self._explaining():
            # A move then survives a kill without waiting for the disk, and readers never block it.
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explaining(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            kind = getattr(error, "sqlite_errorname", "").split("_")
            if {"BUSY", "LOCKED"} & set(kind):
                raise UnavailableError(
                    f"{self.path} is locked; close the program that has it open, and try again"
                ) from None
            if isinstance(error, OSError) or {"CANTOPEN", "READONLY", "FULL", "IOERR", "PERM"} & set(kind):
                cause = getattr(error, "strerror", error)
                raise UnwritableError(f"can't write {self.path}: {cause}; choose another --store") from None
            raise UnavailableError(
                f"{self.path} is damaged ({error}); move it away to start a new one, or serve with --no-store"
            ) from None
