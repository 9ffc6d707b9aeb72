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
from dominoes_rl.play.web.hosted import HostedGame
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.play.web.server import create_app, listen, warm_up
from dominoes_rl.play.web.store import Store

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the quickest first
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# On the page's clock, each press comes `gap` milliseconds after the last, however fast or slow the test runs.
PRESS_CLOCK = """{
    let now = 0;
    window.gap = 1000;
    for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => (now += gap), true);
    performance.now = () => now;
    Object.defineProperty(Event.prototype, "timeStamp", {get: () => now});
}"""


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


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """For this process, and for the servers that it starts."""
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "data"))


class Server:
    """A real server on a free loopback port, which keeps its port when it restarts."""

    def __init__(self, dealer, roster, path):
        self.dealer, self.roster, self.path, self.port = dealer, roster, path, 0
        self.running = contextlib.ExitStack()
        self.restart()
        # There is no TLS here, and loading the certificates would take longer than most tests do.
        options = {"headers": {"X-Dominoes": "1"}, "timeout": 300, "trust_env": False, "verify": False}
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{self.port}/", **options)

    def restart(self, roster=None):
        self.stop()
        store = self.running.enter_context(contextlib.closing(Store(self.path)))
        app = create_app(roster or self.roster, store, "heuristic", new_game=self.dealer)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        listener = self.running.enter_context(listen("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        self.running.callback(thread.join)
        self.running.callback(setattr, server, "should_exit", True)
        httpx.get(f"http://127.0.0.1:{self.port}/api/offer", timeout=300, trust_env=False, verify=False)

    def stop(self):
        self.running.close()


@pytest.fixture
def server_of(dealer, monkeypatch, tmp_path):
    """Starts servers whose agents are seeded. They share one store."""
    monkeypatch.setattr(HostedGame, "started", functools.partial(HostedGame.started, seed=0))
    with contextlib.ExitStack() as cleanup:

        def server_of(roster):
            server = Server(dealer, roster, tmp_path / "games.sqlite3")
            cleanup.callback(server.stop)
            cleanup.callback(server.client.close)
            return server

        yield server_of


@pytest.fixture
def server(server_of, roster):
    return server_of(roster)


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def roster_of():
    with contextlib.ExitStack() as cleanup:
        yield lambda *agents, **options: cleanup.enter_context(contextlib.closing(Roster(agents, **options)))


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("the browser tests need chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser, client):
    """Opens the table at the instant pace. A script error or a request to another host fails the test."""
    faults, url = [], str(client.base_url)
    with contextlib.ExitStack() as contexts:

        def visit(width=1280, height=800, *, touch=False, mobile=False, pace="0", **settings):
            saved = {"name": "dominoes-settings", "value": json.dumps({"pace": pace, **settings})}
            context = browser.new_context(
                viewport={"width": width, "height": height},
                has_touch=touch,
                is_mobile=mobile,
                reduced_motion="reduce" if pace == "0" else "no-preference",
                storage_state={"origins": [{"origin": url.rstrip("/"), "localStorage": [saved]}]},
            )
            context.add_init_script(PRESS_CLOCK)
            page = contexts.enter_context(context).new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            page.on("request", lambda request: url not in request.url and faults.append(request.url))
            page.goto(url)
            page.wait_for_selector("#table[aria-busy=false]")
            return page

        yield visit
    assert not faults
