import itertools

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.agents.guesses import GUIDE, RULE_BOT, Guesses
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.agents.search.searcher import NETWORK_SEARCH, Rounds, response_to
from dominoes_rl.agents.search.tree import SearchTree, node_key, play_out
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


def endgames():
    """The rival's hand is known, and after this move the mover has nothing left to decide."""
    for seed in itertools.count():
        for game in decisions(Rules(hand_size=12), seed):
            if (
                len(game.hands[game.seat]) == 2 < len(game.hands[1 - game.seat])
                and not game.view(0).boneyard_size
            ):
                yield game


def outcomes_in(game, agent, adapts):
    """Of the first legal move, in the last of many play-outs, with `medium` as the guide."""
    view, out = game.view(game.seat), np.empty((200, 1))
    guesses = Guesses(view, load_agent("medium"), np.random.default_rng(0), ((agent, 1, 0.1, adapts, 1),))
    deals, tree = guesses.sample(len(out), 1)[0], SearchTree.for_samples(len(out), 10.0, 10.0)
    play_out(deals, guesses.agents, guesses.models, tree, np.array(view.legal_actions[:1]), out)
    return out[100:, 0]


@kernel
def gain_of(tables, before, seat, typical):
    return match_gain(tables[0], before, seat, tables[0].match_winner, typical)


def gain_against(rival, game, action=None, typical=10.0, seed=0):
    after, rival, rng = game.copy(), load_agent(rival), np.random.default_rng(seed)
    after.play(game.legal_actions[0] if action is None else action)
    while len(after.results) == len(game.results):
        after.play(rival.act(after.view(after.seat), rng))
    return gain_of(state_of(after).tables, np.array(game.scores), game.seat, typical)


def test_the_rival_in_a_play_out_follows_its_opponent_model():
    differed = adapted = 0
    for game in itertools.islice(endgames(), 200):
        gains = {GUIDE: gain_against("medium", game), RULE_BOT: gain_against("heuristic", game)}
        for agent, gain in gains.items():
            assert outcomes_in(game, agent, adapts=False) == pytest.approx(gain)
        differed += gains[GUIDE] != gains[RULE_BOT]
        adapted += np.median(outcomes_in(game, GUIDE, adapts=True)) < gains[GUIDE] - 0.01
    assert differed > 2
    assert adapted > 2


@pytest.mark.parametrize("name", ["random", "expert@50"])
def test_a_response_values_a_move_by_how_its_rival_really_plays(name):
    rules, rival, mattered = Rules(hand_size=12), load_agent(name), 0
    searcher, typical = response_to(rival, load_agent("heuristic"), rules), typical_points(rules)
    for game in itertools.islice(endgames(), 40):
        said = searcher.decide(game.view(game.seat), np.random.default_rng(0))
        gains = [typical * gain_against(rival, game, said.action, typical, seed) for seed in range(100)]
        assert said.values[said.action] == pytest.approx(np.mean(gains), abs=0.35 * np.std(gains) + 0.01)
        mattered += np.std(gains) > 0.5
    assert mattered > 2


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
