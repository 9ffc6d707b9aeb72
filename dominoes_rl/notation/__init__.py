"""Tiles, moves and positions as people and other programs write them. `View` is the public face of this."""

from dominoes_rl.notation.moves import parse_move
from dominoes_rl.notation.positions import view_from_line, view_from_moves

__all__ = ["parse_move", "view_from_line", "view_from_moves"]
