"""Draw the README's picture: python docs/images/draw_game.py"""

from pathlib import Path

import numpy as np

from dominoes_rl import Game, render
from dominoes_rl.agents import load_agent


def picture() -> str:
    """The first position, from seed 0 up, in which seat 0 has a choice late in a well-filled hand."""
    greedy = load_agent("greedy")
    for seed in range(1000):
        game, rng = Game(seed=seed), np.random.default_rng(seed)
        while game.winner is None:
            view = game.view(game.seat)
            laid = view.rules.num_tiles - view.boneyard_size - sum(view.hand_sizes)
            lively = laid >= 14 and min(view.hand_sizes) >= 4 and min(view.scores) > 0
            if view.seat == 0 and lively and len(view.legal_actions) > 1:
                return render.svg(view, ["You", "greedy"])
            game.play(greedy.act(view, rng))
    raise RuntimeError("no such position came up")


if __name__ == "__main__":
    Path(__file__).with_name("game.svg").write_text(picture() + "\n", encoding="utf-8")
