"""A `View` as text, a prompt, SVG or pixels. A drawing shows only what that seat may know."""

from dominoes_rl.render.pictures import pixels, svg
from dominoes_rl.render.prompts import prompt
from dominoes_rl.render.words import text

__all__ = ["pixels", "prompt", "svg", "text"]
