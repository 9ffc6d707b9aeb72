"""Copying students' files and unpacking their zip files, within limits."""

import itertools
import lzma
import re
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.files import MEGABYTE
from dominoes_rl.agents.names import POLICY_FILE

DOWNLOAD_LIMITS = 200_000, 10_000  # files, megabytes
HAND_IN_LIMITS = 5_000, 500
MAX_DEPTH = 30  # of folders inside one another
MAX_ZIPS = 3  # likewise
OUTSIDE = re.compile(r"^[/\\].|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)")
CLUTTER = ("__MACOSX", "__pycache__", "venv", "node_modules", ".venv", ".git", ".ipynb_checkpoints")
SB3_PARTS = "data", "policy.pth"  # of a model that Stable-Baselines3 has saved


def may_hold_an_agent(name: str) -> bool:
    return name.lower().endswith((".py", ".ipynb", ".zip", POLICY_FILE))


def is_zip_of_code(path: Path) -> bool:
    """Unlike a zip of weights, such as those of Stable-Baselines3."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return False
    with _opened(path) as archive:
        return any(may_hold_an_agent(name) or OUTSIDE.search(name) for name in archive.namelist())


def is_sb3_model(path: Path) -> bool:
    if path.suffix.lower() != ".zip" or not path.is_file():
        return False
    with _opened(path) as archive:
        return set(archive.namelist()).issuperset(SB3_PARTS)


def holds_code(path: Path) -> bool:
    return is_zip_of_code(path) or any(may_hold_an_agent(each.name) for each in path.rglob("*"))


def composed(name: str) -> str:
    """macOS stores an accent apart from its letter, and code that names the file doesn't."""
    return unicodedata.normalize("NFC", name)


class Unpacker:
    """Fills one folder. The limits are on all that goes into it, and `out` never does.

    Hidden files are clutter, except in a `whole_class`, where a student's name may start with a dot.
    """

    def __init__(
        self, folder: Path, limits: tuple[int, int], out: Path | None = None, whole_class: bool = False
    ) -> None:
        self._folder = folder
        self._limits = limits
        self._out = out
        self._whole_class = whole_class
        self._files = 0
        self._bytes = 0
        self.left_out: set[str] = set()  # clutter and links, by the paths that they would have had

    def copy(self, source: Path, name: PurePath) -> None:
        if source.is_dir():
            (self._folder / name).mkdir(exist_ok=True)
            for path in sorted(source.iterdir()):
                if path.is_symlink() or path == self._out:
                    self.left_out.add((name / path.name).as_posix())
                elif self._admits(source, name / path.name, 0):
                    self.copy(path, name / composed(path.name))
        elif source.is_file() and self._admits(source, name, source.stat().st_size, files=0):
            shutil.copyfile(source, self._folder / name)

    def unzip(self, path: Path, name: PurePath) -> None:
        with _opened(path) as archive:
            members = []
            for member in archive.infolist():
                member.filename = composed(member.filename).replace("\\", "/")  # as PowerShell writes it
                if OUTSIDE.search(member.filename):
                    raise InputError(
                        f"{path.name} has a path that leaves its folder, {brief(member.filename)}"
                    )
                if self._admits(path, name / member.filename, member.file_size):
                    members.append(member)
            archive.extractall(self._folder / name, members)  # which reads no more than the sizes stated

    def unzip_all(self) -> None:
        """Turn each zip file of code in the folder into a folder of the same name."""
        for depth in itertools.count():
            if not (zips := [path for path in sorted(self._folder.rglob("*")) if is_zip_of_code(path)]):
                return
            if depth == MAX_ZIPS:
                raise InputError(
                    f"{zips[0].name} passes the limit of {MAX_ZIPS} zip files inside one another"
                )
            for path in zips:
                with tempfile.TemporaryDirectory(dir=self._folder.parent) as aside:
                    self.unzip(path.rename(Path(aside, path.name)), path.relative_to(self._folder))

    def zip_models(self) -> None:
        """Gradescope and Safari unpack a model's zip file, and Stable-Baselines3 reads only the whole."""
        for weights in list(self._folder.rglob("policy.pth")):
            if all(weights.with_name(name).is_file() for name in SB3_PARTS):
                path = weights.with_name("model.zip")
                if weights.parent != self._folder:
                    path = weights.parent.with_name(f"{weights.parent.name}.zip")
                if not path.exists():
                    with zipfile.ZipFile(path, "w") as archive:
                        for name in SB3_PARTS:
                            archive.writestr(zipfile.ZipInfo(name), weights.with_name(name).read_bytes())

    def _is_clutter(self, name: str) -> bool:
        return name in CLUTTER or (name.startswith(".") and not self._whole_class)

    def _admits(self, source: Path, name: PurePath, size: int, files: int = 1) -> bool:
        clutter = [each for each in (name, *name.parents) if self._is_clutter(each.name)]
        self.left_out.update(each.as_posix() for each in clutter[-1:])
        self._files = self._files + files * (not clutter)
        self._bytes = self._bytes + size * (not clutter)
        most, megabytes = self._limits
        if (
            self._files + len(self.left_out) > most
            or self._bytes > megabytes * MEGABYTE
            or len(name.parts) > MAX_DEPTH
        ):
            limits = f"{most:,} files, {megabytes:,} MB unpacked, or {MAX_DEPTH} folders deep"
            raise InputError(f"{source.name} passes the limit of {limits}")
        return not clutter


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        try:
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS writes that without saying so
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(path)
        with archive:
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{path.name} can't be unpacked; it is damaged, or has a password") from error
