"""What a person is told of the coach's verdicts: hints, their losses, and what other seats hold."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dominoes_rl.agents.load import load_agent
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.evaluate.coach import (
    NEGLIGIBLE,
    Verdict,
    gap_in_words,
    is_doubtful,
    looks_worse,
    move_in_words,
    plays,
)
from dominoes_rl.render.line import line_of
from dominoes_rl.render.words import counted

Chances = Mapping[Tile, Sequence[float]]  # for each unseen tile: each seat's chance, then the boneyard's
SHOWN = 4
ALIKE = 0.08  # sampled chances differ by this much for no reason
FOR_SCALE = ("random", "greedy", "heuristic", "expert")


def hint_in_words(verdicts: list[Verdict]) -> tuple[str, str]:
    """Which move is best, and what decided that. The verdicts are those of an `Advice`."""
    if len(verdicts) < 2:
        return "Only one move." if verdicts else "Nothing fits.", ""
    best = verdicts[0]
    names = {each.played: move_in_words(each.played, each.view) for each in verdicts}
    close = [each for each in verdicts if not looks_worse(each)]
    doubtful = list(filter(is_doubtful, verdicts))
    if len(close) > 1:
        label = "Tied" if close[-1].cost < NEGLIGIBLE else "Too close to call"
    else:
        label = "Probably best" if doubtful else "Best"
    answer = f"{label}: {', '.join(names[each.played] for each in close)}."
    if best.exact:
        return answer, "The points decide. Both hands are known, so they are exact under best play."
    doubts = ""
    if doubtful:
        first, *others = doubtful
        gaps = [f"{names[first.played]} looks worse by {gap_in_words(first)}"]
        gaps += [f"{names[each.played]} by {gap_in_words(each)}" for each in others]
        doubts = f"{', '.join(gaps)}, but the coach isn't sure. "
    if not best.chances:
        return answer, f"{doubts}The points decide. They are estimates."
    richest = max(verdicts, key=lambda each: each.points[each.played])
    gives_up = looks_worse(richest) and richest.points[richest.played] > best.points[best.played] + NEGLIGIBLE
    although = f", although {names[richest.played]} would score more in this hand" if gives_up else ""
    return answer, f"{doubts}The chance of winning the match decides{although}. The figures are estimates."


class Losses:
    """A player's losses under any of these rules, and what built-in agents would lose in its positions."""

    def __init__(self, rule_sets: Iterable[Rules]) -> None:
        rule_sets = set(rule_sets)
        names = [name for name in FOR_SCALE if all(plays(name, rules) for rules in rule_sets)]
        self._agents: dict[str, Any] = {name: load_agent(name) for name in names}
        self._theirs = dict.fromkeys(names, 0.0)
        self.total = 0.0
        self.decisions = 0
        self.best_moves = 0
        self.mistakes = 0
        self.doubtful = 0

    def add(self, verdict: Verdict) -> None:
        self.decisions += 1
        self.best_moves += verdict.cost < NEGLIGIBLE
        self.mistakes += verdict.is_mistake
        self.doubtful += is_doubtful(verdict)
        self.total += verdict.points_lost
        for name, agent in self._agents.items():
            for action, chance in agent.probabilities(verdict.view).items():
                self._theirs[name] += chance * max(verdict.points[verdict.best] - verdict.points[action], 0)

    @property
    def own(self) -> float:
        return self.total / self.decisions

    @property
    def built_in(self) -> dict[str, float]:
        return {name: total / self.decisions for name, total in self._theirs.items()}

    def __str__(self) -> str:
        best = f"the best move in {self.best_moves} of {counted(self.decisions, 'decision')}"
        if self.best_moves == self.decisions:
            return f"Well played: {best}."
        found = counted(self.mistakes, "clear mistake") if self.mistakes else "No clear mistake"
        doubts = f" The coach is unsure of {counted(self.doubtful, 'costly move')}." if self.doubtful else ""
        return f"{found}, with {best}.{doubts} About {self.total:.1f} points were lost in all."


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
    players = view.rules.players
    found = []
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
    rules = view.rules
    changed = dict(view.changed_hands).get(seat)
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
