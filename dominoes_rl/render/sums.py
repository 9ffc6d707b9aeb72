"""The sum that scored a hand, written out for people. Its terms come from engine/scoring.py."""

from collections.abc import Sequence

from dominoes_rl.engine import HandResult, Rules
from dominoes_rl.engine.scoring import Term

MINUS = "\N{MINUS SIGN}"


def sum_in_words(result: HandResult, terms: Sequence[Term], rules: Rules) -> tuple[str, str]:
    """A sentence that says how a hand was scored, and the sum itself, unless it is a single number."""
    if result.winner is None:
        return "The fewest dots are shared, so nobody scores.", ""
    added = [term.dots for term in terms if term.weight > 0]
    taken_off = [term for term in terms if term.weight < 0]
    total = " + ".join(map(str, added))
    if not taken_off:
        if len(added) == 1:
            tiles = [str(sum(tile)) for hand in result.hands for tile in hand]
            return "That scores the dots in the other hand.", " + ".join(tiles) if len(tiles) > 1 else ""
        return f"That scores the dots in the {'opposing' if rules.teams else 'other'} hands.", total
    own = " + ".join(str(term.dots) for term in taken_off)
    if len(taken_off) > 1:
        return "The team with fewer dots scores the difference.", f"({total}) {MINUS} ({own})"
    if len(added) == 1:
        return "The hand with fewer dots scores the difference.", f"{total} {MINUS} {own}"
    if taken_off[0].weight == -1:
        return "The fewest dots score all other hands, less their own.", f"{total} {MINUS} {own}"
    differences = " + ".join(f"({dots} {MINUS} {own})" for dots in added)
    return "The fewest dots score the difference to each other hand.", differences
