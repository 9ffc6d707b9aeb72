"""`act` keeps a table and a state from one call to the next, and nothing may carry over in them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import Positions, load_agent


def views_under(rules, seed):
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while game.winner is None:
        yield game.view(game.seat)
        game.play(rng.choice(game.legal_actions))


@pytest.mark.parametrize("source", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_act_uses_the_same_random_numbers_as_act_batch(source):
    agent, (one, other) = load_agent("random"), (np.random.Generator(source(3)) for _ in range(2))
    for view in views_under(Rules(), 0):
        if len(view.legal_actions) > 1:
            assert agent.act(view, one) == agent.act_batch(Positions.of([view]), other)[0]
    assert one.random() == other.random()


def test_threads_that_share_an_agent_under_changing_rules_get_a_fresh_agents_moves():
    rule_sets = Rules(), Rules(players=3, target=50), Rules(players=4, teams=True, draw=False)
    views = [view for seed, rules in enumerate(rule_sets) for view in views_under(rules, seed)]
    views = [views[i] for i in np.random.default_rng(0).permutation(len(views))]
    shared = load_agent("expert@5")
    with ThreadPoolExecutor(4) as threads:
        moves = list(threads.map(lambda view: shared.act(view, np.random.default_rng(1)), views))
    assert moves == [load_agent("expert@5").act(view, np.random.default_rng(1)) for view in views]
