"""A hand-in runs as its student ran it. Each agent here plays its second move only if that is so."""

import zipfile
from pathlib import Path
from types import ModuleType

import pytest

from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import grade
from dominoes_rl.grading import remote
from dominoes_rl.grading.hand_ins import HandInError
from dominoes_rl.grading.student_code import agent_left_by
from tests.grading.classes import (
    UNCONFINED,
    bot,
    notebook,
    place_of_its_move,
    running,
    under,
    write,
)

LESSONS = Path(__file__).parents[2] / "lessons"
TUNABLE = """
PLACE = [0]
class Bot:
    shift = 0
    def act(self, view, rng):
        return view.legal_actions[min(PLACE[0] + self.shift, len(view.legal_actions) - 1)]
"""
TUNE = "PLACE[0] = 1"
PICKLE = b"c__main__\nSaved\n(tR."  # an instance of a class that was saved from a script


def lab(*cells):
    return {"lab.ipynb": notebook(TUNABLE, *cells)}


WAYS = {
    "magics": lab(
        "%pip install nothing\n!pip install nothing\n%conda install nothing\n%matplotlib inline\nlen?",
        "said = !echo 2\n%run -i tune.py",
        "%%time\nPLACE[0] += int(said[0])",
        "%%script false --no-raise-error\nPLACE[0] = 0",
        "import asyncio\nawait asyncio.sleep(0)",
        "!echo 4 > less.txt\nPLACE[0] -= int(open('less.txt').read())",
    )
    | {"tune.py": "PLACE[0] = 3"},
    "instance": lab("def train(each):\n    each.shift = 1\n    return each", "mine = train(Bot())", "Bot()"),
    "saved file": lab("%%writefile hand-in/mine.py\n" + bot(1, "Mine"), "exercise = Bot()"),
    "script": {
        "helper.py": TUNABLE,
        "main.py": "import pickle\nfrom helper import Bot\nclass Saved: shift = 1\nagent = Bot()\n"
        "agent.shift = pickle.load(open('saved.pkl', 'rb')).shift\n"
        "if __name__ == '__main__': agent.shift = 0",
        "saved.pkl": PICKLE,
    },
}
RARER_WAYS = {
    "class attribute": lab("Bot.shift = 1"),
    "imported file": {
        "lab.ipynb": notebook(
            "%%writefile kit.py\n" + TUNABLE, "import kit\nmine = kit.Bot()\nmine.shift = 1"
        )
    },
    "file that was run": {
        "lab.ipynb": notebook("%%writefile kit.py\n" + TUNABLE, "%run kit.py", "mine = Bot()\nmine.shift = 1")
    },
    "notebook beside a module": {
        "kit.py": TUNABLE,
        "lab.ipynb": notebook("from kit import Bot\nmine = Bot()\nmine.shift = 1"),
    },
    "run from the top": {
        "src/bot.py": "from kit.own import PLACE\n" + bot("PLACE"),
        "kit/own.py": "PLACE = 1",
    },
    "a library's name": {"random.py": "import random\nrandom.random()\n" + bot(1)},
    "own pickle": {"bot.py": bot(1) + "import pickle\nagent = pickle.loads(pickle.dumps(Bot()))"},
    "plot": lab("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\n" + TUNE),
}


@pytest.mark.parametrize("way", [*WAYS, *(pytest.param(each, marks=pytest.mark.slow) for each in RARER_WAYS)])
def test_the_agent_is_the_one_that_its_student_ended_with(tmp_path, way):
    with running(tmp_path, (WAYS | RARER_WAYS)[way]) as process:
        assert (place_of_its_move(process), process.failed_cells, process.report.warnings) == (1, [], [])


def test_cells_that_fail_are_named_and_the_others_still_run(tmp_path):
    cells = {
        "x = 1\nprint(PLACE[5])": "raised IndexError",
        "def unfinished(": "raised SyntaxError",
        "name = input()": "raised EOFError",
        "%%capture\n1 / 0": "raised ZeroDivisionError",
        "%nothing": "raised UsageError",
        "import time\ntry: time.sleep(99)\nexcept: pass": "took longer than the time limit of 2 seconds",
        "import os\nos._exit(3)": "ended its process (exit code 3)",
    }
    files = lab(*cells, "import warnings\nwarnings.warn('careful')\n" + TUNE)
    with running(tmp_path, files, loading=2) as process:
        assert place_of_its_move(process) == 1
    for number, (fault, words) in enumerate(zip(process.failed_cells, cells.values(), strict=True), 2):
        assert fault.reason.startswith(f"Cell {number} {words}")
    assert (process.failed_cells[0].line, process.failed_cells[0].code) == (2, "print(PLACE[5])")
    assert process.report.warnings == ["UserWarning in cell 9, line 2: careful"]


