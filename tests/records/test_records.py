import codecs
import contextlib
import dataclasses
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl.envs import BatchEnv
from dominoes_rl.records import arrays as records_arrays
from dominoes_rl.records import document as records_document
from dominoes_rl.records import file as records_file
from dominoes_rl.records.arrays import record_arrays
from dominoes_rl.records.file import RecordSaver, iter_records, parse_records, read_records, write_records
from dominoes_rl.records.record import Record

SAMPLE = Path(__file__).parents[1] / "samples" / "records-v1.jsonl"
TABLES = [
    Rules(),
    Rules(draw=False, target=10),
    Rules(players=3, lead="winner", reserve=2, blocked_scoring="total"),
    Rules(players=4, teams=True, lead="winner", target=30),
    Rules(max_pip=2, hand_size=2, target=3),
    Rules(max_pip=9, players=4),
    Rules(players=3, draw_limit=1, lead="rotate", count="all", capicua=25),
]
QUICK = settings(deadline=None, derandomize=True, database=None)


def blunder(game, rng):
    """Try a table error, or the call of one. The game refuses many of them."""
    seat = int(rng.integers(game.rules.players))
    tile = game.hands[seat][rng.integers(len(game.hands[seat]))] if game.hands[seat] else (0, 0)
    with contextlib.suppress(ValueError):
        match rng.integers(6):
            case 0:
                game.expose(seat, tile)
            case 1:
                game.overdraw(seat, int(rng.integers(1, 3)))
            case 2:
                game.underdraw(seat)
            case 3 | 4:
                error = game.play_out_of_turn(seat, game.rules.action(*rng.permutation(tile)))
                if rng.random() < 0.5:
                    game.call(error)
            case _ if game.uncalled:
                game.call(game.uncalled[rng.integers(len(game.uncalled))])


def play_out(rules, seed, hands=4, sloppiness=0.0):
    """A game of random moves, and the view and action of each move in its finished hands."""
    game, rng, moves = Game(rules, seed), np.random.default_rng(seed), []
    while game.winner is None and len(game.results) < hands:
        if rng.random() < sloppiness:
            blunder(game, rng)
        else:
            moves.append((game.view(game.seat), int(rng.choice(game.legal_actions))))
            game.play(moves[-1][1])
    return game, moves


@pytest.fixture(scope="module")
def record():
    return Record.of(play_out(Rules(), 1, hands=2)[0], ["Zoë", "greedy"])


def edited(line, path, value):
    document = node = json.loads(line)
    for key in path[:-1]:
        node = node[key]
    if value is ...:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return json.dumps(document)


@settings(QUICK, max_examples=150)
@given(st.sampled_from(TABLES), st.integers(0, 10**6), st.integers(0, 4), st.sampled_from([0, 0.2, 0.6]))
def test_a_record_replays_every_view_and_action(rules, seed, hands, sloppiness):
    game, moves = play_out(rules, seed, hands, sloppiness)
    record = Record.of(game)
    assert parse_records(record.to_line()) == ([record], [])
    assert [(position.view, position.action) for position in record.positions()] == moves
    assert (record.scores, record.winner) == (game.scores, game.winner)


def test_the_stored_sample_opens():
    records, damaged = read_records(SAMPLE)
    assert not damaged
    assert [(record.scores, record.winner) for record in records] == [
        ((0, 34), 1),
        ((0, 22, 0, 22), None),
        ((0, 40, 27), None),
    ]
    kinds = {incident.kind for result in records[-1].results for incident in result.incidents}
    assert kinds == {"exposed_tile", "overdraw", "underdraw", "out_of_turn", "call"}


def test_the_hand_in_play_stays_out(record):
    game = play_out(Rules(), 1, hands=2)[0]
    game.play(game.legal_actions[0])
    assert Record.of(game, record.agents) == record


