"""`cmd:` agents, against real programs in JavaScript."""

import contextlib
import json
import os
import pickle
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from dominoes_rl import Rules, View
from dominoes_rl.agents import load_agent, names, program
from dominoes_rl.agents.user_code.files import anchored
from dominoes_rl.cli import main
from dominoes_rl.cluster.nodes import AgentFiles, under
from dominoes_rl.evaluate import AgentError, Record, evaluate, tournament, write_records
from dominoes_rl.evaluate.provenance import fingerprint
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.train import load_config, train
from tests.engine.helpers import finished_match
from tests.javascript import A_DECISION, EXAMPLES, HEAVIEST, assert_has_ended, faulty, needs_node

pytestmark = needs_node
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer, and no #! lines")
RNG = np.random.default_rng(0)


class Heaviest:
    def act(self, view, rng):
        return max(view.legal_actions, key=lambda action: sum(view.rules.placement(action) or ()))


@pytest.fixture
def script(tmp_path, monkeypatch):
    """The example as an executable, ./my_engine, in the working directory."""
    monkeypatch.chdir(tmp_path)
    path = Path("my_engine.mjs")
    path.write_text("#!/usr/bin/env node\n" + (EXAMPLES / "heaviest.mjs").read_text())
    path.chmod(0o755)
    return path


def test_it_plays_the_same_games_as_its_twin_in_python():
    rules = Rules(players=3, draw_limit=1, lead="rotate")
    theirs, ours = (
        evaluate({"it": agent, "other": "greedy"}, rules, matches=6, seed=1, workers=1).agents
        for agent in (HEAVIEST, Heaviest())
    )
    assert [each.points_per_hand for each in theirs] == [each.points_per_hand for each in ours]


def test_it_plays_a_view_without_moves_and_can_be_copied():
    view = View.from_line(Rules(), 0, A_DECISION.hand, ["6-6", "6-4"], [6, 6])
    assert pickle.loads(pickle.dumps(load_agent(HEAVIEST))).act(view, RNG) == view.parse_move("6-3")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("cheat", r"broke the rules: seat \d may not pass"),
        ("chatter", "answered badly: the line 'thinking...' isn't JSON.*on stderr"),
        ("complain", "answered with the error 'lost my tiles'"),
        ("mumble", 'has no "move"'),
        ("flood", "longer than the limit"),
        ("repeat", "answered twice"),
        ("postscript", "answered badly: the line 'done' isn't JSON.*on stderr"),
        ("exit", r"ended its process \(exit code 3\) without answering"),
    ],
)
def test_a_fault_is_blamed_on_it_and_it_starts_afresh(fault, words):
    agent = load_agent(faulty(fault))
    with pytest.raises(AgentError, match=rf"(?s)^cmd:node [^\n]*{words}.*seed=.*Position") as caught:
        evaluate(["greedy", agent], matches=2, seed=4)
    assert caught.value.agent == 1 and "raised" not in str(caught.value)
    assert agent.act(A_DECISION, RNG) == A_DECISION.legal_actions[0]


def test_a_late_second_answer_is_never_played(tmp_path):
    agent = load_agent(faulty("afterthought", note := tmp_path / "note"))
    for _ in range(3):
        agent.act(A_DECISION, RNG)
    note.unlink()  # its cue
    while not note.exists():
        time.sleep(0.01)
    with pytest.raises(ValueError, match="answered twice"):
        agent.act(A_DECISION, RNG)


def test_a_second_answer_that_crosses_the_next_request_is_not_called_illegal(monkeypatch):
    monkeypatch.setattr(program, "GRACE", 20)
    agent = load_agent(faulty("straggle"))
    with pytest.raises(ValueError, match="answered twice"):
        for _ in range(3):
            agent.act(A_DECISION, RNG)


@pytest.mark.parametrize(
    "process_groups", [True, pytest.param(False, marks=pytest.mark.slow)]
)  # Windows has none
def test_one_that_hangs_forfeits_and_is_stopped_with_its_child(process_groups, tmp_path, monkeypatch):
    if not process_groups:
        monkeypatch.delattr(os, "killpg", raising=False)
    agents = {"slow": faulty("launch", note := tmp_path / "note", "hang")}
    standings = tournament(agents, matches=2, time_limit=2, workers=1)
    assert "slow took longer than the time limit of 2 seconds" in str(standings.forfeits[0])
    assert_has_ended(note)


@posix
def test_one_that_hangs_as_an_object_in_this_process_is_stopped_with_its_child(tmp_path):
    agent = load_agent(faulty("launch", note := tmp_path / "note", "hang"))
    agent.act(A_DECISION, RNG)  # so that starting up isn't what is late
    with pytest.raises(AgentError, match="took longer"):
        evaluate([agent, "greedy"], matches=2, time_limit=0.3)
    assert_has_ended(note)


