"""Writing an evaluation's games to a file of records, from which the evaluation can be resumed."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from dominoes_rl import __version__, upgrades
from dominoes_rl._support.output import OutputLines, claim_lines
from dominoes_rl.evaluate.provenance import fingerprint
from dominoes_rl.evaluate.running.job import Job, Played
from dominoes_rl.evaluate.running.kernels import Outcome

COUNTED = [field.name for field in Outcome.fields]


class Recording:
    """Each chunk's records go to the file, and its outcomes to the file's journal."""

    def __init__(self, output: OutputLines) -> None:
        self._output = output

    def add(self, played: Played) -> None:
        outcomes = {name: played.outcomes[name].tolist() for name in COUNTED}
        note = {"start": played.start, "outcomes": outcomes, "clock": played.clock.tolist()}
        self._output.write(played.records, note | {"counts": played.counts})

    def earlier_chunks(self) -> Iterator[Played]:
        for note in self._output.notes():
            outcomes = Outcome.zeros(len(note["outcomes"]["hands"]))
            for name in COUNTED:
                outcomes[name] = note["outcomes"][name]
            yield Played(note["start"], outcomes, np.array(note["clock"]), counts=note["counts"])


@contextlib.contextmanager
def recording_of(job: Job, path: str | Path, resume: bool, options: object) -> Iterator[Recording]:
    """`options` are those of the evaluation that the job doesn't hold."""
    settings = {
        "versions of dominoes-rl": __version__,
        "agents": [[each.name, fingerprint(each)] for each in job.entrants],
        "rules": asdict(job.rules),
        "options": repr([job.seed, job.single_hand, job.distinct, options]),
    }
    with claim_lines(path, settings, resume, "game", upgrades.journal_settings) as output:
        yield Recording(output)
