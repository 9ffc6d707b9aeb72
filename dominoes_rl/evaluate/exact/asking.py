"""Finding out how an agent plays in every state of a tree that it can come to."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.compiled.positions import Positions, ids_were_read
from dominoes_rl.agents.load import AgentSpec, class_name, unwrapped
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules
from dominoes_rl.evaluate.exact.tree import GameTree, games_at, ranges

BATCH = 2048  # decisions
SAMPLES = 16  # answers asked of an agent that plays at random, and doesn't give its probabilities
TOLERANCE = 1e-4  # of a sum of probabilities


class Play(NamedTuple):
    """How an agent plays."""

    reach: np.ndarray  # a row for each seat that may open, or one row if that makes no difference
    exact: bool  # False if its probabilities were estimated from samples


def play_of(spec: AgentSpec, tree: GameTree, rules: Rules) -> Play:
    """Earlier decisions are asked first, so that those which the agent never comes to can be left out."""
    asker = _Asker(Seats(spec, rules), tree, rules)
    # Compiled agents count the seats from their own, so they play alike whichever opens.
    openers = (0,) if asker.seats.is_compiled and asker.gives == "probabilities_batch" else (0, 1)
    reach = np.zeros((len(openers), tree.sequences))
    reach[:, :2] = 1
    depths = tree.states["depth"].copy()
    for depth in range(depths.max(initial=-1) + 1):
        level = np.flatnonzero(depths == depth)
        for opener in openers:
            reached = level[reach[opener, tree.states["parent"][level]] > 0]
            for start in range(0, len(reached), BATCH):
                batch = reached[start : start + BATCH]
                states = tree.states.take(batch)
                before = np.repeat(reach[opener, states["parent"]], states["choices"])
                sequences = ranges(states["first_sequence"], states["choices"])
                reach[opener, sequences] = before * asker.probabilities(batch, opener)
    return Play(reach, exact=not asker.is_random)


def _how_it_gives_probabilities(agent: object) -> str | None:
    """The name of the method, if it has one. Those that a subclass inherits aren't about its own `act`."""
    for names in (getattr(agent, "__dict__", {}), *map(vars, type(agent).__mro__)):
        for method in ("probabilities_batch", "probabilities"):
            if method in names and callable(getattr(agent, method)):
                return method
        if "act" in names or "act_batch" in names:
            break
    return None


