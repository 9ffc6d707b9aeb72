"""`quiz`: measuring an agent by the points that its moves lose in standard positions."""

import contextlib
import heapq
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.shell import plural
from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.scoring import most_points
from dominoes_rl.engine.tiles import mask_of
from dominoes_rl.engine.view import view_of
from dominoes_rl.evaluate.coach import Verdict, verdict_in_words
from dominoes_rl.evaluate.formatting import signed, table
from dominoes_rl.evaluate.matches import Progress, checked_fraction, checked_time_limit, open_pool
from dominoes_rl.evaluate.provenance import weights_files
from dominoes_rl.evaluate.results import BaseResult, Counts, counts_in_words
from dominoes_rl.evaluate.running.job import TIME_LIMIT, Job, entrants_of
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.statistics import Interval, mean_interval, ratio_of
from dominoes_rl.notation.messages import position_of
from dominoes_rl.notation.positions import Watched
from dominoes_rl.render.words import counted, text

FORMAT = "dominoes-rl quiz"
VERSION = 1
FOLDER = Path(__file__).with_name("suites")  # a released quiz never changes; a new one gets a new file
STANDARD = "draw-v1"
RULES = Rules()
_ACTIONS = {RULES.describe(action): action for action in range(RULES.num_actions)}

PHASES = {
    "13 or 14 tiles to draw": range(13, 15),
    "9 to 12": range(9, 13),
    "5 to 8": range(5, 9),
    "1 to 4": range(1, 5),
    "None": range(1),
}
WORST = 3  # how many positions are drawn


class Question(NamedTuple):
    view: View
    values: dict[int, float]  # what each legal action is worth, in net points
    error: float  # the largest standard error among the gaps to the best move; 0 if the values are exact
    weight: float  # how many decisions of real play it stands for, on average 1


def read_questions(path: Path, fraction: float = 1.0) -> list[Question]:
    """The first questions of a file. They are in random order, so any start of it is a fair sample."""
    _, *lines = path.read_text(encoding="utf-8").splitlines()
    return list(map(_question, lines[: math.ceil(round(len(lines) * fraction, 6)) or 1]))


def _question(line: str) -> Question:
    """The file is ours, so it is spared the checks of `View.from_moves`, which take longer than a quiz."""
    entry = json.loads(line)
    watched = Watched(RULES, opening_forced=True, leader=0)
    for seat, move in entry["moves"]:
        watched.note(seat, _ACTIONS[move])
    watched.table["hands"][entry["seat"]] = mask_of(
        divmod(_ACTIONS[tile], RULES.max_pip + 1) for tile in entry["hand"]
    )
    view = view_of(RULES, watched.tables, 0, entry["seat"], watched.history)
    values = {_ACTIONS[move]: value for move, value in entry["values"].items()}
    return Question(view, values, entry["error"], entry["weight"])


