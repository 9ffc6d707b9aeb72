"""Who sits where. A deal is played once in each rotation, so every agent holds every hand of it."""

import itertools

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine import Rules


def seatings(agents: int, rules: Rules) -> np.ndarray:
    """The agent in each seat, indexed by (order, rotation, seat). Deals take the orders in turn.

    Rotating keeps everyone's neighbours, and it pays to sit after a weak player: hence the orders.
    """
    seats = rules.players
    orders: list[tuple[int, ...]]
    if agents == 2 and rules.teams:
        return np.array([[(0, 1, 0, 1), (1, 0, 1, 0)]])
    if agents == 2:
        orders = [(0, *[1] * (seats - 1))]
    elif agents != seats:
        fix = "name 2 agents" if seats == 2 else f"name {seats} agents, or 2 for one against the other"
        raise InputError(f"can't seat {agents} at a table for {seats}; {fix}, or change the players")
    elif rules.teams:
        orders = [(0, 1, 2, 3), (0, 3, 2, 1)]
    else:
        orders = [(0, *others) for others in itertools.permutations(range(1, seats))]
    return np.array([[np.roll(order, steps) for steps in range(seats)] for order in orders])


def seated(seating: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The agent in each seat of games `start` to `stop`."""
    rows = seating.reshape(-1, seating.shape[-1])
    return rows[np.arange(start, stop) % len(rows)]


def sides(rules: Rules) -> int:
    return 2 if rules.teams else rules.players
