"""The one rule for output, through each job that follows it."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl._support import output
from dominoes_rl._support.output import OutputFolder, claim_lines
from dominoes_rl.agents import load_agent
from dominoes_rl.cli import main
from dominoes_rl.evaluate import Record, SequentialTest, evaluate, grade, read_records, tournament
from dominoes_rl.llm.dataset import write_dataset
from dominoes_rl.records import file as records_file
from dominoes_rl.train import exploit, load_config, train, train_sweep
from dominoes_rl.train.runs import reports

SAMPLES = Path(__file__).parents[1] / "samples"
BOT = "class Bot:\n    def act(self, view, rng):\n        return view.legal_actions[0]\n"
TINY = "# My notes.\nsteps = 300\nthreads = 1\nppo = { games = 32, turns = 4, policy_layers = [8] }\n"
SMALL = {"steps": 300, "threads": 1, "ppo": {"games": 32, "turns": 4}}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reports, "MEASURED_HANDS", 24)
    monkeypatch.setattr("dominoes_rl.train.sweep._picture", lambda *_: b"blank")
    monkeypatch.setattr("dominoes_rl.evaluate.tournaments.standings.html", lambda _: "blank")


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def grade_a_class(out, student="ada", **options):
    return grade(put(f"class of {student}/{student}.py", "").parent, matches=2, out=out, **options)


JOBS = {
    "metrics.csv": lambda out, **options: train(load_config(**SMALL), out, **options),
    "sweep.csv": lambda out, **options: train_sweep(
        load_config(**SMALL, sweep={"seed": [1]}), out, **options
    ),
    "run.json": lambda out, **options: exploit("greedy", out, matches=2, **SMALL, **options),
    "ratings.csv": lambda out, **options: tournament(["greedy"], matches=2, out=out, **options),
    "grades.csv": grade_a_class,
}


@pytest.mark.parametrize("report", JOBS)
def test_a_job_goes_on_only_when_told_to_and_replaces_only_its_own_files(report):
    job = JOBS[report]
    put(f"paper/{report}", "mine")
    for resume in (False, True):
        with pytest.raises(ValueError, match=f"would replace paper.{report}"):
            job("paper", resume=resume)
    assert contents("paper") == {Path("paper", report): b"mine"}

    put("out/notes.txt", "mine")
    job("out")
    before = contents("out")
    with pytest.raises(ValueError, match="--resume"):
        job("out")
    assert contents("out") == before
    job("out", resume=True)

    put(f"out/{report}", "with my marks")
    before = contents("out")
    with pytest.raises(ValueError, match="has been edited"):
        job("out", resume=True)
    assert contents("out") == before and before[Path("out/notes.txt")] == b"mine"


def test_a_second_class_gets_a_folder_of_its_own():
    for student in ("ada", "ben"):
        assert command("grade", put(f"class of {student}/{student}.py", "").parent).exit_code == 0
    assert sorted(page.name[:3] for page in Path("runs").glob("*/students/*")) == ["ada", "ben"]
    assert "needs the folder" in command("grade", "class of ada", "--resume").stderr


def test_only_unedited_pages_of_students_who_have_gone_are_removed():
    put("class/ada.py", "")
    put("class/ben.py", "")
    grade("class", out="out")
    [edited] = Path("out/students").glob("ben*")
    edited.write_text("with my comments")
    grade_a_class("out", "cy", resume=True)
    assert sorted(page.name[:2] for page in Path("out/students").iterdir()) == ["be", "cy"]


def test_a_second_tournament_sees_a_setting_that_no_hash_covers():
    put("bot.py", BOT.replace("[0]", "[int(open('pick' + '.txt').read())]"))
    results = []
    for pick in ("0", "-1"):
        put("pick.txt", pick)
        done = command("tournament", "bot.py:Bot", "--matches", 40, "--workers", 1, "--json")
        results.append(json.loads(done.stdout)["cross_table"])
    assert results[0] != results[1]


def test_a_resumed_job_says_what_it_reuses(capsys):
    tournament(["greedy"], matches=2, out="league")
    train(load_config(**SMALL), "run")
    assert "reusing" not in capsys.readouterr().err
    tournament(["greedy", "heuristic"], matches=2, out="league", resume=True)
    assert "reusing 1 of 3 pairings (those among greedy, random)" in capsys.readouterr().err
    train(load_config(**SMALL), "run", resume=True)
    assert "reusing the checkpoint after 384 decisions" in capsys.readouterr().err


def test_a_users_config_in_the_run_folder_stays_as_it_is():
    config = put("exp/config.toml", TINY)
    for _ in range(2):
        train(load_config(config), "exp", resume=True)
    with pytest.raises(ValueError, match=r"would replace exp.config\.toml"):
        train(load_config(config, steps=600), "exp", resume=True)
    assert config.read_text() == TINY
    put(config, TINY.replace("300", "600"))
    train(load_config(config), "exp", resume=True)
    assert config.read_text() == TINY.replace("300", "600") and Path("exp/policy-384.safetensors").exists()


@pytest.mark.parametrize("sample", [None, "run-v1"])
def test_raising_the_budget_keeps_the_finished_policy(sample):
    if sample:
        shutil.copytree(SAMPLES / sample, "run")
    else:
        train(load_config(**SMALL), "run")
    finished = Path("run/policy.safetensors").read_bytes()
    steps = int(Path("run/metrics.csv").read_text().splitlines()[-1].partition(",")[0])
    policy = train(load_config("run/config.toml", steps=steps + 1), "run", resume=True)
    assert Path(f"run/policy-{steps}.safetensors").read_bytes() == finished != policy.read_bytes()
    assert load_agent(f"run/policy-{steps}.safetensors")


def test_a_callback_loads_the_policy_of_its_row_and_changes_nothing():
    seen = []
    train(load_config(**SMALL), "run", callbacks=[lambda _: seen.append(contents("run"))])
    policies = [each[Path("run/policy.safetensors")] for each in seen]
    assert len(set(policies)) == len(policies) == 4
    assert policies[-1] == train(load_config(**SMALL)).read_bytes()
    train(load_config(**SMALL), "stopped", callbacks=[lambda _: True])
    assert policies[-1] == train(load_config(**SMALL), "stopped", resume=True).read_bytes()


def stop_after(count):
    def progress(done, _):
        if done >= count:
            raise KeyboardInterrupt

    return progress


class Last:
    def act_batch(self, positions, rng):
        return positions.moves.max(axis=1)


LINE_JOBS = {
    "dataset": lambda path, seed=0, **options: write_dataset(
        Path(path), 12, Rules(), seed=seed, samples=50, workers=1, **options
    ),
    "record": lambda path, **options: evaluate(
        ["greedy", "random"], hands=2000, workers=1, sequential=SequentialTest(), record=path, **options
    ),
    "batches": lambda path, **options: evaluate([Last(), "random"], hands=600, record=path, **options),
}


@pytest.mark.parametrize("name", LINE_JOBS)
def test_a_stopped_file_never_looks_finished_and_resumes_to_the_same_bytes(name, capsys):
    job = LINE_JOBS[name]
    whole = job("whole")
    with pytest.raises(KeyboardInterrupt) as stopped:
        job("out", progress=stop_after(5))
    kept = len(Path("out.partial").read_text().splitlines())
    assert not Path("out").exists() and f"out.partial holds {kept} " in stopped.value.__notes__[0]
    with pytest.raises(ValueError, match="--resume"):
        job("out")
    with pytest.raises(ValueError, match="begun with other options"):
        job("out", seed=1, resume=True)
    with open("out.partial", "a") as file:
        file.write('{"cut short by a kill')

    done = []
    assert job("out", resume=True, progress=lambda count, _: done.append(count)) == whole
    assert done[0] > kept and f"reusing {kept} " in capsys.readouterr().err
    assert Path("out").read_bytes() == Path("whole").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["out", "whole"]


@pytest.mark.parametrize("name", ["dataset", "record"])
def test_two_jobs_never_write_one_file(name, monkeypatch):
    def intrude(*_):
        for other in LINE_JOBS.values():
            with pytest.raises(ValueError, match="another run is using"):
                other("out", resume=True)
        with pytest.raises(ValueError, match="another run is using"):
            records_file.RecordSaver("out")

    monkeypatch.setattr(records_file, "PATIENCE", 0)
    LINE_JOBS[name]("out", progress=intrude)
    assert all(json.loads(line) for line in Path("out").read_text().splitlines())


def test_two_tables_add_to_one_file():
    savers = [records_file.RecordSaver("games") for _ in range(2)]
    for seed, saver in enumerate(savers):
        saver.save(Record.of(Game(seed=seed), [f"player {seed}", "bot"]))
    assert [each.agents[0] for each in read_records("games").records] == ["player 0", "player 1"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a limit on a file's size")
@pytest.mark.parametrize("fault", ["SIGTERM", "full disk"])
def test_a_data_set_that_is_cut_short_says_so_and_has_whole_lines(fault):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    LINE_JOBS["dataset"]("compiled")
    words = ["dataset", "--positions", "1e6", "--samples", "50", "--workers", "1", "--out", "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "dominoes_rl.cli", *words],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=small_disk if fault == "full disk" else None,
    ) as process:
        while fault == "SIGTERM" and process.poll() is None:
            if Path("out.partial").exists() and Path("out.partial").stat().st_size > 30_000:
                process.send_signal(signal.SIGTERM)
                break
            time.sleep(0.02)
        said = process.communicate(timeout=120)[1]
    rows = [json.loads(line) for line in Path("out.partial").read_text().splitlines()]
    assert f"holds {len(rows)} positions" in said and "--resume" in said and not Path("out").exists()


@settings(max_examples=40)
@given(st.lists(st.lists(st.text("abé", max_size=4), min_size=1, max_size=3), min_size=2), st.integers(0, 90))
def test_a_journal_cut_anywhere_in_its_last_entry_resumes_after_a_whole_part(tmp_path_factory, parts, cut):
    path = tmp_path_factory.mktemp("lines") / "out"
    with pytest.raises(KeyboardInterrupt), claim_lines(path, {}, False, "line") as lines:
        for number, part in enumerate(parts):
            lines.write(part, number)
        raise KeyboardInterrupt
    journal = lines.journal.read_bytes()
    lines.journal.write_bytes(journal[: max(len(journal) - cut, journal.rindex(b"\n"))])
    with claim_lines(path, {}, True, "line") as lines:
        for number, part in list(enumerate(parts))[len(list(lines.notes())) :]:
            lines.write(part, number)
    assert path.read_text("utf-8").splitlines() == [line for part in parts for line in part]


def test_the_sample_journals_open():
    shutil.copytree(SAMPLES / "journals-v1", "old")
    assert OutputFolder(Path("old")).owns("ratings.csv")
    lines = output.OutputLines(Path("old/games.jsonl"))
    lines.catch_up()
    assert lines.lines == len(read_records(lines.partial).records) == 2 == len(list(lines.notes()))
    put("old/.written.jsonl", '{"format_version": 2}')
    with pytest.raises(ValueError, match="format 2, newer"):
        OutputFolder(Path("old"))


@pytest.mark.parametrize("name", ["Bot.PY", "Bot.Py"])
def test_a_python_file_may_be_named_in_any_case(name):
    put(f"class/{name}", BOT)
    assert load_agent(f"class/{name}:Bot")
    assert [each.status for each in grade("class", dry_run=True).grades] == ["ready"]
    assert tournament([f"class/{name}:Bot"], matches=2, workers=1).forfeits == ()
