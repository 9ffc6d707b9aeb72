"""A view that was built or edited by hand is refused if it contradicts itself, and never reaches a kernel."""

import copy
import dataclasses
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from dominoes_rl import Game, Rules, View, render
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import Beliefs, Positions, load_agent
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.envs import observation_of
from tests.engine.helpers import SEEDS, any_rules, deal_of, examples, play, sloppy

FIELDS = [field.name for field in dataclasses.fields(View)]


def users_of_views():
    rng, (expert, heuristic, search) = (
        np.random.default_rng(0),
        map(load_agent, ["expert", "heuristic", "search(samples=8)"]),
    )
    return [
        lambda view: expert.act(view, rng),
        lambda view: heuristic.act(view, rng),
        lambda view: search.act(view, rng),
        lambda view: list(expert.explain(view).values.values()),
        lambda view: list(search.explain(view).beliefs.values()),
        lambda view: list(heuristic.probabilities(view).values()),
        lambda view: list(Beliefs(view).probabilities().values()),
        lambda view: Game.from_view(view, Beliefs(view).sample(rng)).legal_actions,
        lambda view: Positions.of([view]).move_features,
        observation_of,
        lambda view: len(render.text(view)),
        lambda view: len(render.svg(view)),
    ]


def worked_view():
    deal = deal_of(Rules(), "6-6 6-3 3-1 1-0 4-2 5-5 2-0", "6-4 5-1 2-2 2-1 1-1 0-0 5-0", boneyard="5-2 5-4")
    return play(Game(Rules(), 0, deal), "6-4 6-3 draw draw 4-5").view(0)


@pytest.mark.parametrize(
    ("field", "edit"),
    [
        ("legal_actions", lambda legal: legal[1:]),
        ("legal_actions", lambda legal: legal[::-1]),
        ("legal_actions", lambda legal: (-5, *legal)),
        ("legal_actions", lambda _: (49,)),
        ("boneyard_size", lambda size: size - 1),
        ("ends", lambda _: (3, 4)),
        ("hand", lambda hand: (*hand[1:], (6, 6))),
        ("hand", lambda hand: (*hand[1:], (7, 0))),
        ("hand", lambda hand: (*hand[1:], hand[1][::-1])),
        ("hand_sizes", lambda sizes: (sizes[0], sizes[1] + 1)),
        ("history", lambda history: (*history, (0, 0))),
        ("history", lambda history: (*history[:3], (1, 50), *history[3:])),
        ("scores", lambda _: (0, 100)),
        ("scores", lambda _: (0.5, 1)),
        ("seat", lambda _: 2),
        ("to_move", lambda _: -1),
        ("exposed", lambda _: ((), ((3, 1),))),
        ("changed_hands", lambda _: ((1, 99),)),
        ("rules", lambda _: None),
    ],
)
def test_every_function_refuses_a_contradiction_and_names_the_field(field, edit):
    view = worked_view()
    edited = dataclasses.replace(view, **{field: edit(getattr(view, field))})
    for function in [*users_of_views(), render.pixels]:
        with pytest.raises(ValueError, match=f"View's {field} "):
            function(edited)


def test_a_view_written_with_lists_and_either_way_round_plays_alike():
    view, expert = worked_view(), load_agent("expert")
    typed = dataclasses.replace(view, hand=[list(tile[::-1]) for tile in view.hand], ends=view.ends[::-1])
    assert expert.explain(typed).values == expert.explain(view).values


@examples(60)
@given(any_rules(), SEEDS)
def test_a_copy_of_any_real_view_passes(rules, seed):
    rng = random.Random(seed)
    for game in sloppy(Game(rules, seed), rng, rate=rng.choice([0, 0.4]), hands=2):
        view = game.view(rng.randrange(rules.players))
        assert checked_view(copy.copy(view)) == view


def test_a_lead_from_an_overdrawn_hand_has_room_for_every_tile():
    game = Game(Rules(max_pip=9, lead="winner", target=10_000), seed=0)
    while game.history:
        game.play(game.legal_actions[0])
    game.overdraw(game.seat, 40)
    assert len(game.legal_actions) == 47


def edited(value, rng):
    """Mostly a near miss, since that is what gets past a check."""
    if rng.random() < 0.05:
        return rng.choice([None, "3", 2.5, -1, 10**30, (), ((1, 2, 3),), [[]]])
    if isinstance(value, Rules):
        return dataclasses.replace(
            value, **rng.choice([{"draw": not value.draw}, {"reserve": 9}, {"target": 5}])
        )
    if not isinstance(value, tuple):
        return not value if isinstance(value, bool) else (value or 0) + rng.choice([-5, -1, 1, 1, 2, 7, 100])
    items, place = list(value), rng.randrange(len(value) or 1)
    match rng.randrange(4) if items else -1:
        case 0:
            del items[place]
        case 1:
            items.insert(rng.randrange(len(items)), items[place])
        case -1:
            items.append((rng.randrange(4), rng.randrange(7)))
        case _:
            items[place] = edited(items[place], rng)
    return tuple(items)


def fuzz(rounds):
    """Returns how many edited views were refused, and how many made sense."""
    rng, functions, counts = random.Random(0), users_of_views(), [0, 0]
    tables = [Rules(), Rules(lead="winner"), Rules(players=3, draw=False), Rules(players=4, teams=True)]
    for seed in range(rounds):
        game = Game(rng.choice(tables), seed)
        for view in rng.sample([each.view(each.seat) for each in sloppy(game, rng, seed % 2 * 0.3, 2)], 8):
            for _ in range(4):
                changed = view
                for field in rng.sample(FIELDS, rng.choice([1, 1, 2])):
                    changed = dataclasses.replace(changed, **{field: edited(getattr(view, field), rng)})
                for function in functions:
                    try:
                        assert np.isfinite(np.array(function(changed), float)).all(), changed
                        counts[1] += 1
                    except InputError:
                        counts[0] += 1
    return counts


def test_edited_views_are_refused_or_make_sense():
    refused, accepted = fuzz(50)
    assert refused > 5000 and accepted > 1000


@pytest.mark.slow  # it compiles every kernel again
def test_edited_views_under_numbas_bounds_checks(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", "from tests.engine.test_contradictions import fuzz; print(*fuzz(50))"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    refused, accepted = map(int, done.stdout.split())
    assert refused > 5000 and accepted > 1000
