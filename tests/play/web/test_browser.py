"""The page in a real browser, used as a person would use it."""

import itertools
import re

import pytest

from dominoes_rl import Rules
from dominoes_rl.records.file import read_records
from dominoes_rl.records.record import Record
from dominoes_rl.render.line import line_of
from tests.play.web.playing import BOXES, PHONE, STUCK, hand_of, play_until, random_hand, settle, upload


def check_match(page):
    """The scores on show are those of the downloaded record, which replays to a finished match."""
    if page.is_visible("#more"):
        page.click("#more")
    with page.expect_download() as download:
        page.click("#download")
    (record,) = read_records(download.value.path()).records
    assert record.winner is not None
    assert page.locator("#result td b").all_inner_texts() == list(map(str, record.scores))
    assert page.locator(".tally .tile").count() == sum(map(len, record.results[-1].hands))
    assert page.inner_text("#result h2").endswith("the match")
    return record


def assert_apart_and_inside(boxes, frame):
    for box in boxes:
        assert frame["left"] <= box["left"] + 1 and box["right"] - 1 <= frame["right"]
        assert frame["top"] <= box["top"] + 1 and box["bottom"] - 1 <= frame["bottom"]
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1


@pytest.mark.slow
def test_a_match_by_mouse(visit):
    page = visit()
    play_until(page, page.mouse.click, "Play again")
    assert check_match(page).rules == Rules()


@pytest.mark.slow
def test_a_match_of_teams_by_touch_on_a_phone(visit):
    page = visit(**PHONE)
    page.tap("#new")
    for label in ("Block", "Teams", "Winner leads the next hand"):
        page.get_by_label(label, exact=True).tap()
    page.get_by_label("Partner").select_option("expert")
    page.tap("#start")
    page.wait_for_selector("[data-count='3']")
    play_until(page, page.touchscreen.tap, "Play again")
    record = check_match(page)
    assert record.rules == Rules(players=4, teams=True, draw=False, lead="winner")
    assert record.agents == ("You", "heuristic", "expert", "heuristic")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_house_rules_are_set_in_the_dialog_and_remembered(visit):
    def dealt_rules():
        with page.expect_request("**/api/games") as request:
            page.click("#start")
        page.wait_for_selector("#settings", state="hidden")
        page.reload()
        settle(page)
        page.click("#new")
        return Rules(**request.value.post_data_json["rules"])

    page = visit(lead="on")
    page.click("#new")
    page.get_by_text("House rules").click()
    page.get_by_label("Drawing").select_option("One tile a turn")
    page.get_by_label("Scoring").select_option("all")
    for label in ("The lead goes round", "capicúa"):
        page.get_by_label(label).check()
    house = Rules(draw_limit=1, count="all", lead="rotate", capicua=25)
    assert [dealt_rules(), dealt_rules()] == [house, house]
    page.get_by_label("capicúa").uncheck()
    page.get_by_label("Scoring").select_option("total")
    page.get_by_label("Winner leads").check()
    own = {"lead": "winner", "blocked_scoring": "total"}
    for label, rules in (
        ("Latin", Rules.named("latin")),
        ("Draw", Rules(draw_limit=1, **own)),
        ("Latin", Rules.named("latin")),
        ("3", Rules(players=3, draw=False, **own)),
    ):
        page.get_by_label(label, exact=True).check()
        assert dealt_rules() == rules


def test_the_agents_are_listed_by_strength(visit):
    page = visit()
    page.click("#new")
    options = page.locator("#seating [label='From weakest to strongest'] option").all_text_contents()
    bots = ["random", "greedy", "easy", "medium", "heuristic", "hard"]
    ladder = [*bots, "expert", "search", "master"]
    assert [text.split()[:2] for text in options] == [[f"{n}.", name] for n, name in enumerate(ladder, 1)]
    assert page.locator("#seating option").count() == len(options)  # no built-in passes for the user's own


def test_a_match_by_keyboard_alone(visit):
    page = visit(players="3", reserve="on", target="150")
    page.keyboard.press("ArrowRight")
    play_until(page, lambda *_: page.keyboard.press("Enter"), "Play again")
    assert check_match(page).rules == Rules(players=3, reserve=2, target=150)


