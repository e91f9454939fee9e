"""What a report notebook uses to get its inputs, and to show text, tables and figures."""

import io
import json
import os
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd
import yaml
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from drn.app.provenance import provenance
from drn.app.style import use_style
from workflow.lib.statistics import number

NAMES = {
    **{"iodrn": "IO-DRN", "powell": "Powell", "marquardt": "Marquardt", "auto": "auto"},
    **{"fletcher-reeves": "Fletcher–Reeves", "polak-ribiere": "Polak–Ribière", "linear": "linear"},
    **{"random": "random start", "grid": "grid search", "scipy-cg": "SciPy CG"},
    **{"scipy-bfgs": "SciPy BFGS", "scipy-lm": "SciPy lm", "scipy-trf": "SciPy trf"},
}


def begin() -> dict[str, Any]:
    """The inputs and parameters of the rule that runs this notebook, with the tables read."""
    use_style()
    given = json.loads(os.environ["DRN_REPORT"])
    is_table = {key for key, value in given.items() if str(value).endswith(".csv")}
    return {key: pd.read_csv(value) if key in is_table else value for key, value in given.items()}


def stored(text: str, columns: str) -> pd.DataFrame:
    """A table that another target stored, or one with no rows if there is none."""
    return pd.read_csv(io.StringIO(text or columns))


def name(key: str) -> str:
    """How a method or network is written for readers."""
    return NAMES.get(key, key.upper())


def listed(items: Iterable[str], empty: str = "none") -> str:
    """The items, joined as in a sentence."""
    *most, last = list(items) or [empty]
    return f"{', '.join(most)} and {last}" if most else last


def tally(hits: pd.Series) -> str:
    """How many are True, as "3 of 10"."""
    return f"{int(hits.sum())} of {len(hits)}"


def plain(text: object) -> str:
    """Someone else's text, safe to put into Markdown."""
    return re.sub(r"[^\w ,.-]", lambda found: f"&#{ord(found[0])};", str(text))


def say(text: str) -> None:
    """Show Markdown."""
    display(Markdown(text))


def table(rows: Iterable[dict[str, Any]]) -> None:
    """Show a table. The keys are its headings."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        return number(value) if isinstance(value, float) else str(value).replace("|", "&#124;")

    frame = pd.DataFrame(list(rows), dtype=object)
    lines = [list(frame), ["---"] * frame.shape[1], *frame.to_numpy()]
    say(
        "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines) if len(frame) else "None."
    )


def figure(drawn: Figure, file: str, caption: str) -> None:
    """Show a figure, which is stored under the name `file`."""
    image = io.BytesIO()
    drawn.savefig(image, format="png")
    display({"image/png": image.getvalue()}, metadata={"name": file, "caption": caption}, raw=True)


def origin(settings: dict[str, Any]) -> None:
    """Show the versions, the processor and the config behind the report."""
    lines = [f"- {key}: {value}" for key, value in provenance({}).items() if value]
    config = yaml.safe_dump(settings, default_flow_style=None, sort_keys=False, width=100)
    folded = f"<details><summary>Config</summary>\n\n```yaml\n{config}```\n\n</details>"
    say("\n".join(["## How this page was made\n", *lines, "", folded]))
