"""The name and the meaning of every move feature, in the order that features.py and outlook.py write them.

A feature describes the position after the move, and is scaled to about 0 to 1. It speaks of a number by its
role in the move, which is the middle part of a name such as "seat1.opened.lacks":

    matched     the end that the tile goes on
    opened      the tile's other number, which becomes an end
    other       the end that stays as it was
    scarce1-3   of the remaining numbers, the three with the fewest tiles left to play

"seat1" is the seat after the mover, "seat2" the one after that, and so on. A seat is stuck when none of its
tiles fits. A tile is unseen when it is neither on the line nor in the mover's hand.
"""

import functools

Features = dict[str, str]  # each name, with its meaning

ROLES = ("matched", "opened", "other")
SCARCE = ("scarce1", "scarce2", "scarce3")

MOVE = {
    "dots": "the dots on the tile",
    "is_double": "the tile is a double",
    "ends_equal": "both ends show the same number",
    "holds_joining_tile": "the mover holds the tile that shows both ends",
    "joining_tile_unseen": "that tile is unseen",
    "holds_matched_other": "the mover holds the tile that shows both ends as they were before the move",
    "unseen_fitting": "how many unseen tiles fit an end",
    "line_closed": "no tile is left that fits, so the hand will be blocked",
    "tiles_kept": "how many tiles the mover has left",
    "goes_out": "it has none left",
    "keeps_one": "it has one left",
    "keeps_two": "it has two left",
    "mean_unseen_dots": "the mean dots of the unseen tiles",
    "drawable": "how many tiles may still be drawn",
    "nothing_drawable": "none may be drawn",
    "reserve": "how many boneyard tiles may not be drawn",
    "is_lead": "this is the first tile of the hand",
    "winner_leads": 'the rules have lead="winner"',
    "total_scoring": 'the rules have blocked_scoring="total"',
    "points_to_go": "how far the mover is from the target",
    "near_target": "rises steeply as the mover nears the target",
    "within_40": "rises evenly over the last 40 points to the target",
}
HAND = {
    "fitting": "how many of the hand's tiles fit an end",
    "stuck": "none of them fits",
    "within_two_moves": "how many fit, or share a number with one that does",
    "beyond_three_moves": "how many are more than two such steps from a tile that fits",
    "isolated": "how many share no number with another of its tiles",
    "doubles": "how many are doubles",
    "dead_doubles": "how many are doubles that can never be played",
    "numbers": "how many different numbers it has",
    "longest_suit": "the most tiles that it has of one number",
    "sole_numbers": "how many numbers it has that nobody else can have",
    "dots": "the dots in the hand",
}
NUMBER = {
    "number": "the number itself",
    "held": "how many of the mover's tiles show it",
    "none_held": "none of them does",
    "unseen": "how many unseen tiles show it",
    "none_unseen": "no unseen tile does",
    "one_unseen": "just one does",
    "holds_double": "the mover holds its double",
    "double_unseen": "its double is unseen",
    "could_hold": "the share of the mover's tiles that could show it, as far as the others know",
    "times_opened": "how often the mover has made it an end",
}
SCARCE_NUMBER = {
    "held": "how many of the mover's tiles show it",
    "unseen": "how many unseen tiles show it",
    "holds_with_opened": "the mover holds the tile that shows it and the opened number",
    "holds_with_other": "the mover holds the tile that shows it and the other end",
}
SEAT_AND_NUMBER = {
    "times_opened": "how often the seat has made this number an end",
    "times_matched": "how often it has laid a tile on this number",
    "times_left_open": "how often it has played at the other end instead",
    "last_opened": "its latest tile made this number an end",
    "last_matched": "its latest tile went on this number",
}
SEAT = {
    "tiles": "how many tiles the seat holds",
    "has_one": "it holds one",
    "has_two": "it holds two",
    "times_stuck": "how often it has drawn or passed",
    "points_to_go": "how far it is from the target",
    "near_target": "rises steeply as it nears the target",
    "wins_match_from_mover": "how far the mover's dots exceed what it needs to win the match",
}

# The outlook: features that rest on estimates of the other hands.
ESTIMATED_NUMBER = {
    "expected": "how many of the seat's tiles are expected to show this number",
    "lacks": "the chance that none of them does",
    "holds_double": "the chance that it holds this number's double",
}
ESTIMATED_SEAT = {
    "stuck": "the chance that the seat is stuck",
    "expected_draws": "that chance, times about how many tiles it would draw",
    "pressure": "how many of the mover's tiles show numbers that it probably lacks",
    "best_pressure": "the same for the mover's best single number",
    "danger": "how many of its tiles probably show numbers that the mover lacks",
    "expected_dots": "the expected dots in its hand",
    "block_favours_mover": "how far its dots exceed the mover's",
    "loses_match_to_mover": "how far its dots exceed what the mover needs to win the match",
    "stuck_twice": "the chance that it is stuck now, and again after the mover's best next tile",
    "stuck_and_mover_fits": "the chance that it is stuck, if the mover has a tile that fits",
}
ESTIMATED_SCARCE_NUMBER = {
    "lacks": "the chance that none of the seat's tiles shows this number",
    "expected": "how many of them are expected to show it",
    "holds_with_opened": "the chance that it holds the tile that shows this and the opened number",
    "holds_with_other": "the chance that it holds the tile that shows this and the other end",
}
NEXT_SEAT = {
    "holds_joining_tile": "the chance that the seat holds the tile that shows both ends",
    "holds_matched_other": "the same for the ends as they were before the move",
    "draws_next_time": "the chance that it is stuck, times the draws that the mover's best next tile causes",
}
REPLIES = {
    "expected": "how many replies the next seat is expected to hold or draw",
    "leave_mover_stuck": "how many of those leave the mover stuck",
    "share_leave_mover_stuck": "the same, as a share of the replies",
    "mover_draws": "about how many tiles those make the mover draw",
    "close_line": "how many replies close the line",
    "mover_controls_ends": "after a reply, how nearly the mover alone can play",
    "answers": "after a reply, how many of the mover's tiles fit",
    "answer_leaves_stuck": "after a reply, the chance that the mover's best answer leaves that seat stuck",
    "answer_draws": "after a reply, about how many tiles the mover's best answer makes that seat draw",
    "least_answer_draws": "the least of that over the likely replies",
    "threat": "after a reply and the mover's safest answer, the draws that the seat can cause in return",
    "worst_threat": "the most of that for one reply, weighted by the reply's chance",
}


def under(prefixes: str | tuple[str, ...], features: Features) -> Features:
    """The features once for each prefix."""
    prefixes = (prefixes,) if isinstance(prefixes, str) else prefixes
    return {f"{prefix}.{name}": meaning for prefix in prefixes for name, meaning in features.items()}


def other_seats(players: int) -> tuple[str, ...]:
    return tuple(f"seat{step}" for step in range(1, players))


def outlook_features(players: int) -> Features:
    return (
        under(other_seats(players), under(ROLES, ESTIMATED_NUMBER) | ESTIMATED_SEAT)
        | under("seat1", under(SCARCE, ESTIMATED_SCARCE_NUMBER) | NEXT_SEAT)
        | under("replies", REPLIES)
    )


def move_features(players: int) -> Features:
    """Every feature of a move, at a table of this many players."""
    return (
        under("move", MOVE)
        | under("hand", HAND)
        | under(ROLES, NUMBER)
        | under(SCARCE, SCARCE_NUMBER)
        | under(other_seats(players), under(ROLES, SEAT_AND_NUMBER) | SEAT)
        | outlook_features(players)
    )


@functools.cache
def num_features(players: int) -> int:
    return len(move_features(players))
