import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, IllegalActionError, Rules
from dominoes_rl.agents import Beliefs
from dominoes_rl.agents import beliefs as posterior
from tests.agents.playing import OTHER_SETS, TABLES, positions
from tests.engine.helpers import deal_of, play

SMALL = [
    Rules(max_pip=3, hand_size=3, target=1),
    Rules(max_pip=3, hand_size=3, reserve=2, target=1),
    Rules(max_pip=3, hand_size=2, players=3, target=1),
    Rules(max_pip=3, hand_size=3, players=3, draw=False, target=1),
    Rules(max_pip=3, hand_size=2, players=4, teams=True, target=1),
    Rules(max_pip=3, hand_size=3, draw_limit=1, target=1),
]


def replayed(view, deal):
    """The game after this deal and the view's history, or None if the deal rules that history out."""
    game = Game(view.rules, seed=0, deal=deal)
    if game.history != view.history[:1]:
        return None
    try:
        for _, action in view.history[1:]:
            game.play(action)
    except IllegalActionError:
        return None
    return game if game.view(view.seat) == view else None


def brute_force(view, real):
    """How many shuffles lead to each set of hands. The observer's own tiles come as they really did."""
    rules, others = view.rules, [seat for seat in range(view.rules.players) if seat != view.seat]
    drawers = [seat for seat, action in view.history if action == rules.draw_action]
    own_draws = {i: real["boneyard"][i] for i, seat in enumerate(drawers) if seat == view.seat}
    free = {tile for seat in others for tile in real["hands"][seat]} | set(real["boneyard"])

    def deals(hands, rest):
        if len(hands) == len(others):
            yield hands, rest
        else:
            for hand in itertools.combinations(sorted(rest), rules.tiles_each):
                yield from deals([*hands, hand], rest - set(hand))

    counts = Counter()
    for hands, rest in deals([], free - set(own_draws.values())):
        hands.insert(view.seat, real["hands"][view.seat])
        for order in itertools.permutations(rest):
            tiles = iter(order)
            boneyard = [own_draws.get(i) or next(tiles) for i in range(len(real["boneyard"]))]
            if game := replayed(view, {"hands": hands, "boneyard": boneyard}):
                counts[game.hands] += 1
    return counts


def telling_views(rules, how_many):
    """Views late in a first hand, after another seat has drawn or passed, with the deal behind each."""
    found = []
    for seed in itertools.count():
        views = [game.view(game.seat) for game in positions(rules, seed) if not game.results]
        view = views[-min(2, len(views))]
        if any(seat != view.seat and action >= rules.draw_action for seat, action in view.history):
            start = Game(rules, seed=seed)
            opener, opening = start.history[0]
            hands = [list(hand) for hand in start.hands]
            hands[opener].append(rules.placement(opening))
            found.append((view, {"hands": hands, "boneyard": list(start.boneyard)}))
        if len(found) == how_many:
            return found


@pytest.mark.parametrize("rules", SMALL, ids=str)
def test_probabilities_and_samples_match_every_shuffle_counted(rules):
    for view, real in telling_views(rules, 3):
        counts = brute_force(view, real)
        total = sum(counts.values())
        for tile, chances in Beliefs(view).probabilities().items():
            held = [
                sum(n for hands, n in counts.items() if tile in hands[s]) / total
                for s in range(rules.players)
            ]
            assert chances == pytest.approx([*held, 1 - sum(held)], abs=1e-9)

        guesses = Beliefs(view).samples(4000, np.random.default_rng(0))
        seen = Counter(tuple(tuple(sorted(hand)) for hand in guess["hands"]) for guess in guesses)
        assert set(seen) <= set(counts)
        for hands, n in counts.items():
            assert seen[hands] / 4000 == pytest.approx(n / total, abs=0.035)


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3), Rules(players=4, teams=True)], ids=str)
def test_calibrated_when_choices_say_little(rules):
    said, happened = [], []
    for seed in range(250):
        game = Game(rules, seed=seed)
        for _ in range(4 + seed % 12):
            game.play(game.legal_actions[seed % len(game.legal_actions)])
        view, seat = game.view(game.seat), (game.seat + 1) % rules.players
        guesses = Beliefs(view).samples(100, np.random.default_rng(seed))
        for tile in {*game.boneyard, *itertools.chain(*game.hands)} - set(view.hand):
            said.append(np.mean([tile in guess["hands"][seat] for guess in guesses]))
            happened.append(tile in game.hands[seat])
    said, happened = np.array(said), np.array(happened)
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        among = (said >= low) & (said <= low + 0.2)
        if among.sum() > 30:
            assert abs(said[among].mean() - happened[among].mean()) < 0.02 + 1.5 / among.sum() ** 0.5


@given(st.sampled_from(TABLES + OTHER_SETS), st.integers(0, 10**6), st.integers(0, 60), st.integers(0, 3))
@settings(max_examples=60)
def test_a_guess_gives_back_the_same_view(rules, seed, turn, seat):
    view = [game.view(seat % rules.players) for game in itertools.islice(positions(rules, seed), turn + 1)][
        -1
    ]
    guess = Beliefs(view).sample(np.random.default_rng(seed))
    assert Game.from_view(view, guess).view(view.seat) == view


def test_a_pass_at_the_draw_limit_shows_that_the_drawn_tile_does_not_fit():
    rules = Rules(hand_size=2, draw_limit=1)
    game = play(Game(rules, 0, deal_of(rules, "6-6 0-0", "1-1 2-2", boneyard="3-3")), "draw")
    assert Beliefs(game.view(0)).probabilities()[6, 5][1] == pytest.approx(1 / 24)
    chances = Beliefs(play(game, "pass").view(0)).probabilities()
    assert chances[6, 5][1] == 0 and chances[5, 5][1] == pytest.approx(3 / 20)


def test_sampling_stands_in_when_there_is_too_much_to_count(monkeypatch):
    view = [game.view(0) for game in itertools.islice(positions(Rules(players=3), 5), 19)][-1]
    exact = Beliefs(view).probabilities()
    monkeypatch.setattr(posterior, "EXACT_STATES", 0)
    estimate = Beliefs(view).probabilities()
    assert estimate != exact
    assert np.array(list(estimate.values())) == pytest.approx(np.array(list(exact.values())), abs=0.015)
