"""Sorting a course site's download into one hand-in for each student, each in a folder of its own."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_text
from dominoes_rl._support.output import WRITTEN
from dominoes_rl.agents.names import MODEL_FOLDER, POLICY_FILE, is_python
from dominoes_rl.agents.user_code.files import MAX_SOURCE, WEIGHTS_SUFFIXES, file_hash
from dominoes_rl.evaluate.tournaments.pairings import digest
from dominoes_rl.grading import archives
from dominoes_rl.grading.archives import (
    CLUTTER,
    Unpacker,
    composed,
    holds_code,
    is_sb3_model,
    may_hold_an_agent,
)
from dominoes_rl.grading.hand_ins import (
    Candidate,
    Fault,
    HandIn,
    Student,
    agents_among,
    candidates_in,
    hand_in_of,
    is_called,
    own_agents,
)
from dominoes_rl.grading.notebooks import is_notebook, read_cells

MAX_HAND_INS = 1000
MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
ANONYMOUS = "Participant"  # Moodle's name for every student, if marking is anonymous
CANVAS = re.compile(
    r"((?!LATE_|anon_)(?P<name>.*?)_)?((?P<late>LATE|late)_)?(?P<id>\d+|anon_[^_]+)_"
    r"((?P<upload>\d+)_|(?=(text|link)\.html))(?P<file>.+)"
)
# What Canvas adds to a name that is taken. It goes before all the suffixes, as in model-1.pth.tar.
RESUBMITTED = re.compile(r"-(\d{1,2}|[-0-9a-f]{36})(?=(\.[A-Za-z]\w*)*\.\w+$)")
GRADESCOPE = "submission_metadata.yml"
REPOSITORIES = "-submissions"  # after the assignment's name, which also starts each student's folder


@dataclass
class _Upload:
    """One student's part of the download."""

    student: Student
    name: str  # in the download
    entries: dict[str, Path] = field(default_factory=dict)  # by their own names; a folder's is ""
    suffix: str = ""  # tells apart the members of a group

    def unpack(self, folder: Path, out: Path | None) -> None:
        self.folder = folder
        self.shared: list[Path] = []
        folder.mkdir()
        self._unpacker = Unpacker(folder, archives.HAND_IN_LIMITS, out)
        try:
            for name, path in self.entries.items():
                self._unpacker.copy(path, PurePath(composed(name)))
            self._unpacker.unzip_all()
            self._unpacker.zip_models()
            self.candidates = self._without_twins(candidates_in(folder))
        except (MemoryError, OSError, RecursionError, ValueError) as error:
            self._refuse(error)

    @property
    def has_an_agent(self) -> bool:
        """Whether its code may be a student's work, unlike modules that a class shares."""
        return bool(own_agents(self.candidates)) or any(is_notebook(each.file) for each in self.candidates)

    def take_what_it_names(self, neighbours: Collection[Path]) -> None:
        """For a lone file, whose modules and data lie beside it in the download."""
        try:
            self.shared = _named_by(list(self.entries.values()), neighbours)
            for path in self.shared:
                self._unpacker.copy(path, PurePath(composed(path.name)))
        except (OSError, ValueError) as error:
            self._refuse(error)

    def hand_in(self, named: Sequence[str], starters: set[str]) -> HandIn:
        hashes = {
            self._file(path): file_hash(path) for path in sorted(self.folder.rglob("*")) if path.is_file()
        }
        own_starters = {file for file, sha256 in hashes.items() if sha256 in starters}
        hand_in = hand_in_of(self.folder, self.candidates, named, own_starters)
        used = self._used_by(hand_in.file, hashes) if hand_in.file else {hand_in.agent}
        ignored = self._unpacker.left_out | (hashes.keys() - used)
        holder = self.entries.get(re.split("[/:]", hand_in.agent)[0])
        code = "\n".join(_text_of(path) for path in map(self.folder.joinpath, used) if _is_code(path))
        # Only those that bear on it, so that a choice for one student doesn't have all played again.
        choices = [name for name in named if re.split(r"[:/\\]", name)[-1].strip() in code]
        return replace(
            hand_in,
            named=tuple(name for name in choices if not is_called(hand_in.file, "", [name])),
            uses_the_package="dominoes_rl" in code,
            name=composed(holder.name if holder else self.name) + self.suffix,
            student=self.student,
            ignored=tuple(sorted(ignored)),
            sha256=digest(hashes),
            weights_files={it: hashes[it] for it in sorted(used) if PurePath(it).suffix in WEIGHTS_SUFFIXES},
        )

    def _used_by(self, file: str, files: Iterable[str]) -> set[str]:
        """Any that was handed in beside a zip file or a src folder is also copied to where the agent is."""
        start = self.folder / file
        paths = [self.folder / each for each in files]
        used = {start, *_named_by([start], paths)}
        folders = _named_by(list(used), {path.parent for path in paths} - {self.folder})
        used |= {path for path in paths if path.parent in folders and not _is_code(path)}
        if start.name == POLICY_FILE:
            used |= {path for path in paths if path.is_relative_to(start.with_name(MODEL_FOLDER))}
        twins = {self.entries[name] for name in map(self._file, used) if name in self.entries}
        used |= {
            self.folder / composed(name) for name, path in self.entries.items() if path in twins and name
        }
        used &= set(paths)
        for path in used:
            if path.parent == self.folder and not start.with_name(path.name).exists():
                shutil.copy(path, start.parent)
        return set(map(self._file, used))

    def _without_twins(self, found: list[Candidate]) -> list[Candidate]:
        """A model from Canvas lies there under two names, and is still one model."""
        models = {self.entries.get(each.file, each.file): each for each in found if each.kind == "model"}
        return [each for each in found if each.kind != "model" or each in models.values()]

    def _file(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _refuse(self, error: BaseException) -> None:
        reason = f"{error}.".replace(f"{self.folder}{os.sep}", "")
        self.candidates = [Candidate("", "file", acts=True, fault=Fault("unreadable", reason))]


def hand_ins_of(
    download: Path, scratch: Path, named: Sequence[str] = (), single: bool = False, out: Path | None = None
) -> tuple[list[HandIn], list[str]]:
    """The hand-ins in order of name, and the names of whatever else is in the download.

    They are unpacked into `scratch`. `named` are the teacher's choices among a hand-in's agents.
    """
    if not (download.is_dir() or (download.is_file() and may_hold_an_agent(download.name))):
        raise InputError(f"{download} isn't a folder, a zip file, a .py file or a notebook")
    download = Path(os.path.abspath(download))
    out = out and Path(os.path.abspath(out))
    uploads = [_plain(download)]
    rest: list[Path] = []
    left_out: list[Path] = []
    if not (single or _is_code(download) or is_sb3_model(download)):
        entries, left_out = _entries(download, scratch, out)
        uploads, rest = _by_student(entries)
    is_from_a_site = bool(uploads)
    has_scripts = not is_from_a_site and any(map(is_python, rest))
    others = {path: _plain(path) for path in rest if _may_be_a_hand_in(path, has_scripts)}
    count = len(uploads) + len(others)
    if count > MAX_HAND_INS:
        raise InputError(f"{download} has {count:,} hand-ins, and the limit is {MAX_HAND_INS:,}; split it")
    if not count:
        raise InputError(f"{download} has no .py file, notebook or folder of a student")
    for number, upload in enumerate([*uploads, *others.values()]):
        upload.unpack(scratch / str(number), out)
    if not is_from_a_site:
        _share(rest, others)
    uploads += others.values()
    _tell_apart(uploads)
    starters = _starters(uploads)
    hand_ins = sorted((upload.hand_in(named, starters) for upload in uploads), key=lambda each: each.name)
    return hand_ins, sorted(path.name for path in [*rest, *left_out] if path not in others)


def _entries(download: Path, scratch: Path, out: Path | None) -> tuple[list[Path], list[Path]]:
    """What is at the top of the download, inside any folders that only wrap it, and what tools left there."""
    folder = download
    if download.is_file():
        folder = scratch / "download" / download.stem
        folder.mkdir(parents=True)
        unpacker = Unpacker(folder, archives.DOWNLOAD_LIMITS, whole_class=True)
        unpacker.unzip(download, PurePath())
        for name in unpacker.left_out:  # so that it is still reported, and a folder with only .git is seen
            (folder / name).mkdir(parents=True, exist_ok=True)
    left_out: list[Path] = []
    while True:
        paths = [path for path in sorted(folder.iterdir()) if not (out and out.is_relative_to(path))]
        paths = [path for path in paths if not _is_the_systems(path)]
        left_out += filter(_is_a_tools, paths)
        paths = [path for path in paths if path not in left_out]
        if len(paths) != 1 or not paths[0].is_dir() or paths[0].is_symlink():
            return paths, left_out
        folder = paths[0]
        has_a_mark = any((folder / name).exists() for name in (".git", POLICY_FILE))
        if has_a_mark or MOODLE.match(folder.name) or _plain(folder).student.id:
            return paths, left_out


def _is_the_systems(path: Path) -> bool:
    """What macOS and Python leave in a folder. Nobody put it there, so it isn't worth a line."""
    is_a_twin = path.name.startswith("._") and path.name != "._" and path.with_name(path.name[2:]).exists()
    return is_a_twin or path.name in (".DS_Store", "__MACOSX", "__pycache__")


def _is_a_tools(path: Path) -> bool:
    """A student's name may start with a dot too, but then a course site has marked it, or it holds code."""
    if path.name in (*CLUTTER, "__init__.py"):
        return True
    is_marked = MOODLE.fullmatch(path.name) or CANVAS.fullmatch(path.name)
    return path.name.startswith(".") and not (is_marked or may_hold_an_agent(path.name) or holds_code(path))


def _by_student(paths: list[Path]) -> tuple[list[_Upload], list[Path]]:
    """What a course site has marked as a student's, and the rest."""
    if metadata := next((path for path in paths if path.name == GRADESCOPE), None):
        uploads = _gradescope(metadata)
        taken = {metadata, *(path for each in uploads for path in each.entries.values())}
        return uploads, [path for path in paths if path not in taken]
    if matches := {path: match for path in paths if (match := MOODLE.fullmatch(composed(path.name)))}:
        return _moodle(matches), [path for path in paths if path not in matches]
    matches = {path: match for path in paths if (match := CANVAS.fullmatch(composed(path.name)))}
    if 2 * len(matches) <= sum(map(_may_be_a_hand_in, paths)):  # only a name such as bot_12_05_final.py
        return [], paths
    return _canvas(matches), [path for path in paths if path not in matches]


def _moodle(matches: dict[Path, re.Match[str]]) -> list[_Upload]:
    uploads: dict[Student, _Upload] = {}
    for path, match in matches.items():
        student = Student(match["name"], match["id"] or "")
        upload = uploads.setdefault(student, _Upload(student, path.name))
        # Text that was typed online has a folder too.
        upload.entries[path.name if match["file"] in upload.entries else match["file"]] = path
    return list(uploads.values())


class _CanvasFile(NamedTuple):
    path: Path
    student: Student
    name: str


def _canvas(matches: dict[Path, re.Match[str]]) -> list[_Upload]:
    """A download has only each student's latest submission, so all its files count."""
    submissions: dict[tuple[str, str], list[_CanvasFile]] = {}
    for path, match in matches.items():
        name = match["name"] or ""
        if _has_a_numbered_name(match, matches.values()):
            name += f"_{match['id']}"
            match = CANVAS.fullmatch("group" + match.string[len(name) :]) or match
        student = Student(name, match["id"], bool(match["late"]))
        submissions.setdefault((name, student.id), []).append(_CanvasFile(path, student, match["file"]))
    uploads = []
    for files in submissions.values():
        upload = _Upload(
            files[0].student._replace(late=any(each.student.late for each in files)), files[0].path.name
        )
        claims = Counter(RESUBMITTED.sub("", each.name) for each in files)
        for path, _, name in files:
            own_name = RESUBMITTED.sub("", name)
            if claims[own_name] > 1:  # nothing says which of them the code means
                upload.entries[path.name if name in upload.entries else name] = path
                continue
            upload.entries[own_name] = path
            if not may_hold_an_agent(name) or _is_a_model(path):  # the code may know it as weights-2.npz
                upload.entries[name] = path
        uploads.append(upload)
    return uploads


def _has_a_numbered_name(match: re.Match[str], every: Iterable[re.Match[str]]) -> bool:
    """Whether team_1_101_9001_bot.py is from the group Team_1, and not student 1's file 9001_bot.py."""
    if not (match["name"] and match["id"].isdecimal() and match["upload"]) or match["late"]:
        return False
    if re.fullmatch(r"(text|link)\.html", match["file"]):  # these have no upload's number
        return True
    third = re.match(r"(\d+)_.", match["file"])
    if not third or int(third[1]) <= int(match["id"]):  # as in 1_first_bot.ipynb
        return False
    # An upload's number comes only once, and two students seldom share a name.
    namesakes = [each for each in every if each["name"] == match["name"] and each is not match]
    return int(match["id"]) < 100 or any(
        each["upload"] == match["upload"] or each["id"] != match["id"] for each in namesakes
    )


def _is_a_model(path: Path) -> bool:
    try:
        return is_sb3_model(path)
    except InputError:  # unpacking it will say why
        return False


def _gradescope(metadata: Path) -> list[_Upload]:
    """Each member of a group gets a row."""
    import yaml

    uploads = []
    # An export may have the marks that end and start a YAML document between two submissions.
    text = re.sub(r"^(\.\.\.|---)[ \t\r]*$", "", read_text(metadata, 256 * MEGABYTE), flags=re.MULTILINE)
    try:
        # This loader makes nothing but text, so an id keeps its leading zeros.
        for name, about in yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)).items():
            path = metadata.with_name(name.lstrip("."))
            for number, who in enumerate(about[":submitters"] or [{}], 1):
                student = Student(who.get(":name", "").strip(), who.get(":sid") or who.get(":email", ""))
                entries = {"" if path.is_dir() else path.name: path}
                uploads.append(_Upload(student, path.name, entries, f" ({number})" if number > 1 else ""))
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{GRADESCOPE} doesn't list the :submitters; export it again") from error
    return uploads


