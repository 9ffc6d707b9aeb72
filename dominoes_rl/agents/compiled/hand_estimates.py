"""Quick estimates of the other hands from `could_hold`, for the network's features.

Each of a seat's tiles is a slot that allows some of the unseen tiles; older slots allow fewer. Filling the
oldest first, uniformly, gives closed-form chances. Each seat is taken alone; beliefs.py is exact.
"""

from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.engine.table import NOTHING, Table, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOTS, HIGH, LOW, OUTRANKING, SUIT, without_lowest


@kernel
def estimate_hands(table: Table, state: AgentState) -> None:
    """Fill in the state's estimates of every seat but the mover, from public fields alone."""
    hidden = unseen_by(table, table.seat)
    for seat in range(table.players):
        hidden &= ~table.exposed[seat]
    for step in range(1, table.players):
        seat = seat_after(table, table.seat, step)
        state.known[step] = table.exposed[seat]
        state.slots[step] = table.sizes[seat] - count(table.exposed[seat])
        for older in range(state.slots[step]):
            allowed = _allowed(table, seat, hidden, state.slots[step] - older)
            state.allowed[step, older] = allowed
            state.per_tile[step, older] = 1 / max(count(allowed) - older, 1)
        _summarise(table, state, step)


@kernel
def see_hands(table: Table, state: AgentState) -> None:
    """The estimates of someone who sees every tile: for the critic, in training only."""
    for step in range(1, table.players):
        state.known[step] = table.hands[seat_after(table, table.seat, step)]
        state.slots[step] = 0
        _summarise(table, state, step)


@inline
def chance_of_none(state: AgentState, step: int, tiles: int) -> float:
    """The chance that a seat holds none of these tiles."""
    chance = 0.0 if state.known[step] & tiles else 1.0
    for slot in range(state.slots[step]):
        chance *= max(1 - count(state.allowed[step, slot] & tiles) * state.per_tile[step, slot], 0.0)
    return chance


@inline
def _allowed(table: Table, seat: int, tiles: int, age: int) -> int:
    """Which of these tiles a seat's tile could be, if it is the seat's `age`-th newest."""
    for number in range(table.numbers):
        if table.could_hold[seat, number] < age:
            tiles &= ~SUIT[number]
    if table.opening != NOTHING and table.could_outrank[seat] < age:
        tiles &= ~OUTRANKING[table.opening]
    return tiles


@kernel
def _summarise(table: Table, state: AgentState, step: int) -> None:
    for tile in range(table.tiles):
        state.holds[step, tile] = 0
    for number in range(table.numbers):
        state.expected[step, number] = 0
        state.lacks[step, number] = chance_of_none(state, step, SUIT[number])
    state.dots[step] = 0
    _add_tiles(state, step, state.known[step], 1.0)
    # Newest slot first: a tile can be in every slot up to the oldest that allows it.
    missed = 1.0
    for slot in range(state.slots[step] - 1, -1, -1):
        missed *= 1 - state.per_tile[step, slot]
        older = state.allowed[step, slot - 1] if slot else 0
        _add_tiles(state, step, state.allowed[step, slot] & ~older, 1 - missed)


@inline
def _add_tiles(state: AgentState, step: int, tiles: int, chance: float) -> None:
    while tiles:
        tile = lowest(tiles)
        tiles = without_lowest(tiles)
        state.holds[step, tile] = chance
        state.dots[step] += chance * DOTS[tile]
        state.expected[step, HIGH[tile]] += chance
        state.expected[step, LOW[tile]] += chance * (LOW[tile] != HIGH[tile])
