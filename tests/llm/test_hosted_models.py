"""A `TextAgent` whose calls are slow, fail, overlap and are logged."""

import asyncio
import email.utils
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import types
import urllib.request
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest

from dominoes_rl import Rules, View
from dominoes_rl.agents import TextAgent
from dominoes_rl.envs import BatchEnv
from dominoes_rl.evaluate import AgentError, evaluate, quiz
from dominoes_rl.llm.calls import call_patiently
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
    return quiz(agent_of(ask, concurrency=4, log=log, resume=bool(log)), fraction=0.01)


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
        with pytest.raises(ValueError, match="another job is using"):
            hosted_quiz(server.server_port, log)
        process.kill()
    assert len(log.read_text().splitlines()) == len(server.served) >= 15
    with log.open("a") as file:
        file.write('{"format_version": 1, "prompt": "cut sh')
    server.quota = 10**6
    for _ in range(2):
        assert hosted_quiz(server.server_port, log) == quiz(agent_of(model), fraction=0.01)
    assert {count for prompt, count in server.served.items() if model(prompt)} == {1}
    assert len(server.served) > 30


def first(prompt):
    return re.search(r"^(\d-\d), which", prompt, re.MULTILINE)[1]


def unreachable(prompt):
    raise AssertionError


def test_a_second_model_is_not_given_the_first_ones_replies(tmp_path):
    log = tmp_path / "log"
    result = quiz(TextAgent(first, log=log), fraction=0.01)
    stored = log.read_bytes()
    with pytest.raises(ValueError, match="resume=True"):
        TextAgent(unreachable, log=log)
    again = quiz(TextAgent(unreachable, log=log, resume=True), fraction=0.01)
    assert again == result and log.read_bytes() == stored
    assert (result.reused_replies, again.to_dict()["reused_replies"]) == (0, 30)
    assert "it reused 30 of the replies in its log" in str(again)


def test_a_prompt_that_comes_again_is_sent_again(tmp_path):
    replies = iter(["6-3", "4-0"])
    agent = TextAgent(lambda _: next(replies), log=tmp_path / "log")
    assert [VIEW.rules.describe(agent.act(VIEW, RNG)) for _ in range(2)] == ["6-3", "4-0"]


def test_two_models_of_one_job_do_not_share_a_log(tmp_path):
    agents = [TextAgent(first, log=tmp_path / "log") for _ in range(2)]
    with pytest.raises(AgentError, match="give each a log of its own"):
        evaluate(agents, hands=2)


PLAYER = """
import re
from dominoes_rl.agents import TextAgent

def player(log, resume=False):
    return TextAgent(lambda text: re.search(r"moves:\\n(...)", text)[1], log=log, resume=resume)
"""


def test_the_workers_and_seats_of_one_job_share_its_log(tmp_path):
    def play(arguments):
        spec = f"{tmp_path / 'model.py'}:player({str(log)!r}{arguments})"
        return evaluate([spec, "greedy"], Rules.named("latin"), hands=12, workers=2)

    log = tmp_path / "log"
    (tmp_path / "model.py").write_text(PLAYER)
    assert play("").agents[0].reused_replies == 0
    lines = log.read_text().splitlines()
    with pytest.raises(AgentError, match="resume=True"):
        play("")
    assert play(", resume=True").to_dict()["agents"][0]["reused_replies"] == len(lines) > 12
    assert log.read_text().splitlines() == lines


@pytest.mark.parametrize("empty", [None, "", " \n"])
def test_an_empty_reply_is_not_reused(empty, tmp_path):
    TextAgent(lambda _: empty, fallback="random", log=tmp_path / "log").act(VIEW, RNG)
    agent = TextAgent(lambda _: "4-0", log=tmp_path / "log", resume=True)
    assert agent.act(VIEW, RNG) == VIEW.parse_move("4-0") and agent.reused_replies == agent.retries_made == 0


@pytest.mark.parametrize(("start", "end"), [("", "\r\n"), ("", "\r"), ("\ufeff", "\n\n")])
def test_a_log_with_other_line_ends_reads_the_same(start, end, tmp_path):
    log = tmp_path / "log"
    log.write_bytes((start + end.join((SAMPLES / "replies-v1.jsonl").read_text().splitlines())).encode())
    TextAgent(lambda _: "6-3", prompt=lambda _: "New.", log=log, resume=True).act(VIEW, RNG)
    for text, move in [("Play.", "4-0"), ("New.", "6-3")]:
        agent = TextAgent(unreachable, prompt=lambda _, text=text: text, log=log, resume=True)
        assert agent.act(VIEW, RNG) == VIEW.parse_move(move)


