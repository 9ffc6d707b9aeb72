"""`Rules`: which game is played."""

from dataclasses import dataclass, fields
from typing import Any, Self

from dominoes_rl._support.checks import InputError, flag, one_of, whole_number

MAX_PLAYERS = 4
MAX_TARGET = 10_000


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The defaults are the standard two-player Draw game to 100. Impossible rules raise `ValueError`."""

    players: int = 2
    draw: bool = True
    target: int = 100
    reserve: int = 0
    lead: str = "highest"
    blocked_scoring: str = "differences"
    teams: bool = False
    max_pip: int = 6
    hand_size: int | None = None

    def __post_init__(self) -> None:
        def settle(name: str, check: Any, *limits: Any) -> None:
            object.__setattr__(self, name, check(name, getattr(self, name), *limits))

        settle("players", whole_number, 2, MAX_PLAYERS)
        settle("draw", flag)
        settle("target", whole_number, 1, MAX_TARGET)
        settle("lead", one_of, ("highest", "winner"))
        settle("blocked_scoring", one_of, ("differences", "total"))
        settle("teams", flag)
        settle("max_pip", whole_number, 2, 9)
        settle("reserve", whole_number, 0, self.num_tiles)
        if self.hand_size is not None:
            settle("hand_size", whole_number, 2, self.num_tiles)
        if self.teams and self.players != 4:
            raise InputError(f"teams need players=4, not {self.players}")
        if self.players * self.tiles_each > self.num_tiles:
            most = self.num_tiles // self.players
            fix = f"set hand_size to {most} or less" if most >= 2 else "raise max_pip or seat fewer players"
            raise InputError(
                f"{self.players} hands of {self.tiles_each} need more than the {self.num_tiles} tiles "
                f"of a double-{self.max_pip} set; {fix}"
            )

    @classmethod
    def _from_keywords(cls, keywords: dict[str, Any]) -> Self:
        """Like `Rules(**keywords)`, but a misspelt name gets a suggestion."""
        names = [field.name for field in fields(cls)]
        return cls(**{one_of("rule", name, names): value for name, value in keywords.items()})

    @property
    def num_tiles(self) -> int:
        return (self.max_pip + 1) * (self.max_pip + 2) // 2

    @property
    def tiles_each(self) -> int:
        """How many tiles a seat is dealt: `hand_size`, or the default for this table."""
        return self.hand_size or (7 if self.players == 2 or self.teams else 5)

    @property
    def num_actions(self) -> int:
        return self.pass_action + 1

    @property
    def draw_action(self) -> int:
        return (self.max_pip + 1) ** 2

    @property
    def pass_action(self) -> int:
        return self.draw_action + 1

    def action(self, matched: int, opened: int) -> int:
        """The action that lays the tile matched-opened on the end showing `matched`."""
        matched, opened = (whole_number("a tile's number", n, 0, self.max_pip) for n in (matched, opened))
        return (self.max_pip + 1) * matched + opened

    def placement(self, action: int) -> tuple[int, int] | None:
        """An action's (matched, opened) numbers, or None for draw and pass."""
        return divmod(int(action), self.max_pip + 1) if action < self.draw_action else None

    def describe(self, action: int) -> str:
        """An action in words: "6-3" (the 6 is matched), "draw" or "pass"."""
        action = whole_number("an action", action, 0, self.pass_action)
        if placement := self.placement(action):
            return "{}-{}".format(*placement)
        return "draw" if action == self.draw_action else "pass"

    def side(self, seat: int) -> int:
        """The lowest seat that shares this seat's score."""
        return seat % 2 if self.teams else seat

    def __str__(self) -> str:
        options = {
            f"double-{self.max_pip}": self.max_pip != 6,
            f"{self.hand_size} tiles each": self.hand_size is not None,
            f"reserve {self.reserve}": self.reserve,
            "winner leads": self.lead == "winner",
            "total scoring": self.blocked_scoring == "total",
        }
        table = "teams" if self.teams else f"{self.players} players"
        game = f"{'Draw' if self.draw else 'Block'} to {self.target}"
        return ", ".join([game, table, *(text for text, applies in options.items() if applies)])