@pytest.mark.parametrize("users", [{}, {"PYTHONPATH": "mine", "PYTHONHASHSEED": "7", "OMP_NUM_THREADS": "3"}])
def test_it_gets_the_users_environment_in_a_worker(users, tmp_path, monkeypatch):
    for name in ("PYTHONPATH", "PYTHONHASHSEED", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, users[name]) if users else monkeypatch.delenv(name, raising=False)
    evaluate([faulty("none", note := tmp_path / "note"), "greedy"], matches=2, workers=1)
    settings = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "OMP_"))}
    assert json.loads(note.read_text())["environment"] == settings


def test_no_shell_reads_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = load_agent(faulty("none", "note") + " $HOME * ; touch ran # 'a b' me@2")
    agent.act(A_DECISION, RNG)
    more = ["$HOME", "*", ";", "touch", "ran", "#", "a b", "me@2"]
    assert json.loads(Path("note").read_text())["more"] == more
    del agent
    assert_has_ended(Path("note"))
    assert os.listdir() == ["note"]


def test_a_windows_path_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(names, "sys", type("Windows", (), {"platform": "win32"}))
    assert names.command_words(r'"C:\My bots\a.exe" .\book.bin') == [r"C:\My bots\a.exe", r".\book.bin"]


@posix
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "name a program after cmd:"),
        ("./nothing", "there is no program './nothing'$"),
        ("my_engine.mjs", "for the file in this folder, write ./my_engine.mjs"),
        ("./plain.js", "isn't executable; if it is a script, name what runs it too"),
        ("./headless.js", "can't start ./headless.js: Exec format error; if it is a script"),
        ("node 'my engine", "no closing quotation"),
    ],
)
def test_a_command_that_cannot_start_says_why(script, command, message):
    Path("plain.js").write_text("1")
    Path("headless.js").write_text("1")
    Path("headless.js").chmod(0o755)
    with pytest.raises(ValueError, match=message):
        load_agent(f"cmd:{command}")


@posix
def test_its_hash_follows_the_files_that_it_names(script):
    def hashes():
        return [fingerprint(Entrant.of(f"cmd:{each}")) for each in (f"./{script}", f"node {script}")]

    before = hashes()
    assert before == hashes() and all(before)
    script.write_text(script.read_text() + "// better\n")
    assert not set(before) & set(hashes())
    assert fingerprint(Entrant.of("cmd:node --eval 1")) is None


@posix
def test_a_cluster_node_gets_a_copy_that_runs(script, tmp_path):
    spec = anchored(f"cmd:./{script}")
    files = AgentFiles.of([spec])
    files.lay_out(tmp_path / "node")
    with contextlib.chdir(under(tmp_path / "node", files.folder)):
        assert load_agent(spec).act(A_DECISION, RNG) == A_DECISION.parse_move("6-3")


def test_it_plays_in_the_terminal():
    result = CliRunner().invoke(main, ["play", HEAVIEST, "--seed", "7"], input="quit\n")
    assert result.exit_code == 0 and "Your move" in result.output


@posix
def test_a_files_name_is_never_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cmd:touch ran").mkdir()
    for spec in ("cmd:touch ran", anchored("./cmd:touch ran"), anchored("./cmd:touch ran .safetensors")):
        with pytest.raises(ValueError, match="can't read"):
            load_agent(spec)


def test_a_record_starts_no_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records("games.jsonl", [Record.of(finished_match(Rules(target=1), 0), ["cmd:touch ran"] * 2)])
    assert CliRunner().invoke(main, ["review", "games.jsonl"]).exit_code == 0
    assert os.listdir() == ["games.jsonl"]


@pytest.mark.parametrize(
    "setting",
    [
        'opponents = ["{}"]',
        'opponents = {{" {}" = 1}}',
        'start_from = "{}"',
        'algorithm = "imitation"\nimitation.teacher = "{}"',
        'sweep.opponents = [["self"], ["{}"]]',
    ],
)
def test_a_run_folder_starts_no_program(setting, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir()
    Path("run/config.toml").write_text(setting.format("cmd:touch ran"))
    for arguments in (["--resume"], ["--resume", "run/config.toml"]):
        result = CliRunner().invoke(main, ["train", "--out", "run", *arguments])
        assert "a run folder's config.toml can't start one" in result.output
    assert os.listdir() == ["run"]
    load_config(shutil.copy("run/config.toml", "trusted.toml"))


def test_a_run_against_a_program_resumes_when_it_is_named_again(tmp_path):
    small = {"opponents": [HEAVIEST], "ppo": {"games": 8, "turns": 4}, "threads": 1}
    train(load_config(steps=1, **small), tmp_path)
    rows = []
    again = load_config(tmp_path / "config.toml", opponents=[HEAVIEST], steps=40)
    train(again, tmp_path, resume=True, callbacks=[rows.append])
    assert rows[-1]["steps"] >= 40
