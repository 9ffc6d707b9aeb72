"""New games, second tabs and a server that goes away: none may lose or misplay a game."""

import re

import pytest

from dominoes_rl import Rules
from dominoes_rl.engine.rules import preset
from dominoes_rl.records.record import Record
from tests.play.web.playing import (
    CHOICES,
    STUCK,
    finish_hand,
    hand_of,
    hold,
    leave_unfinished,
    middle,
    random_hand,
    settle,
    skip_to_result,
    start,
    upload,
)

# Keeps all that an element has said, since a heartbeat may take a message back at any moment.
RECORD_TEXTS = """selector => {
    const element = document.querySelector(selector);
    window.texts = [];
    new MutationObserver(() => texts.push(element.textContent)).observe(element, {childList: true});
}"""


def test_every_unfinished_match_stays_within_reach_until_it_is_forgotten(visit, client):
    def new_game(tab, opponent):
        tab.click("#new")
        tab.select_option("#seating select", opponent)
        tab.click("#start")
        tab.wait_for_selector(f"#rivals:has-text('{opponent}')")

    def listed():
        page.reload()
        settle(page)
        page.click("#new")
        page.wait_for_selector("#unfinished li")
        return [text.split()[5] for text in page.locator("#unfinished li").all_inner_texts()]

    page = visit()
    left = start(client, ["hard"])["id"]  # by an older page, which kept a single id
    page.evaluate("id => localStorage.setItem('dominoes-earlier', JSON.stringify(id))", left)
    skip_to_result(page, client)
    result, scores = page.inner_text("#result"), page.locator("#result td b").all_inner_texts()
    new_game(page, "greedy")
    other = page.context.new_page()
    other.goto(page.url)
    settle(other)
    new_game(other, "medium")
    other.close()
    new_game(page, "random")
    assert listed() == ["greedy", "medium", "heuristic", "hard"]
    for row in (0, 1, 1):  # the second is forgotten by a slip, which is undone
        page.click(f"#unfinished li >> nth={row} >> button >> nth=1")
    assert listed() == ["medium", "heuristic", "hard"]
    page.get_by_text(f"{scores[0]} to {scores[1]}. Draw to 100").click()
    page.wait_for_selector("#result")
    assert page.inner_text("#result") == result and listed() == ["random", "medium", "hard"]


def test_a_second_tab_neither_deletes_a_match_nor_coaches_the_wrong_position(visit, dealer):
    dealer.stack(*STUCK, bottom="60")
    page = visit()
    other = page.context.new_page()
    other.goto(page.url)
    page.bring_to_front()
    for key, tiles in (("h", 8), ("t", 9)):
        other.dispatch_event("#draw-one", "click")
        settle(other)
        page.keyboard.press(key)
        page.wait_for_selector("#notice:has-text('another tab')")
        settle(page)
        assert hand_of(page) == hand_of(other) and len(hand_of(page)) == tiles
        page.click(".dismiss")
    page.click("#new")
    page.click("#start")
    page.wait_for_selector("#settings", state="hidden")
    other.dispatch_event("#draw-one", "click")
    settle(other)
    assert len(hand_of(other)) == 10 and other.is_hidden("#notice")


def test_a_dealt_tile_is_not_tagged_new(visit, dealer):
    dealer.stack(*CHOICES)
    page = visit()
    dealer.stack("66 55 54 53 52 51 50", "65 00 10 11 20 21 22")  # the same hand number, one step further
    page.click("#new")
    page.click("#start")
    page.wait_for_selector("#hand [data-key='5-0']")
    assert page.locator(".drawn").count() == 0


def test_the_page_waits_for_a_slow_or_stopped_server_and_says_when_a_game_is_gone(visit, server, dealer):
    dealer.stack(*STUCK, bottom="60")
    page = visit()
    page.clock.install()
    page.reload()
    settle(page)
    release = hold(page, "**/moves")
    page.click("#draw-one")
    for wait, text in ((1000, "Waiting"), (10_000, "No answer yet")):
        page.clock.fast_forward(wait)
        assert text in page.inner_text("#table .waiting") and page.is_hidden("#prompt")
    release()
    settle(page)
    hand = hand_of(page)
    assert len(hand) == 8 and page.is_hidden("#table .waiting")

    def after_heartbeats(selector):
        while not page.is_visible(selector):
            page.clock.fast_forward(3000)

    server.stop()
    after_heartbeats("#trouble:has-text('answering')")
    assert page.is_hidden("#prompt")
    release = hold(page, "**/games/*")
    server.restart()
    after_heartbeats("#table[aria-busy=true]:not(.interrupted)")  # the message goes before the game comes
    release()
    settle(page)
    assert hand_of(page) == hand and page.is_hidden("#trouble")

    server.path = None
    server.restart()
    after_heartbeats("#trouble:has-text('no longer has this game')")
    page.click("#trouble button")
    page.press("#start", "Enter")
    page.wait_for_selector("#trouble", state="hidden")


