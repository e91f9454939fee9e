"""Other packages on the measured plants, and the time that we take to reach jax-sysid's error."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from drn.records.record import Split, rmse
from workflow.lib.job import Row, load_split
from workflow.speed.sides import ask, run

RIVAL = "jax-sysid"


def _fitted(module: str, split: Split, packages: Sequence[str] = (), **options: Any) -> Row:
    """One whole process, scored here."""
    (train,), tests, window = split
    question = {"train": tuple(train), "options": options}
    question["tests"] = [(test.u, test.y[:window]) for test in tests.values()]
    (seconds, runs), cost = ask(module, question, packages)
    errors = {name: rmse(y, tests[name].y, window) for name, y in zip(tests, runs, strict=True)}
    print(module, options, errors, cost)
    return {"rmse": errors, "fit_seconds": seconds, "process_seconds": cost.seconds}


def _race(plant: str, split: Split, peer: Row, efforts: list[float], seed: int) -> Row:
    """Raise our effort until the error on every test record is at most the peer's."""
    row: Row = {"task": "Time to the peer's test error", "size": plant, "peer": RIVAL}
    row["peer_seconds"], spent = peer["process_seconds"], 0.0
    for effort in sorted(efforts):
        ours = _fitted("ours", split, seed=seed, effort=effort)
        spent += ours["process_seconds"]
        pairs = [(error, peer["rmse"][test]) for test, error in ours["rmse"].items()]
        errors = ", ".join(f"{one:.3g} against {other:.3g}" for one, other in pairs)
        if all(one <= other for one, other in pairs):
            note = f"Effort {effort:g} gives {errors}. All efforts up to it take {spent:.1f} s."
            return row | {"ours_seconds": ours["process_seconds"], "note": note}
    return row | {"ours_seconds": None, "note": f"Not reached: effort {effort:g} gives {errors}."}


def measure(job: Any) -> Iterator[Row]:
    """Fit each plant once with each peer. Rows with a `task` are races; the others are scores."""
    how, seed = job.params.settings, job.params.seed
    run("-c", "import workflow.speed.ours")  # leaves bytecode, as the peers' installation does
    for file in job.input.records:
        plant, split = Path(file).stem, load_split(file)
        print(plant)
        for name in (RIVAL, "sysidentpy", "fastcan"):
            module, options = f"peers.with_{name.replace('-', '_')}", {"seed": seed}
            peer = _fitted(module, split, how["packages"][name], **options if name == RIVAL else {})
            for test, error in peer["rmse"].items():
                yield {"plant": plant, "test": test, "peer": name} | peer | {"rmse": error}
            if name == RIVAL and plant in how["races"]:
                yield _race(plant, split, peer, how["efforts"], seed)
