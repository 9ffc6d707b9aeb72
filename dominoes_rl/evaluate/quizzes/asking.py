"""`quiz`: ask an agent the standard positions, and mark its answers."""

import contextlib
from collections.abc import Sequence

import numpy as np

from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.evaluate.matches import Progress, checked_fraction, checked_time_limit, open_pool
from dominoes_rl.evaluate.quizzes.questions import (
    FOLDER,
    RULES,
    STANDARD,
    Question,
    read_questions,
)
from dominoes_rl.evaluate.quizzes.results import Answers, QuizResult, marked
from dominoes_rl.evaluate.review.coach import Verdict, with_error
from dominoes_rl.evaluate.running.entrants import Entrant
from dominoes_rl.evaluate.running.faults import TIME_LIMIT
from dominoes_rl.evaluate.running.job import Job
from dominoes_rl.evaluate.running.pool import WorkerPool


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
    fraction, seed, time_limit = (
        checked_fraction(fraction),
        checked_seed(seed),
        checked_time_limit(time_limit),
    )
    entrants = [Entrant.of(each) for each in ([agent] if versus is None else [agent, versus])]
    for entrant in entrants:
        entrant.check(RULES)
    questions = read_questions(FOLDER / f"{STANDARD}.jsonl", fraction)
    views = tuple(question.view for question in questions)
    answers: list[Answers] = []

    def advance(done: int, total: int) -> None:
        if progress:
            progress(len(answers) * total + done, len(entrants) * total)

    with open_pool(workers, ray) as pool:
        for entrant in entrants:
            job = Job((entrant,), RULES, seed, True, time_limit, questions=views)
            answers.append(answers_to(questions, job, pool, advance))
    weights = np.array([question.weight for question in questions])
    other = None if versus is None else marked(entrants[1].name, STANDARD, seed, answers[1], weights)
    return marked(entrants[0].name, STANDARD, seed, answers[0], weights, other)


def answers_to(questions: Sequence[Question], job: Job, pool: WorkerPool, progress: Progress) -> Answers:
    if is_compiled(job.entrants[0].agent):
        pool = WorkerPool(1)  # it has finished before a worker could start
    actions: list[int] = []
    fell_back: list[bool] = []
    with contextlib.closing(pool.play(job, len(questions))) as chunks:
        for played in chunks:
            actions += played.actions
            fell_back += [each for _, _, each in played.fallbacks]
            progress(len(actions), len(questions))
    verdicts = [
        with_error(Verdict(0, view, action, values), error, exact=not error)
        for (view, values, error, _), action in zip(questions, actions, strict=True)
    ]
    return Answers(verdicts, sum(fell_back) if fell_back else None)
