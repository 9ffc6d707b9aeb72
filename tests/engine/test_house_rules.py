"""The house rules, on hands worked out on paper."""

import dataclasses

import click
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.cli.options import rule_options
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.engine.rules import rule_flags, rules_from
from tests.engine.helpers import finished_match, play
from tests.engine.test_examples import game_of, outcome

LATIN = Rules(players=4, teams=True, draw=False, lead="rotate", blocked_scoring="opponents")
STUCK = "6-6 0-0 1-0", "1-1 2-1 2-2"  # nobody has another 6


def test_a_stuck_seat_passes_at_the_draw_limit_and_plays_a_drawn_tile_that_fits():
    game = game_of(*STUCK, boneyard="3-3 4-4 5-5 6-5", draw_limit=2)
    assert play(game, "draw draw").legal_actions == (game.rules.pass_action,)
    assert play(game, "pass draw draw").legal_actions == (game.rules.action(6, 5),)
    assert play(game, "6-5").view(0).hand_sizes == (3, 5)


def test_passes_block_a_hand_only_once_nothing_may_be_drawn():
    game = game_of(*STUCK, boneyard="3-3 4-4 5-5", draw_limit=1, reserve=19)
    # The third pass follows the last draw, and is the first to count.
    assert not play(game, "draw pass draw pass draw pass").results
    assert outcome(play(game, "pass")) == (0, 25 - 9, True)


def test_a_tile_out_of_turn_gives_the_mover_no_more_draws():
    game = play(game_of("6-6 6-0 1-0", STUCK[1], boneyard="3-3", draw_limit=1), "draw")
    game.play_out_of_turn(0, game.rules.action(6, 0))
    assert game.legal_actions == checked_view(dataclasses.replace(game.view(1), drawn=())).legal_actions
    assert game.legal_actions == (game.rules.pass_action,)


@pytest.mark.parametrize(
    ("played", "claimed", "moves", "cause"),
    [
        (None, 1, "draw draw", "more tiles than the draw limit allows"),
        (1, 2, "draw pass", "passed with 21 tiles left to draw"),
        (1, None, "draw pass", "passed with 21 tiles left to draw"),
    ],
)
def test_a_view_whose_draws_break_its_limit_is_refused(played, claimed, moves, cause):
    view = play(game_of(*STUCK, boneyard="3-3 4-4", draw_limit=played), moves).view(0)
    with pytest.raises(ValueError, match=cause):
        checked_view(dataclasses.replace(view, rules=dataclasses.replace(view.rules, draw_limit=claimed)))


def test_the_lead_rotates_whoever_wins():
    results = finished_match(Rules.named("latin", target=1500), 0).results
    first = results[0].history[0][0]
    assert [hand.history[0][0] for hand in results] == [(first + n) % 4 for n in range(len(results))]
    assert any(hand.winner is None for hand in results)


@pytest.mark.parametrize(
    ("options", "of_three", "of_teams"),
    [
        ({}, 17, 2),
        ({"blocked_scoring": "total"}, 21, 2),
        ({"blocked_scoring": "opponents"}, 25, 44),
        ({"count": "all", "capicua": 25}, 29, 86),
        ({"count": "all", "blocked_scoring": "total"}, 29, 86),
    ],
    ids=str,
)
def test_ways_to_count_a_block(options, of_three, of_teams):
    three = game_of("6-6 0-0 2-2", "1-0 3-1 4-1", "2-0 5-1 4-3", draw=False, **options)
    assert outcome(play(three, "pass pass pass")) == (0, of_three, True)
    hands = "9-9 8-8 8-7 1-0", "6-6 4-3 2-0 0-0", "1-1 2-1 3-0 2-2", "4-2 3-3 3-1 3-2"  # 32, 21, 12, 21
    teams = game_of(*hands, max_pip=9, teams=True, draw=False, **options)
    assert outcome(play(teams, "pass pass pass pass")) == (1, of_teams, True)


@pytest.mark.parametrize(
    ("mine", "theirs", "moves", "bonus"),
    [
        ("6-6 6-3 4-3", "6-4 1-0 1-1", "6-4 6-3 pass 4-3", 25),
        ("6-6 6-3 4-3", "6-4 1-0 1-1", "6-4 6-3 pass 3-4", 25),
        ("6-6 6-3 5-3", "6-4 1-0 1-1", "6-4 6-3 pass 3-5", 0),  # it fits one end
        ("6-6 6-4 4-3", "4-1 1-0 1-1", "pass 6-4 4-1 pass 1-0 pass pass", None),  # a block
        ("6-6 6-3 3-3", "6-4 4-3 3-0", "6-4 6-3 4-3 3-3", 0),  # a double, on equal ends
        ("6-6 6-3 5-3", "6-4 4-3 3-0", "6-4 6-3 4-3 3-5", 0),  # it fits both ends, but they are equal
    ],
)
def test_capicua(mine, theirs, moves, bonus):
    plain, game = (play(game_of(mine, theirs, draw=False, capicua=each), moves) for each in (0, 25))
    assert game.results[0].blocked == (bonus is None)
    assert game.results[0].points == plain.results[0].points + (bonus or 0)


def test_latin_by_name_in_python_in_files_and_on_the_command_line():
    command = click.command()(rule_options(lambda rules: Rules(**rules)))
    longer = dataclasses.replace(LATIN, target=200, lead="winner")
    assert Rules.named("latin") == Rules.named(" Latin ") == rules_from("latin") == LATIN
    assert Rules.named("latin", target=200, lead="winner") == longer
    for flags in (["--target", "200", "--rules", "latin", "--lead", "winner"], rule_flags(longer)):
        assert command.main(flags, standalone_mode=False) == longer


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Rules.named("latn"), "did you mean 'latin'"),
        (lambda: Rules.named("latin", taget=200), "did you mean 'target'"),
        (lambda: Rules.named("latin", players=3), "teams need players=4"),
        (lambda: Game("latin"), r"Rules.named\("),
        (lambda: Rules(draw_limit=0), "draw_limit must be a whole number from 1"),
        (lambda: Rules(capicua=501), "from 0 to 500"),
        (lambda: Rules(capicua=True), "capicua must be"),
        (lambda: Rules(count="own"), "choose from opponents, all"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