def test_a_game_joined_part_way_is_refused():
    real = Game(seed=0)
    game = Game.from_view(real.view(real.seat), {"hands": real.hands, "boneyard": real.boneyard})
    while not game.results:
        game.play(game.legal_actions[0])
    with pytest.raises(ValueError, match="deal is unknown"):
        Record.of(game)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n\t\n"])
def test_files_as_people_save_them(record, tmp_path, encoding, line_end):
    line = json.dumps(json.loads(record.to_line()), ensure_ascii=False, sort_keys=True)
    (tmp_path / "games").write_bytes((line_end + line + line_end + line).encode(encoding))
    assert read_records(tmp_path / "games") == ([record, record], [])
    assert list(iter_records(tmp_path / "games")) == [record, record]


def test_files_joined_with_their_byte_order_marks(record):
    assert parse_records(2 * (codecs.BOM_UTF8 + record.to_line().encode() + b"\n")) == ([record] * 2, [])


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("rules", "target"), 1e2),
        (("rules", "lead"), " Highest"),
        (("rules",), {}),
        (("hands", 0, "points"), ...),
        (("hands", 0, "winner"), ...),
    ],
)
def test_other_spellings_of_the_same_record(record, path, value):
    assert parse_records(edited(record.to_line(), path, value)) == ([record], [])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), 2, "has version 2"),
        (("format",), "chess", "unknown format"),
        (("agent",), [], "did you mean 'agents'"),
        (("Rules",), {}, "two spellings"),
        (("agents",), ["alone"], "must be 2 names"),
        (("rules", "targit"), 50, "did you mean 'target'"),
        (("rules", "target"), 1, "hand 2: the match was already over"),
        (("hands",), ..., "needs the key 'hands'"),
        (("hands",), [0] * 20_001, "up to 20,000"),
        (("hands", 1, "deal", "boneyard", 0), ..., "hand 2: the deal lacks"),
        (("hands", 0, "points"), 999, "points is 999, but the history gives"),
        (("hands", 0, "history", 0), ..., "must start with"),
        (("hands", 0, "history", -1), ..., "stops before the hand is over"),
        (("hands", 0, "history", 1, 1), 50, r"at turn 1, action 50 (pass) is illegal"),
        (("hands", 0, "history", 1), "6-3", "[seat, action]"),
    ],
)
def test_a_damaged_record_is_named_and_the_whole_ones_load(record, path, value, message):
    line = record.to_line()
    records, [problem] = parse_records("\n".join([line, "", edited(line, path, value), line]))
    assert records == [record, record]
    assert problem.startswith("line 3: ")
    assert message in problem


