"""The table at every size of screen, from 320x568 and 568x320 up."""

import itertools
from pathlib import Path

import pytest

from dominoes_rl import Rules
from dominoes_rl.records.record import Record
from tests.play.web.playing import (
    CHOICES,
    STUCK,
    hand_of,
    leave_unfinished,
    play_until,
    random_hand,
    replay,
    settle,
    start,
    upload,
)

MEASURE = Path(__file__).with_name("measure.js").read_text("utf-8")
OVERLAPS = Path(__file__).with_name("overlaps.js").read_text("utf-8")
# Every 40 pixels, and both sides of each width at which the layout changes.
WIDTHS = sorted(
    {*range(320, 1300, 40), 539, 540, 547, 548, 568, 667, 668, 700, 701, 827, 828, 959, 960, 1099, 1100}
)
HEIGHTS = (360, 412, 447, 448, 500, 501, 559, 560, 699, 700, 768, 950)
PLAYING = ["header button:not(#tools *, #back, #more)", "#hand button", ".end", "#prompt > *", ".count"]
PHONES = ((320, 568), (375, 667), (568, 320), (667, 375), (844, 390))
FINGER_FITS = """() => [...document.querySelectorAll("button.end")].every(end => {
    const {x, y, width, height} = end.getBoundingClientRect();
    return [-21, 21].every(off => document.elementFromPoint(x + width / 2 + off, y + height / 2) === end);
})"""


def sizes():
    """Each width at its least height, which is the hardest, and at the other heights in turn."""
    for width, height in zip(WIDTHS, itertools.cycle(HEIGHTS)):
        yield (width, 568) if width < 568 else (width, 320)
        yield (width, height + 208) if width < 568 else (width, height)
    yield from ((915, 412), (960, 950), (1024, 768), (1920, 1080))


@pytest.fixture(params=[5, pytest.param(1, marks=pytest.mark.slow)], ids=["some", "all"])
def screens(request):
    return list(sizes())[:: request.param]


def sweep(page, wanted, screens):
    """Returns the narrowest tile of the hand."""
    faults, tiles = {}, []
    page.evaluate("document.body.style.opacity = 0")  # painting would cost far more than laying out
    for width, height in screens:
        page.set_viewport_size({"width": width, "height": height})
        found = page.evaluate(MEASURE, wanted)
        if problems := found["faults"] + [f"text of {found['text']} px"] * (found["text"] < 12):
            faults[width, height] = problems[:3]
        tiles.append(found["tile"])
    page.evaluate("document.body.style.opacity = 1")
    assert not faults
    return min(tiles)


def test_seven_tiles_at_a_table_of_four_fit_every_screen(visit, dealer, screens):
    dealer.stack(
        "65 64 63 62 61 60 54", "66 00 10 11 20 21 22", "30 31 32 33 40 41 42", "43 44 50 51 52 53 55"
    )
    page = visit(players="teams", lead="on")
    page.click("#hint")
    settle(page)
    assert len(hand_of(page)) == 7
    assert sweep(page, [*PLAYING, ".remark span", ".partner"], screens) >= 40


def test_seventeen_tiles_fit_every_screen(visit, dealer, screens):
    dealer.stack(*STUCK, bottom="60")
    page = visit()
    for _ in range(10):
        page.click("#draw-one")
        settle(page)
    assert len(hand_of(page)) == 17
    assert sweep(page, PLAYING, screens) >= 29


def test_a_long_line_and_then_the_result_fit_every_screen(visit, screens):
    page = visit(players="teams")
    while page.locator(".laid").count() < 16:
        page.click("button.end, #hand .fits, #stuck >> nth=0")
        settle(page)
    sweep(page, [*PLAYING, ".laid"], PHONES)
    play_until(page, page.mouse.click, "Next hand")
    sweep(page, [".verdict", ".tally"], screens[::3])


def test_the_question_of_which_end_covers_no_tile(visit, dealer):
    dealer.stack("43 64 10 20 21 50 51", "33 63 00 11 22 52 65")
    page = visit()
    page.get_by_label("4-3, fits").click()
    page.get_by_label("6-4, fits both ends").click()
    sweep(page, [*PLAYING, ".laid"], (*PHONES, (1280, 800)))
    page.set_viewport_size({"width": 568, "height": 320})
    page.evaluate(MEASURE, [])
    assert page.evaluate(FINGER_FITS)


