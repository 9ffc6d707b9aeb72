"""A pool of opponents that may change as training goes on, and the share of the games that each gets."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.names import AgentName, weights_path
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules
from dominoes_rl.envs.games import LEARNER

SELF = "self"


def is_self(spec: object) -> bool:
    return isinstance(spec, str) and spec == SELF


def weighted_pool(pool: Any) -> list[tuple[Any, float]]:
    """Each agent of an option that is one agent, or {agent: weight}, with its weight."""
    if not isinstance(pool, Mapping):
        return [(pool, 1.0)]
    for spec, weight in pool.items():
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise InputError(f"the weight of {brief(spec)} must be a number from 0 up, not {brief(weight)}")
    if not any(pool.values()):
        raise InputError("a pool of opponents needs an agent with a weight above 0")
    return [(spec, float(weight)) for spec, weight in pool.items()]


class Opponent(NamedTuple):
    """An agent that has been loaded, with what tells whether a later pool names the same one."""

    spec: AgentSpec
    stamp: object  # of the file behind a name, since training may write another policy there
    seats: Seats


def load_opponents(
    specs: Sequence[AgentSpec], rules: Rules, loaded: Sequence[Opponent] = ()
) -> list[Opponent]:
    """Those that are `loaded` already stay as they are, and so keep their notes on the games in play."""
    unused = list(loaded)
    opponents = []
    for spec in specs:
        stamp = _stamp(spec)
        is_named = isinstance(spec, str | os.PathLike)
        same = (
            place
            for place, each in enumerate(unused)
            if (each.spec is spec or (is_named and each.spec == spec)) and each.stamp == stamp
        )
        place = next(same, None)
        opponents.append(Opponent(spec, stamp, Seats(spec, rules)) if place is None else unused.pop(place))
    return opponents


def _stamp(spec: AgentSpec) -> object:
    if not isinstance(spec, str | os.PathLike):
        return None
    name = AgentName.of(os.fspath(spec))
    path = weights_path(name.source) or Path(os.path.expanduser(name.source))
    if name.kind == "built-in" or not os.path.isfile(path):
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class NumberedPool(NamedTuple):
    """A learner's opponents and its partner, with the numbers by which `Games` knows them."""

    weights: np.ndarray  # of each entry of the pool
    numbers: np.ndarray  # of each entry's agent. It is LEARNER for "self".
    partner: int  # LEARNER if there is none
    loaded: dict[int, Opponent]  # by their numbers, with any that have left the pool and still play

    @classmethod
    def of(cls, pool: Sequence[tuple[Any, float]], partner: AgentSpec | None, rules: Rules) -> Self:
        first = cls(np.zeros(0), np.zeros(0, int), LEARNER, {}).changed(pool, set(), rules)
        if partner is None or is_self(partner):
            return first
        number = len(first.loaded)
        return first._replace(
            partner=number, loaded=first.loaded | {number: load_opponents([partner], rules)[0]}
        )

    @property
    def agents(self) -> list[Seats | None]:
        numbers = range(max(self.loaded, default=-1) + 1)
        return [self.loaded[number].seats if number in self.loaded else None for number in numbers]

    def changed(self, pool: Sequence[tuple[Any, float]], in_play: set[int], rules: Rules) -> Self:
        """With another pool. An agent that stays keeps its number, and so does one that is `in_play`."""
        kept = {
            n: each
            for n, each in self.loaded.items()
            if n in in_play or n in self.numbers or n == self.partner
        }
        candidates = [each for number, each in kept.items() if number != self.partner]
        opponents = iter(load_opponents([spec for spec, _ in pool if not is_self(spec)], rules, candidates))
        number_of = {id(each): number for number, each in kept.items()}
        free = (number for number in itertools.count() if number not in kept)
        numbers = []
        for spec, _ in pool:
            if is_self(spec):
                numbers.append(LEARNER)
                continue
            opponent = next(opponents)
            number = number_of[id(opponent)] if id(opponent) in number_of else next(free)
            kept[number] = opponent
            numbers.append(number)
        weights = np.array([weight for _, weight in pool])
        return self._replace(weights=weights, numbers=np.array(numbers), loaded=kept)


def share_out(weights: np.ndarray, games: int, rng: np.random.Generator) -> np.ndarray:
    """Each game's entry of a pool. However small a weight is, it gets a game, if there are enough."""
    totals = np.cumsum(weights)
    entries = np.searchsorted(totals, (np.arange(games) + 0.5) / games * totals[-1])
    counts = np.bincount(entries, minlength=len(weights))
    for entry in np.flatnonzero((counts == 0) & (weights > 0)):
        if counts.max() > 1:
            counts[counts.argmax()] -= 1
            counts[entry] = 1
    return rng.permutation(np.repeat(np.arange(len(weights)), counts))


def choose_holders(
    rules_of_games: Sequence[Rules], opponents: np.ndarray, partner: int, rng: np.random.Generator
) -> np.ndarray:
    """(games, players): who holds each seat, given the number of each game's opponent and of the partner.

    Either may be LEARNER, for self-play or for no partner.
    """
    players = rules_of_games[0].players
    holders = np.full((len(opponents), players), LEARNER)
    for game in np.argsort(opponents, kind="stable").tolist():
        if opponents[game] != LEARNER:
            side = rules_of_games[game].side
            own = side(int(rng.integers(players)))
            holders[game] = [LEARNER if side(seat) == own else opponents[game] for seat in range(players)]
    if partner != LEARNER:
        if not all(rules.teams for rules in rules_of_games):
            raise InputError(
                'a partner needs teams, as in Rules(players=4, teams=True) or Rules.named("latin")'
            )
        lower = rng.random((len(holders), 2)) < 0.5  # for each team, whether the partner takes its lower seat
        holders[np.hstack([lower, ~lower]) & (holders == LEARNER)] = partner
    return holders
