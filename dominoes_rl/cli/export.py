"""`dominoes-rl export`."""

from pathlib import Path
from typing import Any

import click

from dominoes_rl._support.checks import InputError, printable
from dominoes_rl.cli.options import rule_options


@click.command()
@click.argument("agent")
@click.option("--out", type=click.Path(path_type=Path), required=True, metavar="FILE.onnx", help="The model.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@rule_options
def export(agent: str, out: Path, overwrite: bool, rules: dict[str, Any]) -> None:
    """Write a network as ONNX, for other languages.

    AGENT is expert, a policy.safetensors or a run folder. The rule flags pick the table. Those left out are
    the standard ones for expert, and for any other policy those that it was trained on.
    """
    from dominoes_rl.export import export

    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise InputError(f"--out must name a file that ends in .onnx, as in --out model.onnx, not {out}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another name, or add --overwrite")
    exported_rules = export(agent, out, rules)
    click.echo(printable(f"Wrote {out}: {agent} for {exported_rules}"))