@pytest.mark.parametrize(
    ("junk", "message"),
    [
        (b'{"format":"dominoes-rl rec', "cut short"),
        (b'{"agents":["Zo\xeb"]}', "save the file as UTF-8"),
        (b"\0" * 5000, "isn't JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b"9" * 10_000, "too long"),
        (b"null", "a record is an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("place", [0, 1])
def test_junk_spoils_only_its_own_line(record, junk, message, place):
    lines = [record.to_line().encode()] * 2
    lines.insert(place, junk)
    records, [problem] = parse_records(b"\n".join(lines))
    assert records == [record, record]
    assert problem.startswith(f"line {place + 1}: ")
    assert message in problem


def test_an_indented_record_gets_one_message(record):
    [problem] = parse_records(json.dumps(json.loads(record.to_line()), indent=2)).damaged
    assert "one line" in problem


@pytest.mark.parametrize("layout", ["one line", "indented", "a record a line"])
def test_an_array_of_records_gets_one_short_message(record, tmp_path, layout):
    text = "[" + ("," if layout == "one line" else ",\n").join([record.to_line()] * 9) + "]"
    text = json.dumps(json.loads(text), indent=2) if layout == "indented" else text
    [problem] = parse_records(text).damaged
    assert 'jq -c ".[]"' in problem and len(problem) < 120
    (tmp_path / "games.json").write_text(text)
    with pytest.raises(ValueError, match="is a JSON array"):
        RecordSaver(tmp_path / "games.json")


def test_a_large_wrong_value_is_quoted_briefly(record):
    line = record.to_line()
    [problem] = parse_records(edited(line, ("rules",), [json.loads(line)] * 9)).damaged
    assert problem.startswith("line 1: rules must be") and len(problem) < 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
@settings(QUICK, max_examples=25)
@given(name=st.text(st.characters(codec="utf-8"), min_size=1, max_size=20))
@example(name="\ufffd")
@example(name="PPO_\u03b3")
def test_a_name_reads_the_same_escaped_or_not(encoding, name):
    document = json.loads(SAMPLE.read_text().splitlines()[0])
    document["agents"][0] = name
    escaped = parse_records(json.dumps(document))
    assert parse_records(json.dumps(document, ensure_ascii=False).encode(encoding)) == escaped


@pytest.mark.parametrize("junk", [b"\xeb", bytes(300)], ids=["a bad byte", "zeros"])
def test_junk_leaves_the_names_on_other_lines_alone(record, junk):
    line = record.to_line().replace("greedy", "Zoë").encode()
    records, [problem] = parse_records(b"\n".join([line, junk, line]))
    assert [each.agents[1] for each in records] == ["Zoë", "Zoë"] and problem.startswith("line 2: ")


def test_limits(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(records_file.MAX_FILE + 1)
    with pytest.raises(ValueError, match=r"limit of 100 MB.*iter_records"):
        read_records(tmp_path / "huge")
    assert "limit of 8 MB" in parse_records("x" * (records_file.MAX_LINE + 1)).damaged[0]
    assert "line 1000: reading stopped" in parse_records("x\n" * 10**6).damaged[-1]


def paths(node):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (key,)
        yield from ((key, *path) for path in paths(child))


SLOPPY = SAMPLE.read_text().splitlines()[-1]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 60) | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def loads_truly_or_is_reported(content):
    records, damaged = parse_records(content)
    assert records or damaged
    for record in records:
        assert parse_records(record.to_line()) == ([record], [])


@settings(QUICK, max_examples=400)
@given(st.sampled_from(list(paths(json.loads(SLOPPY)))), VALUES | st.just(...))
def test_fuzzed_values(path, value):
    loads_truly_or_is_reported(edited(SLOPPY, path, value))


@settings(QUICK, max_examples=200)
@given(st.integers(0, len(SLOPPY)), st.integers(0, 20), st.binary(max_size=6))
def test_fuzzed_bytes(start, length, junk):
    loads_truly_or_is_reported(SLOPPY[:start].encode() + junk + SLOPPY[start + length :].encode())


PLAIN = Record.of(play_out(Rules(max_pip=3, hand_size=3, target=9, lead="winner"), 2, hands=9)[0]).to_line()


@settings(QUICK, max_examples=600)
@given(
    st.sampled_from(list(paths(json.loads(PLAIN)))),
    st.integers(-1, 18) | st.sampled_from([..., True, False, 1.0, 255, 256]) | VALUES,
)
def test_compiled_code_accepts_and_refuses_what_the_slow_replay_does(path, value):
    line = edited(PLAIN, path, value)
    quick = parse_records(line)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records_document, "results_of", lambda *_: None)
        assert parse_records(line) == quick


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_plain_record_needs_no_slow_replay(rules, monkeypatch):
    record = Record.of(play_out(rules, 3)[0])
    monkeypatch.setattr(records_document, "replay_hand", None)
    monkeypatch.setattr(Record, "positions", None)
    assert len(record_arrays(parse_records(record.to_line()).records, forced=True)["action"]) > 0


@pytest.mark.parametrize("rules", TABLES, ids=str)
@pytest.mark.parametrize(("agent", "forced"), [(None, False), ("Seat 1", True)])
def test_compiled_code_gives_the_arrays_that_the_slow_replay_does(rules, agent, forced, monkeypatch):
    records = [Record.of(play_out(rules, seed, 3, 0.2 * (seed == 1))[0]) for seed in range(3)]
    records.insert(1, Record.of(Game(rules)))
    quick = record_arrays(iter(records), agent, forced=forced)
    monkeypatch.setattr(records_arrays, "packed_hands", lambda *_: None)
    for name, slow in record_arrays(records, agent, forced=forced).items():
        assert np.array_equal(quick[name], slow) and quick[name].flags.writeable, name


def test_arrays_refuse_a_record_that_was_edited_into_an_illegal_one(record):
    first = record.results[0]
    for change, message in [
        ({"history": first.history[:-1]}, "stops before the hand is over"),
        ({"history": (first.history[0], (first.history[1][0], 50), *first.history[2:])}, "is illegal"),
        ({"deal": first.deal | {"boneyard": [(0, 0)] * 14}}, "more than once"),
    ]:
        with pytest.raises(ValueError, match=message):
            record_arrays([dataclasses.replace(record, results=(dataclasses.replace(first, **change),))])


def test_a_stream_reports_damage_or_stops_at_it(record, tmp_path):
    (tmp_path / "games").write_text("\n".join([record.to_line(), "{}", record.to_line()]))
    damaged = []
    assert (list(iter_records(tmp_path / "games", damaged.append)), damaged) == read_records(
        tmp_path / "games"
    )
    stream = iter_records(tmp_path / "games")
    assert next(stream) == record
    with pytest.raises(ValueError, match=r"games, line 2: .*on_damage"):
        next(stream)
    with pytest.raises(ValueError, match="can't read"):
        next(iter_records(tmp_path / "missing"))
    with pytest.raises(ValueError, match="must be a function"):
        next(iter_records(tmp_path / "games", damaged))


def test_a_stream_holds_little_of_a_file_that_is_too_large_to_read_whole(record, tmp_path, monkeypatch):
    monkeypatch.setattr(records_file, "MAX_FILE", 10_000)
    (path := tmp_path / "games").write_text((record.to_line() + "\n") * 1000 + "x" * 50_000)
    damaged = []
    stream = iter_records(path, damaged.append)
    next(stream)  # so that loading the kernels and telling the encoding aren't counted
    tracemalloc.start()
    count = 1 + sum(each == record for each in stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000 and peak < path.stat().st_size / 2
    assert len(damaged) == 1 and damaged[0].startswith("line 1001: reading stopped")


def test_writing_and_reading_back(record, tmp_path):
    write_records(tmp_path / "games.jsonl", [record, record])
    assert read_records(tmp_path / "games.jsonl") == ([record, record], [])


@pytest.mark.parametrize("rules", TABLES[:4], ids=str)
def test_arrays_hold_what_the_environment_shows_and_pays(rules):
    game, moves = play_out(rules, 5, hands=1000)
    arrays = record_arrays([Record.of(game)], forced=True)
    for reward, column in [("points", "points"), ("win", "win")]:
        batch = BatchEnv(1, rules, reward=reward)
        step, seen, paid = batch.reset(5), [], 0
        for view, action in moves:
            seen.append((view.seat, step.observation[0].tolist(), step.action_mask[0].tolist(), action))
            step = batch.step([action])
            paid += step.rewards[0]
        for seat in range(rules.players):
            own = arrays["seat"] == seat
            columns = (
                arrays[name][own].tolist() for name in ("seat", "observation", "action_mask", "action")
            )
            assert list(zip(*columns, strict=True)) == [row for row in seen if row[0] == seat]
            pay = arrays[column][own & arrays["last"]]
            assert np.allclose(pay.sum() if reward == "points" else pay, paid[seat])


def test_arrays_of_one_agents_real_choices(record):
    arrays = record_arrays([record, record], "greedy")
    assert set(arrays["seat"]) == {1}
    assert set(arrays["record"]) == {0, 1}
    assert arrays["action_mask"].sum(axis=1).min() == 2
    with pytest.raises(ValueError, match="did you mean 'greedy'"):
        record_arrays([record], "gredy")
    with pytest.raises(ValueError, match="observations differ"):
        record_arrays([record, Record.of(Game(Rules(players=3)))])
