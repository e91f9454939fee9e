"""Turns runs into verdicts by the rules in config/claims.yaml, which explains them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from workflow.lib import statistics
from workflow.lib.statistics import Estimate

Rule = dict[str, Any]


def estimate(test: Rule, runs: pd.DataFrame, confidence: float) -> Estimate | None:
    """A test's figure, or None if the runs that it needs are not there."""
    chosen = runs.query(test["of"])
    if "to" in test:
        chosen = statistics.paired(chosen, runs.query(test["to"]), test["pair"])
    if chosen.empty:
        return None
    if "ratio" in test:
        return statistics.ratio(chosen, test["ratio"], confidence)
    if "wins" in test:
        return statistics.wins(chosen, test["wins"], confidence)
    if "worst" in test:
        worst = float(chosen[test["worst"]].max(skipna=False))
        return Estimate(worst, worst, worst, worst, len(chosen))
    if "agree" in test:
        gaps = {key: (chosen[key] - chosen[f"{key}_2"]).abs().round(9) for key in test["agree"]}
        hits = (pd.DataFrame(gaps) <= pd.Series(test["agree"])).all(axis=1)
        return statistics.share(hits, confidence)
    return statistics.share(chosen.eval(test["share"]), confidence)


def outcome(test: Rule, found: Estimate) -> str:
    """Where the interval lies with respect to the test's bound."""
    low, high, bound = found.low, found.high, test.get("above")
    if bound is None:
        low, high, bound = -high, -low, -test["below"]
    return "supported" if low > bound else "contradicted" if not high > bound else "undecided"


def verdict(outcomes: list[str]) -> str:
    """A claim's verdict from the outcomes of its tests."""
    if "supported" in outcomes:
        return "holds" if set(outcomes) == {"supported"} else "partly"
    return "fails" if "contradicted" in outcomes else "untestable"


def evidence(claim: Rule, runs: pd.DataFrame, confidence: float) -> Iterator[dict[str, Any]]:
    """A row for each of a claim's tests on each plant."""
    for plant, on_plant in runs.groupby("plant", sort=False):
        for test in claim.get("tests", []):
            if found := estimate(test, on_plant, confidence):
                side = "above" if "above" in test else "below"
                yield {
                    **{"id": claim["id"], "plant": plant, "test": test["name"]},
                    **{"needs": f"{side} {test[side]:g}", "found": str(found), **found._asdict()},
                    "outcome": outcome(test, found),
                }


def summary(claim: Rule, rows: list[dict[str, Any]]) -> str:
    """What we found, in a line: each test's figures, plant by plant."""
    by_test: dict[str, list[str]] = {}
    several = np.unique([row["plant"] for row in rows]).size > 1
    for row in rows:
        found = f"{row['plant']} {row['found']}" if several else row["found"]
        by_test.setdefault(row["test"], []).append(found)
    lines = [f"{test}: {', '.join(figures)}" for test, figures in by_test.items()]
    return "; ".join(lines) or claim.get("why_untestable", "no runs")
