"""All that is done so that older stored data still opens. `tests/samples/` has the proof.

A reader passes what it has read through the function for its format, and then knows only today's form.
Nothing here is for older programs: CHANGELOG.md tells those what to change.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine.rules import Rules

_EXPERT_V2 = re.compile(r"^\s*expert-v2(?=\s*($|[@(]))", re.IGNORECASE)


def agent_name(name: Any) -> Any:
    """`expert-v2` is now `expert`, as a player and as a guide. A user's run of that name came first."""
    if not isinstance(name, str) or os.path.exists("expert-v2"):
        return name
    name = re.sub(r"""(guide\s*=\s*["'])expert-v2(?=["'])""", r"\1expert", name)
    return _EXPERT_V2.sub("expert", name)


def _agent_names(names: Iterable[Any]) -> list[Any]:
    """Names that differed still do, so that each keeps its place in a pool or a tournament."""
    names = list(names)
    upgraded = []
    for name in names:
        new = agent_name(name)
        is_taken = new != name and new in names
        upgraded.append(new.replace("expert", "expert()", 1) if is_taken else new)
    return upgraded


def training_config(values: dict[str, Any]) -> dict[str, Any]:
    """A sweep's lists stay as they are, since its folders bear their names. Its runs come here too."""
    values = dict(values)
    opponents = values.get("opponents")
    if isinstance(opponents, dict):
        values["opponents"] = dict(zip(_agent_names(opponents), opponents.values(), strict=True))
    elif isinstance(opponents, list):
        values["opponents"] = _agent_names(opponents)
    for key in values.keys() & {"opponents", "partner", "start_from"}:
        values[key] = agent_name(values[key])
    imitation = values.get("imitation")
    if isinstance(imitation, dict) and "teacher" in imitation:
        values["imitation"] = imitation | {"teacher": agent_name(imitation["teacher"])}
    return values


def tournament_config(values: dict[str, Any]) -> dict[str, Any]:
    agents = values.get("agents")
    if isinstance(agents, dict):
        return values | {"agents": {name: agent_name(spec) for name, spec in agents.items()}}
    if isinstance(agents, list):
        return values | {"agents": _agent_names(agents)}
    return values


def policy_header(header: dict[str, Any]) -> dict[str, Any]:
    """Its rules may be one object, and not a list of them."""
    rules = header["rules"]
    return {"notes": {}, **header, "rules": [rules] if isinstance(rules, dict) else rules}


def checkpoint_header(header: dict[str, Any]) -> dict[str, Any]:
    """If it doesn't say whether its run had `finished`, the run's config tells."""
    return {"policy_steps": header["steps"], "finished": None, **header}


def journal_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Its rules may leave out fields that have their defaults."""
    return settings | {"rules": asdict(Rules()) | settings.get("rules", {})}


def grading_result(result: dict[str, Any]) -> dict[str, Any]:
    """Version 1 has no failed cells. The `cost` of its moves is the coach's value for the match."""
    return {"failed_cells": [], **result}


# The fields that the first layout of a checkpoint's tables lacks, by that layout's hash.
_FIRST_LAYOUT = "a93cdf796918bca4f113c615eeac19214a566779ca35a8589d3798531014c1bf"
_HOUSE_FIELDS = "draw_limit lead_rotates opponents_scoring all_dots_count capicua next_leader draws_this_turn"


def table_layout(name: str, present: np.dtype) -> np.dtype:
    """The layout of this name, which isn't the `present` one."""
    if name != _FIRST_LAYOUT:
        raise InputError("the saved games have a layout that this release doesn't know; upgrade dominoes-rl")
    kept = [field for field in present.names or () if field not in _HOUSE_FIELDS.split()]
    return np.dtype([(field, present[field]) for field in kept], align=True)
