"""`drn reproduce`: lay out the workflow in a folder, and run it there."""

import hashlib
import json
import os
import sys
from pathlib import Path

from drn.files import replacing, write_text

PARTS = ("Snakefile", "config", "examples", "profiles", "workflow", "results/tables")
STORED = ("measured_claims", "stability", "long_design_variants", "long_claim_readings")


def originals() -> dict[str, Path]:
    """The workflow's files by relative name: from within a wheel, or else from the checkout."""
    package = Path(__file__).parents[1]
    root = package / "study" if (package / "study").is_dir() else package.parent
    found = [file for part in PARTS for file in (root / part, *(root / part).rglob("*"))]
    return {
        file.relative_to(root).as_posix(): file
        for file in found
        if file.is_file() and "__pycache__" not in file.relative_to(root).parts
        if file.relative_to(root).parts[0] != "results" or file.stem in STORED
    }


def lay_out(directory: Path) -> list[str]:
    """Copy the workflow into a folder. Returns the files that were edited there, and so kept."""
    record = directory / ".drn-layout.json"  # the digest of each file as it was last laid out
    laid = json.loads(record.read_bytes()) if record.exists() else {}
    kept = []
    for name, original in originals().items():
        target, content = directory / name, original.read_bytes()
        present = target.read_bytes() if target.exists() else None
        edited = present is not None and hashlib.sha256(present).hexdigest() != laid.get(name)
        if edited and present != content:
            kept.append(name)
            continue
        if present != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as draft:
                draft.write_bytes(content)
        laid[name] = hashlib.sha256(content).hexdigest()
    write_text(record, json.dumps(laid, indent=0, sort_keys=True))
    return kept


def reproduce(directory: Path, quick: bool, arguments: list[str]) -> int:
    """Lay out the workflow, then become Snakemake in that folder, with these further arguments."""
    for name in lay_out(directory):
        print(f"drn: keeping your {name}", file=sys.stderr)
    arguments = [argument for argument in arguments if argument != "--"]
    if quick:  # a second --configfile would replace the first, so join the user's
        arguments += [] if "--configfile" in arguments else ["--configfile"]
        arguments.insert(arguments.index("--configfile") + 1, "config/quick.yaml")
    os.chdir(directory)
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
