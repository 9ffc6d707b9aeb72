"""A `TextAgent` whose calls are slow, fail, overlap and are logged."""

import asyncio
import json
import random
import re
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from dominoes_rl import Rules, View
from dominoes_rl.agents import TextAgent
from dominoes_rl.envs import BatchEnv
from dominoes_rl.evaluate import AgentError, evaluate, quiz
from tests.test_promises import SAMPLES

VIEW = View.from_line(Rules(hand_size=2), 0, ["6-3", "4-0"], ["6-4"], hand_sizes=[2, 1])
RNG = np.random.default_rng(0)


def model(prompt):
    """The same reply to the same prompt: a legal move, an illegal one or none."""
    replies = [*re.findall(r"^(\d-\d), which", prompt, re.MULTILINE), "Move: pass", "", None]
    return replies[zlib.crc32(prompt.encode()) % len(replies)]


def out_of_order(prompt):
    time.sleep(random.random() / 300)
    return model(prompt)


def agent_of(function, **options):
    return TextAgent(function, retries=1, fallback="random", **options)


class Crowd:
    """No call is answered until `size` have been in flight at once."""

    def __init__(self, size):
        self.size, self.inside, self.most, self.full = size, set(), 0, threading.Event()

    def enter(self):
        self.inside.add(ticket := object())
        self.most = max(self.most, len(self.inside))
        if self.most >= self.size:
            self.full.set()
        return ticket

    def plain(self, prompt):
        ticket = self.enter()
        self.full.wait(30)
        reply = out_of_order(prompt)
        self.inside.remove(ticket)
        return reply

    async def awaited(self, prompt):
        assert vars(self).setdefault("loop", loop := asyncio.get_running_loop()) is loop
        ticket, deadline = self.enter(), time.monotonic() + 30
        while not self.full.is_set() and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
        await asyncio.sleep(random.random() / 300)
        self.inside.remove(ticket)
        return model(prompt)


def in_a_batch(agent):
    (batch := BatchEnv(40)).reset(0)
    return batch.ask(agent, np.random.default_rng(0)).tolist()


MEASURES = {
    "quiz": lambda agent: quiz(agent, fraction=0.02),
    "hands": lambda agent: evaluate([agent, "search(samples=20)"], hands=11, workers=1),
    "teams": lambda agent: evaluate(["random", agent], Rules.named("latin", target=30), matches=9),
    "batch": in_a_batch,
}


@pytest.mark.parametrize("kind", ["plain", "awaited"])
@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_calls_overlap_and_change_no_result_even_inside_an_event_loop(measure, kind):
    async def cell():
        return measure(agent_of(getattr(crowd, kind), concurrency=8, attempts=1))

    crowd = Crowd(8)
    assert asyncio.run(cell()) == measure(agent_of(model))
    assert crowd.most == 8


@pytest.mark.parametrize("second", [1, 3])
def test_two_models_leave_the_same_records(second, tmp_path):
    for name, counts in {"alone": (1, 1), "together": (5, second)}.items():
        agents = [agent_of(out_of_order, concurrency=count) for count in counts]
        evaluate(agents, hands=6, record=tmp_path / name)
    assert (tmp_path / "alone").read_text() == (tmp_path / "together").read_text()


def test_a_users_act_still_sees_one_game_at_a_time():
    class Watchful:
        def reset(self):
            self.turns = 0

        def act(self, view, rng):
            assert len(view.history) > self.turns
            self.turns = len(view.history)
            return view.legal_actions[0]

    with pytest.warns(UserWarning, match="one at a time"):
        assert evaluate([agent_of(model, concurrency=4), Watchful()], hands=6).hands == 6


def test_an_agent_in_batches_is_still_asked_in_batches():
    class First:
        largest = 0

        def act_batch(self, positions, rng):
            self.largest = max(self.largest, len(positions))
            return positions.action_mask.argmax(axis=1)

    first, crowd = First(), Crowd(4)
    result = evaluate([agent_of(crowd.plain, concurrency=4), first], hands=20)
    assert result == evaluate([agent_of(model), First()], hands=20) and first.largest > 4 == crowd.most


