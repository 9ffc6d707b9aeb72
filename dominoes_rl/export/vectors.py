"""Test vectors: positions, each with the model's inputs and its answer, for checking a port of the recipe."""

import copy
import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.notation.messages import position_of

FORMAT_VERSION = 1
VECTORS = 1000
HANDS_A_MATCH = 12  # at most, so that a high target doesn't make them all one match's
CLOSE_CALL = 0.99  # of the best move's probability; another runtime's rounding might prefer a move so near


def vectors_text(policy: Policy, rules: Rules) -> str:
    """A JSON document, with one vector on each line."""
    softened = copy.copy(policy)
    softened.temperature = 1.0
    views = itertools.islice(_views(rules), 10 * VECTORS)
    clear = (view for view in views if not _is_close_call(softened, view))
    lines = [
        json.dumps(_vector(policy, view), separators=(",", ":")) for view in itertools.islice(clear, VECTORS)
    ]
    head = f'"format_version": {FORMAT_VERSION}, "rules": {json.dumps(asdict(rules))}'
    return "{" + head + ', "vectors": [\n' + ",\n".join(lines) + "\n]}\n"


def _views(rules: Rules) -> Iterator[View]:
    """The mover's views in matches of random play, which draws and passes more often than good play."""
    rng = np.random.default_rng(0)
    for seed in itertools.count():
        game = Game(rules, seed)
        while game.winner is None and len(game.results) < HANDS_A_MATCH:
            yield game.view(game.seat)
            game.play(rng.choice(game.legal_actions))


def _is_close_call(softened: Policy, view: View) -> bool:
    *_, second, best = sorted([0.0, *softened.probabilities(view).values()])
    return second > CLOSE_CALL * best


def _vector(policy: Policy, view: View) -> dict[str, Any]:
    action = policy.act(view, np.random.default_rng(0))
    return position_of(view) | {
        "observation": observation_of(view).tolist(),
        "action_mask": [int(each in view.legal_actions) for each in range(view.rules.num_actions)],
        "action": action,
        "move": view.rules.describe(action),
    }