def test_the_winning_tile_is_in_view_on_a_phone(visit, dealer):
    dealer.stack("66 65 55 54 44 43 33", "00 10 11 20 21 22 60")
    page = visit(game="block")
    while page.is_hidden("#result"):
        page.click("button.end, #hand .fits, #stuck >> nth=-1")
        settle(page)
    sweep(page, [".verdict .tile", "#next"], PHONES)
    sweep(page, [".laid.latest", "#result"], PHONES[-2:])
    assert page.get_attribute(".verdict .tile", "aria-label") == "3-3"


def test_a_notice_covers_nothing(visit, dealer):
    dealer.stack(*CHOICES)
    page = visit()
    upload(page, "a shopping list")
    page.wait_for_selector("#notice")
    sweep(page, ["#notice", "header", "#felt", "aside"], [(1280, 800), (1024, 768)])
    sweep(page, ["#notice", *PLAYING], [(320, 568), (375, 667), (667, 375)])


def test_a_phone_that_is_turned_upright_keeps_its_scale(visit):
    page = visit(844, 390, touch=True, mobile=True)
    while page.locator(".laid").count() < 8:
        page.tap("button.end, #hand .fits, #stuck >> nth=0")
        settle(page)
    # The tiles glide to their new places, here so slowly that they are sure to be caught on the way.
    page.emulate_media(reduced_motion="no-preference")
    page.eval_on_selector_all(
        ".laid", "tiles => tiles.forEach(tile => tile.style.transitionDuration = '1e4s')"
    )
    page.set_viewport_size({"width": 390, "height": 844})
    page.evaluate(MEASURE, [])
    assert page.evaluate("[visualViewport.scale, innerWidth]") == [1, 390]


def test_a_double_nine_replay_fits_and_its_digits_stay_apart(visit):
    page = visit()
    line = Record.of(random_hand(Rules(players=4, max_pip=9), 0)).to_line()
    replay(page, f"{line}\n{line}")
    page.fill("#step", "12")
    page.keyboard.press("t")
    settle(page)
    wanted = ["#back", "#hand button", ".end", "#prompt p", ".count", ".held", "#transport > *"]
    sweep(page, wanted, (*PHONES, (960, 950)))
    spills = """cells => cells.filter(cell => {
        const text = document.createRange();
        text.selectNodeContents(cell.querySelector("b") ?? cell);
        return text.getBoundingClientRect().width > cell.getBoundingClientRect().width;
    }).length"""
    cells = page.locator(".cells span, .mask td.legal")
    assert cells.count() > 200 and cells.evaluate_all(spills) == 0


@pytest.mark.parametrize("screen", [(390, 720), pytest.param((667, 375), marks=pytest.mark.slow)], ids=str)
def test_a_phone_brings_what_was_asked_for_into_view(visit, dealer, screen):
    def assert_in_view(*wanted):
        assert not page.evaluate(MEASURE, wanted)["faults"]

    dealer.stack(*CHOICES)
    page = visit(*screen, touch=True)
    page.tap("#new")
    assert_in_view("#settings-title", "#seating select", "#start")
    page.tap("#cancel")
    page.tap("#hint")
    settle(page)
    assert_in_view(".lede", ".values li:first-child")
    page.evaluate("document.querySelector('#hand .fits').click()")  # a tap would scroll by itself
    settle(page)
    assert_in_view(".count", ".end")
    move = {"kind": "lay", "tile": [6, 5], "points": 1, "chance": 0.5}
    mistake = {"step": 0, "number": 2, "seat": 0, "cost": 1, "played": move, "best": move}
    review = {"choices": 1, "mistakes": [mistake], "losses": []}
    page.route("**/review", lambda route: route.fulfill(json=review))
    play_until(page, page.touchscreen.tap, "Next hand")
    page.get_by_text("What cost most?").tap()
    page.tap(".mistakes button")
    page.wait_for_selector("#transport")
    settle(page)
    assert_in_view(".count", ".end", "#hand button")


def test_nothing_overlaps_on_the_narrowest_phone(visit, client, dealer):
    dealer.stack("66 65 55 60 61", "00 10 11 20 21", "22 30 31 32 33", "40 41 42 43 44")
    page = visit(320, 568, game="block", players="4")
    page.click("#hand [data-key='6-5']")
    settle(page)
    assert page.locator(".remark").all_inner_texts() == ["Passed on 5 and 6"] * 3
    assert page.evaluate(OVERLAPS) == []
    leave_unfinished(page, [start(client, ["heuristic"] * 2, players=3)])
    page.click("#new")
    page.wait_for_selector("#unfinished li")
    page.click("#house summary")
    assert page.evaluate(OVERLAPS) == []