def write_questions(path: Path, questions: Iterable[Question], notes: dict[str, object]) -> None:
    entries = [{"format": FORMAT, "version": VERSION, **notes}]
    for view, values, error, weight in questions:
        entry = {key: value for key, value in position_of(view).items() if key in ("seat", "hand", "moves")}
        entry["values"] = {view.rules.describe(action): round(value, 2) for action, value in values.items()}
        entries.append(entry | {"error": round(error, 2), "weight": round(weight, 4)})
    lines = (json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
    path.write_text("".join(lines), encoding="utf-8", newline="\n")


class Answers(NamedTuple):
    verdicts: list[Verdict]
    counts: dict[str, Any]  # by the names of the fields of `Counts`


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
class QuizResult(BaseResult, Counts):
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

    def _stored(self) -> dict[str, Any]:
        """It has the worst answers, and not every one."""
        stored = super()._stored()
        del stored["verdicts"], stored["weights"]
        worst = [_answer_json(number, verdict) for number, verdict in self._worst()]
        return stored | {"positions": len(self.verdicts), "worst": worst}

    def _paragraphs(self) -> Iterator[str]:
        asked = f"{len(self.verdicts):,} {plural(len(self.verdicts), 'position')} of {self.quiz}"
        yield f"Points lost a decision in {asked}, seed {self.seed}. 95% intervals in brackets."
        results = [self, self.versus] if self.versus else [self]
        rows = [
            [phases[0].name, f"{phases[0].share:.0%}", *map(_loss, phases)]
            for phases in zip(*(each.phases for each in results), strict=True)
        ]
        rows.append(["All", "100%", *map(_loss, results)])
        yield table(["Boneyard", "Decisions", *(each.name for each in results)], rows)
        for result in results:
            yield from counts_in_words(result.name, [result])
        if self.versus and self.difference_ci:
            low, high = self.difference_ci
            verdict = "that is within the noise"
            if high < 0:
                verdict = f"{self.name} is the better"
            elif low > 0:
                verdict = f"{self.versus.name} is the better"
            yield f"The difference is {signed(self.difference, self.difference_ci)}, so {verdict}."
        if worst := self._worst():
            yield f"The {counted(len(worst), 'position')} in which {self.name} lost most:"
        for number, each in worst:
            names = ["Rival", "Rival"]
            names[each.view.seat] = "Agent"
            yield f"Position {number}. {text(each.view, names)}\n{verdict_in_words(each)}"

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
    verdicts, counts = answers
    costs = np.array([verdict.cost for verdict in verdicts])
    phases = []
    for phase, sizes in PHASES.items():
        within = np.array([verdict.view.boneyard_size in sizes for verdict in verdicts])
        if within.any():
            share = float(weights[within].sum() / weights.sum())
            phases.append(Phase(phase, share, *_mean_loss(costs[within], weights[within])))
    loss, interval = _mean_loss(costs, weights)
    result = QuizResult(
        name, quiz, seed, loss, interval, tuple(phases), tuple(verdicts), tuple(weights.tolist()), **counts
    )
    if not versus:
        return result
    difference, interval = weighted_mean(costs - [each.cost for each in versus.verdicts], weights)
    return replace(result, versus=versus, difference=difference, difference_ci=interval)


def weighted_mean(samples: np.ndarray, weights: np.ndarray) -> tuple[float, Interval]:
    """Each position comes from a hand of its own, so they are independent."""
    ratio = ratio_of(weights * samples, weights)
    return ratio.value, mean_interval(ratio, most_points(RULES))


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


def quiz(
    agent: AgentSpec,
    versus: AgentSpec | None = None,
    *,
    fraction: float = 1.0,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> QuizResult:
    """Ask an agent for its move in standard positions of two-player Draw, and add up what its moves lose.

    Every move of every position was valued beforehand by a deep search, or exactly. So this needs far fewer
    decisions than matches do to tell two agents apart.

    Args:
        agent: An agent object, or anything that `load_agent` takes.
        versus: Another agent, to compare it with on the same positions.
        fraction: The share of the positions to ask, above 0 and at most 1. Lower it for a slow agent.
        seed: Fixes the agents' random numbers.
        workers: How many cores to use. None is all of them. The result doesn't depend on it.
        ray: The address of a running Ray cluster to ask on, as "HOST:PORT" or "auto".
        time_limit: The seconds that an agent may take over one position.
        progress: Called now and then with the number of answers so far and the number in all.

    Returns:
        A `QuizResult`, with the agent's loss per decision.

    Raises:
        AgentError: If an agent raises, answers with an illegal action, runs out of time or ends its process.

    >>> result = quiz("heuristic", versus="greedy", fraction=0.1)
    >>> result.loss_per_decision < result.versus.loss_per_decision, result.difference_ci[1] < 0
    (True, True)
    """
    fraction = checked_fraction(fraction)
    seed = checked_seed(seed)
    time_limit = checked_time_limit(time_limit)
    entrants = entrants_of([agent] if versus is None else [agent, versus], 2)
    for entrant in entrants:
        entrant.check(RULES)
    questions = read_questions(FOLDER / f"{STANDARD}.jsonl", fraction)
    views = tuple(question.view for question in questions)
    answers: list[Answers] = []
    files = [weights_files([entrant], RULES) for entrant in entrants]

    def advance(done: int, total: int) -> None:
        if progress:
            progress(len(answers) * total + done, len(entrants) * total)

    with open_pool(workers, ray) as pool:
        for entrant in entrants:
            job = Job((entrant,), RULES, seed, True, time_limit, questions=views)
            answers.append(answers_to(questions, job, pool, advance))
    weights = np.array([question.weight for question in questions])
    other = None
    if versus is not None:
        other = replace(marked(entrants[1].name, STANDARD, seed, answers[1], weights), weights_files=files[1])
    result = marked(entrants[0].name, STANDARD, seed, answers[0], weights, other)
    return replace(result, weights_files=files[0] | files[-1])


def answers_to(questions: Sequence[Question], job: Job, pool: WorkerPool, progress: Progress) -> Answers:
    if is_compiled(job.entrants[0].agent):
        pool = WorkerPool(1)  # it has finished before a worker could start
    actions: list[int] = []
    counts = Counter[str]()
    with contextlib.closing(pool.play(job, len(questions))) as chunks:
        for played in chunks:
            actions += played.actions
            for _, _, added in played.counts:
                counts.update(added)
            progress(len(actions), len(questions))
    verdicts = [
        Verdict(0, view, action, values, points=values, error=error, exact=not error)
        for (view, values, error, _), action in zip(questions, actions, strict=True)
    ]
    return Answers(verdicts, dict(counts))
