"""An agent that writes down what it is built with, reset for and shown, in whichever process it runs."""

import json
import os
import secrets
from pathlib import Path
from types import SimpleNamespace

from dominoes_rl.agents import Positions


class Quiet:
    """It has no `reset`, so nothing says that it keeps notes."""

    def __init__(self, *arguments, **keywords):
        self.instance = secrets.token_hex(8)
        self.note("built", arguments=[arguments, keywords])

    def note(self, event, **details):
        with open(os.environ["SPY_LOG"], "a") as log:
            print(json.dumps({"instance": self.instance, "event": event, **details}), file=log)

    def see(self, view, **details):
        self.note("shown", seat=view.seat, moves=len(view.legal_actions), scores=view.scores, **details)
        return view.legal_actions[0]

    def act(self, view, rng):
        return self.see(view)

    def explain(self, view, rng):
        values = dict.fromkeys(view.legal_actions, 0.0)
        return SimpleNamespace(action=self.see(view), values=values)


class Spy(Quiet):
    def reset(self):
        self.note("reset")


class BatchSpy:
    __init__, note, see, reset = Quiet.__init__, Quiet.note, Quiet.see, Spy.reset

    def act_batch(self, positions, rng):
        return [self.see(positions.view(row), id=each) for row, each in enumerate(positions.ids.tolist())]

    def forget(self, ids):
        self.note("forget", ids=ids.tolist())


class TwoWaySpy(BatchSpy):
    def act(self, view, rng):
        return self.act_batch(Positions.of([view]), rng)[0]

    act_batch = BatchSpy.act_batch


def named(kind):
    return f"{__file__}:{kind.__name__}"


def lives(log):
    """What befell each instance, in order."""
    found = {}
    for event in map(json.loads, Path(log).read_text().splitlines()):
        found.setdefault(event["instance"], []).append(event)
    return list(found.values())
