"""What every script does: log, end with its scheduler, and write whole files or none."""

import atexit
import json
import os
import signal
import socket
import sys
from pathlib import Path
from typing import Any

import numpy as np

from drn.files import replacing, write_text
from drn.garbage import collect_seldom
from drn.records.record import Record, Split

Row = dict[str, Any]


def start() -> Any:
    """Send all output to the job's log, and return the job's description."""
    snakemake = sys.modules["__main__"].snakemake  # Snakemake puts it there
    sys.stdout = sys.stderr = open(snakemake.log[0], "w", buffering=1, encoding="utf-8")  # noqa: SIM115
    collect_seldom()
    pid, _, host = os.environ.get("DRN_SCHEDULER", "").partition(" ")
    if host == socket.gethostname():

        def end_if_orphaned(*_: Any) -> None:
            try:
                os.kill(int(pid), 0)
            except ProcessLookupError:
                sys.exit("Snakemake was killed; the next run takes this job over")

        signal.signal(signal.SIGALRM, end_if_orphaned)
        signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
        atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
    return snakemake


def seeds(job: Any) -> range:
    """The seeds that a job's path asks for."""
    return range(int(job.wildcards.first), int(job.wildcards.last) + 1)


def save_rows(path: str, rows: list[Row]) -> None:
    """Store runs as a JSON list."""
    write_text(path, json.dumps(rows, default=lambda value: value.tolist()))


def load_rows(*paths: str) -> list[Row]:
    """The runs in these files."""
    return [row for path in paths for row in json.loads(Path(path).read_bytes())]


def save_table(path: str, table: Any) -> None:
    """Store a DataFrame as CSV."""
    write_text(path, table.to_csv(index=False, float_format="%.8g", lineterminator="\n"))


def save_split(path: str, split: Split) -> None:
    """Store a plant's records."""
    records = {f"train {i}": record for i, record in enumerate(split.train)}
    records |= {f"test {name}": record for name, record in split.tests.items()}
    arrays: Any = {
        f"{name} {side}": getattr(r, side) for name, r in records.items() for side in "uy"
    }
    with replacing(path) as draft:
        np.savez(draft, window=split.window, **arrays)


def load_split(path: str) -> Split:
    """A plant's records."""
    with np.load(path) as stored:
        names = [key.split() for key in stored if key.endswith(" u")]
        records = {
            (role, name): Record(*(stored[f"{role} {name} {side}"] for side in "uy"))
            for role, name, _ in names
        }
        train = [record for (role, _), record in records.items() if role == "train"]
        tests = {name: record for (role, name), record in records.items() if role == "test"}
        return Split(train, tests, int(stored["window"]))
