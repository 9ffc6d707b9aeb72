import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl import Game, Rules
from dominoes_rl.records import arrays as records_arrays
from dominoes_rl.records import document as records_document
from dominoes_rl.records.arrays import record_arrays
from dominoes_rl.records.file import parse_records
from dominoes_rl.records.record import Record
from tests.records.helpers import QUICK, TABLES, VALUES, edited, paths, play_out

PLAIN = Record.of(play_out(Rules(max_pip=3, hand_size=3, target=9, lead="winner"), 2, hands=9)[0]).to_line()


@settings(QUICK, max_examples=600)
@given(
    st.sampled_from(list(paths(json.loads(PLAIN)))),
    st.integers(-1, 18) | st.sampled_from([..., True, False, 1.0, 255, 256]) | VALUES,
)
def test_compiled_code_accepts_and_refuses_what_the_slow_replay_does(path, value):
    line = edited(PLAIN, path, value)
    quick = parse_records(line)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records_document, "results_of", lambda *_: None)
        assert parse_records(line) == quick


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_plain_record_needs_no_slow_replay(rules, monkeypatch):
    record = Record.of(play_out(rules, 3)[0])
    monkeypatch.setattr(records_document, "replay_hand", None)
    monkeypatch.setattr(Record, "positions", None)
    assert len(record_arrays(parse_records(record.to_line()).records, forced=True)["action"]) > 0


@pytest.mark.parametrize("rules", TABLES, ids=str)
@pytest.mark.parametrize(("agent", "forced"), [(None, False), ("Seat 1", True)])
def test_compiled_code_gives_the_arrays_that_the_slow_replay_does(rules, agent, forced, monkeypatch):
    records = [Record.of(play_out(rules, seed, 3, 0.2 * (seed == 1))[0]) for seed in range(3)]
    records.insert(1, Record.of(Game(rules)))
    quick = record_arrays(iter(records), agent, forced=forced)
    monkeypatch.setattr(records_arrays, "packed_hands", lambda *_: None)
    for name, slow in record_arrays(records, agent, forced=forced).items():
        assert np.array_equal(quick[name], slow) and quick[name].flags.writeable, name
