"""For lessons in a notebook: checking a student's code, and playing a hand."""

from typing import TYPE_CHECKING

from dominoes_rl._leaves import leaf_loader
from dominoes_rl.notebook.checks import check, expect

if TYPE_CHECKING:
    from dominoes_rl.play.notebook import play_hand

__all__ = ["check", "expect", "play_hand"]
__getattr__ = leaf_loader(__name__, __all__)
