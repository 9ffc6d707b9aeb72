"""Which shipped network plays which rules."""

import itertools

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.networks.policy import WEIGHTS, nearest_network
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.evaluate import evaluate
from tests.agents.playing import TABLES

EXPERTS = sorted(WEIGHTS.glob("*.safetensors"))
SEATINGS = [{"players": 2}, {"players": 3}, {"players": 4}, {"players": 4, "teams": True}]


@pytest.mark.parametrize("path", EXPERTS, ids=lambda path: path.stem)
def test_each_network_plays_the_rules_that_it_was_trained_on(path):
    assert {nearest_network(rules) for rules in Network.load(path).rules} == {path.stem}


@pytest.mark.parametrize("rules", [each for each in TABLES if each.teams], ids=str)
def test_expert_beats_hard_in_teams(rules):
    assert evaluate(["expert", "hard"], rules, matches=200, seed=3).agents[0].match_win_rate_ci[0] > 0.5


def test_games_without_house_rules_get_a_network_that_was_trained_for_their_table():
    options = {"reserve": 14, "lead": "winner", "blocked_scoring": "total", "target": 7}
    for seating, draw in itertools.product(SEATINGS, (True, False)):
        rules = Rules(**seating, **options, draw=draw)
        assert nearest_network(rules) in ("block-2", "draw-2", "four", "teams", "three")
        load_agent(WEIGHTS / f"{nearest_network(rules)}.safetensors").network_for(rules)


def test_the_latin_network_has_learned_more_than_the_one_that_it_began_as():
    agents, rules = ["expert", WEIGHTS / "teams.safetensors"], Rules.named("latin")
    assert evaluate(agents, rules, matches=2000, seed=3).agents[0].match_win_rate_ci[0] > 0.5


@pytest.mark.parametrize("name", ["expert", "master(samples=8)"])
def test_any_hand_size(name):
    agent, rng = load_agent(name), np.random.default_rng(0)
    for seating, draw in itertools.product(SEATINGS, (True, False)):
        for size in (2, 6, 28 // seating["players"]):
            game = Game(Rules(**seating, draw=draw, hand_size=size), seed=size)
            while not game.results:
                view = game.view(game.seat)
                if len(game.history) < 4:
                    assert np.isfinite([*agent.explain(view).values.values()]).all()
                game.play(agent.act(view, rng))


@pytest.mark.parametrize(
    "rules", [Rules(draw=False, hand_size=14), Rules.named("latin", hand_size=5)], ids=str
)
def test_a_hand_size_far_from_a_networks_training_goes_to_another(rules):
    assert evaluate(["expert", "heuristic"], rules, matches=1500, seed=3).agents[0].match_win_rate_ci[0] > 0.5
