import hashlib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from dominoes_rl import Rules, upgrades
from dominoes_rl.envs import observation_of
from dominoes_rl.envs.single_seat import snapshots
from dominoes_rl.envs.single_seat.seated import SeatedGames
from dominoes_rl.envs.single_seat.snapshots import as_bytes, from_bytes

SAMPLES = Path(__file__).parents[2] / "samples"
HOUSE = "run-maskable-ppo-house-rules-v1"
RULES = {
    "run-maskable-ppo-v1": Rules(players=3),
    HOUSE: Rules(players=3, draw_limit=2, lead="rotate", capicua=25),
}


def stored_games(run):
    arrays = load_file(max((SAMPLES / run / "checkpoints").iterdir()))
    return {name.removeprefix("env/0of1/"): array for name, array in arrays.items()}


def restored(run, snapshot=None):
    games = SeatedGames(8, RULES[run])
    games.reset(games.all, range(8))
    games.restore(snapshot or stored_games(run))
    return games


def arrays_of(games):
    return snapshots._by_stored_name(games._games.arrays, games._own, np.zeros(8, snapshots._EPISODE))


def laid_out_anew(games):
    """Blank games whose structs have their fields reversed, a new one, a wider one and more room."""

    def changed(array):
        if not array.dtype.names:
            return np.zeros_like(array)
        kinds = {"new": "i2"} | {name: array.dtype[name] for name in reversed(array.dtype.names)}
        kinds |= {"scores": "6i8"} if "scores" in kinds else {}
        return np.zeros(len(array), np.dtype(list(kinds.items()), align=True))

    return {name: changed(array) for name, array in arrays_of(games).items()}


@pytest.mark.parametrize("run", RULES)
def test_stored_games_open_whole_in_any_layout(run):
    games = restored(run)
    seen = [observation_of(games.view(game)) for game in range(8)]
    assert np.array_equal(seen, stored_games(run)["observation"])
    other = laid_out_anew(games)
    from_bytes(other, stored_games(run))
    absent = set() if run == HOUSE else {"draw_limit", "next_leader"}  # blank here, and not 0 in a `Table`
    for part in ("tables", "held"):
        expected, found = arrays_of(games)[part], other[part]
        for name in set(expected.dtype.names) - absent:
            assert np.array_equal(found[name][:, :4] if name == "scores" else found[name], expected[name])


def test_what_a_later_layout_adds_is_stored_too():
    first, second = (laid_out_anew(restored(HOUSE)) for _ in range(2))
    from_bytes(first, stored_games(HOUSE))
    first["tables"]["new"], first["episodes"]["new"], first["held"]["scores"] = range(8), 7, 2**40
    from_bytes(second, as_bytes(first))
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_games_are_stored_as_the_release_stored_them():
    snapshot, stored = restored(HOUSE).snapshot(), stored_games(HOUSE)
    names = ["layout", "tables", "held", "logs", "episodes", "observation", "mask", "rewards", "done"]
    assert all(np.array_equal(snapshot[name], stored[name]) for name in names)


@pytest.mark.parametrize(
    ("unknown", "message"),
    [({"layout": np.zeros(32, np.uint8)}, "upgrade"), ({"tables.later": np.zeros(8)}, "later")],
)
def test_games_that_cannot_be_read_are_refused(unknown, message):
    with pytest.raises(ValueError, match=message):
        restored(HOUSE, stored_games(HOUSE) | unknown)


def test_each_stored_layout_is_the_one_that_its_hash_was_made_from():
    first = upgrades.table_layout(upgrades._FIRST_LAYOUT, snapshots._TABLE)
    for name, table in ((upgrades._FIRST_LAYOUT, first), (snapshots._WRITTEN, snapshots._TABLE)):
        fields = str([table.descr, table.descr, snapshots._EPISODE.descr]).replace("matched", "covered")
        assert hashlib.sha256(fields.encode()).hexdigest() == name
