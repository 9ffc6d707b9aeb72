"""Users' agents, good and bad. The bad ones go wrong a few moves into a hand."""

import os
import random
import signal
import sys
import time
from pathlib import Path

from dominoes_rl.agents import load_agent


def named(name):
    return f"{Path(__file__)}:{name}"


class Chancer:
    def act(self, view, rng):
        return rng.choice(view.legal_actions)


class Sloppy:
    """It prints, ignores its `rng`, and fails if it is shown two seats of one game."""

    rngs = ()

    def act(self, view, rng):
        if not any(rng is each for each in self.rngs):
            self.rngs += (rng,)
        assert rng is self.rngs[-1]
        print("thinking")
        return random.choice(view.legal_actions)


class Faulty:
    def act(self, view, rng):
        return self.fault(view) if len(view.history) > 6 and view.scores != (0, 0) else view.legal_actions[0]


class Raises(Faulty):
    def fault(self, view):
        raise KeyError("lost my tiles")


class Illegal(Faulty):
    def fault(self, view):
        return max(set(range(49)) - set(view.legal_actions))


class Hangs(Faulty):
    def fault(self, view):
        while True:
            try:
                time.sleep(60)
            except Exception:
                continue


class HangsHoldingTheLock(Faulty):
    def fault(self, view):
        return sum(range(10**15))


class Exits(Faulty):
    def fault(self, view):
        sys.exit(0)


class Vanishes(Faulty):
    def fault(self, view):
        os._exit(0)


class KillsItself(Faulty):
    def fault(self, view):
        os.kill(os.getpid(), signal.SIGKILL)


class DiesLoading:
    def __init__(self):
        os._exit(3)


class TwoPlayersOnly:
    def act(self, view, rng):
        if view.rules.players > 2:
            raise ValueError("too many for me")
        return load_agent("greedy").act(view, rng)
