"""`ReplyLog`: the file that keeps a model's replies, so that none is paid for twice."""

import contextlib
import hashlib
import json
import os
import secrets
import signal
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, readable_version
from dominoes_rl._support.files import ordinary_file
from dominoes_rl._support.shell import notice
from dominoes_rl._support.workers import finish_before_exit
from dominoes_rl.agents.hooks import instance_of
from dominoes_rl.llm.calls import MAX_WAIT

LOG_VERSION = 1
WAITING = "Waiting for the calls in flight, so that the log keeps their replies. Ctrl-C drops them."

_LINE_START = '{"format_version": '
_LOCK = threading.Lock()  # one for all, since an object that holds a lock can't be copied to a worker
_held: weakref.WeakValueDictionary[Path, Any] = weakref.WeakValueDictionary()  # this process's locks, by log
_in_flight: set[object] = set()  # the calls whose replies a log waits for
_ending = threading.Event()


class ReplyLog:
    """A file with a line of JSON for each prompt and its reply. One owner writes it at a time.

    Beside it lies a claim, which names the owner and says how many replies there were before it came. The
    owner's first process holds a lock on the claim for as long as it has the log.
    """

    waiting_notice = WAITING

    def __init__(self, path: str | os.PathLike[str], resume: bool) -> None:
        self._path = ordinary_file(Path(path))
        self._claim = self._path.with_name(f".{self._path.name}.claim")
        agent = instance_of() or secrets.token_hex()  # all its instances share the log
        self._owner = hashlib.sha256(agent.encode(errors="replace")).hexdigest()
        self._replies: dict[bytes, str] = {}  # by the hash of the prompt, which is far shorter
        with self._locked():
            entries = list(self._entries())
            owner, _, stored = self._claim.read_text().partition(" ")
            holds_the_lock = self._hold()
            if owner != self._owner:
                if not holds_the_lock:
                    raise InputError(f"another job is using {path}; wait for it, or name another log")
                if self._path.stat().st_size and not resume:
                    del self._lock  # which the error's traceback would keep
                    raise InputError(
                        f"{path} already has replies; give resume=True to reuse them if they are this "
                        "model's, or else name a new log"
                    )
                stored = str(len(entries))
                self._claim.write_text(f"{self._owner} {stored}")
        for key, reply in entries[: int(stored)]:
            if reply:
                self._replies.setdefault(key, reply)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with self._locked():
            self._hold()

    def stored_reply(self, prompt: str) -> str:
        """The first reply to this prompt that an earlier job left and that wasn't empty, if there is one."""
        return self._replies.get(_hash(prompt), "")

    def ask(self, prompt: str, call: Callable[[], str | None]) -> str | None:
        """Make a call, and add its reply."""
        with self._locked():
            if self._claim.read_text().partition(" ")[0] not in (self._owner, ""):
                raise InputError(f"another agent has taken over {self._path}; give each a log of its own")
            self._hold()  # the worker that held it may have ended
        with _left_to_finish():
            reply = call()
            line = json.dumps({"format_version": LOG_VERSION, "prompt": prompt, "reply": reply})
            with self._locked(), open(self._path, "a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                cut_short = file.read(1) not in (b"", b"\n", b"\r")
                start = b"\n" if cut_short else b""
                file.write(start + line.encode() + b"\n")
        return reply

    def finish(self) -> None:
        """For a process that is about to end: start no more calls, and let those in flight be logged."""
        _ending.set()
        deadline = time.monotonic() + MAX_WAIT
        while _in_flight and time.monotonic() < deadline:
            time.sleep(0.01)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with _LOCK, FileLock(self._claim.with_suffix(".lock")):
                for path in (self._path, self._claim):
                    open(path, "ab").close()
                yield
        except OSError as error:
            raise InputError(f"can't write {self._path}: {error.strerror}") from error

    def _hold(self) -> bool:
        """Keep other processes from claiming the log, unless one of them is doing so."""
        from filelock import FileLock, Timeout

        self._lock = _held.setdefault(self._path, FileLock(f"{self._claim}.lock", thread_local=False))
        finish_before_exit(self)
        with contextlib.suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(timeout=0)
        return self._lock.is_locked

    def _entries(self) -> Iterator[tuple[bytes, str | None]]:
        with open(self._path, encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                try:
                    entry = json.loads(line)
                    readable_version(self._path, entry["format_version"], LOG_VERSION)
                    yield _hash(entry["prompt"]), entry["reply"] if str.strip(entry["reply"] or "") else None
                except InputError:
                    raise
                except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
                    # A kill may cut a line short.
                    begun_by_us = _LINE_START.startswith(line.strip()[: len(_LINE_START)])
                    unfinished = isinstance(error, json.JSONDecodeError) and error.msg != "Extra data"
                    if not (begun_by_us and unfinished):
                        raise InputError(
                            f"{self._path} isn't a log of replies in UTF-8 (see line {number}); "
                            "name a new file"
                        ) from None


@contextlib.contextmanager
def _left_to_finish() -> Iterator[None]:
    """Hold back a first Ctrl-C, and `ReplyLog.finish`, until a call that is paid for has reached its log."""

    def hold_back(*_: Any) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        held_back.set()
        notice(WAITING)

    held_back = threading.Event()
    _in_flight.add(held_back)
    on_main_thread = threading.current_thread() is threading.main_thread()
    can_hold_back = on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        if _ending.is_set():
            _in_flight.remove(held_back)
            threading.Event().wait()  # an error would end the calls of the other threads too
        if can_hold_back:
            signal.signal(signal.SIGINT, hold_back)
        yield
    finally:
        _in_flight.discard(held_back)
        if can_hold_back:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if held_back.is_set():
            raise KeyboardInterrupt


def _hash(prompt: str) -> bytes:
    return hashlib.sha256(prompt.encode(errors="surrogatepass")).digest()
