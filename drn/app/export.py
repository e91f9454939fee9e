"""A model as one C99 file that allocates nothing and needs only math.h."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from drn.app.outputs import check_outputs, writing
from drn.app.templating import render
from drn.files import write_text
from drn.model import Model
from drn.networks.statespace import SHAPES
from drn.storage import load


def export(model_path: Path, out: Path, prefix: str = "drn") -> None:
    """Write the model in one file as C source in another, atomically."""
    check_outputs([out], [model_path])
    source = c_source(load(model_path), prefix)
    with writing(out):
        write_text(out, source)


def c_source(model: Model, prefix: str = "drn") -> str:
    """Return the source of `<prefix>_state`, `<prefix>_init` and `<prefix>_step`.

    Stepping from `<prefix>_init` gives what `model.simulate(u)` gives.
    """
    if not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
        raise ValueError(f"the prefix {prefix!r} is not a C identifier")
    sizes = {  # C has no empty arrays, so smaller members are padded with zeros
        "n": max(1, *(net.states for net in model.members)),
        "q": max(1, *(net.hidden for net in model.members)),
        "m": len(model.inputs),
        "p": max(part.outputs for part in model.parts),
    }
    members = [
        {name: _padded(getattr(net, name), [sizes[a] for a in SHAPES[name]]) for name in SHAPES}
        | {"logistic_output": int(net.logistic_output)}
        for net in model.members
    ]
    context = {"model": model, "members": members, "sizes": sizes, "shapes": SHAPES}
    return render("model.c.jinja", **context, p=prefix, P=prefix.upper(), c=_literal)


def _padded(array: np.ndarray, shape: list[int]) -> np.ndarray:
    return np.pad(array, [(0, want - have) for want, have in zip(shape, array.shape, strict=True)])


def _literal(value: Any) -> str:
    """Spell a string, a number or an array in C."""
    if isinstance(value, str):  # "?" could start a trigraph
        characters = (
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
            for byte in value.encode()
        )
        return f'"{"".join(characters)}"'
    if np.ndim(value):
        separator = ",\n            " if np.ndim(value) > 1 else ", "
        return "{" + separator.join(map(_literal, value)) + "}"
    if math.isinf(value):
        return "HUGE_VAL" if value > 0 else "-HUGE_VAL"
    return repr(np.asarray(value).item())
