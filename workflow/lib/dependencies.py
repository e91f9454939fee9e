"""Finds the source files that a job imports, so that an edit reruns just what depends on it."""

import os
import re
from functools import cache
from pathlib import Path

import drn

WORKFLOW = Path(__file__).parents[1]
PACKAGES = {"workflow": WORKFLOW, "drn": Path(drn.__file__).parent}
IMPORT = re.compile(r'^[ "]*from (drn|workflow)([\w.]*) import (\([^)]*\)|[\w, ]+)', re.MULTILINE)


@cache
def _imported(file: Path) -> set[Path]:
    """The files that a module or notebook names in `from drn... import` and its like.

    A module that loads Jinja templates depends on them too.
    """
    text = file.read_text(encoding="utf-8")
    candidates = list(file.parent.glob("templates/*")) if "PackageLoader" in text else []
    for package, module, names in IMPORT.findall(text):
        home = PACKAGES[package].joinpath(*module.split("."))
        for path in (home, *(home / name for name in re.findall(r"\w+", names))):
            candidates += [path.with_suffix(".py"), path / "__init__.py"]
    return {path for path in candidates if path.is_file()}


def code(*files: str) -> list[str]:
    """These files of the workflow folder, and all of ours that they import, however indirectly."""
    found, waiting = set(), [WORKFLOW / file for file in files]
    while waiting:
        file = waiting.pop()
        found.add(file)
        waiting += _imported(file) - found
    return sorted(os.path.relpath(file) for file in found)
