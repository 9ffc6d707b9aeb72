"""A user's own agent at the table: one that fails, hangs or keeps notes, and how the page meets it."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest

from dominoes_rl import Rules
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.play.web.store import UnavailableError
from tests.javascript import A_DECISION, HEAVIEST, assert_has_ended, faulty, needs_node
from tests.play.web.playing import CHOICES, advance, hand_of, look, send, settle, start

SAMPLE_POLICY = Path(__file__).parents[2] / "samples" / "run-v1"  # it plays only three seats
# The bot does as a file beside it says, so that one process serves all of these tests.
BOT = """
import os, threading
from pathlib import Path

class Bot:
    def reset(self):
        self.seen = []

    def act(self, view, rng):
        self.seen.append(view.seat)
        with open(Path(__file__).with_name("notes"), "a") as notes:
            print(self.seen, file=notes)
        Path(__file__).with_name("pid").write_text(str(os.getpid()))
        match Path(__file__).with_name("mood").read_text():
            case "raise":
                raise RuntimeError(f"holding {view.hand}")
            case "cheat":
                return 50
            case "hang":
                threading.Event().wait()
            case "exit":
                os._exit(3)
        return view.legal_actions[0]
"""
BATCH_BOT = """
from pathlib import Path

class Bot:
    def reset(self):
        with open(Path(__file__).with_name("resets"), "a") as resets:
            resets.write("reset ")

    def act_batch(self, positions, rng):
        return positions.action_mask.argmax(axis=1)
