"""One game of an evaluation, move by move, for agents that are asked through `act`."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_rl._support.compiler.jit import direct_kernel, kernel
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.engine.batch import GameBatch, play_and_record, record_opening
from dominoes_rl.engine.match import as_action, why_illegal
from dominoes_rl.engine.play import forced_action, next_hand, start_match
from dominoes_rl.engine.table import NOBODY, NOTHING, next_in_boneyard
from dominoes_rl.engine.tiles import TILES, Tile
from dominoes_rl.engine.view import view_of
from dominoes_rl.evaluate.running.compiled_games import add_hand, deal_seed, seat_seed
from dominoes_rl.evaluate.running.job import Played
from dominoes_rl.evaluate.running.players import Players

_MOVE = struct.Struct("bb")  # a seat and an action, as they lie in a `GameBatch`


class SingleGame:
    """A game that is played in the pending decision's memory, which spares copying it."""

    def __init__(self, players: Players, batch: GameBatch, number: int, agents: Sequence[int]) -> None:
        self._players, self._batch, self._number, job = players, batch, number, players.job
        self._seated = [players.get(agent, agents[:seat].count(agent)) for seat, agent in enumerate(agents)]
        self._compiled_seats = sum(1 << seat for seat, player in enumerate(self._seated) if player.compiled)
        self._rngs: list[Any] = [seat_seed(job.seed, number, seat) for seat in range(len(agents))]
        for seat, player in enumerate(self._seated):
            if player.compiled:
                player.compiled.states[0]["rng"] = self._rngs[seat]
            else:
                self._rngs[seat] = np.random.default_rng(self._rngs[seat])
        self.decisions: list[int] = []  # the actions that weren't forced

    def play(self, played: Played) -> None:
        """Add the outcome, the agents' times and their fallbacks to `played`."""
        players, job, number = self._players, self._players.job, self._number
        players.seed_globals(seat_seed(job.seed, number, len(self._seated)))
        _start(*self._batch, deal_seed(job.seed, number // job.rotations))
        for player in {id(each.agent): each for each in self._seated if each.keeps_notes}.values():
            players.pending.ask(player.index, number)
            players.timed(player.agent.reset)
            players.pending.answered()
        clock, over = played.clock.tolist(), False  # lists add faster than arrays
        while not over:
            self._play_hand(clock, played.fallbacks)
            over = _end_hand(*self._batch, job.single_hand, played.outcomes, number - played.start)
        played.clock[:] = clock

    def _play_hand(self, clock: list[list[float]], fallbacks: list[tuple[int, int, bool]]) -> None:
        """This loop is the slow part of most evaluations."""
        rules, pending, timed = self._players.job.rules, self._players.pending, self._players.timed
        tables, histories = self._batch
        moves, draw, action = histories.data.cast("b"), rules.draw_action, NOTHING
        history: list[tuple[int, int]] = []
        drawn: list[tuple[Tile, ...]] = [()] * rules.players
        while True:
            seat, turns, next_tile = _play_on(tables, histories, action, self._compiled_seats)
            if seat == NOBODY:
                return
            player = self._seated[seat]
            if player.compiled:
                action, seconds = timed(_choose, tables, *player.compiled)
            else:
                if len(history) < turns:  # the opening tile, or the moves of compiled seats
                    history += _MOVE.iter_unpack(moves[2 * len(history) : 2 * turns])
                view = view_of(rules, tables, 0, seat, history, (), drawn[seat])
                legal, fell_back = view.legal_actions, player.has_fallback and player.agent.fallbacks
                if (forced := len(legal) == 1) and player.skips_forced_moves:
                    action = legal[0]
                else:
                    if not player.is_ours:
                        pending.ask(player.index, self._number)
                    answer, seconds = timed(player.agent.act, view, self._rngs[seat])
                    action = answer if type(answer) is int else as_action(answer)
                    if action not in legal:
                        raise self._players.broke_the_rules(why_illegal(answer, seat, legal, rules))
                    pending.answered()
                history.append((seat, action))
                if action == draw:
                    drawn[seat] += (TILES[next_tile],)
                if forced:
                    continue
                if player.has_fallback:
                    fallbacks.append((self._number, player.index, player.agent.fallbacks > fell_back))
            self.decisions.append(action)
            if player.warm:
                clock[player.index][0] += seconds
                clock[player.index][1] += 1
            player.warm = True


@kernel
def _start(tables: np.ndarray, histories: np.ndarray, seed: int) -> None:
    start_match(tables[0], seed)
    record_opening(tables[0], histories[0])


@direct_kernel
def _play_on(tables: np.ndarray, histories: np.ndarray, action: int, compiled_seats: int) -> tuple[int, ...]:
    """Play an action, unless it is NOTHING, and then the forced moves of a set of seats.

    Returns the seat to move or NOBODY, the length of the history, and the tile that a draw would bring.
    """
    table = tables[0]
    while True:
        if action != NOTHING:
            play_and_record(table, histories[0], action)
        action = forced_action(table) if not table.over and compiled_seats >> table.seat & 1 else NOTHING
        if action == NOTHING:
            next_tile = next_in_boneyard(table) if table.boneyard else NOTHING
            return NOBODY if table.over else table.seat, table.turns, next_tile


@direct_kernel
def _choose(tables: np.ndarray, states: np.ndarray, weights: np.ndarray) -> int:
    return choose(tables[0], states[0], weights)


@direct_kernel
def _end_hand(
    tables: np.ndarray, histories: np.ndarray, single_hand: bool, outcomes: np.ndarray, i: int
) -> bool:
    """Add the hand to outcome i, and deal again if the game goes on. Returns whether it is over."""
    table = tables[0]
    add_hand(table, outcomes[i])
    if single_hand or table.match_winner != NOBODY:
        return True
    next_hand(table)
    record_opening(table, histories[0])
    return False
