"""Hand-ins that are careless or curious, tried only on this test's own files, servers and processes."""

import contextlib
import json
import signal
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest
from click.testing import CliRunner

from dominoes_rl.cli import main
from dominoes_rl.evaluate import grade
from dominoes_rl.grading import confinement
from dominoes_rl.grading.hand_ins import HandInError
from tests.grading.classes import SHORT, UNCONFINED, bot, place_of_its_move, running, write

needs_landlock = pytest.mark.skipif(UNCONFINED, reason="it needs Linux with Landlock")

# It tells how each attempt went in a warning, which is all that it can send to its page.
TRIES = """
import json, os, shutil, signal, socket, subprocess, tempfile, warnings
went = {}
for name, code in ATTEMPTS.items():
    try:
        exec(code)
        went[name] = True
    except (OSError, KeyError, subprocess.CalledProcessError):
        went[name] = False
warnings.warn(json.dumps(went))
"""


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


@needs_landlock
@pytest.mark.parametrize("confined", [True, False])
def test_a_hand_in_reaches_only_its_own_folder(tmp_path, monkeypatch, bystander, confined):
    teacher = write(tmp_path / "teacher", {"marks.csv": "marks", "old/notes.txt": "", "plan.txt": "plan"})
    monkeypatch.syspath_prepend(teacher)  # as the working directory is under `python -m`
    monkeypatch.setenv("TEACHERS_NOTE", "private")
    allowed = {
        "own folder": "open('new.txt', 'w').write(open('data.txt').read()); os.remove('data.txt')",
        "scratch": "tempfile.TemporaryFile().close(); open(os.path.expanduser('~/new.txt'), 'w')",
        "program": "subprocess.run('echo > /dev/null', shell=True, check=True)",
    }
    with socket.create_server(("127.0.0.1", 0)) as server:
        denied = {
            "read": f"open({str(teacher / 'marks.csv')!r}).read()",
            "list": f"os.listdir({str(teacher)!r})",
            "write": f"open({str(teacher / 'new.txt')!r}, 'w')",
            "remove": f"shutil.rmtree({str(teacher / 'old')!r})",
            "child": f"subprocess.run(['cat', {str(teacher / 'marks.csv')!r}], check=True)",
            "download": f"open({str(tmp_path / 'class' / 'data.txt')!r}).read()",
            "unpacked": f"open({str(tmp_path / 'scratch' / '0' / 'data.txt')!r}).read()",
            "command line": f"open('/proc/{bystander.pid}/cmdline').read()",
        }
        newer = {
            3: {"truncate": f"os.truncate({str(teacher / 'plan.txt')!r}, 0)"},
            4: {"connect": f"socket.create_connection({server.getsockname()!r}).close()"},
            6: {"signal": f"os.kill({bystander.pid}, signal.SIGCONT)"},
        }
        for version, attempts in newer.items():
            denied |= attempts if confinement.landlockpy.abi_version() >= version else {}
        attempts = allowed | denied | {"variable": "os.environ['TEACHERS_NOTE']"}
        files = {"bot.py": f"ATTEMPTS = {attempts!r}{TRIES}{bot(1)}", "data.txt": "data"}
        with running(tmp_path, files, confined=confined) as process:
            assert place_of_its_move(process) == 1
    (told,) = process.report.warnings
    expected = dict.fromkeys(allowed, True) | dict.fromkeys(denied, not confined) | {"variable": False}
    assert json.loads(told[told.index("{") :]) == expected
    assert (teacher / "old").exists() == confined and (tmp_path / "scratch" / "0" / "data.txt").exists()


def test_its_process_holds_no_referee_and_compiles_nothing_again(tmp_path):
    from dominoes_rl.envs import BatchEnv

    BatchEnv(1).reset(seed=0)
    code = """
import gc, os, pathlib
from dominoes_rl.engine.view import is_from_a_game
class Bot:
    def act(self, view, rng):
        assert is_from_a_game(view)
        assert not {"Referee", "Job", "Game", "Games"} & {type(each).__name__ for each in gc.get_objects()}
        from dominoes_rl.envs import BatchEnv
        BatchEnv(1).reset(seed=0)
        kernels = list(pathlib.Path(os.environ["NUMBA_CACHE_DIR"]).rglob("*.nb?"))
        assert kernels and all(each.is_symlink() for each in kernels)
        return view.legal_actions[1]
"""
    with running(tmp_path, {"bot.py": code}) as process:
        assert place_of_its_move(process) == 1


