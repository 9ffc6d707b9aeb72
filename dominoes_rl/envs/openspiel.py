"""One hand as an OpenSpiel game. Importing this module registers it:

    import pyspiel
    import dominoes_rl.envs.openspiel

    game = pyspiel.load_game("dominoes_rl(max_pip=3,hand_size=3)")

A player's actions are ours. A chance outcome is the index of a tile, dealt or drawn.
"""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dominoes_rl._support.checks import InputError, need_extra
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.beliefs import DEALT, Posterior
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.engine.deals import deal_of
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.observation import observation_size
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.engine.rules import OPTIONS, rules_from
from dominoes_rl.engine.scoring import most_points
from dominoes_rl.engine.tiles import TILES, index_of
from dominoes_rl.envs.episodes import settle_hand

if TYPE_CHECKING:
    import pyspiel
else:
    pyspiel = need_extra("pyspiel", "openspiel")

__all__: list[str] = []

# The `Rules` that matter within a hand. OpenSpiel has no None, so 0 stands for it.
PARAMETERS: dict[str, Any] = {
    name: 0 if getattr(Rules, name) is None else getattr(Rules, name)
    for name, option in OPTIONS.items()
    if option.within_a_hand
}
GAME_TYPE = pyspiel.GameType(
    short_name="dominoes_rl",
    long_name="Draw and Block dominoes (dominoes-rl)",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=4,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=PARAMETERS,
)


class SpielGame(pyspiel.Game):
    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        given = PARAMETERS | (parameters or {})
        rules = rules_from(
            given | {name: None for name in given if getattr(Rules, name, 0) is None and not given[name]}
        )
        self.rules = rules
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=rules.num_tiles,
            num_players=rules.players,
            min_utility=-most_points(rules),
            max_utility=most_points(rules),
            utility_sum=0.0,
            max_game_length=_most_turns(rules),
        )
        super().__init__(GAME_TYPE, info, given)

    def __reduce__(self) -> tuple:
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.rules.num_tiles

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> "Observer":
        if parameters or (kind and not (kind.public_info and kind.private_info.name == "SINGLE_PLAYER")):
            raise InputError("dominoes_rl has two observers: a seat's observation, and its information state")
        return Observer(self.rules, perfect_recall=bool(kind and kind.perfect_recall))


class _Hand(Game):
    """A game in which OpenSpiel, rather than a shuffle, says which tile is drawn."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def draw(self, tile: int) -> None:
        state = state_of(self)
        state.set_boneyard(sorted(state.boneyard(), key=lambda other: other != tile))
        self.play(self.rules.draw_action)

    def view(self, seat: int) -> View:
        """Of the first hand, also once it is over."""
        return state_of(self).final_view(seat) if self.results else super().view(seat)


class SpielState(pyspiel.State):
    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.rules = game.rules
        self._taken: list[int] = []  # the tiles dealt, seat by seat, and then those drawn
        self._hand: _Hand | None = None  # until the deal is complete
        self.drawing = False

    def view(self, seat: int) -> View | None:
        """What an agent of ours needs to `act`. None during the deal."""
        return self._hand.view(seat) if self._hand else None

    def current_player(self) -> int:
        if self._hand is None or self.drawing:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._hand.results else self._hand.seat

    def is_terminal(self) -> bool:
        return bool(self._hand and self._hand.results)

    def returns(self) -> list[float]:
        """Net points, as the environments pay them."""
        points = np.zeros(self.rules.players)
        if self._hand and self._hand.results:
            _pay(state_of(self._hand).ended, points)
        return points.tolist()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        left = self._left()
        if self._hand:
            return [(tile, 1 / len(left)) for tile in left]
        # Each hand is dealt in ascending order, so that the tree holds a deal once and not in every order.
        has = len(self._taken) % self.rules.tiles_each
        more = self.rules.tiles_each - has
        higher = [t for t in left if not has or t > self._taken[-1]]
        return [
            (tile, math.comb(len(higher) - place - 1, more - 1) / math.comb(len(higher), more))
            for place, tile in enumerate(higher[: len(higher) - more + 1])
        ]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._hand.legal_actions) if self._hand else []

    def _apply_action(self, action: int) -> None:
        rules = self.rules
        hand = self._hand
        if hand and not self.drawing:
            if hand.results:
                raise InputError("the hand is over")
            self.drawing = hand.legal_actions == (action,) == (rules.draw_action,)
            if not self.drawing:
                hand.play(action)
            return
        if action not in dict(self.chance_outcomes()):
            raise InputError(f"{action} isn't among the chance outcomes")
        self._taken.append(action)
        if hand:
            hand.draw(action)
            self.drawing = False
        elif len(self._taken) == rules.players * rules.tiles_each:
            self._hand = _Hand(rules, 0, deal_of(self._taken + self._left(), rules))

    def resample_from_infostate(self, player: int, sampler: Any) -> "SpielState":
        """A state that the player can't tell from this one. Every shuffle that fits is equally likely."""
        if self._hand is None or self._hand.results:
            raise InputError("a state can be resampled only between the deal and the end of the hand")
        hand = self._hand.copy()
        if self.drawing and hand.seat != player:  # that it has to draw is already evidence
            hand.play(self.rules.draw_action)
        view = hand.view(player)
        posterior = Posterior(view)
        rng = np.random.default_rng(int(sampler() * 2**53))
        hands = [self.dealt_to(seat) if seat == player else [] for seat in range(self.rules.players)]
        drawn = self.drawn_by(player)
        for slot, tile in zip(posterior.slots, posterior.shuffles(1, rng)[0].tolist(), strict=True):
            if slot.since != DEALT:
                drawn[slot.since] = tile
            elif slot.owner < len(hands):
                hands[slot.owner].append(tile)
        actions = [tile for tiles in hands for tile in sorted(tiles)]
        for turn, (_, action) in enumerate(view.history[1:], 1):
            actions += [action, drawn[turn]] if turn in drawn else [action]
        state = self.get_game().new_initial_state()
        for action in [*actions, self.rules.draw_action][: len(self.history())]:
            state.apply_action(action)
        return state

    def _left(self) -> list[int]:
        return sorted(set(range(self.rules.num_tiles)) - set(self._taken))

    def dealt_to(self, seat: int) -> list[int]:
        return self._taken[seat * self.rules.tiles_each : (seat + 1) * self.rules.tiles_each]

    def drawn_by(self, seat: int) -> dict[int, int]:
        """The tile that a seat drew on each turn of the history where it drew one."""
        rules = self.rules
        history = self.turns()
        draws = [turn for turn, (_, action) in enumerate(history) if action == rules.draw_action]
        tiles = self._taken[rules.players * rules.tiles_each :]
        return {turn: tile for turn, tile in zip(draws, tiles, strict=True) if history[turn][0] == seat}

    def turns(self) -> tuple[tuple[int, int], ...]:
        if self._hand is None:
            return ()
        return self._hand.results[0].history if self._hand.results else self._hand.history

    def _action_to_string(self, player: int, action: int) -> str:
        return f"take {_name(action)}" if player == pyspiel.PlayerId.CHANCE else self.rules.describe(action)

    def __str__(self) -> str:
        return "\n".join(_story(self, seat) for seat in range(self.rules.players))


