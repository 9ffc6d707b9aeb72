"""A run for each combination of seeds and settings, and their mean learning curves."""

import csv
import io
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl import upgrades
from dominoes_rl._leaves import from_leaf
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.config import validate
from dominoes_rl._support.files import MEGABYTE, read_text
from dominoes_rl._support.output import OutputFolder, claim_folder
from dominoes_rl.agents.user_code.files import anchored
from dominoes_rl.envs.pool import SELF
from dominoes_rl.evaluate.formatting import csv_text, percent, signed, table
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.evaluate.statistics import Ratio, mean_interval, moments
from dominoes_rl.train.config import RUN_CONFIG, TrainConfig, read_config
from dominoes_rl.train.runs.folder import RunFolder, adopt_files, write_config, write_files
from dominoes_rl.train.runs.reports import MEASURED_AGAINST, MEASURES, label_curve, measured_in
from dominoes_rl.train.trainer import train

TABLE = "sweep.csv"
PICTURE = "sweep.png"
REPORTS = TABLE, PICTURE
GRID = 30  # points along a mean curve


class Trial(NamedTuple):
    setting: str  # such as "ppo.entropy=0.01": what it shares with the other seeds
    folder: Path  # within the sweep's
    config: TrainConfig


class Curve(NamedTuple):
    setting: str
    bot: str
    seeds: int
    steps: np.ndarray
    # For each measure, a row of (mean, low, high) for each of `steps`. The interval is NaN for one seed, and
    # all is NaN where a run lacks the measure.
    points: np.ndarray
    won: np.ndarray


def run_sweep(
    config: TrainConfig, out: Path, resume: bool, progress: bool, ray: str | None, model: Any
) -> str:
    """Train every combination into a folder of its own, and return a table of how they ended."""
    trials = trials_of(config)
    with claim_folder(out) as output:
        _admit(output, trials, resume)
        if model is not None:
            config = config.model_copy(update={"model": _as_a_file(model, output)})
            trials = trials_of(config)
        for trial in trials:
            RunFolder(out / trial.folder).admit(trial.config, resume)
        write_config(output, config)
        finished = from_leaf("train_on_cluster")(trials, out, ray) if ray else _here(trials, out, progress)
        for done, trial in enumerate(finished, 1):
            if progress:
                print(f"Finished {done} of {len(trials)}: {out / trial.folder}", file=sys.stderr)
        curves = list(mean_curves(trials, out))
        header = ["setting", "opponent", "seeds", "steps", "points_per_hand", "low", "high"]
        header += ["matches_won", "matches_won_low", "matches_won_high"]
        rows = [
            [setting, bot, seeds, round(step), *(None if np.isnan(x) else x for x in figures)]
            for setting, bot, seeds, steps, points, won in curves
            for step, *figures in np.column_stack([steps, points, won]).tolist()
        ]
        output.write(TABLE, csv_text(header, rows))
        output.write(PICTURE, _picture(curves, config))
    return "\n\n".join(_summary(curves, measure) for measure in _measures_in(curves))


def _as_a_file(model: Any, output: OutputFolder) -> str:
    """Save a class's code in the sweep's folder, so that every run, on any node, can name it."""
    from dominoes_rl.train.models.users import UserModel

    if isinstance(model, str):
        return model
    if not isinstance(model, type):
        raise InputError("a sweep makes a new model for each run; give the class, and start_from for weights")
    users = UserModel(model)
    write_files(users.files, output)
    return str(
        users.code._replace(source=str(output.path / users.code.source)) if users.files else users.code
    )


def trials_of(config: TrainConfig) -> list[Trial]:
    """Every config is checked here, before the first one trains."""
    settings = {key: values for key, values in config.sweep.items() if key != "seed"}
    trials = []
    for number, values in enumerate(itertools.product(*settings.values()), 1):
        changes = dict(zip(settings, values, strict=True))
        setting = ", ".join(f"{key}={value}" for key, value in changes.items()) or "base"
        name = f"{number}-" + re.sub(r"[^\w.=+-]+", "_", setting)[:80].strip("._")
        for seed in config.sweep.get("seed", [config.seed]):
            changed = _changed(config, changes | {"seed": seed})
            trials.append(Trial(setting, Path(name, f"seed-{changed.seed}"), changed))
    seated = {(name, t.config.rules) for t in trials for name in (*t.config.opponents, t.config.partner)}
    for agent, rules in seated:
        if agent and agent != SELF:
            Entrant.of(agent).check(rules)
    return trials


