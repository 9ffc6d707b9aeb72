"""Every deal, draw and move of one two-player hand, written down in sequence form.

move       one of the actions of a view that has a real choice
state      an information state: a view, with the mover's earlier views and moves
sequence   a state and one of its moves; 0 and 1 stand for a seat that hasn't yet had a choice
payoffs    for a sequence of each seat: seat 0's net points times their chance, over the hands that end so
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.agent import CompiledAgent, is_compiled
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.protocol import Agent, choices
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.play import deal, forced_action, play
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.engine.table import NOTHING, copy_tables, fitting, new_tables
from dominoes_rl.engine.view import History, view_of

MAX_DEALS, MAX_POSITIONS = 500_000, 10_000_000

SAMPLES = 16  # answers asked of an agent that doesn't tell its probabilities


class InformationState(Struct):
    """A view, with the mover's earlier views and moves. Its moves are consecutive, as are its sequences."""

    first_move: int = field("i8")  # where its view's moves start in a strategy
    choices: int = field("i8")  # how many legal moves it has
    first_sequence: int = field("i8")  # the sequence that ends with the first of them
    parent: int = field("i8")  # the mover's sequence that led here


class _Path(NamedTuple):
    """How play came to a position."""

    history: History
    sequences: tuple[int, int]  # each seat's latest
    chance: float
    misfits: tuple[int, ...] = ()  # drawn on this turn


class Tree:
    def __init__(self, rules: Rules) -> None:
        if rules.players != 2:
            raise InputError(f"only two-player games can be solved exactly, not {rules}")
        self.rules, self.moves, self.sequences, self.positions = rules, 0, 2, 0
        self.views: list[View] = []
        self.payoffs: dict[tuple[int, int], float] = defaultdict(float)
        self._views: dict[tuple[int, History], tuple[int, tuple[int, ...]]] = {}
        self._states: dict[tuple[int, int], tuple[int, int, int, int]] = {}
        self._deal_every_way()
        self.states = np.array(list(self._states.values()), InformationState.dtype)  # parents first

    def _deal_every_way(self) -> None:
        tiles, each = range(self.rules.num_tiles), self.rules.tiles_each
        deals = math.comb(len(tiles), each) * math.comb(len(tiles) - each, each)
        if deals > MAX_DEALS:
            raise self._too_large()
        stocks = [
            bytes([*first, *second, *(tile for tile in tiles if tile not in first + second)])
            for first in itertools.combinations(tiles, each)
            for second in itertools.combinations([tile for tile in tiles if tile not in first], each)
        ]
        # In a mixed order, the first few deals show whether the rest will fit.
        for done, index in enumerate(np.random.default_rng(0).permutation(deals)):
            self._allowance = MAX_POSITIONS * min(done / deals + 0.02, 1)
            tables = new_tables(self.rules)
            tables[0]["stock"][: len(tiles)] = list(stocks[index])
            self._walk(tables, _Path((_deal(tables),), (0, 1), 1 / deals))

    def _walk(self, tables: np.ndarray, path: _Path) -> None:
        self.positions += 1
        if self.positions > self._allowance:
            raise self._too_large()
        over, points, seat, hand, forced = _look(tables)
        if over:
            self.payoffs[path.sequences] += path.chance * points
        elif forced == NOTHING:
            self._choose(tables, path, seat, hand)
        elif forced == self.rules.draw_action:
            self._draw(tables, path._replace(history=(*path.history, (seat, forced))))
        else:
            _play(tables, forced)
            self._walk(tables, _Path((*path.history, (seat, forced)), path.sequences, path.chance))

    def _choose(self, tables: np.ndarray, path: _Path, seat: int, hand: int) -> None:
        if (hand, path.history) not in self._views:
            self.views.append(view_of(self.rules, tables, 0, seat, path.history))
            self._views[hand, path.history] = self.moves, self.views[-1].legal_actions
            self.moves += len(self.views[-1].legal_actions)
        first_move, actions = self._views[hand, path.history]
        parent = path.sequences[seat]
        if (first_move, parent) not in self._states:
            self._states[first_move, parent] = first_move, len(actions), self.sequences, parent
            self.sequences += len(actions)
        _, _, first_sequence, _ = self._states[first_move, parent]
        for sequence, action in enumerate(actions, first_sequence):
            after = copy_tables(tables)
            _play(after, action)
            sequences = (path.sequences[0], sequence) if seat else (sequence, path.sequences[1])
            self._walk(after, _Path((*path.history, (seat, action)), sequences, path.chance))

    def _draw(self, tables: np.ndarray, path: _Path) -> None:
        """No view shows the order in which misfits were drawn, so the ascending one stands for them all."""
        size = int(tables[0]["boneyard"])
        for place in range(size):
            after = copy_tables(tables)
            tile, fits = _draw(after, place, self.rules.draw_action)
            if fits:
                self._walk(after, path._replace(chance=path.chance / size))
            elif tile > max(path.misfits, default=-1):
                misfits = (*path.misfits, tile)
                self._walk(after, path._replace(chance=path.chance * len(misfits) / size, misfits=misfits))

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.rules} is too large to solve: the limits are {MAX_DEALS:,} deals and {MAX_POSITIONS:,} "
            "positions; try Rules(max_pip=3, hand_size=3)"
        )