@pytest.fixture
def ctrl_c():
    """Tests that run as a background job would ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_keeps_the_calls_in_flight_and_starts_no_more(concurrency, tmp_path):
    def function(prompt):
        asked.append(prompt)
        if all_in_flight.wait(30) == 0:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5)
        return "No answer, so it would be asked again."

    asked, all_in_flight = [], threading.Barrier(concurrency)
    with pytest.raises(KeyboardInterrupt):
        quiz(TextAgent(function, concurrency=concurrency, log=tmp_path / "log"), fraction=0.01)
    assert len((tmp_path / "log").read_text().splitlines()) == len(asked) == concurrency


SLOW_PLAYER = """
import pathlib, time
from dominoes_rl.agents import TextAgent

def ask(prompt):
    with open("asked", "a") as file:
        file.write(".")
    while not pathlib.Path("answer").exists():
        time.sleep(0.01)
    return "No answer, so it would be asked again."

def player():
    return TextAgent(ask, concurrency=3, log="log")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.parametrize(("presses", "kept"), [(1, 3), (2, 0)])
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_keeps_a_workers_calls_too_unless_it_is_pressed_again(presses, kept, tmp_path, monkeypatch):
    def press():
        os.kill(os.getpid(), signal.SIGINT)

    def user():
        while not stopped.wait(0.01):
            if asked.read_text() == "...":
                press()
                stopped.wait(0.5)
                return press() if presses == 2 else (tmp_path / "answer").touch()

    monkeypatch.chdir(tmp_path)
    asked, stopped = tmp_path / "asked", threading.Event()
    asked.touch()
    (tmp_path / "model.py").write_text(SLOW_PLAYER)
    threading.Thread(target=user).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            quiz("model.py:player", fraction=0.01, workers=1)
    finally:
        stopped.set()
    assert len((tmp_path / "log").read_text().splitlines()) == kept and asked.read_text() == "..."


def from_httpx(status, headers):
    response = httpx.Response(status, headers=headers, request=httpx.Request("POST", "http://127.0.0.1"))
    return httpx.HTTPStatusError("", request=response.request, response=response)


def from_urllib(status, headers):
    return urllib.error.HTTPError("http://127.0.0.1", status, "", headers, None)


def wrapped(status, headers):
    error = RuntimeError("The model failed.")
    error.__cause__ = from_httpx(status, headers)
    return error


def waits_after(error):
    """The seconds between three attempts."""

    def call():
        raise error

    waits = []
    with pytest.raises(type(error)):
        call_patiently(call, 3, types.SimpleNamespace(is_set=bool, wait=waits.append))
    return waits


@pytest.mark.parametrize("error", [from_httpx, from_urllib, wrapped])
def test_only_a_status_that_can_pass_is_retried_and_no_sooner_than_the_server_asks(error):
    for status in (400, 401, 403, 404, 422, 501):
        assert waits_after(error(status, {})) == []
    for status in (408, 429, 500, 503, 529):
        assert len(waits_after(error(status, {"Retry-After": "soon"}))) == 2
    assert waits_after(error(429, {"Retry-After": "7"})) == [7, 7]
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    assert waits_after(error(503, {"retry-after": date})) == pytest.approx([100, 100], abs=10)
    assert waits_after(error(429, {"Retry-After": "86400"})) == []


def test_a_lost_connection_is_retried_and_a_bug_is_not():
    for error in (ConnectionResetError(), TimeoutError(), httpx.ReadError(""), httpx.ConnectTimeout("")):
        assert len(waits_after(error)) == 2
    no_credit = from_httpx(429, {})
    no_credit.code = "insufficient_quota"
    for error in (KeyError("choices"), FileNotFoundError(), KeyboardInterrupt(), no_credit):
        assert waits_after(error) == []


def test_a_wrong_key_costs_one_request_for_each_call_in_flight():
    def function(prompt):
        asked.append(prompt)
        raise from_urllib(401, {})

    asked = []
    with pytest.raises(AgentError, match="401"):
        quiz(TextAgent(function, concurrency=8), fraction=0.1)
    assert len(asked) <= 8


def test_a_stored_log_is_read(tmp_path):
    log = shutil.copy(SAMPLES / "replies-v1.jsonl", tmp_path)
    agent = TextAgent(lambda _: 1 / 0, prompt=lambda _: "Play.", log=log, resume=True)
    assert agent.act(VIEW, RNG) == VIEW.parse_move("4-0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My notes", "isn't a log of replies"),
        ('{"prompt": "a row", "moves": [], "format_version": 1}\n', "isn't a log of replies"),
        ('{"format_version": 1, "prompt": "Play.", "reply": "4-0"},\n', "see line 1"),
        ('{"format_version": 2}\n', "upgrade dominoes-rl"),
    ],
)
@pytest.mark.parametrize("resume", [False, True])
def test_another_file_is_left_alone(text, message, resume, tmp_path):
    (log := tmp_path / "log").write_text(text)
    with pytest.raises(ValueError, match=message):
        TextAgent(model, log=log, resume=resume)
    assert log.read_text() == text
