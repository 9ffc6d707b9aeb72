"""What differs on Windows, with mocks."""

import importlib
import ntpath
import os
import subprocess
import sys
import tempfile
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import dominoes_rl.train
from dominoes_rl._support import processes, shell, workers
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.user_code.files import anchored
from dominoes_rl.cli import main
from dominoes_rl.cluster import nodes as cluster
from tests.evaluate.bots import named

train_command = importlib.import_module("dominoes_rl.cli.training")


@pytest.fixture
def windows(monkeypatch):
    for module in (shell, processes):
        monkeypatch.setattr(module, "sys", Windows(module.sys))


class Windows:
    platform = "win32"

    def __init__(self, real):
        self.real = real

    def __getattr__(self, name):
        return getattr(self.real, name)


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"runs\20260101-120000\policy.safetensors", r"runs\20260101-120000\policy.safetensors"),
        (r"torch:C:\runs\Zoë", r"torch:C:\runs\Zoë"),
        (r"torch:C:\My runs\a", r'"torch:C:\My runs\a"'),
        (r"R&D\it's(1)", '"R&D\\it\'s(1)"'),
        ("my runs\\", r'"my runs\\"'),
        ("", '""'),
        (r'Bot(a="b\")', r'"Bot(a=""b\\"")"'),
    ],
)
def test_quoting_for_cmd(windows, word, typed):
    assert shell.command_line("play", word) == f"play {typed}"


@pytest.mark.skipif(sys.platform == "win32", reason="runs sh")
def test_quoting_elsewhere(monkeypatch):
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="darwin"))
    words = ["play", "it's $HOME", r"a\b", "*", ""]
    typed = shell.command_line("printf", r"%s\n", *words)
    assert subprocess.check_output(["sh", "-c", typed], text=True).splitlines() == words


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["train"], r'--out "C:\My runs\a" --resume'),
        (["train", "--model", "net.py:Net"], r'--out "torch:C:\My runs\a" --resume'),
        (["exploit", "greedy"], r'--out "C:\My runs\a" --resume'),
    ],
)
def test_the_command_that_goes_on(windows, monkeypatch, arguments, printed):
    monkeypatch.setattr(dominoes_rl.train, arguments[0], interrupt)
    result = CliRunner().invoke(main, [*arguments, "--out", r"C:\My runs\a"])
    assert result.exit_code == 130 and printed in result.stderr


def test_the_command_that_ends_a_run(windows, monkeypatch):
    policy = PureWindowsPath("my runs/first/policy.safetensors")
    monkeypatch.setattr(dominoes_rl.train, "train", lambda *_, **__: policy)
    monkeypatch.setattr("dominoes_rl.agents.load_agent", lambda _: "greedy")
    monkeypatch.setattr(train_command, "CLOSING_MATCHES", 100)
    printed = CliRunner().invoke(main, ["train", "--block"], catch_exceptions=False).stdout
    assert printed.endswith('Play it: dominoes-rl play "my runs\\first\\policy.safetensors" --block\n')


@pytest.mark.parametrize("path", [r"C:\runs\a", r"\\server\share\a"])
def test_a_prefix_leaves_the_path_whole(monkeypatch, path):
    monkeypatch.setattr(train_command, "Path", PureWindowsPath)
    monkeypatch.setattr(dominoes_rl.train, "train", interrupt)
    assert f"into {path}\n" in CliRunner().invoke(main, ["train", "--out", f"torch:{path}"]).stderr


def test_agents_names_with_a_drive():
    assert AgentName.of(r"torch:C:\runs\a@2") == AgentName("torch", r"C:\runs\a", temperature=2)
    bot = r"C:\Program Files (x86)\bot.py"
    assert AgentName.of(f"{bot}:Bot(depth=2)") == AgentName("class", bot, "Bot", "depth=2")


def test_an_agent_on_another_drive(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda _: ntpath.relpath(r"D:\bots", r"C:\work"))
    spec = named("Chancer")
    assert anchored(spec) == spec
    with pytest.raises(InputError, match="working directory's drive"):
        cluster.AgentFiles.of([spec])


def test_a_worker_is_spared_ctrl_c_and_leaves_no_file(windows, monkeypatch, tmp_path):
    options, popen, unlink = {}, subprocess.Popen, os.unlink

    def start(command, **given):
        options.update(given)
        return popen([command[0], "-c", ""], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def unlink_unless_mapped(path):
        if not memory.closed:
            raise PermissionError(13, "The file is in use", path)
        unlink(path)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(os, "unlink", unlink_unless_mapped)
    started = workers.Worker(print)
    assert Path(started._memory_file).parent == tmp_path
    memory = started.memory
    started.stop()
    assert options["creationflags"] == 0x200 and "start_new_session" not in options
    assert not list(tmp_path.iterdir())
