"""New games, second tabs and a server that goes away: none may lose or misplay a game."""

from dominoes_rl import Rules
from dominoes_rl.records.record import Record
from tests.web.playing import (
    CHOICES,
    STUCK,
    hand_of,
    hold,
    random_hand,
    settle,
    skip_to_result,
    start,
    upload,
)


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
