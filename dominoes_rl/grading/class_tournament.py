"""A tournament in which a download stands for its hand-ins, each of which plays in its own process."""

import contextlib
import os
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl._support.output import OutputFolder
from dominoes_rl._support.shell import notice
from dominoes_rl.engine import Rules
from dominoes_rl.evaluate.matches import Progress, checked_time_limit
from dominoes_rl.evaluate.running.job import LOADING_LIMIT, entrants_of
from dominoes_rl.evaluate.tournaments.round_robin import is_an_agent, play_tournament
from dominoes_rl.evaluate.tournaments.standings import Standings
from dominoes_rl.grading.archives import holds_code
from dominoes_rl.grading.downloads import hand_ins_of
from dominoes_rl.grading.folder import (
    MEMORY,
    MINUTES,
    SEED_FILE,
    TRIES,
    Marking,
    as_far_as_possible,
    kept_seed,
    scratch_folder,
)
from dominoes_rl.grading.gradebook import cells_in_words, loads_of, name_of
from dominoes_rl.grading.marking import Assignment
from dominoes_rl.grading.remote import HandInProcess, Limits, agent_for
from dominoes_rl.grading.untrusted import was_killed

TRIAL_MATCHES = 4


def is_a_download(spec: str) -> bool:
    """Whether what might be an agent's name is a download of hand-ins, and not a run's folder."""
    return not is_an_agent(spec) and holds_code(Path(os.path.expanduser(spec)))


def play_class_tournament(
    named: dict[str, str],
    rules: Rules,
    output: OutputFolder,
    progress: Progress | None,
    *,
    seed: int | None,
    resume: bool,
    unconfined: bool,
    **options: Any,
) -> Standings:
    """`named` has the agents and the downloads. The `options` are the rest of `play_tournament`'s."""
    if options["ray"]:
        raise InputError("hand-ins are confined on this machine, so they can't play on Ray; leave out --ray")
    output.check(SEED_FILE)
    limits = Limits(checked_time_limit(options["time_limit"]), LOADING_LIMIT, MINUTES, MEMORY, not unconfined)
    agents: dict[str, Any] = {name: spec for name, spec in named.items() if not is_a_download(spec)}
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder(output.path))
        for number, download in enumerate(filter(is_a_download, named.values())):
            unpacked = scratch / str(number)
            unpacked.mkdir()
            admitted = _admitted(
                Path(download).expanduser(), rules, limits, unpacked, output, options["workers"]
            )
            for name, (process, in_batches) in admitted.items():
                stack.callback(process.stop)
                agents[str(Path(download, name)) if name in agents else name] = agent_for(process, in_batches)
        seed = kept_seed(seed, output, resume)
        for _ in range(TRIES):  # the pairings that were finished are reused
            standings = play_tournament(agents, rules, output, progress, seed=seed, **options)
            if not any(was_killed(forfeit.reason) for forfeit in standings.forfeits):
                break
    return standings


def _admitted(
    download: Path, rules: Rules, limits: Limits, scratch: Path, output: OutputFolder, workers: int | None
) -> dict[str, tuple[HandInProcess, bool]]:
    """Those that get through a few matches, and whether each acts in batches.

    An agent that hangs would otherwise use up its time limit in every pairing.
    """
    hand_ins, skipped = hand_ins_of(download, scratch, out=output.path)
    limits = as_far_as_possible(limits, hand_ins, download, scratch)
    trial = Assignment(entrants_of(["greedy"], 1), rules, TRIAL_MATCHES, 0, limits, reviewed=0)
    results = Marking(trial, None, scratch, None).mark_all(hand_ins, workers)
    names = [name_of(each.name, each.student.name) for each in hand_ins]
    if len(set(names)) < len(names):
        names = [each.name for each in hand_ins]
    lines = [f"{name} is skipped, since it is nobody's hand-in." for name in skipped]
    admitted = {}
    for name, hand_in in zip(names, hand_ins, strict=True):
        result = results[hand_in.name]
        if result.fault:
            lines.append(f"{name} is left out ({result.fault.status}). {result.fault}")
        else:
            admitted[name] = HandInProcess(hand_in, rules, limits), result.in_batches
        if result.failed_cells:
            lines.append(f"{name}: {cells_in_words(result)}")
        if loads := loads_of(hand_in, result):
            lines.append(f"{name} loads the built-in {' and '.join(loads)}.")
    for line in lines:
        notice(printable(line))
    return admitted
