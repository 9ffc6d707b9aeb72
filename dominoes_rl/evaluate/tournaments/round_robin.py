"""`tournament`: every agent against every other."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.output import OutputFolder, claim_folder, folder_for, say_reused
from dominoes_rl.agents.errors import AgentError
from dominoes_rl.agents.names import POLICY_FILE, AgentName
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.rules import checked_rules, sides
from dominoes_rl.evaluate.matches import DEFAULT_MATCHES, Progress, checked_time_limit, open_pool
from dominoes_rl.evaluate.provenance import fingerprint, weights_files
from dominoes_rl.evaluate.running.job import TIME_LIMIT, Agents, Entrant, Job, entrants_of
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.scores import Score
from dominoes_rl.evaluate.statistics import ratings
from dominoes_rl.evaluate.tournaments.pairings import Pairing, file_name, games_by_block
from dominoes_rl.evaluate.tournaments.standings import REPORTS, Forfeit, Rating, Standings, write_reports

ANCHOR = "random"
PAIRINGS = "pairings"  # the folder that keeps them
MAX_AGENTS = 50
MAX_MATCHES = 10**7
TRAINING_FILES = ("run.json", "*/seed-*/run.json")  # of a run, and of a sweep


def tournament(
    agents: Agents,
    rules: Rules | None = None,
    *,
    matches: int = DEFAULT_MATCHES,
    seed: int = 0,
    out: str | Path | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> Standings:
    """Play every agent against every other, and rate them against `random`, which always takes part.

    An agent that misbehaves forfeits that pairing and gets no rating. The others go on.

    Args:
        agents: A list of up to 50 agents, or a dict that names them. Each is an object or anything that
            `load_agent` takes.
        rules: Which game is played. The default is `Rules()`, the standard two-player Draw game.
        matches: How many matches each pairing plays.
        seed: Fixes the deals and the agents' random numbers.
        out: A folder for the reports and for each pairing as it ends. None writes nothing.
        resume: Whether to go on with the tournament in that folder, and reuse the pairings that still hold.
        workers: How many cores to use. None is all of them. The result doesn't depend on it.
        ray: The address of a running Ray cluster to play on, as "HOST:PORT" or "auto".
        time_limit: The seconds that an agent may take over one action.
        progress: Called now and then with the number of games played and the number in all.

    Returns:
        The `Standings`: ratings, a cross-table and any forfeits.

    >>> standings = tournament(["greedy", "heuristic"], matches=200)
    >>> [agent.name for agent in standings.agents]
    ['heuristic', 'greedy', 'random']
    """
    with tournament_folder(out, resume) as folder:
        return play_tournament(
            agents,
            rules,
            folder,
            progress,
            matches=matches,
            seed=seed,
            workers=workers,
            ray=ray,
            time_limit=time_limit,
        )


def is_an_agent(spec: str) -> bool:
    """False for a folder that no training wrote, and for a file that isn't named as weights are."""
    path = Path(os.path.expanduser(spec))
    is_a_run = any(any(path.glob(each)) for each in (POLICY_FILE, *TRAINING_FILES))
    return AgentName.of(spec).kind != "policy" or is_a_run or path.suffix == ".safetensors"


@contextlib.contextmanager
def tournament_folder(out: str | Path | None, resume: bool) -> Iterator[OutputFolder | None]:
    if out is None and not resume:
        yield None
        return
    with claim_folder(folder_for(out, resume, "tournament")) as folder:
        if any(any(folder.path.glob(each)) for each in TRAINING_FILES):
            raise InputError(f"{out} is a training folder; give the tournament one of its own with --out")
        folder.admit(resume, [PAIRINGS], REPORTS)
        yield folder


def play_tournament(
    agents: Agents,
    rules: Rules | None,
    folder: OutputFolder | None,
    progress: Progress | None,
    *,
    matches: int,
    seed: int,
    workers: int | None,
    ray: str | None,
    time_limit: float,
) -> Standings:
    """`tournament`, in a folder that has been claimed for it."""
    rules = checked_rules(rules)
    seed = checked_seed(seed)
    time_limit = checked_time_limit(time_limit)
    matches = whole_number("matches", matches, 1, MAX_MATCHES)
    by_name = _entrants_by_name(agents, rules)
    hashes = {name: fingerprint(entrant) for name, entrant in by_name.items()}
    files = weights_files(by_name.values(), rules)
    # With three or four sides, each of a pair takes a turn alone against a table of the other.
    pair_up = itertools.combinations if sides(rules) == 2 else itertools.permutations
    pairs = list(pair_up(by_name, 2))
    jobs = {
        (a, b): Job((by_name[a], by_name[b]), rules, seed, False, time_limit, series=(a, b)) for a, b in pairs
    }
    paths = {
        (a, b): folder.path / PAIRINGS / file_name(jobs[a, b], matches, [hashes[a], hashes[b]])
        for a, b in pairs
        if folder and hashes[a] and hashes[b]
    }
    saved = {pair: pairing for pair, path in paths.items() if (pairing := Pairing.load(path))}
    if folder and (folder.path / PAIRINGS).exists():
        say_reused(_pairings_in_words(list(saved), len(pairs)), folder.path)
    finished: dict[tuple[str, str], Pairing] = {}
    forfeits: dict[tuple[str, str], Forfeit] = {}

    with open_pool(workers, ray) as pool:
        for number, (a, b) in enumerate(pairs):

            def advance(done: int, _: int, before: int = number * matches) -> None:
                if progress:
                    progress(before + done, len(pairs) * matches)

            try:
                finished[a, b] = saved.get((a, b)) or _play_and_save(
                    jobs[a, b], matches, [hashes[a], hashes[b]], paths.get((a, b)), pool, advance
                )
            except AgentError as error:
                culprit, other = (b, a) if error.agent else (a, b)
                forfeits.setdefault((culprit, other), Forfeit(culprit, other, str(error)))

    table = _cross_table(list(by_name), finished, both_ways=sides(rules) == 2)
    rated = _rate(hashes, finished, {name for name, _ in forfeits}, games_by_block(rules, matches), rules)
    standings = Standings(rated, table, tuple(forfeits.values()), rules, seed, matches, weights_files=files)
    if folder:
        write_reports(standings, folder)
    return standings


