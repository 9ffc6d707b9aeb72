"""From what a person types to the actions that it could mean."""

import re
import unicodedata

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine import View

_TILE = re.compile(r"\W*([0-9])[\W_]*([0-9])(?![0-9])(.*)")
_END = re.compile(r"\W*(?:on|at|to)?\W*(?:the)?\W*(left|right|l|r|[0-9])(?: end)?\W*")


def tidy(typed: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", typed[:100]).lower().split())


def actions_meant(typed: str, view: View) -> list[int]:
    """The legal ways to lay a tile typed as "6-3", "3|6", "63" or "6 3 left": two if it fits both ends."""
    if not (found := _TILE.fullmatch(tidy(typed))):
        raise InputError(f"{brief(typed)} isn't a tile. Type one like 6-3, or hint, help or quit.")
    high, low = sorted((int(found[1]), int(found[2])), reverse=True)
    if (high, low) not in view.hand:
        raise InputError(f"You don't hold {high}-{low}.")
    both_ways = {view.rules.action(high, low), view.rules.action(low, high)}
    actions = [action for action in view.legal_actions if action in both_ways]
    if not actions:
        raise InputError("{}-{} fits neither end: they show {} and {}.".format(high, low, *view.ends))
    return [on_end(found[3], actions, view)] if re.search(r"\w", found[3]) and view.ends else actions


def on_end(typed: str, actions: list[int], view: View) -> int:
    """The one of a tile's actions that goes on the end named by its number, "left" or "right"."""
    ends = {"l": view.ends[0], "r": view.ends[1], **{str(end): end for end in view.ends}}
    found = _END.fullmatch(tidy(typed))
    if not found or found[1][0] not in ends:
        raise InputError("Name an end: {} (left) or {} (right).".format(*view.ends))
    end = ends[found[1][0]]
    for action in actions:
        if action // (view.rules.max_pip + 1) == end:
            return action
    raise InputError(f"That tile doesn't fit the {end}.")
