"""Writing to whoever ran the command: notices, plurals, and commands that their shell will take."""

import contextlib
import os
import re
import shlex
import sys


def notice(text: str) -> None:
    """A line on stderr. That nobody is listening is no reason to stop."""
    if sys.stderr is None:
        return
    try:
        print(text, file=sys.stderr, flush=True)
    except (OSError, ValueError):
        # The line is still in the buffer, and failing to flush it at the end would change the exit code.
        with contextlib.suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def command_line(*words: object) -> str:
    """The words as they must be typed here: for sh, or on Windows for both cmd.exe and PowerShell."""
    quote = _windows_quote if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _windows_quote(word: str) -> str:
    """`subprocess.list2cmdline` quotes only for spaces, and leaves the shell to act on & and brackets."""
    if re.fullmatch(r"[\w.:/\\+-]+", word):
        return word
    doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)  # or they would escape the quote after them
    return '"' + doubled.replace('"', '""') + '"'


def plural(count: float, word: str, many: str = "") -> str:
    """The word as it follows this count."""
    return word if count == 1 else many or f"{word}s"