@pytest.mark.parametrize(
    ("answer", "line"),
    [
        (lambda page: page.click("button.end >> nth=0"), "4-6, 6-3, 3-3, 3-4"),
        (lambda page: page.keyboard.press("4"), "6-3, 3-3, 3-4, 4-6"),
    ],
)
def test_a_tile_that_fits_both_ends_asks_which(visit, dealer, answer, line):
    dealer.stack("43 64 10 20 21 50 51", "33 63 00 11 22 52 65")
    page = visit()
    page.get_by_label("4-3, fits").click()
    tile = page.get_by_label("6-4, fits both ends")
    tile.click()
    assert page.locator("#prompt button").all_inner_texts() == ["On the 6", "On the 4", "Cancel"]
    page.keyboard.press("Escape")
    assert page.locator("button.end").count() == 0 and page.locator(".laid").count() == 3
    tile.click()
    answer(page)
    settle(page)
    assert line in page.get_attribute("#line", "aria-label")


def test_a_reload_keeps_the_game(visit, dealer):
    dealer.stack(*STUCK, bottom="60")
    page = visit()
    page.click("#draw-one")
    settle(page)
    before = hand_of(page)
    page.reload()
    settle(page)
    assert hand_of(page) == before and len(before) == 8


def test_a_tab_that_is_behind_catches_up_and_keeps_its_game(visit, dealer):
    dealer.stack(*STUCK, bottom="60")
    page = visit()
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (other, page):
        tab.click("#draw-one")
        settle(tab)
    assert "ignored" in page.inner_text("#notice") and page.locator("#hand button").count() == 8
    other.click("#new")
    other.click("#start")
    other.wait_for_selector("#settings", state="hidden")
    page.reload()
    settle(page)
    assert page.locator("#hand button").count() == 8  # the other tab's new game didn't replace this one


def test_twenty_tiles_fit_a_phone(visit, dealer):
    dealer.stack(*STUCK, bottom="60 55")
    page = visit(**PHONE)
    play_until(page, page.touchscreen.tap, "")
    tiles = page.locator("#hand button").evaluate_all(BOXES)
    assert len(tiles) == 20 and min(tile["width"] for tile in tiles) >= 24
    assert_apart_and_inside(tiles, {"left": 0, "top": 0, "right": PHONE["width"], "bottom": PHONE["height"]})


def test_a_line_of_25_tiles_fits_and_names_stay_text(visit):
    games = (random_hand(Rules(), seed) for seed in itertools.count())
    game = next(game for game in games if len(line_of(game.results[0].history, game.rules)) == 25)
    page, name = visit(), "<img src=x onerror=f>"
    upload(page, Record.of(game, [name, "Ana"]).to_line())
    page.wait_for_selector("#transport")
    settle(page)
    page.press("#step", "End")
    for width, height in ((1280, 800), (360, 700)):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        tiles = page.locator(".laid").evaluate_all(BOXES)
        assert len(tiles) == 25
        assert_apart_and_inside(tiles, *page.locator("#board").evaluate_all(BOXES))
    assert name in page.text_content("#result") and page.locator("main img").count() == 0


