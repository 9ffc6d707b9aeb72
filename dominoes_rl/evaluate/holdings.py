"""What another seat probably holds, and why, in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dominoes_rl.engine import View
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.render.line import line_of

Chances = Mapping[Tile, Sequence[float]]  # for each unseen tile: each seat's chance, then the boneyard's
SHOWN = 4
ALIKE = 0.08  # sampled chances differ by this much for no reason


class Holding(NamedTuple):
    """What one other seat probably holds."""

    seat: int
    likely: list[tuple[Tile, float]]  # every tile that it could hold, likeliest first
    lacks: list[int]  # numbers that it can't have, although some are unseen
    reasons: list[str]  # "drew on 3 and 4", oldest first

    def __str__(self) -> str:
        """What follows the seat's name, such as: most likely holds 6-4 (72%); has no 3. Why: drew on 3."""
        tiles = ", ".join(f"{a}-{b} ({chance:.0%})" for (a, b), chance in self.likely[:SHOWN])
        chances = [chance for _, chance in self.likely]
        if chances and chances[0] - chances[-1] < ALIKE and chances[0] < 1 - ALIKE:
            holds = f"could hold any of {len(chances)} tiles (about {sum(chances) / len(chances):.0%} each)"
            otherwise = "no draw or pass to go on yet"
        else:
            holds = f"most likely holds {tiles or 'nothing'}"
            otherwise = "the tiles laid so far"
        lacks = f"; has no {' or '.join(map(str, self.lacks))}" if self.lacks else ""
        return f"{holds}{lacks}. Why: {'; '.join(self.reasons) or otherwise}."


def holdings(view: View, beliefs: Chances) -> list[Holding]:
    """A `Holding` for each other seat, in playing order. `beliefs` is as in an agent's explanation."""
    players, found = view.rules.players, []
    for seat in ((view.seat + step) % players for step in range(1, players)):
        chances = {tile: float(places[seat]) for tile, places in beliefs.items() if places[seat] > 0}
        chances |= dict.fromkeys(view.exposed[seat], 1.0)
        unseen_numbers = {number for tile in beliefs for number in tile}
        lacks = unseen_numbers - {number for tile in chances for number in tile}
        likely = sorted(chances.items(), key=lambda item: (-round(item[1], 6), -sum(item[0])))
        found.append(Holding(seat, likely, sorted(lacks), reasons(view, seat)))
    return found


def reasons(view: View, seat: int) -> list[str]:
    """The public evidence about one hand."""
    rules, changed = view.rules, dict(view.changed_hands).get(seat)
    found = [] if changed is None else ["a table error changed the hand"]
    if changed is None and view.opening_forced and view.history:
        high, low = divmod(view.history[0][1], rules.max_pip + 1)
        if high != low:
            found.append(f"was dealt no double, and nothing above {high}-{low}")
        elif high < rules.max_pip:
            found.append(f"was dealt no double above {high}-{high}")
    stuck: Counter[str] = Counter()
    for turn, (mover, action) in enumerate(view.history):
        if mover == seat and action >= rules.draw_action and turn >= (changed or 0):
            line = line_of(view.history[:turn], rules)
            ends = " and ".join(map(str, sorted({line[0].left, line[-1].right})))
            stuck[f"{'drew' if action == rules.draw_action else 'passed'} on {ends}"] += 1
    for words, times in stuck.items():
        found.append(f"{words} ({times} tiles)" if times > 1 and words.startswith("drew") else words)
    return found + [f"exposed {a}-{b}" for a, b in view.exposed[seat]]
