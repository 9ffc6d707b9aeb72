"""Figures and tables as people read them, in a terminal, in Markdown or on a page."""

import base64
import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import printable
from dominoes_rl.evaluate.statistics import Interval


def percent(value: float | None, interval: Interval | None) -> str:
    if value is None or interval is None:
        return ""
    return f"{value:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def signed(value: float | None, interval: Interval | None, digits: int = 2) -> str:
    if value is None or interval is None:
        return ""
    return "{:+z.{d}f} ({:+z.{d}f} to {:+z.{d}f})".format(value, *interval, d=digits)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 999.5e-6:
        return f"{seconds * 1e6:.3g} µs"
    if seconds < 0.9995:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds:.3g} s"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], markdown: bool = False) -> str:
    """Names on the left, figures on the right. A column with nothing in it is left out."""
    from rich.cells import cell_len

    def cell(text: str) -> str:
        text = printable(text).replace("\n", "\\n")
        return "".join(f"\\{c}" if c in "\\|<[*`" else c for c in text) if markdown else text

    columns = []
    for index, column in enumerate(zip(header, *rows, strict=True)):
        if any(column[1:]):
            cells = [cell(text) for text in column]
            width = max(map(cell_len, cells))
            gaps = [" " * (width - cell_len(text)) for text in cells]
            padded = [gap + text if index else text + gap for gap, text in zip(gaps, cells, strict=True)]
            rule = "-" * (width - 1) + (":" if markdown and index else "-")
            columns.append([padded[0], rule, *padded[1:]])
    lines = zip(*columns, strict=True)
    return "\n".join(f"| {' | '.join(line)} |" if markdown else "  ".join(line).rstrip() for line in lines)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        is_a_formula = value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{printable(value)}" if is_a_formula else printable(value)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in [header, *rows])
    return text.getvalue()


def templates(folder: Path) -> Any:
    """A Jinja environment in which whatever a page is given stays text."""
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )


def svg_address(picture: bytes) -> str:
    """What an <img> takes as its source, so that a page needs no other file."""
    return "data:image/svg+xml;base64," + base64.b64encode(picture).decode()
