"""What the environments share on the outside: their keywords, and drawing."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.engine import Rules, View

Env = TypeVar("Env")
RENDER_MODES = ["ansi", "human", "rgb_array"]


def from_keywords(kind: Callable[..., Env], draw: bool, keywords: dict[str, Any]) -> Env:
    """An environment from the keywords of `make`, which mix its own options with the fields of `Rules`."""
    rule_names = [field.name for field in fields(Rules)]
    option_names = [name for name in inspect.signature(kind).parameters if name != "rules"]
    given = {one_of("option", name, rule_names + option_names): value for name, value in keywords.items()}
    if given.setdefault("draw", draw) != draw:
        other = "Block" if draw else "Draw"
        raise InputError(f"the environment's id fixes draw={draw}; use the {other} game's id instead")
    rules = Rules(**{name: given.pop(name) for name in rule_names if name in given})
    return kind(rules=rules, **given)


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def draw_view(view: View, mode: str) -> str | np.ndarray | None:
    from dominoes_rl import render

    if mode == "human":
        print(render.text(view), end="\n\n")
        return None
    return render.text(view) if mode == "ansi" else render.pixels(view)
