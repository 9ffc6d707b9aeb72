"""The few uncounted hands that show a `Judge` how each agent plays."""

import contextlib
from dataclasses import replace

from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.engine.chance import stream
from dominoes_rl.evaluate.luck.estimator import LUCK, Judge
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.running.referee import Job
from dominoes_rl.evaluate.running.seating import seated
from dominoes_rl.records.file import parse_records

HANDS, COMPILED_HANDS = 96, 480  # more fit a little better, which is worth it only where hands cost nothing


def judge_for(job: Job, pool: WorkerPool) -> Judge:
    """The warm-up has deals of its own, so the judge knows nothing of the games that it will judge."""
    hands = COMPILED_HANDS if all(is_compiled(entrant.agent) for entrant in job.entrants) else HANDS
    warm_up = replace(job, seed=stream(job.seed, LUCK + 1, 0), single_hand=True, record=True)
    with contextlib.closing(pool.play(warm_up, hands)) as runs:
        lines = [line for played in runs for line in played.records]
    results = [record.results for record in parse_records("\n".join(lines)).records]
    seats = seated(job.seating, 0, hands).tolist()
    return Judge.after_watching(job.rules, len(job.entrants), zip(results, seats, strict=True))
