"""`dominoes-rl export`."""

from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl.cli.options import rule_options


@click.command()
@click.argument("agent")
@click.option("--out", type=click.Path(path_type=Path), required=True, metavar="FILE.onnx", help="The model.")
@click.option(
    "--vectors",
    type=click.Path(path_type=Path),
    metavar="FILE.json",
    help="Also write test vectors, to check a program that builds the model's inputs.",
)
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
@rule_options
def export(agent: str, out: Path, vectors: Path | None, overwrite: bool, rules: dict[str, Any]) -> None:
    """Write a network as ONNX, for other languages.

    AGENT is expert, a policy.safetensors or a run folder. The rule flags pick the table. Those left out are
    the standard ones for expert, and for any other policy those that it was trained on.
    """
    from dominoes_rl.export import export

    _check_destination("--out", out, "model.onnx", overwrite)
    if vectors:
        _check_destination("--vectors", vectors, "vectors.json", overwrite)
    exported_rules = export(agent, out, rules, vectors)
    written = f"{out} and {vectors}" if vectors else out
    click.echo(printable(f"Wrote {written}: {agent} for {exported_rules}"))


def _check_destination(option: str, path: Path, example: str, overwrite: bool) -> None:
    suffix = Path(example).suffix
    if path.suffix.lower() != suffix or path.is_dir():
        raise InputError(
            f"{option} must name a file that ends in {suffix}, as in {option} {example}, not {path}"
        )
    if not path.parent.expanduser().is_dir():
        raise InputError(f"can't write {path}: there is no folder {path.parent}")
    if path.expanduser().exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or add --overwrite")
