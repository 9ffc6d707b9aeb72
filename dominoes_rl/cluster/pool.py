"""`RayPool`: an evaluation's games, played on a cluster."""

import atexit
import contextlib
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from dominoes_rl.agents.user_code.files import anchored
from dominoes_rl.cluster.nodes import AgentFiles, Cluster, laid_out
from dominoes_rl.evaluate.running.job import Job, Played
from dominoes_rl.evaluate.running.pool import MAX_WORKERS, WorkerPool, pack, play_compiled, unpack


class RayPool(WorkerPool):
    """A cluster's cores. Each task plays a chunk of games just as a local thread would."""

    chunk_seconds = 1.0

    def __init__(self, address: str, workers: int | None) -> None:
        super().__init__(workers)
        self._cluster = Cluster(address)
        if workers is None:
            self.workers = min(max(self._cluster.cpus(), 1), MAX_WORKERS)
        self._tasks: set[Any] = set()

    def __exit__(self, *_: object) -> None:
        self._cluster.close()

    def play(self, job: Job, games: int, first: int = 0) -> Generator[Played, None, None]:
        agent_files = AgentFiles.of(each.agent for each in job.entrants if isinstance(each.agent, str))
        entrants = [
            replace(e, agent=anchored(e.agent)) if isinstance(e.agent, str) else e for e in job.entrants
        ]
        stored = self._cluster.ray.put((agent_files, pack(replace(job, entrants=tuple(entrants)))))

        def play_on_a_node(start: int, stop: int) -> Played:
            task = self._cluster.submit(_play_chunk, stored, start, stop)
            self._tasks.add(task)
            try:
                return self._cluster.result(task)
            finally:
                self._tasks.discard(task)

        yield from self.spread(job, games, play_on_a_node, first)

    def abandon_chunks(self) -> None:
        for task in list(self._tasks):
            self._cluster.ray.cancel(task, force=True)
            self._tasks.discard(task)


_current: dict[str, tuple[Job, bytes, WorkerPool]] = {}  # on a node: the job in hand, by its files' key
_cleanup = contextlib.ExitStack()
atexit.register(_cleanup.close)


def _play_chunk(stored: tuple[AgentFiles, bytes], start: int, stop: int) -> Played:
    agent_files, packed = stored
    if agent_files.key not in _current:
        _cleanup.close()
        _current.clear()
        pool = _cleanup.enter_context(WorkerPool(1))
        if agent_files.files:
            pool.folders = _cleanup.enter_context(laid_out(agent_files))
        _current[agent_files.key] = unpack(packed), packed, pool
    job, packed, pool = _current[agent_files.key]
    return play_compiled(job, start, stop) if job.is_compiled else pool.in_worker(job, packed, start, stop)
