import copy
import pickle

import numpy as np
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

from dominoes_rl import Game, IllegalActionError, Rules
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.engine.tiles import TILES
from dominoes_rl.envs import decode_observation
from tests.envs.playing import RULE_SETS, aec, name_of, payoffs, pick, play_aec

every_rule_set = pytest.mark.parametrize("rules", RULE_SETS, ids=name_of)


@every_rule_set
@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
def test_pettingzoo_accepts_it(rules):
    api_test(aec(**rules, reward="points"), num_cycles=100)
    api_test(aec(**rules, episode="hand", table_errors=0.2), num_cycles=100)
    seed_test(lambda: aec(**rules, table_errors=0.1), num_cycles=20)


def test_it_renders_without_a_display(capsys):
    render_test(aec)
    assert capsys.readouterr().out.strip()


def test_rendering_needs_a_mode():
    env = aec()
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="render_mode"):
        assert env.render() is None


@every_rule_set
def test_observations_are_what_each_view_shows(rules):
    env, rng = aec(**rules), np.random.default_rng(0)
    env.reset(seed=1)
    while env.game.winner is None:
        for seat, agent in enumerate(env.agents):
            seen, view = env.observe(agent), env.game.view(seat)
            assert np.array_equal(seen["observation"], observation_of(view))
            assert tuple(np.flatnonzero(seen["action_mask"])) == view.legal_actions
        play_aec(env, rng, 1)


def test_state_shows_every_hidden_tile():
    env = aec(players=3)
    check_state_space(env)
    with pytest.warns(UserWarning, match="illegal"):
        check_state(env, 10)
    env.reset(seed=3)
    play_aec(env, np.random.default_rng(0), 7)
    state, first = env.state(), env.observe("player_0")["observation"]
    *hands, places = state[len(first) :].reshape(4, 28)
    assert np.array_equal(state[: len(first)], first)
    assert tuple(tuple(TILES[tile] for tile in np.flatnonzero(hand)) for hand in hands) == env.game.hands
    assert tuple(TILES[tile] for tile in np.argsort(places) if places[tile]) == env.game.boneyard


@every_rule_set
@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize("reward", ["win", "points"])
def test_every_way_of_counting_rewards_gives_the_payoff(rules, episode, reward):
    env, rng = aec(**rules, episode=episode, reward=reward), np.random.default_rng(0)
    for seed in range(6):
        env.reset(seed=seed)
        from_last, from_dict = (dict.fromkeys(env.possible_agents, 0.0) for _ in range(2))
        for agent in env.agent_iter():
            observation, pay, terminated, _, _ = env.last()
            from_last[agent] += pay
            env.step(None if terminated else pick(observation["action_mask"], rng))
            assert len(set(env.terminations.values())) <= 1  # every seat ends on the same move
            for name, amount in env.rewards.items():
                from_dict[name] += amount
        game, winner = env.game, env.game.results[-1].winner
        won = [winner is not None and seat == game.rules.side(winner) for seat in range(game.rules.players)]
        expected = payoffs(game.rules, game.scores if reward == "points" else won)
        assert list(from_last.values()) == pytest.approx(expected)
        assert list(from_dict.values()) == pytest.approx(expected)
        assert episode == "match" or len(game.results) == 1


def test_the_last_observation_shows_the_hand_that_ended():
    env = aec(episode="hand", render_mode="ansi")
    env.reset(seed=5)
    rng = np.random.default_rng(0)
    while not env.terminations["player_0"]:
        play_aec(env, rng, 1)
    for seat, agent in enumerate(env.agents):
        seen = env.observe(agent)
        assert tuple(decode_observation(seen, env.rules)["hand"]) == env.game.results[0].hands[seat]
        assert not seen["action_mask"].any()
    assert env.render() != str(env.game.view(int(env.agent_selection[-1])))


