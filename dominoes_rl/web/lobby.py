"""The games that the server holds."""

import threading
import time
from collections import OrderedDict

from dominoes_rl.web.hosted_games import Sitting
from dominoes_rl.web.refusals import MissingError, UnavailableError

MAX_GAMES = 500
IDLE_MINUTES = 30  # when the lobby is full, a game left alone this long makes way for a new one


class Lobby:
    def __init__(self) -> None:
        self._sittings: OrderedDict[str, tuple[Sitting, float]] = OrderedDict()  # longest idle first
        self._lock = threading.Lock()

    def add(self, sitting: Sitting) -> None:
        with self._lock:
            if len(self._sittings) >= MAX_GAMES:
                idlest, last_used = next(iter(self._sittings.values()))
                if time.monotonic() - last_used < 60 * IDLE_MINUTES:
                    raise UnavailableError(f"all {MAX_GAMES} tables are in use; try again later")
                del self._sittings[idlest.id]
            self._sittings[sitting.id] = sitting, time.monotonic()

    def find(self, game: str) -> Sitting:
        with self._lock:
            if game not in self._sittings:
                raise MissingError("the server no longer has this game; start a new one")
            sitting, _ = self._sittings.pop(game)
            self._sittings[game] = sitting, time.monotonic()
            return sitting

    def remove(self, game: str) -> None:
        with self._lock:
            self._sittings.pop(game, None)
