"""The table's server: the application and its guards, the socket, the warm-up and uvicorn."""

import contextlib
import ipaddress
import logging
import mimetypes
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dominoes_rl._support.checks import InputError, brief, printable
from dominoes_rl.engine import Game, Rules
from dominoes_rl.play.web.coaching import hint_json, teaching_json
from dominoes_rl.play.web.hosted import HostedGame, past_frames
from dominoes_rl.play.web.lobby import restored, stored
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.play.web.routes import MAX_REQUEST, routes
from dominoes_rl.play.web.store import Store, UnwritableError, default_path

STATIC = Path(__file__).with_name("static")
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # an upgrade must not leave old scripts talking to new routes
}

# Between them these reach every kernel that a game needs.
WARM_UP = (
    Rules(),
    Rules(players=4, teams=True, lead="winner"),
    Rules(max_pip=5),  # `expert` doesn't know this set, so `search` coaches
    Rules(max_pip=3, hand_size=5),  # with no boneyard, the hand is solved exactly
)


def create_app(
    roster: Roster,
    store: Store,
    opponent: str = "easy",
    hosts: Sequence[str] = LOOPBACK,
    new_game: Callable[[Rules], Game] = Game,
) -> FastAPI:
    """`opponent` is whom the page suggests, and `hosts` are the Host headers that get an answer."""
    # Some Windows registries call these text/plain, which browsers won't run.
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(kind, suffix)
    app = FastAPI(
        openapi_url=None,  # the generated pages load scripts from the internet
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={InputError: _refuse, RequestValidationError: _refuse_malformed},
    )
    app.include_router(routes(roster, store, opponent, new_game))
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST)
    app.add_middleware(_own_page_only)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    return app


async def _refuse(_: Request, error: InputError) -> JSONResponse:
    return JSONResponse({"detail": printable(str(error))}, getattr(error, "status", 400))


async def _refuse_malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    return await _refuse(request, InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}"))


def _own_page_only(app: ASGIApp) -> ASGIApp:
    """Browsers let no other site add a header, so asking for one keeps other sites from making changes."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope.get("method", "GET") in ("GET", "HEAD") or "X-Dominoes" in Headers(scope=scope):
            await app(scope, receive, send_with_headers)
        else:
            await JSONResponse({"detail": "only the table's page may do this"}, 403)(scope, receive, send)

    return guarded


class Options(NamedTuple):
    agents: Sequence[str]
    time_limit: float
    keeps_games: bool
    store: Path | None  # None is the usual place


def run(host: str, port: int, options: Options, ready: Callable[[str, bool], None]) -> None:
    """Serve until interrupted. `ready` hears the address, and whether only this computer can reach it."""
    with (
        _stopping_as_on_ctrl_c(),
        listen(host, port) as listener,
        contextlib.closing(Roster(options.agents, options.time_limit)) as roster,
        contextlib.closing(open_store(options.store) if options.keeps_games else Store()) as store,
    ):
        warm_up(roster)
        address, port = listener.getsockname()[:2]
        hosts = allowed_hosts(host, address)
        app = create_app(roster, store, hosts=hosts)
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=2,
        )
        name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else _in_url(address)
        with contextlib.suppress(KeyboardInterrupt):
            ready(f"http://{name}:{port}/", "*" not in hosts)
            uvicorn.Server(config).run([listener])


@contextlib.contextmanager
def _stopping_as_on_ctrl_c() -> Iterator[None]:
    """Left alone, these signals end the process with the store open and its games still in the -wal file."""
    handlers: dict[str, Callable[..., None]] = {
        "SIGTERM": signal.default_int_handler,  # uvicorn shuts down first, and then raises it again
        "SIGBREAK": signal.default_int_handler,
        "SIGHUP": lambda *_: signal.raise_signal(signal.SIGTERM),  # the terminal was closed
    }
    with contextlib.ExitStack() as restore:
        for name, handler in handlers.items():
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) == signal.SIG_DFL:  # so that nohup still works
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything is compiled, so that a port in use is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[] ") or "127.0.0.1", port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"can't listen on {brief(host)}, port {port}: {cause}; choose another --port or --host"
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def allowed_hosts(host: str, address: str) -> list[str]:
    """On loopback, a foreign Host header means that a web page has pointed its own name at this computer."""
    return [*LOOPBACK, host.lower(), _in_url(address)] if ipaddress.ip_address(address).is_loopback else ["*"]


def open_store(path: Path | None) -> Store:
    try:
        return Store(path.expanduser().absolute() if path else default_path())
    except UnwritableError as error:
        if path:
            raise
        # People with no writable home can still play.
        logging.getLogger("dominoes_rl.play.web").warning(f"Games will end when the server stops: {error}")
        return Store()


def warm_up(roster: Roster) -> None:
    """Compile now, so that no player waits for it."""
    for rules in WARM_UP:
        hosted = HostedGame.started(Game(rules, seed=0), ["heuristic"] * rules.players, roster, 0)
        restored(stored(hosted))
        views = [frame.view for frame in past_frames(hosted.record, 0)]
        view = max(views, key=lambda view: len(view.legal_actions))
        hint_json(view)
        for name in roster.policies_for(rules):
            teaching_json(view, roster, name)


def _in_url(address: str) -> str:
    return f"[{address}]" if ":" in address else address
