"""One run in a folder at a time, with a lock that ends when its process does."""

import os
import socket
from pathlib import Path

from filelock import FileLock, Timeout
from snakemake.exceptions import WorkflowError

_held: dict[Path, FileLock] = {}


def hold(name: str) -> None:
    """Take the lock for the rest of this process, and tell the jobs who holds it."""
    path = Path(name).resolve()
    path.parent.mkdir(exist_ok=True)
    try:
        _held.setdefault(path, FileLock(path)).acquire(blocking=False)
    except Timeout:
        raise WorkflowError(
            f"Another run is at work in {Path.cwd()}. Wait for it to end, or stop it."
        ) from None
    os.environ["DRN_SCHEDULER"] = f"{os.getpid()} {socket.gethostname()}"
