"""A `View` as text, a prompt, SVG or pixels. A drawing shows only what that seat may know."""

from typing import TYPE_CHECKING

from dominoes_rl._leaves import leaf_loader
from dominoes_rl.render.pictures import pixels, svg
from dominoes_rl.render.words import text

if TYPE_CHECKING:
    from dominoes_rl.llm.prompts import prompt

__all__ = ["pixels", "prompt", "svg", "text"]
__getattr__ = leaf_loader(__name__, __all__)
