"""The coach: what each move is worth, and which moves of a record cost most."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.explanation import Explanation
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.protocol import check_rules
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.agents.search.points import points_and_chances
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.tiles import mask_of
from dominoes_rl.records.record import Record, checked_record

NEGLIGIBLE = 0.05  # points; such a cost would print as 0.0
STANDARD_ERRORS = 2.5  # how many of them a cost must exceed to be called a mistake
SMALL_GAP = 2.0  # points; a larger cost is never called close, however noisy it is


@dataclass(frozen=True)
class Verdict:
    """The coach's opinion of one decision. It rests on what the mover knew, not on how the hand turned out.

    Attributes:
        hand: Which hand it was in, as an index into the record's `results`.
        view: What the mover knew.
        played: The action that it chose.
        values: What the coach ranks the legal actions by. Far from the target, they are close to `points`.
        points: The net points of this hand that the coach expects from each legal action.
        chances: The chance of winning the match after each, or None if the coach knows only points.
        error: The standard error of `cost`, or 0 if the coach states none.
        exact: Whether the position was solved, so that the values are the net points under best play.
    """

    hand: int
    view: View
    played: int
    values: dict[int, float]
    points: dict[int, float]
    chances: dict[int, float] | None = None
    error: float = 0.0
    exact: bool = False

    @property
    def best(self) -> int:
        """The action that the coach values most."""
        return max(self.values, key=self.values.__getitem__)

    @property
    def cost(self) -> float:
        """How far the played action's value falls short of the best one's."""
        return self.values[self.best] - self.values[self.played]

    @property
    def points_lost(self) -> float:
        """The expected net points that it gave up against the best action, or 0 if it scores more."""
        return max(self.points[self.best] - self.points[self.played], 0.0)

    @property
    def is_mistake(self) -> bool:
        """Whether the cost is more than the coach's own noise."""
        return self.cost >= NEGLIGIBLE and self.cost > STANDARD_ERRORS * self.error


def is_doubtful(verdict: Verdict) -> bool:
    """Whether the cost is large, but within the coach's noise."""
    return verdict.cost > SMALL_GAP and not verdict.is_mistake


def looks_worse(verdict: Verdict) -> bool:
    """Whether people are told of the move, be the coach sure or not."""
    return verdict.is_mistake or is_doubtful(verdict)


def severity(verdict: Verdict) -> tuple[float, float]:
    """People see first the mistakes that lost most of the chance of the match, and then most points."""
    chances = verdict.chances
    chance_lost = chances[verdict.best] - chances[verdict.played] if chances else 0.0
    return chance_lost, verdict.points_lost


def plays(name: str, rules: Rules) -> bool:
    """Whether the built-in of this name can play these rules."""
    try:
        check_rules(load_agent(name), rules)
    except InputError:
        return False
    return True


def default_coach(rules: Rules) -> str:
    return "master" if plays("master", rules) else "search"


def load_coach(rules: Rules, coach: AgentSpec | Seats | None = None) -> Seats:
    """An agent that can `explain`."""
    if isinstance(coach, Seats):
        return coach
    seats = Seats(default_coach(rules) if coach is None else coach, rules)
    if not callable(getattr(seats.agent, "explain", None)):
        raise InputError(f"{brief(coach)} can't explain its moves; choose search, expert or master as coach")
    seats.one_at_a_time()
    return seats


class Advice(NamedTuple):
    """All that is shown of one position, in a hint or a review."""

    verdicts: list[Verdict]  # on each move that lays a tile, as if it were played, the best first
    explanation: Any  # a user's coach need give only its `values`


