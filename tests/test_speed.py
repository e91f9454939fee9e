"""The benchmark's checks can fail, and its clock measures the child alone."""

import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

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
