import base64
import csv
import html
import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from click.testing import CliRunner

from dominoes_rl import Rules
from dominoes_rl._support.output import OutputFolder
from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.cli import main
from dominoes_rl.evaluate import evaluate, grade
from dominoes_rl.evaluate.running.job import Job, entrants_of
from dominoes_rl.grading import folder as grading
from dominoes_rl.grading.gradebook import could_be_luck
from dominoes_rl.grading.marking import HandInResult
from tests.grading.classes import UNCONFINED, notebook

SAMPLES = Path(__file__).parents[1] / "samples"
FIRST = "return view.legal_actions[0]"
HOARDS = "import time; x = b'x' * (600 * 2**20); time.sleep(99)"


def bot(*body, top="import os, sys"):
    """The body of `act` starts on line 4."""
    return f"{top}\nclass Mine:\n    def act(self, view, rng):\n" + "".join(f"        {x}\n" for x in body)


STRONG = bot(
    "print(view.hand)",
    "return GUIDE.act(view, rng)",
    top="from dominoes_rl.agents import load_agent; GUIDE = load_agent('heuristic')",
)
GOOD = {"=Zoë <b>& co (1).py": STRONG, "weak.py": bot(FIRST)}
GOOD["lab.ipynb"] = notebook(bot(FIRST), "import warnings\nwarnings.warn('<careful>')\n{}['key']")
LEVELS = ["--level", "C", "greedy", "0%", "--level", "B", "greedy", "70%"]
# For each file: its code, its status, its line, and some words of the reason.
BAD = {
    "empty.py": ("", "empty", None, "no code"),
    "forced.py": (bot("view.rules.placement(view.legal_actions[0])[0]", FIRST), "error", 4, "TypeError"),
    "hoards.py": (
        bot(FIRST, top=HOARDS),
        "out of memory",
        2,
        "500 MB",
    ),
    "exits.py": ("import sys\nprint('bye')\nsys.exit(3)\n" + bot(FIRST), "exited", 3, "SystemExit: 3"),
    "hangs.py": (bot("x = 1", "while x: x += 1"), "timed out", 5, "time limit of 2 seconds"),
    "illegal.py": (bot(f"if len(view.history) < 6: {FIRST}", "return 99"), "illegal move", 5, "action 99"),
    "prints.py": (bot("while True: print('x' * 1000)"), "endless output", 4, "without end"),
}
RARE = {
    "raises.py": (bot("x = 1", "return rng.choice([])"), "error", 5, "ValueError"),
    "crashes.py": (bot("os.abort()"), "exited", 2, "signal 6"),
    "greedy.py": (bot("bytearray(10**15)"), "out of memory", 4, "MemoryError"),
    "arguments.py": (bot(FIRST) + "    def __init__(self, depth): ...", "error", 2, "arguments.py:Mine"),
    "asks.py": (bot(FIRST, top="name = input()"), "error", 1, "EOFError"),
    "hangs_in_c.py": (bot("sum(range(10**15))"), "timed out", 2, "time limit"),
    "interrupts.py": (bot(FIRST, top="raise KeyboardInterrupt"), "error", 1, "KeyboardInterrupt"),
    "lacks.py": (bot(FIRST, top="import no_such_library"), "error", 1, "no_such_library"),
    "no_return.py": (bot("x = 1", "x = 2"), "illegal move", 5, "None"),
    "prints_loading.py": (bot(FIRST, top="while True: print('x')"), "endless output", 1, "without end"),
    "sleeps_loading.py": (
        bot(FIRST, top="import time; time.sleep(999)"),
        "timed out",
        1,
        "time limit of 3 seconds",
    ),
    "vanishes.py": (bot("os._exit(0)"), "exited", 2, "ended its process"),
}


def hand_in(folder, files):
    folder.mkdir(exist_ok=True)
    for name, code in files.items():
        (folder / name).write_text(code if isinstance(code, str) else code[0], "utf-8")
    return folder


