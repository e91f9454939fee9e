"""Loading drn leaves the caller's garbage collector as it was."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("before", ["pass", "gc.disable()", "gc.freeze()", "gc.set_threshold(50)"])
def test_the_collector_keeps_its_settings(before):
    program = f"""
import gc, drn
{before}
def state():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 0
was = state()
drn.load
assert state() == was, (was, state())
"""
    subprocess.run([sys.executable, "-c", program], check=True)
