"""Playing, watching and replaying through the routes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.evaluate.coach import review_record
from dominoes_rl.play.web.hosted import final_frame
from dominoes_rl.play.web.responses import frame_json
from dominoes_rl.records.file import parse_records
from dominoes_rl.records.record import Record
from tests.play.web.playing import DRAW, advance, finish_hand, look, send, start


def played(rules, seed=0, hands=None):
    game = Game(rules, seed)
    while game.winner is None and len(game.results) != hands:
        game.play(game.legal_actions[-1])
    return game


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"players": 3, "reserve": 2, "lead": "winner"},
        {"players": 4, "teams": True, "draw": False},
        {"players": 3, "draw_limit": 1, "lead": "rotate", "count": "all", "capicua": 25},
    ],
    ids=str,
)
def test_a_match_shows_no_hidden_tile_and_ends_as_its_record_does(client, rules):
    game = start(client, ["heuristic"] * (rules.get("players", 2) - 1), **rules)
    frames = game["frames"]
    while not game["over"]:
        game = advance(client, game)
        frames += game["frames"]
    (record,) = parse_records(look(client, game, "record").content).records
    assert (record.rules, record.agents[0]) == (Rules(**rules), "You")
    assert tuple(seat["score"] for seat in frames[-1]["seats"]) == record.scores
    assert len(frames) == len(list(record.positions())) + len(record.results)  # every move was shown
    for frame in frames:
        shown = tuple(tuple(map(tuple, seat["tiles"])) for seat in frame["seats"])
        assert shown == record.results[frame["hand"]].hands if frame["result"] else not any(shown[1:])
    assert "no more hands" in send(client, game, "deal").json()["detail"]


def everything_on_offer(client, game):
    """Every answer that the server will give about a game, without its id."""
    routes = ["", "hint", "teaching", "record", "hands/0", "hands/1", "hands/-1", "hands/0/review"]
    replies = [look(client, game, route) for route in routes]
    for route in ("hint", "teaching"):
        replies += [look(client, game, route, hand=hand, step=1) for hand in (-1, 0, 1)]
    return [text.replace(game["id"], "") for text in (json.dumps(game), *(reply.text for reply in replies))]


def test_other_hidden_tiles_change_no_answer_before_the_hand_ends(client, dealer):
    twins = []
    for hidden in ("00 10 11 20", "33 30 31 32"):  # neither fits until these moves are over
        dealer.stack("66 65 54 55 21 22 40", f"64 44 41 {hidden}")
        twins.append(start(client, ["greedy"]))
    for action in (7 * 6 + 5, 7 * 5 + 5):
        assert everything_on_offer(client, twins[0]) == everything_on_offer(client, twins[1])
        twins = [send(client, game, "moves", action=action).raise_for_status().json() for game in twins]
    assert everything_on_offer(client, twins[0]) == everything_on_offer(client, twins[1])
    assert len(twins[0]["frames"][-1]["line"]) == 6


def test_the_end_of_a_hand_tells_nothing_of_the_next(client, dealer):
    twins = []
    for _ in range(2):  # the same first deal, under two seeds
        dealer.stack("66 65 54 55 21 22 40", "64 44 41 00 10 11 20")
        twins.append(finish_hand(client, start(client)))
    assert everything_on_offer(client, twins[0]) == everything_on_offer(client, twins[1])
    twins = [advance(client, game) for game in twins]
    assert twins[0]["frames"] != twins[1]["frames"]
    assert [look(client, twins[0], f"hands/{hand}").status_code for hand in (0, 1)] == [200, 404]
    assert len(look(client, twins[0], "record").json()["hands"]) == 1


def test_a_stale_or_doubled_click_changes_nothing(client, dealer):
    dealer.stack("00 10 11 20 21 22 30", "66 65 64 63 62 61 31", bottom="60")  # a second draw would be legal
    game = start(client)
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: send(client, game, "moves", action=DRAW).status_code, range(8)))
    assert statuses == [200] + [409] * 7
    assert send(client, game, "moves", action=DRAW).status_code == 409
    game = look(client, game).json()
    assert game["frames"][0]["seats"][0]["size"] == 8
    game = finish_hand(client, game)
    assert [send(client, game, "deal").status_code for _ in range(2)] == [200, 409]


def test_an_illegal_or_untimely_request_changes_nothing(client):
    game = start(client)
    before = look(client, game).json()
    for action in (50, -1, 10**30):
        assert "illegal" in send(client, game, "moves", action=action).json()["detail"]
    assert send(client, game, "deal").json()["detail"] == "This hand isn't over."
    assert look(client, game).json() == before
    game = finish_hand(client, game)
    assert send(client, game, "moves", action=0).json()["detail"] == "It isn't your move."


@pytest.mark.parametrize("agent", BUILT_IN)
def test_every_built_in_agent_plays(client, agent):
    game = finish_hand(client, start(client, [agent]))
    assert (game["names"], game["finished"]) == (["You", agent], 1)


def test_watching_shows_finished_hands_face_up(client):
    game = start(client, ["heuristic"] * 3, players=3)
    assert (game["mode"], game["names"]) == ("watch", ["heuristic 1", "heuristic 2", "heuristic 3"])
    assert send(client, game, "moves", action=0).status_code == look(client, game, "hint").status_code == 400
    while not game["over"]:
        game = advance(client, game)
    frames = look(client, game, f"hands/{game['finished'] - 1}").json()["frames"]
    assert all(len(seat["tiles"]) == seat["size"] for frame in frames for seat in frame["seats"])
    assert frames[-1]["result"]["champion"] is not None


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(players=4, draw=False),
        Rules(players=3, draw=False, blocked_scoring="total"),
        Rules(players=4, teams=True),
    ],
    ids=str,
)
def test_the_sum_on_show_comes_to_the_engines_points(rules):
    kinds = set()
    for seed in range(60):
        result = frame_json(final_frame(played(rules, seed, hands=1)))["result"]
        if result["sum"]:
            assert eval(result["sum"].replace("\N{MINUS SIGN}", "-")) == result["points"]
            kinds.add(result["blocked"])
    assert kinds == {True, False}


def test_a_hint_values_each_move_and_says_what_draws_revealed(client, dealer):
    dealer.stack("66 65 54 55 21 61 40", "44 41 00 10 11 20 22")
    game = start(client)
    hint = look(client, game, "hint").json()
    assert {move["action"] for move in hint["moves"]} == {m["action"] for m in game["frames"][-1]["moves"]}
    values = [move["value"] for move in hint["moves"]]
    assert len(values) > 1 and values == sorted(values, reverse=True)
    (holding,) = hint["holdings"]
    assert holding["reasons"][0].startswith("drew on 6") and holding["numbers"][6] == 0


def test_the_teaching_panel_has_the_environments_observation(client):
    record = Record.of(played(Rules(players=3), hands=2))
    game = client.post("/api/replays", content=record.to_line()).json()["game"]
    views = [position.view for position in record.positions() if position.hand == 1]
    step, view = max(enumerate(views), key=lambda item: len(item[1].legal_actions))
    for policy in look(client, game, "teaching", hand=1).json()["policies"]:
        lesson = look(client, game, "teaching", hand=1, step=step, policy=policy).json()
        numbers = [number for part in lesson["parts"] for row in part["rows"] for number in row]
        assert numbers == observation_of(view).tolist()
        assert tuple(action for action, legal in enumerate(lesson["mask"]) if legal) == view.legal_actions
        assert sum(lesson["probabilities"][str(a)] for a in view.legal_actions) == pytest.approx(1)


def test_the_teaching_panel_starts_on_the_networks_softmax(client, dealer):
    dealer.stack("65 64 63 62 61 60 55", "66 00 10 11 20 21 22")
    game = start(client)
    soft, hard = (
        look(client, game, "teaching", policy=name).json()["probabilities"] for name in ("", "expert")
    )
    assert min(soft.values()) > 0 and hard[max(soft, key=soft.get)] == 1


def test_the_review_points_at_the_visitors_costliest_move(client):
    games = (finish_hand(client, start(client)) for _ in range(20))
    game, worst = next((g, m) for g in games for m in look(client, g, "hands/0/review").json()["mistakes"])
    (record,) = parse_records(look(client, game, "record").content).records
    verdict = review_record(record, seats=[0], hand=0)[0]
    assert (worst["played"]["action"], worst["best"]["action"]) == (verdict.played, verdict.best)
    frame = look(client, game, "hands/0").json()["frames"][worst["step"]]
    assert (frame["to_move"], len(frame["events"])) == (0, len(verdict.view.history))
    assert worst["number"] == len(frame["events"]) + 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_file_opens_despite_a_damaged_line(client, encoding):
    lines = [
        Record.of(played(Rules(max_pip=9), seed, hands=1), ["Zoë", str(seed)]).to_line() for seed in (0, 1)
    ]
    content = "\r\n".join([lines[0], lines[0][:99], "", lines[1]]).encode(encoding)
    opened = client.post("/api/replays?match=1", content=content).json()
    assert (opened["matches"], opened["game"]["names"]) == (2, ["Zoë", "1"])
    assert opened["problems"] == ["Skipped line 2: the record is cut short"]
    assert look(client, opened["game"], "record").text == lines[1] + "\n"
    assert look(client, opened["game"], "hint", hand=0).json()["holdings"]  # `search` stands in
    assert look(client, opened["game"], "teaching", hand=0, policy="expert").json()["policy"] == "search"


def test_a_saved_game_with_table_errors_steps_through(client):
    game = Game(seed=0)
    game.call(game.expose(1, game.hands[1][0]))
    game.call(game.overdraw(0, 2))
    while not game.results:
        game.play(game.legal_actions[0])
    opened = client.post("/api/replays", content=Record.of(game).to_line()).json()["game"]
    frames = look(client, opened, "hands/0").json()["frames"]
    assert frames[-1]["result"]["points"] == game.results[0].points
    for route in ("hands/0/review", "hint", "teaching"):
        assert look(client, opened, route, hand=0).status_code == 200
