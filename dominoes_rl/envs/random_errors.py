"""Careless players: this commits table errors at random, and calls them at once or late."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, one_of
from dominoes_rl.engine import Game
from dominoes_rl.engine.chance import TABLE_ERRORS, stream
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.match import Incident
from dominoes_rl.engine.table_errors import KINDS, TableErrors

NOTICED = 0.5  # the chance that an error is called: at once, and again before each later move


def checked_rates(rates: Any) -> dict[str, float]:
    """The rates above 0, in the order of `KINDS`, from a mapping or from one number for all four."""
    if rates is None:
        return {}
    given = rates if isinstance(rates, Mapping) else dict.fromkeys(KINDS, rates)
    given = {one_of("table error", kind, KINDS): rate for kind, rate in given.items()}
    for kind, rate in given.items():
        if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 <= float(rate) <= 1:
            raise InputError(f"the rate of {kind} must be a number from 0 to 1, not {brief(rate)}")
    return {kind: float(given[kind]) for kind in KINDS if given.get(kind)}


class RandomErrors:
    """The errors of one episode. They have their own random stream, so they leave its deals alone."""

    def __init__(self, rates: dict[str, float], seed: int) -> None:
        self._rates = rates
        self._rng = np.random.default_rng([stream(seed, TABLE_ERRORS, 0), 1])

    def before_move(self, game: Game, may_end_hand: bool = True) -> None:
        for earlier in game.uncalled:
            if self._rng.random() < NOTICED:
                game.call(earlier)
        for kind, rate in self._rates.items():  # a play out of turn comes last: only a move may follow it
            if self._rng.random() < rate:
                finished = len(game.results)
                error = self._commit(game, kind)
                must_call = not may_end_hand and len(game.results) > finished
                if error and (must_call or self._rng.random() < NOTICED):
                    game.call(error)

    def _commit(self, game: Game, kind: str) -> Incident | None:
        """Have a seat make the error, if any can."""
        errors = TableErrors(state_of(game))
        for seat in self._rng.permutation(game.rules.players).tolist():
            if kind == "exposed_tile":
                return game.expose(seat, self._any(game.hands[seat]))
            if kind == "overdraw" and game.boneyard:
                return game.overdraw(seat)
            if kind == "underdraw" and errors.may_underdraw(seat):
                return game.underdraw(seat)
            if kind == "out_of_turn" and (actions := errors.actions_out_of_turn(seat)):
                return game.play_out_of_turn(seat, self._any(actions))
        return None

    def _any(self, choices: Any) -> Any:
        return choices[self._rng.integers(len(choices))]