def run(command, home, *options):
    arguments = [
        command,
        home / "class",
        "--out",
        home / command,
        "--workers",
        2,
        "--time-limit",
        2,
        *options,
        *["--unconfined"] * UNCONFINED,
    ]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def rows_of(home):
    with open(home / "grade" / "grades.csv", encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    home = tmp_path_factory.mktemp("grading")
    hand_in(home / "class", GOOD | BAD | {"notes.txt": "", "._weak.py": "\0"})
    result = run("grade", home, "--matches", 60, "--memory", 500, "--seed", 0, "--json", *LEVELS)
    assert result.exit_code == 0, result.output
    return home, json.loads(result.stdout)


@pytest.mark.parametrize("name", BAD)
def test_a_faulty_file_gets_a_row_and_a_page_with_the_reason_and_the_line(graded, name):
    home, (code, status, line, words) = graded[0], BAD[name]
    row = rows_of(home)[name]
    assert (row["status"], row["line"], row["match_win_rate"]) == (status, str(line or ""), "")
    page = html.unescape((home / "grade" / row["page"]).read_text("utf-8"))
    assert words in row["reason"] and words in page and str(home) not in page
    assert line in (None, 2) or code.splitlines()[line - 1].strip() in page


def test_only_a_missing_library_is_tried_again(tmp_path):
    files = {"lacks.py": RARE["lacks.py"], "says.py": bot("raise ValueError('ModuleNotFoundError')")}
    grade(hand_in(tmp_path / "class", files), matches=2, out=tmp_path / "out", unconfined=UNCONFINED)
    (kept,) = (tmp_path / "out" / "results").iterdir()
    assert "ValueError" in HandInResult.load(kept).fault.reason


@pytest.mark.slow
def test_rarer_faults_are_explained_too(tmp_path):
    grades = grade(
        hand_in(tmp_path, RARE), matches=4, time_limit=2, load_limit=3, unconfined=UNCONFINED
    ).grades
    assert {each.file: (each.status, each.line) for each in grades} == {k: v[1:3] for k, v in RARE.items()}
    assert all(RARE[each.file][3] in each.reason and str(tmp_path) not in each.reason for each in grades)


def test_the_figures_are_those_of_an_evaluation(graded):
    class First:
        def act(self, view, rng):
            return view.legal_actions[0]

    home, book = graded
    strong, _, weak = book["grades"][:3]
    rates = []
    for each in book["opponents"]:
        seed = Job(entrants_of([First(), each], 2), Rules(), 0, False, series=("grade", each)).series_seed
        rates.append(evaluate([First(), each], matches=30, seed=seed).agents[0].match_win_rate)
    assert [score["match_win_rate"] for score in weak["scores"]] == rates
    assert float(rows_of(home)["weak.py"]["match_win_rate"]) == pytest.approx(np.mean(rates), abs=1e-6)
    assert (strong["rank"], weak["rank"], weak["within_noise"]) == (1, 2, ["lab.ipynb"])
    assert (book["matches"], book["skipped"]) == (60, ["notes.txt"])


def test_a_name_stays_text_and_its_page_shows_costly_moves(graded):
    out = graded[0] / "grade"
    assert rows_of(graded[0])["'=Zoë <b>& co (1).py"]["status"] == "ok"
    board = (out / "leaderboard.html").read_text("utf-8")
    pages = [(out / unquote(link)).read_text("utf-8") for link in re.findall(r'href="(.*?)"', board)]
    assert len(pages) == len(GOOD | BAD)
    assert all("=Zoë &lt;b&gt;&amp; co (1).py" in page and "<b>&" not in page for page in (board, pages[0]))
    costs = list(map(float, re.findall(r"cost (?:about|exactly) <b>(.*?)<", pages[2])))
    pictures = [base64.b64decode(each).decode() for each in re.findall(r'base64,(.*?)"', pages[2])]
    # Each word is on its tile, and at the end that the tile goes on.
    assert [(each.count(">played<"), each.count(">better<")) for each in pictures] == [(2, 2)] * 4
    points = np.reshape(list(map(float, re.findall(r"<td>([-+]\d+\.\d)</td>", pages[2]))), (4, 2))
    gaps = [better - played for played, better in points if better - played > 0.05]
    assert costs and costs == pytest.approx(gaps, abs=0.11) and "Zoë" not in pages[2]
    assert pages[2].count("Points this hand") == pages[2].count("Chance of match") == 4


def test_a_failed_cell_is_in_the_row_and_on_the_pages_and_so_is_a_strong_agent(graded):
    rows = rows_of(graded[0])
    lab = rows["lab.ipynb"]
    assert (lab["status"], lab["reason"]) == ("cell failed", "Cell 2 raised KeyError: 'key'.")
    assert lab["match_win_rate"] == rows["weak.py"]["match_win_rate"]
    page, board = (
        (graded[0] / "grade" / name).read_text("utf-8") for name in (lab["page"], "leaderboard.html")
    )
    assert (
        "Cell 2 raised KeyError" in page and "Cell 2 raised KeyError" in board and "&lt;careful&gt;" in page
    )
    assert {name: row["built_in"] for name, row in rows.items() if row["built_in"]} == {
        "'=Zoë <b>& co (1).py": "heuristic"
    }
    assert board.count("loads the built-in heuristic") == 1


def test_a_copy_of_the_shipped_weights_is_flagged(tmp_path):
    (tmp_path / "a").mkdir()
    shutil.copy(WEIGHTS / "draw-2.safetensors", tmp_path / "a" / "policy.safetensors")
    assert grade(tmp_path, dry_run=True).grades[0].built_in == ("expert",)


def test_the_gradebook_keeps_its_columns_and_has_marks_and_intervals(graded):
    rows = rows_of(graded[0])
    assert ",".join(rows["weak.py"]) == (
        "rank,file,status,match_win_rate,match_win_rate_low,match_win_rate_high,against greedy,"
        "against heuristic,line,reason,page,student,student_id,late,agent,ignored,mark,borderline,"
        "against greedy low,against greedy high,against heuristic low,against heuristic high,built_in"
    )
    marks = [rows[name]["mark"] for name in ("'=Zoë <b>& co (1).py", "weak.py", "empty.py")]
    assert marks == ["B", "C", ""]
    for row in filter(lambda row: row["rank"], rows.values()):
        low, rate, high = (float(row[f"against greedy{end}"]) for end in (" low", "", " high"))
        assert low < rate < high and row["borderline"] == ("yes" if low < 0.7 <= high else "no")


def test_the_seed_is_random_and_is_stored_printed_and_kept_from_the_class(tmp_path):
    folder = hand_in(tmp_path / "class", {"a.py": ""})
    first, second = (grade(folder, out=tmp_path / name) for name in "ab")
    assert first.seed != second.seed and f"seed {first.seed}" in str(first)
    assert not any(str(first.seed) in page.read_text("utf-8") for page in (tmp_path / "a").rglob("*.html"))
    seeds = [grade(folder, out=tmp_path / "a", resume=True, seed=seed).seed for seed in (None, 7, None)]
    assert seeds == [first.seed, 7, 7]


def test_the_sample_seed_opens(tmp_path):
    output = OutputFolder(tmp_path)
    output.write("seed.json", (SAMPLES / "grade-seed-v1.json").read_bytes())
    assert grading.kept_seed(None, output, resume=True) == 4711
    output.write("seed.json", '{"format_version": 2}')
    with pytest.raises(ValueError, match="format 2"):
        grading.kept_seed(None, output, resume=True)


def test_a_rerun_plays_only_what_changed(graded, tmp_path, monkeypatch):
    def mark(self, hand_in):
        marked.append(hand_in.name)
        return real(self, hand_in)

    home, marked, real = Path(shutil.copytree(graded[0], tmp_path / "moved")), [], grading.Marking._marked
    monkeypatch.setattr(grading.Marking, "_marked", mark)
    hand_in(home / "class", {"forced.py": bot(FIRST)})
    result = run("grade", home, "--matches", 60, "--memory", 500, "--resume", *LEVELS)
    assert result.exit_code == 0 and marked == ["forced.py"]
    before, after = rows_of(graded[0]), rows_of(home)
    assert after.pop("forced.py")["match_win_rate"] == before["weak.py"]["match_win_rate"]
    assert after.items() <= before.items()


def test_a_tournament_takes_a_folder_and_leaves_out_what_cannot_play(tmp_path):
    batches = "class Mine:\n    def act_batch(self, positions, rng): return positions.moves[:, 0]"
    stays_there = bot("assert 'pytest' not in sys.modules", FIRST)
    hand_in(tmp_path / "class", {"weak.py": stays_there, "batches.py": batches, "empty.py": ""})
    result = run("tournament", tmp_path, "heuristic", "--matches", 10, "--workers", 1, "--json")
    standings = json.loads(result.stdout)
    assert {each["name"] for each in standings["agents"]} == {"weak.py", "batches.py", "heuristic", "random"}
    assert standings["forfeits"] == []
    assert standings["seed"] == json.loads((tmp_path / "tournament" / "seed.json").read_text())["seed"] != 0
    assert "empty.py is left out (empty)" in result.stderr


@pytest.mark.slow
def test_a_run_folder_is_a_hand_in(tmp_path):
    shutil.copytree(SAMPLES / "run-model-v1", tmp_path / "ada")
    shutil.copytree(SAMPLES / "run-v1", tmp_path / "ben")
    (tmp_path / "ben" / "policy.safetensors").write_bytes(b"cut short")
    rules, agents = Rules(players=3), [f"torch:{tmp_path / 'ada'}", "random"]
    ada, ben = grade(tmp_path, ["random"], rules, matches=30, seed=0, unconfined=UNCONFINED).grades
    seed = Job(entrants_of(agents, 2), rules, 0, False, series=("grade", "random")).series_seed
    expected = evaluate(agents, rules, matches=30, seed=seed).agents[0]
    assert (ada.match_win_rate, ben.status) == (expected.match_win_rate, "error")


@pytest.mark.slow
def test_a_slow_agent_is_stopped_and_a_failing_opponent_is_not_held_against_a_student(tmp_path):
    slow = hand_in(tmp_path / "class", {"slow.py": bot("time.sleep(0.002)", FIRST, top="import time")})
    assert grade(slow, minutes=0.1).grades[0].status == "too slow"
    opponent = hand_in(tmp_path / "teacher", {"mine.py": bot("return 99")}) / "mine.py"
    with pytest.raises(ValueError, match=r"an opponent failed against slow\.py"):
        grade(slow, [f"{opponent}:Mine"])


@pytest.mark.slow
def test_a_tournament_is_the_same_on_any_workers_and_goes_on_after_a_forfeit(tmp_path):
    chancer = bot("return random.choice(view.legal_actions)", top="import random")
    hand_in(tmp_path / "class", {"a.py": chancer, "b.py": bot("return int(rng.choice(view.legal_actions))")})
    tables = []
    for workers in (1, 2):
        result = run("tournament", tmp_path, "--matches", 20, "--seed", 3, "--workers", workers, "--json")
        tables.append(json.loads(result.stdout)["cross_table"])
        shutil.rmtree(tmp_path / "tournament")
    assert tables[0] == tables[1]
    counts = (
        "GAMES = []\nclass Counts:\n    def reset(self): GAMES.append(1)\n    def act(self, view, rng):\n"
    )
    hand_in(tmp_path / "class", {"a.py": f"{counts}        assert len(GAMES) < 6\n        {FIRST}"})
    standings = json.loads(run("tournament", tmp_path, "--matches", 20, "--workers", 1, "--json").stdout)
    assert [(each["name"], "AssertionError" in each["reason"]) for each in standings["forfeits"]] == [
        ("a.py", True)
    ] * 2
    assert list(standings["cross_table"]["b.py"]) == ["random"]


def test_equal_agents_are_within_the_noise_19_times_in_20_and_unequal_ones_are_not():
    rng, games = np.random.default_rng(0), np.full(250, 4)

    def share(first, second):
        leads = rng.binomial(4, first, (2000, 250)) - rng.binomial(4, second, (2000, 250))
        return np.mean([could_be_luck(lead, games) for lead in leads])

    assert share(0.6, 0.6) == pytest.approx(0.95, abs=0.015) and share(0.7, 0.6) < 0.02
    assert could_be_luck(np.zeros(250), games) and could_be_luck(np.array([1, 1]), games[:2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--against", "gredy"], "did you mean 'greedy'"),
        (["--against", "greedy", "--against", "greedy"], "each of them once"),
        (["--minutes", "0"], "minutes above 0"),
        (["--memory", "4"], "in megabytes"),
        (["--level", "A", "expert", "50%"], "isn't an opponent"),
        ([], "has no .py file"),
    ],
)
def test_a_mistake_in_the_command_is_named_and_nothing_is_written(tmp_path, options, message):
    (tmp_path / "class").mkdir()
    result = run("grade", tmp_path, *options)
    assert result.exit_code == 1 and message in result.stderr and os.listdir(tmp_path) == ["class"]


def test_the_sample_result_opens_and_a_damaged_one_is_played_again(tmp_path):
    sample, copy = SAMPLES / "grade-result-v1.json", tmp_path / "result.json"
    result = HandInResult.load(sample)
    assert len(result.pairings) == 2 and result.moves[0].cost > 0 and result.fault is None
    copy.write_text(sample.read_text().replace('"decisions": ', '"decisions": 1'))
    assert HandInResult.load(copy) is None
    result = HandInResult.load(SAMPLES / "grade-result-v2.json")
    assert result.failed_cells[0].status == "error" and len(result.moves[0].points) == 2 and result.warnings
    copy.write_text(sample.read_text().replace('"format_version": 1', '"format_version": 3'))
    with pytest.raises(ValueError, match=r"result\.json is in format 3"):
        HandInResult.load(copy)
