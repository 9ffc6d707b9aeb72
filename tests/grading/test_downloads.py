"""The downloads are written here, in the layouts that the course sites make."""

import json
import os
import signal
import subprocess
import sys
import time
import unicodedata
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from dominoes_rl.cli import main
from dominoes_rl.evaluate import grade
from dominoes_rl.grading import archives
from tests.grading.classes import (
    SHORT,
    UNCONFINED,
    bot,
    found,
    notebook,
    rows_of,
    under,
    write,
    zipped,
)

LESSONS = Path(__file__).parents[2] / "lessons"
FLAGS = ["--unconfined"] * UNCONFINED
OPTIONS = {"opponents": ["greedy"], "rules": SHORT, "matches": 20, "seed": 1, "unconfined": UNCONFINED}
MODEL = zipped({"data": "{}", "policy.pth": ""})  # as far as a dry run looks

# It plays as `bot(0)` or `bot(-1)` only with its own helper and its own data.
NEEDS_ITS_OWN = """
class Bot:
    def act(self, view, rng):
        import helper
        if not hasattr(self, "data"):
            self.data = open("données.txt").read()
        return view.legal_actions[helper.PLACES[self.data]]
"""
A = {"bot.py": NEEDS_ITS_OWN, "helper.py": "PLACES = {'a': 0}", "données.txt": "a"}
B = {"bot.py": NEEDS_ITS_OWN + "# B", "helper.py": "PLACES = {'b': -1}", "données.txt": "b"}
STARTER = {
    ".git/HEAD": "",
    "README.md": "",
    "example_bot.py": bot(0, "Example"),
    "tests/test_bot.py": bot(0, "Dummy"),
}
METADATA = """---
submission_1:
  :submitters:
  - :name: Student A
    :sid: 00101
    :email: a@example.com
  :created_at: 2026-01-05 10:00:00.000000000 Z
  :score: !ruby/object:BigDecimal 18:0.1e2
  :output: |+
    ...

...
submission_2:
  :submitters:
  - :name: Student É
    :sid: '102'
"""


class Unflagged(zipfile.ZipInfo):
    """As macOS writes a name: UTF-8, with the accents apart, and no flag to say so."""

    def _encodeFilenameFlags(self):
        return unicodedata.normalize("NFD", self.filename).encode(), self.flag_bits


def from_a_mac(files):
    return zipped(under("my project/", files) | {"__MACOSX/my project/._bot.py": "\0"}, Unflagged)


MOODLE = ("Student A", "8100", None), ("Student É", "8101", None)
# The files of each download, and the name, id and lateness of its two students.
LAYOUTS = {
    "moodle": (
        under("Student A_8100_assignsubmission_file/", A)
        | {"Student A_8100_assignsubmission_onlinetext/onlinetext.html": ""}
        | {"Student É_8101_assignsubmission_file_/work.zip": from_a_mac(B)},
        MOODLE,
    ),
    "flat moodle": (
        under("Student A_8100_assignsubmission_file_", A)
        | {"Student É_8101_assignsubmission_file_work.ZIP": from_a_mac(B)},
        MOODLE,
    ),
    "canvas": (
        {
            "studenta_101_9001_bot-1.py": A["bot.py"],
            "studenta_101_9002_helper-10.py": A["helper.py"],
            "studenta_101_9003_données-1.txt": "a",
            "studenté_LATE_102_9004_code-2.zip": from_a_mac({"bot.py": B["bot.py"]}),
            "studenté_LATE_102_9005_helper.py": B["helper.py"],
            "studenté_LATE_102_9006_données.txt": "b",
        },
        (("studenta", "101", False), ("studenté", "102", True)),
    ),
    "repositories": (
        under("lab-1-submissions/lab-1-student-a/", STARTER | under("src/", A))
        | under("lab-1-submissions/lab-1-student-b/", STARTER | {"work.zip": from_a_mac(B)}),
        (("student-a", "student-a", None), ("student-b", "student-b", None)),
    ),
    "gradescope": (
        under(
            "assignment_7_export/",
            under("submission_1/", A)
            | {"submission_2/work.zip": zipped({"inner.zip": from_a_mac(B)})}
            | {"submission_metadata.yml": METADATA},
        ),
        (("Student A", "00101", None), ("Student É", "102", None)),
    ),
    "notebooks": (
        {
            "Student A.ipynb": notebook("%pip install x\n!ls", bot(-1), bot(0)),
            "Student B.ipynb": notebook(bot(0, "Exercise"), "%%writefile hand-in/my_bot.py\n" + bot(-1)),
        },
        (("Student A", "", None), ("Student B", "", None)),
    ),
}


