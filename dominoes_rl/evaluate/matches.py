"""`evaluate`: play agents against each other and say how each fared."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.game import checked_rules
from dominoes_rl.evaluate.entrants import Agents, entrants_of
from dominoes_rl.evaluate.faults import TIME_LIMIT, Trail
from dominoes_rl.evaluate.pool import Pool
from dominoes_rl.evaluate.referee import Job, Played, Referee
from dominoes_rl.evaluate.scores import Evaluation, Tally
from dominoes_rl.evaluate.seating import seatings

DEFAULT_MATCHES = 1000
MAX_GAMES = 10**10
TIMED_HANDS = 200  # kernels have no clock, so compiled agents are timed on these, played move by move

Progress = Callable[[int, int], object]  # games played, games in all


def evaluate(
    agents: Agents,
    rules: Rules | None = None,
    *,
    matches: int | None = None,
    hands: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    time_limit: float = TIME_LIMIT,
    timing: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """Play `matches` matches (1,000 by default) or `hands` single hands, rotating the seats over each deal.

    `agents` is a list of names or objects, or a dict that names them. Give one for each seat, or two: the
    first then plays a table of the second, or one team the other. The result doesn't depend on `workers`.
    Objects of your own classes play in this process, unless `workers` asks for copies in several.
    An agent that misbehaves, or takes over `time_limit` seconds for an action, raises `AgentError`.
    """
    entrants = entrants_of(agents)
    rules = (
        Rules(players=len(entrants)) if rules is None and len(entrants) in (3, 4) else checked_rules(rules)
    )
    seatings(len(entrants), rules)
    games = checked_games(matches, hands)
    job = Job(entrants, rules, checked_seed(seed), hands is not None, checked_time_limit(time_limit))
    with Pool(workers) as pool:
        for entrant in entrants:
            entrant.check(rules)
        return play_job(job, games, pool, timing, progress).evaluation(timing)


def play_job(
    job: Job,
    games: int,
    pool: Pool,
    timing: bool = False,
    progress: Progress | None = None,
    watch: Callable[[Played], object] | None = None,
) -> Tally:
    tally = Tally(job)
    with contextlib.closing(pool.play(job, games)) as runs:
        for played in runs:
            if watch:
                watch(played)
            tally.add(played)
            if progress:
                progress(tally.games, games)
    if timing and job.is_compiled:
        sample = Referee(replace(job, single_hand=True), Trail()).play(0, TIMED_HANDS)
        tally.clock += sample.clock[: len(tally.clock)]
    return tally


def checked_games(matches: int | None, hands: int | None) -> int:
    if matches is not None and hands is not None:
        raise InputError("give a number of matches or of hands, not both")
    if hands is not None:
        return whole_number("hands", hands, 1, MAX_GAMES)
    return DEFAULT_MATCHES if matches is None else whole_number("matches", matches, 1, MAX_GAMES)


def checked_time_limit(seconds: Any) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) <= math.inf:
        raise InputError(f"the time limit must be a number of seconds above 0, not {brief(seconds)}")
    return float(seconds)
