"""The one rule for what a job writes, be it a folder or a file of lines.

- A job goes on from earlier work only when it is told to resume.
- It never replaces or removes a file that it didn't write, or that has been changed since.
- No two jobs write one place at once.
- A file has its name only once it is whole.
"""

import hashlib
import json
import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, printable, readable_version
from dominoes_rl._support.files import ordinary_file, write_atomically
from dominoes_rl._support.shell import notice, plural

FORMAT_VERSION = 1  # of both journals
WRITTEN = ".written.jsonl"  # a folder's journal, which has the hash of each file that a job wrote there
RESUME = "--resume (resume=True)"

Settings = dict[str, Any]
Upgrade = Callable[[Settings], Settings]  # from those that a journal has to today's form


def folder_for(out: str | Path | None, resume: bool, job: str) -> Path:
    """The folder that the user named, or else a new one."""
    if out is not None:
        return Path(os.path.expanduser(out))
    if resume:
        raise InputError(f"{RESUME} needs the folder to go on in, as --out DIR")
    # The last part keeps apart the jobs that start within one second.
    return Path("runs", f"{job}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


class OutputFolder:
    """A job's folder, which knows the files that are the job's own. Names are relative to it, with /."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written = {(entry["file"], entry["sha256"]) for entry in _read_journal(path / WRITTEN)}

    def admit(self, resume: bool, work: Iterable[str], files: Iterable[str]) -> None:
        """Refuse now what would otherwise fail at the end.

        Anything that is named in `work` shows that the job has begun here. It is going to write `files`.
        """
        found = [name for name in work if os.path.lexists(self.path / name)]
        found += [name for name in files if self.owns(name)]
        if found and not resume:
            raise InputError(
                f"{self.path} already holds {found[0]}; add {RESUME} to go on, or choose another --out"
            )
        for name in files:
            self.check(name)

    def owns(self, name: str) -> bool:
        """Whether the file is there, and is as a job wrote it."""
        path = self.path / name
        return path.is_file() and (name, _sha256(path.read_bytes())) in self._written

    def check(self, name: str) -> None:
        if os.path.lexists(self.path / name) and not self.owns(name):
            raise InputError(
                f"this job would replace {self.path / name}, which it didn't write or which has been edited; "
                "rename that file, or choose another --out"
            )

    def write(self, name: str, content: bytes | str) -> None:
        data = content.encode() if isinstance(content, str) else content
        path = self.path / name
        if path.is_file() and path.read_bytes() == data:
            return
        self.check(name)
        self._enter(name, data)  # first, so that after a crash the file is the job's either way
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)

    def remove_others(self, subfolder: str, kept: Iterable[str]) -> None:
        """Remove the job's own files from a subfolder, but for those that are `kept`."""
        for name in {name for name, _ in self._written} - set(kept):
            if Path(name).parent == Path(subfolder) and self.owns(name):
                (self.path / name).unlink()

    def adopt(self, names: Iterable[str]) -> None:
        """Count these files as the job's, unless the folder has a journal that knows better."""
        if not self._written:
            for name in names:
                if (self.path / name).is_file():
                    self._enter(name, (self.path / name).read_bytes())

    def _enter(self, name: str, data: bytes) -> None:
        sha256 = _sha256(data)
        _add_to_journal(self.path / WRITTEN, {"file": name, "sha256": sha256})
        self._written.add((name, sha256))


@contextmanager
def claim_folder(folder: Path) -> Iterator[OutputFolder]:
    """Make a folder and keep other jobs out of it. A new one that is left empty is removed again."""
    new = [each for each in (folder, *folder.parents) if not os.path.exists(each)]
    try:
        with _alone_in(folder, folder / ".dominoes-rl.lock"), _sigterm_as_ctrl_c():
            yield OutputFolder(folder)
    finally:
        with suppress(OSError):
            for each in new:
                each.rmdir()


class OutputLines:
    """A file of lines that is being written. Until it is whole, its name ends in .partial.

    The lines come in parts. A journal beside the file has the job's settings, and then for each part where it
    ends and a note. The notes are what the job needs in order to go on after that part.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.partial = path.with_name(f"{path.name}.partial")
        self.journal = path.with_name(f".{path.name}.journal")
        self.lines = 0
        self._size = 0  # in bytes

    def notes(self) -> Iterator[Any]:
        """The note of each part that has been written."""
        return (entry["note"] for entry in _read_journal(self.journal) if "note" in entry)

    def write(self, lines: Sequence[str], note: Any) -> None:
        data = "".join(f"{line}\n" for line in lines).encode()
        _append(self.partial, data)
        totals = {"lines": self.lines + len(lines), "size": self._size + len(data)}
        _add_to_journal(self.journal, totals | {"note": note})
        self._advance(totals)

    def begin(self, settings: Settings, resume: bool, upgrade: Upgrade) -> None:
        self._check_name_is_free()
        if not os.path.lexists(self.partial):
            self.journal.unlink(missing_ok=True)
            _add_to_journal(self.journal, {"settings": settings})
            self.partial.touch()
            return
        stored = next(_read_journal(self.journal), {}).get("settings")
        if stored is None:
            raise InputError(
                f"this job would replace {self.partial}, which it didn't write; rename that file"
            )
        if not resume:
            raise InputError(f"{self.partial} isn't finished; add {RESUME} to go on, or choose another name")
        stored = upgrade(stored)
        for key, value in json.loads(json.dumps(settings)).items():
            if stored.get(key) != value:
                raise InputError(
                    f"{self.partial} was begun with other {key}; resume with those, or choose another name"
                )
        self.catch_up()
        if self.partial.stat().st_size < self._size:
            raise InputError(f"{self.partial} has lost lines since it was written; choose another name")
        self.drop_broken_part()

    def catch_up(self) -> None:
        """Go by the journal, since a stop may come between a part's lines and its entry, or after both."""
        for entry in _read_journal(self.journal):
            if "note" in entry:
                self._advance(entry)

    def drop_broken_part(self) -> None:
        os.truncate(self.partial, self._size)

    def finish(self) -> None:
        self._check_name_is_free()
        with open(self.partial, "ab") as file:
            os.fsync(file.fileno())
        os.replace(self.partial, self.path)
        self.journal.unlink()

    def discard(self) -> None:
        self.partial.unlink()
        self.journal.unlink()

    def _advance(self, totals: dict[str, int]) -> None:
        self.lines = totals["lines"]
        self._size = totals["size"]

    def _check_name_is_free(self) -> None:
        if self.path.exists() and self.path.stat().st_size:
            raise InputError(
                f"{self.path} already exists; choose another name. {RESUME} goes on only from a .partial file"
            )


@contextmanager
def claim_lines(
    path: str | Path, settings: Settings, resume: bool, noun: str, upgrade: Upgrade = dict
) -> Iterator[OutputLines]:
    """Write a new file with a line for each `noun`. It can be resumed only with the same `settings`."""
    output = OutputLines(ordinary_file(path))
    with claim_file(output.path), _sigterm_as_ctrl_c():
        output.begin(settings, resume, upgrade)
        if resume:
            say_reused(f"{output.lines:,} {plural(output.lines, noun)}", output.partial)
        try:
            yield output
            output.finish()
        except BaseException as error:
            with suppress(OSError, ValueError):  # the first error is the one to tell
                output.catch_up()
                output.drop_broken_part()
                if output.lines:
                    held = f"{output.lines:,} {plural(output.lines, noun)}"
                    error.add_note(f"{output.partial} holds {held}. To go on, repeat this with {RESUME}.")
                else:
                    output.discard()
            raise


def claim_file(path: Path, seconds: float = 0) -> AbstractContextManager[None]:
    """Keep other jobs away from a file, after waiting this long for any that has it."""
    return _alone_in(path, path.with_name(f".{path.name}.lock"), seconds)


def say_reused(what: str, where: Path) -> None:
    notice(printable(f"Resuming: reusing {what} from {where}."))


@contextmanager
def _alone_in(place: Path, lock_file: Path, seconds: float = 0) -> Iterator[None]:
    """The lock ends with the process, however that dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, timeout=seconds)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"another run is using {place}; wait for it, or choose another name") from error
    except OSError as error:
        raise InputError(f"can't write to {place}: {error.strerror}; choose another name") from error
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, releasing it removes it
            lock_file.unlink()
        lock.release()


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """A scheduler stops a job with SIGTERM, which would otherwise end it without a word."""
    is_free = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not (is_free and threading.current_thread() is threading.main_thread()):
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _add_to_journal(path: Path, entry: dict[str, Any]) -> None:
    # The line end comes first, so that an entry which a full disk cut short spoils only itself.
    _append(path, b"\n" + json.dumps({"format_version": FORMAT_VERSION, **entry}).encode())


def _read_journal(path: Path) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            readable_version(path, entry["format_version"], FORMAT_VERSION)
            yield entry


def _append(path: Path, data: bytes) -> None:
    try:
        with open(path, "ab") as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from error


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
