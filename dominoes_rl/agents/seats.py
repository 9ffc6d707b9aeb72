"""`Seats`: the one place where an agent is built, reset and asked for its move.

Evaluations, the environments, training, the quiz, the coach and a person's table all come here. Only
compiled agents can also be played without it, by the stepper. docs/players.md says what it promises.
"""

import copy
import os
import random
import secrets
import sys
import weakref
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.compiled.agent import choose_in, is_compiled
from dominoes_rl.agents.compiled.positions import Positions, checked_batch
from dominoes_rl.agents.errors import IllegalAnswerError
from dominoes_rl.agents.hooks import building_instance_of, can_prefetch
from dominoes_rl.agents.load import AgentSpec, BatchOnlyAgent, class_name, load_agent, unwrapped
from dominoes_rl.agents.protocol import Agent, acts_in_batches, check_rules, is_ours, takes
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.batch import GameBatch, forced_actions
from dominoes_rl.engine.match import as_action, why_illegal
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOTHING
from dominoes_rl.engine.view import new_game_id, set_game_id

_THIS_PROGRAM = secrets.token_hex(8)
_keeping_notes: weakref.WeakSet["Seats"] = weakref.WeakSet()  # those that have seated an object with reset()


def load_for(job_id: str, spec: AgentSpec) -> Agent:
    """`load_agent`, such that all the instances of one agent in one job know each other."""
    name = spec if isinstance(spec, str | os.PathLike) else getattr(spec, "__qualname__", "")
    with building_instance_of(f"{job_id} {name}"):
        return load_agent(spec)


