"""Timing, for our side and the peers' alike. As a program, it times the command after it."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def best(call: Callable[[], Any], repeats: int = 3, seconds: float = 3.0) -> float:
    """The shortest of at least `repeats` calls, over enough `seconds` to outlast a slow spell."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < repeats or time.perf_counter() < end:
        times.append(timed(call)[0])
    return min(times)


def serve(answer: Callable[[Any], Any]) -> None:
    """Replace the question in the file that the command line names with its answer."""
    file = Path(sys.argv[1])
    file.write_bytes(pickle.dumps(answer(pickle.loads(file.read_bytes()))))


def peak_mb(usage: Any) -> float:
    """The peak memory in a process's resource usage. macOS counts bytes, Linux kibibytes."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


if __name__ == "__main__":
    # A child's peak memory starts at its parent's, so the parent has to be as small as this one.
    took, (_, status, used) = timed(
        lambda: os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
    )
    print(took, peak_mb(used))
    sys.exit(os.waitstatus_to_exitcode(status))
