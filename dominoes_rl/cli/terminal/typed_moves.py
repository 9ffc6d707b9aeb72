"""From what a person types to the actions that it could mean."""

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine import View
from dominoes_rl.notation.moves import NotATileError, WrittenTile, read_tile, ways_to_lay


def actions_meant(typed: str, view: View) -> list[int]:
    """The legal ways to lay a tile typed as "6-3", "3|6", "63" or "6 3 left": two if it fits both ends."""
    try:
        written = read_tile(typed, view.rules)
    except NotATileError:
        raise InputError(f"{brief(typed)} isn't a tile. Type one like 6-3, or hint, help or quit.") from None
    except InputError as error:
        raise _as_sentence(error) from None
    if written.tile not in view.hand:
        raise InputError(f"You don't hold {written}.")
    return _ways(written, view)


def on_end(typed: str, actions: list[int], view: View) -> int:
    """The one of a tile's actions that goes on the end named by its number, "left" or "right"."""
    first, second = divmod(actions[0], view.rules.max_pip + 1)
    return _ways(WrittenTile(first, second, typed or "neither"), view)[0]


def _ways(written: WrittenTile, view: View) -> list[int]:
    try:
        return sorted(ways_to_lay(written, view))
    except InputError as error:
        raise _as_sentence(error) from None


def _as_sentence(error: InputError) -> InputError:
    return InputError(f"{str(error).capitalize()}.")
