import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.search.endgame import solved_values

ALL_DEALT = functools.partial(Rules, max_pip=3, hand_size=5)
SCORINGS = [{}, {"count": "all"}, {"capicua": 25}, {"blocked_scoring": "opponents", "draw_limit": 1}]


def minimax(game, action, seat):
    (after := game.copy()).play(action)
    if after.results:
        return after.results[0].points * (1 if after.results[0].winner == seat else -1)
    values = [minimax(after, reply, seat) for reply in after.legal_actions]
    return max(values) if after.seat == seat else min(values)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(SCORINGS))
def test_values_are_the_points_of_plain_minimax(seed, scoring):
    game = Game(ALL_DEALT(**scoring), seed=seed)
    truth = [minimax(game, action, game.seat) for action in game.legal_actions]
    assert solved_values(game.view(game.seat)).tolist() == truth


def test_long_endgames_are_solved_and_best_play_scores_their_value():
    greedy, rng, long_ones = load_agent("greedy"), np.random.default_rng(0), 0
    for seed in range(400):
        game = Game(seed=seed)
        while not game.results and game.view(0).boneyard_size:
            game.play(greedy.act(game.view(game.seat), rng))
        if not game.results:
            seat, promised = game.seat, solved_values(game.view(game.seat)).max()
            long_ones += sum(game.view(0).hand_sizes) > 12
            while not game.results:
                game.play(game.legal_actions[solved_values(game.view(game.seat)).argmax()])
            assert game.results[0].points * (1 if game.results[0].winner == seat else -1) == promised
    assert long_ones > 5


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(draw=False), Rules(max_pip=3, players=3, hand_size=3)], ids=str
)
def test_nothing_is_solved_while_a_tile_is_hidden(rules):
    game = Game(rules, seed=0)
    assert solved_values(game.view(game.seat)) is None
