"""What every environment means by an episode, a reward and a forfeit."""

import warnings
from typing import NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import one_of
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.engine.table import NOBODY, Table, same_side


class Terms(NamedTuple):
    """The `episode`, `reward` and `illegal` options, in a form that kernels take."""

    single_hand: bool
    pays_points: bool
    forfeits: bool

    @classmethod
    def of(cls, episode: str, reward: str, illegal: str) -> Self:
        return cls(
            one_of("episode", episode, ("match", "hand")) == "hand",
            one_of("reward", reward, ("win", "points")) == "points",
            one_of("illegal", illegal, ("forfeit", "raise")) == "forfeit",
        )


@kernel
def settle_hand(table: Table, single_hand: bool, pays_points: bool, rewards: np.ndarray) -> bool:
    """Add a finished hand's pay to `rewards`, and return whether the episode ends with it."""
    done = single_hand or table.match_winner != NOBODY
    if table.hand_winner != NOBODY and (pays_points or done):
        _pay(table, table.hand_winner, table.points if pays_points else 1, rewards)
    return done


@kernel
def settle_forfeit(table: Table, pays_points: bool, rewards: np.ndarray) -> None:
    """Charge the mover's side. No match can lose as many points as the target plus every dot."""
    all_dots = table.tiles * (table.numbers - 1)
    _pay(table, table.seat, -(table.target + all_dots) if pays_points else -1, rewards)


@inline
def _pay(table: Table, payee: int, amount: int, rewards: np.ndarray) -> None:
    share = amount / (1 if table.teams else table.players - 1)
    for seat in range(table.players):
        rewards[seat] += amount if same_side(table, seat, payee) else -share


def warn_of_forfeit(reason: str, mask: str) -> None:
    warnings.warn(
        f"{reason}. The offender forfeits the episode. Choose among the actions where the action mask "
        f'({mask}) is 1, or pass illegal="raise" to stop at the mistake.',
        stacklevel=3,
    )