class Observer:
    """A seat's observation. With perfect recall, also the tiles that it was dealt and a row for each turn."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._recalls = perfect_recall
        shapes: dict[str, tuple[int, ...]] = {"observation": (observation_size(rules),)}
        if perfect_recall:
            turns = _most_turns(rules)
            shapes |= {"seat": (rules.players,), "dealt": (rules.num_tiles,)}
            shapes |= {"actions": (turns, rules.num_actions), "drawn": (turns, rules.num_tiles)}
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        parts = np.split(self.tensor, ends[:-1])
        self.dict = {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor.fill(0)
        if view := state.view(player):
            self.dict["observation"][:] = observation_of(view)
        if self._recalls:
            self.dict["seat"][player] = 1
            self.dict["dealt"][state.dealt_to(player)] = 1
            for turn, (_, action) in enumerate(state.turns()):
                self.dict["actions"][turn, action] = 1
            for turn, tile in state.drawn_by(player).items():
                self.dict["drawn"][turn, tile] = 1

    def string_from(self, state: SpielState, player: int) -> str:
        if self._recalls or not (view := state.view(player)):
            return _story(state, player)
        hand = " ".join(_name(index_of(*tile)) for tile in view.hand)
        return (
            f"seat {player} holds {hand}; ends {view.ends}; sizes {view.hand_sizes}; {view.to_move} to move"
        )


def _story(state: SpielState, seat: int) -> str:
    """All that a seat has seen, as in "seat 1 was dealt 1-0 2-1; 0:3-3 1:draw(3-0) 1:3-0"."""
    drawn = {turn: f"({_name(tile)})" for turn, tile in state.drawn_by(seat).items()}
    turns = [
        f"{mover}:{state.rules.describe(action)}{drawn.get(turn, '')}"
        for turn, (mover, action) in enumerate(state.turns())
    ]
    dealt = " ".join(map(_name, state.dealt_to(seat)))
    return f"seat {seat} was dealt {dealt}; {' '.join(turns + ['drawing'] * state.drawing)}"


def _name(tile: int) -> str:
    return "{}-{}".format(*TILES[tile])


def _most_turns(rules: Rules) -> int:
    """Each tile can be drawn, laid and followed by a round of passes. A draw limit adds a pass to a draw."""
    return (rules.players + 1 + (rules.draw_limit is not None)) * rules.num_tiles


@kernel
def _pay(tables: np.ndarray, points: np.ndarray) -> None:
    settle_hand(tables[0], True, True, points)


pyspiel.register_game(GAME_TYPE, SpielGame)
