"""A quick reading of the other hands from `could_hold`, for the network's features.

Each of a seat's tiles is a slot that allows some of the unseen tiles; older slots allow fewer. Filling the
oldest first, uniformly, gives closed-form chances. Each seat is read alone; beliefs.py is the exact account.
"""

from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.state import Mind
from dominoes_rl.engine.table import NOTHING, Table, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOTS, HIGH, LOW, OUTRANKING, SUIT


@kernel
def read_hands(table: Table, mind: Mind) -> None:
    hidden = unseen_by(table, table.seat)
    for seat in range(table.players):
        hidden &= ~table.exposed[seat]
    for step in range(1, table.players):
        seat = seat_after(table, table.seat, step)
        mind.known[step] = table.exposed[seat]
        mind.slots[step] = table.sizes[seat] - count(table.exposed[seat])
        for older in range(mind.slots[step]):
            allowed = _allowed(table, seat, hidden, mind.slots[step] - older)
            mind.allowed[step, older] = allowed
            mind.per_tile[step, older] = 1 / max(count(allowed) - older, 1)
        _summarise(table, mind, step)


@kernel
def peek_at_hands(table: Table, mind: Mind) -> None:
    """The reading of someone who sees every tile: for the critic, in training only."""
    for step in range(1, table.players):
        mind.known[step] = table.hands[seat_after(table, table.seat, step)]
        mind.slots[step] = 0
        _summarise(table, mind, step)


@inline
def chance_of_none(mind: Mind, step: int, tiles: int) -> float:
    """The chance that a seat holds none of these tiles."""
    chance = 0.0 if mind.known[step] & tiles else 1.0
    for slot in range(mind.slots[step]):
        chance *= max(1 - count(mind.allowed[step, slot] & tiles) * mind.per_tile[step, slot], 0.0)
    return chance


@inline
def _allowed(table: Table, seat: int, tiles: int, age: int) -> int:
    for number in range(table.numbers):
        if table.could_hold[seat, number] < age:
            tiles &= ~SUIT[number]
    if table.opening != NOTHING and table.could_outrank[seat] < age:
        tiles &= ~OUTRANKING[table.opening]
    return tiles


@kernel
def _summarise(table: Table, mind: Mind, step: int) -> None:
    for tile in range(table.tiles):
        mind.holds[step, tile] = 0
    for number in range(table.numbers):
        mind.expected[step, number] = 0
        mind.lacks[step, number] = chance_of_none(mind, step, SUIT[number])
    mind.dots[step] = 0
    _credit(mind, step, mind.known[step], 1.0)
    # Newest slot first: a tile can be in every slot up to the oldest that allows it.
    missed = 1.0
    for slot in range(mind.slots[step] - 1, -1, -1):
        missed *= 1 - mind.per_tile[step, slot]
        older = mind.allowed[step, slot - 1] if slot else 0
        _credit(mind, step, mind.allowed[step, slot] & ~older, 1 - missed)


@inline
def _credit(mind: Mind, step: int, tiles: int, chance: float) -> None:
    while tiles:
        tile = lowest(tiles)
        tiles &= tiles - 1
        mind.holds[step, tile] = chance
        mind.dots[step] += chance * DOTS[tile]
        mind.expected[step, HIGH[tile]] += chance
        mind.expected[step, LOW[tile]] += chance * (LOW[tile] != HIGH[tile])
