"""The sum that scored a hand, written out for people. Its terms come from engine/scoring.py."""

from collections.abc import Sequence

from dominoes_rl.engine import HandResult, Rules
from dominoes_rl.engine.scoring import Term

MINUS = "\N{MINUS SIGN}"


def sum_in_words(result: HandResult, terms: Sequence[Term], rules: Rules) -> tuple[str, str]:
    """A sentence that says how a hand was scored, and the sum itself, unless it is a single number."""
    if result.winner is None:
        return "The fewest dots are shared, so nobody scores.", ""
    if result.blocked:
        return _block(terms, rules)
    sentence, numbers = _going_out(result, terms, rules)
    if earned_capicua(result, terms):
        sentence, numbers = f"{sentence} The capicúa adds {rules.capicua}.", [*numbers, rules.capicua]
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
        hands = "the opposing hands" if rules.teams else f"the other hand{'s' * (len(added) > 1)}"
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
