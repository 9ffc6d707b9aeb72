"""What made a result: the versions in use, the weights that played, and a hash of each agent."""

import contextlib
import functools
import hashlib
import inspect
import itertools
import pickle
import platform
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dominoes_rl import __version__
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.load import unwrapped
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.protocol import PackageAgent
from dominoes_rl.agents.user_code.files import file_hash, files_behind, weights_behind
from dominoes_rl.engine import Rules
from dominoes_rl.evaluate.running.job import Entrant

PACKAGE = Path(__file__).parents[1]


def versions() -> dict[str, str]:
    found = {name: sys.modules[name].__version__ for name in ("numpy", "numba")}
    return {"dominoes-rl": __version__, "python": platform.python_version(), **found}


def weights_files(entrants: Iterable[Entrant], *rule_sets: Rules) -> dict[str, str]:
    """The SHA-256 of each weights file that these agents play by under these rules, by the file's name.

    A file that isn't loaded yet, and lies in the working directory, is named from there.
    """
    found: dict[str, str] = {}
    for entrant in entrants:
        for policy, rules in itertools.product(_policies_in(entrant.agent), rule_sets):
            with contextlib.suppress(InputError):  # it has no network for these rules
                found |= policy.network_for(rules).file
        if AgentName.of(entrant.spec or "").kind in ("built-in", "policy"):  # these are loaded already
            continue
        with contextlib.suppress(InputError, OSError):  # loading it will say what is wrong
            for path in weights_behind(entrant.spec or ""):
                found[_name_from_here(path)] = file_hash(path)
    return dict(sorted(found.items()))


def _policies_in(agent: object) -> Iterator[Policy]:
    """One of our agents may hold others: a coach, a guide or a fallback."""
    if isinstance(agent, Policy):
        yield agent
    elif isinstance(agent, PackageAgent):
        for part in vars(agent).values():
            yield from _policies_in(part)


def _name_from_here(path: Path) -> str:
    here = Path().resolve()
    path = path.parent.resolve() / path.name
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def fingerprint(entrant: Entrant) -> str | None:
    """A SHA-256 of the agent's weights or source, or None for an object that gives away neither."""
    agent: Any = unwrapped(entrant.agent)
    if isinstance(agent, str):
        return _fingerprint_of_files(agent)
    if isinstance(agent, PackageAgent) and hasattr(agent, "own_fingerprint"):
        return agent.own_fingerprint
    if type(agent) is Policy:
        return _hash(agent.temperature, agent.network.to_bytes())
    if entrant.spec and AgentName.of(entrant.spec).kind == "built-in":
        # A guide counts as it was loaded, whatever has become of its file.
        loaded = [sha256 for policy in _policies_in(agent) for sha256 in policy.network.file.values()]
        return _hash(entrant.spec, built_in_hash(), *loaded)
    try:
        source = built_in_hash() if entrant.is_ours else inspect.getsource(type(agent))
        method = inspect.getsource(getattr(agent, "act", None) or agent.act_batch)
        return _hash(source, method, pickle.dumps(vars(agent)))
    except Exception:
        return None


def _fingerprint_of_files(spec: str) -> str | None:
    name = AgentName.of(spec)
    hashes = list(map(file_hash, files_behind(spec)))
    if name.kind == "program":  # if it names no file, nothing would show that it has changed
        return _hash(name.source, *hashes) if hashes else None
    return _hash(name.call or name.temperature, *hashes)


@functools.cache
def built_in_hash() -> str:
    """Of the code and the weights that the built-in agents play by."""
    code = ("_support/compiler/**/*.py", "engine/**/*.py", "agents/**/*.py")
    patterns = (*code, "agents/weights/*.safetensors")
    return _hash(*(file_hash(path) for pattern in patterns for path in sorted(PACKAGE.glob(pattern))))


def _hash(*parts: object) -> str:
    pieces = (part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(piece).digest() for piece in pieces)).hexdigest()
