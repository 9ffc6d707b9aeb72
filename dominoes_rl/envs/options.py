"""What the environments share on the outside: their keywords, and drawing."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any, TypeVar

import numpy as np

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rules import checked_rules

Env = TypeVar("Env")
RENDER_MODES = ["ansi", "human", "rgb_array"]


def from_keywords(kind: Callable[..., Env], draw: bool, keywords: dict[str, Any], *inner: Any) -> Env:
    """An environment from the keywords of `make`: its own options, those of `inner`, and the rules."""
    keywords = dict(keywords)
    if (whole := keywords.pop("rules", None)) is not None:
        keywords = asdict(checked_rules(whole)) | keywords
    given = known_keywords(keywords, kind, Rules, *inner)
    if given.setdefault("draw", draw) != draw:
        other = "Block" if draw else "Draw"
        raise InputError(f"the environment's id fixes draw={draw}; use the {other} game's id instead")
    rules = Rules(**{field.name: given.pop(field.name) for field in fields(Rules) if field.name in given})
    return kind(rules=rules, **given)


def known_keywords(keywords: dict[str, Any], taker: Any, *others: Any) -> dict[str, Any]:
    """The keywords, if these callables take them all. A misspelt one gets a suggestion."""
    names = [
        name
        for each in (taker, *others)
        for name, parameter in inspect.signature(each).parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY or (each is taker and name == "num_envs")
    ]
    return {one_of("option", name, names): value for name, value in keywords.items()}


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def draw_view(view: View, mode: str | None) -> str | np.ndarray | None:
    from dominoes_rl import render

    if mode is None:
        warnings.warn(f"To draw the table, give the env a render_mode from {RENDER_MODES}.", stacklevel=3)
    elif mode == "human":
        print(render.text(view), end="\n\n")
    else:
        return render.text(view) if mode == "ansi" else render.pixels(view)
    return None
