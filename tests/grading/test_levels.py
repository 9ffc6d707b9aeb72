import pytest

from dominoes_rl.grading.levels import checked_levels, mark_for

OPPONENTS = ["greedy", "heuristic"]


@pytest.mark.parametrize("rate", [0.7, "0.7", "70%", " 70 % ", "0,7", "70,0%", "70\u00a0%"])
def test_a_rate_is_read_as_people_type_it(rate):
    assert checked_levels([(4, "Greedy ", rate)], OPPONENTS) == (("4", "greedy", 0.7),)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([("A", "greedy", 70)], "like 70% or 0.7"),
        ([("A", "greedy", "nan")], "like 70% or 0.7"),
        ([("A", "gredy", 0.7)], "did you mean 'greedy'"),
        ([(" ", "greedy", 0.7)], "needs a mark"),
        (["A greedy 70%"], "a level is like"),
        ([("A", "greedy", 0.8), ("B", "greedy", 0.7)], "from the lowest up"),
    ],
)
def test_a_level_that_makes_no_sense_is_refused(levels, message):
    with pytest.raises(ValueError, match=message):
        checked_levels(levels, OPPONENTS)


@pytest.mark.parametrize(
    ("greedy", "heuristic", "mark"),
    [
        (0.59, 0.9, "none"),
        (0.6, 0.1, "C"),
        (0.7, 0.4, "B"),
        (0.79, 0.5, "B"),
        (0.8, 0.49, "B"),
        (0.8, 0.5, "A"),
    ],
)
def test_a_mark_needs_its_own_levels_and_all_below_it(greedy, heuristic, mark):
    stated = [
        ("C", "greedy", "60%"),
        ("B", "greedy", "70%"),
        ("A", "heuristic", "50%"),
        ("A", "greedy", "80%"),
    ]
    assert mark_for({"greedy": greedy, "heuristic": heuristic}, checked_levels(stated, OPPONENTS)) == mark
