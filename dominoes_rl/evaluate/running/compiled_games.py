"""Whole games between compiled agents, and the seeds that every way of playing them shares."""

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.engine.chance import AGENTS, SEATING, stream
from dominoes_rl.engine.play import next_hand, play, start_match
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, Table, same_side

# How a game (a match, or a single hand) ended for each seat. Partners have the same entries.
OUTCOME = np.dtype(
    [
        ("hands", "i8"),
        ("matches_won", "i8", (MAX_PLAYERS,)),
        ("hands_won", "i8", (MAX_PLAYERS,)),
        ("points", "i8", (MAX_PLAYERS,)),
        ("luck", "f8", (MAX_PLAYERS,)),  # in net points; 0 unless a judge looked at the game
    ]
)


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
    tables: np.ndarray, minds: np.ndarray, weights: np.ndarray, seated: np.ndarray, outcomes: np.ndarray,
    seed: int, start: int, rotations: int, single_hand: bool,
) -> None:  # fmt: skip
    """Fill `outcomes` from game `start` on. Agent a uses `minds[a * players + seat]` in each seat."""
    table = tables[0]
    for i in range(len(outcomes)):
        start_match(table, deal_seed(seed, (start + i) // rotations))
        for seat in range(table.players):
            minds[seated[i, seat] * table.players + seat].rng = seat_seed(seed, start + i, seat)
        while True:
            while not table.over:
                mind = minds[seated[i, table.seat] * table.players + table.seat]
                play(table, choose(table, mind, weights))
            _note_hand(table, outcomes[i])
            if single_hand or table.match_winner != NOBODY:
                break
            next_hand(table)


@kernel
def note_hand(tables: np.ndarray, outcomes: np.ndarray, i: int) -> None:
    """Add the hand that has just ended to game i."""
    _note_hand(tables[0], outcomes[i])


@inline
def _note_hand(table: Table, outcome: Table) -> None:
    outcome.hands += 1
    for seat in range(table.players):
        if table.hand_winner != NOBODY and same_side(table, seat, table.hand_winner):
            outcome.hands_won[seat] += 1
            outcome.points[seat] += table.points
            outcome.matches_won[seat] = table.match_winner != NOBODY
