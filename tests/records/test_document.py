import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_rl.records.file import parse_records
from tests.records.helpers import QUICK, SAMPLE, VALUES, edited, paths


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("rules", "target"), 1e2),
        (("rules", "lead"), " Highest"),
        (("rules",), {}),
        (("hands", 0, "points"), ...),
        (("hands", 0, "winner"), ...),
    ],
)
def test_other_spellings_of_the_same_record(record, path, value):
    assert parse_records(edited(record.to_line(), path, value)) == ([record], [])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), 2, "format 2, newer"),
        (("format",), "chess", "unknown format"),
        (("agent",), [], "did you mean 'agents'"),
        (("Rules",), {}, "two spellings"),
        (("agents",), ["alone"], "must be 2 names"),
        (("rules", "targit"), 50, "did you mean 'target'"),
        (("rules", "target"), 1, "hand 2: the match was already over"),
        (("hands",), ..., "needs the key 'hands'"),
        (("hands",), [0] * 20_001, "up to 20,000"),
        (("hands", 1, "deal", "boneyard", 0), ..., "hand 2: the deal lacks"),
        (("hands", 0, "points"), 999, "points is 999, but the history gives"),
        (("hands", 0, "history", 0), ..., "must start with"),
        (("hands", 0, "history", -1), ..., "stops before the hand is over"),
        (("hands", 0, "history", 1, 1), 50, r"at turn 1, action 50 (pass) is illegal"),
        (("hands", 0, "history", 1), "6-3", "[seat, action]"),
    ],
)
def test_a_damaged_record_is_named_and_the_whole_ones_load(record, path, value, message):
    line = record.to_line()
    records, [problem] = parse_records("\n".join([line, "", edited(line, path, value), line]))
    assert records == [record, record]
    assert problem.startswith("line 3: ")
    assert message in problem


def test_a_large_wrong_value_is_quoted_briefly(record):
    line = record.to_line()
    [problem] = parse_records(edited(line, ("rules",), [json.loads(line)] * 9)).damaged
    assert problem.startswith("line 1: rules must be") and len(problem) < 200


SLOPPY = SAMPLE.read_text().splitlines()[-1]


def loads_truly_or_is_reported(content):
    records, damaged = parse_records(content)
    assert records or damaged
    for record in records:
        assert parse_records(record.to_line()) == ([record], [])


@settings(QUICK, max_examples=400)
@given(st.sampled_from(list(paths(json.loads(SLOPPY)))), VALUES | st.just(...))
def test_fuzzed_values(path, value):
    loads_truly_or_is_reported(edited(SLOPPY, path, value))


@settings(QUICK, max_examples=200)
@given(st.integers(0, len(SLOPPY)), st.integers(0, 20), st.binary(max_size=6))
def test_fuzzed_bytes(start, length, junk):
    loads_truly_or_is_reported(SLOPPY[:start].encode() + junk + SLOPPY[start + length :].encode())
