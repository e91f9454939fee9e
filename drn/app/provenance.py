"""What a report records about the run behind it."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name

PACKAGES = ("drn", "numpy", "scipy", "numba", "pandas", "matplotlib", "snakemake")


def provenance(settings: Mapping[str, object]) -> dict[str, str]:
    """Return one line each on the package versions, the `settings` and the processor."""
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return {
        "Versions": f"Python {platform.python_version()}, {packages}",
        "Settings": ", ".join(f"{name}: {value}" for name, value in settings.items()),
        "Processor": f"{platform.machine()} ({get_host_cpu_name()}), {os.cpu_count()} logical "
        f"cores, {platform.system()}",
    }
