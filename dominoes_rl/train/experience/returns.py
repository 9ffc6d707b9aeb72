"""Credit for each decision, followed along its own seat's turns.

Seats don't alternate, and a seat's loss arrives on another's move. So each seat carries its own return
backwards through time, and takes it up again only at its own decisions.
"""

import numpy as np


def seat_returns(
    seats: np.ndarray,
    played: np.ndarray,
    expected: np.ndarray,
    ended: np.ndarray,
    rewards: np.ndarray,
    trace: float,
) -> np.ndarray:
    """Expected-SARSA(lambda) returns, shaped (turns, games) like the first four arguments.

    `seats` is who decided, `played` the critic's value of the move played, and `expected` its mean over the
    policy's moves. Where a hand `ended` on that turn, `rewards` has each seat's pay. A seat's last decision
    in an unfinished hand gets its own `played` value back: there is no news of it yet.
    """
    turns, games = seats.shape
    every_game = np.arange(games)
    returns = np.empty_like(played)
    carried = np.full(rewards.shape[1:], np.nan, played.dtype)
    for turn in reversed(range(turns)):
        carried[ended[turn]] = rewards[turn, ended[turn]]
        later = carried[every_game, seats[turn]]
        returns[turn] = np.where(np.isnan(later), played[turn], later)
        carried[every_game, seats[turn]] = expected[turn] + trace * (returns[turn] - played[turn])
    return returns
