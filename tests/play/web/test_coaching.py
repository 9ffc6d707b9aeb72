import itertools
from types import SimpleNamespace

import pytest

from dominoes_rl import Rules
from dominoes_rl.agents.seats import Seats
from dominoes_rl.evaluate import Record
from dominoes_rl.play.web.coaching import hint_json, review_json
from dominoes_rl.play.web.hosted import past_frame
from tests.play.web.playing import play_until, random_hand, replay, settle
from tests.records.helpers import WRITTEN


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


def review_with(step, played, best, **details):
    """A review that has one costly move, as the server would send it."""
    played, best = (move | {"points": points, "chance": 0.5} for move, points in ((played, -3), (best, 5)))
    mistake = {"step": step, "number": step + 2, "seat": 0, "played": played, "best": best, **details}
    loss = {"seat": 1, "decisions": 2, "own": 1, "built_in": {"greedy": 3, "heuristic": 2}, "summary": ""}
    return {"choices": 2, "mistakes": [mistake], "losses": [loss]}


def test_a_review_outlasts_a_replay_and_a_change_of_tab_and_marks_the_ends(visit, dealer):
    dealer.stack("66 65 55 54 44 43 33", "00 10 11 20 21 22 60")
    page = visit(game="block")
    played = {"kind": "lay", "tile": [6, 5], "end": "left"}
    best = {"kind": "lay", "tile": [0, 3], "end": "right"}
    review = review_with(1, played, best, unsure_gap="8.0 points")
    page.route("**/review", lambda route: route.fulfill(json=review))
    play_until(page, page.mouse.click, "Next hand")
    page.get_by_text("What cost most?").click()
    page.wait_for_selector(".mistakes")
    page.get_by_text("Replay", exact=True).click()
    page.wait_for_selector("#result", state="hidden")
    for presses in ([], ["#tab-moves", "#tab-coach"], ["#step-on"]):
        for button in presses:
            page.click(button)
        settle(page)
        assert "It looks worse by 8.0 points, but the coach isn't sure." in page.inner_text("#panel")
    ends = page.locator(".end").evaluate_all("ends => ends.map(end => end.ariaLabel)")
    assert ends == ["Open end: 6, played 6-5", "Open end: 0, better 0-3"]
    assert page.locator(".losses li span").all_inner_texts() == [
        "heuristic",
        "heuristic (built-in)",
        "greedy",
    ]
    page.click("#step-on")
    assert page.locator(".tags").count() == 0


def test_a_slow_coach_is_asked_one_thing_at_a_time_and_shows_no_earlier_advice(visit):
    page, asked = visit(), []
    replay(page, Record.of(random_hand(Rules(), 0)).to_line())
    page.keyboard.press("h")
    page.wait_for_selector(".lede")
    page.route("**/hint?*", lambda route: asked.append(route))
    for _ in range(5):
        page.click("#step-on")
    assert page.is_hidden(".lede")
    while not asked:
        page.evaluate("0")  # Playwright hears of requests only during a call
    asked[0].continue_()
    while len(asked) < 2:
        page.evaluate("0")
    assert page.is_hidden(".lede")
    asked[1].continue_()
    page.wait_for_selector(".lede")
    assert [route.request.url.rpartition("=")[2] for route in asked] == ["1", "5"]


def test_a_hand_from_a_real_table_is_replayed_from_its_lead(visit):
    page = visit()
    replay(page, WRITTEN)
    assert page.inner_text("#prompt") == "Ben to lead." and page.locator(".laid").count() == 0
    page.click("#step-on")
    assert page.inner_text("#prompt") == "Ben led 5-5."


@pytest.mark.parametrize("gap", [0.5, 8])
def test_a_large_gap_gets_a_card_although_the_coach_is_not_sure(gap, monkeypatch):
    def explain(_, view, *__):
        best, *others = reversed(view.legal_actions)
        values = {best: gap} | dict.fromkeys(others, 0.0)
        return SimpleNamespace(values=values, errors=dict.fromkeys(values, 10.0))

    monkeypatch.setattr(Seats, "explain", explain)
    cards = review_json(Record.of(random_hand(Rules(), 0)), 0, None)["mistakes"]
    assert {card["unsure_gap"] for card in cards} == ({"8.0 points"} if gap == 8 else set())