def test_the_rules_the_pace_and_the_hint_are_within_reach(visit, dealer):
    dealer.stack(*CHOICES)
    page = visit(reserve="on", target="150")
    assert page.inner_text("#rules") == "Draw to 150, 2 players, last 2 tiles not drawn"
    page.get_by_label("How to play").first.click()
    assert all(text in page.inner_text("#help") for text in ("only 2 tiles are left", "150 points", "Enter"))
    page.keyboard.press("Escape")
    for _ in range(2):
        page.click("#hint")
        page.wait_for_selector(".values")
    page.get_by_label("Pace").select_option("Quick pace")
    page.click("#watch")
    page.get_by_role("radio", name="Teams").check()
    page.click("#start")
    page.wait_for_selector("#transport")
    page.reload()
    settle(page)
    assert page.input_value("#pace") == "0.4"
    page.click("#new")
    assert page.get_by_label("2", exact=True).is_checked()


def test_an_opened_file_keeps_its_matches_its_names_and_the_keys(visit, tmp_path):
    page, game = visit(), random_hand(Rules(players=3), 0)
    names = [f"runs/a-long-sweep/seed-{seed}/with-a-long-ending/policy.safetensors" for seed in (1, 2)]
    names.insert(game.results[0].winner, "You")
    lines = [Record.of(game, agents).to_line() for agents in (names, ["Ana", "Ben", "Cy"])]
    upload(page, "a shopping list")
    page.wait_for_selector("#notice")
    (tmp_path / "saved.jsonl").write_text("\n".join(lines))
    page.set_input_files("#file", tmp_path / "saved.jsonl")
    page.wait_for_selector("#transport")
    settle(page)
    assert page.is_hidden("#notice")
    page.click("#step")
    page.keyboard.press("h")
    page.wait_for_selector(".lede")
    page.press("#step", "End")
    assert page.inner_text("#result h2") == f"You win {game.results[0].points} points"
    rows = " ".join(page.locator("#result tbody th").all_inner_texts())
    assert "seed-1" in rows and "seed-2" in rows

    (tmp_path / "saved.jsonl").write_text("changed")
    for match, name in ((1, "Ana"), (0, "You" if names[0] == "You" else "seed-1")):
        page.select_option("#match", str(match))
        page.wait_for_selector(f"#me:has-text('{name}')")
        settle(page)
        page.reload()
        settle(page)
        assert page.input_value("#match") == str(match)


def test_unfinished_matches_are_told_apart_and_move_nothing_when_they_come(visit, client):
    page = visit(414, 760)
    latin = start(client, ["easy", "hard", "easy"], **preset("latin"), capicua=25)
    played = finish_hand(client, start(client, ["greedy"], target=250))
    leave_unfinished(page, [latin, played, start(client, ["easy", "hard"], players=3)])
    release = hold(page, re.compile(f"/games/{latin['id']}"))
    page.click("#new")
    spots = [middle(page, each) for each in ("#start", "#house summary")]
    release()
    page.wait_for_selector("#unfinished li")
    assert [middle(page, each) for each in ("#start", "#house summary")] == spots

    rows = page.locator("#unfinished li button:first-child").all_inner_texts()
    mine, theirs = (seat["score"] for seat in played["frames"][-1]["seats"])
    assert [row.splitlines()[:2] for row in rows] == [
        ["Back to your match against easy, with hard", "Tied at 0 to 0. Latin to 100, capicúa 25."],
        [
            "Back to your match against greedy",
            f"You {'lead' if mine else 'trail'} {mine} to {theirs}. Draw to 250, 2 players.",
        ],
        ["Back to your match against easy and hard", "You have 0, against 0 and 0. Draw to 100, 3 players."],
    ]
    assert all(re.search(r"Hand 1, last played .*\d{4}, \d+:\d\d", row) for row in rows)


def test_latin_is_called_latin_and_leaves_the_table_as_it_was(visit):
    page = visit(players="3")
    page.click("#new")
    page.get_by_label("Latin", exact=True).check()
    page.click("#start")
    page.wait_for_selector("[data-count='3']")
    assert page.inner_text("#rules") == "Latin to 100"
    page.click("#new")
    assert page.get_by_label("Teams", exact=True).is_checked()
    page.get_by_label("Draw", exact=True).check()
    assert page.get_by_label("3", exact=True).is_checked() and page.locator("#seating select").count() == 2


@pytest.mark.parametrize(
    ("lost", "presses", "message"),
    [
        ("**/api/games", ["#new", "#start"], "#refusal"),
        ("**/hint?*", ["#tab-coach"], "#panel"),
        ("**/moves", ["#draw-one"], "#notice"),
    ],
    ids=["dealing", "a hint", "a move"],
)
def test_no_message_says_that_the_server_is_away_once_it_is_back(visit, dealer, lost, presses, message):
    dealer.stack(*STUCK, bottom="60")
    page = visit()
    page.route(lost, lambda route: route.abort(), times=1)
    page.evaluate(RECORD_TEXTS, message)
    for button in presses:
        page.click(button)
    page.wait_for_function("() => texts.some(text => /answering|reach the server/.test(text))")
    page.evaluate("import('./api.js').then(api => api.get('offer'))")  # as the next heartbeat does
    settle(page)
    assert "answering" not in page.inner_text("body")
