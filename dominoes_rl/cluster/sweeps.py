"""The runs of a sweep, trained on a cluster."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.output import OutputFolder, claim_folder
from dominoes_rl.cluster.nodes import AgentFiles, Cluster, laid_out
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.runs.folder import write_files
from dominoes_rl.train.sweep import Trial
from dominoes_rl.train.trainer import train


def train_on_cluster(trials: list[Trial], out: Path, address: str) -> Iterator[Trial]:
    """Nodes share no disk with us: a run's folder travels there, if it has begun, and comes back whole."""
    configs = [trial.config for trial in trials]
    specs = {
        name
        for each in configs
        for name in (*each.opponents, each.partner, each.start_from, each.model, each.imitation.teacher)
        if name
    }
    agent_files = AgentFiles.of(specs)
    with contextlib.closing(Cluster(address)) as cluster:
        stored = cluster.ray.put(agent_files)
        tasks = {}
        for trial in trials:
            cpus = min(trial.config.threads, cluster.most_cpus_on_a_node()) or 1
            arguments = stored, trial.config, _files_in(out / trial.folder)
            tasks[cluster.submit(_train_on_node, *arguments, cpus=cpus, fresh=True)] = trial
        failures = []
        while tasks:
            [task], _ = cluster.ray.wait(list(tasks))
            trial = tasks.pop(task)
            try:
                files = cluster.result(task)
            except InputError as error:  # the other runs are under way, so keep them
                failures.append(InputError(f"{trial.folder}: {error}"))
                continue
            with claim_folder(out / trial.folder) as output:
                write_files(files, output)
            yield trial
    if failures:
        raise failures[0]


def _train_on_node(agent_files: AgentFiles, config: TrainConfig, files: dict[str, bytes]) -> dict[str, bytes]:
    with (
        laid_out(agent_files) as (folder, *paths),
        contextlib.chdir(folder),
        tempfile.TemporaryDirectory() as run,
    ):
        sys.path += paths
        write_files(files, OutputFolder(Path(run)))
        train(config, run, resume=True)
        return _files_in(Path(run))


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