def download(tmp_path, layout, packed):
    if packed:
        return write(tmp_path, {"download.zip": zipped(LAYOUTS[layout][0])}) / "download.zip"
    return write(tmp_path / "download", LAYOUTS[layout][0])


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_student_is_found_once(tmp_path, layout, packed):
    book = grade(download(tmp_path, layout, packed), dry_run=True, out=tmp_path / "out")
    assert tuple((each.student, each.student_id, each.late) for each in book.grades) == LAYOUTS[layout][1]
    assert [each.status for each in book.grades] == ["ready"] * 2 and not book.skipped
    assert all(each.agent.endswith((":Bot", ".ipynb")) and each.agent in str(book) for each in book.grades)
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("tidy"), {"a.py": bot(0), "b.py": bot(-1)})
    a, b = sorted(grade(folder, **OPTIONS).grades, key=lambda each: each.file)
    assert a.scores != b.scores
    return [a.scores, b.scores]


@pytest.mark.parametrize(
    "layout", [pytest.param(each, marks=[pytest.mark.slow] * (each != "canvas")) for each in LAYOUTS]
)
def test_each_layout_gets_the_grades_of_a_tidy_folder(tmp_path, tidy, layout):
    book = grade(download(tmp_path, layout, True), out=tmp_path / "out", **OPTIONS)
    assert [each.scores for each in sorted(book.grades, key=lambda each: each.student)] == tidy, book
    late = {"yes": True, "no": False, "": None}
    rows = rows_of(tmp_path / "out")
    assert tuple((row["student"], row["student_id"], late[row["late"]]) for row in rows) == LAYOUTS[layout][1]
    assert set(os.listdir(tmp_path / "out")) <= {
        ".written.jsonl",
        "grades.csv",
        "leaderboard.html",
        "results",
        "seed.json",
        "students",
    }


def test_ignored_files_are_named(tmp_path):
    canvas = grade(download(tmp_path, "canvas", True), dry_run=True).grades
    assert canvas[0].ignored == ()
    assert (canvas[0].file, canvas[1].ignored) == ("studenta_101_9001_bot-1.py", ("code.zip/__MACOSX",))
    book = grade(download(tmp_path, "repositories", True), dry_run=True)
    assert book.grades[0].ignored == (".git", "README.md", "example_bot.py", "tests/test_bot.py")
    assert "Ignored for student-a: .git, README.md" in str(book)


def test_a_student_without_code_still_has_a_row(tmp_path):
    canvas = {"a_1_7_bot.py": bot(), "b_2_text.html": "", "LATE_anon_x3Yz9_8_bot.rar": "", "notes.txt": ""}
    book = grade(write(tmp_path / "canvas", canvas), dry_run=True)
    assert {each.student_id: (each.status, each.late, each.ignored) for each in book.grades} == {
        "1": ("ready", False, ()),
        "2": ("no agent", False, ("text.html",)),
        "anon_x3Yz9": ("no agent", True, ("bot.rar",)),
    }
    assert book.skipped == ("notes.txt",)
    group = {"submission_2/bot.py": bot(), "submission_metadata.yml": METADATA + "  - :name: Student C\n"}
    assert [(each.student.name, bool(each.file)) for each in found(tmp_path, group)] == [
        ("Student A", False),
        ("Student É", True),
        ("Student C", True),
    ]


def files_of(hand_in):
    return sorted(path.relative_to(hand_in.folder).as_posix() for path in hand_in.folder.rglob("*.*"))


