"""A run of presses does one thing. The page's clock is that of `PRESS_CLOCK`, so no test can be too slow."""

import pytest

from tests.web.playing import CHOICES, STUCK, hand_of, hold, play_until, settle, skip_to_result

# Lays a tile that fits exactly under the button, as it lies on some screens.
PUT_TILE_UNDER = """([x, y]) => {
    const tile = document.querySelector("#hand .fits");
    const box = tile.getBoundingClientRect();
    tile.style.transform = `translate(${x - box.x - box.width / 2}px, ${y - box.y - box.height / 2}px)`;
}"""


def hurry(page, gap=190):
    page.evaluate(f"window.gap = {gap}")


def middle(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def posts_of(page):
    """The routes that the page posts to from now on."""
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url.rpartition("/")[2]))
    return posts


@pytest.mark.parametrize(
    "device", ["mouse", "finger", "Enter", pytest.param("Space", marks=pytest.mark.slow)]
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
