import itertools

from dominoes_rl import Rules
from dominoes_rl.evaluate import Record
from dominoes_rl.web.coaching import hint_json, review_json
from dominoes_rl.web.games import past_frame
from tests.web.playing import random_hand


def test_a_hint_and_a_review_say_when_values_are_exact():
    records = (Record.of(random_hand(Rules(max_pip=3, hand_size=5), seed)) for seed in itertools.count())
    record = next(each for each in records if review_json(each, 0, [0])["mistakes"])
    review = review_json(record, 0, [0])
    worst, [loss] = review["mistakes"][0], review["losses"]
    hint = hint_json(past_frame(record, 0, worst["step"]).view)
    assert worst["exact"] is hint["exact"] is True
    played = next(move for move in hint["moves"] if move["action"] == worst["played"]["action"])
    assert (played["worse"], hint["moves"][0]["worse"]) == (True, False)
    assert hint["moves"][0]["value"] - played["value"] == worst["cost"] == round(worst["cost"])
    assert worst["played"] | {"worse": True} == played
    assert played["points"] == played["value"]
    assert 0 < played["chance"] < worst["best"]["chance"] < 1
    assert loss["own"] >= worst["cost"] / loss["decisions"]