def seed_globals(seed: int) -> None:
    """For a process of an agent's own. Even one that ignores its `rng` then repeats its games."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):  # only if an agent has imported it
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` takes longer than a hand does
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)


class Seats:
    """The seats that one agent holds, in one game or in many. The caller gives each game a key.

    So that no seat sees another's tiles, a user's class gets an instance for each of its seats at a table.
    If it keeps notes, no two games in play share one either, and an object is copied to the same end. An
    agent that is asked in batches is one instance, which tells its seats apart by their ids.

    Args:
        spec: Anything that `load_agent` takes.
        rules: The rules of its games. One of our agents that can't play them is refused here.
        loaded: What `load_agent(spec)` returned, if the caller has that already.
        job_id: What tells its job from others, as for `load_for`.
    """

    def __init__(
        self,
        spec: AgentSpec,
        rules: Rules | None = None,
        loaded: Agent | None = None,
        job_id: str = _THIS_PROGRAM,
    ) -> None:
        self.agent: Any = load_for(job_id, spec) if loaded is None else loaded
        self._job_id = job_id
        if rules:
            check_rules(self.agent, rules)
        self.is_ours = is_ours(self.agent)
        self.is_compiled = is_compiled(self.agent)
        self.in_batches = not self.is_compiled and acts_in_batches(self.agent)
        self.keeps_notes = takes(getattr(self.agent, "reset", None))
        self.forgets = hasattr(self.agent, "act_batch") and takes(getattr(self.agent, "forget", None), "ids")
        self.prefetches = can_prefetch(self.agent) and not (self.keeps_notes or self.in_batches)
        self.concurrency: int = getattr(self.agent, "concurrency", 1) if self.prefetches else 1
        self.game_ids: dict[Any, int] = {}  # of the games that it has been started in
        self._wants_forced_moves = not (self.is_ours or isinstance(self.agent, BatchOnlyAgent))
        can_be_built = isinstance(spec, str | os.PathLike | type) and (self.keeps_notes or not self.is_ours)
        self._rebuild_from = spec if can_be_built else None
        # Further instances, by which of the agent's seats at a table they are for: its first, and so on.
        self._spare: list[list[Agent]] = [[] for _ in range(MAX_PLAYERS)]
        self._seated: dict[Hashable, dict[int, Agent]] = {}  # by game, and then by seat
        self._to_forget: dict[int, tuple[Any, list[int]]] = {}  # each instance, with its ids that are over
        self._own_seats = 0  # how many of those `agent` itself holds

    @property
    def needs_starting(self) -> bool:
        """False if `start` would do nothing, so that a caller with thousands of games can leave it out."""
        return self.keeps_notes or self.forgets or not self.is_ours

    @property
    def needs_forced_moves(self) -> bool:
        """Whether leaving them out, which is faster, could change how it plays."""
        return self.keeps_notes and self._wants_forced_moves and not self.in_batches

    def one_at_a_time(self, num_seats: int = 1) -> None:
        """Promise to call only `ask`, and build now the instances for a table with this many of its seats."""
        self.in_batches = False
        for spare in self._spare[1:num_seats]:
            if self._rebuild_from and not spare:
                spare.append(self._another())

    def start(self, game: Hashable, seat_numbers: Sequence[int]) -> None:
        """Seat it at a new game, which ends any earlier one with this key, and reset its notes."""
        if self.needs_starting:
            self.end(game)
            for seat in seat_numbers:
                self.join(game, seat)

    def join(self, game: Hashable, seat: int, game_id: int | None = None) -> None:
        """Give it a seat in a game, unless it has that already."""
        seated = self._seated.get(game, {})
        if seat in seated:
            return
        instance: Any = self._instance_to_seat(place=len(seated))
        is_own = instance is self.agent
        if self.keeps_notes and not (is_own and self._is_in_play()):
            instance.reset()
        if not seated:
            self._seated[game] = seated
            self.game_ids[game] = new_game_id() if game_id is None else game_id
        seated[seat] = instance
        self._own_seats += is_own
        if is_own and self.keeps_notes and not self._rebuild_from:
            _keeping_notes.add(self)

    def end(self, *games: Hashable) -> None:
        """Free these games' instances for others, and tell them that the games' ids won't come again."""
        for game in games:
            seated = self._seated.pop(game, None)
            if seated is None:
                continue
            game_id = self.game_ids.pop(game)
            for spare, instance in zip(self._spare, seated.values(), strict=False):
                if instance is self.agent:
                    self._own_seats -= 1
                elif self.keeps_notes:
                    spare.append(instance)
            if self.forgets:
                for seat, instance in seated.items():
                    _, ids = self._to_forget.setdefault(id(instance), (instance, []))
                    ids.append(game_id + seat)
        for key, (forgetter, ids) in list(self._to_forget.items()):
            forgetter.forget(np.array(ids))
            del self._to_forget[key]  # only now, so that a call which raises is made again

    def leave(self) -> None:
        """Give up any games in play without running the agent's code, as after an error."""
        self._seated.clear()
        self.game_ids.clear()
        self._to_forget.clear()
        self._own_seats = 0

    def ask(self, view: View, rng: np.random.Generator, game: Hashable = 0) -> int:
        """Its legal action in one position."""
        legal = view.legal_actions
        if not self._wants_forced_moves and len(legal) == 1:
            return legal[0]
        answer = self._instance_for(view, game).act(view, rng)
        action = answer if type(answer) is int else as_action(answer)
        if action not in legal:
            fault = why_illegal(answer, view.seat, legal, view.rules)
            raise IllegalAnswerError(class_name(self.agent), fault, view)
        return action

    def prefetch(self, view: View) -> None:
        """Let it start on a view that `ask` will be given later. Always end with `cancel_prefetches`."""
        if self.concurrency > 1:
            self.agent.prefetch(view)

    def cancel_prefetches(self) -> None:
        if self.concurrency > 1:
            self.agent.cancel_prefetches()

    def ask_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        """Its legal action in each of many decisions, if it acts `in_batches`."""
        return checked_batch(self.agent.act_batch(positions, rng), positions, class_name(self.agent))

    def ask_games(
        self,
        rules: Rules,
        batch: GameBatch,
        games: np.ndarray,
        rngs: Iterator[np.random.Generator],
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Its legal action in each of these games of a batch, by the fastest way that it has.

        Each call of the agent takes the next of the `rngs`. If one raises, `out` has the answers before it.
        """
        actions = np.empty(len(games), np.int64) if out is None else out
        if self.is_compiled:
            actions[:] = choose_in(self.agent, rules, batch.tables, games, next(rngs))
        elif self.in_batches:
            forced_actions(batch.tables, games, actions)
            decisions = np.flatnonzero(actions == NOTHING)
            if len(decisions):
                positions = self.positions(rules, batch, games[decisions])
                actions[decisions] = self.ask_batch(positions, next(rngs))
        else:
            views = {game: batch.view(rules, game) for game in games.tolist()}
            try:
                if self.prefetches:
                    for view in views.values():
                        self.prefetch(view)
                for row, (game, view) in enumerate(views.items()):
                    actions[row] = self.ask(view, next(rngs), game)
            finally:
                self.cancel_prefetches()
        return actions

    def explain(self, view: View, rng: np.random.Generator, game: Hashable = 0) -> Any:
        """What it says each move of a position is worth, if it can."""
        return self._instance_for(view, game).explain(view, rng)

    def positions(self, rules: Rules, batch: GameBatch, games: np.ndarray) -> Positions:
        """These games of a batch, as their movers know them, with their ids."""
        ids = list(map(self.game_ids.__getitem__, games.tolist())) if self.game_ids else None
        return Positions(rules, batch.as_movers_know(games), ids)

    def _instance_for(self, view: View, game: Hashable) -> Any:
        """The instance in this view's seat. The view gets its game's id, in case that makes `Positions`."""
        seated = self._seated.get(game)
        if not seated:
            return self.agent
        set_game_id(view, self.game_ids[game])
        return seated[view.seat]

    def _instance_to_seat(self, place: int) -> Agent:
        """The instance for its first seat at a table, its second, and so on."""
        if self.in_batches or self.concurrency > 1:  # one instance serves every game
            return self.agent
        is_an_object = not self._rebuild_from
        has_notes_to_keep_apart = self.keeps_notes and not isinstance(self.agent, BatchOnlyAgent)
        if is_an_object and not has_notes_to_keep_apart:  # it holds all its seats
            return self.agent
        is_busy = self.keeps_notes and self._is_in_play()
        if place == 0 and not is_busy:
            return self.agent
        spare = self._spare[place]
        if not spare:
            spare.append(self._another())
        return spare.pop() if self.keeps_notes else spare[0]  # without notes, all tables share it

    def _another(self) -> Agent:
        if self._rebuild_from:
            return load_for(self._job_id, self._rebuild_from)
        try:
            return copy.deepcopy(self.agent)
        except Exception as error:  # it runs whatever the object's class says
            raise InputError(
                f"{class_name(self.agent)} has reset(), so each seat and each game in play needs its own, "
                f"and this object can't be copied ({error}); give the class in place of the object"
            ) from error

    def _is_in_play(self) -> bool:
        """Whether `agent` itself holds a seat. The user may have given that object to other tables too."""
        if self._own_seats or self._rebuild_from:
            return self._own_seats > 0
        own = unwrapped(self.agent)
        return any(each._own_seats and unwrapped(each.agent) is own for each in list(_keeping_notes))  # noqa: SLF001
