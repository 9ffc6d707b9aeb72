"""Run the README's program, and a short form of each command in its table, in a scratch folder."""

import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"
BOT = "class MyBot:\n    def act(self, view, rng):\n        return view.legal_actions[0]\n"
ENVIRONMENTS = """import dominoes_rl, gymnasium, pettingzoo
pettingzoo.make("aec", "dominoes/draw-v0").reset()
gymnasium.make("dominoes/Draw-v0").reset()
"""
COMMANDS = [
    "evaluate my_bot.py:MyBot expert --matches 100",
    "tournament my_bot.py:MyBot expert --matches 20",
    "benchmark my_bot.py:MyBot --fraction 0.002",
    "exploit greedy --steps 20000 --matches 100",
    "play",
]


def front_page(folder: str) -> bytes:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = ["dominoes-rl", "serve", "--port", str(port), "--no-open", "--no-store"]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            while server.poll() is None:
                try:
                    return direct.open(f"http://127.0.0.1:{port}/").read()
                except OSError:
                    time.sleep(0.5)
        finally:
            server.terminate()
    raise SystemExit("the server stopped")


def main() -> None:
    programs = re.findall(r"```python\n(.*?)```", README.read_text("utf-8"), re.DOTALL)
    with tempfile.TemporaryDirectory(prefix="with space ", ignore_cleanup_errors=True) as folder:
        Path(folder, "my_bot.py").write_text(BOT)
        for program in [*programs, ENVIRONMENTS]:
            subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
        for command in COMMANDS:
            subprocess.run(["dominoes-rl", *command.split()], cwd=folder, input=b"quit\n", check=True)
        if b"<html" not in front_page(folder):
            raise SystemExit("the server sent no page")


if __name__ == "__main__":
    main()
