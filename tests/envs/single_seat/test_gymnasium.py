import copy
import pickle
from collections import Counter

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from dominoes_rl import Game, IllegalActionError, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.engine.rebuild import observation_of
from tests.envs.playing import RULE_SETS, name_of, payoffs, pick, play_single, single

TINY = {"max_pip": 2, "hand_size": 2}  # many of its episodes give the learner no choice


class Lowest:
    """A user's own agent, which notes the seats that it is asked about."""

    def __init__(self):
        self.seats = set()

    def act(self, view, rng):
        self.seats.add(view.seat)
        return view.legal_actions[0]


class Fickle:
    def act(self, view, rng):
        return rng.choice(view.legal_actions)


@pytest.mark.parametrize("rules", RULE_SETS[:3], ids=name_of)
@pytest.mark.filterwarnings("error", "ignore:.*illegal", "ignore:The episode is over")
def test_gymnasium_accepts_it(rules):
    check_env(single(**rules))


@pytest.mark.parametrize("rules", RULE_SETS, ids=name_of)
@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_return_is_the_seats_payoff_in_the_same_game(rules, episode, reward):
    """The same seed and the same players, on a bare `Game`, skip nothing and give the truth."""
    bot, table, rng = load_agent("heuristic"), Rules(**rules), np.random.default_rng(0)
    for seat in range(table.players):
        env = single(**rules, opponent=bot, seat=seat, episode=episode, reward=reward, illegal="raise")
        for seed in range(40 if table.max_pip == 2 else 2):
            _, info = env.reset(seed=seed)
            earned, done = 0.0, False
            while not done:
                observation, pay, done, truncated, info = env.step(info["action_mask"].argmax())
                assert np.array_equal(observation, observation_of(env.view())) and not truncated
                earned += pay
            game = Game(table, seed)
            while game.winner is None and not (episode == "hand" and game.results):
                game.play(game.legal_actions[0] if game.seat == seat else bot.act(game.view(game.seat), rng))
            winner = game.results[-1].winner
            won = [winner is not None and side == table.side(winner) for side in range(table.players)]
            assert earned == pytest.approx(payoffs(table, game.scores if reward == "points" else won)[seat])
            assert env.view().hand == game.results[-1].hands[seat] and not info["action_mask"].any()


@pytest.mark.parametrize("opponent", ["random", Fickle()], ids=["compiled", "python"])
def test_skipping_forced_moves_changes_no_episode(opponent):
    skipping, plain = (
        single(**TINY, opponent=opponent, reward="points", target=4, skip_forced=skip)
        for skip in (True, False)
    )
    foregone = 0
    for seed in range(100):
        returns, choices = [], []
        for env in skipping, plain:
            observation, _ = env.reset(seed=seed)
            total, done, counts = 0, False, []
            while not done:
                assert np.array_equal(observation, observation_of(env.view()))
                counts.append(env.action_masks().sum())
                observation, reward, done, _, _ = env.step(env.action_masks().argmax())
                total += reward
            returns.append(total)
            choices.append(counts)
        assert returns[0] == returns[1]
        assert choices[0] == ([count for count in choices[1] if count > 1] or [1])
        foregone += choices[0] == [1]
    assert foregone > 10


@pytest.mark.filterwarnings("ignore:.*illegal")
def test_a_forfeit_costs_the_constant_even_where_the_outcome_was_foregone():
    env = single(**TINY, episode="hand", reward="points")
    for seed in range(30):
        env.reset(seed=seed)
        assert env.step(-1)[1:3] == (-(100 + 12), True)
        assert env.view().scores == (0, 0)


@pytest.mark.parametrize("opponent", ["random", {"greedy": 1, Fickle(): 1}], ids=["bot", "pool"])
def test_the_seed_fixes_seating_and_opponents_for_later_episodes_too(opponent):
    def episodes(env, seed):
        seats, seen = [env.reset(seed=seed)[1]["seat"]], []
        for _ in range(12):
            seen += play_single(env, np.random.default_rng(0))
            seats.append(env.reset()[1]["seat"])
        return seats, seen

    env = single(players=3, opponent=opponent, episode="hand")
    first = episodes(env, 5)
    assert set(first[0]) == {0, 1, 2}
    assert episodes(env, 6) != first == episodes(env, 5)