"""
NAME = "my_bot.py:Bot"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    (folder / "my_bot.py").write_text(BOT)
    return folder


@pytest.fixture(scope="module")
def own_roster(folder):
    with contextlib.chdir(folder), contextlib.closing(Roster([NAME])) as roster:
        yield roster


@pytest.fixture(autouse=True)
def mood(folder):
    (folder / "notes").write_text("")
    (folder / "mood").write_text("")
    return folder / "mood"


@pytest.mark.parametrize(
    ("fault", "told", "logged"),
    [
        ("raise", "failed to move", 'my_bot.py", line 16, in act'),
        ("cheat", "failed to move", "action 50 (pass) is illegal"),
        ("exit", "failed to move", "ended its process"),
        ("hang", "took longer than the time limit of 1 second,", "--time-limit"),
    ],
)
def test_a_failing_agent_loses_nothing_and_gives_nothing_away(
    server_of, own_roster, dealer, mood, fault, told, logged, caplog, monkeypatch
):
    client = server_of(own_roster).client
    dealer.stack("65 54 55 21 61 40 00", "66 64 44 41 10 11 20")
    game = start(client, [NAME])
    mood.write_text(fault)
    with monkeypatch.context() as patch:
        if fault == "hang":
            patch.setattr(own_roster._processes[NAME], "_time_limit", 1.0)
        reply = send(client, game, "moves", action=7 * 6 + 5)
    assert reply.status_code == 503 and reply.json()["detail"].startswith(f"{NAME} {told}")
    assert "holding" not in reply.text and logged in caplog.text
    assert look(client, game).json() == game
    mood.write_text("")
    assert advance(client, game)["turn"] == 2
    agents = [child for child in psutil.Process(os.getpid()).children() if "serve()" in str(child.cmdline())]
    assert [child.pid for child in agents] == [int(mood.with_name("pid").read_text())]


def test_an_agent_that_keeps_notes_starts_afresh_at_each_seat_of_each_match(server_of, own_roster, folder):
    client = server_of(own_roster).client
    first = start(client, [NAME] * 2, target=250)
    start(client, [NAME] * 2)
    advance(client, first)
    notes = [json.loads(line) for line in (folder / "notes").read_text().splitlines()]
    assert sorted(each for each in notes if len(each) == 1) == [[0], [0], [1], [1]]
    assert all(len(set(each)) == 1 for each in notes)


def test_an_agent_with_only_act_batch_plays_and_is_reset(server_of, roster_of, tmp_path):
    (tmp_path / "batch.py").write_text(BATCH_BOT)
    name = f"{tmp_path / 'batch.py'}:Bot"
    roster = roster_of(name)
    assert start(server_of(roster).client, [name] * 2)["finished"] == 1
    assert (tmp_path / "resets").read_text() == "reset reset "
    assert name not in roster.policies_for(Rules())  # it is the user's code, and runs apart


@needs_node
def test_a_program_sits_at_the_table_and_no_request_starts_another(server_of, roster_of, tmp_path):
    client, note = server_of(roster_of(HEAVIEST)).client, tmp_path / "note"
    assert start(client, [HEAVIEST] * 2)["finished"] == 1
    reply = client.post("/api/games", json={"agents": [faulty("none", note)], "rules": {}})
    assert "This table has no agent" in reply.text and not note.exists()


@needs_node
def test_a_program_that_hangs_is_stopped_with_its_process(tmp_path):
    name, view = faulty("hang", note := tmp_path / "note"), A_DECISION
    with (
        contextlib.closing(Roster([name], time_limit=2)) as roster,
        pytest.raises(UnavailableError, match="longer"),
    ):
        for _ in range(3):
            roster.act(name, view, np.random.default_rng(0), "a game", [view.seat])
    assert_has_ended(note)


def test_the_agent_just_named_is_the_one_to_play(visit, server, own_roster, dealer):
    dealer.stack(*CHOICES)
    page = visit(seat1="greedy")
    earlier = hand_of(page)
    server.restart(own_roster)
    page.reload()
    page.wait_for_selector(f"#notice:has-text('You are now playing {NAME}')")
    assert page.inner_text("#rivals .who") == NAME

    server.restart()
    page.reload()
    page.wait_for_selector(f"#trouble:has-text('This match needs {NAME}')")
    page.click("#trouble button")
    page.get_by_text("Back to your match against greedy").click()
    page.wait_for_selector("#trouble", state="hidden")
    assert hand_of(page) == earlier


def test_an_agent_that_fails_at_once_leaves_a_way_on(visit, server, own_roster, dealer, mood):
    page = visit()
    server.restart(own_roster)
    mood.write_text("raise")
    page.route("**/api/games", lambda route: (dealer.stack(*CHOICES[::-1]), route.continue_()))
    page.reload()
    page.wait_for_selector("#trouble")
    assert page.inner_text("#trouble p").startswith(f"{NAME} failed to move")
    assert page.is_disabled("#download")
    mood.write_text("")
    page.get_by_text("Try again").click()
    page.wait_for_selector("#hand button")
    assert page.inner_text("#rivals .who") == NAME and page.is_hidden("#trouble")


def test_a_named_policy_gets_a_table_that_it_can_play_and_teaches_only_there(visit, server, roster_of):
    server.restart(roster_of(str(SAMPLE_POLICY)))
    page = visit(players="teams")
    assert page.inner_text("#rules") == "Draw to 100, 3 players"
    assert page.get_attribute("#rivals .who >> nth=0", "title") == str(SAMPLE_POLICY)
    page.keyboard.press("t")
    settle(page)
    assert page.get_by_label("Policy").input_value() == f"{SAMPLE_POLICY}@1"
    lesson = look(server.client, start(server.client), "teaching", policy=f"{SAMPLE_POLICY}@1").json()
    assert lesson["policy"] == "expert@1" and str(SAMPLE_POLICY) not in lesson["policies"]


def test_the_levels_head_the_list_and_a_run_of_such_a_name_plays_only_when_named(
    roster_of, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE_POLICY, "easy")
    unnamed, named = roster_of(), roster_of("./easy")
    assert unnamed.names[:3] == ["easy", "medium", "hard"] and unnamed.suits("easy", Rules())
    assert named.suits("./easy", Rules(players=3)) and not named.suits("./easy", Rules())
