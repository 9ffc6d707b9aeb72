"""A position as a list of simple shapes, so that the SVG and the pixels show the same picture.

Points are complex numbers, x + yj, with y running down.
"""

import functools
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl.engine import View
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.render.line import Laid, line_of, snake
from dominoes_rl.render.words import counted, last_turn, seat_names, status, text

WIDTH = 800
HEIGHT = 528
MARGIN = 16
LINE_TOP = 132
LINE_BOTTOM = 400
FELT = "#1d5c45"
SHADE = "#174a38"
IVORY = "#fbf6e9"
BACK = "#c9bfa5"
INK = "#22252b"
GROOVE = "#b5ab92"
GOLD = "#ffc94d"
PALE = "#bcd9cb"
PLAYED = "#ff8a7a"
BETTER = "#8fd0ff"
TAG = complex(38, 14)  # the size of a mark's word

# Pips on a three-by-three grid, for a tile that lies from left to right.
_CORNERS = (1 + 1j, -1 - 1j)
_SLANT = (1 - 1j, -1 + 1j)
_ROWS = (1j, -1j)
_SIDES = (1, -1)
_EVEN = ((), _SLANT, _SLANT + _CORNERS, _SLANT + _CORNERS + _ROWS, _SLANT + _CORNERS + _ROWS + _SIDES)
PIPS = [_EVEN[number // 2] + (0,) * (number % 2) for number in range(10)]

OVERSAMPLE = 2  # Pillow draws hard edges, so draw large and shrink


class Box(NamedTuple):
    """A rectangle with round corners. A pip is one that is all corners."""

    centre: complex
    size: complex
    radius: float
    colour: str


class Label(NamedTuple):
    at: complex  # on the baseline
    words: str
    size: int
    colour: str
    anchor: str = "start"  # or "middle" or "end"


Shape = Box | Label
Marks = Sequence[tuple[int, str, str]]  # an action to pick out, with a word and a colour


def scene(view: View, names: Sequence[str], marks: Marks = ()) -> Iterator[Shape]:
    yield Box(complex(WIDTH, HEIGHT) / 2, complex(WIDTH, HEIGHT), 0, FELT)
    yield Label(MARGIN + 25j, str(view.rules), 14, PALE)
    yield Label(WIDTH - MARGIN + 25j, f"Boneyard: {view.boneyard_size}", 14, PALE, "end")
    players = view.rules.players
    room = (WIDTH - MARGIN) / (players - 1)
    for step in range(1, players):
        seat = (view.seat + step) % players
        yield from _seat(view, seat, names[seat], complex(MARGIN + room * (step - 1), 36), room - MARGIN, 20)
    yield from _line(line_of(view.history, view.rules), _marks_by_end(view, marks))
    yield from _seat(view, view.seat, names[view.seat], complex(MARGIN, 408), WIDTH - 2 * MARGIN, 32, marks)
    ends = "Ends {} and {}. ".format(*view.ends) if view.ends else ""
    yield Label(complex(WIDTH - MARGIN - 10, 428), ends + status(view, names), 14, IVORY, "end")


def _seat(
    view: View, seat: int, name: str, corner: complex, width: float, tallest: int, marks: Marks = ()
) -> Iterator[Shape]:
    """A panel with a seat's name, score and tiles, of which only the known ones are face up."""
    own = seat == view.seat
    size = complex(width, 2 * tallest + (44 if own else 50))
    yield Box(corner + size / 2, size, 10, SHADE)
    heading = f"{name}: {counted(view.scores[seat], 'point')}"
    yield Label(corner + 10 + 20j, heading, 15, GOLD if seat == view.to_move else IVORY)
    if not own:
        held = "; ".join(filter(None, [counted(view.hand_sizes[seat], "tile"), last_turn(view, seat)]))
        yield Label(corner + 10 + 37j, held, 12, PALE)
    known = view.hand if own else view.exposed[seat]
    tiles = [*known, *[None] * (view.hand_sizes[seat] - len(known))]
    tile_of = {a: tuple(sorted(view.rules.placement(a) or (), reverse=True)) for a in view.legal_actions}
    half = min(tallest, (width - 20) / (1.2 * max(len(tiles), 1)))
    for place, tile in enumerate(tiles):
        x = width / 2 + 1.2 * half * (place - (len(tiles) - 1) / 2)
        centre = corner + complex(x, size.imag - tallest - 8)
        own_marks = [(word, colour) for action, word, colour in marks if tile_of[action] == tile]
        glow = GOLD if tile in tile_of.values() and not marks else None
        if own_marks:
            glow = own_marks[0][1]
        yield from _tile(tile, centre - 0.5j * half, centre + 0.5j * half, glow)
        for row, (word, colour) in enumerate(own_marks):
            yield from _tag(centre - 1j * (1.06 * half + 8 + 15 * row), word, colour)


def _tag(middle: complex, word: str, colour: str) -> Iterator[Shape]:
    yield Box(middle, TAG, 4, colour)
    yield Label(middle + 4j, word, 11, INK, "middle")


def _marks_by_end(view: View, marks: Marks) -> tuple[Marks, Marks]:
    """Those whose tiles go on the left end, and those that go on the right."""
    if not view.ends:
        return (), ()
    right = [mark for mark in marks if (view.rules.placement(mark[0]) or ())[:1] == view.ends[1:]]
    return [mark for mark in marks if mark not in right], right


def _line(line: Sequence[Laid], marks: tuple[Marks, Marks]) -> Iterator[Shape]:
    """The line with the largest tiles that fit. The latest one glows, and the marks lie beyond their ends."""
    if not line:
        return
    room = complex(WIDTH - 2 * MARGIN, LINE_BOTTOM - LINE_TOP)
    if any(marks):
        room -= 2 * complex(TAG.real, 2 * TAG.imag)
    for half in range(36, 8, -1):
        places = snake(line, room.real / half - 3)
        xs, ys = zip(*((point.real, point.imag) for pair in places for point in pair), strict=True)
        if (max(xs) - min(xs) + 1) * half <= room.real and (max(ys) - min(ys) + 1) * half <= room.imag:
            break
    middle_of_room = complex(WIDTH, LINE_TOP + LINE_BOTTOM) / 2
    middle_of_line = half * complex(min(xs) + max(xs), min(ys) + max(ys)) / 2
    shift = middle_of_room - middle_of_line
    latest = max(tile.turn for tile in line)
    for tile, (left, right) in sorted(zip(line, places, strict=True), key=lambda pair: pair[0].turn):
        yield from _tile(
            tile[:2], shift + half * left, shift + half * right, GOLD if tile.turn == latest else None
        )
    for end, end_marks in zip(_open_ends(line, places), marks, strict=True):
        edge, outward = end
        across = TAG.real if outward.real else 15 * len(end_marks)
        middle = shift + half * edge + outward * (across / 2 + 5)
        for row, (_, word, colour) in enumerate(end_marks):
            yield from _tag(middle + 15j * (row - (len(end_marks) - 1) / 2), word, colour)


def _open_ends(
    line: Sequence[Laid], places: Sequence[tuple[complex, complex]]
) -> list[tuple[complex, complex]]:
    """For the left end and the right: the middle of the edge that a tile would touch, and the way out."""
    first, second = places[0]
    left_tip = (first + second) / 2 if line[0].left == line[0].right else first
    inner, right_tip = places[-1]
    outward = right_tip - inner
    if line[-1].left == line[-1].right:  # a double lies crosswise
        right_tip = (inner + right_tip) / 2
        outward /= 1j
    return [(left_tip - 0.5, -1 + 0j), (right_tip + outward / 2, outward)]


def _tile(tile: Tile | None, first: complex, second: complex, glow: str | None) -> Iterator[Shape]:
    """A tile whose halves are centred on two points, or the back of one. `glow` is a colour."""
    along = second - first
    centre = (first + second) / 2
    half = abs(along)

    def sized(length: float, breadth: float) -> complex:
        return half * (complex(length, breadth) if abs(along.real) > half / 2 else complex(breadth, length))

    if glow:
        yield Box(centre, sized(2.12, 1.12), 0.2 * half, glow)
    yield Box(centre, sized(1.94, 0.94), 0.13 * half, IVORY if tile else BACK)
    if tile:
        yield Box(centre, sized(0.05, 0.74), 0, GROOVE)
        for number, middle in zip(tile, (first + 0.01 * along, second - 0.01 * along), strict=True):
            for pip in PIPS[number]:
                yield Box(middle + 0.26 * along * pip, sized(0.18, 0.18), 0.09 * half, INK)


def svg(view: View, names: Sequence[str] | None = None) -> str:
    """A position as the text of an SVG document, as one seat sees it.

    Args:
        view: What the seat knows, as from `game.view(seat)`.
        names: A name for each seat. The default is "Seat 0", "Seat 1" and so on.
    """
    return _document(view, seat_names(checked_view(view).rules, names))


def svg_of_mistake(view: View, names: Sequence[str], played: int, better: int) -> str:
    return _document(view, names, [(played, "played", PLAYED), (better, "better", BETTER)])


def _document(view: View, names: Sequence[str], marks: Marks = ()) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
            f'viewBox="0 0 {WIDTH} {HEIGHT}" style="max-width:100%;height:auto" role="img" '
            'font-family="Helvetica, Arial, sans-serif">',
            f"<desc>{escape(text(view, names))}</desc>",
            *map(_element, scene(view, names, marks)),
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
