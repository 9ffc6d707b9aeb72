"""Users' agents that act in batches, good and bad, and one that keeps notes."""

import time

import numpy as np


def named(name):
    return f"{__file__}:{name}"


class Last:
    """One by one, it lays its last legal move unless it has drawn an odd number of tiles."""

    def act(self, view, rng):
        return view.legal_actions[0 if len(view.drawn) % 2 else -1]


class LastInBatches:
    def __init__(self):
        self.sizes = []

    def act_batch(self, positions, rng):
        assert (positions.action_mask.sum(1) > 1).all()
        self.sizes.append(len(positions))
        return [Last().act(positions.view(i), rng) for i in range(len(positions))]


class Chancer:
    def act_batch(self, positions, rng):
        return (positions.action_mask * (1 + rng.random(positions.action_mask.shape))).argmax(1)


class Faulty:
    def __init__(self, fault):
        self.fault = fault

    def act_batch(self, positions, rng):
        actions = positions.moves[:, 0].copy()
        if self.fault == "illegal":
            actions[-1] = positions.rules.pass_action
        elif self.fault == "raises":
            raise KeyError("lost my tiles")
        elif self.fault == "hangs":
            time.sleep(600)
        wrong = {"column": actions[:, None], "short": actions[1:], "floats": actions / 1, "nothing": None}
        return wrong.get(self.fault, actions)


class NoteKeeper:
    """It fails unless it is reset for each game, and then shown just that game's positions of one seat."""

    games = 0

    def reset(self):
        NoteKeeper.games += 1
        self.last = None

    def act(self, view, rng):
        if self.last:
            assert view.seat == self.last.seat and np.all(np.array(view.scores) >= self.last.scores)
        self.last = view
        return view.legal_actions[0]
