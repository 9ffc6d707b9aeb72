"""Playing at the table, through its routes or in a browser."""

import numpy as np

from dominoes_rl import Game

DRAW = 49
STUCK = ("00 10 11 20 21 22 30", "66 65 64 63 62 61 31")  # the visitor has to draw the 6-0
CHOICES = ("65 64 63 62 61 60 55", "66 00 10 11 20 21 22")  # six of the visitor's tiles fit
PHONE = {"width": 360, "height": 700, "touch": True}
BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
# Waits for the table, then finds the middle of whatever a player would press next.
TARGET = """() => {
    if (document.querySelector("#table[aria-busy=true]")) return null;
    const target = document.querySelector("button.end, #hand .fits, #stuck, #next");
    target.scrollIntoView({block: "nearest"});
    const box = target.getBoundingClientRect();
    return [target.textContent, box.x + box.width / 2, box.y + box.height / 2];
}"""


def start(client, agents=("heuristic",), **rules):
    return client.post("/api/games", json={"rules": rules, "agents": agents}).raise_for_status().json()


def send(client, game, route, **body):
    return client.post(f"/api/games/{game['id']}/{route}", json={"turn": game["turn"], **body})


def look(client, game, route="", **query):
    return client.get(f"/api/games/{game['id']}/{route}".rstrip("/"), params={"turn": game["turn"], **query})


def advance(client, game):
    moves = game["frames"][-1]["moves"] if game["frames"] else None
    reply = send(client, game, "moves", action=moves[0]["action"]) if moves else send(client, game, "deal")
    return reply.raise_for_status().json()


def finish_hand(client, game):
    while not game["frames"][-1]["result"]:
        game = advance(client, game)
    return game


def random_hand(rules, seed):
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while not game.results:
        game.play(int(rng.choice(game.legal_actions)))
    return game


def settle(page):
    page.wait_for_selector("body:not(:has([aria-busy=true]))")


def play_until(page, press, label):
    for _ in range(2000):
        text, x, y = page.wait_for_function(TARGET, polling=5).json_value()
        if text == label:
            return
        press(x, y)
    raise AssertionError(f"{label} never came")


def skip_to_result(page, client):
    """Finishes the page's hand through the routes, which is far quicker than pressing."""
    game = page.evaluate("JSON.parse(sessionStorage.getItem('dominoes-game'))")
    finish_hand(client, client.get(f"/api/games/{game}").json())
    page.reload()
    page.wait_for_selector("#next")


def middle(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def leave_unfinished(page, games):
    """As if this browser had started these games, and left them."""
    ids = [game["id"] for game in games]
    page.evaluate("ids => localStorage.setItem('dominoes-earlier', JSON.stringify(ids))", ids)


def hand_of(page):
    return page.locator("#hand button").evaluate_all("tiles => tiles.map(tile => tile.dataset.key)")


def upload(page, text):
    page.set_input_files("#file", {"name": "saved.jsonl", "mimeType": "text/plain", "buffer": text.encode()})


def replay(page, text):
    upload(page, text)
    page.wait_for_selector("#transport")
    settle(page)


def hold(page, pattern):
    """Keeps back the requests that match, as a slow server would. Returns a function that lets them go."""
    held = []
    page.route(pattern, lambda route: held.append(route))

    def release():
        while not held:
            page.evaluate("0")  # Playwright hears of requests only during a call
        for route in held:
            route.continue_()
        page.unroute(pattern)

    return release
