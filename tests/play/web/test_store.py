"""Games that outlast the server, and stores that are damaged, locked, shared or full."""

import contextlib
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from dominoes_rl.play.web import store
from dominoes_rl.play.web.server import open_store
from dominoes_rl.play.web.store import StaleError, Store, StoredGame, UnavailableError
from dominoes_rl.records.file import parse_records
from tests.play.web.playing import advance, finish_hand, look, send, start

SAMPLES = Path(__file__).parents[2] / "samples"


def execute(path, *statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(*statement).fetchall()


def test_every_kind_of_game_goes_on_where_it_was(server):
    client = server.client
    between = finish_hand(client, start(client, ["greedy"] * 2, players=3, lead="winner", target=250))
    later = advance(client, advance(client, finish_hand(client, start(client, target=250))))
    watched = start(client, ["greedy"] * 2, target=250)
    opened = client.post("/api/replays", content=look(client, later, "record").content).json()["game"]
    games = [start(client), between, later, watched, opened]
    before = [(look(client, game).json(), look(client, game, "record").text) for game in games]
    server.restart()
    assert [(look(client, game).json(), look(client, game, "record").text) for game in games] == before
    assert [advance(client, game)["turn"] - game["turn"] for game in games[:-1]] == [1] * 4


def test_the_sample_store_opens_and_plays_on(server):
    server.stop()
    shutil.copyfile(SAMPLES / "games-v1.sqlite3", server.path)
    server.restart()
    games = {name: server.client.get(f"/api/games/{name}").json() for name in ("play", "ended", "watch")}
    assert games["play"]["frames"][0]["seats"][0]["tiles"] == [[1, 1], [2, 1], [3, 1], [4, 0], [5, 5]]
    assert games["ended"]["frames"][0]["result"] and games["watch"]["finished"] == 1
    assert server.client.get("/api/games/replay/hands/0").json()["frames"][-1]["result"]
    for game in games.values():
        while game["finished"] < 2:
            game = advance(server.client, game)
        assert len(parse_records(look(server.client, game, "record").content).records[0].results) == 2


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGTERM", pytest.param("SIGHUP", marks=pytest.mark.slow)])
def test_a_stopped_server_loses_nothing_from_the_data_folder(server, stop):
    if stop != "SIGKILL" and sys.platform == "win32":
        pytest.skip("Windows has no such signal to send")
    server.stop()
    command = [sys.executable, "-m", "dominoes_rl.cli", "serve", "--port", "0"]
    if sys.platform == "linux":
        server.path = store.default_path()
        assert server.path.parts[-3:] == ("data", "dominoes-rl", "games.sqlite3")
    else:  # where the data folder can't be moved
        command += ["--store", str(server.path)]
    heed = None if stop != "SIGHUP" else lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, headers={"X-Dominoes": "1"}, trust_env=False) as client:
                game = advance(client, start(client))
            if stop != "SIGKILL":  # then the one file has everything
                process.send_signal(getattr(signal, stop))
                assert process.wait(timeout=60) == 0 and not list(server.path.parent.glob("*-wal"))
        finally:
            process.kill()
    server.restart()
    assert look(server.client, game).json() == game | {"frames": game["frames"][-1:]}


def test_two_servers_share_a_store_and_only_one_answers_a_turn(server_of, roster):
    first, second = server_of(roster), server_of(roster)
    game = start(first.client)
    moved = advance(second.client, game)
    assert (
        send(first.client, game, "moves", action=game["frames"][-1]["moves"][0]["action"]).status_code == 409
    )
    assert look(first.client, game).json() == look(second.client, game).json()
    with contextlib.closing(Store(first.path)) as late:  # as if it had found the game before that move
        row = late.find(game["id"])
        with pytest.raises(StaleError):
            late.update(row._replace(record="another move"))
        assert late.find(game["id"]) == row and row.turn == moved["turn"]


