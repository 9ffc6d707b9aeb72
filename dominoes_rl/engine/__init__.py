"""The rules of the game, once: compiled kernels under a checked `Game`."""

from dominoes_rl.engine.game import Game, HandResult, IllegalActionError
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.view import View

__all__ = ["Game", "HandResult", "IllegalActionError", "Rules", "View"]
