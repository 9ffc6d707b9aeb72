import itertools

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.agents.search.searcher import NETWORK_SEARCH, Rounds
from dominoes_rl.agents.search.tree import node_key
from dominoes_rl.engine.game import state_of
from dominoes_rl.evaluate import quiz
from tests.agents.playing import decisions


@kernel
def key_of(tables, searcher):
    return node_key(tables[0], searcher)


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3)], ids=str)
def test_a_node_tells_nothing_that_its_mover_cant_see(rules):
    rng, keys = np.random.default_rng(0), set()
    for game in itertools.islice(decisions(rules, 1), 12):
        view = game.view(game.seat)
        redealt = [Game.from_view(view, guess) for guess in Beliefs(view).samples(5, rng)]
        for searcher in range(rules.players):
            [key] = {key_of(state_of(each).tables, searcher) for each in (game, *redealt)}
            keys.add(key)
    assert len(keys) == 24  # a position has one node as the searcher's, and one as a rival's


def play_rounds(true_values):
    game, rng, spent = Game(seed=7), np.random.default_rng(0), np.zeros(len(true_values))
    rounds = Rounds(np.zeros(len(true_values)), game.view(game.seat), NETWORK_SEARCH)
    while size := rounds.next_size():
        spent[rounds.running] += size
        rounds.add(rng.normal(np.array(true_values)[rounds.running], 0.7, (size, len(rounds.running))), size)
    return rounds, spent


def test_play_outs_go_to_close_moves_and_stop_when_one_is_clear():
    _, clear = play_rounds([0, -1.5, -2])
    rounds, close = play_rounds([0, 0, -2])
    assert 5 * clear.sum() < close.sum() <= NETWORK_SEARCH.samples + 2
    assert close[2] * 5 < close[0]
    assert rounds.values[:2] == pytest.approx([0, 0], abs=0.1)
    assert rounds.errors[2] > rounds.errors[0]


def test_searching_loses_less_than_the_guide_alone():
    assert quiz("master(samples=1000)", "expert", fraction=0.12, workers=1).difference_ci[1] < 0


def test_the_small_guide_plays_nearly_as_expert_does():
    guide, expert = load_agent("master")._guide, load_agent("expert")
    assert guide.compile(Rules()).weights.size * 4 < expert.compile(Rules()).weights.size
    assert guide.network_for(Rules(reserve=2)) is expert.network_for(Rules(reserve=2))
    assert abs(quiz(guide, expert, fraction=0.3).difference) < 0.2
