"""A small Hugging Face model takes part of the quiz: python examples/language_model.py [MODEL] [FRACTION]

It needs `pip install transformers torch`, and downloads the model (270 MB for the default) on its first run.
"""

import sys
from collections.abc import Callable

from transformers import pipeline

from dominoes_rl.agents import TextAgent
from dominoes_rl.evaluate import quiz


def chat_with(model: str) -> Callable[[str], str]:
    """A function from a prompt to this model's reply."""
    generate = pipeline("text-generation", model, dtype="float32")

    def reply(prompt: str) -> str:
        # So small a model rambles, so its reply is begun for it, and kept short.
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Move:"}]
        return generate(chat, max_new_tokens=6, do_sample=False)[0]["generated_text"][-1]["content"]

    return reply


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", fraction: str = "0.01") -> None:
    agent = TextAgent(chat_with(model), retries=1, fallback="random")
    print(quiz(agent, versus="random", fraction=float(fraction), time_limit=600))


if __name__ == "__main__":
    main(*sys.argv[1:])
