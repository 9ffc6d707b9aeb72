"""`Rules`: which game is played."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from dominoes_rl._support.checks import InputError, brief, flag, known_key, one_of, whole_number

MAX_PLAYERS = 4
MAX_TARGET = 10_000
MAX_CAPICUA = 500  # with every dot of the largest set, a hand still scores under 1,000

PRESETS: dict[str, dict[str, Any]] = {
    "latin": {"players": 4, "teams": True, "draw": False, "lead": "rotate", "blocked_scoring": "opponents"},
}


class Option(NamedTuple):
    """How a field of `Rules` is offered. The command line's flags and OpenSpiel's parameters follow this."""

    help: str
    choices: tuple[str, ...] = ()
    off_flag: str = ""  # for a field that is true or false; the default is --no-NAME
    within_a_hand: bool = True  # False if it matters only from one hand of a match to the next
    needs_own_policy: bool = False  # a policy trained on another value can't play this one


def _option(default: Any, help: str, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(help, **details)})


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Which game is played. The defaults are the standard two-player Draw game to 100 points.

    Args:
        players: How many seats there are: 2, 3 or 4.
        draw: True if a seat that can't play draws from the boneyard. False is the Block game.
        target: The score that wins a match.
        reserve: How many boneyard tiles are never drawn.
        lead: Who opens each hand after the first: "highest", the holder of the highest double, the "winner"
            of the last hand, or with "rotate" the seat after the last hand's opener.
        blocked_scoring: What the winner of a blocked hand scores: the "differences" between its dots and each
            other hand's, the other hands' "total" less its own dots once, or its "opponents" whole.
        teams: True if seats 0 and 2 play against seats 1 and 3. It needs four players.
        max_pip: The highest number on a tile, from 2 to 9.
        hand_size: How many tiles each seat is dealt. None is 7 for two players or teams, and otherwise 5.
        draw_limit: The most tiles that a stuck seat draws in one turn, before it passes. None is no limit.
        count: Whose dots the winner scores: those of its "opponents", or "all" that are left, its own side's
            included. With "all", `blocked_scoring` has no effect.
        capicua: Extra points, up to 500, for going out with a tile whose two numbers are two different ends.

    Raises:
        ValueError: If no game can be played by these rules.

    >>> rules = Rules(players=3, draw=False)
    >>> print(rules)
    Block to 100, 3 players
    >>> rules.action(6, 3), rules.describe(45)
    (45, '6-3')
    """

    players: int = _option(2, "2, 3 or 4.", needs_own_policy=True)
    draw: bool = _option(
        True, "Draw (the default), or Block, where nobody draws.", off_flag="--block", needs_own_policy=True
    )
    target: int = _option(100, "Points that win a match (100).", within_a_hand=False)
    reserve: int = _option(0, "Boneyard tiles that are never drawn (0).")
    lead: str = _option(
        "highest",
        "Who opens later hands (highest).",
        choices=("highest", "winner", "rotate"),
        within_a_hand=False,
    )
    blocked_scoring: str = _option(
        "differences",
        "How a blocked hand is scored (differences).",
        choices=("differences", "total", "opponents"),
    )
    teams: bool = _option(False, "Seats 0 and 2 against 1 and 3.", needs_own_policy=True)
    max_pip: int = _option(6, "The set, from double-2 to double-9 (6).", needs_own_policy=True)
    hand_size: int | None = _option(None, "Tiles dealt to each seat (7 or 5).", needs_own_policy=True)
    draw_limit: int | None = _option(None, "The most tiles drawn in a turn (no limit).")
    count: str = _option("opponents", "Whose dots are scored (opponents).", choices=("opponents", "all"))
    capicua: int = _option(0, "Bonus for going out on both ends (0).")

    def __post_init__(self) -> None:
        def settle(name: str, check: Any, *limits: Any) -> None:
            object.__setattr__(self, name, check(name, getattr(self, name), *limits))

        settle("players", whole_number, 2, MAX_PLAYERS)
        settle("draw", flag)
        settle("target", whole_number, 1, MAX_TARGET)
        settle("lead", one_of, OPTIONS["lead"].choices)
        settle("blocked_scoring", one_of, OPTIONS["blocked_scoring"].choices)
        settle("teams", flag)
        settle("max_pip", whole_number, 2, 9)
        settle("reserve", whole_number, 0, self.num_tiles)
        if self.hand_size is not None:
            settle("hand_size", whole_number, 2, self.num_tiles)
        if self.draw_limit is not None:
            settle("draw_limit", whole_number, 1, self.num_tiles)
        settle("count", one_of, OPTIONS["count"].choices)
        settle("capicua", whole_number, 0, MAX_CAPICUA)
        if self.teams and self.players != 4:
            raise InputError(f"teams need players=4, not {self.players}", key="teams")
        if self.players * self.tiles_each > self.num_tiles:
            most = self.num_tiles // self.players
            fix = f"set hand_size to {most} or less" if most >= 2 else "raise max_pip or seat fewer players"
            raise InputError(
                f"{self.players} hands of {self.tiles_each} need more than the {self.num_tiles} tiles "
                f"of a double-{self.max_pip} set; {fix}",
                key="hand_size" if self.hand_size else "max_pip",
            )

    @classmethod
    def named(cls, name: str, **changes: Any) -> Self:
        """The rules that go by this `name`, with any `changes` to their fields.

        "latin" is partnership dominoes as it is commonly played in Latin America.

        >>> print(Rules.named("latin", target=200))
        Block to 200, teams, rotating lead, opponents scoring
        """
        return cls(**preset(name) | _known(changes))

    @property
    def num_tiles(self) -> int:
        """How many tiles the set has: 28 for double-six."""
        return (self.max_pip + 1) * (self.max_pip + 2) // 2

    @property
    def tiles_each(self) -> int:
        """How many tiles a seat is dealt: `hand_size`, or the default for this table."""
        return self.hand_size or (7 if self.players == 2 or self.teams else 5)

    @property
    def num_actions(self) -> int:
        """How many actions there are, legal or not: one for each pair of numbers, then draw and pass."""
        return self.pass_action + 1

    @property
    def draw_action(self) -> int:
        """The action that draws a tile. Every lower action lays one."""
        return (self.max_pip + 1) ** 2

    @property
    def pass_action(self) -> int:
        """The action that passes, which is the last."""
        return self.draw_action + 1

    def action(self, matched: int, opened: int) -> int:
        """The action that lays a tile on the end showing `matched`, and leaves its other number `opened`."""
        matched, opened = (whole_number("a tile's number", n, 0, self.max_pip) for n in (matched, opened))
        return (self.max_pip + 1) * matched + opened

    def placement(self, action: int) -> tuple[int, int] | None:
        """The (matched, opened) numbers of an `action`, or None for draw and pass."""
        return divmod(int(action), self.max_pip + 1) if action < self.draw_action else None

    def describe(self, action: int) -> str:
        """An `action` in words: "6-3" (the 6 is matched), "draw" or "pass"."""
        action = whole_number("an action", action, 0, self.pass_action)
        if placement := self.placement(action):
            return "{}-{}".format(*placement)
        return "draw" if action == self.draw_action else "pass"

    def side(self, seat: int) -> int:
        """The lowest seat that shares the score of this `seat`: itself, or in teams perhaps its partner."""
        return seat % 2 if self.teams else seat

    def __str__(self) -> str:
        options = {
            f"double-{self.max_pip}": self.max_pip != 6,
            f"{self.hand_size} tiles each": self.hand_size is not None,
            f"reserve {self.reserve}": self.reserve,
            f"draw limit {self.draw_limit}": self.draw_limit,
            "winner leads": self.lead == "winner",
            "rotating lead": self.lead == "rotate",
            f"{self.blocked_scoring} scoring": self.blocked_scoring != "differences",
            "all dots count": self.count == "all",
            f"capicua {self.capicua}": self.capicua,
        }
        table = "teams" if self.teams else f"{self.players} players"
        game = f"{'Draw' if self.draw else 'Block'} to {self.target}"
        return ", ".join([game, table, *(text for text, applies in options.items() if applies)])


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Rules)}
_STANDARD = Rules()  # shared, so that an agent can tell at once that the rules haven't changed


