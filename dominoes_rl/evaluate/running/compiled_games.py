"""Whole games between compiled agents, and the seeds that every way of playing them shares."""

from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.engine.chance import AGENTS, SEATING, stream
from dominoes_rl.engine.play import next_hand, play, start_match
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, Table, same_side


class Outcome(Struct):
    """How a game (a match, or a single hand) ended. Arrays have an entry a seat, and partners' are equal."""

    hands: int = field("i8")  # how many were played
    matches_won: np.ndarray = field("i8", MAX_PLAYERS)  # 0 or 1
    hands_won: np.ndarray = field("i8", MAX_PLAYERS)
    points: np.ndarray = field("i8", MAX_PLAYERS)  # scored in all the hands
    luck: np.ndarray = field("f8", MAX_PLAYERS)  # in net points; 0 unless it was estimated


class Schedule(NamedTuple):
    """Which games of an evaluation to play."""

    seed: int
    start: int  # the number of the first
    rotations: int  # how many games share each deal
    single_hand: bool


@kernel
def deal_seed(seed: int, deal: int) -> int:
    """The `Game` seed that the rotations of one deal share."""
    return stream(seed, SEATING, deal)


@kernel
def seat_seed(seed: int, game: int, seat: int) -> int:
    """The seed of the random numbers that an agent gets in one seat of one game."""
    return stream(stream(seed, AGENTS, game), AGENTS, seat)


@kernel
def play_games(
    tables: np.ndarray, agents: CompiledAgents, seated: np.ndarray, schedule: Schedule, outcomes: np.ndarray
) -> None:
    """Fill `outcomes`. `seated[i, seat]` is an agent a, which there uses `states[a * players + seat]`."""
    states, weights = agents
    seed, start, rotations, single_hand = schedule
    table = tables[0]
    for i in range(len(outcomes)):
        start_match(table, deal_seed(seed, (start + i) // rotations))
        for seat in range(table.players):
            states[seated[i, seat] * table.players + seat].rng = seat_seed(seed, start + i, seat)
        while True:
            while not table.over:
                state = states[seated[i, table.seat] * table.players + table.seat]
                play(table, choose(table, state, weights))
            add_hand(table, outcomes[i])
            if single_hand or table.match_winner != NOBODY:
                break
            next_hand(table)


@inline
def add_hand(table: Table, outcome: Outcome) -> None:
    outcome.hands += 1
    for seat in range(table.players):
        if table.hand_winner != NOBODY and same_side(table, seat, table.hand_winner):
            outcome.hands_won[seat] += 1
            outcome.points[seat] += table.points
            outcome.matches_won[seat] = table.match_winner != NOBODY