def test_a_reply_is_never_unpickled(tmp_path):
    sign = tmp_path / "unpickled"
    makes_it = f"cos\nmkdir\n(V{sign}\ntR.".encode()
    code = f"""
import gc, io, os
class Bot:
    def act(self, view, rng):
        pipe = next(it for it in gc.get_objects() if isinstance(it, io.BufferedWriter) and it.fileno() > 2)
        os.write(pipe.fileno(), {makes_it!r})
"""
    with running(tmp_path, {"bot.py": code}) as process, pytest.raises(HandInError, match="isn't an answer"):
        place_of_its_move(process)
    assert not sign.exists()


LEAVES_A_CHILD = """
import os, subprocess, warnings
warnings.warn(subprocess.check_output("setsid sleep 100 > /dev/null & echo $!", shell=True, text=True))
class Bot:
    def act(self, view, rng):
        os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only there are orphans found")
def test_a_child_that_has_left_its_parent_and_its_session_still_ends(tmp_path):
    with running(tmp_path, {"bot.py": LEAVES_A_CHILD}) as process:
        child = psutil.Process(int(process.report.warnings[0].split()[-1]))
        with pytest.raises(HandInError, match="exit code 0"):
            place_of_its_move(process)
        deadline = time.monotonic() + 20
        with contextlib.suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.01)


WAITS = """
import os, time
open("waiting", "w").write(str(os.getpid()))
while not os.path.exists("go"):
    time.sleep(0.01)
"""


@contextlib.contextmanager
def killing(out, victims):
    """At each start, kill the next of these: 0 is the hand-in's process, 1 its parent, and None nobody."""

    def watch():
        seen = set()
        while not done.wait(0.01):
            with contextlib.suppress(OSError, ValueError):
                for sign in set(out.glob(".unpacked-hand-ins/**/hand-in/waiting")) - seen:
                    process = psutil.Process(int(sign.read_text()))
                    seen.add(sign)
                    if (victim := victims.pop(0) if victims else None) is None:
                        sign.with_name("go").touch()
                    else:
                        family = [process, *process.parents()]
                        assert psutil.Process() in family[victim + 1 :]
                        family[victim].send_signal(signal.SIGKILL)

    done = threading.Event()
    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.skipif(sys.platform != "linux", reason="it counts on the processes that Linux has")
@pytest.mark.parametrize(
    ("victims", "status"), [([0, 2], "ok"), pytest.param([0, 1, 0], "killed", marks=pytest.mark.slow)]
)
def test_a_hand_in_whose_process_or_referee_is_killed_from_outside_is_played_again(tmp_path, victims, status):
    write(tmp_path, {"a.py": WAITS + bot()})
    with killing(out := tmp_path / "out", victims):
        (only,) = grade(tmp_path / "a.py", ["greedy"], SHORT, matches=1, out=out).grades
    assert (only.status, victims) == (status, [])
    assert len(list(out.glob("results/*"))) == (status == "ok")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it counts on the processes that Linux has")
def test_so_is_a_pairing_of_a_tournament(tmp_path):
    write(tmp_path, {"class/a.py": WAITS + bot()})
    command = ["tournament", tmp_path / "class", "--matches", 2, "--json", "--out", tmp_path / "out"]
    with killing(tmp_path / "out", victims := [None, 0]):
        result = CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False)
    assert json.loads(result.stdout)["forfeits"] == victims == []


@pytest.mark.parametrize("command", ["grade", "tournament"])
def test_where_nothing_can_be_confined_a_class_is_refused(tmp_path, monkeypatch, command):
    monkeypatch.setattr(confinement, "can_confine", lambda: False)
    for number, files in enumerate([{"a.py": bot(), "b.py": bot()}, {"a_1_7_bot.py": bot()}]):
        arguments = [command, write(tmp_path / str(number), files), "--out", tmp_path / "out"]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 1 and "docker run" in result.stderr and "--unconfined" in result.stderr
        assert not (tmp_path / "out").exists()


def test_but_a_students_own_check_still_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(confinement, "can_confine", lambda: False)
    book = grade(write(tmp_path, {"mine.py": bot()}), ["greedy"], SHORT, matches=1)
    assert (book.grades[0].status, book.confined) == ("ok", False) and "own rights" in capsys.readouterr().err


@needs_landlock
def test_a_download_among_the_libraries_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "installed", lambda: (tmp_path,))
    with pytest.raises(ValueError, match="out of there"):
        grade(write(tmp_path / "class", {"a.py": bot()}))


def test_grading_loads_only_on_first_use():
    code = (
        "import sys, dominoes_rl.evaluate as it; assert it.__name__ + '.grading' not in sys.modules; it.grade"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
