"""Checking where results will go before any work is done."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path`, or a draft of it, into an error that names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno is None:  # already explained
            raise
        raise OSError(f"cannot write {path}: {error.strerror}") from None


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Raise unless each output can be written, and is neither an input nor another output."""
    for i, path in enumerate(outputs):
        for other in (*inputs, *outputs[:i]):
            same = path.exists() and other.exists() and path.samefile(other)
            if same or path.resolve() == other.resolve():
                role = "is read by this command" if other in inputs else "is another of its outputs"
                raise ValueError(f"will not write {path}: that file {role}")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise OSError(f"cannot write {path}: the folder {folder} does not exist")
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise OSError(f"cannot write {path}: it is read-only, or is not a regular file")
        with writing(path), tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(1 << 16))
            probe.flush()
            os.fsync(probe.fileno())
