import contextlib
import functools
import itertools
import json
import shutil
import threading

import httpx
import pytest
import uvicorn

from dominoes_rl import Game
from dominoes_rl.engine.tiles import TILES
from dominoes_rl.web import routes
from dominoes_rl.web.app import create_app
from dominoes_rl.web.hosted_games import LiveGame
from dominoes_rl.web.roster import Roster
from dominoes_rl.web.server import listen, warm_up

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Dealer:
    """Makes the server's games: from counted seeds, unless a test stacks the next deal."""

    def __init__(self):
        self.seeds, self.deal = itertools.count(), None

    def __call__(self, rules):
        deal, self.deal = self.deal, None
        return Game(rules, next(self.seeds), deal)

    def stack(self, *hands, bottom=""):
        """Hands as "66 63 ...". The other tiles make the boneyard, with those in `bottom` last."""
        *hands, bottom = ([(int(a), int(b)) for a, b in text.split()] for text in (*hands, bottom))
        rest = [tile for tile in TILES[:28] if not any(tile in pile for pile in (*hands, bottom))]
        self.deal = {"hands": hands, "boneyard": rest + bottom}


@pytest.fixture
def dealer():
    return Dealer()


@pytest.fixture(scope="session")
def roster():
    roster = Roster()
    warm_up(roster)
    return roster


@pytest.fixture
def client_of(dealer, monkeypatch):
    """Starts a real server on a free loopback port, and returns a client of it. Its agents are seeded."""
    monkeypatch.setattr(routes, "LiveGame", functools.partial(LiveGame, seed=0))
    with contextlib.ExitStack() as cleanup:

        def client_of(roster):
            app = create_app(roster, "heuristic", new_game=dealer)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            listener = cleanup.enter_context(listen("127.0.0.1", 0))
            thread = threading.Thread(target=server.run, args=([listener],))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(setattr, server, "should_exit", True)
            options = {"headers": {"X-Dominoes": "1"}, "timeout": 300, "trust_env": False}
            return cleanup.enter_context(httpx.Client(base_url=url, **options))

        yield client_of


@pytest.fixture
def client(client_of, roster):
    return client_of(roster)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("the browser tests need chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser, client):
    """Opens the table at the instant pace. A script error or a request to another host fails the test."""
    faults, url = [], str(client.base_url)
    with contextlib.ExitStack() as contexts:

        def visit(width=1280, height=800, *, touch=False, pace="0", **settings):
            saved = {"name": "dominoes-settings", "value": json.dumps({"pace": pace, **settings})}
            context = browser.new_context(
                viewport={"width": width, "height": height},
                has_touch=touch,
                reduced_motion="reduce" if pace == "0" else "no-preference",
                storage_state={"origins": [{"origin": url.rstrip("/"), "localStorage": [saved]}]},
            )
            page = contexts.enter_context(context).new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            page.on("request", lambda request: url not in request.url and faults.append(request.url))
            page.goto(url)
            page.wait_for_selector("#table[aria-busy=false]")
            return page

        yield visit
    assert not faults
