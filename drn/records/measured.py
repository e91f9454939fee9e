"""Public measurements of real plants: find or download the files, check them, and split them.

A source is a mapping such as those in `config/sources.yaml`.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pooch
from scipy.io import loadmat

from drn.files import replacing
from drn.records.record import Record, Split

Source = Mapping[str, Any]


class DataError(Exception):
    """A data file is missing, or does not hold the numbers that it should."""


def digest(split: Split) -> str:
    """A digest of the numbers in single precision, which survives re-saving a file."""
    arrays = [array for record in (*split.train, *split.tests.values()) for array in record]
    return hashlib.sha256(b"".join(a.astype("<f4").tobytes() for a in arrays)).hexdigest()


def read(source: Source, paths: Mapping[str, Path]) -> Split:
    """Cut a source's records out of its files, without checking them."""

    def record(part: Source) -> Record:
        path = paths[part.get("file", source["files"][0])]
        if path.suffix.lower() == ".mat":
            table = loadmat(path)
            u, y = (table[part[side]].astype(float).reshape(-1, 1) for side in "uy")
        else:
            table = np.loadtxt(path)
            u, y = (table[:, part[side]] for side in "uy")
        return Record(u, y * source.get("scale", 1)).rows(*part.get("rows", (None, None)))

    tests = {name: record(part) for name, part in source["tests"].items()}
    return Split([record(part) for part in source["train"]], tests, source["window"])


def download(source: Source, folder: Path) -> dict[str, Path]:
    """Fetch a source into an empty folder, and say where each of its files is."""
    unpack = {"zip": pooch.Unzip(), "gzip": pooch.Decompress("gzip", source["files"][0])}
    packing = source.get("packing")
    name = "packed" if packing else source["files"][0]
    found = pooch.retrieve(source["url"], None, name, folder, processor=unpack.get(packing or ""))
    by_name = {Path(path).name: Path(path) for path in np.atleast_1d(found)}
    return {file: by_name[file] for file in source["files"]}


def load(source: Source, data_dir: str | Path) -> Split:
    """A source's checked records. Files that `data_dir` lacks are downloaded, checked, and kept."""
    paths = {file: Path(data_dir) / file for file in source["files"]}
    missing = [file for file, path in paths.items() if not path.exists()]
    advice = (
        f"Download {source['url']}, unpack it if it is packed, and put "
        f"{' and '.join(missing or paths)} into the folder {Path(data_dir).resolve()}"
    )
    with tempfile.TemporaryDirectory() as folder:
        try:
            fetched = download(source, Path(folder)) if missing else {}
            split = read(source, {**paths, **{file: fetched[file] for file in missing}})
        except Exception as error:  # network, archive and file formats each fail in their own ways
            raise DataError(f"cannot get {source['title']} ({error}). {advice}") from error
        if digest(split) != source["digest"]:
            raise DataError(f"the numbers of {source['title']} are not the expected ones. {advice}")
        for file in missing:
            paths[file].parent.mkdir(parents=True, exist_ok=True)
            with replacing(paths[file]) as draft:
                shutil.copyfile(fetched[file], draft)
    return split