@pytest.mark.parametrize("fault", ["error", "timeout"])
def test_a_fault_is_blamed_on_its_position_and_ends_the_calls(fault):
    third, released, asked = quiz("greedy", fraction=0.001).verdicts[2].view, threading.Event(), []

    def function(prompt):
        asked.append(prompt)
        if prompt == str(third) and fault == "error":
            raise ConnectionError
        if len(asked) > 10 or prompt == str(third):
            released.wait(30)

    agent = TextAgent(function, retries=0, fallback="random", prompt=str, concurrency=2, attempts=1)
    message = {"error": "raised ConnectionError", "timeout": r"time limit of 1 second\."}[fault]
    with pytest.raises(AgentError, match=message) as caught:
        quiz(agent, fraction=0.02, time_limit=1)
    released.set()
    time.sleep(0.05)
    assert (caught.value.kind, caught.value.view) == (fault, third) and len(asked) <= 13


@pytest.fixture
def server():
    """It is slow, answers 429 to the first call for a third of the prompts, and counts those it serves."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            prompt = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if len(prompt) % 3 == 0 and prompt not in server.refused:
                server.refused.add(prompt)
                return self.send_error(429)
            if len(server.served) >= server.quota:
                return server.stalled.append(prompt) or server.closing.wait(60)
            server.served[prompt] += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(out_of_order(prompt)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(
            refused=set(), served=Counter(), quota=10**6, stalled=[], closing=threading.Event()
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


def hosted_quiz(port, log=None):
    def ask(prompt):
        with opener.open(f"http://127.0.0.1:{port}", prompt.encode()) as response:
            return json.load(response)

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return quiz(agent_of(ask, concurrency=4, log=log), fraction=0.01)


def test_a_refused_call_is_not_scored(server):
    result = hosted_quiz(server.server_port)
    assert result == quiz(agent_of(model), fraction=0.01)
    assert server.refused and 0 < result.illegal_answers < result.retries + result.fallbacks


def test_a_killed_quiz_goes_on_from_its_log(server, tmp_path):
    log, server.quota = tmp_path / "new" / "replies.jsonl", 15
    code = f"from {__name__} import hosted_quiz; hosted_quiz({server.server_port}, {str(log)!r})"
    with subprocess.Popen([sys.executable, "-c", code], cwd=SAMPLES.parents[1]) as process:
        while len(server.stalled) < 4 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert len(log.read_text().splitlines()) == len(server.served) >= 15
    with log.open("a") as file:
        file.write('{"format_version": 1, "prompt": "cut sh')
    server.quota = 10**6
    for _ in range(2):
        assert hosted_quiz(server.server_port, log) == quiz(agent_of(model), fraction=0.01)
    assert set(server.served.values()) == {1} and len(server.served) > 30


def test_the_first_reply_to_a_prompt_stands(tmp_path):
    def overtaken(prompt):
        TextAgent(lambda _: "4-0", log=tmp_path / "log").act(VIEW, RNG)
        return "6-3"

    assert TextAgent(overtaken, log=tmp_path / "log").act(VIEW, RNG) == VIEW.parse_move("4-0")


def test_a_stored_log_is_read(tmp_path):
    log = shutil.copy(SAMPLES / "replies-v1.jsonl", tmp_path)
    agent = TextAgent(lambda _: 1 / 0, prompt=lambda _: "Play.", attempts=1, log=log)
    assert agent.act(VIEW, RNG) == VIEW.parse_move("4-0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My notes", "isn't a log of replies"),
        ('{"prompt": "a row", "moves": [], "format_version": 1}\n', "isn't a log of replies"),
        ('{"format_version": 2}\n', "upgrade dominoes-rl"),
    ],
)
def test_another_file_is_left_alone(text, message, tmp_path):
    (log := tmp_path / "log").write_text(text)
    with pytest.raises(ValueError, match=message):
        TextAgent(model, log=log)
    assert log.read_text() == text
