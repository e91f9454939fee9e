"""How time and memory grow with a log's size, through Python and through the command line."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.signal import lfilter

from workflow.lib.job import Row
from workflow.speed.sides import Cost, ask, run

Step = tuple[str, str, Cost]  # the interface, the stage, and its cost


def write_log(file: Path, rows: int, channels: int, seed: int) -> tuple[list[str], list[str]]:
    """Write a CSV with ISO stamps, of a lagging, saturating plant. Give its inputs and outputs."""
    rng, half = np.random.default_rng(seed), channels // 2
    u = lfilter([0.4], [1, -0.9], rng.normal(size=(rows, half)), axis=0)
    y = lfilter([0, 0.2], [1, -0.8], np.tanh(u + 0.5 * np.roll(u, 1, axis=1)), axis=0)
    values = np.hstack([u, y + rng.normal(0, 0.02, y.shape)])
    inputs, outputs = ([f"{letter}{i + 1}" for i in range(half)] for letter in "uy")
    stamps = (np.datetime64("2024-01-01T00:00:00") + np.arange(rows)).astype(str)
    line = "%s" + ",%.4f" * values.shape[1] + "\n"
    with file.open("w", encoding="utf-8") as out:
        out.write(",".join(["time", *inputs, *outputs]) + "\n")
        out.writelines(line % (at, *row.tolist()) for at, row in zip(stamps, values, strict=True))
    return inputs, outputs


def _drn(*arguments: Any, **variables: str) -> Cost:
    return run("-m", "drn", *arguments, **variables)


def _fit(folder: Path, inputs: list[str], outputs: list[str], effort: float) -> list[Any]:
    columns = ["--inputs", ",".join(inputs), "--outputs", ",".join(outputs)]
    files = ["--model", folder / "model.json", "--report", folder / "report.html"]
    return ["fit", folder / "log.csv", *columns, *files, "--effort", effort]


def _start_up(folder: Path, inputs: list[str], outputs: list[str], effort: float) -> Iterator[Step]:
    """These go first, and leave bytecode and both of Numba's caches warm."""
    fit = _fit(folder, inputs, outputs, effort)
    _drn(*fit)
    cold, warm = (_drn(*fit, NUMBA_CACHE_DIR=str(folder / "cache")) for _ in range(2))
    yield "start-up", "first-time compilation", cold._replace(seconds=cold.seconds - warm.seconds)
    yield "start-up", "drn --help", min(_drn("--help") for _ in range(5))


def _stages(folder: Path, inputs: list[str], outputs: list[str], effort: float) -> Iterator[Step]:
    """The first model that is fitted in a folder is the one to simulate every log there."""
    log, model, first = folder / "log.csv", folder / "model.json", folder / "first.json"
    yield "command line", "fit", _drn(*_fit(folder, inputs, outputs, effort))
    if not first.exists():
        shutil.copyfile(model, first)
    yield "command line", "simulate", _drn("simulate", first, log, "--out", folder / "out.csv")
    yield "command line", "export", _drn("export", model, "--out", folder / "model.c")
    for stage, cost in ask("stages", (log, first, inputs, outputs, effort))[0].items():
        yield "Python", stage, Cost(*cost)


def measure(job: Any) -> Iterator[Row]:
    """Time the start-up on the smallest log, and then every stage at every size, largest first."""
    how = job.params.settings
    plans = [(min(how["channels"]), [min(how["rows"])], _start_up)]
    plans += [(channels, sorted(how["rows"])[::-1], _stages) for channels in how["channels"]]
    for channels, lengths, steps in plans:
        with TemporaryDirectory() as folder:
            for rows in lengths:
                names = write_log(Path(folder, "log.csv"), rows, channels, job.params.seed)
                for interface, stage, cost in steps(Path(folder), *names, how["effort"]):
                    row = {"interface": interface, "stage": stage, "rows": rows}
                    yield row | {"channels": channels} | cost._asdict()
