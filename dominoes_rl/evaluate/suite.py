"""`benchmark`: a fixed set of opponents, rules and seeds, so that two scorecards can be compared."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.agents.errors import AgentError
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.engine import Rules
from dominoes_rl.evaluate.formatting import duration, percent, signed, table
from dominoes_rl.evaluate.matches import Progress, checked_fraction, checked_time_limit, open_pool, play_job
from dominoes_rl.evaluate.provenance import fingerprint, weights_files
from dominoes_rl.evaluate.results import BaseResult, counts_in_words
from dominoes_rl.evaluate.running.job import TIME_LIMIT, Entrant, Job
from dominoes_rl.evaluate.running.pool import WorkerPool, play_compiled
from dominoes_rl.evaluate.scores import Score

SUITES = Path(__file__).parent / "suites"  # a released suite never changes; a new one gets a new file
STANDARD = "standard-v2"
SIGNATURE_MATCHES = 20


@dataclass(frozen=True)
class Round:
    """One opponent of a suite, under one set of rules.

    Attributes:
        opponent: The name of a built-in agent.
        rules: Which game is played.
        matches: How many matches the round has.
        seed: Fixes its deals.
        opponent_hash: A hash of how the opponent played when the suite was made.
        score: The figures of the agent that was measured, or None if it didn't play.
        not_played: Why it didn't play, or None.
    """

    opponent: str
    rules: Rules
    matches: int
    seed: int
    opponent_hash: str
    score: Score | None = None
    not_played: str | None = None


@dataclass(frozen=True)
class Scorecard(BaseResult):
    """What `benchmark` found. Printing it gives a table.

    Attributes:
        name: The agent's name.
        sha256: A hash of its weights or source, or None if it shows neither.
        suite: The name of the suite.
        fraction: The share of each round's matches that was played.
        rounds: A `Round` for each opponent and set of rules, with the agent's `score` in it.
        changed_opponents: Those that no longer play as the suite recorded. There should be none.
    """

    name: str
    sha256: str | None
    suite: str
    fraction: float
    rounds: tuple[Round, ...]
    changed_opponents: tuple[str, ...]

    def _paragraphs(self) -> Iterator[str]:
        part = "" if self.fraction == 1 else f"the first {100 * self.fraction:g}% of "
        sha256 = (self.sha256 or "no hash")[:12]
        yield f"{self.name} ({sha256}) on {part}{self.suite}. 95% intervals in brackets."
        header = ["Against", "Matches won", "Net points a hand", "Matches", "A decision"]
        yield table(header, list(map(_row, self.rounds)))
        notes = [
            f"Not played, {game_name(each.rules)}: {each.not_played.splitlines()[0]}"
            for each in self.rounds
            if each.not_played
        ]
        notes += counts_in_words(self.name, (each.score for each in self.rounds if each.score))
        if self.changed_opponents:
            changed = ", ".join(self.changed_opponents)
            notes.append(f"NOT COMPARABLE: {changed} no longer plays as {self.suite} recorded; reinstall.")
        yield "\n".join(notes)


def _row(played: Round) -> list[str]:
    against = f"{game_name(played.rules)}: {played.opponent}"
    score = played.score
    if not score:
        return [against, "not played", "", "", ""]
    return [
        against,
        percent(score.match_win_rate, score.match_win_rate_ci),
        signed(score.points_per_hand, score.points_per_hand_ci),
        f"{played.matches:,}",
        duration(score.seconds_per_decision),
    ]


def benchmark(
    agent: AgentSpec,
    *,
    suite: str = STANDARD,
    fraction: float = 1.0,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> Scorecard:
    """Play an agent against a fixed list of opponents, rules and seeds, so that its figures can be compared.

    The agent must play the standard game. Rounds under other rules that it can't play are marked as such.

    Args:
        agent: An agent object, or anything that `load_agent` takes.
        suite: The name of the list.
        fraction: The share of each round's matches to play, above 0 and at most 1. Lower it for a slow agent.
        workers: How many cores to use. None is all of them. The result doesn't depend on it.
        ray: The address of a running Ray cluster to play on, as "HOST:PORT" or "auto".
        time_limit: The seconds that an agent may take over one action.
        progress: Called now and then with the number of games played and the number in all.

    Returns:
        A `Scorecard`, with the agent's figures in each round.

    >>> card = benchmark("greedy", fraction=0.001)
    >>> card.name, card.suite, card.rounds[0].opponent
    ('greedy', 'standard-v2', 'random')
    """
    suite = one_of("suite", suite, sorted(path.stem for path in SUITES.glob("*.json")))
    fraction = checked_fraction(fraction)
    entrant = Entrant.of(agent)
    rounds = rounds_of(suite)
    sha256 = fingerprint(entrant)
    files = weights_in_rounds(entrant, rounds)
    changed = {each.opponent for each in rounds if play_hash(each) != each.opponent_hash}
    with open_pool(workers, ray) as pool:
        played = play_rounds(entrant, rounds, fraction, pool, checked_time_limit(time_limit), progress)
    return Scorecard(
        entrant.name, sha256, suite, fraction, played, tuple(sorted(changed)), weights_files=files
    )


def weights_in_rounds(entrant: Entrant, rounds: Sequence[Round]) -> dict[str, str]:
    files = weights_files([entrant], *(each.rules for each in rounds))
    for each in rounds:
        files |= weights_files([Entrant.of(each.opponent)], each.rules)
    return files


def play_rounds(
    entrant: Entrant,
    rounds: Sequence[Round],
    fraction: float,
    pool: WorkerPool,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> tuple[Round, ...]:
    rounds = [replace(each, matches=math.ceil(round(each.matches * fraction, 6)) or 1) for each in rounds]
    played: list[Round] = []

    def advance(done: int, _: int) -> None:
        if progress:
            progress(done + sum(each.matches for each in played), sum(each.matches for each in rounds))

    for each in rounds:
        entrants = entrant, Entrant.of(each.opponent)
        job = Job(entrants, each.rules, each.seed, single_hand=False, time_limit=time_limit, distinct=True)
        knows_rules = False
        try:
            entrant.check(each.rules)
            knows_rules = True
            tally = play_job(job, each.matches, pool, timing=True, progress=advance)
            played.append(replace(each, score=tally.evaluation(timing=True).agents[0]))
        except InputError as error:
            if each.rules == Rules() or (knows_rules and not isinstance(error, AgentError)):
                raise
            played.append(replace(each, not_played=str(error)))
    return tuple(played)


def rounds_of(suite: str) -> list[Round]:
    listed = json.loads((SUITES / f"{suite}.json").read_text(encoding="utf-8"))["rounds"]
    return [Round(**each | {"rules": Rules(**each["rules"])}) for each in listed]


def play_hash(each: Round) -> str:
    """A hash of how the opponent plays a round's first matches against itself.

    It changes with its moves, the deals or the scoring, and unlike a hash of source, with nothing else.
    """
    job = Job((Entrant.of(each.opponent),) * 2, each.rules, each.seed, False, distinct=True)
    outcomes = play_compiled(job, 0, SIGNATURE_MATCHES).outcomes
    return hashlib.sha256(json.dumps(outcomes["points"].tolist()).encode()).hexdigest()[:16]


def game_name(rules: Rules) -> str:
    game = "Draw" if rules.draw else "Block"
    if rules.teams:
        return f"{game}, teams"
    return f"{game} for {rules.players}" if rules.players > 2 else game