def test_a_lone_file_gets_the_neighbours_that_it_names_but_no_classmates_agent(tmp_path):
    files = {
        "a_12_05_final.py": bot(),
        "a_12_06_other.py": bot(),
        "b.py": "import kit.base, c, d, grades\nopen('b_model.zip'), open('e.zip')\n" + bot(),
        "b_model.zip": MODEL,
        "c.py": "Path(__file__).with_suffix('.npy')\n" + bot(),
        "c.npy": "",
        "d/bot.py": bot(),
        "e.zip": MODEL,
        "kit/base.py": "open('data/w.txt')",
        "data/w.txt": "",
        "marks.csv": "",
        "grades/.written.jsonl": "",
        "grades/seed.json": "",
    }
    hand_ins = {each.name: each for each in found(tmp_path, files)}
    assert list(hand_ins) == ["a_12_05_final.py", "a_12_06_other.py", "b.py", "c.py", "d", "e.zip"]
    assert files_of(hand_ins["b.py"]) == ["b.py", "b_model.zip", "data/w.txt", "kit/base.py"]
    assert files_of(hand_ins["c.py"]) == ["c.npy", "c.py"]
    skipped = grade(tmp_path / "class", dry_run=True).skipped
    assert skipped == ("b_model.zip", "c.npy", "data", "grades", "kit", "marks.csv")


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize(
    "layout", ["{}.py", "{}/bot.py", "{}_7_assignsubmission_file/bot.py", "{}_7_90_bot.py"]
)
def test_nobody_is_left_out_without_a_line(tmp_path, layout, packed):
    names = [".a", "..b", "._c", "__d", "__e__", "f"]
    files = {layout.format(name): bot() for name in names}
    files |= {".git/HEAD": "", ".idea/a.xml": "", ".gitignore": "", "venv/a.py": bot(), ".DS_Store": ""}
    files["._" + layout.format("f").partition("/")[0]] = "\0"
    source = write(tmp_path, {"a.zip": zipped(files)}) / "a.zip" if packed else write(tmp_path, files)
    book = grade(source, dry_run=True)
    assert {each.student: each.status for each in book.grades} == dict.fromkeys(names, "ready")
    assert book.skipped == (".git", ".gitignore", ".idea", "venv")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            ["team_1_101_9001_bot.py", "team_2_LATE_102_9002_bot.py"],
            {"team_1 101": "bot.py", "team_2 102": "bot.py"},
        ),
        (
            ["team_1_101_9001_1_first.py", "a_102_9002_1_first.py"],
            {"team_1 101": "1_first.py", "a 102": "1_first.py"},
        ),
        (["lab_2027_101_9001_bot.py", "lab_2027_101_9002_w.npy"], {"lab_2027 101": "bot.py w.npy"}),
        (["team_1_101_text.html", "1_102_9002_bot.py"], {"team_1 101": "text.html", "1 102": "bot.py"}),
        (["a_101_9001_2027_bot.py", "a_101_9002_2027_w.npy"], {"a 101": "2027_bot.py 2027_w.npy"}),
        (["a_101_9001_bot-1.py", "a_101_9002_bot-2.py"], {"a 101": "bot-1.py bot-2.py"}),
        (["a_101_9001_w.npy", "a_101_9002_w-1.npy"], {"a 101": "w-1.npy w.npy"}),
        (["a_101_9001_bot-3.py", "a_101_9002_net-3.pth.tar"], {"a 101": "bot.py net-3.pth.tar net.pth.tar"}),
    ],
    ids=range(8),
)
def test_canvas_names_are_read_as_canvas_writes_them(tmp_path, names, expected):
    hand_ins = found(tmp_path, dict.fromkeys(names, ""))
    assert {f"{it.student.name} {it.student.id}": " ".join(files_of(it)) for it in hand_ins} == expected


def test_canvas_has_two_agents_of_one_name_chosen_between_and_one_model_of_two_names_not(tmp_path):
    files = {"a_1_7_bot-1.py": bot(0), "a_1_8_bot-2.py": bot(1), "b_2_9_model-1.zip": MODEL}
    a, b = found(tmp_path, files)
    assert (a.fault.status, b.fault, b.ignored) == ("several agents", None, ())


def test_moodles_groups_and_anonymous_participants_are_told_apart(tmp_path):
    folders = ["Default group", "Participant_8100", "Participant_8101", "Team 1_31"]
    hand_ins = found(tmp_path, {f"{each}_assignsubmission_file/bot.py": bot() for each in folders})
    assert [each.student[:2] for each in hand_ins] == [
        ("Default group", ""),
        ("Participant 8100", "8100"),
        ("Participant 8101", "8101"),
        ("Team 1", "31"),
    ]


TWO = {"bot.py": bot(), "old/other.py": bot(0, "Other")}


