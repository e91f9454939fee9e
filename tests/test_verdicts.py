"""The statistics behind the verdicts, against SciPy and against cases whose answer is plain."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from workflow.lib import statistics, verdicts

RULES = yaml.safe_load((Path(__file__).parents[1] / "config" / "claims.yaml").read_bytes())
CLAIMS = {claim["id"]: claim for claim in RULES["claims"]}


@pytest.mark.parametrize(("k", "n"), [(0, 10), (3, 10), (20, 20), (61, 100)])
def test_share_interval_is_scipys(k, n):
    found = statistics.share(pd.Series(np.arange(n) < k), 0.95)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(k, n).proportion_ci(0.95))


@pytest.mark.parametrize("n", [6, 10, 21, 100])
def test_median_interval_is_scipys(n):
    values = np.random.default_rng(n).lognormal(size=n)
    found = statistics.median(values, values, 0.95)
    assert (found.low, found.high) == tuple(stats.quantile_test(values).confidence_interval(0.95))


def design_runs(hdrn, iodrn, plant="p", seeds=10, done=(True, True)):
    return pd.DataFrame(
        {"plant": plant, "network": network, "algorithm": "gabp", "seed": seed}
        | {"iterations": cost + seed, "evaluations": 3 * (cost + seed), "converged": converged}
        for network, cost, converged in zip(("hdrn", "iodrn"), (hdrn, iodrn), done, strict=True)
        for seed in range(seeds)
    )


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (design_runs(9000, 1000), "holds"),
        (design_runs(2000, 1000), "fails"),
        (pd.concat([design_runs(9000, 1000), design_runs(2000, 1000, "q")]), "partly"),
        (design_runs(9000, 1000, seeds=3), "untestable"),  # too few pairs for an interval
        (design_runs(9000, 1000, done=(False, True)), "holds"),  # at least 9 times
        (design_runs(2000, 1000, done=(False, True)), "untestable"),  # at least 2 times
        (design_runs(9000, 1000, done=(True, False)), "untestable"),  # at most 9 times
        (design_runs(2000, 1000, done=(True, False)), "fails"),
        (design_runs(1000, 1000, done=(False, False)), "untestable"),
    ],
)
def test_capped_runs_count_only_as_bounds(runs, expected):
    tests = verdicts.evidence(CLAIMS["iodrn-8x"], runs, 0.95)
    assert verdicts.verdict([test["outcome"] for test in tests]) == expected


def test_wins_leave_out_the_pairs_whose_order_is_unknown():
    def runs(costs, stops):
        table = pd.DataFrame({"cost": costs, "stop": stops.split(), "seed": range(len(costs))})
        return table.assign(converged=table.stop == "goal")

    first = runs([9, 1, 3, 3, 9], "goal goal no_descent iterations iterations")
    second = runs([5, 5, 5, 5, 9], "goal goal goal goal iterations")
    found = statistics.wins(statistics.paired(first, second, ["seed"]), "cost", 0.95)
    assert (found.n, found.least) == (3, 2 / 3)
    assert statistics.typical_cost(first, "cost") == "≥\N{NO-BREAK SPACE}9"


@pytest.mark.parametrize(
    ("iterations", "f_min", "expected"),
    [(49, 1e-9, "holds"), (50, 1e-9, "partly"), (50, np.nan, "fails")],
)
def test_one_bad_start_spoils_a_claim_about_all(iterations, f_min, expected):
    runs = pd.DataFrame({"iterations": [9, iterations], "f_min": [0, f_min]})
    tests = verdicts.evidence(CLAIMS["rosenbrock"], runs.assign(plant="p", method="cgm-oc"), 0.95)
    assert verdicts.verdict([test["outcome"] for test in tests]) == expected
