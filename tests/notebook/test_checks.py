import numpy as np
import pytest

from dominoes_rl.notebook import check, expect


def message(found, wanted):
    with pytest.raises(AssertionError) as raised, check("Step 2"):
        expect(found, wanted, "Why.")
    return raised.value._render_traceback_()


@pytest.mark.parametrize(
    ("found", "wanted"),
    [(np.float32(0.1), 0.1), (np.array([1, -np.inf]), (1, -np.inf)), ({"a": 0.1 + 0.2}, {"a": 0.3})],
)
def test_a_right_answer_passes_in_any_fair_form(found, wanted, capsys):
    with check("Step 1"):
        expect(found, wanted, "Why.")
    assert capsys.readouterr().out == "Step 1 is right.\n"


@pytest.mark.parametrize(
    ("found", "wanted", "shown"),
    [
        (np.int64(3), 4, "3, and it should give 4"),
        (np.array([2.0, 2.0]), 2, "[2, 2], and it should give 2"),
        (np.nan, 0.5, "nan, and it should give 0.5"),
        ([3, 4], {3, 4}, "[3, 4], and it should give {3, 4}"),
        ({"a": 1}, {"b": 1}, "{'a': 1}, and it should give {'b': 1}"),
    ],
)
def test_a_wrong_answer_is_shown_beside_the_right_one(found, wanted, shown):
    assert message(found, wanted) == ["Step 2 isn't right yet.", "Why.", f"Your code gave {shown}."]


def test_a_failed_condition_gives_only_its_reason_and_a_students_own_error_keeps_its_kind():
    assert message(np.False_, True) == ["Step 2 isn't right yet.", "Why."]
    with pytest.raises(ZeroDivisionError, match="Step 3 isn't right"), check("Step 3"):
        expect(1 / 0, 1, "Why.")