def test_a_list_fills_the_seats_in_order_after_the_learner():
    left, right = Lowest(), Lowest()
    env = single(players=4, seat=2, opponent=[left, "greedy", right])
    env.reset(seed=0)
    play_single(env, np.random.default_rng(0))
    assert (left.seats, right.seats) == ({3}, {1})


def test_a_pool_is_drawn_from_by_weight_once_an_episode():
    pool = {Lowest(): 3, Lowest(): 1, Lowest(): 0}
    env, met = single(opponent=pool, episode="hand"), Counter()
    for seed in range(400):
        env.reset(seed=seed)
        play_single(env, np.random.default_rng(0))
        met[tuple(weight for agent, weight in pool.items() if agent.seats)] += 1
        for agent in pool:
            agent.seats.clear()
    assert set(met) <= {(3,), (1,), ()}
    assert met[3,] / (met[3,] + met[1,]) == pytest.approx(0.75, abs=0.07)


def test_a_network_among_other_agents_plays_as_it_does_alone():
    expert = load_agent("expert")
    through_views = type("ThroughViews", (), {"act": staticmethod(expert.act)})()
    envs = (
        single(opponent={load_agent("expert@1"): 0, "greedy": 0, expert: 1}),
        single(opponent=through_views),
    )
    for env in envs:
        env.reset(seed=0)
    assert play_single(envs[0], np.random.default_rng(0)) == play_single(envs[1], np.random.default_rng(0))


def test_opponents_can_change_in_mid_episode():
    env, newcomer = single(opponent={"greedy": 1, "random": 9}), Lowest()
    seat = env.reset(seed=0)[1]["seat"]
    env.set_opponent(newcomer)
    play_single(env, np.random.default_rng(0))
    assert newcomer.seats == {1 - seat}


def test_an_opponents_illegal_action_is_never_charged_to_the_learner():
    class Cheat:
        def act(self, view, rng):
            return 999

    env = single(opponent=Cheat())
    with pytest.raises(IllegalActionError, match="Cheat broke the rules: action 999"):
        env.reset(seed=0)
        play_single(env, np.random.default_rng(0))
    with pytest.raises(ValueError, match=r"call reset\(\)"):
        env.step(0)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_every_option(clone):
    env = single(players=3, opponent={"random": 1, "greedy": 2}, seat=1, reward="points", skip_forced=False)
    env.reset(seed=3)
    env.step(env.action_masks().argmax())
    twin = clone(env)
    for seed in None, 8:
        assert play_single(twin, np.random.default_rng(0)) == play_single(env, np.random.default_rng(0))
        assert twin.reset(seed=seed)[1]["seat"] == env.reset(seed=seed)[1]["seat"] == 1


def test_a_fixed_deal_is_played():
    game = Game(seed=4)
    while not game.results:
        game.play(game.legal_actions[0])
    env = single(seat=Game(seed=4).seat, skip_forced=False)
    env.reset(seed=0, options={"deal": game.results[0].deal})
    assert env.view() == Game(seed=4).view(env.view().seat)


@pytest.mark.parametrize("action", [-1, 51, 100, 2**70, 1.5, None], ids=repr)
def test_raising_changes_nothing(action):
    env, twin = single(illegal="raise"), single()
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(IllegalActionError, match=f"action {action}"):
        env.step(action)
    assert play_single(env, np.random.default_rng(0)) == play_single(twin, np.random.default_rng(0))


def test_a_step_after_the_end_pays_nothing_more():
    env = single(episode="hand")
    env.reset(seed=0)
    assert play_single(env, np.random.default_rng(0))[-1][1] != 0
    with pytest.warns(UserWarning, match=r"call reset\(\)"):
        assert env.step(0)[1:3] == (0, True)


def test_what_was_returned_is_never_overwritten():
    env, rng = single(), np.random.default_rng(0)
    observation, info = env.reset(seed=0)
    arrays = observation, info["action_mask"], env.action_masks()
    kept = copy.deepcopy(arrays)
    env.step(pick(info["action_mask"], rng))
    assert all(map(np.array_equal, arrays, kept))
