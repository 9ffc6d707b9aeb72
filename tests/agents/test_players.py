import itertools
import math
import subprocess
import sys

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.envs import BatchEnv
from dominoes_rl.evaluate import evaluate
from tests.agents.playing import OTHER_SETS, TABLES, deal_for, decisions, positions


def quick(name):
    agent = load_agent(name)
    if hasattr(agent, "samples"):
        agent.samples = 40
    return agent


@pytest.mark.parametrize("name", BUILT_IN)
def test_finishes_a_match_at_every_table(name):
    for rules in TABLES + (OTHER_SETS if name not in ("expert", "master") else []):
        *_, game = positions(rules, 1, quick(name))
        assert max(game.scores) >= rules.target


@pytest.mark.parametrize("name", ["easy", "medium", "hard", "heuristic", "expert"])
@pytest.mark.parametrize("rules", [TABLES[0], TABLES[2], TABLES[6]], ids=str)
def test_a_batch_gets_the_moves_of_the_view_alone(name, rules):
    """The batch's tables hold every tile and a view doesn't, so this shows that no hidden tile is read."""
    agent, rng, batch = load_agent(name), np.random.default_rng(0), BatchEnv(12, rules, skip_forced=True)
    batch.reset(0)
    for _ in range(25):
        actions = batch.ask(agent, rng)
        assert actions.tolist() == [agent.act(batch.view(game), rng) for game in range(12)]
        batch.step(actions)


def test_greedy_lays_the_heaviest_tile_and_breaks_ties_at_random():
    deal = deal_for([(6, 6), (0, 0), (1, 0), (1, 1)], [(6, 3), (5, 4), (6, 1), (2, 2)], first=[(6, 4)])
    game, greedy, rng = Game(Rules(hand_size=4), deal=deal), load_agent("greedy"), np.random.default_rng(0)
    assert greedy.act(game.view(1), rng) == game.rules.action(6, 3)
    tied = next(
        view
        for seed in itertools.count()
        for view in (game.view(game.seat) for game in decisions(Rules(), seed))
        if max(greedy.probabilities(view).values()) < 1
    )
    weights = {action: sum(tied.rules.placement(action)) for action in tied.legal_actions}
    heaviest = {action for action, weight in weights.items() if weight == max(weights.values())}
    assert {greedy.act(tied, rng) for _ in range(60)} == heaviest


@pytest.mark.parametrize(
    ("stronger", "weaker", "share"), [("heuristic", "greedy", 0.9), ("expert", "heuristic", 0.6)]
)
def test_the_ladder(stronger, weaker, share):
    assert evaluate([stronger, weaker], matches=2000, seed=11).agents[0].match_win_rate_ci[0] > share


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_expert_beats_a_table_of_heuristics(rules):
    fair = 0.5 if rules.teams else 1 / rules.players
    assert (
        evaluate(["expert", "heuristic"], rules, matches=3000, seed=12).agents[0].match_win_rate_ci[0] > fair
    )


@pytest.mark.slow
def test_search_gains_on_its_own_rollout_policy():
    search = load_agent("search")
    search.samples = 300
    assert evaluate([search, "heuristic"], hands=1200, seed=13, workers=1).agents[0].points_per_hand_ci[0] > 0


def best_margin(game, seat):
    """Plain minimax to the end of the hand: 1 if the seat wins the match, and 0 if it loses it."""
    if game.results:
        return 0.5 if game.winner is None else float(game.winner == seat)
    values = []
    for action in game.legal_actions:
        (after := game.copy()).play(action)
        values.append(best_margin(after, seat))
    return max(values) if game.seat == seat else min(values)


def test_search_plays_a_known_endgame_exactly():
    rules, mattered = Rules(max_pip=3, hand_size=5, target=1), 0
    for seed in range(40):
        game = Game(rules, seed=seed)
        if len(game.legal_actions) > 1:
            truth = {}
            for action in game.legal_actions:
                (after := game.copy()).play(action)
                truth[action] = best_margin(after, game.seat)
            mattered += len(set(truth.values())) > 1
            chosen = load_agent("search").act(game.view(game.seat), np.random.default_rng(0))
            assert truth[chosen] == max(truth.values())
    assert mattered > 5


@pytest.mark.parametrize("name", ["search", "expert", "master"])
def test_explanations(name):
    agent = quick(name)
    for game in itertools.islice(positions(Rules(players=3), 3), 0, 24, 3):
        view = game.view(game.seat)
        explanation = agent.explain(view)
        assert explanation == agent.explain(view)
        assert sum(explanation.probabilities.values()) == pytest.approx(1)
        if view.rules.placement(explanation.action):
            assert tuple(explanation.values) == view.legal_actions
            assert explanation.values[explanation.action] == max(explanation.values.values())
        for tile, possible in Beliefs(view).probabilities().items():
            assert math.isclose(sum(explanation.beliefs[tile]), 1)
            assert all(
                p > 0 or said == 0 for p, said in zip(possible, explanation.beliefs[tile], strict=True)
            )


def test_reading_choices_predicts_a_hand_better_than_the_rules_alone():
    expert, plain, read = load_agent("expert"), [], []
    for game in itertools.chain(
        *(itertools.islice(decisions(Rules(), seed, expert), 3, 40, 4) for seed in range(8))
    ):
        view, rival = game.view(game.seat), 1 - game.seat
        for errors, beliefs in ((plain, Beliefs(view).probabilities()), (read, expert.explain(view).beliefs)):
            errors += [
                (chances[rival] - (tile in game.hands[rival])) ** 2 for tile, chances in beliefs.items()
            ]
    assert np.mean(read) < np.mean(plain)


def test_temperature_samples_as_stated_and_weakens():
    warm, rng = load_agent("expert@10"), np.random.default_rng(0)
    view = next(game.view(game.seat) for game in decisions(Rules(), 0) if len(game.legal_actions) > 2)
    played = [warm.act(view, rng) for _ in range(2000)]
    for action, chance in warm.probabilities(view).items():
        assert played.count(action) / 2000 == pytest.approx(chance, abs=0.04)
    assert evaluate([warm, "expert"], hands=4000, seed=1).agents[0].points_per_hand_ci[1] < 0


@pytest.mark.parametrize("name", ["expert", "master"])
def test_uncovered_rules_name_the_command_that_trains_them(name):
    game = Game(Rules(max_pip=9, players=3), seed=0)
    with pytest.raises(ValueError, match="dominoes-rl train --players 3 --max-pip 9"):
        load_agent(name).act(game.view(game.seat), np.random.default_rng(0))


def test_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 5_000_000


def test_playing_never_imports_torch():
    script = (
        "import sys, dominoes_rl, pettingzoo, gymnasium; from dominoes_rl.evaluate import evaluate;"
        "pettingzoo.make('aec', 'dominoes/draw-v0').reset(); gymnasium.make('dominoes/Draw-v0').reset();"
        "evaluate(['expert', 'master'], hands=2, workers=1); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
