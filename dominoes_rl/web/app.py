"""The web application: the page, its routes, and the guards around both."""

import mimetypes
from collections.abc import Callable, Sequence
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl.engine import Game, Rules
from dominoes_rl.web.roster import Roster
from dominoes_rl.web.routes import MAX_REQUEST, routes
from dominoes_rl.web.store import Store

STATIC = Path(__file__).with_name("static")
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # an upgrade must not leave old scripts talking to new routes
}


def create_app(
    roster: Roster,
    store: Store,
    opponent: str = "expert",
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