def _plain(path: Path) -> _Upload:
    """A folder or file that is named after its student."""
    student = Student(composed(path.name if path.is_dir() else path.stem))
    assignment = path.parent.name
    start = assignment.removesuffix(REPOSITORIES) + "-"
    if assignment.endswith(REPOSITORIES) and path.name.startswith(start):
        login = student.name.removeprefix(start)
        student = Student(login, login)
    name = "" if path.is_dir() else re.sub(r"^\.", "_", path.name)  # or it would be a hidden file
    return _Upload(student, path.name, {name: path})


def _is_code(path: Path) -> bool:
    return path.is_file() and (is_python(path) or is_notebook(path))


def _may_be_a_hand_in(path: Path, among_scripts: bool = False) -> bool:
    if path.is_dir():
        return not among_scripts or holds_code(path)  # there, a folder without code is their data
    return may_hold_an_agent(path.name)


def _share(entries: list[Path], uploads: dict[Path, _Upload]) -> None:
    """Give each lone file the neighbours that it names, unless they are a classmate's agent.

    A folder or zip file that proves to be only modules or data is then taken out of the `uploads`.
    """
    agents = {path for path, upload in uploads.items() if upload.has_an_agent}
    models = {
        path for path in uploads.keys() - agents if any(it.kind == "model" for it in uploads[path].candidates)
    }
    outputs = {path for path in entries if (path / WRITTEN).exists()}  # such as an earlier grading's
    common = sorted(set(entries) - agents - models - outputs)
    lone = [path for path in uploads if _is_code(path) and agents_among(uploads[path].candidates)]
    for path in lone:
        is_own = re.compile(rf"{re.escape(path.stem)}(?![^\W_])").match  # as ann_model.zip is ann.py's
        own_models = [each for each in models if is_own(each.name)]
        uploads[path].take_what_it_names([each for each in [*common, *own_models] if each != path])
    shared = {each for path in lone for each in uploads[path].shared}
    has_scripts = any(map(is_python, lone))
    for path in uploads.keys() - agents:
        is_data = has_scripts and not agents_among(uploads[path].candidates)
        if not _is_code(path) and (path in shared or is_data):
            del uploads[path]


