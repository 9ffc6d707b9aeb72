"""The few uncounted hands that show a `LuckEstimator` how each agent plays."""

import contextlib
from dataclasses import replace

from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.engine.chance import stream
from dominoes_rl.evaluate.luck.estimator import LUCK, LuckEstimator
from dominoes_rl.evaluate.running.job import Job
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.running.seating import seated
from dominoes_rl.records.file import parse_records

HANDS, COMPILED_HANDS = 96, 480  # more fit a little better, which is worth it only where hands cost nothing


def fit_luck_estimator(job: Job, pool: WorkerPool) -> LuckEstimator:
    """The warm-up has deals of its own, so the estimator knows nothing of the games that count."""
    hands = COMPILED_HANDS if all(is_compiled(entrant.agent) for entrant in job.entrants) else HANDS
    warm_up = replace(job, seed=stream(job.seed, LUCK + 1, 0), single_hand=True, record=True)
    with contextlib.closing(pool.play(warm_up, hands)) as chunks:
        lines = [line for played in chunks for line in played.records]
    results = [record.results for record in parse_records("\n".join(lines)).records]
    seats = seated(job.seating, 0, hands).tolist()
    return LuckEstimator.after_watching(job.rules, len(job.entrants), zip(results, seats, strict=True))