def _changed(config: TrainConfig, changes: dict[str, Any]) -> TrainConfig:
    values = config.model_dump(exclude={"sweep"})
    for key, value in changes.items():
        section, _, name = key.partition(".")
        if name and not isinstance(values.get(section, {}), dict):
            raise InputError(f"sweep: {section} has no keys of its own, so {key} names nothing")
        values[section] = values.get(section, {}) | {name: value} if name else value
    try:
        changed = validate(TrainConfig, upgrades.training_config(values))
    except InputError as error:
        raise InputError(f"sweep: {error}") from None
    opponents = {anchored(name): share for name, share in changed.opponents.items()}
    named = {"partner": changed.partner, "start_from": changed.start_from, "model": changed.model}
    paths = {key: anchored(name) for key, name in named.items() if name}
    imitation = changed.imitation.model_copy(update={"teacher": anchored(changed.imitation.teacher)})
    return changed.model_copy(update={"opponents": opponents, "imitation": imitation, **paths})


def _admit(output: OutputFolder, trials: list[Trial], resume: bool) -> None:
    stored = output.path / RUN_CONFIG
    if resume and any(output.path.glob("*/seed-*/run.json")):
        adopt_files(output, REPORTS)
    work = [trial.folder.as_posix() for trial in trials]
    if output.owns(RUN_CONFIG):
        work.insert(0, RUN_CONFIG)
    output.admit(resume, work, REPORTS)
    if stored.exists() and not read_config(stored).sweep:
        raise InputError(f"{stored} is for a single run; choose another --out for the sweep")


def _here(trials: list[Trial], out: Path, progress: bool) -> Iterator[Trial]:
    for trial in trials:
        folder = out / trial.folder
        train(trial.config, folder, resume=folder.exists(), progress=progress)
        yield trial


def mean_curves(trials: list[Trial], out: Path) -> Iterator[Curve]:
    """Means over the seeds, as far as the shortest run went, with intervals that take a run as a sample."""
    for _, group in itertools.groupby(trials, lambda trial: trial.folder.parent):
        seeds = list(group)
        texts = [read_text(RunFolder(out / trial.folder).metrics, 16 * MEGABYTE) for trial in seeds]
        runs = [list(csv.DictReader(io.StringIO(text))) for text in texts]
        steps = np.linspace(0, min(float(rows[-1]["steps"]) for rows in runs), GRID + 1)
        for bot in (each for each in MEASURED_AGAINST if all(each in measured_in(rows[0]) for rows in runs)):
            points, won = (_mean_of(f"{measure}_vs_{bot}", runs, steps) for measure in ("points", "won"))
            yield Curve(seeds[0].setting, bot, len(seeds), steps, points, won.clip(0, 1))


def _mean_of(column: str, runs: list[list[dict[str, str]]], steps: np.ndarray) -> np.ndarray:
    lines = [np.array([[row["steps"], row.get(column) or np.nan] for row in rows], float) for rows in runs]
    values = np.array([np.interp(steps, *line.T) for line in lines])
    ratios = [Ratio(*sums) for sums in moments(values, np.ones_like(values)).sum(0).tolist()]
    figures = [(each.value, *mean_interval(each)) for each in ratios]
    return np.where(np.isinf(figures), np.nan, figures)


def _opponents_in(curves: list[Curve]) -> list[str]:
    return list(dict.fromkeys(curve.bot for curve in curves))


def _measures_in(curves: list[Curve]) -> list[str]:
    return [each for each in MEASURES if any(np.isfinite(getattr(curve, each)).any() for curve in curves)]


def _summary(curves: list[Curve], measure: str) -> str:
    rows: dict[str, list[str]] = {}
    for curve in curves:
        mean, low, high = getattr(curve, measure)[-1].tolist()
        text = "" if np.isnan(mean) else (percent if measure == "won" else signed)(mean, (low, high))
        text = text if curve.seeds > 1 else text.partition(" ")[0]
        rows.setdefault(curve.setting, [curve.setting, str(curve.seeds)]).append(text)
    header = ["Setting", "Seeds", *(f"Against {bot}" for bot in _opponents_in(curves))]
    title = f"{MEASURES[measure]} at the end, with 95% intervals over the seeds."
    return f"{title}\n\n{table(header, [row + [''] * (len(header) - len(row)) for row in rows.values()])}"


def _picture(curves: list[Curve], config: TrainConfig) -> bytes:
    from matplotlib.figure import Figure

    settings = len({curve.setting for curve in curves})
    opponents = _opponents_in(curves)
    measures = _measures_in(curves)
    figure = Figure(figsize=(10, 1 + 3 * len(measures) + 0.12 * settings), dpi=120, layout="constrained")
    grid = figure.subplots(len(measures), len(opponents), squeeze=False)
    for axes, (measure, bot) in zip(grid.flat, itertools.product(measures, opponents), strict=True):
        for curve in (curve for curve in curves if curve.bot == bot):
            mean, low, high = getattr(curve, measure).T
            [line] = axes.plot(curve.steps / 1e6, mean, label=curve.setting[:70].replace("$", r"\$"))
            axes.fill_between(curve.steps / 1e6, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(xlabel="Decisions (millions)", title=f"Against {bot}")
        label_curve(axes, measure, config)
    figure.suptitle(
        f"Mean of {curves[0].seeds} seeds, with 95% intervals" if curves[0].seeds > 1 else "One seed"
    )
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
