"""Random requests for `dominoes-rl move`, written in every way that it takes, and then corrupted."""

import copy
from dataclasses import replace

from dominoes_rl import Game
from dominoes_rl.notation.messages import position_of
from tests.engine.helpers import positions

SPELLINGS = ("{}-{}", "{}{}", "[{}|{}]", " {} – {}. ", "{}_{}", "（{}，{}）")  # noqa: RUF001
ENDS = ("left", "RIGHT", "l", "r", "on the {}", "at {}", "to the left end", "({})", "up", "é", "左")
JUNK = (
    None,
    True,
    -1,
    1.5,
    63,
    10**6,
    "",
    "six",
    "6-",
    "633",
    "é6-3",
    "6-3 4-2",
    [],
    [6],
    [6, -3],
    [6, 3, 1],
    {},
)


def requests(rules, rng, how_many):
    """Positions from random play. Half are corrupted, which often leaves one that is still possible."""
    found = []
    while len(found) < how_many:
        for game in positions(Game(rules, rng.randrange(2**32)), rng, hands=4):
            if rng.random() < (0.3 if len(game.history) > 1 else 1):
                view = game.view(game.seat)
                found.append(written(view, rng))
                found.append(corrupted(written(view, rng), game, rng))
    return found[:how_many]


def written(view, rng):
    by_line = rng.random() < 0.25
    position = position_of(replace(view, changed_hands=((0, 0),)) if by_line else view)
    if by_line and rng.random() < 0.5:
        position["line"].reverse()
    if not by_line and rng.random() < 0.7:
        del position["opening_forced"]
    if rng.random() < 0.3:  # as after a hand that scored nothing
        position["scores"] = None
    elif view.rules.teams and rng.random() < 0.5:
        del position["scores"][2:]
    if rng.random() < 0.3:
        for name in position.keys() & {"hand", "line"}:
            position[name] = [respelt(tile, rng) for tile in position[name]]
        for move in position.get("moves", []):
            move[1] = respelt(move[1], rng)
    return position


def respelt(move, rng):
    if move in ("draw", "pass"):
        return rng.choice([move, f" {move.title()}!"])
    numbers = [int(move[0]), int(move[2])][:: rng.choice([1, 1, 1, -1])]
    return rng.choice([numbers, *(spelling.format(*numbers) for spelling in SPELLINGS)])


def corrupted(position, game, rng):
    rules, position = game.rules, copy.deepcopy(position)
    seat, number = rng.randrange(rules.players), rng.randrange(rules.max_pip + 1)
    tile = f"{number}-{rng.randrange(rules.max_pip + 2)}"
    hidden = rng.choice([*game.boneyard, *game.hands[game.seat - 1]])
    hand, laid = position["hand"], position.get("moves", position.get("line"))
    place, last = rng.randrange(len(laid) or 1), len(laid) - 1
    entry = [seat, rng.choice([tile, "draw", "pass"])] if "moves" in position else tile
    match rng.randrange(15), "moves" in position and bool(laid):
        case 0 | 1 | 2, _:
            hand[rng.randrange(len(hand))] = list(hidden)
        case 3, _:
            hand[rng.randrange(2) :] = rng.choice([[tile, *hand], hand[1:], [*hand[1:], rng.choice(JUNK)]])
        case 4, _:
            laid[place : place + rng.randrange(2)] = rng.choice([[], [entry], [rng.choice(JUNK)]])
        case 5, _:
            position["seat"] = seat
        case 6, _:
            choices = [0, 0, 1, rules.target - 1, rules.target, rules.target + 1000]
            position["scores"] = rng.choices(choices, k=rng.choice([2, rules.players, rules.players]))
        case 7, _:
            position[rng.choice(list(position))] = rng.choice(JUNK)
        case 8, _:
            position["opening_forced"] = rng.random() < 0.5
        case 9, True:
            laid[place][1] = rng.choice([list(hidden), "draw", "pass", rng.choice(JUNK)])
        case 10, True:
            laid[last][1] = list(hidden)
        case 11 | 12, True:
            if isinstance(laid[place][1], str):
                laid[place][1] += " " + rng.choice(ENDS).format(number)
        case 13 | 14, True:
            for step in range(rng.randint(1, rules.players + 1)):
                laid.append([(game.seat + step) % rules.players, rng.choice(["pass"] * 5 + ["draw"])])
        case _ if "hand_sizes" in position:
            position["hand_sizes"][seat] += rng.choice([-1, 1, 2, 14])
    return position
