"""`play_hand_on`: the one loop in which a person plays against agents, under every face.

A face says how the person chooses, and shows each move as it comes:

    terminal.py     asks at a prompt, and prints
    notebook.py     asks with `input`, and draws
    web/hosted.py   has one choice from a request, and pauses at the next
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Game, View

PERSON = 0  # their seat
QUIT_WORDS = ("q", "quit", "exit")

Choose = Callable[[View], int | None]  # None pauses the hand


class Move(NamedTuple):
    """One action, once it has been played."""

    seat: int
    turn: tuple[int, ...]  # that seat's draws in a row, and then this action
    ends_turn: bool  # it isn't a draw


def play_hand_on(game: Game, person: Choose | None, agents: Callable[[View], int]) -> Iterator[Move]:
    """Play until the hand ends, or the person pauses it. With no `person`, the agents hold every seat."""
    finished = len(game.results)
    turn: tuple[int, ...] = ()
    while len(game.results) == finished:
        view = game.view(game.seat)
        action = person(view) if person and view.seat == PERSON else agents(view)
        if action is None:
            return
        game.play(action)
        turn = (*turn, action)
        ends_turn = action != game.rules.draw_action
        yield Move(view.seat, turn, ends_turn)
        if ends_turn:
            turn = ()


def forced_move(view: View) -> int | None:
    """A draw or a pass, which is made for the person."""
    first = view.legal_actions[0]
    return None if view.rules.placement(first) else first


class Opponents:
    """The agents of one game in this process. `by_seat` has the `Seats` of each seat after the person's."""

    def __init__(self, by_seat: Sequence[Seats], seed: int | None) -> None:
        self._by_seat = dict(enumerate(by_seat, PERSON + 1))
        self._rng = np.random.default_rng(seed)

    def sit_down(self, seat: int) -> None:
        agent = self._by_seat[seat]
        agent.one_at_a_time()
        if agent.needs_starting:
            agent.join(0, seat)

    def ask(self, view: View) -> int:
        return self._by_seat[view.seat].ask(view, self._rng)
