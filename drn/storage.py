"""A model as versioned JSON. docs/model-format.md describes every field."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from drn.files import write_text
from drn.model import Candidate, Model, Validation
from drn.networks.statespace import SHAPES, StateSpace
from drn.part import Part

FORMAT = "drn-model"
VERSION = 2


class ModelFileError(ValueError):
    """A file is not a model that this version of drn can read."""


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model atomically. `load` gives back the same numbers, bit for bit."""
    document = _document(model)
    document = _as_version_1(document) if len(model.parts) == 1 else document
    write_text(path, _spell(document, "") + "\n")


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote. Raises `ModelFileError` if it is damaged or too new."""
    try:
        document = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ModelFileError(f"{path} is damaged, or is not a drn model: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a drn model")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, but this drn reads up to {VERSION}; upgrade drn"
        )
    try:
        _require(version in (1, VERSION), "version")
        return _model(_from_version_1(document) if version == 1 else document)
    except KeyError as error:
        raise ModelFileError(f"{path} is damaged: {error} is missing") from None
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise ModelFileError(f"{path} is damaged: {error}") from None


def _document(model: Model) -> dict[str, Any]:
    validation = asdict(model.validation)
    validation["candidates"] = [each._asdict() for each in model.validation.candidates]
    inputs = zip(model.inputs, model.u_offset, model.u_scale, model.input_range.T, strict=True)
    outputs = zip(model.outputs, model.y_offset, model.y_scale, strict=True)
    return {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "sample_time": model.sample_time,
        "inputs": [
            {"name": name, "offset": offset, "scale": scale, "range": span}
            for name, offset, scale, span in inputs
        ],
        "outputs": [
            {"name": name, "offset": offset, "scale": scale, "limits": limits}
            for (name, offset, scale), limits in zip(outputs, model.output_limits.T, strict=True)
        ],
        "parts": [
            {"delays": part.delays, "trim": part.trim, "members": list(map(_fields, part.members))}
            for part in model.parts
        ],
        "validation": validation,
    }


def _fields(net: StateSpace) -> dict[str, Any]:
    return {"logistic_output": net.logistic_output} | {name: getattr(net, name) for name in SHAPES}


def _as_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """A model of one part needs no more, and more programs can then read it."""
    (part,), validation = document.pop("parts"), document.pop("validation")
    for channel, delay in zip(document["inputs"], part.pop("delays"), strict=True):
        channel["delay"] = delay
    return document | part | {"version": 1, "validation": validation}


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    part = {name: document[name] for name in ("trim", "members")}
    return document | {"parts": [part | {"delays": [each["delay"] for each in document["inputs"]]}]}


def _spell(value: Any, indent: str) -> str:
    """Write JSON with each row of a matrix on one line, and null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f'{inner}"{key}": {_spell(each, inner)}' for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple):
        parts = [_spell(each, inner) for each in value]
        if value and isinstance(value[0], list | dict):
            return "[\n" + ",\n".join(inner + part for part in parts) + f"\n{indent}]"
        return f"[{', '.join(parts)}]"
    finite = not isinstance(value, float) or np.isfinite(value)
    return json.dumps(value if finite else None, ensure_ascii=False)


def _require(condition: Any, field: str) -> None:
    if not condition:
        raise ValueError(f"{field!r} has an impossible value")


def _numbers(channels: list[dict[str, Any]], field: str, *shape: int) -> np.ndarray:
    values = np.array([channel[field] for channel in channels], dtype=float)
    _require(values.shape[1:] == shape and (field == "limits" or np.isfinite(values).all()), field)
    return values.T.copy()


def _member(fields: dict[str, Any], inputs: int) -> StateSpace:
    _require(isinstance(fields["logistic_output"], bool), "logistic_output")
    arrays = {name: fields[name] for name in SHAPES}
    net = StateSpace(**arrays, logistic_output=fields["logistic_output"])
    _require(net.inputs == inputs, "D")
    for name in SHAPES:
        _require(np.isfinite(getattr(net, name)).all(), name)
    return net


def _part(fields: dict[str, Any], inputs: int) -> Part:
    delays, trim = tuple(fields["delays"]), fields["trim"]
    whole = all(isinstance(delay, int) and delay >= 0 for delay in delays)
    _require(whole and len(delays) == inputs, "delay")
    members = tuple(_member(each, inputs) for each in fields["members"])
    _require(members, "members")
    _require(all(0 < net.outputs == members[0].outputs for net in members), "D")
    _require(isinstance(trim, int) and 0 <= 2 * trim < len(members), "trim")
    return Part(members, trim, delays)


def _validation(fields: dict[str, Any], outputs: int) -> Validation:
    errors = {}
    for name in ("rmse", "mean_rmse", "linear_rmse"):
        errors[name] = [np.inf if each is None else float(each) for each in fields[name]]
        _require(len(errors[name]) == outputs and min(errors[name]) >= 0, name)
    candidates = [Candidate(**each) for each in fields["candidates"]]
    return Validation(**errors, samples=int(fields["samples"]), candidates=candidates)


def _model(document: dict[str, Any]) -> Model:
    inputs, outputs = document["inputs"], document["outputs"]
    _require(inputs and outputs, "outputs" if inputs else "inputs")
    _require(all(isinstance(channel["name"], str) for channel in inputs + outputs), "name")
    _require(_numbers(inputs + outputs, "scale").all(), "scale")
    parts = tuple(_part(each, len(inputs)) for each in document["parts"])
    _require(sum(part.outputs for part in parts) == len(outputs), "outputs")
    sample_time = document["sample_time"]
    _require(sample_time is None or 0 < sample_time < np.inf, "sample_time")
    limits = _numbers(outputs, "limits", 2)
    limits = np.where(np.isnan(limits), [[-np.inf], [np.inf]], limits)
    _require((limits[0] <= limits[1]).all(), "limits")
    return Model(
        parts=parts,
        inputs=tuple(channel["name"] for channel in inputs),
        outputs=tuple(channel["name"] for channel in outputs),
        u_offset=_numbers(inputs, "offset"),
        u_scale=_numbers(inputs, "scale"),
        y_offset=_numbers(outputs, "offset"),
        y_scale=_numbers(outputs, "scale"),
        input_range=_numbers(inputs, "range", 2),
        output_limits=limits,
        method=str(document["method"]),
        validation=_validation(document["validation"], len(outputs)),
        sample_time=sample_time,
    )