def _named_by(sources: list[Path], paths: Collection[Path]) -> list[Path]:
    """Those of the files and folders whose names are in this code, or in the code that it names."""
    named: dict[Path, None] = {}
    unread = list(filter(_is_code, sources))
    while unread:
        source = unread.pop()
        code = composed(_text_of(source))
        words = set(re.findall(r"\w+", code))
        for path in paths:
            if path not in named and _is_named(path, code, words, source):
                named[path] = None
                unread += filter(is_python, [path, *path.rglob("*")])
    return list(named)


def _is_named(path: Path, code: str, words: set[str], source: Path) -> bool:
    if path.name == "__init__.py":
        return path.parent.name in words
    if path.stem == source.stem and "__file__" in words and path.suffix in code:
        return True  # as with Path(__file__).with_suffix(".npy")
    if path.suffix.lower() in ("", ".py", ".zip") and path.stem.isidentifier():
        return path.stem in words
    return composed(path.name) in code


def _text_of(source: Path) -> str:
    try:
        if is_notebook(source):
            return "\n".join(read_cells(source))
        return read_text(source, MAX_SOURCE)
    except InputError:  # running it will say what is wrong
        return ""


def _tell_apart(uploads: list[_Upload]) -> None:
    """Students of one name get their ids after it, as in Moodle's "Participant 8100"."""
    counts = Counter(each.student.name for each in uploads)
    for upload in uploads:
        name, number, _ = upload.student
        if name and number and (counts[name] > 1 or name == ANONYMOUS):
            upload.student = upload.student._replace(name=f"{name} {number}")


def _starters(uploads: list[_Upload]) -> set[str]:
    """The hashes of the files that most of the class has, unchanged, beside another agent."""
    copies: Counter[str] = Counter()
    firsts = [each for each in uploads if not each.suffix]
    for upload in firsts:
        files = {each.file for each in agents_among(upload.candidates) if each.kind != "model"}
        if len(files) > 1:
            copies.update({file_hash(upload.folder / file) for file in files})
    enough = max(2, len(firsts) // 2 + 1, *copies.values())
    return {sha256 for sha256, count in copies.items() if count == enough}
