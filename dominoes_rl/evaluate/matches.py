"""`evaluate`: play agents against each other and say how each fared."""

import contextlib
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from dominoes_rl._leaves import from_leaf
from dominoes_rl._support.checks import InputError, brief, flag, whole_number
from dominoes_rl._support.output import RESUME
from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed, stream
from dominoes_rl.engine.rules import MAX_PLAYERS, checked_rules
from dominoes_rl.evaluate.luck import LUCK, LuckEstimator
from dominoes_rl.evaluate.recording import recording_of
from dominoes_rl.evaluate.running.job import (
    TIME_LIMIT,
    Agents,
    Job,
    Played,
    entrants_of,
    seated,
    seatings,
)
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.running.referee import Referee
from dominoes_rl.evaluate.scores import Evaluation, Tally
from dominoes_rl.evaluate.statistics import DEFAULT_MARGINS, SequentialTest
from dominoes_rl.records.file import parse_records

DEFAULT_MATCHES = 1000
SEQUENTIAL_MATCHES = 100_000
MAX_GAMES = 10**10
TIMED_HANDS = 200  # kernels have no clock, so compiled agents are timed on these, played move by move

Progress = Callable[[int, int], object]  # games played, games in all

HANDS = 96  # that fit the estimate of luck
COMPILED_HANDS = 480  # more fit a little better, which is worth it only where hands cost nothing