def test_a_fixed_deal_holds_for_one_reset():
    game = Game(seed=9)
    while not game.results:
        game.play(game.legal_actions[0])
    env = aec()
    env.reset(seed=0, options={"deal": game.results[0].deal, "unknown": 1})
    assert env.game.hands == Game(seed=9).hands
    env.reset(seed=0)
    assert env.game.hands == Game(seed=0).hands
    with pytest.raises(ValueError, match="hands"):
        env.reset(options={"deal": {}})
    assert env.game.hands == Game(seed=0).hands


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_every_option(clone):
    options = {"players": 3, "target": 30, "reward": "points", "illegal": "raise", "table_errors": 0.1}
    env = aec(**options)
    env.reset(seed=4)
    play_aec(env, np.random.default_rng(0), 9)
    twin = clone(env)
    for _ in range(2):  # the second time, after a reset
        assert play_aec(twin, np.random.default_rng(1)) == play_aec(env, np.random.default_rng(1))
        env.reset()
        twin.reset()
    twin.reset(seed=7)
    assert twin.game.rules == Rules(players=3, target=30)
    with pytest.raises(IllegalActionError):
        twin.step(-1)


def test_a_reset_among_the_closing_steps_starts_clean():
    env, fresh = aec(players=3, episode="hand"), aec(players=3, episode="hand")
    env.reset(seed=0)
    while len(env.agents) == 3:
        play_aec(env, np.random.default_rng(0), 1)
    assert env.possible_agents == ["player_0", "player_1", "player_2"]
    env.reset(seed=1)
    fresh.reset(seed=1)
    assert play_aec(env, np.random.default_rng(1)) == play_aec(fresh, np.random.default_rng(1))
    assert env.possible_agents == ["player_0", "player_1", "player_2"]


@pytest.mark.parametrize("action", [-1, 51, 2**70, 1.5, None, "draw", True, np.array([1, 2])], ids=repr)
def test_nonsense_forfeits_or_raises(action):
    strict, lenient = aec(illegal="raise"), aec()
    strict.reset(seed=0)
    lenient.reset(seed=0)
    before, offender = strict.state(), lenient.agent_selection
    with pytest.raises(IllegalActionError, match="legal actions are"):
        strict.step(action)
    assert np.array_equal(strict.state(), before)
    with pytest.warns(UserWarning, match="action_mask"):
        lenient.step(action)
    assert all(lenient.terminations.values())
    assert lenient.rewards[offender] == -1 and sum(lenient.rewards.values()) == 0


@every_rule_set
@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.filterwarnings("ignore:.*illegal")
def test_forfeiting_never_pays_better_than_playing_on(rules, reward):
    env, rng = aec(**rules, reward=reward), np.random.default_rng(0)
    for seed in range(8):
        env.reset(seed=seed)
        play_aec(env, rng, 1)
        quitter, offender = copy.deepcopy(env), env.agent_selection
        if env.terminations[offender]:
            continue
        quitter.step(-1)
        played_on = sum(pay for agent, _, pay, _ in play_aec(env, rng) if agent == offender)
        most = env.rules.num_tiles * env.rules.max_pip + env.rules.capicua
        assert quitter.rewards[offender] == (-1 if reward == "win" else -env.rules.target - most) <= played_on
        assert sum(quitter.rewards.values()) == pytest.approx(0)


def test_calls_out_of_order_name_the_fix():
    env = aec(episode="hand")
    for call in (env.last, env.state, env.agent_iter, lambda: env.step(0)):
        with pytest.raises(ValueError, match=r"call reset\(\)"):
            call()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="unknown agent"):
        env.observe("player_2")
    while not env.terminations["player_0"]:
        play_aec(env, np.random.default_rng(0), 1)
    with pytest.raises(ValueError, match=r"step\(None\)"):
        env.step(0)
    play_aec(env, None)
    with pytest.raises(ValueError, match=r"call reset\(\)"):
        env.step(None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("illegal", ["forfeit", "raise"])
@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("everyone", [True, False])
def test_an_episode_ended_from_outside_pays_nobody(illegal, flags, everyone):
    env = aec(players=3, illegal=illegal)
    env.reset(seed=1)
    env.step(env.last()[0]["action_mask"].argmax())
    history, stopped = env.game.history, env.agents[:] if everyone else [env.agent_selection]
    setattr(env, flags, {name: name in stopped for name in env.agents})
    with pytest.raises(ValueError, match=r"must step\(None\)"):
        env.step(env.last()[0]["action_mask"].argmax())
    seen = {}
    for agent in env.agent_iter(10):
        seen[agent] = env.last()[1:4]
        env.step(None)
    ended = {name: flags == "terminations" and name in stopped for name in env.possible_agents}
    assert seen == {name: (0, terminated, not terminated) for name, terminated in ended.items()}
    assert (env.agents, env.game.history) == ([], history)
    env.reset(seed=1)
    env.step(env.last()[0]["action_mask"].argmax())
    assert env.game.history == history
