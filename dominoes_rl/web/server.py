"""Starting the table: the socket, the warm-up and uvicorn."""

import contextlib
import ipaddress
import logging
import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import uvicorn

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine import Game, Rules
from dominoes_rl.web.app import LOOPBACK, create_app
from dominoes_rl.web.coaching import hint_json, teaching_json
from dominoes_rl.web.frames import past_frames
from dominoes_rl.web.hosted_games import HostedGame
from dominoes_rl.web.roster import Roster
from dominoes_rl.web.store import Store, UnwritableError, default_path
from dominoes_rl.web.stored_games import restored, stored

# Between them these reach every kernel that a game needs.
WARM_UP = (
    Rules(),
    Rules(players=4, teams=True, lead="winner"),
    Rules(max_pip=5),  # `expert` doesn't know this set, so `search` coaches
    Rules(max_pip=3, hand_size=5),  # with no boneyard, the hand is solved exactly
)


class Options(NamedTuple):
    agents: Sequence[str]
    time_limit: float
    keeps_games: bool
    store: Path | None  # None is the usual place


def run(host: str, port: int, options: Options, ready: Callable[[str, bool], None]) -> None:
    """Serve until interrupted. `ready` hears the address, and whether only this computer can reach it."""
    with (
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
        ready(f"http://{name}:{port}/", "*" not in hosts)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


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
        logging.getLogger("dominoes_rl.web").warning(f"Games will end when the server stops: {error}")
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
