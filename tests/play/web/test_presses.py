"""A run of presses does one thing. The page's clock is that of `PRESS_CLOCK`, so no test can be too slow."""

import pytest

from tests.play.web.playing import (
    CHOICES,
    STUCK,
    hand_of,
    hold,
    leave_unfinished,
    middle,
    play_until,
    settle,
    skip_to_result,
    start,
)

# Lays a tile that fits exactly under the button, as it lies on some screens.
PUT_TILE_UNDER = """([x, y]) => {
    const tile = document.querySelector("#hand .fits");
    const box = tile.getBoundingClientRect();
    tile.style.transform = `translate(${x - box.x - box.width / 2}px, ${y - box.y - box.height / 2}px)`;
}"""


def hurry(page, gap=190):
    page.evaluate(f"window.gap = {gap}")


def posts_of(page):
    """The routes that the page posts to from now on."""
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url.rpartition("/")[2]))
    return posts


@pytest.mark.parametrize(
    "device",
    [
        "mouse",
        pytest.param("finger", marks=pytest.mark.slow),
        "Enter",
        pytest.param("Space", marks=pytest.mark.slow),
    ],
)
def test_a_run_of_presses_on_next_hand_only_deals_however_slow_the_deal(visit, client, device):
    page = visit(390, 720, touch=True, target="250")
    press = {"mouse": page.mouse.click, "finger": page.touchscreen.tap}.get(device)
    skip_to_result(page, client)
    page.focus("#next")
    (x, y), posts, release = middle(page, "#next"), posts_of(page), hold(page, "**/deal")
    for number in range(9):
        if number == 4:
            release()
            page.wait_for_selector("#result", state="hidden")
            settle(page)
            page.evaluate(PUT_TILE_UNDER, (x + 5, y))
        press(x + number, y) if press else page.keyboard.press(device)  # a hand drifts
        hurry(page)
    settle(page)
    assert posts == ["deal"]
    hurry(page, 501)
    press(x, y) if press else page.keyboard.press(device)
    page.wait_for_selector("button.end, #hand:not(:has([style*=translate]))")  # that press was meant


def test_a_run_of_taps_on_a_dialog_plays_no_tile_beneath(visit, dealer):
    dealer.stack(*CHOICES)
    page = visit(390, 720, touch=True)
    for button in ("#cancel", "#start"):
        dealer.stack(*CHOICES)
        hurry(page, 1000)
        page.tap("#new")
        spot, release = middle(page, button), hold(page, "**/games")
        for _ in range(4 if button == "#start" else 1):  # Deal is disabled while the server deals
            page.touchscreen.tap(*spot)
            hurry(page)
        release() if button == "#start" else page.unroute("**/games")
        page.wait_for_selector("#settings", state="hidden")
        settle(page)
        page.evaluate(PUT_TILE_UNDER, spot)
        for _ in range(4):
            page.touchscreen.tap(*spot)
        settle(page)
        assert page.locator(".laid").count() == 1


def test_enter_pressed_while_the_others_move_plays_no_tile(visit, dealer):
    dealer.stack(*CHOICES)
    page = visit()
    posts, release = posts_of(page), hold(page, "**/moves")
    page.click("#hand .fits")
    page.evaluate("document.activeElement.blur()")  # as when the tile has flown, so that Enter makes no click
    hurry(page)
    for _ in range(4):
        page.keyboard.press("Enter")
    release()
    page.wait_for_selector("#hand .fits:focus")
    for _ in range(4):
        page.keyboard.press("Enter")
    assert posts == ["moves"] and page.locator(".lifted").count() == 0


def test_a_quick_player_who_means_each_press_is_not_slowed(visit, dealer):
    dealer.stack(*CHOICES)
    page = visit(game="block")
    hurry(page, 50)
    x, y = middle(page, "#hand [data-key='6-5']")
    page.mouse.click(x + 37, y)  # a near miss
    page.mouse.click(x + 27, y)
    page.wait_for_selector("#hand [data-key='6-5']", state="detached")
    settle(page)
    page.click("#hand [data-key='5-5']")
    page.wait_for_selector("#hand [data-key='5-5']", state="detached")
    settle(page)
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("#hand [data-key='6-0']", state="detached")


