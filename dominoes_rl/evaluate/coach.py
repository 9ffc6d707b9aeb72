"""The coach: what each move is worth, and which moves of a record cost most."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.protocol import check_rules
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.tiles import mask_of
from dominoes_rl.records.record import Record, checked_record

NEGLIGIBLE = 0.05  # points; such a cost would print as 0.0
STANDARD_ERRORS = 2.5  # how many of them a cost must exceed to be called a mistake

FOR_SCALE = ("random", "greedy", "heuristic", "expert")


class _Decision(NamedTuple):
    hand: int
    view: View
    played: int
    values: dict[int, float]


class Verdict(_Decision):
    """The coach's opinion of one decision. It rests on what the mover knew, not on how the hand turned out.

    It unpacks as its first four attributes.

    Attributes:
        hand: Which hand it was in, as an index into the record's `results`.
        view: What the mover knew.
        played: The action that it chose.
        values: The net points that the coach expects from each legal action.
        error: The standard error of `cost`, or 0 if the coach states none.
        exact: Whether the position was solved, so that the values are the net points under best play.
    """

    error: float = 0.0
    exact: bool = False

    @property
    def best(self) -> int:
        """The action that the coach values most."""
        return max(self.values, key=self.values.__getitem__)

    @property
    def cost(self) -> float:
        """The expected net points that the played action gave up against the best one."""
        return self.values[self.best] - self.values[self.played]

    @property
    def is_mistake(self) -> bool:
        """Whether the cost is more than the coach's own noise."""
        return is_clear(self.cost, self.error)


def with_error(verdict: Verdict, error: float, exact: bool) -> Verdict:
    verdict.error, verdict.exact = error, exact
    return verdict


def is_clear(gap: float, error: float) -> bool:
    return gap >= NEGLIGIBLE and gap > STANDARD_ERRORS * error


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


def ask_coach(coach: Seats, view: View, seed: int = 0, game: str = "hint") -> Any:
    """The coach's explanation. A network can't solve a position by itself, so that is done for it."""
    # The random numbers come from the position, so that a hint and a review of it always agree.
    rng = np.random.default_rng([seed, mask_of(view.hand), len(view.history)])
    explanation = coach.explain(view, rng, game)
    if isinstance(coach.agent, Policy) and explanation.values and (solved := solved_values(view)) is not None:
        values = dict(zip(view.legal_actions, solved.tolist(), strict=True))
        return replace(explanation, values=values, errors=dict.fromkeys(values, 0.0), exact=True)
    return explanation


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
    explainer, seed = load_coach(checked_record(record).rules, coach), checked_seed(seed)
    if hand is not None:
        hand = whole_number("hand", hand, 0, len(record.results) - 1)
    if seats is not None:
        seats = [whole_number("seat", seat, 0, record.rules.players - 1) for seat in seats]
    explainer.start("review", range(record.rules.players) if seats is None else sorted(set(seats)))
    verdicts = []
    for number, game, action in record.positions():
        wanted = hand in (None, number) and (seats is None or game.seat in seats)
        if wanted and len(game.legal_actions) > 1:
            view = game.view(game.seat)
            said = ask_coach(explainer, view, seed, "review")  # a user's coach need give only the values
            error, exact = getattr(said, "errors", {}).get(action, 0.0), getattr(said, "exact", False)
            verdicts.append(with_error(Verdict(number, view, action, said.values), error, exact))
    return sorted(verdicts, key=lambda verdict: -verdict.cost)


def move_in_words(action: int, view: View) -> str:
    """Such as "6-3 on the 6", "6-3" for a lead, "draw" or "pass"."""
    words, placement = view.rules.describe(action), view.rules.placement(action)
    return f"{words} on the {placement[0]}" if placement and view.ends else words


def verdict_in_words(verdict: Verdict) -> str:
    played, best = (
        f"{move_in_words(action, verdict.view)} ({verdict.values[action]:+.1f})"
        for action in (verdict.played, verdict.best)
    )
    return f"{played} cost {'exactly ' * verdict.exact}{verdict.cost:.1f} points; better was {best}"


# A player's loss per decision, beside what built-in agents would have lost in the same positions.


class Losses:
    """Running totals, for decisions under any of these rules."""

    def __init__(self, rule_sets: Iterable[Rules]) -> None:
        rule_sets = set(rule_sets)
        names = [name for name in FOR_SCALE if all(plays(name, rules) for rules in rule_sets)]
        self._agents: dict[str, Any] = {name: load_agent(name) for name in names}
        self._own, self._theirs = 0.0, dict.fromkeys(names, 0.0)
        self.decisions = 0

    def add(self, verdict: Verdict) -> None:
        self.decisions += 1
        self._own += verdict.cost
        for name, agent in self._agents.items():
            for action, chance in agent.probabilities(verdict.view).items():
                self._theirs[name] += chance * (verdict.values[verdict.best] - verdict.values[action])

    @property
    def own(self) -> float:
        return self._own / self.decisions

    @property
    def built_in(self) -> dict[str, float]:
        return {name: total / self.decisions for name, total in self._theirs.items()}
