"""Positions and scores in plain ASCII, for terminals and logs."""

import itertools
import textwrap
from collections.abc import Iterable, Sequence

from dominoes_rl._support.checks import InputError, brief, printable
from dominoes_rl._support.shell import plural
from dominoes_rl.engine import HandResult, Rules, View
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.engine.scoring import Term
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.render.line import line_of

WIDTH = 79

MINUS = "\N{MINUS SIGN}"


def text(view: View, names: Sequence[str] | None = None) -> str:
    """A position as a few lines of text, as one seat sees it.

    Args:
        view: What the seat knows, as from `game.view(seat)`.
        names: A name for each seat. The default is "Seat 0", "Seat 1" and so on.

    >>> from dominoes_rl import Game
    >>> game = Game(seed=7)
    >>> print(text(game.view(game.seat), ["Ana", "Ben"]))
    Draw to 100, 2 players. Boneyard: 14. Ana to move.
      Ana  0 points, 7 tiles
      Ben  0 points, 6 tiles; played 4-4
    Line: [4|4]
    Ends: 4 and 4
    Hand: [1|1] [2|2] [3|1] [4|1] [5|1] [5|2] [6|3]
    Legal: 4-1
    """
    names = seat_names(checked_view(view).rules, names)
    rows = [f"{view.rules}. Boneyard: {view.boneyard_size}. {status(view, names)}"]
    for seat, name in enumerate(names):
        shown = f", exposed {bracketed(view.exposed[seat])}" if view.exposed[seat] else ""
        moves = last_turn(view, seat)
        last = f"; {moves}" if moves else ""
        score = counted(view.scores[seat], "point")
        size = counted(view.hand_sizes[seat], "tile")
        rows.append(f"  {name:<{max(map(len, names))}}  {score}, {size}{shown}{last}")
    line = bracketed((tile.left, tile.right) for tile in line_of(view.history, view.rules))
    rows.append(_wrapped("Line: ", line or "empty"))
    if view.ends:
        rows.append("Ends: {} and {}".format(*view.ends))
    rows.append(_wrapped("Hand: ", bracketed(view.hand) or "empty"))
    if view.legal_actions:
        rows.append(_wrapped("Legal: ", ", ".join(map(view.rules.describe, view.legal_actions))))
    return "\n".join(rows)


def seat_names(rules: Rules, names: Sequence[str] | None = None) -> list[str]:
    """Names that are safe to show, each on one line."""
    if names is None:
        return [f"Seat {seat}" for seat in range(rules.players)]
    if len(names) != rules.players:
        raise InputError(f"give {rules.players} names, one a seat, not {brief(names)}")
    return [printable(name).replace("\n", "\\n") for name in names]


def status(view: View, names: Sequence[str]) -> str:
    if view.to_move is None:
        return "The hand is over." if 0 in view.hand_sizes else "The hand is blocked."
    return f"{names[view.to_move]} to {'move' if view.ends else 'lead'}."


def last_turn(view: View, seat: int) -> str:
    """What a seat did on its latest turn: "drew 2, played 6-3"."""
    turns = itertools.groupby(reversed(view.history), key=lambda move: move[0])
    actions = next(([action for _, action in moves] for mover, moves in turns if mover == seat), [])
    return turn_in_words(actions[::-1], view.rules)


def turn_in_words(actions: Sequence[int], rules: Rules) -> str:
    words = []
    for action, repeats in itertools.groupby(actions):
        if action == rules.draw_action:
            words.append(f"drew {len(list(repeats))}")
        else:
            words.append("passed" if action == rules.pass_action else f"played {rules.describe(action)}")
    return ", ".join(words)


def bracketed(tiles: Iterable[Tile]) -> str:
    return " ".join(f"[{a}|{b}]" for a, b in tiles)


def counted(number: int, thing: str) -> str:
    return f"{number} {plural(number, thing)}"


def _wrapped(label: str, words: str) -> str:
    return textwrap.fill(
        words, WIDTH, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False
    )


def sum_in_words(result: HandResult, terms: Sequence[Term], rules: Rules) -> tuple[str, str]:
    """A sentence that says how a hand was scored, and the sum itself, unless it is a single number."""
    if result.winner is None:
        return "The fewest dots are shared, so nobody scores.", ""
    if result.blocked:
        return _block(terms, rules)
    sentence, numbers = _going_out(result, terms, rules)
    if earned_capicua(result, terms):
        sentence = f"{sentence} The capicúa adds {rules.capicua}."
        numbers = [*numbers, rules.capicua]
    return sentence, _sum_of(numbers)


def earned_capicua(result: HandResult, terms: Sequence[Term]) -> bool:
    """Whether a hand scored more than its dots."""
    return result.points > sum(term.weight * term.dots for term in terms)


def _going_out(result: HandResult, terms: Sequence[Term], rules: Rules) -> tuple[str, list[int]]:
    added = [term.dots for term, hand in zip(terms, result.hands, strict=True) if hand and term.weight]
    if len(added) == 1:
        tiles = [sum(tile) for hand in result.hands for tile in hand]
        return "That scores the dots in the other hand.", tiles
    if rules.teams and rules.count == "all":
        return "That scores the dots in every hand, the partner's too.", added
    return f"That scores the dots in the {'opposing' if rules.teams else 'other'} hands.", added


def _sum_of(numbers: Sequence[int]) -> str:
    return " + ".join(map(str, numbers)) if len(numbers) > 1 else ""


def _block(terms: Sequence[Term], rules: Rules) -> tuple[str, str]:
    added = [term.dots for term in terms if term.weight > 0]
    taken_off = [term for term in terms if term.weight < 0]
    if not taken_off:
        winner = "The team with fewer dots scores" if rules.teams else "The fewest dots score"
        hands = "the opposing hands" if rules.teams else f"the other {plural(len(added), 'hand')}"
        whose = "every hand, the winner's too" if rules.count == "all" else f"{hands} in full"
        return f"{winner} {whose}.", _sum_of(added)
    total = " + ".join(map(str, added))
    own = " + ".join(str(term.dots) for term in taken_off)
    if len(taken_off) > 1:
        return "The team with fewer dots scores the difference.", f"({total}) {MINUS} ({own})"
    if len(added) == 1:
        return "The hand with fewer dots scores the difference.", f"{total} {MINUS} {own}"
    if taken_off[0].weight == -1:
        return "The fewest dots score all other hands, less their own.", f"{total} {MINUS} {own}"
    differences = " + ".join(f"({dots} {MINUS} {own})" for dots in added)
    return "The fewest dots score the difference to each other hand.", differences
