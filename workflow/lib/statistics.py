"""Estimates with intervals that need no assumption about a distribution."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

COSTS = ("iterations", "evaluations")  # a run that misses its goal would have needed more of these


class Estimate(NamedTuple):
    """A figure from `n` runs or pairs. Censoring can leave it between `least` and `most`."""

    least: float
    most: float
    low: float  # the confidence interval
    high: float
    n: int

    def __str__(self) -> str:
        if self.least == self.most:
            figure = number(self.least)
        elif self.most == np.inf:
            figure = f"≥ {number(self.least)}" if self.least else "unknown"
        else:
            figure = f"{number(self.least)} to " if self.least else "≤ "
            figure += number(self.most)
        if self.low == self.high:
            return figure
        return f"{figure} [{number(self.low)}, {number(self.high)}]"


def number(value: float) -> str:
    """Three significant digits, or the whole of a large number."""
    return (
        "∞" if value == np.inf else f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
    )


def share(hits: pd.Series, confidence: float) -> Estimate:
    """The share of True, with the Clopper-Pearson interval."""
    k, n, tail = int(hits.sum()), len(hits), (1 - confidence) / 2
    low = betaincinv(k, n - k + 1, tail) if k else 0.0
    high = betaincinv(k + 1, n - k, 1 - tail) if k < n else 1.0
    return Estimate(k / n, k / n, float(low), float(high), n)


def median(least: np.ndarray, most: np.ndarray, confidence: float) -> Estimate:
    """The median of positive values known to lie between bounds, with the sign test's interval."""
    n = len(least)
    outside = int(np.sum(bdtr(np.arange(n), n, 0.5) <= (1 - confidence) / 2))
    low = np.sort(least)[outside - 1] if outside else 0.0
    high = np.sort(most)[-outside] if outside else np.inf
    return Estimate(float(np.median(least)), float(np.median(most)), float(low), float(high), n)


def paired(first: pd.DataFrame, second: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Runs side by side; the second's columns end in `_2`."""
    return first.merge(second, on=keys, suffixes=("", "_2"), validate="one_to_one")


def ratio(pairs: pd.DataFrame, column: str, confidence: float) -> Estimate:
    """The median of the first runs' column over the second's. A missed goal censors a cost."""
    values = (pairs[column] / pairs[f"{column}_2"]).fillna(1.0).to_numpy()
    if column not in COSTS:
        return median(values, values, confidence)
    least = np.where(pairs["converged_2"], values, 0.0)
    return median(least, np.where(pairs["converged"], values, np.inf), confidence)


def cost_bounds(runs: pd.DataFrame, column: str, suffix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that meeting the goal costs. A run that got stuck never meets it."""
    costs = runs[column + suffix].to_numpy(float)
    stuck = runs.get("stop" + suffix, pd.Series("", runs.index)).isin(["no_descent", "not_finite"])
    return np.where(stuck, np.inf, costs), np.where(runs["converged" + suffix], costs, np.inf)


def wins(pairs: pd.DataFrame, column: str, confidence: float) -> Estimate | None:
    """The sign test: how often the second run is cheaper, among the pairs whose order is known."""
    (least, most), (least_2, most_2) = cost_bounds(pairs, column), cost_bounds(pairs, column, "_2")
    won, lost = most_2 < least, most < least_2
    return share(pd.Series(won[won | lost]), confidence) if np.any(won | lost) else None


def typical_cost(runs: pd.DataFrame, column: str) -> str:
    """The median cost of meeting the goal, as a lower bound if misses could raise it."""
    least, most = map(np.median, cost_bounds(runs, column))
    return number(least) if least == most else f"≥\N{NO-BREAK SPACE}{number(least)}"
