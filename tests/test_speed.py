"""The benchmark's checks can fail, and its clock measures the child alone."""

import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from workflow.speed import plants  # noqa: E402
from workflow.speed.sides import agree, run  # noqa: E402


def test_sides_that_differ_by_rounding_agree():
    assert 0 < agree("task", [np.ones(3), 2.0], [np.ones(3) + 1e-13, 2.0]) < 1e-12


@pytest.mark.parametrize("theirs", [np.ones(3) + 1e-7, np.array([1, np.nan, 1]), np.ones((3, 1))])
def test_sides_that_differ_are_refused(theirs):
    with pytest.raises(ValueError, match="differ"):
        agree("task", [2.0, np.ones(3)], [2.0, theirs])


@pytest.mark.skipif(sys.platform == "win32", reason="needs os.wait4")
def test_a_process_is_measured_apart_from_its_caller(monkeypatch):
    monkeypatch.chdir(ROOT)
    ballast = np.ones(30_000_000)
    cost = run("-c", "import time; held = b'x' * 60_000_000; time.sleep(0.1)")
    assert cost.seconds > 0.1 and 60 < cost.peak_mb < ballast.nbytes / 2e6
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run("-c", "1 / 0")


def test_a_race_takes_the_first_effort_that_matches_and_the_median_of_its_turns(monkeypatch):
    ours, peers = iter([1.0, 9.0, 2.0, 3.0]), iter([25.0, 40.0])

    def fitted(module, split, seed, effort):
        return {"process_seconds": next(ours), "rmse": {"a": 0.1, "b": 1 / effort}}

    monkeypatch.setattr(plants, "_fitted", fitted)
    peer = {"process_seconds": 20.0, "rmse": {"a": 0.5, "b": 0.5}}
    row = plants._race("", None, lambda: {"process_seconds": next(peers)}, peer, [4, 1, 2], 0)
    assert (row["ours_seconds"], row["peer_seconds"]) == (3.0, 25.0)
    assert row["note"].startswith("Effort 2 ")
