"""For lessons in a notebook: checking a student's code, and playing a hand."""

from dominoes_rl.notebook.checks import check, expect
from dominoes_rl.notebook.playing import play_hand

__all__ = ["check", "expect", "play_hand"]
