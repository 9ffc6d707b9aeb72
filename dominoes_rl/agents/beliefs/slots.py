"""What the history says about hidden tiles, as a matching problem.

Every place in the shuffle that the observer didn't see is a slot: a tile dealt to another seat, drawn by it,
or still in the boneyard. The history limits which tiles each slot can have held, tiles since laid included.
Each way of giving every slot its own allowed tile is one shuffle that fits the history, and all are equally
likely.
"""

from typing import NamedTuple

from dominoes_rl.engine import View
from dominoes_rl.engine.contradictions import contradiction, size_at
from dominoes_rl.engine.tiles import OUTRANKING, SUIT, index_of, mask_of

DEALT = -1


class Slot(NamedTuple):
    owner: int  # a seat, or `players` for the boneyard
    since: int  # the turn on which it was drawn, or DEALT
    allowed: int


def unseen_tiles(view: View) -> int:
    placements = filter(None, (view.rules.placement(action) for _, action in view.history))
    return (1 << view.rules.num_tiles) - 1 - mask_of(view.hand) - mask_of(placements)


def slots_of(view: View) -> list[Slot]:
    """The other seats' slots, then the boneyard's."""
    players = view.rules.players
    hidden = unseen_tiles(view) & ~mask_of(tile for tiles in view.exposed for tile in tiles)
    held = [
        slot for seat in range(players) if seat != view.seat for slot in _slots_of_seat(view, seat, hidden)
    ]
    return held + [Slot(players, DEALT, hidden)] * view.boneyard_size


def _slots_of_seat(view: View, seat: int, hidden: int) -> list[Slot]:
    rules, changed = view.rules, dict(view.changed_hands)
    start, anything = changed.get(seat, 0), -1
    if view.opening_forced and seat not in changed:
        anything = ~int(OUTRANKING[index_of(*divmod(view.history[0][1], rules.max_pip + 1))])
    # For each slot: when it came, what it could be if unplayed, and which laid tiles it could have been.
    since = [DEALT] * size_at(view, seat, start)
    still, was = [anything] * len(since), [0] * len(since)
    ends: list[int] = []
    for turn, (mover, action) in enumerate(view.history):
        placement = rules.placement(action)
        if mover == seat and turn >= start:
            if placement:
                tile = 1 << index_of(*placement)
                was = [laid | tiles & tile for laid, tiles in zip(was, still, strict=True)]
            else:
                fitting = int(SUIT[ends[0]] | SUIT[ends[1]])
                still = [tiles & ~fitting for tiles in still]
            if action == rules.draw_action:
                since, still, was = [*since, turn], [*still, -1], [*was, 0]
        if placement:
            matched, opened = placement
            ends = [sum(ends) - matched, opened] if ends else [matched, opened]
    candidates = hidden | mask_of(view.exposed[seat])
    return [
        Slot(seat, turn, laid | tiles & candidates)
        for turn, tiles, laid in zip(since, still, was, strict=True)
    ]


def one_matching(slots: list[Slot]) -> list[int]:
    """A tile for each slot, by augmenting paths."""
    holder: dict[int, int] = {}
    taken = tried = 0

    def place(slot: int) -> bool:
        nonlocal taken, tried
        while options := slots[slot].allowed & ~taken or slots[slot].allowed & ~tried:
            tile = options & -options
            tried |= tile
            if not tile & taken or place(holder[tile]):
                holder[tile], taken = slot, taken | tile
                return True
        return False

    for slot in range(len(slots)):
        tried = 0
        if not place(slot):
            raise contradiction("history", "fits no deal that gives it this hand")
    return [tile.bit_length() - 1 for tile in sorted(holder, key=holder.__getitem__)]