def test_every_layout_joins_matching_halves_and_crosses_its_doubles(visit):
    rules = Rules(max_pip=9, players=4, hand_size=13)
    lines = [line_of(random_hand(rules, seed).results[0].history, rules) for seed in range(25)]
    cases = [
        ([tile[:2] for tile in line], [tile.turn for tile in line].index(0), reach)
        for line in lines
        for reach in (3.5, 6.5, 11.5)
    ]
    script = "cases => import('./felt/layout.js').then(({layOut}) => cases.map(c => layOut(...c)))"
    for (line, opening, _), layout in zip(cases, visit().evaluate(script, cases), strict=True):
        places = layout["places"]
        for a, b in itertools.combinations(places + layout["ends"], 2):
            gaps = (
                abs(a[at] - b[at]) - (a[size] + b[size]) / 2 for at, size in (("x", "width"), ("y", "height"))
            )
            assert max(gaps) >= 0
        centres = [complex(place["x"], place["y"]) for place in places]
        halves = [1j ** (place["angle"] // 90) / 2 for place in places]  # from the centre to the right half
        for index in range(len(line) - 1):
            pair = index, index + 1
            inner, outer = pair if index >= opening else pair[::-1]
            if line[outer][0] == line[outer][1]:
                assert places[outer]["width"] != places[inner]["width"]
            a, b = (
                centres[i] + way * halves[i] * (line[i][0] != line[i][1])
                for i, way in zip(pair, (1, -1), strict=True)
            )
            assert abs(a - b) == 1 or (abs(a - b) == 1.5 and line[inner][0] == line[inner][1])


def test_the_coach_and_the_teaching_panel(visit, dealer):
    dealer.stack("66 65 54 55 21 61 40", "44 41 00 10 11 20 22")
    page = visit()
    assert "Drew" in page.inner_text(".remark")
    page.click("#hint")
    settle(page)
    assert page.locator("#hand .value").count() == page.locator("#hand .fits").count() > 1
    assert "Drew on 6" in page.inner_text(".reasons")
    assert "The chance of winning the match decides" in page.inner_text(".values + .note")
    assert page.inner_text("#hand .value.best") == page.inner_text(".values .points >> nth=0").split()[0]
    moves = page.locator(".values li").count()
    page.keyboard.press("t")
    settle(page)
    page.get_by_label("Policy").select_option("random")
    settle(page)
    assert page.locator(".mask .legal b").all_inner_texts() == [f"{round(100 / moves)}%"] * moves
    assert page.locator(".slice code").first.inner_text() == "hand"


def test_the_review_leads_to_the_costly_move_and_back(visit):
    page = visit(target="250")
    show = page.locator(".mistakes button").first
    while True:
        play_until(page, page.mouse.click, "Next hand")
        page.get_by_text("What cost most?").click()
        settle(page)
        if show.count():
            break
        page.click("#next")
    assert {"You", "expert", "greedy"} <= set(page.locator(".losses li span").all_inner_texts())
    number = show.get_attribute("aria-label").split()[-1]
    played = page.inner_text(".mistakes .played >> nth=0").split()[1]
    page.keyboard.press("m")
    listed = page.locator(f".log li:has(.number:text-is('{number}')) .tile")
    assert listed.get_attribute("aria-label") == played
    page.click("#next")
    settle(page)
    verdict = page.get_attribute("#line", "aria-label"), hand_of(page)
    page.get_by_text("Review hand").click()
    show.click()
    page.wait_for_selector("#transport")
    settle(page)
    page.keyboard.press("ArrowRight")
    settle(page)
    assert show.is_visible()  # the review stays while its hand is replayed
    page.keyboard.press("m")
    assert page.inner_text(".log .number >> nth=0") == number
    page.click("#back")
    page.wait_for_selector("#transport", state="hidden")
    assert (page.get_attribute("#line", "aria-label"), hand_of(page)) == verdict


@pytest.mark.slow
def test_watching_runs_to_the_end_and_leaves_my_game_alone(visit):
    page = visit()
    mine = page.get_attribute("#line", "aria-label"), page.locator("#hand").aria_snapshot()
    page.click("#watch")
    page.get_by_label("4", exact=True).check()
    page.click("#start")
    page.wait_for_selector("#result.final", timeout=120_000)
    check_match(page)
    page.keyboard.press("ArrowLeft")
    step = page.input_value("#step")
    page.reload()
    settle(page)
    assert page.input_value("#step") == step and page.locator("#result").is_hidden()
    page.click("#back")
    page.wait_for_selector("#transport", state="hidden")
    assert (page.get_attribute("#line", "aria-label"), page.locator("#hand").aria_snapshot()) == mine


def test_a_bad_file_is_reported_and_the_game_goes_on(visit):
    page = visit()
    for text, cause in (("a shopping list", "line 1"), (" " * (2**20 + 1), "over 1 MB")):
        upload(page, text)
        page.wait_for_selector(f"#notice:has-text('{cause}')")
    assert page.locator("#transport").is_hidden()


def test_moves_unfold_one_by_one_and_a_screen_reader_hears_them(visit, dealer):
    dealer.stack("66 65 54 55 21 61 40", "44 41 00 10 11 20 22", bottom="30 31 32 33 42 43 50 51 52 62 63 64")
    page = visit(pace="0.4")
    assert page.locator("#spoken p").all_text_contents() == [
        "You had the highest double, 6-6, so it opens.",
        "heuristic drew 1 tile on 6.",
        "heuristic drew 2 tiles on 6.",
        "heuristic played 6-0.",
        "Your turn. Open ends: 6 and 0.",
    ]
    tree = page.locator("body").aria_snapshot()
    assert 'button "6-5, fits"' in tree and 'img "The line, from the left end: 6-6, 6-0"' in tree
    assert not re.search(
        r"- (button|img|combobox|slider|tab)(:| \[|$)", tree, re.MULTILINE
    )  # none is nameless