def test_a_locked_store_refuses_a_move_and_loses_nothing(server_of, roster, monkeypatch):
    monkeypatch.setattr(store, "LOCK_WAIT", 0)
    server = server_of(roster)
    game = start(server.client)
    with contextlib.closing(sqlite3.connect(server.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        reply = send(server.client, game, "moves", action=game["frames"][-1]["moves"][0]["action"])
        assert reply.status_code == 503 and "is locked; close the program" in reply.json()["detail"]
        with pytest.raises(UnavailableError, match="is locked"):
            Store(server.path)
    assert advance(server.client, game)["turn"] == game["turn"] + 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("a shopping list" * 99), "is damaged .*move it away"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged .*move it away"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "is in format 2, newer .* upgrade"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "is another program's"),
    ],
)
def test_a_store_that_cannot_be_read_is_named_and_left_alone(tmp_path, spoil, message):
    path = shutil.copyfile(SAMPLES / "games-v1.sqlite3", tmp_path / "games")
    spoil(path)
    content = path.read_bytes()
    with pytest.raises(ValueError, match=f"{re.escape(str(path))} {message}"):
        open_store(path)
    assert path.read_bytes() == content


def test_a_store_that_has_lost_its_end_is_refused(tmp_path):
    path, whole = tmp_path / "games", (SAMPLES / "games-v1.sqlite3").read_bytes()
    for content in (*(whole[:-lost] for lost in (1, 100, 4095, 4096, 8192)), whole[:-100] + bytes(100)):
        path.write_bytes(content)
        with pytest.raises(UnavailableError, match="is damaged"):
            Store(path)
        assert path.read_bytes() == content


def test_with_no_writable_data_folder_games_are_kept_in_memory(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setattr("dominoes_rl.play.web.server.default_path", lambda: tmp_path / "file" / "games")
    with contextlib.closing(open_store(None)) as kept:
        assert kept.path is None and "Games will end when the server stops" in caplog.text
    with pytest.raises(UnavailableError, match="choose another --store"):
        open_store(tmp_path / "file" / "games")


@pytest.mark.parametrize("change", ["record = '{'", "hand = '[1]'", "hand = NULL", "mode = 'other'"])
def test_a_damaged_game_spoils_only_itself(server, change):
    damaged, sound = start(server.client), start(server.client)
    execute(server.path, f"UPDATE games SET turn = 7, {change} WHERE id = ?", [damaged["id"]])
    assert look(server.client, damaged).json() == {"detail": "The server's copy of this game is damaged."}
    assert advance(server.client, sound)["turn"] == 2


def test_a_stored_match_against_expert_v2_goes_on_against_expert(server):
    game = start(server.client) | {"turn": 7}
    execute(server.path, "UPDATE games SET turn = 7, record = replace(record, 'heuristic', 'expert-v2')")
    assert advance(server.client, game)["agents"] == ["You", "expert"]


def test_a_stored_game_cannot_name_code_to_load(server, tmp_path):
    (tmp_path / "bot.py").write_text("from pathlib import Path\nPath(__file__).with_name('ran').touch()")
    game = start(server.client) | {"turn": 7}
    name = f"{(tmp_path / 'bot.py').as_posix()}:Bot"
    execute(server.path, "UPDATE games SET turn = 7, record = replace(record, 'heuristic', ?)", [name])
    assert f"needs {name}" in look(server.client, game).json()["obstacle"]
    reply = send(server.client, game, "moves", action=game["frames"][-1]["moves"][0]["action"])
    assert reply.status_code == 400 and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("limit", [("MAX_GAMES", 2), ("MAX_SIZE", 150_000)])
def test_a_full_store_gives_up_a_match_in_play_last(monkeypatch, limit):
    def add(name, in_play):
        games.add(StoredGame(name, 1, "play", in_play, "x" * 100_000, None))
        return "".join(each for each in "abcd" if games.find(each))

    monkeypatch.setattr(store, *limit)
    with contextlib.closing(Store()) as games:
        assert [add("a", True), add("b", False), add("c", True)] == ["a", "ab", "ac"]
        with pytest.raises(UnavailableError, match="full"):
            add("d", True)
        monkeypatch.setattr(store, "IDLE_MINUTES", 0)
        assert add("d", True) == "cd"
