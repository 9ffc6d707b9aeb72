"""Numba's disk cache, made to notice edits to the files a kernel imports and to work from any install."""

import contextlib
import functools
import hashlib
import multiprocessing
import os
import re
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from numba.core import caching

from dominoes_rl._support.shell import notice

PACKAGE = Path(__file__).parents[2]
# "from dominoes_rl.a.b import c, d", on one line or in brackets. Ruff allows no relative imports.
IMPORT = re.compile(r"^ *(?:from|import) dominoes_rl\.([\w.]+)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


@functools.cache
def _digest(source: Path) -> str:
    """A hash of a source file and of every file of the package that it imports, however indirectly."""
    found = {source}
    unread = [source]
    while unread:
        new = _imported_by(unread.pop()) - found
        found |= new
        unread += new
    return hashlib.sha256(b"".join(map(_content, sorted(found)))).hexdigest()[:16]


@functools.cache
def _imported_by(source: Path) -> set[Path]:
    """The modules that a file names in its imports. A package stands for its __init__.py."""
    modules = []
    for module, names in IMPORT.findall(_content(source).decode()):
        path = PACKAGE.joinpath(*module.split("."))
        modules += [path, *(path / name for name in re.findall(r"\w+", names) if path.is_dir())]
    files = [path / "__init__.py" if path.is_dir() else path.with_suffix(".py") for path in modules]
    return set(filter(Path.is_file, files))


_content = functools.cache(Path.read_bytes)


@functools.cache
def _announce() -> None:
    if multiprocessing.parent_process() is None:
        notice("dominoes-rl: compiling for this machine (under a minute; kept for next time)")


class _TemporaryLocator(caching.UserWideCacheLocator):
    """The last resort, for a read-only install with no writable home."""

    def get_cache_path(self) -> str:
        return os.path.join(tempfile.gettempdir(), f"dominoes-rl-{_user()}")

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), mode=0o700, exist_ok=True)
        if os.lstat(self.get_cache_path()).st_uid != _user():
            raise PermissionError("cached code in someone else's folder can't be trusted")
        super().ensure_cache_path()


def _user() -> int:
    return os.getuid() if hasattr(os, "getuid") else 0


class _Files(caching.CompileResultCacheImpl):
    _locator_classes: ClassVar = [*caching.CompileResultCacheImpl._locator_classes, _TemporaryLocator]

    def __init__(self, function: Any) -> None:
        self._digest = _digest(Path(function.__code__.co_filename))
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(f"{fullname}-{self._digest}", abiflags)


class Cache(caching.FunctionCache):
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything, and saving will replace it
            found = None
        if found is None:
            _announce()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from filelock import FileLock

        # Unlocked, two processes can file different signatures under one name. A full disk only costs time.
        with contextlib.suppress(OSError), FileLock(os.path.join(self.cache_path, "kernels.lock")):
            try:
                self._cache_file._load_index()
            except Exception:
                self.flush()  # saving reads the index first, so a damaged one would never be replaced
            super().save_overload(signature, compiled)
