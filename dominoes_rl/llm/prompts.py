"""A position in full, for a reader such as a language model, which knows nothing else about the game."""

import itertools

from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.render.line import line_of
from dominoes_rl.render.words import bracketed, counted, seat_names, status, turn_in_words

HOW_TO_ANSWER = (
    'You may think first. End your reply with "Move:" and one of the legal moves, written as it is above.'
)
_HIGHEST = (
    "the highest double in any hand is laid automatically, or else the tile with the most dots (of equals, "
    "the one with the higher number)"
)
_LEADS = {
    "highest": f"To open a hand, {_HIGHEST}.",
    "winner": "The winner of the last hand opens the next with any tile. In the first hand, or if nobody "
    f"won, {_HIGHEST}.",
    "rotate": f"In the first hand, {_HIGHEST}. Each later hand is opened, with any tile, by the seat after "
    "the last opener.",
}


def prompt(view: View) -> str:
    """All that a seat knows, as a prompt: the rules in play, every move of the hand, and its legal moves.

    Args:
        view: What the seat knows, as from `game.view(seat)`.

    >>> from dominoes_rl import Game
    >>> print(prompt(Game(seed=7).view(0)).partition("Position:")[2].strip())  # doctest: +ELLIPSIS
    Seat 0 (you): 0 points, 7 tiles
    Seat 1: 0 points, 6 tiles
    Boneyard: 14 tiles
    Line: [4|4]
    Open ends: 4 (left) and 4 (right)
    Your tiles: [1|1] [2|2] [3|1] [4|1] [5|1] [5|2] [6|3]
    <BLANKLINE>
    Your legal moves:
    4-1, which leaves the ends 4 and 1
    ...
    """
    rules = checked_view(view).rules
    partner = f" Your partner is seat {(view.seat + 2) % 4}." if rules.teams else ""
    # Until somebody has scored, a view can't tell a match from a single hand, so its words must suit both.
    aim = "win the match" if any(view.scores) else "score as many points as you can, and concede as few"
    parts = [
        [f"You are playing dominoes in seat {view.seat}, and want to {aim}.{partner}"],
        ["Rules:", *(f"- {rule}" for rule in [*_rules_of_play(rules), *_rules_of_scoring(rules)])],
        ["Moves so far in this hand:", *(_turns(view) or ["None."])],
        ["Position:", *_position(view)],
    ]
    if view.legal_actions:
        parts += [["Your legal moves:", *(_move(action, view) for action in view.legal_actions)]]
    parts += [[HOW_TO_ANSWER if view.legal_actions else status(view, seat_names(rules))]]
    return "\n\n".join(map("\n".join, parts))


def asking_again(reason: str, view: View) -> str:
    legal = ", ".join(map(view.rules.describe, view.legal_actions))
    return f'That can\'t be played, because {reason}. End your reply with "Move:" and one of these: {legal}.'


def _rules_of_play(rules: Rules) -> list[str]:
    partners = " Seats 0 and 2 are partners against 1 and 3, and share a score." if rules.teams else ""
    left_over = rules.num_tiles - rules.players * rules.tiles_each
    boneyard = f". The boneyard starts with {counted(left_over, 'tile')}, face down" if left_over else ""
    by_a_team = " When a team wins a blocked hand, the partner with fewer dots is its winner."
    return [
        f"There are {rules.num_tiles} tiles, one for each pair of numbers from 0 to {rules.max_pip}. "
        "A tile's dots are the sum of its numbers.",
        f"{rules.players} seats, counted from 0, take turns in order.{partners} "
        f"Each is dealt {rules.tiles_each} tiles that only it can see{boneyard}.",
        _LEADS[rules.lead] + by_a_team * (rules.teams and rules.lead == "winner"),
        "The line of tiles has two open ends. On your turn you must, if you can, lay a tile that shows the "
        "number at one of them. Its other number becomes that end. A double doesn't branch the line.",
        "A move is written as the number that is matched, a hyphen, and the number that is left open.",
        _when_stuck(rules, left_over),
    ]