@pytest.mark.parametrize(
    ("files", "named", "expected"),
    [
        (TWO, [], "several agents"),
        (TWO, ["nothing.py"], "several agents"),
        (TWO, ["other.py"], "old/other.py:Other"),
        (TWO, ["missing", "Bot"], "bot.py:Bot"),
        ({"bot.py": bot() + bot(0, "MyBot")}, ["bot.py:Bot"], "bot.py:Bot"),
        ({"bot.py": "from h import Bot as B\nclass Mine(B): ...", "h.py": bot()}, [], "bot.py:Mine"),
        ({"bot.py": bot(), "net.py": "class Net(nn.Module): ...", "notes.py": "a b"}, [], "bot.py:Bot"),
        ({"bot.py": bot(), "run/policy.safetensors": ""}, [], "bot.py:Bot"),
        ({"run/policy.safetensors": "", "run/model/net.py": "class N(M): ..."}, [], "run/policy.safetensors"),
        ({"test_bot.py": bot()}, [], "test_bot.py:Bot"),
        ({"bot.py": "x = 1", "tests/fakes.py": bot()}, [], "no agent"),
        ({"bot.py": bot() + "(", "tests/fakes.py": bot()}, [], "syntax error"),
        ({"bot.py": bot() + "(", "other.py": bot()}, [], "several agents"),
        ({"bot.ipynb": "{"}, [], "unreadable"),
        ({"bot.ipynb": "[" * 100_000}, [], "unreadable"),
        ({f"{n}.ipynb": notebook(f"%%writefile bot.py\n{bot(n)}") for n in (0, 1)}, [], "several agents"),
        ({"a.ipynb": notebook(f"%%writefile bot.py\n{bot()}"), "bot.py": bot(0, "Own")}, [], "bot.py:Own"),
        ({"bot.py": bot(), "report.ipynb": notebook("import bot")}, [], "bot.py:Bot"),
        ({"kit.py": bot(), "main.py": "import kit\nmine = kit.Bot()"}, [], "main.py:mine"),
        ({"kit.py": bot(), "main.py": "import kit\nmine = kit.Bot()"}, ["kit.py"], "kit.py:Bot"),
        ({"kit.py": bot(), "train.py": "import kit\nagent = kit.Bot()"}, [], "several agents"),
        ({"bot.py": bot() + "agent = Bot()", "rivals.py": bot(0, "Other")}, [], "bot.py:agent"),
        ({"model.zip": MODEL, "train.py": "agent = load_agent('sb3:model.zip')"}, [], "model.zip"),
        ({"model.zip": MODEL, "bot.py": "agent = load_agent('sb3:model.zip')"}, [], "bot.py:agent"),
        ({"ppo/data": "", "ppo/policy.pth": ""}, [], "ppo.zip"),
        ({"a.zip": MODEL, "b.zip": MODEL}, [], "several agents"),
    ],
)
def test_the_agent_of_a_hand_in_is_chosen_or_else_the_reason_given(tmp_path, files, named, expected):
    (hand_in,) = found(tmp_path, files, *named, single=True)
    assert (hand_in.fault.status if hand_in.fault else hand_in.agent) == expected
    if files is TWO and hand_in.fault:
        assert all(word in hand_in.fault.reason for word in ("ambiguous", "bot.py:Bot", "old/other.py:Other"))


def test_a_starter_file_is_not_graded_in_place_of_a_students_own(tmp_path):
    own = {
        "a/bot.py": bot(0),
        "b/bot.py": bot(-1),
        "c/bot.py": bot(1),
        "d/bot.py": "",
        "e/bot.py": bot() + "(",
    }
    hand_ins = found(tmp_path, own | {f"{each}/example.py": bot(0, "Example") for each in "abcde"})
    assert [each.fault and each.fault.status for each in hand_ins] == [
        *[None] * 3,
        "no agent",
        "syntax error",
    ]


def test_lesson_1_with_its_saved_file_beside_it_is_that_file(tmp_path):
    lesson = (LESSONS / "worked" / "1_first_bot.ipynb").read_bytes()
    (only,) = found(tmp_path, {"lab.ipynb": lesson, "my_bot.py": bot(0, "MyBot")}, single=True)
    assert only.agent == "my_bot.py:MyBot"


def nested(depth):
    return zipped({"more.zip": nested(depth - 1)} if depth else {"bot.py": bot()})


REFUSED = {
    "parent": (zipped({"bot.py": "", "../../../../../escaped.py": ""}), "leaves its folder"),
    "backslashes": (zipped({"..\\escaped.txt": ""}), "leaves its folder"),
    "drive": (zipped({"C:/escaped.py": ""}), "leaves its folder"),
    "size": (zipped({"bot.py": "", "zeros": bytes(2**21)}), "1 MB"),
    "count": (zipped({f"{number}.py": "" for number in range(21)}), "20 files"),
    "depth": (zipped({"a/" * 40 + "bot.py": ""}), "30 folders"),
    "damaged": (zipped({"bot.py": bot()})[:-30], "damaged"),
    "altered": (zipped({"bot.py": bot()}).replace(b"bot.pyK", b"bot.pyL"), "damaged"),
}


