from collections import Counter

import numpy as np
import pytest

from dominoes_rl.agents import load_agent
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.engine.table_errors import KINDS
from dominoes_rl.engine.tiles import TILES
from dominoes_rl.envs import decode_observation
from tests.envs.playing import RULE_SETS, aec, name_of, payoffs, play_aec


def hands_played(env, seeds):
    for seed in range(seeds):
        env.reset(seed=seed)
        play_aec(env, np.random.default_rng(seed))
        yield from env.game.results


def test_rates_of_zero_change_nothing():
    tidy, zero = aec(), aec(table_errors={"overdraw": 0})
    tidy.reset(seed=1)
    zero.reset(seed=1)
    assert play_aec(tidy, np.random.default_rng(0)) == play_aec(zero, np.random.default_rng(0))


@pytest.mark.parametrize("kind", KINDS)
def test_each_error_happens_alone_and_is_noticed_at_once_or_late(kind):
    timing = Counter()
    for hand in hands_played(aec(table_errors={kind: 0.3}, episode="hand", players=3), 40):
        calls = {call.value: call.turn for call in hand.incidents if call.kind == "call"}
        for index, error in enumerate(hand.incidents):
            if error.kind != "call":
                assert error.kind == kind
                timing["at once" if calls.get(index) == error.turn else "late"] += 1
    assert 0.3 < timing["at once"] / timing.total() < 0.7


def test_the_rate_is_a_chance_before_each_move():
    hands = list(hands_played(aec(table_errors={"exposed_tile": 0.1}, episode="hand"), 150))
    errors = sum(incident.kind != "call" for hand in hands for incident in hand.incidents)
    assert errors / sum(len(hand.history) - 1 for hand in hands) == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("rules", RULE_SETS, ids=name_of)
@pytest.mark.parametrize("rate", [0.2, 1])
def test_a_sloppy_table_stays_truthful(rules, rate):
    env, rng = aec(**rules, table_errors=rate, reward="points", illegal="raise"), np.random.default_rng(0)
    bot, exposures = load_agent("heuristic"), 0
    for seed in range(30 if rules.get("max_pip") == 2 else 2):
        env.reset(seed=seed)
        game, earned = env.game, np.zeros(env.rules.players)
        assert not game.results
        while game.winner is None:
            view, seen = game.view(game.seat), env.last()[0]
            assert env.agent_selection == f"player_{game.seat}"
            assert seen in env.observation_space(env.agent_selection)
            assert np.array_equal(seen["observation"], observation_of(view))
            parts = decode_observation(seen, env.rules)
            places = [*game.hands, game.boneyard, *parts["laid"]]
            assert sorted(tile for place in places for tile in place) == list(TILES[: env.rules.num_tiles])
            for step, shown in enumerate(parts["exposed"]):
                assert set(shown) <= set(game.hands[(game.seat + step) % env.rules.players])
                exposures += len(shown)
            env.step(bot.act(view, rng))
            earned += list(env.rewards.values())
        assert all(env.terminations.values())
        assert earned == pytest.approx(payoffs(env.rules, game.scores))
    assert exposures


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_agent_finishes_a_match(name):
    env, agent, rng = (
        aec(target=30, table_errors=0.15, illegal="raise"),
        load_agent(name),
        np.random.default_rng(0),
    )
    env.reset(seed=2)
    while env.game.winner is None:
        env.step(agent.act(env.game.view(env.game.seat), rng))
    assert all(env.terminations.values()) and any(hand.incidents for hand in env.game.results)


@pytest.mark.parametrize(
    ("rates", "message"),
    [({"overdraws": 0.1}, "did you mean 'overdraw'"), (2, "0 to 1"), (True, "0 to 1"), (np.nan, "0 to 1")],
)
def test_bad_rates_are_refused(rates, message):
    with pytest.raises(ValueError, match=message):
        aec(table_errors=rates)
