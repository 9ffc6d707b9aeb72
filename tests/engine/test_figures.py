"""Known frequencies under random play, from an independent implementation (200,000 hands a row)."""

import numpy as np
import pytest
from scipy.stats import chisquare

from dominoes_rl import Rules
from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.chance import below
from dominoes_rl.engine.play import MAX_CHOICES, forced_action, legal_actions, play, start_match
from dominoes_rl.engine.rules import preset
from dominoes_rl.engine.table import NOBODY, NOTHING, new_tables, same_side
from dominoes_rl.engine.tiles import DOUBLES

HANDS = 200_000


@kernel
def _play_at_random(tables, rows, stocks):
    table, actions = tables[0], scratch_words(MAX_CHOICES)
    for hand in range(len(rows)):
        start_match(table, hand)
        stocks[table.stock[0], 0] += 1
        stocks[table.stock[table.tiles - 1], 1] += 1
        while not table.over:
            choices = legal_actions(table, actions)
            rows[hand, 5] += forced_action(table) != (actions[0] if choices == 1 else NOTHING)
            play(table, actions[below(table, choices)])
        rows[hand, 0] = table.blocked
        rows[hand, 1] = table.hand_winner == NOBODY
        rows[hand, 2] = table.hand_winner != NOBODY and same_side(table, table.hand_winner, table.opener)
        rows[hand, 3] = table.points
        rows[hand, 4] = not DOUBLES >> table.opening & 1


def random_hands(rules):
    rows, stocks = np.zeros((HANDS, 6)), np.zeros((rules.num_tiles, 2))
    _play_at_random(new_tables(rules), rows, stocks)
    assert not rows[:, 5].any(), "forced_action disagrees with legal_actions"
    return rows, stocks


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "blocked", "nobody", "opener", "points"),
    [
        ({}, 17.5, 0.52, 54.8, 16.6),
        ({"players": 3}, 8.7, 0.32, 42.6, 30.6),
        ({"players": 4}, 10.1, 0.62, 34.1, 39.9),
        ({"players": 4, "blocked_scoring": "total"}, 10.1, 0.62, 34.3, 40.7),
        ({"reserve": 2}, 20.1, 0.44, 54.9, 16.2),
        ({"draw": False}, 65.6, 2.82, 57.6, 7.0),
        ({"draw": False, "players": 3}, 41.0, 2.71, 44.6, 14.3),
        ({"draw": False, "players": 4}, 25.8, 2.02, 36.6, 22.7),
        ({"players": 4, "teams": True}, 25.2, 1.85, 57.9, 14.4),
        ({"draw_limit": 1}, 12.1, 0.64, 55.4, 11.5),
        (preset("latin"), 24.9, 1.83, 58.0, 18.6),
        ({"players": 4, "teams": True, "count": "all", "capicua": 25}, 24.9, 1.83, 58.0, 31.9),
    ],
    ids=str,
)
def test_random_play(options, blocked, nobody, opener, points):
    rows = random_hands(Rules(**options))[0][:, :4] * [100, 100, 100, 1]
    rounding = np.array([0.05, 0.005, 0.05, 0.05])
    noise = 3 * rows.std(0) * np.sqrt(2 / HANDS)  # both sides are samples
    assert (abs(rows.mean(0) - [blocked, nobody, opener, points]) < rounding + noise).all(), rows.mean(0)


@pytest.mark.parametrize(("players", "one_in"), [(2, 345), (3, 690)])
def test_deals_are_fair(players, one_in):
    rows, stocks = random_hands(Rules(players=players))
    assert rows[:, 4].sum() == pytest.approx(HANDS / one_in, abs=3 * (HANDS / one_in) ** 0.5)
    assert (chisquare(stocks).pvalue > 0.001).all()