class _Asker:
    """Asks one agent about states, by the best way that it has, and learns what kind of agent it is."""

    def __init__(self, seats: Seats, tree: GameTree, rules: Rules) -> None:
        self.seats = seats
        self.gives = _how_it_gives_probabilities(unwrapped(seats.agent))
        self.is_random = False
        self._has_memory = seats.keeps_notes or seats.forgets
        self._tree = tree
        self._rules = rules
        self._rng = np.random.default_rng(0)

    def probabilities(self, states: np.ndarray, opener: int) -> np.ndarray:
        """The probability of each legal move of each of these states, end to end."""
        games = games_at(self._tree, self._rules, states, opener, self._tree.states["turns"][states])
        positions = Positions(self._rules, games.as_movers_know(np.arange(len(states))))
        if not self._has_memory:
            probs = self._without_memory(positions)
            self._has_memory = ids_were_read(positions)
        if self._has_memory:  # which may have come to light just now
            try:
                probs = self._frequencies(positions, lambda: self._answers_from_the_deal(states, opener))
            finally:
                self.seats.leave()
            if probs.max(axis=1).min() < 1:
                raise self._unknowable()
        return probs[positions.action_mask == 1]

    def _without_memory(self, positions: Positions) -> np.ndarray:
        """(B, num_actions): the probability of each action."""
        agent = self.seats.agent
        if self.gives == "probabilities_batch":
            return self._checked(agent.probabilities_batch(positions), positions)
        if self.gives is None and self.seats.in_batches:
            return self._frequencies(positions, lambda: self.seats.ask_batch(positions, self._rng))
        views = [positions.view(row) for row in range(len(positions))]
        if self.gives is None:
            return self._frequencies(positions, lambda: [self.seats.ask(view, self._rng) for view in views])
        rows = [self._as_row(agent.probabilities(view)) for view in views]
        return self._checked(rows, positions)

    def _frequencies(self, positions: Positions, ask: Callable[[], Any]) -> np.ndarray:
        """Two answers do for an agent that takes no random numbers from us, and never changes its mind."""
        rng_before = self._rng.bit_generator.state
        answers = [ask()]
        # An agent that has just read the ids would take a repeat for its next turn.
        if not ids_were_read(positions) or self._has_memory:
            answers.append(ask())
            self.is_random |= self._rng.bit_generator.state != rng_before or not np.array_equal(*answers)
            answers += [ask() for _ in range(SAMPLES - 2 if self.is_random else 0)]
        rows = np.arange(len(positions))
        counts = np.zeros((len(positions), self._rules.num_actions))
        for actions in answers:
            counts[rows, actions] += 1
        return counts / len(answers)

    def _answers_from_the_deal(self, states: np.ndarray, opener: int) -> np.ndarray:
        """Its action in each state, after it has played a new game up to there and so has the right notes."""
        if not self.seats.in_batches:  # its notes are about one game at a time
            return np.array([self._answer_from_the_deal(state, opener) for state in states.tolist()])
        lengths = self._tree.states["turns"][states]
        held = self._tree.states["seat"][states] ^ opener
        answers = np.empty(len(states), np.int64)
        for game, seat in enumerate(held.tolist()):
            self.seats.start(game, [seat])
        for turn in range(1, lengths.max() + 1):
            games = games_at(self._tree, self._rules, states, opener, np.minimum(lengths, turn))
            asked = np.flatnonzero((games.tables["seat"] == held) & (turn <= lengths))
            if len(asked):
                answers[asked] = self.seats.ask_games(self._rules, games, asked, itertools.repeat(self._rng))
            earlier = asked[turn < lengths[asked]]
            if np.any(answers[earlier] != self._tree.actions[states[earlier], turn]):
                raise self._unknowable()
        self.seats.end(*range(len(states)))
        return answers

    def _answer_from_the_deal(self, state: int, opener: int) -> int:
        """The same for one state, with forced moves shown too."""
        turns = np.arange(1, self._tree.states["turns"][state] + 1)
        stages = games_at(self._tree, self._rules, np.full(len(turns), state), opener, turns)
        seat = int(stages.tables["seat"][-1])
        *earlier, last = np.flatnonzero(stages.tables["seat"] == seat).tolist()
        self.seats.start(0, [seat])
        for stage in earlier:
            answer = self.seats.ask(stages.view(self._rules, stage), self._rng)
            if answer != self._tree.actions[state, turns[stage]]:
                raise self._unknowable()
        answer = self.seats.ask(stages.view(self._rules, last), self._rng)
        self.seats.end(0)
        return answer

    def _unknowable(self) -> InputError:
        return InputError(
            f"{class_name(self.seats.agent)} has a memory (reset, forget or positions.ids) and plays at "
            "random, so no view fixes its probabilities; make it play its best move, or use `exploit`"
        )

    def _as_row(self, told: Any) -> list[Any]:
        if not isinstance(told, Mapping):
            raise InputError(f"probabilities must return a dict by action, not {brief(told)}")
        return [told.get(action, 0) for action in range(self._rules.num_actions)]

    def _checked(self, told: Any, positions: Positions) -> np.ndarray:
        method = f"{class_name(self.seats.agent)}.{self.gives}"
        legal = positions.action_mask == 1
        try:
            probs = np.asarray(told.detach().cpu().double() if hasattr(told, "detach") else told, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{method} must give numbers, not {brief(told)}") from error
        if probs.shape != legal.shape:
            raise InputError(
                f"{method} must return shape (len(positions), rules.num_actions), here {legal.shape}, "
                f"not {probs.shape}"
            )
        totals = np.einsum("ij,ij->i", probs, legal)
        valid = (probs >= 0).all(axis=1) & (abs(totals - 1) < TOLERANCE)
        if not valid.all():
            row = int(valid.argmin())
            given = {action: prob for action, prob in enumerate(probs[row].tolist()) if prob}
            raise InputError(
                f"{method} must share 1 among the legal actions {positions.view(row).legal_actions}, "
                f"not {brief(given)}"
            )
        return probs / totals[:, None]
