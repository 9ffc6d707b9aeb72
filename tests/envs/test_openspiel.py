import pickle
import random
from collections import Counter

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.engine.tiles import TILES
from dominoes_rl.evaluate import SmallGame

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy  # noqa: E402
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts  # noqa: E402

import dominoes_rl.envs.openspiel  # noqa: E402, F401

TINY = {"max_pip": 2, "hand_size": 2}
TABLES = [
    {},
    TINY,
    {"draw": False},
    {"players": 3, "reserve": 2, "blocked_scoring": "total"},
    {"players": 4, "teams": True},
    {"max_pip": 9, "players": 4},
    {"max_pip": 4, "hand_size": 3, "draw_limit": 1, "count": "all", "capicua": 100},
]


def load(options):
    return pyspiel.load_game("dominoes_rl", options)


def states(game, rng, choose=None):
    """Yield each state of a random hand, the last included."""
    state = game.new_initial_state()
    while not state.is_terminal():
        yield state
        if state.is_chance_node():
            state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        else:
            state.apply_action(choose(state) if choose else rng.choice(state.legal_actions()))
    yield state


def everything_below(state, chance=1.0):
    yield state, chance
    outcomes = dict(state.chance_outcomes()) if state.is_chance_node() else {}
    for action in state.legal_actions():
        yield from everything_below(state.child(action), chance * outcomes.get(action, 1))


@pytest.mark.parametrize("options", TABLES, ids=str)
def test_random_sim_test(options):
    pyspiel.random_sim_test(load(options), num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("options", TABLES, ids=str)
def test_a_hand_is_the_one_that_game_plays(options):
    rules, rng = Rules(**options), random.Random(0)
    for _ in range(10):
        *_, end = states(load(options), rng)
        taken = [TILES[turn.action] for turn in end.full_history() if turn.player < 0]
        stock, each = taken + sorted(set(TILES[: rules.num_tiles]) - set(taken)), rules.tiles_each
        hands = [stock[seat * each :][:each] for seat in range(rules.players)]
        game = Game(rules, 0, {"hands": hands, "boneyard": stock[rules.players * each :]})
        for turn in end.full_history():
            if turn.player >= 0:
                assert game.seat == turn.player
                game.play(turn.action)
        assert [max(points, 0) for points in end.returns()] == list(game.scores)
        assert sum(end.returns()) == pytest.approx(0) and end.view(0).history == game.results[0].history


def test_each_deal_is_in_the_tree_once_and_all_are_equally_likely():
    dealt = [
        chance
        for state, chance in everything_below(load(TINY).new_initial_state())
        if len(state.history()) == 4
    ]
    assert dealt == pytest.approx([1 / 90] * 90)


def test_information_state_strings_and_tensors_draw_the_same_distinctions():
    seen = {
        (state.information_state_string(), tuple(state.information_state_tensor()))
        for state, _ in everything_below(load(TINY).new_initial_state())
        if state.current_player() >= 0
    }
    assert len(seen) == len({text for text, _ in seen}) == len({tensor for _, tensor in seen})


@pytest.mark.parametrize("options", TABLES, ids=str)
def test_a_resampled_state_looks_the_same_to_the_player(options):
    rng, moved = random.Random(1), 0
    for state in states(load(options), rng):
        seat = rng.randrange(state.num_players())
        if state.view(seat) and not state.is_terminal():
            other = state.resample_from_infostate(seat, rng.random)
            assert other.information_state_string(seat) == state.information_state_string(seat)
            assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
            assert (other.view(seat), other.current_player()) == (state.view(seat), state.current_player())
            moved += other.history() != state.history()
    assert moved


def test_resampling_gives_each_history_that_fits_the_same_chance():
    # Seat 0 was dealt 3-3 2-1 3-1, and seat 1 draws twice before it lays the 3-0.
    def after(actions):
        state = load({"max_pip": 3, "hand_size": 3}).new_initial_state()
        for action in actions:
            state.apply_action(action)
        return state

    state, rng = after([4, 7, 9, 0, 1, 2, 16, 3, 16, 6, 12]), random.Random(0)
    found = Counter(tuple(state.resample_from_infostate(0, rng.random).history()) for _ in range(1000))
    assert len(found) == 10 * 2  # three of the five tiles without a 3 were dealt, and one of the others drawn
    assert min(found.values()) > 25 and max(found.values()) < 80


class OurAgent(policy.Policy):
    def __init__(self, game, agent):
        super().__init__(game, [0, 1])
        self.agent = agent

    def action_probabilities(self, state, player_id=None):
        return self.agent.probabilities(state.view(state.current_player()))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (TINY, "random"),
        pytest.param({"max_pip": 3, "hand_size": 2, "reserve": 4}, "greedy", marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_openspiel_finds_the_exploitability_that_we_do(options, name):
    game = load(options)
    theirs = exploitability.exploitability(game, OurAgent(game, load_agent(name)))
    assert theirs == pytest.approx(SmallGame(Rules(**options)).exploitability(name)) and theirs > 0.01


@pytest.mark.parametrize("solver", [cfr.CFRPlusSolver, pyspiel.CFRPlusSolver], ids=["python", "c++"])
def test_cfr_nears_an_equilibrium(solver):
    game = load(TINY)
    solving = solver(game)
    for _ in range(5):
        solving.evaluate_and_update_policy()
    measure = exploitability.exploitability if solver is cfr.CFRPlusSolver else pyspiel.exploitability
    assert measure(game, solving.average_policy()) < SmallGame(Rules(**TINY)).exploitability("random") / 10


def test_is_mcts_chooses_better_than_chance():
    options, rng, numbers = {"max_pip": 3, "hand_size": 3}, random.Random(0), np.random.RandomState(0)
    game = load(options)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, numbers), 5.0, 30, random_state=numbers)
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random))  # for a fixed seed
    gains = []

    def worth(state, seat):
        if state.is_terminal():
            return state.returns()[seat]
        return np.mean([worth(state.child(action), seat) for action in state.legal_actions()])

    def choose(state):
        action, seat = bot.step(state), state.current_player()
        if len(state.legal_actions()) > 1:
            gains.append(worth(state.child(action), seat) - worth(state, seat))
        return action

    while len(gains) < 40:
        list(states(game, rng, choose))
    assert np.mean(gains) > 2 * np.std(gains) / len(gains) ** 0.5


def test_is_mcts_plays_the_standard_game_with_its_own_sampler():
    game = load({})
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), 20.0, 5)
    *_, end = states(game, random.Random(0), bot.step)
    assert sum(end.returns()) == 0 and end.view(0).to_move is None


def test_a_game_and_a_state_survive_pickling():
    game = load({"players": 3})
    *_, end = states(game, random.Random(0))
    assert pickle.loads(pickle.dumps(game)).new_initial_state().num_players() == 3
    assert str(pickle.loads(pickle.dumps(end))) == str(end)


def test_bad_rules_and_actions_are_refused():
    with pytest.raises(ValueError, match="teams need players=4"):
        load({"teams": True})
    state = load(TINY).new_initial_state()
    with pytest.raises(ValueError, match="chance outcomes"):
        state.apply_action(5)
    for action in (0, 5, 1, 2):
        state.apply_action(action)
    with pytest.raises(ValueError, match="illegal"):
        state.apply_action(0)