@pytest.mark.slow
def test_a_cell_that_cannot_be_interrupted_or_eats_memory_is_left_out(tmp_path):
    files = lab("sum(range(10**15))", "import time\nhoard = b'x' * (900 * 2**20)\ntime.sleep(60)", TUNE)
    with running(tmp_path, files, loading=8, memory=600) as process:
        assert place_of_its_move(process) == 1
    assert [fault.status for fault in process.failed_cells] == ["timed out", "out of memory"]


@pytest.mark.slow
def test_once_a_notebooks_time_is_up_its_cells_get_only_a_moment(tmp_path):
    with running(tmp_path, lab("while True: pass", "while True: pass", TUNE), minutes=0.1) as process:
        assert place_of_its_move(process) == 1
    assert f"{remote.LATE_CELL:g} seconds" in process.failed_cells[1].reason


TWO = bot(0) + bot(0, "Other")


@pytest.mark.parametrize(
    ("code", "named", "expected"),
    [
        (bot() + "a = b = Bot()", [], "a"),
        (bot() + "class Mine(Bot): ...", [], "Mine"),
        (bot() + "rival = load_agent('heuristic')", [], "Bot"),
        (bot() + "class Net:\n  def act(self, seen): ...\nnet = Net()", [], "Bot"),
        (bot() + "class Any:\n  def __getattr__(self, name): return print\nany = Any()", [], "Bot"),
        (TWO + "agent = Other()", [], "agent"),
        ("agent = load_agent('greedy')", [], "agent"),
        (bot() + "agent = Bot()\nbest = Bot()", [], "several agents"),
        (TWO + "rival = Other()", [], "several agents"),
        (bot() + "old = Bot()\n" + bot(), [], "several agents"),
        (bot() + "agent = Bot()\nbest = Bot()", ["missing", "best"], "best"),
        (TWO + "rival = Other()\nmine = Bot()", ["a.py:Bot"], "mine"),
        (TWO + "rival = Other()", ["Bot"], "Bot"),
        ("class Batch(tuple): ...\nbatch = Batch()", [], "no agent"),
    ],
    ids=range(14),
)
def test_the_agent_is_what_the_code_leaves_unless_that_is_ambiguous(tmp_path, code, named, expected):
    module = ModuleType("a")
    module.load_agent = load_agent
    exec(code, vars(module))
    try:
        assert agent_left_by(module, "a.py", tmp_path, named).names[0] == expected
    except HandInError as error:
        assert error.fault.status == expected
        assert expected == "no agent" or "call it `agent`, or name one with --agent" in error.fault.reason


def test_only_the_strong_agents_that_the_students_own_code_loads_are_flagged(tmp_path):
    code = """
from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import evaluate
evaluate(["hard", "easy"], hands=2, workers=1)
load_agent("greedy")
class Bot:
    def act(self, view, rng):
        load_agent("exp" + "ert")
        return view.legal_actions[1]
"""
    with running(tmp_path, {"bot.py": code}) as process:
        assert process.report.loads == []
        assert place_of_its_move(process) == 1 and process.report.loads == ["expert"]


@pytest.mark.slow
def test_a_stable_baselines3_zip_is_a_hand_in_even_once_it_is_unpacked(tmp_path):
    import gymnasium
    from sb3_contrib import MaskablePPO

    MaskablePPO("MlpPolicy", gymnasium.make("dominoes/Draw-v0"), seed=0).save(tmp_path / "model.zip")
    model = (tmp_path / "model.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    write(tmp_path / "class", {"a.zip": model} | under("b/", parts))
    options = {"matches": 20, "seed": 1, "unconfined": UNCONFINED}
    grades = [*grade(tmp_path / "class", **options).grades, *grade(tmp_path / "model.zip", **options).grades]
    assert [each.status for each in grades] == ["ok"] * 3 and len({each.scores for each in grades}) == 1


ASK_FOR_ONE = [
    path.stem for path in sorted(LESSONS.glob("source/*.py")) if "## Hand it in" in path.read_text("utf-8")
]


@pytest.mark.slow
@pytest.mark.parametrize("name", ASK_FOR_ONE)
def test_a_worked_lesson_is_a_hand_in_as_it_stands(name):
    (only,) = grade(LESSONS / "worked" / f"{name}.ipynb", ["greedy"], matches=400, seed=0).grades
    agent = "hand-in/my_bot.py:MyBot" if name == "1_first_bot" else f"{name}.ipynb:agent"
    assert (only.status, only.reason, only.agent, only.built_in) == ("ok", "", agent, ())
    assert only.match_win_rate_ci[0] > 0.6