def _pairings_in_words(reused: list[tuple[str, str]], total: int) -> str:
    names = sorted({name for pair in reused for name in pair})
    whose = f" (those among {', '.join(names)})" if names else ""
    return f"{len(reused):,} of {total:,} pairings{whose}"


def _play_and_save(
    job: Job, matches: int, hashes: list[str | None], path: Path | None, pool: WorkerPool, progress: Progress
) -> Pairing:
    # Compiled agents are timed on extra hands. Once each is enough, and each of them meets the anchor.
    timing = any(entrant.name == ANCHOR for entrant in job.entrants)
    pairing = Pairing.play(job, matches, pool, progress, timing)
    # If a file was edited meanwhile, some of these games may be the new version's, so they aren't kept.
    files = [
        (each, old) for each, old in zip(job.entrants, hashes, strict=True) if isinstance(each.agent, str)
    ]
    if path and all(fingerprint(entrant) == old for entrant, old in files):
        pairing.save(path)
    return pairing


def _entrants_by_name(agents: Agents, rules: Rules) -> dict[str, Entrant]:
    """They are sorted, so that the order in which they were given changes nothing."""
    entrants = entrants_of(agents, MAX_AGENTS)
    for name, count in Counter(entrant.name for entrant in entrants).items():
        if count > 1:
            raise InputError(f"{count} agents are called {brief(name)}; list each once, or give them names")
    by_name = {entrant.name: entrant for entrant in entrants}
    anchor = Entrant.of(ANCHOR)
    given = by_name.get(ANCHOR, anchor).agent
    if type(given) is not type(anchor.agent) or vars(given) != vars(anchor.agent):
        raise InputError(f"the name {ANCHOR!r} is kept for the bot that anchors the ratings; choose another")
    by_name[ANCHOR] = anchor
    if len(by_name) < 2:
        raise InputError(f"a tournament needs an agent besides {ANCHOR}")
    for entrant in by_name.values():
        entrant.check(rules)
    return dict(sorted(by_name.items()))


def _cross_table(
    names: list[str], finished: dict[tuple[str, str], Pairing], both_ways: bool
) -> dict[str, dict[str, Score]]:
    table: dict[str, dict[str, Score]] = {name: {} for name in names}
    for (a, b), pairing in finished.items():
        table[a][b] = pairing.score(0, a)
        if both_ways:
            table[b][a] = pairing.score(1, b)
    return table


def _rate(
    hashes: dict[str, str | None],
    finished: dict[tuple[str, str], Pairing],
    forfeited: set[str],
    games: np.ndarray,
    rules: Rules,
) -> tuple[Rating, ...]:
    """An agent that forfeited is left out of the fit, so that it moves nobody's rating."""
    names = [name for name in hashes if name not in forfeited]
    figures = {ANCHOR: [0.0, 0.0, 0.0]}
    if counted := [pair for pair in finished if forfeited.isdisjoint(pair)]:
        pairs = np.array([[names.index(name) for name in pair] for pair in counted])
        wins = np.array([finished[pair].wins for pair in counted])
        fitted = ratings(pairs, wins, games, sides(rules) - 1, names.index(ANCHOR))
        figures = dict(zip(names, fitted.tolist(), strict=True))
    rated = []
    for name, sha256 in hashes.items():
        clocks = [pairing.clock[pair.index(name)] for pair, pairing in finished.items() if name in pair]
        seconds, decisions = np.reshape(clocks, (-1, 2)).sum(0).tolist()
        rating = None
        interval = None
        if name in figures:
            rating, low, high = figures[name]
            interval = low, high
        rated.append(Rating(name, rating, interval, seconds / decisions if decisions else None, sha256))
    return tuple(sorted(rated, key=lambda each: np.inf if each.rating is None else -each.rating))
