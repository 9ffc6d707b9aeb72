"""Fine-tune a small language model with TRL's GRPO, and compare it before and after on part of the quiz.

    pip install trl
    dominoes-rl dataset --positions 300 --seed 1 --out data.jsonl
    python examples/language_model.py data.jsonl

It downloads the model on its first run: 270 MB for the default. The settings suit one core of a CPU.
"""

from typing import Any

import click
import datasets
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from dominoes_rl.agents import TextAgent
from dominoes_rl.evaluate import move_reward, quiz

REPLY_TOKENS = 4  # enough for " 6-3"
TRAINED_LAYERS = 6  # the last ones; the others stay as they are


def shortened(prompt: str, tokenizer: Any) -> str:
    """Only the hand and the legal moves, for speed. So small a model rambles, so its reply is begun."""
    position = prompt[prompt.index("Your tiles:") : prompt.index("You may think")]
    chat = [
        {"role": "system", "content": "You play dominoes."},
        {"role": "user", "content": position + "Choose one."},
        {"role": "assistant", "content": "Move:"},
    ]
    return tokenizer.apply_chat_template(chat, tokenize=False, continue_final_message=True)


def load(name: str) -> tuple[Any, Any]:
    return AutoModelForCausalLM.from_pretrained(name, dtype="float32"), AutoTokenizer.from_pretrained(name)


def player(name: str, label: str) -> TextAgent:
    model, tokenizer = load(name)

    def reply(prompt: str) -> str:
        tokens = tokenizer(shortened(prompt, tokenizer), return_tensors="pt", add_special_tokens=False)
        output = model.generate(**tokens, max_new_tokens=REPLY_TOKENS, do_sample=False, use_cache=True)
        return tokenizer.decode(output[0, tokens.input_ids.shape[1] :], skip_special_tokens=True)

    agent = TextAgent(reply, retries=0, fallback="random")
    agent.name = label
    return agent


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, dir_okay=False))
@click.option("--model", "name", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="A chat model.")
@click.option("--steps", default=80, help="Updates, each from four replies to each of two positions.")
@click.option("--fraction", default=0.05, help="The share of the quiz to ask.")
@click.option("--out", default="runs/language-model", help="Where the trained model is saved.")
def main(data: str, name: str, steps: int, fraction: float, out: str) -> None:
    model, tokenizer = load(name)
    model.requires_grad_(False).base_model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    rows = datasets.load_dataset("json", data_files=data, split="train")
    config = GRPOConfig(
        out,
        max_steps=steps,
        learning_rate=1e-4,
        per_device_train_batch_size=8,
        num_generations=4,
        max_completion_length=REPLY_TOKENS,
        activation_checkpointing=False,
        use_cpu=True,  # remove this line if you have a GPU
        save_strategy="no",
        report_to="none",
    )
    trainer = GRPOTrainer(
        model,
        reward_funcs=move_reward,
        args=config,
        train_dataset=rows.map(lambda row: {"prompt": shortened(row["prompt"], tokenizer)}),
        processing_class=tokenizer,
    )
    trainer.train()
    trainer.save_model()
    print(quiz(player(out, "after"), versus=player(name, "before"), fraction=fraction, time_limit=600))


if __name__ == "__main__":
    main()
