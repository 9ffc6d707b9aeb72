import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl.records.file import parse_records
from dominoes_rl.records.record import Record
from tests.records.helpers import QUICK, TABLES, play_out


@settings(QUICK, max_examples=150)
@given(st.sampled_from(TABLES), st.integers(0, 10**6), st.integers(0, 4), st.sampled_from([0, 0.2, 0.6]))
def test_a_record_replays_every_view_and_action(rules, seed, hands, sloppiness):
    game, moves = play_out(rules, seed, hands, sloppiness)
    record = Record.of(game)
    assert parse_records(record.to_line()) == ([record], [])
    assert [(position.view, position.action) for position in record.positions()] == moves
    assert (record.scores, record.winner) == (game.scores, game.winner)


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
