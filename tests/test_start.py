"""What makes drn start sooner changes nothing else: not a caller's collector, nor a kernel."""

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


def test_a_new_kernel_can_call_one_that_comes_from_the_cache(tmp_path):
    (tmp_path / "pair.py").write_text(
        "from drn.compiled import kernel\n"
        "@kernel\ndef inner(x):\n    return x + 1\n"
        "@kernel\ndef outer(x):\n    return 2 * inner(x)\n"
    )
    for check in (
        "inner(1) == 2 and not inner.stats.cache_hits",
        "outer(1) == 4 and inner.stats.cache_hits",
        "outer(2) == 6 and not inner.overloads",
    ):
        program = f"from pair import *; assert {check}"
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
