"""A scene as SVG, or as an RGB array."""

import functools
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from dominoes_rl.engine import View
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.render.scene import HEIGHT, WIDTH, Label, Shape, scene
from dominoes_rl.render.words import seat_names, text

OVERSAMPLE = 2  # Pillow draws hard edges, so draw large and shrink


def svg(view: View, names: Sequence[str] | None = None) -> str:
    """A position as the text of an SVG document, as one seat sees it.

    Args:
        view: What the seat knows, as from `game.view(seat)`.
        names: A name for each seat. The default is "Seat 0", "Seat 1" and so on.
    """
    names = seat_names(checked_view(view).rules, names)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
            f'viewBox="0 0 {WIDTH} {HEIGHT}" style="max-width:100%;height:auto" role="img" '
            'font-family="Helvetica, Arial, sans-serif">',
            f"<desc>{escape(text(view, names))}</desc>",
            *map(_element, scene(view, names)),
            "</svg>",
        ]
    )


def _element(shape: Shape) -> str:
    if isinstance(shape, Label):
        return (
            f'<text x="{shape.at.real:.1f}" y="{shape.at.imag:.1f}" font-size="{shape.size}" '
            f'fill="{shape.colour}" text-anchor="{shape.anchor}">{escape(shape.words)}</text>'
        )
    corner = shape.centre - shape.size / 2
    return (
        f'<rect x="{corner.real:.1f}" y="{corner.imag:.1f}" width="{shape.size.real:.1f}" '
        f'height="{shape.size.imag:.1f}" rx="{shape.radius:.1f}" fill="{shape.colour}"/>'
    )


def pixels(view: View) -> np.ndarray:
    """A position as an RGB picture, as one seat sees it. It needs no display.

    Args:
        view: What the seat knows, as from `game.view(seat)`.

    Returns:
        A uint8 array of shape (528, 800, 3), whatever the rules.
    """
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (WIDTH * OVERSAMPLE, HEIGHT * OVERSAMPLE))
    pen = ImageDraw.Draw(image)
    for shape in scene(view, seat_names(checked_view(view).rules)):
        if isinstance(shape, Label):
            anchor = {"start": "ls", "middle": "ms", "end": "rs"}[shape.anchor]
            pen.text(_point(shape.at), shape.words, shape.colour, _font(shape.size), anchor)
        else:
            corners = _point(shape.centre - shape.size / 2), _point(shape.centre + shape.size / 2)
            pen.rounded_rectangle(corners, round(shape.radius * OVERSAMPLE), shape.colour)
    return np.array(image.reduce(OVERSAMPLE))


def _point(point: complex) -> tuple[int, int]:
    return round(point.real * OVERSAMPLE), round(point.imag * OVERSAMPLE)


@functools.cache
def _font(size: int) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(size * OVERSAMPLE)
