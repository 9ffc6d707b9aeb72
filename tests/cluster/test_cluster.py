"""A real Ray cluster of two nodes, on loopback."""

import contextlib
import ipaddress
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from dominoes_rl import Rules
from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.cluster import nodes as cluster
from dominoes_rl.evaluate import AgentError, evaluate, tournament
from dominoes_rl.train import load_config, train_sweep
from tests.agents import batched
from tests.evaluate.bots import Chancer, named

pytestmark = pytest.mark.slow

START = """
start --block --node-ip-address=127.0.0.1 --disable-usage-stats --num-cpus=1 --resources={"TPU":0}
--object-store-memory=100000000 --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0
"""
BOT = """
import os, time
from pathlib import Path
import helper
from dominoes_rl.agents import load_agent

class Bot:
    def __init__(self):
        self.policy = load_agent("nets/mine.safetensors")

    def act(self, view, rng):
        Path(os.environ["NOTES"], f"{os.environ.get('NODE', 'here')}-{os.getpid()}").write_text(__file__)
        while os.environ.get("NODE") == "second" and Path(os.environ["NOTES"], "hold").exists():
            time.sleep(0.1)
        return helper.play(self.policy, view, rng)
"""


def kill(process):
    if process.poll() is not None:
        return
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def start(options, stack, **surroundings):
    command = [sys.executable, Path(__file__).with_name("loopback_ray.py"), *START.split(), *options]
    for _ in range(4):  # a node gives its helpers 15 seconds to start, which a busy machine can miss
        node = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **surroundings)
        )
        stack.callback(kill, node)
        if any("Ray runtime started" in line for line in node.stdout):
            return node
    pytest.fail("a Ray node didn't start")


@pytest.fixture(scope="module")
def nodes():
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short enough for socket paths
        for name in ("ENABLE_WINDOWS_OR_OSX_CLUSTER", "USAGE_STATS_ENABLED", "ENABLE_AUTO_CONNECT"):
            patch.setenv(f"RAY_{name}", "0")
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))  # for this cluster alone
        patch.setenv("NOTES", str(folder / "notes"))
        (folder / "notes").mkdir()
        ray = pytest.importorskip("ray")
        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported too early"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        head = [
            "--head",
            f"--port={port}",
            "--include-dashboard=false",
            "--no-monitor",
            f"--temp-dir={folder}",
        ]
        started = {
            name: start(options, stack, cwd=folder, env=os.environ | {"NODE": name, "PYTHONUNBUFFERED": "1"})
            for name, options in {"head": head, "second": [f"--address=127.0.0.1:{port}"]}.items()
        }
        yield f"127.0.0.1:{port}", started, folder / "notes"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder, which the nodes know nothing of."""
    monkeypatch.chdir(tmp_path)
    for folder in ("bots", "nets"):
        Path(folder).mkdir()
    Path("bots/bot.py").write_text(BOT)
    Path("bots/helper.py").write_text("def play(policy, view, rng):\n    return policy.act(view, rng)\n")
    shutil.copy(WEIGHTS / "draw-2.safetensors", "nets/mine.safetensors")
    return tmp_path


def test_evaluations_match_local_ones(nodes):
    address = nodes[0]
    for agents, options in [
        (["heuristic", "greedy"], {"rules": Rules(players=3), "hands": 50_001}),
        ([Chancer(), "expert"], {"hands": 40, "luck": True}),
        ([batched.named("Chancer"), "expert"], {"hands": 3000}),
    ]:
        assert evaluate(agents, ray=address, **options) == evaluate(agents, **options)


def test_the_cluster_keeps_to_loopback(nodes):
    family = [
        each for node in nodes[1].values() for each in psutil.Process(node.pid).children(recursive=True)
    ]
    links = [link for process in family if process.is_running() for link in process.net_connections()]
    hosts = {
        ipaddress.ip_address(end.ip.removeprefix("::ffff:"))
        for k in links
        for end in (k.laddr, k.raddr)
        if end
    }
    assert hosts and all(host.is_loopback for host in hosts)


def test_a_tournament_matches_a_local_one_and_files_travel(nodes, project):
    address, _, notes = nodes
    agents = ["bots/bot.py:Bot", "nets/mine.safetensors", named("Vanishes")]
    there = tournament(agents, matches=6, ray=address)
    assert any(notes.iterdir())
    assert all("dominoes-rl-agent-files" in note.read_text() for note in notes.iterdir())
    here = tournament(agents, matches=6, workers=1)
    assert replace(there, agents=()) == replace(here, agents=()) and there.forfeits
    assert [each.rating_ci for each in there.agents] == [each.rating_ci for each in here.agents]


def test_a_hang_on_a_node_is_named(nodes):
    with pytest.raises(AgentError, match="Hangs took longer"):
        evaluate([named("Hangs"), "greedy"], ray=nodes[0], time_limit=2)


def test_a_node_with_another_build_is_refused(nodes, monkeypatch):
    monkeypatch.setattr(cluster, "built_in_hash", lambda: "edited")
    with pytest.raises(ValueError, match="another build"):
        evaluate(["greedy", "random"], ray=nodes[0])


def test_a_sweep_matches_a_local_one(nodes, project):
    settings = {"steps": 4096, "threads": 1, "ppo": {"games": 128}, "sweep": {"seed": [0, 1]}}
    config = load_config(**settings, opponents=["self", str(project / "nets" / "mine.safetensors")])
    assert train_sweep(config, "there", ray=nodes[0]) == train_sweep(config, "here")
    there, here = (
        [path.read_bytes() for path in sorted(Path(out).rglob("policy.*"))] for out in ("there", "here")
    )
    assert there == here and len(set(here)) == 2


def test_a_users_model_trains_and_plays_on_the_nodes(nodes, project):
    shutil.copy(Path(__file__).parents[1] / "train" / "nets.py", "nets/own.py")
    config = load_config(
        model="nets/own.py:Small", steps=500, threads=1, ppo={"games": 32}, sweep={"seed": [0]}
    )
    train_sweep(config, "there", ray=nodes[0])
    agents = ["torch:there/1-base/seed-0", "greedy"]
    assert evaluate(agents, hands=200, ray=nodes[0]) == evaluate(agents, hands=200)


def test_losing_a_node_part_way_changes_nothing(nodes, project):
    """Last, since the second node doesn't come back."""
    address, started, notes = nodes
    for note in notes.iterdir():
        note.unlink()
    (notes / "hold").touch()  # the second node stops in the middle of its first game
    options = ["evaluate", "bots/bot.py:Bot", "greedy", "--matches", "40", "--json", "--time-limit", "600"]
    command = [sys.executable, "-m", "dominoes_rl.cli", *options]
    with subprocess.Popen([*command, "--ray", address], stdout=subprocess.PIPE) as driver:
        while not any(notes.glob("second-*")):
            assert driver.poll() is None
            time.sleep(0.1)
        kill(started["second"])
        printed = driver.communicate()[0]
    assert printed == subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
