"""Tasks on a Ray cluster. Its nodes need this release of the package; users' own files are sent along."""

import contextlib
import os
import secrets
import shutil
import socket
import tempfile
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from dominoes_rl import __version__
from dominoes_rl._support.checks import InputError, brief, need_extra
from dominoes_rl._support.files import MEGABYTE, read_bytes
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.user_code.files import files_behind, from_here, home_of, is_installed
from dominoes_rl.evaluate.provenance import built_in_hash

MAX_AGENT_FILES = 1024 * MEGABYTE
RETRIES = 5  # of a task whose worker or node was lost


@dataclass(frozen=True)
class AgentFiles:
    """The files that some agents need. A node lays them out under a folder of its own, as they lie here."""

    files: dict[str, bytes]
    folder: str  # the working directory
    import_paths: list[str]
    executables: frozenset[str] = frozenset()
    key: str = field(default_factory=lambda: secrets.token_hex(8))

    @classmethod
    def of(cls, specs: Iterable[str]) -> Self:
        paths: list[Path] = []
        homes = []
        for spec in specs:
            if AgentName.of(spec).kind == "class":
                home, _ = home_of(spec)
                if is_installed(home):
                    continue
                homes.append(str(home))
            paths += files_behind(spec)
        if elsewhere := [path for path in paths if os.path.isabs(from_here(path))]:
            raise InputError(f"to send {elsewhere[0]} to a cluster, copy it to the working directory's drive")
        if sum(path.stat().st_size for path in paths) > MAX_AGENT_FILES:
            raise InputError(
                f"the agents' files pass the limit of {MAX_AGENT_FILES // MEGABYTE} MB for a cluster"
            )
        files = {str(path): read_bytes(path, MAX_AGENT_FILES) for path in paths}
        return cls(files, os.getcwd(), homes, frozenset(name for name in files if os.access(name, os.X_OK)))

    def lay_out(self, root: Path) -> None:
        under(root, self.folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            under(root, name).parent.mkdir(parents=True, exist_ok=True)
            under(root, name).write_bytes(content)
            if name in self.executables:
                under(root, name).chmod(0o700)


def under(root: Path, path: str) -> Path:
    return root.joinpath(*Path(path).parts[1:])


class Cluster:
    """A connection to a running Ray cluster. It never starts one."""

    def __init__(self, address: str) -> None:
        endpoint = _endpoint(address)
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        self.ray: Any = need_extra("ray", "ray")
        self._ours = not self.ray.is_initialized()
        if self._ours:
            try:
                if endpoint:  # Ray would retry a wrong address for minutes
                    socket.create_connection(endpoint, timeout=10).close()
                self.ray.init(address=address, logging_level="error", log_to_driver=False)
            except (OSError, RuntimeError, ValueError) as error:
                raise InputError(
                    f"can't join the Ray cluster at {address}: {error}; is it started?"
                ) from error
        self._task = self.ray.remote(max_retries=RETRIES)(_on_node)
        self._fresh_task = self.ray.remote(max_retries=RETRIES, max_calls=1)(_on_node)

    def cpus(self) -> int:
        return int(self.ray.cluster_resources().get("CPU", 0))

    def most_cpus_on_a_node(self) -> int:
        return int(max(node["Resources"].get("CPU", 0) for node in self.ray.nodes() if node["Alive"]))

    def submit(
        self, function: Callable[..., Any], *arguments: Any, cpus: int = 1, fresh: bool = False
    ) -> Any:
        """Start a task. A `fresh` one leaves nothing behind in its process, since that ends with it."""
        release = __version__, built_in_hash()
        task = self._fresh_task if fresh else self._task
        return task.options(num_cpus=cpus).remote(release, function, *arguments)

    def result(self, task: Any) -> Any:
        try:
            found = self.ray.get(task)
        except self.ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(f"the Ray cluster failed: {cause} (is dominoes-rl on every node?)") from error
        if isinstance(found, InputError):
            raise found
        return found

    def close(self) -> None:
        if self._ours:
            self.ray.shutdown()


def _endpoint(address: str) -> tuple[str, int] | None:
    """None for "auto". Other bare names are refused, since for some Ray starts a cluster of its own."""
    if address == "auto":
        return None
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    raise InputError(f'a Ray address is HOST:PORT or "auto", not {brief(address)}')


def _on_node(release: tuple[str, str], function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        if release != (__version__, built_in_hash()):
            raise InputError(
                f"node {socket.gethostname()} has another build of dominoes-rl; install this one"
            )
        return function(*arguments)
    except InputError as error:  # returned, so that Ray doesn't wrap it
        return error


@contextlib.contextmanager
def laid_out(agent_files: AgentFiles) -> Iterator[list[str]]:
    """Lay the files out on this node. Yields their working directory, and then their import paths."""
    # Ray may kill this process before it tidies up, so the files go among Ray's own.
    ray_folder = getattr(need_extra("ray", "ray").get_runtime_context(), "get_temp_dir", lambda: None)()
    root = Path(tempfile.mkdtemp(prefix="dominoes-rl-agent-files-", dir=ray_folder))
    try:
        agent_files.lay_out(root)
        yield [str(under(root, path)) for path in (agent_files.folder, *agent_files.import_paths)]
    finally:
        shutil.rmtree(root, ignore_errors=True)