def test_a_run_of_one_key_draws_without_passing(visit, dealer):
    dealer.stack(*STUCK, bottom="60")
    page = visit(draw_limit="1")
    posts = posts_of(page)
    hurry(page)
    for key, moves in (("d", 1), ("p", 2)):
        for _ in range(4):
            page.keyboard.press(key)
            settle(page)
        assert len(posts) == moves


def test_a_hand_ends_without_a_slip_of_the_keys(visit):
    page = visit(target="250")
    page.keyboard.press("ArrowRight")
    play_until(page, lambda *_: page.keyboard.press("Enter"), "Next hand")
    result = page.inner_text("#result")
    hurry(page)
    for _ in range(5):
        page.keyboard.press("Enter")
    settle(page)
    assert page.inner_text("#result") == result and page.is_visible("#result")

    hurry(page, 1000)
    deals = posts_of(page)
    release = hold(page, "**/hands/0")
    page.get_by_text("Replay", exact=True).click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("p")
    page.keyboard.press("p")
    page.click("#next")  # it is still on show
    release()
    settle(page)
    assert page.input_value("#step") == "0" and not deals


def test_every_click_draws_a_tile_and_one_click_draws_until_a_tile_fits(visit, dealer):
    dealer.stack(*STUCK, bottom="60 55")
    page = visit()
    page.click("#draw-one")
    hurry(page, 300)
    for _ in range(6):
        settle(page)
        page.click("#draw-one")
    settle(page)
    assert len(hand_of(page)) == 14 and page.locator(".drawn").count() == 1
    page.keyboard.press("d")
    settle(page)
    assert len(hand_of(page)) == 20 and page.get_attribute("#hand .fits", "data-key") == "6-0"


@pytest.mark.parametrize(
    ("screen", "scroll"),
    [
        ((414, 760), 0),
        *(pytest.param(*each, marks=pytest.mark.slow) for each in [((1280, 800), 0), ((667, 375), 40)]),
    ],
    ids=str,
)
def test_the_button_that_draws_stays_under_the_finger(visit, dealer, screen, scroll):
    dealer.stack(*STUCK, bottom="60 55")
    page = visit(*screen, touch=True)
    page.evaluate(f"scrollTo(0, {scroll})")
    spot = middle(page, "#draw-one")
    for tiles in range(8, 20):
        page.touchscreen.tap(*spot)
        page.wait_for_selector(f"#me:has-text('{tiles} tiles')")
        settle(page)
        assert middle(page, "#draw-one") == spot
        hurry(page, 300)


@pytest.mark.parametrize("device", ["mouse", "Enter"])
def test_a_press_that_comes_too_soon_says_so_and_blocks_no_later_one(visit, dealer, device):
    dealer.stack("66 65 55 54 44 43 33", "00 10 11 20 21 22 60")
    page = visit(game="block")
    page.keyboard.press("ArrowRight")
    play_until(page, lambda *_: page.keyboard.press("Enter"), "Next hand")
    spot, posts = middle(page, "#next"), posts_of(page)
    page.evaluate("window.setTimeout = () => 0")  # so that the sign stays, however slow the test is

    def press():
        page.mouse.click(*spot) if device == "mouse" else page.keyboard.press(device)

    hurry(page, 300)
    press()
    assert "Too soon" in page.get_attribute("#next", "data-sign") and not posts
    press()
    page.wait_for_selector("#result", state="hidden")
    assert posts == ["deal"]


def test_a_double_tap_opens_the_house_rules_and_changes_nothing(visit, client):
    page = visit(320, 568, touch=True, players="4")
    leave_unfinished(page, [start(client) for _ in range(7)])
    page.tap("#new")
    page.wait_for_selector("#unfinished li >> nth=6")
    entries = "JSON.stringify([...new FormData(document.querySelector('#settings form'))])"
    before, spot = page.evaluate(entries), middle(page, "#house summary")
    for _ in range(2):
        page.touchscreen.tap(*spot)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        hurry(page)
    assert page.evaluate(entries) == before and page.locator("select:focus").count() == 0
    assert page.is_visible("#settings") and page.locator("#house[open]").count() == 1
    house, footer = (page.locator(each).bounding_box() for each in ("#house", "#settings footer"))
    assert 0 < house["y"] < house["y"] + house["height"] <= footer["y"]
