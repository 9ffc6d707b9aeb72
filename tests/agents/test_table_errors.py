"""Beliefs and the built-in agents, where the usual inferences fail."""

import random

import numpy as np
import pytest
from hypothesis import given

from dominoes_rl import Game, Rules
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.agents.names import BUILT_IN
from tests.engine.helpers import SEEDS, any_rules, blunder, examples, sloppy

TABLES = [
    Rules(target=40),
    Rules(draw=False, target=15, lead="winner"),
    Rules(players=3, target=40, reserve=2),
    Rules(players=4, teams=True, target=20),
]


@examples(25)
@given(any_rules().filter(lambda rules: rules.max_pip <= 6), SEEDS)
def test_beliefs_never_rule_out_the_truth(rules, seed):
    rng = random.Random(seed)
    for game in sloppy(Game(rules, seed), rng, hands=1):
        if game.winner is not None or rng.random() < 0.8:
            continue
        view = game.view(rng.randrange(rules.players))
        beliefs = Beliefs(view)
        chances = beliefs.probabilities()
        for place, pile in enumerate([*game.hands, game.boneyard]):
            if place != view.seat:
                assert all(chances[tile][place] > 0 for tile in pile)
                assert sum(row[place] for row in chances.values()) == pytest.approx(len(pile))
        assert all(
            chances.get(tile, {s: 1})[s] == 1 for s, shown in enumerate(view.exposed) for tile in shown
        )
        assert Game.from_view(view, beliefs.sample(np.random.default_rng(seed))).view(view.seat) == view


@pytest.mark.parametrize("rules", TABLES, ids=str)
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_agent_finishes_matches(name, rules):
    agent, rng, numbers, errors = load_agent(name), random.Random(0), np.random.default_rng(0), 0
    if hasattr(agent, "samples"):
        agent.samples = 40
    for seed in range(2):
        game = Game(rules, seed)
        while game.winner is None:
            if rng.random() < 0.4:
                blunder(game, rng)
            else:
                game.play(agent.act(game.view(game.seat), numbers))
        errors += sum(len(result.incidents) for result in game.results)
    assert errors