def _when_stuck(rules: Rules, left_over: int) -> str:
    if not rules.draw or left_over <= rules.reserve:
        return "If none of your tiles fits, you pass. Nobody draws."
    words = "If none of your tiles fits, you draw from the boneyard until one fits, and lay that one."
    if rules.draw_limit:
        words += f" You draw at most {counted(rules.draw_limit, 'tile')} in a turn."
    if rules.reserve:
        words += f" The boneyard always keeps {counted(rules.reserve, 'tile')}, which nobody may draw."
    return f"{words} If you may not draw, you pass."


def _rules_of_scoring(rules: Rules) -> list[str]:
    side = "team" if rules.teams else "seat"
    others = "the two opposing hands" if rules.teams else "all other hands"
    scores = "its team scores" if rules.teams else "scores"
    going_out = f"the dots left in {others}"
    blocked = {
        "differences": f"the difference between its dots and each other {side}'s, added up",
        "total": f"{going_out}, less its own dots",
        "opponents": going_out,
    }[rules.blocked_scoring]
    if rules.count == "all":
        going_out = "the dots left in every hand, its own included"
        blocked = going_out
    capicua = (
        f" It scores {rules.capicua} more if that tile's two numbers were the two open ends, and differ."
        if rules.capicua
        else ""
    )
    return [
        f"A seat that lays its last tile wins the hand, and {scores} {going_out}.{capicua}",
        "If every seat passes in a row when no tile may be drawn, the hand is blocked. The "
        f"{side} with the fewest dots then scores {blocked}. In a tie for the fewest, nobody scores.",
        f"If more hands follow, the first {side} to reach {counted(rules.target, 'point')} in all wins.",
    ]


def _turns(view: View) -> list[str]:
    """A row for each turn. A seat that was stuck has shown that it lacked the ends, so those are named."""
    rules = view.rules
    rows = []
    done = _made_up(view)
    if done:
        rows.append("They aren't known, apart from the line that they made.")
    changes = [(seat, turn) for seat, turn in view.changed_hands if not done or turn > done]
    for seat, moves in itertools.groupby(view.history[done:], key=lambda move: move[0]):
        actions = [action for _, action in moves]
        words = turn_in_words(actions, rules)
        if not rules.placement(actions[0]):
            line = line_of(view.history[:done], rules)
            words = f"had no tile for the ends {line[0].left} and {line[-1].right}, so {words}"
        opening = " (the automatic opening)" if view.opening_forced and not done else ""
        rows.append(f"{_name(seat, view)} {words}{opening}.")
        done += len(actions)
        rows += [_changed(each, view) for each, turn in changes if done - len(actions) < turn <= done]
    return rows


def _made_up(view: View) -> int:
    """How many moves `View.from_line` made up. It gives them all to one seat, and then changes every hand."""
    turn = min((turn for _, turn in view.changed_hands), default=0)
    changes_every_hand = len(view.changed_hands) == view.rules.players
    return turn if changes_every_hand and {seat for seat, _ in view.history[:turn]} == {view.seat} else 0


def _changed(seat: int, view: View) -> str:
    return f"{_name(seat, view)} had tiles changed by a table error, so may hold anything from here on."


def _position(view: View) -> list[str]:
    rows = []
    for seat, (score, size) in enumerate(zip(view.scores, view.hand_sizes, strict=True)):
        shown = f", of which everyone has seen {bracketed(view.exposed[seat])}" if view.exposed[seat] else ""
        rows.append(f"{_name(seat, view)}: {counted(score, 'point')}, {counted(size, 'tile')}{shown}")
    line = bracketed((tile.left, tile.right) for tile in line_of(view.history, view.rules))
    rows += [f"Boneyard: {counted(view.boneyard_size, 'tile')}", f"Line: {line or 'empty'}"]
    if view.ends:
        rows.append("Open ends: {} (left) and {} (right)".format(*view.ends))
    if view.drawn:
        rows.append(f"You drew, in order: {bracketed(view.drawn)}")
    return [*rows, f"Your tiles: {bracketed(view.hand) or 'none'}"]


def _move(action: int, view: View) -> str:
    if not (placement := view.rules.placement(action)):
        return view.rules.describe(action)
    matched, opened = placement
    left, right = view.ends or (matched, matched)
    ends = (left, opened) if matched == right else (opened, right)
    return "{}, which leaves the ends {} and {}".format(view.rules.describe(action), *ends)


def _name(seat: int, view: View) -> str:
    return f"Seat {seat} (you)" if seat == view.seat else f"Seat {seat}"
