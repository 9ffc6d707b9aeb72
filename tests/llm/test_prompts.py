import dataclasses
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules, View
from dominoes_rl.engine.rules import OPTIONS
from dominoes_rl.render import prompt
from tests.agents.playing import OTHER_SETS, TABLES, deal_for, positions
from tests.engine.helpers import any_rules

HAND = ["3-1", "1-0", "4-2", "2-0"]
MOVES = [(0, "6-6"), (1, "6-4"), (0, "6-3"), *[(1, "draw")] * 4, (1, "4-5"), (0, "5-5"), (1, "5-1")]
OTHER_VALUES = {
    "players": [3],
    "draw": [False],
    "target": [150],
    "reserve": [1, 2],
    "lead": ["winner", "rotate"],
    "blocked_scoring": ["total", "opponents"],
    "teams": [True],
    "max_pip": [9],
    "hand_size": [4],
    "draw_limit": [1, 2],
    "count": ["all"],
    "capicua": [25],
}


def section(view, title):
    return next(part for part in prompt(view).split("\n\n") if part.startswith(title)).splitlines()[1:]


def test_the_whole_history_and_what_each_move_leaves():
    view = View.from_moves(Rules(), 0, HAND, MOVES, scores=(12, 40))
    assert section(view, "Moves so far") == [
        "Seat 0 (you) played 6-6 (the automatic opening).",
        "Seat 1 played 6-4.",
        "Seat 0 (you) played 6-3.",
        "Seat 1 had no tile for the ends 3 and 4, so drew 4, played 4-5.",
        "Seat 0 (you) played 5-5.",
        "Seat 1 played 5-1.",
    ]
    assert section(view, "Position")[:2] == ["Seat 0 (you): 12 points, 4 tiles", "Seat 1: 40 points, 8 tiles"]
    assert section(view, "Your legal moves") == [
        "1-0, which leaves the ends 3 and 0",
        "1-3, which leaves the ends 3 and 3",
        "3-1, which leaves the ends 1 and 1",
    ]


def test_every_rule_is_stated():
    assert OTHER_VALUES.keys() == OPTIONS.keys()
    usual = Rules(players=4, hand_size=5)
    changed = [dataclasses.replace(usual, **{name: it}) for name, them in OTHER_VALUES.items() for it in them]
    stated = {tuple(section(Game(rules, seed=0).view(0), "Rules")) for rules in [usual, *changed]}
    assert len(stated) == 1 + len(changed)


@pytest.mark.parametrize("rules", [*TABLES[::2], OTHER_SETS[0], Rules.named("latin", target=40)], ids=str)
def test_each_listed_move_is_legal_and_leaves_the_ends_that_it_says(rules):
    for game in positions(rules, 2):
        view = game.view(game.seat)
        rows = section(view, "Your legal moves")
        assert tuple(view.parse_move(row.partition(",")[0]) for row in rows) == view.legal_actions
        (after := game.copy()).play(view.legal_actions[-1])
        if "ends" in rows[-1] and after.results == game.results:
            assert rows[-1].endswith("the ends {} and {}".format(*after.view(0).ends))


def test_it_speaks_of_a_match_only_where_one_is_surely_played():
    level, behind = (prompt(View.from_moves(Rules(), 0, HAND, MOVES, scores)) for scores in [(0, 0), (0, 9)])
    assert "want to win the match" in behind and not re.search(r"\bmatch\b", level)
    assert "If more hands follow, the first seat to reach 100 points" in level


def points_by_the_words(words, mine, others):
    """What a rule of scoring says, given the dots of the winning side and of each other."""
    sums = {
        "the dots left in every hand, its own included.": mine + sum(others),
        "added up.": sum(each - mine for each in others),
        "hands, less its own dots.": sum(others) - mine,
        "hands.": sum(others),
    }
    return next(points for ending, points in sums.items() if ending in words.partition("scores ")[2])


@settings(max_examples=60)
@given(any_rules(), st.integers(0, 999))
def test_a_hand_is_scored_as_it_says(rules, seed):
    game = Game(rules, seed=seed)
    going_out, blocked = section(game.view(0), "Rules")[-3:-1]
    while not game.results:
        view, hands = game.view(game.seat), list(game.hands)
        assert "Nobody draws" not in prompt(view) or rules.draw_action not in view.legal_actions
        game.play(view.legal_actions[0])
    if (result := game.results[0]).winner is not None:
        capicua = not result.blocked and set(view.hand[0]) == set(view.ends) and len(set(view.ends)) == 2
        hands[view.seat] = hands[view.seat] * result.blocked
        dots = Counter()
        for seat, hand in enumerate(hands):
            dots[rules.side(seat)] += sum(map(sum, hand))
        mine = dots.pop(rules.side(result.winner))
        points = points_by_the_words(blocked if result.blocked else going_out, mine, dots.values())
        bonus = re.search(r"scores (\d+) more", going_out)
        assert result.points == points + (int(bonus[1]) if bonus and capicua else 0)


def test_no_hidden_tile_changes_it():
    mine = [(6, 6), (1, 0), (2, 0)]
    games = [Game(Rules(hand_size=3), deal=deal_for(mine, [(6, 1), (3, n), (4, n)])) for n in (1, 2)]
    assert prompt(games[0].view(0)) == prompt(games[1].view(0)) != prompt(games[0].view(1))
    assert prompt(games[0].view(0)).endswith("Seat 1 to move.")


def test_a_view_from_the_line_claims_no_moves():
    view = View.from_line(Rules(hand_size=3), 0, ["6-3", "1-0"], ["6-4", "4-1"], hand_sizes=[2, 2])
    assert section(view, "Moves so far") == ["They aren't known, apart from the line that they made."]


def test_table_errors_are_told():
    game = Game(seed=7)
    high, low = game.hands[1][0]
    game.call(game.expose(1, (high, low)))
    game.overdraw(0, 1)
    assert f"everyone has seen [{high}|{low}]" in prompt(game.view(0))
    assert re.search(r"opening\)\.\nSeat 0 \(you\) had tiles changed by a table error", prompt(game.view(0)))
