"""From an agent's answers to its loss per decision."""

import heapq
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import printable
from dominoes_rl.evaluate.review.coach import Verdict, verdict_in_words
from dominoes_rl.evaluate.stats.formatting import fallback_note, signed, table
from dominoes_rl.evaluate.stats.intervals import Interval, Ratio, mean_interval, moments
from dominoes_rl.notation.messages import position_of
from dominoes_rl.render.words import counted, text

FORMAT_VERSION = 1
PHASES = {
    "13 or 14 tiles to draw": range(13, 15),
    "9 to 12": range(9, 13),
    "5 to 8": range(5, 9),
    "1 to 4": range(1, 5),
    "None": range(1),
}
WORST = 3  # how many positions are drawn
MOST_LOST = 168.0  # all the dots of the set, which bounds an interval that rests on one position


class Answers(NamedTuple):
    verdicts: list[Verdict]
    fallbacks: int | None  # how many of them a fallback gave, for an agent that has one


@dataclass(frozen=True)
class Phase:
    """An agent's loss in one phase of the hand.

    Attributes:
        name: How many tiles the boneyard has.
        share: The share of all decisions that come in this phase.
        loss_per_decision: The mean points that its moves lose there.
        loss_per_decision_ci: The 95% interval of that, as (low, high).
    """

    name: str
    share: float
    loss_per_decision: float
    loss_per_decision_ci: Interval


@dataclass(frozen=True)
class QuizResult:
    """What `quiz` found. Printing it gives a table, and draws the positions in which the agent lost most.

    Attributes:
        name: The agent's name.
        quiz: The name of the set of positions.
        seed: The seed of the agent's random numbers.
        loss_per_decision: The mean points by which its move falls short of the best.
        loss_per_decision_ci: The 95% interval of that, as (low, high).
        phases: A `Phase` for each size of the boneyard.
        verdicts: A `Verdict` on each answer, in the order asked.
        weights: How many decisions of real play each position stands for. Weight any mean by them.
        versus: The `QuizResult` of the agent that it was compared with, or None.
        difference: Its loss per decision less that agent's, so below 0 it is the better. Or None.
        difference_ci: The 95% interval of that.
        fallbacks: For an agent with a fallback, how many of the answers the fallback gave. Otherwise None.
    """

    name: str
    quiz: str
    seed: int
    loss_per_decision: float
    loss_per_decision_ci: Interval
    phases: tuple[Phase, ...]
    verdicts: tuple[Verdict, ...] = field(repr=False)
    weights: tuple[float, ...] = field(repr=False)
    versus: "QuizResult | None" = None
    difference: float | None = None
    difference_ci: Interval | None = None
    fallbacks: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """The object that `dominoes-rl quiz --json` prints. It has the worst answers, and not every one."""
        return {
            "format_version": FORMAT_VERSION,
            **{key: value for key, value in vars(self).items() if key not in ("verdicts", "weights")},
            "positions": len(self.verdicts),
            "phases": list(map(asdict, self.phases)),
            "worst": [_answer_json(number, verdict) for number, verdict in self._worst()],
            "versus": self.versus and self.versus.to_dict(),
        }

    def __str__(self) -> str:
        results = [self, self.versus] if self.versus else [self]
        rows = [
            [phases[0].name, f"{phases[0].share:.0%}", *map(_loss, phases)]
            for phases in zip(*(each.phases for each in results), strict=True)
        ]
        rows.append(["All", "100%", *map(_loss, results)])
        parts = [
            f"Points lost a decision in {len(self.verdicts):,} position{'s' * (len(self.verdicts) > 1)} "
            f"of {self.quiz}, seed {self.seed}. 95% intervals in brackets.",
            table(["Boneyard", "Decisions", *(each.name for each in results)], rows),
        ]
        for result in results:
            if result.fallbacks is not None:
                parts.append(fallback_note(result.name, result.fallbacks, len(result.verdicts)))
        if self.versus and self.difference_ci:
            low, high = self.difference_ci
            better = self.name if high < 0 else self.versus.name if low > 0 else None
            verdict = f"{better} is the better" if better else "that is within the noise"
            parts.append(f"The difference is {signed(self.difference, self.difference_ci)}, so {verdict}.")
        if worst := self._worst():
            parts.append(f"The {counted(len(worst), 'position')} in which {self.name} lost most:")
        for number, each in worst:
            names = ["Rival", "Rival"]
            names[each.view.seat] = "Agent"
            parts.append(f"Position {number}. {text(each.view, names)}\n{verdict_in_words(each)}")
        return printable("\n\n".join(parts))

    def _worst(self) -> list[tuple[int, Verdict]]:
        mistakes = [(number, each) for number, each in enumerate(self.verdicts, 1) if each.is_mistake]
        return heapq.nlargest(WORST, mistakes, key=lambda entry: entry[1].cost)


def marked(
    name: str,
    quiz: str,
    seed: int,
    answers: Answers,
    weights: np.ndarray,
    versus: QuizResult | None = None,
) -> QuizResult:
    verdicts, fallbacks = answers
    costs, phases = np.array([verdict.cost for verdict in verdicts]), []
    for phase, sizes in PHASES.items():
        if (within := np.array([verdict.view.boneyard_size in sizes for verdict in verdicts])).any():
            share = float(weights[within].sum() / weights.sum())
            phases.append(Phase(phase, share, *_mean_loss(costs[within], weights[within])))
    gap: Any = weighted_mean(costs - [each.cost for each in versus.verdicts], weights) if versus else ()
    asked = tuple(verdicts), tuple(weights.tolist())
    result = QuizResult(name, quiz, seed, *_mean_loss(costs, weights), tuple(phases), *asked, versus, *gap)
    return replace(result, fallbacks=fallbacks)


def weighted_mean(samples: np.ndarray, weights: np.ndarray) -> tuple[float, Interval]:
    """Each position comes from a hand of its own, so they are independent."""
    ratio = Ratio(*moments(weights * samples, weights).sum(axis=0).tolist())
    return ratio.value, mean_interval(ratio, MOST_LOST)


def _mean_loss(costs: np.ndarray, weights: np.ndarray) -> tuple[float, Interval]:
    mean, (low, high) = weighted_mean(costs, weights)
    return mean, (max(low, 0.0), high)


def _loss(result: QuizResult | Phase) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(result.loss_per_decision, *result.loss_per_decision_ci)


def _answer_json(number: int, verdict: Verdict) -> dict[str, Any]:
    name = verdict.view.rules.describe
    return {
        "position": number,
        **position_of(verdict.view),
        "played": name(verdict.played),
        "best": name(verdict.best),
        "cost": verdict.cost,
        "values": {name(action): value for action, value in verdict.values.items()},
    }
