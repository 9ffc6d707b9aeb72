"""One hand against an agent, drawn in a notebook. It uses `input`, which hosted notebooks have too."""

from collections.abc import Callable

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Game, HandResult, Rules, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.render import svg
from dominoes_rl.render.words import bracketed, counted, turn_in_words

YOU = 0


def play_hand(agent: AgentSpec, rules: Rules | None = None, seed: int | None = None) -> None:
    """Play one hand against an agent, in a notebook. You type each move, such as 6-3, or quit.

    Args:
        agent: An agent, or anything that `load_agent` takes. It holds every seat but yours, which is seat 0.
        rules: Which game is played. The default is `Rules()`, the standard two-player Draw game.
        seed: Fixes the deal. None picks one at random.
    """
    from IPython.display import SVG, display

    game, rng = Game(rules, seed), np.random.default_rng(seed)
    opponent, others = Seats(agent, game.rules), range(1, game.rules.players)
    names = ["You", *(f"Bot {seat}" if len(others) > 1 else "The bot" for seat in others)]
    picture = display(SVG(svg(game.view(YOU), names)), display_id=True)

    def draw(view: View) -> None:
        if picture:  # outside a notebook there is none
            picture.update(SVG(svg(view, names)))

    opponent.one_at_a_time()
    opponent.start(0, others)
    turn: list[int] = []
    while not game.results:
        seat, view = game.seat, game.view(game.seat)
        action = _your_move(view, draw) if seat == YOU else opponent.ask(view, rng)
        if action is None:
            return
        game.play(action)
        turn.append(action)
        if action != game.rules.draw_action:
            print(f"{names[seat]} {turn_in_words(turn, game.rules)}.")
            turn = []
    draw(state_of(game).final_view(YOU))
    print(_in_words(game.results[0], names))


def _your_move(view: View, draw: Callable[[View], None]) -> int | None:
    """None if the person stops. Draws and passes are made for them."""
    if view.rules.placement(view.legal_actions[0]) is None:
        return view.legal_actions[0]
    draw(view)
    choices = ", ".join(map(view.rules.describe, view.legal_actions))
    while True:
        try:
            typed = input(f"Your move ({choices}, or quit): ").strip()
        except (EOFError, NotImplementedError):  # the notebook is being run with nobody at the keyboard
            print("Run this cell yourself to play.")
            return None
        if typed.lower() in ("q", "quit", "exit"):
            return None
        try:
            return (
                view.legal_actions[0]
                if len(view.legal_actions) == 1 and not typed
                else view.parse_move(typed)
            )
        except InputError as error:
            print(error)


def _in_words(result: HandResult, names: list[str]) -> str:
    left = [
        f"{name} had {bracketed(hand)} left." for name, hand in zip(names, result.hands, strict=True) if hand
    ]
    if result.winner is None:
        return " ".join([*left, "The hand was blocked with a tie, so nobody scored."])
    how = "had the fewest dots in a blocked hand" if result.blocked else "went out"
    return " ".join([*left, f"{names[result.winner]} {how}, and scored {counted(result.points, 'point')}."])
