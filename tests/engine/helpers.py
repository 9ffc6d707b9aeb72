"""Strategies and shortcuts that the engine's tests share."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.observation import decode_observation, observation_size, observe, write_mask
from dominoes_rl.engine.table_errors import TableErrors
from tests.engine.reference import all_tiles, marks_of, tile_of

SEEDS = st.integers(0, 2**63 - 1)
GUARD = 99


def examples(how_many):
    return settings(
        max_examples=how_many,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def any_rules(draw):
    players = draw(st.integers(2, 4))
    max_pip = draw(st.just(6) | st.integers(3 if players == 4 else 2, 9))
    tiles = (max_pip + 1) * (max_pip + 2) // 2
    sizes = st.integers(2, tiles // players)
    return Rules(
        players=players,
        max_pip=max_pip,
        hand_size=draw(st.none() | sizes if max_pip >= 6 else sizes),
        draw=draw(st.sampled_from([True, True, False])),
        target=draw(st.integers(1, 120) | st.just(10_000)),
        reserve=draw(st.sampled_from([0, 0, 2]) | st.integers(0, tiles)),
        lead=draw(st.sampled_from(["highest", "winner", "rotate"])),
        blocked_scoring=draw(st.sampled_from(["differences", "total", "opponents"])),
        teams=players == 4 and draw(st.booleans()),
        draw_limit=draw(st.sampled_from([None, None, 1, 2, 3])),
        count=draw(st.sampled_from(["opponents", "opponents", "all"])),
        capicua=draw(st.sampled_from([0, 25, 500])),
    )


def tiles(text):
    """ "6-6 6-3" as tiles."""
    return [tile_of(*map(int, word.split("-"))) for word in text.split()]


def deal_of(rules, *hands, boneyard=""):
    """These hands, and a boneyard that starts with the given tiles."""
    hands, first = [tiles(hand) for hand in hands], tiles(boneyard)
    rest = [tile for tile in all_tiles(rules) if not any(tile in pile for pile in [*hands, first])]
    return {"hands": hands, "boneyard": first + rest}


def shuffled_deal(rules, rng):
    stock, each = rng.sample(all_tiles(rules), rules.num_tiles), rules.tiles_each
    hands = [stock[seat * each : (seat + 1) * each] for seat in range(rules.players)]
    return {"hands": hands, "boneyard": stock[rules.players * each :]}


def play(game, moves):
    """Play moves written as "6-4 draw pass", the matched number first."""
    actions = {game.rules.describe(action): action for action in range(game.rules.num_actions)}
    for move in moves.split():
        game.play(actions[move])
    return game


def positions(game, rng, hands=2):
    """Yield the game before each random move of a few hands."""
    while game.winner is None and len(game.results) < hands:
        yield game
        game.play(rng.choice(game.legal_actions))


def blunder(game, rng):
    """Try one error or call. One that the position doesn't allow must change nothing."""
    seat, before = rng.randrange(game.rules.players), state_of(game).tables.tobytes()
    misplays = TableErrors(state_of(game)).actions_out_of_turn(seat) or [0]
    try:
        match rng.randrange(7):
            case 0:
                game.expose(seat, rng.choice(game.hands[seat]))
            case 1:
                game.overdraw(seat, rng.randint(1, 3))
            case 2:
                game.underdraw(seat, rng.randint(1, 2))
            case 3:
                game.play_out_of_turn(seat, rng.choice(misplays))
            case _ if game.uncalled:
                assert game.call(rng.choice(game.uncalled))
    except InputError:
        assert state_of(game).tables.tobytes() == before


def sloppy(game, rng, rate=0.4, hands=3):
    """Yield the game after each error, call or random move."""
    while game.winner is None and len(game.results) < hands:
        blunder(game, rng) if rng.random() < rate else game.play(rng.choice(game.legal_actions))
        yield game


def finished_match(rules, seed):
    """A match in which every seat picks its action by the length of the history."""
    game = Game(rules, seed)
    while game.winner is None:
        game.play(game.legal_actions[len(game.history) % len(game.legal_actions)])
    return game


def state(game):
    """Everything that can be read from a game."""
    views = [game.view(seat) for seat in range(game.rules.players)]
    return views, game.hands, game.boneyard, game.results, game.winner, game.seat, game.uncalled


def observed(tables, rules, seat):
    """The engine's own observation and mask, checking that it wrote all of each and nothing beyond."""
    out, mask = (np.full(size + 128, GUARD, np.int8) for size in (observation_size(rules), rules.num_actions))
    _observe(tables, seat, out[64:-64], mask[64:-64])
    for buffer in (out, mask):
        assert (buffer[:64] == GUARD).all() and (buffer[-64:] == GUARD).all()
    return out[64:-64], mask[64:-64]


@kernel
def _observe(tables, seat, out, mask):
    observe(tables[0], seat, out)
    write_mask(tables[0], seat, mask)


def assert_could_hold_is_truthful(game):
    """Each real hand fits the counts: its tiles can be put in order so that none is ruled out."""
    seen = decode_observation(observed(state_of(game).tables, game.rules, 0)[0], game.rules)
    opening = seen["opening"][0] if seen["opening"] else None
    for hand, room, outrank in zip(game.hands, seen["could_hold"], seen["could_outrank"], strict=True):
        room = {**dict(enumerate(room)), "outranks": outrank}
        assert all(0 <= count <= len(hand) for count in room.values())
        ages = sorted(min(room[mark] for mark in marks_of(tile, opening)) for tile in hand)
        assert all(age >= place for place, age in enumerate(ages, 1))
