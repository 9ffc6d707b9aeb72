"""What every environment means by an episode, a reward and a forfeit."""

import math
import warnings
from typing import NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import flag, one_of
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.engine.chance import EPISODES, SLOTS, stream
from dominoes_rl.engine.scoring import most_points_at, net_for
from dominoes_rl.engine.table import NOBODY, Table


class EpisodeOptions(NamedTuple):
    """The options that shape an episode, in a form that kernels take."""

    single_hand: bool  # an episode is one hand, and not a match
    pays_points: bool  # the reward is each hand's points, and not 1 for a win
    forfeits: bool  # an illegal action loses the episode, and doesn't raise an error
    skip_forced: bool  # an action that is the only legal one is made automatically

    @classmethod
    def of(cls, episode: str, reward: str, illegal: str, skip_forced: bool = False) -> Self:
        return cls(
            one_of("episode", episode, ("match", "hand")) == "hand",
            one_of("reward", reward, ("win", "points")) == "points",
            one_of("illegal", illegal, ("forfeit", "raise")) == "forfeit",
            flag("skip_forced", skip_forced),
        )


@kernel
def settle_hand(table: Table, single_hand: bool, pays_points: bool, rewards: np.ndarray) -> bool:
    """Add a finished hand's rewards to `rewards`, and return whether the episode ends with it."""
    done = single_hand or table.match_winner != NOBODY
    if table.hand_winner != NOBODY and (pays_points or done):
        _pay(table, table.hand_winner, table.points if pays_points else 1, rewards)
    return done


@kernel
def settle_forfeit(table: Table, pays_points: bool, rewards: np.ndarray) -> None:
    """Charge the mover's side. No match can lose as many points as the target and the best hand together."""
    _pay(table, table.seat, -(table.target + most_points_at(table)) if pays_points else -1, rewards)


@inline
def _pay(table: Table, winner: int, amount: int, rewards: np.ndarray) -> None:
    """The winner's side gets the amount, and the other sides share the loss of it."""
    for seat in range(table.players):
        rewards[seat] += net_for(table, seat, winner, amount)


def warn_of_forfeit(reason: str, mask: str, forfeits: int = 1) -> None:
    """Python shows each text once, so this one comes back whenever the forfeits have grown tenfold."""
    at_least = 10 ** int(math.log10(forfeits))
    so_far = f" That has happened at least {at_least:,} times." if at_least > 1 else ""
    warnings.warn(
        f"{reason}. The offender forfeits the episode.{so_far} Choose among the actions where the "
        f'action mask ({mask}) is 1, or pass illegal="raise" to stop at the mistake.',
        stacklevel=3,
    )


def game_seeds(seed: int, games: int) -> np.ndarray:
    """Game 0 plays the seed itself, and the others streams hashed from it."""
    seeds = np.full(games, seed, np.int64)
    _hash_seeds(seeds[1:], SLOTS, 1)
    return seeds


def next_episode_seeds(seeds: np.ndarray) -> np.ndarray:
    seeds = seeds.copy()
    _hash_seeds(seeds, EPISODES, 0)
    return seeds


@kernel
def _hash_seeds(seeds: np.ndarray, purpose: int, stride: int) -> None:
    for i in range(len(seeds)):
        seeds[i] = stream(seeds[i], purpose, stride * (i + 1))