def ask_coach(coach: Seats, view: View, seed: int = 0, game: str = "hint", hand: int = 0) -> Advice:
    # The random numbers come from the position, so that a hint and a review of it always agree.
    said = coach.explain(view, np.random.default_rng([seed, mask_of(view.hand), len(view.history)]), game)
    values = said.values
    errors = getattr(said, "errors", {})
    exact = getattr(said, "exact", False)
    is_for_the_match = isinstance(said, Explanation) and bool(values)
    if isinstance(coach.agent, Policy) and values:
        is_for_the_match = coach.agent.network_for(view.rules).notes.get("objective") != "points"
        solved = solved_values(view)  # a network can't solve a position by itself
        if solved is not None:
            values = dict(zip(view.legal_actions, solved.tolist(), strict=True))
            errors = {}
            exact = True
    points = values
    chances = None
    if is_for_the_match:
        both = points_and_chances(view, np.array([values[action] for action in view.legal_actions]), exact)
        points, chances = (dict(zip(view.legal_actions, each.tolist(), strict=True)) for each in both)
    verdicts = [
        Verdict(hand, view, action, values, points, chances, errors.get(action, 0.0), exact)
        for action in values
    ]
    return Advice(sorted(verdicts, key=lambda verdict: verdict.cost), said)


def review_record(
    record: Record,
    coach: AgentSpec | Seats | None = None,
    *,
    seats: Collection[int] | None = None,
    hand: int | None = None,
    seed: int = 0,
) -> list[Verdict]:
    """Ask a coach what each real decision of a saved game cost.

    Args:
        record: The game.
        coach: An agent that can `explain` its moves, such as "search", "expert" or "master". The default is
            "master", or "search" under rules that "master" doesn't know.
        seats: The seats whose decisions are reviewed. None is all of them.
        hand: The one hand to review, counted from 0. None is all of them.
        seed: Fixes the random numbers of a coach that guesses at the hidden tiles.

    Returns:
        A `Verdict` on each decision, the costliest first.

    >>> from dominoes_rl import Game
    >>> game = Game(seed=7)
    >>> while not game.results:
    ...     game.play(game.legal_actions[0])
    >>> worst = review_record(Record.of(game), seats=[0])[0]
    >>> worst.cost > 0, worst.best in worst.view.legal_actions
    (True, True)
    """
    explainer = load_coach(checked_record(record).rules, coach)
    seed = checked_seed(seed)
    if hand is not None:
        hand = whole_number("hand", hand, 0, len(record.results) - 1)
    if seats is not None:
        seats = [whole_number("seat", seat, 0, record.rules.players - 1) for seat in seats]
    explainer.start("review", range(record.rules.players) if seats is None else sorted(set(seats)))
    verdicts = []
    for number, game, action in record.positions():
        wanted = hand in (None, number) and (seats is None or game.seat in seats)
        if wanted and len(game.legal_actions) > 1:
            advice = ask_coach(explainer, game.view(game.seat), seed, "review", number)
            verdicts += [verdict for verdict in advice.verdicts if verdict.played == action]
    return sorted(verdicts, key=lambda verdict: -verdict.cost)


def move_in_words(action: int, view: View) -> str:
    """Such as "6-3 on the 6", "6-3" for a lead, "draw" or "pass"."""
    words = view.rules.describe(action)
    placement = view.rules.placement(action)
    return f"{words} on the {placement[0]}" if placement and view.ends else words


def gap_in_words(verdict: Verdict) -> str:
    """How far a move falls short of the best: in points, unless it is only the chance that differs much."""
    if verdict.points_lost >= 1 or not verdict.chances:
        return f"{verdict.points_lost:.1f} points"
    return f"{verdict.chances[verdict.best] - verdict.chances[verdict.played]:.1%} in the chance of the match"


def verdict_in_words(verdict: Verdict) -> str:
    played, best = (
        f"{move_in_words(action, verdict.view)} ({verdict.points[action]:+z.1f})"
        for action in (verdict.played, verdict.best)
    )
    lost = f"{verdict.points_lost:.1f}"
    if verdict.points_lost < NEGLIGIBLE:
        lost = "no"
    elif verdict.exact:
        lost = f"exactly {lost}"
    words = f"{played} cost {lost} points; better was {best}"
    if is_doubtful(verdict):
        words = f"{played} looks worse than {best} by {gap_in_words(verdict)}. The coach isn't sure"
    if not verdict.chances:
        return words
    after = verdict.chances[verdict.played]
    possible = verdict.chances[verdict.best]
    return f"{words}. Chance of the match: {after:.1%} instead of {possible:.1%}"