@kernel
def _deal(tables: np.ndarray) -> tuple[int, int]:
    table = tables[0]
    deal(table)
    return table.opener, table.numbers * table.left + table.right


@kernel
def _look(tables: np.ndarray) -> tuple[bool, int, int, int, int]:
    table = tables[0]
    net = table.points if table.hand_winner == 0 else -table.points
    return table.over, net, table.seat, table.hands[table.seat], forced_action(table)


@kernel
def _play(tables: np.ndarray, action: int) -> None:
    play(tables[0], action)


@kernel
def _draw(tables: np.ndarray, place: int, action: int) -> tuple[int, bool]:
    """Draw the tile at this place in the boneyard. Returns it, and whether it fits."""
    table = tables[0]
    top = table.tiles - table.boneyard
    table.stock[top], table.stock[top + place] = table.stock[top + place], table.stock[top]
    play(table, action)
    tile = table.stock[top]
    return tile, (fitting(table) >> tile) & 1 == 1


# Exact answers for small sets: what an agent scores, the best response to it, and an equilibrium.
#
# A strategy is an array with the chance of each move.


class SmallGame:
    """Exact answers for one hand of a two-player game that is small enough to walk whole.

    Figures are net points a hand, over every deal and both seats. They are exact for an agent that is
    deterministic or has `probabilities(view) -> {action: chance}`. Any other is asked 16 times a view.
    The methods take an agent object, or anything that `load_agent` takes.

    Args:
        rules: A two-player game with a small set, such as `Rules(max_pip=3, hand_size=3)`.

    Raises:
        ValueError: If the game has more players, or is too large.

    >>> game = SmallGame(Rules(max_pip=2, hand_size=2))
    >>> game.exploitability("random") > 0
    True
    >>> game.exploitability(game.equilibrium()) < 0.01
    True
    """

    def __init__(self, rules: Rules) -> None:
        from scipy.sparse import csr_array

        self.rules = checked_rules(rules)
        self._tree = tree = Tree(self.rules)
        pairs = np.array(list(tree.payoffs))
        payoffs = csr_array((list(tree.payoffs.values()), pairs.T), shape=(tree.sequences,) * 2)
        self._payoffs = (payoffs - payoffs.T).tocsr()  # to the owner of the row, in either seat
        self._choices = np.array([len(view.legal_actions) for view in tree.views], int)
        self._view_of_move = np.repeat(np.arange(len(tree.views)), self._choices)

    def points_per_hand(self, agent: AgentSpec, opponent: AgentSpec) -> float:
        """The net points a hand that `agent` can expect against `opponent`."""
        mine, theirs = (self._reach(self._strategy(each))[0] for each in (agent, opponent))
        return float(mine @ (self._payoffs @ theirs)) / 2

    def exploitability(self, agent: AgentSpec) -> float:
        """The net points a hand that a best response wins from `agent`: 0 for an equilibrium, never less."""
        return self._respond(agent)[0]

    def best_response(self, agent: AgentSpec) -> Agent:
        """The agent that wins most from `agent`, knowing how it plays but not its tiles."""
        return self._agent(self._respond(agent)[1])

    def equilibrium(self, iterations: int = 300) -> Agent:
        """An agent that nears an equilibrium as `iterations` grows: the average strategy of CFR+."""
        regrets, average = np.zeros((2, self._tree.moves))
        seats = np.array([view.seat for view in self._tree.views], int)[self._view_of_move]
        for iteration in range(1, whole_number("iterations", iterations, 1, 10**6) + 1):
            for seat in (0, 1):
                strategy, gains = self._normalised(regrets), np.zeros_like(regrets)
                reach, usage = self._reach(strategy)
                _back_up(self._tree.states, strategy, self._payoffs @ reach, gains)
                regrets = np.maximum(regrets + gains * (seats == seat), 0)
                average += iteration * usage * (seats != seat)
        return self._agent(self._normalised(average))

    def _respond(self, agent: AgentSpec) -> tuple[float, np.ndarray]:
        values = self._payoffs @ self._reach(self._strategy(agent))[0]
        response = np.zeros(self._tree.moves)
        _back_up_best(self._tree.states, values, response)
        return float(values[0] + values[1]) / 2, self._normalised(response)

    def _reach(self, strategy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance that a seat's own choices follow each sequence, and its sum for each move."""
        reach, usage = np.ones(self._tree.sequences), np.zeros(self._tree.moves)
        _spread(self._tree.states, strategy, reach, usage)
        return reach, usage

    def _normalised(self, odds: np.ndarray) -> np.ndarray:
        totals = np.bincount(self._view_of_move, odds)[self._view_of_move]
        return np.divide(odds, totals, out=1 / self._choices[self._view_of_move], where=totals > 0)

    def _strategy(self, spec: AgentSpec) -> np.ndarray:
        seats, rng = Seats(spec), np.random.default_rng(0)
        seats.one_at_a_time()
        return np.array([chance for view in self._tree.views for chance in _chances(seats, view, rng)], float)

    def _agent(self, strategy: np.ndarray) -> Agent:
        chances = iter(strategy.tolist())
        by_view = {
            (view.hand, view.history): tuple(itertools.islice(chances, len(view.legal_actions)))
            for view in self._tree.views
        }
        return LookupAgent(self.rules, by_view)


class LookupAgent:
    """Looks up the chance of each move by its hand and the history."""

    def __init__(self, rules: Rules, by_view: dict[tuple, tuple[float, ...]]) -> None:
        self._rules, self._by_view = rules, by_view

    def probabilities(self, view: View) -> dict[int, float]:
        chances = (1.0,) if len(choices(view)) == 1 else self._by_view.get((view.hand, view.history))
        if chances is None or view.rules != self._rules:
            raise InputError(
                f"this agent knows only {self._rules}, with a forced opening and no table errors"
            )
        return dict(zip(view.legal_actions, chances, strict=True))

    def act(self, view: View, rng: np.random.Generator) -> int:
        return int(rng.choice(view.legal_actions, p=list(self.probabilities(view).values())))


def _chances(seats: Seats, view: View, rng: np.random.Generator) -> list[float]:
    seats.start(0, [view.seat])  # each view stands alone
    agent = seats.holder(view)
    inherited = isinstance(agent, CompiledAgent) and not is_compiled(agent)  # and so not about its own `act`
    if hasattr(agent, "probabilities") and not inherited:
        told = agent.probabilities(view)
        chances = [told.get(action, 0) for action in view.legal_actions] if isinstance(told, Mapping) else [0]
        if not (min(chances) >= 0 and abs(sum(chances) - 1) < 1e-4):
            raise InputError(
                f"probabilities must share 1 among the legal actions {view.legal_actions}, not {brief(told)}"
            )
        return chances
    counts = Counter(seats.ask(view, rng) for _ in range(SAMPLES))
    return [counts[action] / SAMPLES for action in view.legal_actions]


@kernel
def _spread(states: np.ndarray, strategy: np.ndarray, reach: np.ndarray, usage: np.ndarray) -> None:
    for index in range(len(states)):
        state: InformationState = states[index]
        for i in range(state.choices):
            reach[state.first_sequence + i] = reach[state.parent] * strategy[state.first_move + i]
            usage[state.first_move + i] += reach[state.first_sequence + i]


@kernel
def _back_up(states: np.ndarray, strategy: np.ndarray, values: np.ndarray, gains: np.ndarray) -> None:
    """Add each state's value to its parent's, and note what each move would gain over the strategy."""
    for index in range(len(states) - 1, -1, -1):
        state: InformationState = states[index]
        value = 0.0
        for i in range(state.choices):
            value += strategy[state.first_move + i] * values[state.first_sequence + i]
        for i in range(state.choices):
            gains[state.first_move + i] += values[state.first_sequence + i] - value
        values[state.parent] += value


@kernel
def _back_up_best(states: np.ndarray, values: np.ndarray, response: np.ndarray) -> None:
    """The same under the best moves. States with one view agree on them: the view holds all the evidence."""
    for index in range(len(states) - 1, -1, -1):
        state: InformationState = states[index]
        best = 0
        for i in range(state.choices):
            if values[state.first_sequence + i] > values[state.first_sequence + best]:
                best = i
        response[state.first_move + best] = 1
        values[state.parent] += values[state.first_sequence + best]
