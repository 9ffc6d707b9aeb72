"""One hand against an agent, drawn in a notebook. It uses `input`, which hosted notebooks have too."""

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Game, HandResult, Rules, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.play.session import PERSON, QUIT_WORDS, Opponents, forced_move, play_hand_on
from dominoes_rl.render import svg
from dominoes_rl.render.words import bracketed, counted, turn_in_words


def play_hand(agent: AgentSpec, rules: Rules | None = None, seed: int | None = None) -> None:
    """Play one hand against an agent, in a notebook. You type each move, such as 6-3, or quit.

    Args:
        agent: An agent, or anything that `load_agent` takes. It holds every seat but yours, which is seat 0.
        rules: Which game is played. The default is `Rules()`, the standard two-player Draw game.
        seed: Fixes the deal. None picks one at random.
    """
    from IPython.display import SVG, display

    game = Game(rules, seed)
    others = range(1, game.rules.players)
    opponents = Opponents([Seats(agent, game.rules)] * len(others), seed)
    names = ["You", *(f"Bot {seat}" if len(others) > 1 else "The bot" for seat in others)]
    picture = display(SVG(svg(game.view(PERSON), names)), display_id=True)

    def draw(view: View) -> None:
        if picture:  # outside a notebook there is none
            picture.update(SVG(svg(view, names)))

    def choose(view: View) -> int | None:
        forced = forced_move(view)
        if forced is not None:
            return forced
        draw(view)
        return _typed_move(view)

    for seat in others:
        opponents.sit_down(seat)
    for move in play_hand_on(game, choose, opponents.ask):
        if move.ends_turn:
            print(f"{names[move.seat]} {turn_in_words(move.turn, game.rules)}.")
    if game.results:
        draw(state_of(game).final_view(PERSON))
        print(_in_words(game.results[0], names))


def _typed_move(view: View) -> int | None:
    """None if the person stops."""
    choices = ", ".join(map(view.rules.describe, view.legal_actions))
    while True:
        try:
            typed = input(f"Your move ({choices}, or quit): ").strip()
        except (EOFError, NotImplementedError):  # the notebook is being run with nobody at the keyboard
            print("Run this cell yourself to play.")
            return None
        if typed.lower() in QUIT_WORDS:
            return None
        if len(view.legal_actions) == 1 and not typed:
            return view.legal_actions[0]
        try:
            return view.parse_move(typed)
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