@pytest.mark.parametrize("kind", [*REFUSED, "nesting"])
def test_a_bad_archive_is_refused_by_name_and_the_others_go_on(tmp_path, monkeypatch, kind):
    content, words = REFUSED.get(kind, (nested(3), "3 zip files"))
    monkeypatch.setattr(archives, "HAND_IN_LIMITS", (20, 1))
    monkeypatch.setattr(archives, "DOWNLOAD_LIMITS", (20, 1))
    home = tmp_path / "deep" / "down"
    home.mkdir(parents=True)
    good, bad = found(home, {"a_1_7_bot.py": bot(), "b_2_8_more.zip": content})
    assert good.file and bad.fault.status == "unreadable"
    assert bad.fault.reason.startswith("more.zip ") and words in bad.fault.reason
    if kind in REFUSED:
        with pytest.raises(ValueError, match=f"b_2_8_more.zip .*{words}"):
            grade(home / "class" / "b_2_8_more.zip", out=home / "out")
    assert not any(tmp_path.rglob("escaped*")) and not (home / "out").exists()


def test_a_link_is_not_followed_out_of_a_hand_in(tmp_path):
    write(tmp_path / "class", {"a/bot.py": bot(), "b/notes.txt": ""})
    (tmp_path / "class" / "b" / "bot.py").symlink_to(tmp_path / "class" / "a" / "bot.py")
    b = found(tmp_path, {})[1]
    assert (b.fault.status, b.ignored) == ("no agent", ("bot.py", "notes.txt"))


def test_a_change_to_any_file_of_a_hand_in_changes_its_hash(tmp_path):
    hand_ins = found(tmp_path, under("a/", A) | under("b/", A) | under("c/", A | {"données.txt": "c"}))
    a, b, c = (each.sha256 for each in hand_ins)
    assert a == b != c


def test_a_rerun_leaves_only_current_pages_and_whatever_is_not_its_own(tmp_path):
    def pages_after(*students):
        files = {f"{name}_{len(name)}_assignsubmission_file/bot.py": "" for name in students}
        grade(write(tmp_path, {"class.zip": zipped(files)}) / "class.zip", out=out, resume=True)
        return {out / row["page"] for row in rows_of(out)}

    out = tmp_path / "out"
    (gone,) = pages_after("Student <É> Jr.")
    own = {f"copy-{gone.name}": gone.read_bytes(), "notes-abcdef.html": "<title>a</title><h1>a</h1>"}
    write(out / "students", own)
    current = pages_after("=Student B")
    assert set((out / "students").iterdir()) == current | {out / "students" / name for name in own}
    assert rows_of(out)[0]["student"] == "'=Student B"


@pytest.mark.slow
def test_a_tournament_takes_a_download(tmp_path):
    def wins(source):
        arguments = [
            "tournament",
            source,
            "--matches",
            20,
            "--json",
            "--seed",
            1,
            *FLAGS,
            "--out",
            tmp_path / f"{source.name}-out",
        ]
        assert CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
        standings = json.loads((arguments[-1] / "tournament.json").read_text())
        return {each["name"]: each["rating"] for each in standings["agents"]}

    tidy = wins(write(tmp_path / "tidy", {"Student A/a.py": bot(0), "Student É/b.py": bot(-1)}))
    assert wins(download(tmp_path, "moodle", True)) == tidy and len(set(tidy.values())) == 3


@pytest.mark.slow
def test_a_killed_run_goes_on_with_the_same_grades(tmp_path):
    files = {f"s{n}_{n}_{n}_{name}": text for n in range(4) for name, text in (A, B)[n % 2].items()}
    source = write(tmp_path, {"class.zip": zipped(files)}) / "class.zip"
    command = [sys.executable, "-m", "dominoes_rl.cli", "grade", source, "--matches", "20", "--workers", "1"]
    out = tmp_path / "killed"
    with subprocess.Popen([*command, "--out", out, *FLAGS]) as process:
        while not any(out.glob("results/*.json")) and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (out / "grades.csv").exists()
    kept = {path: path.stat().st_mtime_ns for path in out.glob("results/*.json")}
    seed = grade(source, matches=20, out=out, resume=True, unconfined=UNCONFINED).seed
    grade(source, matches=20, out=tmp_path / "whole", seed=seed, unconfined=UNCONFINED)
    assert rows_of(out) == rows_of(tmp_path / "whole") and {row["status"] for row in rows_of(out)} == {"ok"}
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert len(os.listdir(out / "results")) == 4 and not any(out.glob(".unpacked*"))
