"""The games that the server holds."""

import threading
import time
from collections import OrderedDict

from dominoes_rl.web.hosted_games import HostedGame
from dominoes_rl.web.refusals import MissingError, UnavailableError

MAX_GAMES = 500
IDLE_MINUTES = 30  # when the lobby is full, a game left alone this long makes way for a new one


class Lobby:
    def __init__(self) -> None:
        self._games: OrderedDict[str, tuple[HostedGame, float]] = OrderedDict()  # longest idle first
        self._lock = threading.Lock()

    def add(self, hosted: HostedGame) -> None:
        with self._lock:
            if len(self._games) >= MAX_GAMES:
                idlest, last_used = next(iter(self._games.values()))
                if time.monotonic() - last_used < 60 * IDLE_MINUTES:
                    raise UnavailableError(f"all {MAX_GAMES} tables are in use; try again later")
                del self._games[idlest.id]
            self._games[hosted.id] = hosted, time.monotonic()

    def find(self, game: str) -> HostedGame:
        with self._lock:
            if game not in self._games:
                raise MissingError("the server no longer has this game; start a new one")
            hosted, _ = self._games.pop(game)
            self._games[game] = hosted, time.monotonic()
            return hosted

    def remove(self, game: str) -> None:
        with self._lock:
            self._games.pop(game, None)
