"""Runs either side in a process of its own, and checks that both compute the same thing."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

PEER_PYTHON = "3.11"  # jax-sysid's JAX has no build for 3.13


class Cost(NamedTuple):
    """What a whole process takes."""

    seconds: float
    peak_mb: float


def python(packages: Sequence[str] = ()) -> list[str]:
    """The command for our own Python, or for one that has these packages alone."""
    if not packages:
        return [sys.executable]
    uv = ["uv", "run", "--no-project", "--no-config", "--isolated", "--compile-bytecode"]
    return [*uv, f"--python={PEER_PYTHON}", *(f"--with={each}" for each in packages), "python"]


def run(*arguments: Any, packages: Sequence[str] = (), **variables: str) -> Cost:
    """Run Python with these arguments. The clock starts once its environment is installed."""
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    inner = "python" if packages else sys.executable
    command = [*python(packages), "-m", "workflow.speed.clock", inner, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-4000:]}")
    return Cost(*map(float, done.stdout.split()))


def ask(module: str, question: Any, packages: Sequence[str] = ()) -> tuple[Any, Cost]:
    """The answer of a module of this package that calls `clock.serve`, and its cost."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "message")
        file.write_bytes(pickle.dumps(question))
        cost = run("-m", f"workflow.speed.{module}", file, packages=packages)
        return pickle.loads(file.read_bytes()), cost


def agree(what: str, ours: Sequence[Any], theirs: Sequence[Any], tolerance: float = 1e-9) -> float:
    """The largest gap between paired arrays, each relative to its largest entry, if it is small."""
    gaps = []
    for one, other in zip(ours, theirs, strict=True):
        if np.shape(one) != np.shape(other):
            raise ValueError(f"{what}: shapes {np.shape(one)} and {np.shape(other)} differ")
        gaps.append(np.abs(np.subtract(one, other)).max() / np.abs(one).max())
    gap = float(np.max(gaps))
    if not gap <= tolerance:
        raise ValueError(f"{what}: the two sides differ by {gap:.2g}, over {tolerance:g}")
    return gap