def preset(name: str) -> dict[str, Any]:
    """The fields in which the rules of this name differ from the standard game."""
    return dict(PRESETS[one_of("rules", name, PRESETS)])


def rules_from(keywords: Mapping[str, Any] | str) -> Rules:
    """Like `Rules(**keywords)`, but a misspelt name gets a suggestion. Text is the name of a preset."""
    return Rules.named(keywords) if isinstance(keywords, str) else Rules(**_known(keywords))


def _known(keywords: Mapping[str, Any]) -> dict[str, Any]:
    if keywords.keys() <= OPTIONS.keys():  # nearly always, and far quicker to tell
        return dict(keywords)
    return {known_key("rule", name, OPTIONS): value for name, value in keywords.items()}


def checked_rules(rules: Any) -> Rules:
    if rules is not None and not isinstance(rules, Rules):
        example = 'Rules.named("latin")' if isinstance(rules, str) else "Rules(players=3)"
        raise InputError(f"rules must be a Rules object, such as {example}, not {brief(rules)}")
    return rules or _STANDARD


def sides(rules: Rules) -> int:
    """How many seats or teams play against each other."""
    return 2 if rules.teams else rules.players


def flags_of(name: str) -> tuple[str, ...]:
    """A field's flag on the command line and, if the field is true or false, the flag that turns it off."""
    word = name.replace("_", "-")
    if isinstance(getattr(Rules, name), bool):
        return f"--{word}", OPTIONS[name].off_flag or f"--no-{word}"
    return (f"--{word}",)


def rule_flags(rules: Rules, names: Iterable[str] = OPTIONS) -> list[str]:
    """The command-line flags that set these fields as the rules have them."""
    words: list[str] = []
    for name in names:
        value = getattr(rules, name)
        flags = flags_of(name)
        if value != getattr(Rules, name):
            words += [flags[0 if value else 1]] if isinstance(value, bool) else [flags[0], str(value)]
    return words


def training_flags(rules: Rules) -> list[str]:
    """The command-line flags for those of the rules that a policy has to be trained on."""
    return rule_flags(rules, [name for name, option in OPTIONS.items() if option.needs_own_policy])
