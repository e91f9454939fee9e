"""Other packages on the measured plants, and the time that we take to reach jax-sysid's error."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from drn.records.record import Split, rmse
from workflow.lib.job import Row, load_split
from workflow.speed.sides import ask, run

RIVAL = "jax-sysid"
_RACE_SECONDS = 60  # that the peer gets in all, as one short run is mostly noise


def _fitted(module: str, split: Split, packages: Sequence[str] = (), **options: Any) -> Row:
    """One whole process, scored here."""
    (train,), tests, window = split
    question = {"train": tuple(train), "options": options}
    question["tests"] = [(test.u, test.y[:window]) for test in tests.values()]
    (seconds, runs), cost = ask(module, question, packages)
    errors = {name: rmse(y, tests[name].y, window) for name, y in zip(tests, runs, strict=True)}
    print(module, options, errors, cost)
    return {"rmse": errors, "fit_seconds": seconds, "process_seconds": cost.seconds}


def _in_turns(sides: Sequence[Callable[[], Row]], first: Sequence[Row]) -> np.ndarray:
    """The seconds of our process and the peer's, a row for each turn, the `first` included."""
    seconds = [[row["process_seconds"] for row in first]]
    while sum(peer for _, peer in seconds) < _RACE_SECONDS:
        seconds.append([side()["process_seconds"] for side in sides])
    return np.array(seconds)


def _race(
    plant: str, split: Split, rival: Callable[[], Row], peer: Row, efforts: list[float], seed: int
) -> Row:
    """Raise our effort until the error on every test record is at most the peer's."""
    row: Row = {"task": "Time to the peer's test error", "size": plant, "peer": RIVAL}
    row["peer_seconds"], spent = peer["process_seconds"], 0.0
    for effort in sorted(efforts):
        fit = partial(_fitted, "ours", split, seed=seed, effort=effort)
        ours = fit()
        spent += ours["process_seconds"]
        pairs = [(error, peer["rmse"][test]) for test, error in ours["rmse"].items()]
        errors = ", ".join(f"{one:.3g} against {other:.3g}" for one, other in pairs)
        if all(one <= other for one, other in pairs):
            note = f"Effort {effort:g} gives {errors}. All efforts up to it take {spent:.1f} s."
            turns = _in_turns((fit, rival), (ours, peer))
            if len(ratios := turns[:, 1] / turns[:, 0]) > 1:
                note += f" Ratios of {len(turns)} turns: {ratios.min():.1f} to {ratios.max():.1f}."
            row["ours_seconds"], row["peer_seconds"] = np.median(turns, axis=0).tolist()
            return row | {"note": note}
    return row | {"ours_seconds": None, "note": f"Not reached: effort {effort:g} gives {errors}."}


def measure(job: Any) -> Iterator[Row]:
    """Fit each plant once with each peer. Rows with a `task` are races; the others are scores."""
    how, seed = job.params.settings, job.params.seed
    run("-c", "import workflow.speed.ours")  # leaves bytecode, as the peers' installation does
    for file in job.input.records:
        plant, split = Path(file).stem, load_split(file)
        print(plant)
        for name in (RIVAL, "sysidentpy", "fastcan"):
            module = f"peers.with_{name.replace('-', '_')}"
            options = {"seed": seed} if name == RIVAL else {}
            fit = partial(_fitted, module, split, how["packages"][name], **options)
            peer = fit()
            for test, error in peer["rmse"].items():
                yield {"plant": plant, "test": test, "peer": name} | peer | {"rmse": error}
            if name == RIVAL and plant in how["races"]:
                yield _race(plant, split, fit, peer, how["efforts"], seed)