def evaluate(
    agents: Agents,
    rules: Rules | None = None,
    *,
    matches: int | None = None,
    hands: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float = TIME_LIMIT,
    luck: bool = False,
    timing: bool = False,
    record: str | Path | None = None,
    resume: bool = False,
    distinct: bool | None = None,
    sequential: SequentialTest | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Play agents against each other, with the seats taken in turn, and report how each fared.

    Objects of your own classes play in this process, unless `workers` asks for copies in several.

    Args:
        agents: A list of agents, or a dict that names them. Each is an object or anything that `load_agent`
            takes. Give one for each seat, or two: the first then plays a table of the second, or one team
            the other.
        rules: Which game is played. The default is the standard Draw game, with a seat for each agent.
        matches: How many matches to play. The default is 1,000, or 100,000 with `sequential`.
        hands: How many single hands to play, instead of matches.
        seed: Fixes the deals and the agents' random numbers.
        workers: How many cores to use. None is all of them. The result doesn't depend on it.
        ray: The address of a running Ray cluster to play on, as "HOST:PORT" or "auto".
        time_limit: The seconds that an agent may take over one action.
        luck: True adds an estimate of the net points with the luck of the deal and the draws taken out.
        timing: True adds each agent's mean time for a real decision.
        record: A new file, to which every game is written.
        resume: Whether to go on from the games that a stopped evaluation recorded for that file.
        distinct: True gives every game a deal of its own, and the seats still rotate. That is the default
            with `record`, since data to learn from mustn't repeat a game. It is always so if an agent is a
            user's code, which might remember a deal.
        sequential: A test that stops play once it is settled. The number of games is then only a limit.
        progress: Called now and then with the number of games played and the number in all.

    Returns:
        An `Evaluation`, with a `Score` for each agent in the order given.

    Raises:
        AgentError: If an agent raises, plays an illegal action, runs out of time or ends its process.

    >>> result = evaluate(["heuristic", "random"], matches=200, seed=1)
    >>> low, high = result.agents[0].match_win_rate_ci
    >>> result.matches, low > 0.5
    (200, True)
    """
    entrants = entrants_of(agents, MAX_PLAYERS)
    rules = Rules(players=len(entrants)) if rules is None and len(entrants) > 2 else checked_rules(rules)
    seatings(len(entrants), rules)
    games = checked_games(matches, hands, SEQUENTIAL_MATCHES if sequential else DEFAULT_MATCHES)
    single_hand = hands is not None
    time_limit = checked_time_limit(time_limit)
    job = Job(entrants, rules, checked_seed(seed), single_hand, time_limit, record is not None)
    job = replace(job, distinct=job.record if distinct is None else flag("distinct", distinct))
    if resume and record is None:
        raise InputError(f"{RESUME} needs the file to go on with, as --record FILE")
    test = _checked_test(sequential, job)
    for entrant in entrants:
        entrant.check(rules)
    with contextlib.ExitStack() as stack:
        recording = None
        if record is not None:
            recording = stack.enter_context(recording_of(job, record, resume, [games, luck, timing, test]))
        pool = stack.enter_context(open_pool(workers, ray))
        if luck:
            job = replace(job, luck_estimator=fit_luck_estimator(job, pool))
        watch = recording.add if recording else None
        earlier = recording.earlier_chunks() if recording else ()
        return play_job(job, games, pool, timing, progress, watch, test, earlier=earlier).evaluation(timing)


def play_job(
    job: Job,
    games: int,
    pool: WorkerPool,
    timing: bool = False,
    progress: Progress | None = None,
    watch: Callable[[Played], object] | None = None,
    test: SequentialTest | None = None,
    *,
    earlier: Iterable[Played] = (),
) -> Tally:
    """`earlier` are the job's first chunks, if some have been played already."""
    job = replace(job, timing=timing and not job.is_compiled)
    tally = Tally(job, test)
    for played in earlier:
        tally.add(played)
    if tally.verdict not in (None, "unsettled"):
        return tally
    with contextlib.closing(pool.play(job, games, tally.games)) as chunks:
        for played in map(tally.add, chunks):
            if watch:
                watch(played)
            if progress:
                progress(tally.games, games)
            if tally.verdict not in (None, "unsettled"):
                break
    if timing and job.is_compiled:
        sample = Referee(replace(job, single_hand=True, timing=True)).play(0, TIMED_HANDS)
        tally.clock += sample.clock[: len(tally.clock)]
    return tally


def open_pool(workers: int | None, ray: str | None) -> WorkerPool:
    return WorkerPool(workers) if ray is None else from_leaf("RayPool")(ray, workers)


def _checked_test(test: SequentialTest | None, job: Job) -> SequentialTest | None:
    if test is None:
        return None
    if not isinstance(test, SequentialTest):
        raise InputError(f"sequential must be a SequentialTest(), not {brief(test)}")
    if len(job.entrants) != 2:
        raise InputError("a sequential test compares two agents; name just two")
    margin = test.margin or DEFAULT_MARGINS["points" if job.single_hand else "matches"]
    if not job.single_hand and margin >= 0.5:
        raise InputError(f"with matches the margin is a share of them, such as 0.02, not {margin:g}")
    return replace(test, margin=margin)


def checked_games(matches: int | None, hands: int | None, default: int) -> int:
    if matches is not None and hands is not None:
        raise InputError("give a number of matches or of hands, not both")
    if hands is not None:
        return whole_number("hands", hands, 1, MAX_GAMES)
    return default if matches is None else whole_number("matches", matches, 1, MAX_GAMES)


def checked_fraction(fraction: Any) -> float:
    if isinstance(fraction, bool) or not isinstance(fraction, Real) or not 0 < float(fraction) <= 1:
        raise InputError(f"fraction must be above 0 and at most 1, not {brief(fraction)}")
    return float(fraction)


def checked_time_limit(limit: Any, unit: str = "seconds") -> float:
    if isinstance(limit, bool) or not isinstance(limit, Real) or not 0 < float(limit) <= math.inf:
        raise InputError(f"the time limit must be a number of {unit} above 0, not {brief(limit)}")
    return float(limit)


def fit_luck_estimator(job: Job, pool: WorkerPool) -> LuckEstimator:
    """A few hands show it how each agent plays. Their deals are their own, and not those that count."""
    hands = COMPILED_HANDS if all(is_compiled(entrant.agent) for entrant in job.entrants) else HANDS
    warm_up = replace(job, seed=stream(job.seed, LUCK + 1, 0), single_hand=True, record=True)
    with contextlib.closing(pool.play(warm_up, hands)) as chunks:
        lines = [line for played in chunks for line in played.records]
    results = [record.results for record in parse_records("\n".join(lines)).records]
    seats = seated(job.seating, 0, hands).tolist()
    return LuckEstimator.after_watching(job.rules, len(job.entrants), zip(results, seats, strict=True))
