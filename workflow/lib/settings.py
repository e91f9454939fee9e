"""Checks the config against its schema, and resolves the variants of an experiment."""

import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import jsonschema
import yaml
from snakemake.exceptions import WorkflowError
from snakemake.utils import update_config

Settings = dict[str, Any]
SCHEMA = Path(__file__).parents[1] / "schemas" / "config.schema.yaml"


def typed(value: Any) -> Any:
    """Settings with numbers, flags and nulls restored: nested `--config` values arrive as text."""
    if isinstance(value, dict):
        return {key: typed(part) for key, part in value.items()}
    if isinstance(value, list):
        return [typed(part) for part in value]
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value.lower())
    return value


def check(config: Settings) -> None:
    """Stop at the first wrong setting, and name the valid choices."""
    schema = yaml.load(SCHEMA.read_bytes(), yaml.CSafeLoader)
    for error in jsonschema.Draft202012Validator(schema).iter_errors(config):
        message = error.message
        if error.validator == "additionalProperties":
            message += f"; choose from {', '.join(error.schema['properties'])}"
        raise WorkflowError(f"config{''.join(f'[{key!r}]' for key in error.path)}: {message}")
    names = [*config["shi"]["plants"], *config["sources"]]
    for name in config["logs"]:
        if name in names:
            raise WorkflowError(f"config['logs']: {name!r} is the name of another plant")
    for name in (*config["measured"]["grid"], *config["measured"]["benchmarks"]):
        if name not in config["sources"]:
            choices = ", ".join(config["sources"])
            raise WorkflowError(
                f"config['measured']: unknown plant {name!r}; choose from {choices}"
            )


def readings(paper: Settings) -> list[str]:
    """The names of a paper's other readings."""
    return [name for name, changes in paper["readings"].items() if changes is not None]


def variants(paper: Settings, experiment: str) -> dict[str, Settings]:
    """The full settings of an experiment as in the "paper", and of each variant and reading."""

    def changed(*layers: Settings) -> Settings:
        result = deepcopy(paper[experiment])
        for layer in layers:
            update_config(result, layer)
        return result

    return {
        "paper": changed(),
        **{
            name: changed(how)
            for name, how in (paper["variants"] | paper.get("long", {})).items()
            if how is not None
        },
        **{
            name: changed(paper["for_readings"], paper["readings"][name])
            for name in readings(paper)
        },
    }
