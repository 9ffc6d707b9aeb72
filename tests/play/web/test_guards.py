"""Limits, bad requests, other people's agents, and starting the server."""

import re
import signal
import subprocess
import sys

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl.cli import main
from dominoes_rl.play.web import hosted as hosted_games
from dominoes_rl.play.web.routes import MAX_REQUEST
from dominoes_rl.play.web.server import STATIC, allowed_hosts, listen
from dominoes_rl.records.record import Record

GAME = {"agents": ["heuristic"]}
BOTS = """
from pathlib import Path
Path(__file__).with_name("ran").touch()

class First:
    def act(self, view, rng):
        return view.legal_actions[0]
"""


@pytest.fixture
def bots(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path / "bots.py"


def test_only_loopback_names_are_answered(client):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert client.get("/", headers={"Host": host}).status_code == 200
    for host in ("dominoes.example", "localhost.example:8000", "127.0.0.1.example"):
        assert {client.get(path, headers={"Host": host}).status_code for path in ("/", "/api/offer")} == {400}
    assert "*" not in allowed_hosts("localhost", "127.0.0.1") + allowed_hosts("::1", "::1")
    assert allowed_hosts("0.0.0.0", "0.0.0.0") == ["*"]


def test_a_change_needs_the_header_that_other_sites_cannot_send(client):
    del client.headers["X-Dominoes"]
    assert client.post("/api/games", json=GAME).status_code == 403


def test_the_page_names_no_other_site(client):
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    assert {client.get(path).status_code for path in ("/docs", "/openapi.json", "/%2e%2e/app.py")} == {404}
    text = "".join(path.read_text("utf-8") for path in STATIC.rglob("*.*"))
    assert set(re.findall(r"https?://[^\"']+", text)) == {"http://www.w3.org/2000/svg"}


def test_a_request_cannot_name_a_file_or_a_module(client, bots, monkeypatch):
    monkeypatch.chdir(bots.parent)
    game = client.post("/api/games", json=GAME).json()
    for name in (f"{bots}:First", "bots:First", "greedy@1"):
        assert "has no agent" in client.post("/api/games", json={"agents": [name]}).json()["detail"]
        lesson = client.get(f"/api/games/{game['id']}/teaching", params={"turn": 1, "policy": name})
        assert lesson.json()["policy"] == "expert@1"
    assert not bots.with_name("ran").exists()


def test_a_large_request_is_refused_with_or_without_a_length(client):
    assert "no game" in client.post("/api/replays", content=b" " * MAX_REQUEST).json()["detail"]
    for content in (b" " * (MAX_REQUEST + 1), iter([b" " * MAX_REQUEST, b" "])):
        assert client.post("/api/replays", content=content).status_code == 413


def test_a_saved_game_has_a_limit_on_its_hands(client, monkeypatch):
    monkeypatch.setattr(hosted_games, "MAX_HANDS", 2)
    game = Game(Rules(target=1000), seed=0)
    while len(game.results) < 3:
        game.play(game.legal_actions[0])
    assert "shows up to 2" in client.post("/api/replays", content=Record.of(game).to_line()).json()["detail"]


WORDS = st.sampled_from(["rules", "agents", "turn", "action", "players", "teams", "target", "greedy", "\x1b"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(0, 4) | st.floats(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(JSON, JSON, st.binary(max_size=20))
def test_nonsense_gets_a_short_reason(client, one, other, junk):
    path = f"/api/games/{client.post('/api/games', json=GAME).json()['id']}"
    replies = [
        client.post("/api/games", json={"rules": one, "agents": other}),
        client.post("/api/games", content=junk, headers={"Content-Type": "application/json"}),
        client.post(f"{path}/moves", json={"turn": 1, "action": one}),
        client.post(f"{path}/deal", json=other),
        client.post("/api/replays", content=junk),
        client.post("/api/replays", json=one),
        client.get(f"{path}/teaching", params={"hand": str(one), "step": str(other)}),
    ]
    for reply in replies:
        assert reply.is_success or (reply.is_client_error and 0 < len(reply.json()["detail"]) < 500)


def test_mistakes_on_the_command_line_name_the_fix(monkeypatch):
    def error(*arguments):
        result = CliRunner().invoke(main, ["serve", "--no-store", *arguments])
        assert result.exit_code == 1
        return result.stderr

    with listen("127.0.0.1", 0) as taken:
        assert "choose another --port" in error("--port", str(taken.getsockname()[1]))
    assert "did you mean 'greedy'" in error("--port", "0", "gredy")
    assert "not both" in error("--store", "games")
    assert "above 0" in error("--port", "0", "--time-limit", "0")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install" in error()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_serve_offers_a_named_agent_on_loopback_and_stops_quietly(bots):
    command = [sys.executable, "-m", "dominoes_rl.cli", "serve", "--port", "0", "--no-store", "bots.py:First"]
    with subprocess.Popen(
        command,
        cwd=bots.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, headers={"X-Dominoes": "1"}, trust_env=False) as client:
                offer = client.get("/api/offer").json()
                assert (offer["named"], offer["opponent"]) == ("bots.py:First", "easy")
                assert client.post("/api/games", json={"agents": ["bots.py:First"] * 2}).json()["finished"]
                assert client.get("/", headers={"Host": "dominoes.example"}).status_code == 400
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
            assert server.returncode == 0
        finally:
            server.kill()


WARM = """
import itertools
import numpy as np
from numba.core.dispatcher import Dispatcher
from dominoes_rl import Game, Rules
from dominoes_rl.play.web import coaching, hosted, lobby, responses, roster, server

agents = roster.Roster()
server.warm_up(agents)
Dispatcher.compile = lambda kernel, signature: exit(f"{kernel} was not warmed up")
for rules in (Rules(), Rules(players=3, draw=False, lead="winner", target=250), Rules(players=4, teams=True)):
    for name in agents.names:
        match = hosted.HostedGame.started(Game(rules, 1), [name] * rules.players, agents, seed=0)
    record = match.deal(agents).record
    lobby.restored(lobby.stored(match))
    coaching.review_json(record, 1, None)
    for frame in hosted.past_frames(record, 1):
        responses.frame_json(frame), coaching.teaching_json(frame.view, agents, "search")
        frame.result or coaching.hint_json(frame.view)

# Few hands leave a choice once the boneyard is empty, so look for one.
for seed in itertools.count():
    record = hosted.HostedGame.started(Game(Rules(), seed), ["greedy"] * 2, agents, seed=0).record
    views = [frame.view for frame in hosted.past_frames(record, 0)]
    if endgames := [view for view in views if not view.boneyard_size and len(view.legal_actions) > 1]:
        break
for name in agents.names:
    agents.act(name, endgames[0], np.random.default_rng(0), "", [0])
"""


@pytest.mark.slow
def test_nothing_is_left_to_compile_after_the_warm_up():
    done = subprocess.run([sys.executable, "-c", WARM], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
