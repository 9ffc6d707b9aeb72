"""The single-seat games as a checkpoint stores them.

Structs are stored as bytes, in a layout that is written out here and never changes, and a snapshot names its
layout by a hash. Fields are copied to and from it by name, so a `Table` may be laid out in any
way. A field that the layout lacks, or has with another type, is stored beside it, as in "tables.seed".
"""

import numpy as np

from dominoes_rl import upgrades
from dominoes_rl.engine.table import NOBODY
from dominoes_rl.envs.games import LEARNER, GameArrays
from dominoes_rl.envs.single_seat.kernels import LearnerArrays


def _layout(fields: str) -> np.dtype:
    pairs = [field.split(":") for field in fields.split()]
    return np.dtype([(name, kind) for name, kind in pairs], align=True)


_EPISODE = _layout("rng:i8 phase:i8 learner:i8 opponents:4i8 pay:4f8 pay_when_held:f8 stepped:?")
# A stored episode's `phase`.
_LEARNER_TO_MOVE = 1
_OVER_WITHOUT_A_STEP = 3
_OVER = 4
_TABLE = _layout("""
    hands:4i8 seed:i8 rng:i8 stock:55i1
    players:i1 numbers:i1 tiles:i1 tiles_each:i1 reserve:i1 draw_limit:i1 winner_leads:? lead_rotates:?
    total_scoring:? opponents_scoring:? all_dots_count:? teams:? target:i2 capicua:i2
    scores:4i2 hands_played:i4 match_winner:i1 next_leader:i1
    seat:i1 left:i1 right:i1 boneyard:i1 sizes:4i1 passes_in_a_row:i1 turns:i2 over:? blocked:?
    hand_winner:i1 points:i2
    line:i8 laid:4i8 exposed:4i8 opening:i1 opener:i1 opening_forced:? draws:4i1 draws_this_turn:4i1
    passes:4i1 last_matched:4i1 last_opened:4i1 last_stuck:4i1 could_outrank:4i1 could_hold:(4,10)i1
    drew_at:(4,10)i1 passed_at:(4,10)i1 matched:(4,10)i1 opened:(4,10)i1 left_open:(4,10)i1
""")
_WRITTEN = "d01f332a80d3d97a442c5a54dc15a864f57f07020e3971989cc901a5a6329f90"


def snapshot_games(games: GameArrays, own: LearnerArrays) -> dict[str, np.ndarray]:
    stored = np.zeros(len(games.tables), _EPISODE)
    stepped = own.learners["stepped"]
    over = np.where(stepped, _OVER, _OVER_WITHOUT_A_STEP)
    stored["phase"] = np.where(games.episodes["waits_for"] == NOBODY, over, _LEARNER_TO_MOVE)
    stored["rng"] = games.episodes["rngs"][:, 0]
    stored["opponents"] = games.episodes["holders"].clip(0)
    stored["learner"] = own.learners["seat"]
    stored["pay"] = own.pay
    stored["pay_when_held"] = own.learners["pay_when_held"]
    stored["stepped"] = stepped
    return as_bytes(_by_stored_name(games, own, stored))


def restore_games(games: GameArrays, own: LearnerArrays, snapshot: dict[str, np.ndarray]) -> None:
    stored = np.zeros(len(games.tables), _EPISODE)
    from_bytes(_by_stored_name(games, own, stored), snapshot)
    games.episodes["waits_for"] = np.where(stored["phase"] == _LEARNER_TO_MOVE, LEARNER, NOBODY)
    games.episodes["rngs"][:, 0] = stored["rng"]
    games.episodes["holders"] = stored["opponents"]
    games.episodes["holders"][np.arange(len(stored)), stored["learner"]] = LEARNER
    own.learners["seat"] = stored["learner"]
    own.pay[:] = stored["pay"]
    own.learners["pay_when_held"] = stored["pay_when_held"]
    own.learners["stepped"] = stored["stepped"]


def as_bytes(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    snapshot = {"layout": np.frombuffer(bytes.fromhex(_WRITTEN), np.uint8)}
    for name, array in arrays.items():
        if not array.dtype.names:
            snapshot[name] = array.view(np.uint8).copy()
            continue
        layout = _EPISODE if name == "episodes" else _TABLE
        stored = np.zeros(len(array), layout)
        for field in array.dtype.names:
            if field in (layout.names or ()) and layout[field] == array.dtype[field]:
                stored[field] = array[field]
            else:
                snapshot[f"{name}.{field}"] = array[field].copy()
        snapshot[name] = stored.view(np.uint8)
    return snapshot


def from_bytes(arrays: dict[str, np.ndarray], snapshot: dict[str, np.ndarray]) -> None:
    """Fill in blank arrays. A field that wasn't stored stays blank, and one that they lack is an error."""
    layout = snapshot["layout"].tobytes().hex()
    table = _TABLE if layout == _WRITTEN else upgrades.table_layout(layout, _TABLE)
    for name, array in arrays.items():
        if not array.dtype.names:
            array.view(np.uint8)[...] = snapshot[name]
            continue
        stored = snapshot[name].view(_EPISODE if name == "episodes" else table).reshape(len(array))
        fields = {field: stored[field] for field in stored.dtype.names or ()}
        fields |= {key.partition(".")[2]: snapshot[key] for key in snapshot if key.startswith(f"{name}.")}
        for field, values in fields.items():
            array[field][tuple(map(slice, values.shape))] = values  # an array may have more room by then


def _by_stored_name(games: GameArrays, own: LearnerArrays, episodes: np.ndarray) -> dict[str, np.ndarray]:
    shown = {name: getattr(own, name) for name in ("held", "observation", "mask", "rewards", "done")}
    return {"tables": games.tables, "logs": games.histories, "episodes": episodes, **shown}
